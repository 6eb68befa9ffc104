import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { $ } from "bun";
import { COMMANDS } from "#cli/commands/index.ts";
import { parseYaml, parseYamlDocuments } from "#encoding/yaml.ts";
import { version } from "../../package.json";
import { BINARY, ROOT } from "../../scripts/compile.ts";
import { findProgram } from "../../scripts/control-plane-assets.ts";
import { GENERATED_PAGES } from "../../scripts/write-docs.ts";
import { run, scratchFolder } from "../support/binary.ts";
import { dataFor, estate } from "../support/fleet.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { fixture } from "../support/objects.ts";

const BROKEN = fixture("fleet/v0.16.1/secret-corrupted.json");

describe("help", () => {
  test.each([[], ...COMMANDS.map(({ name }) => [name])].map((words) => [words]))(
    "of %j fits a screen, and has examples",
    async (words) => {
      const { code, stdout } = await runHere([...words, "--help"]);
      const lines = stdout.trimEnd().split("\n");
      expect([code, lines.length <= 24, lines.every((line) => line.length <= 100)]).toEqual([0, true, true]);
      expect(stdout).toMatch(/Examples:\n {2}kubectl fleetdoctor/);
    },
  );

  test("describes the rare flags too under -o wide", async () => {
    const { stdout } = await runHere(["heal", "--help", "-o", "wide"]);
    expect(stdout).toMatch(/--cozystack-hash +What Cozystack/);
  });
});

test.each(Object.entries(GENERATED_PAGES))("%s is up to date (npm run docs renews it)", (path, text) => {
  expect(readFileSync(join(ROOT, path), "utf8")).toBe(text());
});

