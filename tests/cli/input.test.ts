import { describe, expect, test } from "bun:test";
import { mkdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { formatYaml } from "#encoding/yaml.ts";
import { run, scratchFolder } from "../support/binary.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";

const objects = recording("fleet/v0.16.1/secret-corrupted.json");
const json = JSON.stringify({ apiVersion: "v1", items: objects, kind: "List" }, null, 4);
const yaml = formatYaml(JSON.parse(json));
const documents = objects.map(formatYaml);
const clean = (await runHere(["-f", "-", "-o", "json"], { stdin: json })).json;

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
    ["UTF-16", Buffer.from(`\uFEFF${json}`, "utf16le"), "UTF-16"],
    ["cut-off JSON", json.slice(0, 5000), "ends in the middle"],
    ["cut-off YAML", yaml.slice(0, yaml.lastIndexOf("  - apiVersion")), "cut off"],
    ["a cut-off archive", archive.subarray(0, 1500), "cut off"],
    ["broken YAML", "data:\n  password: 'made-up-hunter2\n", "at line"],
    ["an empty file", "", "holds no JSON or YAML document"],
    ["kubectl's table", "NAME   READY\nweb    1/1\n", "plain text"],
    ["a warning before the JSON", `${json}\nError from server (Forbidden)`, "other text"],
    ["redacted Secrets", edited("Secret", { data: { values: "<redacted>" } }), "was it redacted"],
    ["an object without a name", edited("Bundle", { metadata: {} }), "Bundle has no metadata.name"],
    ["a field of the wrong type", edited("Bundle", { spec: { targets: 7 } }), "wrong type"],
    ["endless JSON nesting", `{"a":${"[".repeat(1e6)}`, "deeper than 200"],
    ["endless YAML nesting", `a: ${"[".repeat(1e6)}`, "maxDepth"],
    ["an alias bomb", ["l0: &l0 x", ...aliases].join("\n"), "aliases"],
    [
      "a snapshot of an unknown system",
      '{"apiVersion":"fleetdoctor/v1","kind":"Snapshot","version":1,"systems":[{"name":"x"}]}',
      'unknown system "x"',
    ],
    ["a gzip bomb", gzipSync(Buffer.alloc(64 * 1024 ** 2)), "limit"],
    [
      "a snapshot from the future",
      '{"apiVersion":"fleetdoctor/v1","kind":"Snapshot","version":99}',
      "upgrade fleetdoctor",
    ],
    [
      "a snapshot without its contents",
      '{"apiVersion":"fleetdoctor/v1","kind":"Snapshot","version":2}',
      "no readable list",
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
    expect((await runHere(["-f", path])).stderr).toContain("larger than 2 GiB");
  });

  test("a file that is not there", async () => {
    expect(await runHere(["-f", "no-such-file"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("cannot read no-such-file"),
    });
  });
});
