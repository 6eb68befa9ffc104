import { describe, expect, test } from "bun:test";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { formatYaml } from "#encoding/yaml.ts";
import { run, scratchFolder } from "../support/binary.ts";
import { listOf } from "../support/in-process.ts";
import { fixture, fromBase64, recording } from "../support/objects.ts";

function fileOf(contents) {
  const path = join(scratchFolder(), "saved");
  writeFileSync(path, contents);
  return path;
}

// Every copy of the values is gone from the cluster.
const healthy = recording("fleet/v0.16.1/healthy.json").filter(
  ({ kind, metadata }) => !/^(Bundle|Secret)/.test(kind) || metadata.name === "healthy-plain",
);
const secrets = healthy.filter(({ kind }) => kind === "Secret");
const damaged = fileOf(
  listOf(healthy.map((one) => (secrets.includes(one) ? { ...one, data: { values: "e30=" } } : one))),
);
const values = JSON.parse(fromBase64(secrets.find(({ data }) => data.values).data.values));

const heal = (from, stdin?) =>
  run(["heal", "--dry-run", "-f", damaged, "--values-from", from, "-o", "json"], { stdin });
const restored = ({ json }) =>
  json.repairs.filter(({ action, outcome }) => action === "restore" && outcome === "planned").length;

describe("--values-from restores the Bundle's and its deployments' Secrets from", () => {
  const yaml = formatYaml(values);

  test.each([
    ["YAML", fileOf(yaml)],
    [
      "the output of helm get values",
      fileOf(`WARNING: the kubeconfig is group-readable\nUSER-SUPPLIED VALUES:\n${yaml}`),
    ],
    ["UTF-16", fileOf(Buffer.from(`\uFEFF${JSON.stringify(values)}`, "utf16le"))],
    ["gzip", fileOf(gzipSync(yaml))],
    ["an old dump", fileOf(listOf(healthy))],
    ["a Rancher backup", fixture("files/rancher-backup.tar.gz")],
  ])("%s", async (_, path) => {
    expect(restored(await heal(path))).toBe(secrets.length);
  });

  test("standard input", async () => {
    expect(restored(await heal("-", yaml))).toBe(secrets.length);
  });

  test("but not from other values", async () => {
    expect(restored(await heal(fileOf("replicas: 99\n")))).toBe(0);
  });
});

describe("--values-from refuses", () => {
  const huge = fileOf("");
  truncateSync(huge, 1024 ** 3);

  test.each([
    ["aliases of a long string", fixture("files/alias-strings.yaml"), "aliases"],
    ["a file of 1 GiB", huge, "larger than 1000 MiB"],
    ["a list", fileOf("- a\n"), "one YAML or JSON map"],
    ["a dump without Secrets", fixture("files/support-bundle.zip"), "neither values nor a Secret"],
  ])("%s", async (_, path, cause) => {
    expect(await heal(path)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  });
});
