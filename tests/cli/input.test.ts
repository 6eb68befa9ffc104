import { describe, expect, test } from "bun:test";
import { mkdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { runCli } from "#cli/cli.ts";
import { formatYaml } from "#encoding/yaml.ts";
import { run, scratchFolder } from "../support/binary.ts";
import { listOf, runHere, testHost } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";

const objects = recording("fleet/v0.16.1/secret-corrupted.json");
const json = JSON.stringify({ apiVersion: "v1", items: objects, kind: "List" }, null, 4);
const yaml = formatYaml(JSON.parse(json));
const documents = objects.map(formatYaml);
const clean = (await runHere(["-f", "-", "-o", "json"], { stdin: json })).json;

const WARNINGS = "Warning: v1 Endpoints is deprecated\nE0102 03:04:05.000000 7 memcache.go:287] no list\n";

function saved(files: Record<string, string | Uint8Array>) {
  const folder = scratchFolder();
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}
const fileOf = (contents: string | Uint8Array) =>
  join(saved({ "my dump (1).txt": contents }), "my dump (1).txt");

describe("a dump as people save it gives the clean file's result", () => {
  test.each([
    ["YAML", yaml],
    ["JSON with a byte-order mark and CRLF", `\uFEFF${json.replaceAll("\n", "\r\n")}`],
    ["YAML with a byte-order mark and CRLF", `\uFEFF${yaml.replaceAll("\n", "\r\n")}`],
    ["many documents, some empty", `# mine\n---\n${documents.join("---\n---\n# nothing\n---\n")}---\n`],
    ["concatenated JSON", objects.map((object) => `\uFEFF${JSON.stringify(object)}`).join("")],
    ["a bare array", JSON.stringify(objects)],
    ["gzip", gzipSync(json)],
    ["UTF-16 from PowerShell", Buffer.from(`\uFEFF${json.replaceAll("\n", "\r\n")}`, "utf16le")],
    ["UTF-16, big-endian", Buffer.from(`\uFEFF${yaml}`, "utf16le").swap16()],
    ["kubectl's warnings around JSON", `${WARNINGS}${json}\n${WARNINGS}`],
    ["kubectl's warnings around YAML", `${WARNINGS}${yaml}${WARNINGS}`],
    ["a pasted prompt", `$ kubectl get bundles -A -o yaml\n${yaml}`],
    ...["root@rancher-1:~#", "[me@bastion dumps]$", "me@laptop ~ %", "PS C:\\Users\\me>"].map((prompt) => [
      `the prompt ${prompt}`,
      `${prompt} kubectl get bundles -A -o yaml\n${yaml}`,
    ]),
    ...[
      "node1:~ # KUBECONFIG=rke2.yaml /var/lib/rancher/rke2/bin/kubectl",
      "➜  shop git:(main) k",
      "C:\\Users\\me>kubectl",
      "kubectl",
    ].map((start) => [`the command ${start}`, `${start} get bundles -A -o json\n${json}`]),
    ...["root@rancher-1:~# \n", "$ ", "PS C:\\>\r\n"].flatMap((prompt) =>
      Object.entries({ json, yaml }).map(([format, text]) => [
        `${format} up to the next prompt, ${prompt.trim()}`,
        `${text}\n${prompt}`,
      ]),
    ),
    ["a ticket's code block", `\`\`\`yaml\n${yaml}\`\`\`\n`],
    ["a note above JSON, in a code block", `\`\`\`\n// from production\n${json}\n\`\`\``],
    ["YAML Lists appended with >>", objects.map((one) => formatYaml(JSON.parse(listOf([one])))).join("")],
    ["YAML objects appended with >>", documents.join("")],
    [
      "JSON and YAML in one file",
      objects.map((one, i) => (i % 2 ? `${listOf([one])}\n` : formatYaml(one))).join(""),
    ],
    ["a zip", zipSync({ "dump/all.json": Buffer.from(json), "__MACOSX/._all.json": Buffer.alloc(9) })],
    ["gzip in a zip", zipSync({ "all.yaml.gz": gzipSync(yaml) })],
    ["a zip in a zip", zipSync({ "inner.zip": zipSync({ "all.yaml": Buffer.from(yaml) }) })],
    ["null for a list, as Go writes it", json.replaceAll('"targets": [', '"dependsOn": null, "targets": [')],
    [
      "an API list whose items have no kind",
      listOf(objects.filter(({ kind }) => kind !== "Secret")) +
        JSON.stringify({
          apiVersion: "v1",
          kind: "SecretList",
          items: objects.filter(({ kind }) => kind === "Secret").map(({ kind, apiVersion, ...rest }) => rest),
        }),
    ],
  ])("%s", async (_, contents) => {
    expect((await runHere(["-f", fileOf(contents), "-o", "json"])).json).toEqual(clean);
  });

  test("a folder, whose other files are named and skipped", async () => {
    const folder = saved({
      ...Object.fromEntries(documents.map((text, index) => [`deep/é ${index}`, text])),
      "notes.txt": "ask Monday",
      ".DS_Store": "\0",
    });
    const report = (await runHere(["-f", folder, "-o", "json"])).json;
    expect(report.findings).toEqual(clean.findings);
    expect(report.unchecked.map(({ what }) => what)).toContain(join(folder, "notes.txt"));
  });

  test.each(["appended-lists.yaml", "gz-in-tgz.tgz", "utf16.yaml", "warning-line.json"])(
    "the sample dump-%s",
    async (name) => {
      expect((await run(["-f", fixture(`files/dump-${name}`), "-o", "json"])).json).toEqual(clean);
    },
  );

  test("a link that leads nowhere is skipped, with a warning", async () => {
    const folder = saved({ "all.json": json });
    symlinkSync("gone", join(folder, "old.json"));
    const { json: report, stderr } = await runHere(["-f", folder, "-o", "json"]);
    expect(report).toEqual(clean);
    expect(stderr).toContain("old.json, a link that leads nowhere");
  });

  test("an error of kubectl's in it is listed as unchecked", async () => {
    const { json: report } = await runHere([
      "-f",
      fileOf(`${json}\nError from server (Forbidden)`),
      "-o",
      "json",
    ]);
    expect(report.findings).toEqual(clean.findings);
    expect(report.unchecked.map(({ reason }) => reason)).toContain(
      "kubectl reported an error while it was written",
    );
  });

  test.each([
    ["JSON", (list) => JSON.stringify(list, null, 4)],
    ["JSON on one line", JSON.stringify],
    ["YAML", formatYaml],
  ])("a List in %s that is long enough to be read in batches", async (_, format) => {
    const filler = (index) => ({
      apiVersion: "example.com/v1",
      kind: "Filler",
      metadata: { name: `filler-${index}` },
      spec: { text: '"]},\\\n- é'.repeat(20_000 + index) },
    });
    const items = objects.flatMap((object, index) => [filler(index), object]);
    const path = fileOf(format({ apiVersion: "v1", items, kind: "List" }));
    expect((await runHere(["-f", path, "-o", "json"])).json).toEqual(clean);
  });

  test("standard input of the binary", async () => {
    expect((await run(["-f", "-", "-o", "json"], { stdin: yaml })).json).toEqual(clean);
  });
});

test("a fleet dump archive is read, and says that it lacks the options Secrets", async () => {
  const { json: report, code } = await run([
    "hash",
    "-f",
    fixture("fleet/v0.16.1/secret-corrupted.dump.tgz"),
    "-o",
    "json",
  ]);
  expect(report.hashes.map(({ verdict }) => verdict)).toEqual([
    "match",
    "unknown",
    "unknown",
    "unknown",
    "unknown",
  ]);
  expect([code, report.unchecked.filter(({ essential }) => essential).map(({ what }) => what)]).toEqual([
    2,
    ["secrets"],
  ]);
});

describe("a file that cannot be read gets a message that names the cause", () => {
  const aliases = Array.from(
    { length: 12 },
    (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`,
  );
  const archive = readFileSync(fixture("fleet/v0.16.1/secret-corrupted.dump.tgz"));
  const edited = (kind: string, change) =>
    listOf(objects.map((object) => (object.kind === kind ? { ...object, ...change } : object)));

  test.each([
    ["UTF-16 without its byte-order mark", Buffer.from(json, "utf16le"), "not text"],
    ["a cut-off zip", zipSync({ "all.json": Buffer.from(json) }).subarray(0, 1500), "zip is cut off"],
    [
      "a broken member of a zip",
      zipSync({ "in/all.json": Buffer.from(json.slice(0, 900)) }),
      "txt/in/all.json",
    ],
    ["a fault on line 1", `a: b: c\n${yaml}`, "at line 1\n"],
    ["a fault in a later document", `${yaml}---\na: b: c\n`, `at line ${yaml.split("\n").length + 1}\n`],
    ["cut-off JSON", json.slice(0, 5000), "ends in the middle"],
    ["cut-off YAML", yaml.slice(0, yaml.lastIndexOf("  - apiVersion")), "cut off"],
    ["a cut-off archive", archive.subarray(0, 1500), "cut off"],
    ["broken YAML", "data:\n  password: 'made-up-hunter2\n", "at line"],
    ["an empty file", "", "holds no JSON or YAML document"],
    ["kubectl's table", "NAME   READY\nweb    1/1\n", "plain text"],
    ["redacted Secrets", edited("Secret", { data: { values: "<redacted>" } }), "was it redacted"],
    ["an object without a name", edited("Bundle", { metadata: {} }), "Bundle has no metadata.name"],
    [
      "a field of the wrong type",
      edited("Bundle", { spec: { targets: 7 } }),
      "(1).txt: Bundle fleet-default/secret-corrupted has a field of the wrong type: spec.targets must be a list",
    ],
    [
      "a quoted boolean, which would count as a pause",
      edited("Bundle", { spec: { paused: "false" } }),
      "spec.paused must be a boolean",
    ],
    [
      "a quoted number",
      edited("Bundle", { status: { observedGeneration: "2" } }),
      "status.observedGeneration must be a number",
    ],
    ["endless JSON nesting", `{"a":${"[".repeat(1e6)}`, "deeper than 200"],
    ["endless YAML nesting", `a: ${"[".repeat(1e5)}`, "maxDepth"],
    ["a JSON object with endless parts", `{"a":[${"{},".repeat(1e6)}1]}`, "600,000 values"],
    ["an alias bomb", ["l0: &l0 x", ...aliases].join("\n"), "aliases"],
    [
      "a snapshot of an unknown system",
      readFileSync(fixture("formats/snapshot-v2.json"), "utf8").replace('"name":"fleet"', '"name":"x"'),
      'unknown system "x"',
    ],
    [
      "a gzip bomb",
      gzipSync(
        Buffer.alloc(
          64 * 1024 ** 2,
          `{"apiVersion":"v1","kind":"Event","metadata":{"name":"a"}}\n`.padStart(64 * 1024),
        ),
      ),
      "500 times its size",
    ],
    ["one long string with many aliases", readFileSync(fixture("files/alias-strings.yaml")), "aliases"],
    [
      "a snapshot from the future",
      '{"apiVersion":"fleetdoctor/v1","kind":"Snapshot","version":99}',
      "upgrade fleetdoctor",
    ],
    [
      "a snapshot without its contents",
      '{"apiVersion":"fleetdoctor/v1","kind":"Snapshot","version":2}',
      "has no takenAt",
    ],
  ])("%s", async (_, contents, cause) => {
    const { code, stdout, stderr } = await runHere(["-f", fileOf(contents)]);
    expect({ code, stdout, stderr }).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/^error: .*\n$/),
    });
    expect(stderr).toContain(cause);
    expect(stderr).not.toContain("hunter2");
  });

  test("a file above the size limit, before it is read", async () => {
    const path = fileOf("");
    truncateSync(path, 3 * 1024 ** 3);
    expect((await runHere(["-f", path])).stderr).toContain("larger than 2048 MiB");
  });

  test.each([
    ["text", "y\n", "no object ends within 1000000 lines"],
    ["long lines", `${"y".repeat(99)}\n`, "no object ends within 16 MiB"],
    ["one line", "y", "no object ends within 16 MiB"],
    ["empty lines", "\n", "no document in 200000 lines"],
    ["separators", "---\n", "no document in 200000 lines"],
    ["zeros", "\0", "not text"],
  ])("endless %s", async (_, text, cause) => {
    const { host, output } = testHost();
    const chunk = Buffer.alloc(65_536, text);
    host.stdin.open = () =>
      new Readable({
        read() {
          this.push(chunk);
        },
      });
    expect([await runCli(["-f", "-"], host), output.stderr]).toEqual([2, expect.stringContaining(cause)]);
  });

  test("one YAML object with more values than any server stores", async () => {
    const huge = `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nlist: [${"1,".repeat(700_000)}1]\n`;
    expect((await runHere(["-f", fileOf(huge)])).stderr).toContain("600,000 values in one object");
  });

  test("a zip that is packed with bzip2", async () => {
    expect(await runHere(["-f", fixture("repair-hazards/bzip2.zip")])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^error: .*bzip2/),
    });
  });

  test("a file that is not there", async () => {
    expect(await runHere(["-f", "no-such-file"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("cannot read no-such-file"),
    });
  });
});

test("a snapshot escapes the characters on which terminals act", async () => {
  const marked = json.replaceAll('"name": "edge-1"', '"name": "edge-1\u009b\u202e"');
  const { stdout } = await runHere(["snapshot", "-f", fileOf(marked)]);
  expect(stdout).toContain("edge-1\\u009b\\u202e");
  expect(stdout).not.toMatch(/[\u009b\u202e]/);
});

test("a bare sequence of ordinary objects is read, however many values they have together", async () => {
  const filler = (index: number) =>
    `- apiVersion: v1\n  kind: Event\n  metadata: {name: e${index}}\n  list: [${"1,".repeat(1000)}1]\n`;
  const text = Array.from({ length: 700 }, (_, index) => filler(index)).join("");
  const { code, json } = await runHere(["-f", "-", "-ojson"], {
    stdin: text + formatYaml(recording("fleet/v0.16.1/secret-corrupted.json")),
  });
  expect([code, json.summary.errors]).toEqual([1, 1]);
});
