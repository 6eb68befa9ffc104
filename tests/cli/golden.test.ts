// What each command prints, to the byte. After a deliberate change: npm test -- --update tests/cli/golden

import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import stableStringify from "json-stable-stringify";
import { COMMANDS } from "#cli/commands/index.ts";
import { describeRef } from "#kube/objects.ts";
import { expectGolden, transcript } from "../support/golden.ts";
import { runHere } from "../support/in-process.ts";
import { fixture } from "../support/objects.ts";

const DUMPS = [...new Bun.Glob("{fleet,helm-controller,cozystack}/*/**/*.json").scanSync(fixture(""))]
  .filter((path) => !path.includes("preflight"))
  .sort();
const EVERY_OPT_IN = "--allow=uninstall,regenerate,force-sync,delete-orphan,remove-finalizer,rerun,restart";

const inBothFormats = (...commands: string[][]) =>
  commands.flatMap((args) => [args, [...args, "-o", "json"]]);

async function session(commands: string[][]) {
  const runs = commands.map(async (args) => {
    const real = args.map((arg) => arg.replace(/(?<=^|=)fixtures\//, fixture("/")));
    return transcript(args, await runHere(real)).replaceAll(fixture("/"), "fixtures/");
  });
  return (await Promise.all(runs)).join("");
}

test("there are dumps of all three systems", () => {
  expect(new Set(DUMPS.map((path) => path.split("/")[0])).size).toBe(3);
});

const words = (...parts) => parts.filter(Boolean).join(" ");

/** What a dump gives, without the layout: that is in the few whole outputs below. */
async function outline(path: string) {
  const [report, plan, { json, code }] = await Promise.all(
    [["diagnose"], ["heal", "--dry-run", EVERY_OPT_IN], ["hash"]].map((args) =>
      runHere([...args, "-f", fixture(path), "--stuck-after=0s", "-ojson"]),
    ),
  );
  const { findings, waiting, unchecked } = report.json;
  const lines = [
    ...findings.flatMap(({ severity, code, object, message, impact, evidence, repair, next }) => [
      words(
        severity,
        code,
        evidence.cause,
        describeRef(object),
        repair && `repair=${repair.action} allow=${repair.allow}`,
      ),
      ...[
        words(message, impact),
        stableStringify(evidence),
        ...next.map(({ note, command }) => words(note, command)),
      ].map((line) => `  ${line}`),
    ]),
    ...waiting.map(({ cause, object }) => words("waiting", cause, describeRef(object))),
    words("unchecked", ...unchecked.map(({ what, essential }) => (essential ? `${what}!` : what))),
    ...plan.json.repairs.map(({ outcome, action, object, source, reason, effects }) =>
      words(outcome, action, describeRef(object), source && `from=${source}`, reason, ...effects),
    ),
    words("hashes", ...json.hashes.map(({ field, verdict }) => `${field}=${verdict}`)),
  ];
  const head = `${path}: diagnose ${report.code}, heal ${plan.code}, hash ${code}`;
  return [head, ...lines].join("\n  ").replaceAll(fixture(path), "FILE");
}

test.each([...Map.groupBy(DUMPS, (path) => path.split("/")[0])])("the dumps of %s", async (system, paths) => {
  expectGolden(`dumps/${system}`, `${(await Array.fromAsync(paths, outline)).join("\n\n")}\n`);
});

test.each([
  "fleet/v0.13.15/corrupted-then-new-commit.json",
  "fleet/v0.16.1/stalls/helm-error-chain.json",
  "helm-controller/v0.15.5/thrash-3.json",
  "cozystack/v1.6.2/stale-hash.json",
])("diagnose, heal and hash of %s", async (path) => {
  const file = ["-f", `fixtures/${path}`, "--stuck-after=0s"];
  const commands = [
    ...inBothFormats(["diagnose", ...file], ["heal", "--dry-run", EVERY_OPT_IN, ...file]),
    ["hash", ...file],
  ];
  expectGolden(path.replace(".json", ""), await session(commands));
});

test.each([
  ["fleet/v0.16.1/secret-corrupted", "bundle/secret-corrupted"],
  ["fleet/v0.16.1/stalls/commit-not-applied", "gitrepo/repo"],
  ["helm-controller/v0.17.7/secret-corrupted", "helmchart/web"],
  ["cozystack/v1.6.2/stale-hash", "cozystack"],
])("every view of %s", async (path, target) => {
  const file = ["-f", `fixtures/${path}.json`];
  const views = [
    ...inBothFormats(["inspect", target, ...file]),
    ...inBothFormats(["status", ...file], ["status", target, ...file]),
    ["hash", ...file, "-o", "json"],
    ["diagnose", ...file, "-o", "wide"],
    ["diagnose", ...file, "-o", "yaml"],
  ];
  expectGolden(`${path}.views`, await session(views));
});

// The names in these files are a format: a renamed fact needs its old name kept in the system's `stored`.
test.each([
  ["fleet/v0.16.1/stalls/partition-held", []],
  ["fleet/v0.16.1/stalls/commit-not-applied", ["--with-values"]],
  ["helm-controller/v0.15.5/stale-key", ["--with-values"]],
  ["cozystack/v1.6.2/stale-hash", []],
])("the snapshot of %s", async (path, flags) => {
  const { json } = await runHere(["snapshot", "-f", fixture(`${path}.json`), ...flags]);
  expectGolden(`${path}.snapshot`, `${stableStringify(json, { space: 1 })}\n`);
});

test.each(["snapshot-v1", "snapshot-v1-with-values"])("what the released %s gives", async (name) => {
  const file = ["-f", `fixtures/formats/${name}.json`];
  const [{ facts }] = JSON.parse(readFileSync(fixture(`formats/${name}.json`), "utf8")).systems;
  const inspect = ["inspect", `bundle/${facts.families[0].ref.name}`, "--show-values", ...file];
  expectGolden(
    `formats/${name}`,
    await session([["diagnose", ...file, "-owide"], ["heal", "--dry-run", ...file], inspect]),
  );
});

test("preflight", async () => {
  const cases = [
    ["label-removed", "preflight/cluster-before"],
    ["path-renamed", "preflight/cluster-before"],
    ["onto-helmop", "healthy-helmop"],
    ["onto-deleting", "stuck-deleting"],
  ].map(([bundles, live]) => [
    "preflight",
    "-f",
    `fixtures/fleet/v0.16.1/preflight/${bundles}.yaml`,
    "--against",
    `fixtures/fleet/v0.16.1/${live}.json`,
  ]);
  expectGolden("preflight", await session([...inBothFormats(...cases), [...cases[1], "-o", "markdown"]]));
});

test("render", async () => {
  const cases = [
    ["-f", "fixtures/fleet/v0.16.1/healthy.json"],
    ["-f", "fixtures/fleet/v0.16.1/healthy.json", "bundle/healthy-rich", "cluster/edge-3", "--show-values"],
    ["-f", "fixtures/fleet/v0.16.1/stalls/template-error.json"],
  ];
  expectGolden("render", await session(inBothFormats(...cases.map((args) => ["render", ...args]))));
});

test("releases", async () => {
  const files = [
    "-f",
    "fixtures/releases/management.json",
    "--downstream-file",
    "edge-1=fixtures/releases/downstream.json",
    "--stuck-after=0s",
  ];
  const commands = [
    ["diagnose"],
    ["status"],
    ["inspect", "bundle/upgraded-by-hand"],
    ["heal", "--dry-run", "--allow=redeploy"],
  ];
  expectGolden(
    "releases",
    await session([...commands, ["diagnose", "-ojson"]].map((args) => [...args, ...files])),
  );
});

test("explain", async () => {
  expectGolden(
    "explain",
    await session([
      ["explain"],
      ...inBothFormats(["explain", "live-values-lost"], ["explain", "helm-error"]),
      ["explain", "rollout-stalled"],
      ["explain", "template-error"],
      ["explain", "off-schedule"],
    ]),
  );
});

test("manifests", async () => {
  const healer = [
    "manifests",
    "--role=heal",
    "--system=fleet,helm-controller,cozystack",
    "--allow=redeploy,delete-orphan,rerun",
    "--image=example/fleetdoctor",
  ];
  expectGolden(
    "manifests",
    await session([
      ["manifests", "--system=cozystack", "-o", "json"],
      healer,
      ["manifests", "--role=downstream"],
    ]),
  );
});

test("help and completion", async () => {
  expectGolden(
    "help",
    await session([["--help"], ...COMMANDS.map(({ name }) => [name, "--help"]), ["completion", "--print"]]),
  );
});
