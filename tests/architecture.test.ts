// Imports point one way: a folder may use only those that stand before it here.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";

const SRC = join(import.meta.dir, "../src");
const LAYERS = [
  ["support", "version.ts"],
  ["host.ts", "encoding"],
  ["kube", "gotemplate"],
  ["controller", "helm"],
  ["store"],
  ["analysis"],
  ["repair", "workloads"],
  ["systems"],
  ["input"],
  ["engine"],
  ["deploy"],
  ["report"],
  ["fleet-commands"],
  ["cli"],
  ["main.ts"],
];

const folderOf = (path: string) => path.split("/")[0];
const layerOf = (path: string) => LAYERS.findIndex((layer) => layer.includes(folderOf(path)));

const FILES = [...new Bun.Glob("**/*.ts").scanSync(SRC)];
// Bun's own scanner leaves out the imports of types, which count here too.
const IMPORTS = FILES.flatMap((from) =>
  [...readFileSync(join(SRC, from), "utf8").matchAll(/(?:\bfrom |\bimport\()"([^"]+)"/g)].map(([, name]) => {
    const isRelative = name.startsWith(".");
    const to = isRelative ? normalize(join(dirname(from), name)) : name.replace(/^#/, "");
    return { from, to, isRelative, isOurs: /^[.#]/.test(name) && !to.startsWith("..") };
  }),
);
const OURS = IMPORTS.filter(({ isOurs }) => isOurs);

test("every folder has its place", () => {
  expect(new Set(FILES.map(folderOf))).toEqual(new Set(LAYERS.flat()));
});

test("no folder imports one above it", () => {
  expect(OURS.length).toBeGreaterThan(FILES.length);
  expect(
    OURS.filter(({ from, to }) => folderOf(from) !== folderOf(to) && layerOf(to) >= layerOf(from)),
  ).toEqual([]);
});

test("the command line is parsed in cli/ alone", () => {
  const users = IMPORTS.filter(({ to }) => to.startsWith("yargs")).map(({ from }) => folderOf(from));
  expect(new Set(users)).toEqual(new Set(["cli"]));
});

test("no system imports another, but for the stringData check that they share", () => {
  const systemOf = (path: string) => /^systems\/([^/]+)\//.exec(path)?.[1];
  const across = OURS.filter(
    ({ from, to }) => systemOf(from) && systemOf(to) && systemOf(from) !== systemOf(to),
  );
  expect(new Set(across.map(({ to }) => systemOf(to)))).toEqual(new Set(["stringdata"]));
});

const PARTS = [
  "api",
  "versions.ts",
  "model",
  "sources",
  "facts",
  "read",
  "checks",
  "repairs",
  "view",
  "watch",
  "index.ts",
];
const partOf = (path: string) => /^systems\/(?!stringdata)[^/]+\/([^/]+)/.exec(path)?.[1];

test("inside a system, no part imports one that comes after it", () => {
  expect(new Set(FILES.flatMap((path) => partOf(path) ?? []))).toEqual(new Set(PARTS));
  const inside = OURS.filter(({ from, to }) => partOf(from) && partOf(to));
  expect(inside.filter(({ from, to }) => PARTS.indexOf(partOf(to)) > PARTS.indexOf(partOf(from)))).toEqual(
    [],
  );
});

test("no files of a system import each other in a circle", () => {
  let edges = OURS.filter(({ from }) => /^(systems|fleet-commands)\//.test(from));
  for (let before = 0; before !== edges.length; ) {
    before = edges.length;
    const [sources, targets] = [new Set(edges.map(({ from }) => from)), new Set(edges.map(({ to }) => to))];
    edges = edges.filter(({ from, to }) => targets.has(from) && sources.has(to));
  }
  expect(edges.map(({ from, to }) => `${from} ${to}`)).toEqual([]);
});

test("Fleet's model is given its objects, and reads none from a store", () => {
  expect(OURS.filter(({ from, to }) => partOf(from) === "model" && folderOf(to) === "store")).toEqual([]);
});

test("only a system's versions.ts compares versions", () => {
  const comparing = FILES.filter((path) => readFileSync(join(SRC, path), "utf8").includes("Bun.semver"));
  expect(new Set(comparing.map(partOf))).toEqual(new Set(["versions.ts"]));
});

test("only Fleet's own commands know a system by name", () => {
  const knowing = OURS.filter(
    ({ from, to }) =>
      /^(systems\/[^/]+|fleet-commands)\//.test(to) && !/^(systems|fleet-commands)\//.test(from),
  );
  expect([...new Set(knowing.map(({ from }) => from))].sort()).toEqual([
    "cli/catalogue.ts",
    ...["preflight", "render", "status", "wait"].map((name) => `cli/commands/${name}.ts`),
    "cli/commit-options.ts",
  ]);
});

test("a system talks to a cluster only in read and watch", () => {
  const pure = OURS.filter(({ from }) =>
    /^systems\/[^/]+\/(api|model|sources|facts|checks|repairs|view)\//.test(from),
  );
  expect(
    pure.filter(({ to }) => /^(kube\/(client|transport)|store\/(collector|reader))\.ts$/.test(to)),
  ).toEqual([]);
});
