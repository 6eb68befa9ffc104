import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { formatYaml } from "#encoding/yaml.ts";
import { run, scratchFolder } from "../support/binary.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";

async function folderOf(files) {
  const folder = scratchFolder();
  for (const [name, contents] of Object.entries(files))
    if (!name.endsWith("/")) await Bun.write(join(folder, name), contents);
  return folder;
}
const named = ({ findings }) => findings.map(({ code, object }) => `${code} ${object.name}`);

describe("a support bundle", () => {
  const zip = fixture("files/support-bundle.zip");
  const members = unzipSync(readFileSync(zip));

  /** What support-bundle-kit makes of the server's JSON. */
  const bundleOf = (objects) => {
    const rewritten = listOf(objects)
      .replaceAll('""', '"null"')
      .replace(/("[a-zA-Z]+":)null,/g, '$1"null",');
    return folderOf({ "b/yamls/namespaced/all/v1/all.yaml": formatYaml(JSON.parse(rewritten)) });
  };

  test("gives its fault, zipped or unpacked, and leaves Secrets unchecked", async () => {
    for (const path of [zip, await folderOf(members)]) {
      const { json, code } = await run(["-f", path, "--now", "2026-12-25T12:50:00Z", "-o", "json"]);
      expect([code, named(json)]).toEqual([2, ["bundle-stuck-deleting stuck-deleting"]]);
      expect(json.unchecked.filter(({ essential }) => essential).map(({ what }) => what)).toEqual([
        "secrets",
      ]);
    }
  });

  test("is judged at its own time, which in the sample is 100 minutes after the last check-in", async () => {
    const { json } = await runHere(["-f", zip, "-o", "json"]);
    expect(json).toEqual((await runHere(["-f", zip, "--now", "2026-12-25T14:20:00Z", "-o", "json"])).json);
    expect(named(json)).toContain("agent-offline edge-1");
  });

  test("counts the files that it skips, and tells of lists that failed", async () => {
    const extra = { "a/bundleGenerationError.log": "failed", "a/logs/x.log.1": "{", "a/nodes/n1.zip": "PK" };
    const { json } = await runHere(["-f", await folderOf({ ...members, ...extra }), "-o", "json"]);
    const unchecked = json.unchecked.map(({ what }) => what);
    expect(unchecked).toContainEqual(expect.stringMatching(/^2 files: /));
    expect(unchecked).toContain("part of the support bundle");
  });

  test.each(["helm-controller/v0.15.5/healthy.json", "cozystack/v1.6.2/healthy.json"])(
    "has no mismatch over rewritten text: %s",
    async (path) => {
      const objects = recording(path);
      const hashed = objects.find(({ kind }) => ["HelmChart", "ApplicationDefinition"].includes(kind));
      if (hashed.kind === "HelmChart") hashed.spec.valuesContent += '\nnote: ""';
      else hashed.spec.application.kind += '"';
      const verdictsIn = ({ hashes }) => hashes.map(({ verdict }) => verdict);
      expect(verdictsIn(await onDump(objects, "hash"))).toContain("mismatch");
      const { json } = await runHere(["hash", "-f", await bundleOf(objects), "-o", "json"]);
      expect(verdictsIn(json)).toContain("unknown");
      expect(verdictsIn(json)).not.toContain("mismatch");
    },
  );
});

describe("a Rancher backup", () => {
  test("has its Bundle's values checked, and its deployments unchecked", async () => {
    const { json, code } = await run(["hash", "-f", fixture("files/rancher-backup.tar.gz"), "-o", "json"]);
    expect(json.hashes.map(({ object, verdict }) => [object.name, verdict])).toEqual([
      ["healthy-plain", "match"],
    ]);
    expect([code, json.unchecked.find(({ essential }) => essential).what]).toEqual([2, "bundledeployments"]);
  });

  test("is no evidence that a Secret is missing, and names what is encrypted", async () => {
    const objects = recording("fleet/v0.16.1/healthy.json");
    const secrets = objects.filter(({ type }) => type === "fleet.cattle.io/bundle-values/v1alpha1");
    const bundles = objects.filter(({ kind }) => kind === "Bundle");
    const folder = await folderOf({
      "bundles.fleet.cattle.io#v1alpha1/all.json": listOf(bundles),
      "secrets.#v1/other.json": JSON.stringify({
        ...secrets[0],
        metadata: { ...secrets[0].metadata, name: "other" },
      }),
      "secrets.#v1/sealed.json": '"Y2lwaGVydGV4dA=="',
    });
    const { json } = await runHere(["-f", folder, "-o", "json"]);
    expect(json.findings).toEqual([]);
    expect(json.unchecked).toContainEqual({
      what: "part of the backup",
      reason: "encrypted",
      essential: false,
    });
  });
});