test("each link in the manual leads to a page and a heading, and each path that it names exists", () => {
  const pages = [...new Bun.Glob("*.md").scanSync(ROOT), ...new Bun.Glob("docs/*.md").scanSync(ROOT)];
  const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
  const anchorsIn = (path: string) =>
    read(path)
      .match(/^#+ .*/gm)
      .map((line) =>
        line
          .toLowerCase()
          .replace(/^#+ |[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
  const broken = pages.flatMap((page) =>
    [
      ...read(page)
        .matchAll(/\]\(([^)#]*)#?([^)]*)\)/g)
        .filter(([, file, anchor]) => {
          const path = file ? join(dirname(page), file) : page;
          return !existsSync(join(ROOT, path)) || (anchor && !anchorsIn(path).includes(anchor));
        }),
      ...read(page)
        .matchAll(/`([\w/.-]+\/[\w.-]+\.ts)`/g)
        .filter(([, path]) =>
          ["", "src", "src/systems/fleet", "tests"].every((folder) => !existsSync(join(ROOT, folder, path))),
        ),
    ].map(([text]) => `${page} ${text}`),
  );
  expect([pages.length > 10, broken]).toEqual([true, []]);
});

test("the README shows what the example really prints", async () => {
  const { stdout } = await run(["-f", join(ROOT, "docs/examples/incident.json"), "bundle/shop"]);
  expect(readFileSync(join(ROOT, "README.md"), "utf8")).toContain(stdout.split("\n\n")[0]);
});

test.each([
  [["diagnos"], 'did you mean "diagnose"'],
  [["heal", "--dryrun"], 'did you mean "--dry-run"'],
  [["explain", "live-value-lost"], 'did you mean "live-values-lost"'],
  [["--ignore", "resource-overlaps"], 'did you mean "resource-overlap"'],
  [["inspect", "bundel/web"], 'did you mean "bundle"'],
  [["heal", "--dry-run", "--allow", "uninstal"], 'did you mean "uninstall"'],
  [["-o", "name"], "use one of table, wide, json, yaml"],
  [["hash", "--allow=redeploy"], 'unknown flag "--allow"'],
  [["diff", "old.json", "-f", "new.json"], "this command takes no -f (--filename)"],
  [["-n"], "-n needs a value"],
  [["--stuck-after", "soon"], "is not a duration"],
  [["-l", "a=(b"], "is not a label selector"],
  [["bundle"], "which bundle?"],
  [["inspect"], "needs a target"],
  [["heal", "--yes", "-f", BROKEN], "files cannot be healed"],
  [["heal", "--watch"], "--watch cannot ask"],
  [["heal", "--yes=maybe"], "--yes"],
  [["-f", BROKEN, "bundle/nope"], "bundle/nope not found"],
])("%j is refused with exit 2", async (args, message) => {
  expect(await runHere(args)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("takes kubectl's habits: -ojson, flags first, a bare --dry-run, the last of two flags", async () => {
  const { json } = await run([
    "-oyaml",
    "-ojson",
    "-f",
    BROKEN,
    "heal",
    "--dry-run",
    "BD",
    "secret-corrupted",
  ]);
  expect(json.repairs).toMatchObject([{ outcome: "planned" }]);
});

test("-o yaml holds what -o json does, and the exit code is the same in every format", async () => {
  const [json, yaml, ...tables] = await Promise.all(
    ["json", "yaml", "table", "wide"].map((format) => runHere(["-f", BROKEN, "-o", format])),
  );
  expect(parseYaml(yaml.stdout)).toEqual(json.json);
  expect([json, yaml, ...tables].map(({ code }) => code)).toEqual([1, 1, 1, 1]);
  expect((await runHere(["-f", BROKEN, "--fail-on", "never"])).code).toBe(0);
});

test("hash exits 1 on a mismatch", async () => {
  const { json, code } = await runHere(["hash", "-f", BROKEN, "-o", "json"]);
  expect([
    code,
    json.hashes.filter(({ verdict }) => verdict === "mismatch").map(({ field }) => field),
  ]).toEqual([1, ["valuesHash", "deploymentID"]]);
});

test("version is ours, whatever package.json is at hand", async () => {
  const cwd = scratchFolder();
  await Bun.write(join(cwd, "package.json"), '{"version":"9.9.9"}');
  for (const word of ["version", "--version"])
    expect((await run([word], { cwd })).stdout).toBe(`kubectl-fleetdoctor v${version}\n`);
});

test("colour is for terminals, and NO_COLOR or TERM=dumb turns it off", async () => {
  const isColoured = async (isTerminal: boolean, env = {}) =>
    (await runHere(["-f", BROKEN], { isTerminal, env })).stdout.includes("\u001b[");
  expect(
    await Promise.all([
      isColoured(true),
      isColoured(false),
      isColoured(true, { NO_COLOR: "" }),
      isColoured(true, { TERM: "dumb" }),
    ]),
  ).toEqual([true, false, false, false]);
});

test("text from a cluster stays text, in a terminal and in a suggested command", async () => {
  const name = "a'; echo $(id) \u001b[2J\r\u009b\u202e";
  const parts = estate("ws", { name });
  parts.secrets[0].data = dataFor("{}");
  for (const command of [
    ["diagnose"],
    ["diagnose", "-o", "json"],
    ["diagnose", "-o", "yaml"],
    ["hash"],
    ["inspect", "cluster/c1"],
    ["heal", "--dry-run"],
  ]) {
    const { stdout } = await runHere([...command, "-f", "-"], { stdin: listOf(parts.objects()) });
    expect(stdout).toContain("echo");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  }
  const { findings } = (await runHere(["-f", "-", "-o", "json"], { stdin: listOf(parts.objects()) })).json;
  const words = await $`sh -c ${`kubectl() { printf %s "$3"; }; ${findings[0].next[0].command}`}`.text();
  expect(words).toBe(`bundle/${name}`);
});

test("long output arrives whole through a pipe, and head ends it quietly", async () => {
  const stdin = listOf(estate("ws", { clusters: 800 }).objects());
  expect((await run(["hash", "-f", "-", "-o", "json"], { stdin })).json.hashes).toHaveLength(1601);
  const piped = await $`bash -o pipefail -c ${`"$0" hash -f - | head -n 1`} ${BINARY} < ${Buffer.from(stdin)}`
    .nothrow()
    .quiet();
  expect([piped.exitCode, piped.stderr.toString(), piped.stdout.toString()]).toEqual([
    0,
    "",
    "Bundle ws/web\n",
  ]);
});

describe("completion", () => {
  test.each([
    [["he"], "heal\nhelmchart/\nhelmop/\nhelmrelease/\n:4\n"],
    [["heal", "--dry"], "--dry-run\n:4\n"],
    [["heal", "--dry-run=s"], "server\n:4\n"],
    [["explain", "live-"], "live-values-lost\nlive-values-stale\n:4\n"],
    [["-o", "j"], "json\n:4\n"],
    [["-f", ""], ":0\n"],
    [["inspect", "git"], "gitrepo/\n:6\n"],
    [["inspect", "bundle/"], ":4\n"],
  ])("of %j", async (words, stdout) => {
    expect(await runHere(["__complete", ...words])).toMatchObject({ code: 0, stdout, stderr: "" });
  });

  test.skipIf(!findProgram("kubectl"))(
    "is set up beside the plugin, where the real kubectl finds it",
    async () => {
      const folder = scratchFolder();
      symlinkSync(BINARY, join(folder, "kubectl-fleetdoctor"));
      const env = { PATH: `${folder}:${process.env.PATH}`, HOME: folder };
      expect((await run(["completion"], { env })).code).toBe(0);
      expect(await $`${findProgram("kubectl")} __complete fleetdoctor insp`.env(env).quiet().text()).toBe(
        "inspect\n:4\n",
      );
    },
  );
});

describe("manifests", () => {
  const rulesOf = async (...flags: string[]) =>
    parseYamlDocuments((await runHere(["manifests", ...flags])).stdout).find(
      ({ kind }) => kind === "ClusterRole",
    ).rules;
  const verbsOf = (rules) => [...new Set(rules.flatMap(({ verbs }) => verbs))].sort();

  test("the read role cannot write, and the heal role deletes only if told to", async () => {
    expect(verbsOf(await rulesOf())).toEqual(["get", "list", "watch"]);
    const onObjects = (await rulesOf("--role=heal")).filter(
      ({ resources }) => !resources[0].endsWith("/finalizers"),
    );
    expect(verbsOf(onObjects)).toEqual(["create", "get", "list", "patch", "watch"]);
    expect(
      (await rulesOf("--role=heal", "--allow=delete-orphan")).filter(({ verbs }) => verbs.includes("delete")),
    ).toMatchObject([{ resources: ["secrets"] }]);
  });

  test("--system leaves out the rights of the others", async () => {
    const rules = await rulesOf("--role=heal", "--system=cozystack");
    expect(rules.flatMap(({ resources }) => resources)).not.toContain("secrets");
    expect(
      rules
        .filter(({ apiGroups, verbs }) => apiGroups[0] === "apps" && verbs.includes("patch"))
        .map(({ resourceNames }) => resourceNames),
    ).toEqual(Array(2).fill(["cozystack-api"]));
  });
});
