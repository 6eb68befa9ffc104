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
  ["repair"],
  ["systems"],
  ["input"],
  ["engine"],
  ["deploy"],
  ["report"],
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

test("a system's facts and checks do not talk to a cluster", () => {
  const pure = OURS.filter(({ from }) => /^systems\/[^/]+\/(facts|checks|repairs|view)\//.test(from));
  expect(
    pure.filter(({ to }) => /^(kube\/(client|transport)|store\/(collector|reader))\.ts$/.test(to)),
  ).toEqual([]);
});
