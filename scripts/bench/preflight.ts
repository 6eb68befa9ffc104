// `preflight` against a dump: what rendering the objects adds, and how a plan grows with the Bundles.

import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sha256 } from "#encoding/digest.ts";
import { contentOf } from "#fleet-commands/preflight/compare.ts";
import type { Bundle, BundleResource } from "#systems/fleet/api/shapes.ts";
import { BINARY } from "../compile.ts";
import { API, clusterName, deploymentLabels, nameOf, WORKSPACE } from "./estate.ts";
import { interleaved, type Job, measure } from "./measure.ts";

const ROUNDS = 3;
const CONFIGURATIONS = 5;

function resourcesOf(name: string, revision: number): BundleResource[] {
  const template = `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  r: "${revision}"\n  v: {{ toJson .Values | quote }}\n`;
  return [
    { name: "chart/Chart.yaml", content: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n` },
    { name: "chart/templates/cm.yaml", content: template },
  ];
}

/** The arguments for a commit that changes a template of every Bundle. */
async function commitOn(folder: string, bundles: number, clusters: number): Promise<string[]> {
  const ringOf = (cluster: number): string => `ring-${cluster % CONFIGURATIONS}`;
  const optionsFor = (ring: string): object => ({
    defaultNamespace: "apps",
    helm: { chart: "chart", values: { ring } },
  });
  const bundleAt = (bundle: number, revision: number): Bundle => {
    const { name } = nameOf({ bundle, cluster: 0 });
    const metadata = {
      name,
      namespace: WORKSPACE,
      generation: 1,
      labels: { "fleet.cattle.io/repo-name": "shop" },
    };
    const spec = {
      ...optionsFor(`\${ .ClusterLabels.ring }`),
      targets: [{ clusterSelector: {} }],
      resources: resourcesOf(name, revision),
    };
    return { apiVersion: API, kind: "Bundle", metadata, spec, status: { observedGeneration: 1 } };
  };
  const deploymentOf = (bundle: number, cluster: number): object => {
    const options = optionsFor(ringOf(cluster));
    const id = `${contentOf(bundleAt(bundle, 1))}:${sha256(JSON.stringify(options), "\n")}`;
    return {
      apiVersion: API,
      kind: "BundleDeployment",
      metadata: { ...nameOf({ bundle, cluster }), labels: deploymentLabels({ bundle, cluster }) },
      spec: { deploymentID: id, stagedDeploymentID: id, options, stagedOptions: options },
      status: { appliedDeploymentID: id, ready: true, nonModified: true },
    };
  };
  const times = <T>(length: number, make: (index: number) => T): T[] =>
    Array.from({ length }, (_, index) => make(index));
  const lists = {
    incoming: times(bundles, (bundle) => bundleAt(bundle, 2)),
    objects: [
      times(clusters, (cluster) => ({
        apiVersion: API,
        kind: "Cluster",
        metadata: { name: clusterName(cluster), namespace: WORKSPACE, labels: { ring: ringOf(cluster) } },
        status: { namespace: nameOf({ bundle: 0, cluster }).namespace },
      })),
      times(bundles, (bundle) => [
        bundleAt(bundle, 1),
        ...times(clusters, (cluster) => deploymentOf(bundle, cluster)),
      ]),
    ].flat(2),
  };
  const pathOf = (name: string): string => join(folder, `${name}-${bundles}.json`);
  for (const [name, items] of Object.entries(lists))
    await Bun.write(pathOf(name), JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  return [BINARY, "preflight", "-f", pathOf("incoming"), "--against", pathOf("objects")];
}

export async function benchPreflight(fleetCli: string | undefined): Promise<void> {
  using folder = mkdtempDisposableSync(join(tmpdir(), "fleetdoctor-bench-"));
  const [wide, hundred, thousand] = [
    await commitOn(folder.path, 1, 500),
    await commitOn(folder.path, 100, 10),
    await commitOn(folder.path, 1000, 10),
  ];
  const without =
    (command: string[]): Job =>
    () =>
      measure([[...command, "--no-objects"]]);
  await interleaved(ROUNDS, {
    "preflight --no-objects, 1 Bundle on 500 clusters": without(wide),
    [`with the objects, in ${CONFIGURATIONS} configurations`]: fleetCli
      ? () => measure([[...wide, "--fleet-cli", fleetCli]])
      : undefined,
    "preflight --no-objects, 100 Bundles on 10 clusters": without(hundred),
    "preflight --no-objects, 1,000 Bundles on 10 clusters": without(thousand),
  });
}
