// The whole estate as the files that people send: one JSON List, one YAML List, and a zip of the first.
import { join } from "node:path";
import { zipSync } from "fflate";
import { formatYaml } from "#encoding/yaml.ts";
import type { ControlPlane } from "../../tests/support/control-plane.ts";
import { BINARY } from "../compile.ts";
import { API } from "./estate.ts";
import { interleaved, measure } from "./measure.ts";

const ROUNDS = 3;
const KINDS: [apiVersion: string, kind: string][] = [
  [API, "Bundle"],
  [API, "Cluster"],
  [API, "BundleDeployment"],
  ["v1", "Secret"],
];

export async function benchFiles(cluster: ControlPlane): Promise<void> {
  const lists = KINDS.map(async ([apiVersion, kind]): Promise<object[]> => {
    const path = `${apiVersion === "v1" ? "/api" : "/apis"}/${apiVersion}/${kind.toLowerCase()}s?resourceVersion=0`;
    return (await cluster.call("GET", path)).items.map((item: object) => ({ apiVersion, kind, ...item }));
  });
  const items = (await Promise.all(lists)).flat();
  // Laid out as kubectl does, with the List's own kind after its items.
  const json = Buffer.from(JSON.stringify({ apiVersion: "v1", items, kind: "List" }, null, 4));
  const entries = items.map((item) => `- ${formatYaml(item).trimEnd().replaceAll("\n", "\n  ")}\n`);
  const files = {
    "dump.json": json,
    "dump.yaml": Buffer.from(`apiVersion: v1\nitems:\n${entries.join("")}kind: List\n`),
    "dump.zip": zipSync({ "dump.json": json }, { level: 1 }),
  };
  const jobs = Object.entries(files).map(async ([name, bytes]) => {
    const path = join(cluster.folder, name);
    await Bun.write(path, bytes);
    const label = `diagnose -f ${name} (${Math.round(bytes.length / 1024 ** 2)} MB)`;
    return [label, () => measure([[BINARY, "diagnose", "-f", path]])];
  });
  await interleaved(ROUNDS, Object.fromEntries(await Promise.all(jobs)));
}
