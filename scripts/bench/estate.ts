// The estate under test: 50 Bundles on each cluster, 2 KB of values each, every second Bundle templated.

import pLimit from "p-limit";
import { sha256, toBase64 } from "#encoding/digest.ts";
import type { Name } from "#kube/objects.ts";
import { DAY } from "#support/duration.ts";
import type { ControlPlane } from "../../tests/support/control-plane.ts";
import { installFleetCrds } from "../../tests/support/fleet-crds.ts";
import { ensureNamespace, load } from "../../tests/support/objects.ts";
import { eventually } from "../../tests/support/wait.ts";

export const API = "fleet.cattle.io/v1alpha1";
export const WORKSPACE = "fleet-default";
export const BUNDLES = 50;
export const LISTS: string[] = [
  `/apis/${API}/bundledeployments?resourceVersion=0`,
  "/api/v1/secrets?resourceVersion=0&fieldSelector=type%3Dfleet.cattle.io%2Fbundle-deployment%2Fv1alpha1",
];
const COMMIT = "0123456789abcdef0123456789abcdef01234567";
const TIME = "2026-01-01T00:00:00Z";

export type Slot = { bundle: number; cluster: number };

const bundleName = (bundle: number): string => `app-${bundle}`;
export const clusterName = (cluster: number): string => `edge-${cluster}`;
const labelsOf = (bundle: number): Record<string, string> => ({
  "fleet.cattle.io/commit": COMMIT,
  "fleet.cattle.io/repo-name": bundleName(bundle),
});

export function nameOf({ bundle, cluster }: Slot): Required<Name> {
  return {
    namespace: `cluster-${WORKSPACE}-${clusterName(cluster)}-${sha256(`${cluster}`).slice(0, 12)}`,
    name: bundleName(bundle),
  };
}

export const deploymentPath = (slot: Slot): string =>
  `/apis/${API}/namespaces/${nameOf(slot).namespace}/bundledeployments/${nameOf(slot).name}`;
export const secretPath = (slot: Slot): string =>
  `/api/v1/namespaces/${nameOf(slot).namespace}/secrets/${nameOf(slot).name}`;

function valuesOf(bundle: number, site: string, revision: number): string {
  const settings = Array.from({ length: 26 }, (_, index) => [
    `setting${index + 10}`,
    sha256(`${bundle} ${index}`),
  ]);
  return JSON.stringify({
    revision,
    ...Object.fromEntries(settings),
    site: bundle % 2 === 0 ? site : "everywhere",
  });
}

/** What Fleet writes for one revision of a deployment's values. */
export function revisionOf(
  { bundle, cluster }: Slot,
  revision: number,
): { data: Record<string, string>; spec: Record<string, string> } {
  const values = valuesOf(bundle, `site-${cluster}`, revision);
  const id = `s-${sha256(bundleName(bundle)).slice(0, 61)}:${sha256(`{"defaultNamespace":"apps","helm":{"chart":"chart","values":${values}}}\n`)}`;
  return {
    data: { values: toBase64(values), stagedValues: toBase64(values) },
    spec: { deploymentID: id, stagedDeploymentID: id, valuesHash: sha256(values, values) },
  };
}

/** With the `clientID` of a server that all clusters share, each has its releases in a namespace of its own. */
export async function seed(
  cluster: ControlPlane,
  clusters: number,
  clientID?: string,
  bundles: number = BUNDLES,
): Promise<void> {
  await installFleetCrds(cluster);
  await ensureNamespace(cluster, "cattle-fleet-system");
  for (let bundle = 0; bundle < bundles; bundle++) await seedBundle(cluster, bundle);
  await pLimit(8).map(Array(clusters).keys(), async (index) => {
    const { namespace } = nameOf({ bundle: 0, cluster: index });
    const metadata = { name: clusterName(index), namespace: WORKSPACE, labels: { site: `site-${index}` } };
    await load(cluster, [
      {
        apiVersion: API,
        kind: "Cluster",
        metadata,
        spec: { clientID },
        status: { namespace, agent: { lastSeen: TIME } },
      },
    ]);
    await ensureNamespace(cluster, namespace);
    for (let bundle = 0; bundle < bundles; bundle++)
      await seedDeployment(cluster, { bundle, cluster: index }, clientID ? clusterName(index) : "apps");
  });
}

export async function seedBundle(cluster: ControlPlane, bundle: number): Promise<void> {
  const metadata = { name: bundleName(bundle), namespace: WORKSPACE, labels: labelsOf(bundle) };
  const data = { "values.yaml": toBase64(valuesOf(bundle, `\${ .ClusterLabels.site }`, 0)) };
  const spec = {
    defaultNamespace: "apps",
    helm: { chart: "chart" },
    targets: [{ clusterSelector: {} }],
    valuesHash: sha256(JSON.stringify(data)),
  };
  const objects = [
    { apiVersion: API, kind: "Bundle", metadata, spec, status: { observedGeneration: 1 } },
    { apiVersion: "v1", kind: "Secret", metadata, type: "fleet.cattle.io/bundle-values/v1alpha1", data },
  ];
  await load(cluster, objects);
}

export function deploymentLabels({ bundle, cluster }: Slot): Record<string, string> {
  return {
    ...labelsOf(bundle),
    "fleet.cattle.io/bundle-name": bundleName(bundle),
    "fleet.cattle.io/bundle-namespace": WORKSPACE,
    "fleet.cattle.io/cluster": clusterName(cluster),
    "fleet.cattle.io/cluster-namespace": WORKSPACE,
    "fleet.cattle.io/managed": "true",
  };
}

export async function seedDeployment(
  cluster: ControlPlane,
  slot: Slot,
  releaseNamespace: string,
): Promise<void> {
  const { namespace, name } = nameOf(slot);
  const { data, spec } = revisionOf(slot, 0);
  const options = { defaultNamespace: "apps", helm: { chart: "chart" } };
  const labels = {
    ...deploymentLabels(slot),
    "fleet.cattle.io/content-name": spec.deploymentID?.slice(0, 63),
  };
  const type = { apiVersion: API, kind: "BundleDeployment" };
  const { metadata } = await cluster.call("POST", `/apis/${API}/namespaces/${namespace}/bundledeployments`, {
    ...type,
    metadata: { name, labels, finalizers: ["fleet.cattle.io/bundle-deployment-finalizer"] },
    spec: { ...spec, options, stagedOptions: options },
  });
  const status = {
    appliedDeploymentID: spec.deploymentID,
    conditions: ["Installed", "Deployed", "Ready", "Monitored"].map((condition) => ({
      lastUpdateTime: TIME,
      status: "True",
      type: condition,
    })),
    display: { deployed: "True", monitored: "True", state: "Ready" },
    nonModified: true,
    ready: true,
    release: `${releaseNamespace}/${name}:1`,
    resourceCounts: { desiredReady: 2, ready: 2 },
    resources: ["ConfigMap", "Service"].map((kind) => ({
      apiVersion: "v1",
      createdAt: TIME,
      kind,
      name,
      namespace: "apps",
    })),
  };
  await cluster.call("PATCH", `${deploymentPath(slot)}/status`, { status });
  await cluster.call("POST", `/api/v1/namespaces/${namespace}/secrets`, {
    metadata: {
      name,
      ownerReferences: [{ ...type, name, uid: metadata.uid, controller: true, blockOwnerDeletion: true }],
    },
    type: "fleet.cattle.io/bundle-deployment/v1alpha1",
    data,
  });
}

/** Without a live Lease some checks would be off, and every silent agent would be a finding to confirm. */
export async function checkIn(cluster: ControlPlane, afterMs: number = DAY): Promise<void> {
  const clusters = `/apis/${API}/namespaces/${WORKSPACE}/clusters`;
  const lastSeen = new Date(Date.now() + afterMs).toISOString().replace(/\.\d+/, "");
  for (const { metadata } of (await cluster.call("GET", clusters)).items)
    await cluster.call("PATCH", `${clusters}/${metadata.name}/status`, { status: { agent: { lastSeen } } });
  const leases = "/apis/coordination.k8s.io/v1/namespaces/cattle-fleet-system/leases";
  const name = "fleet-controller-leader-election-shard";
  await cluster.send("DELETE", `${leases}/${name}`);
  const spec = { renewTime: new Date().toISOString().replace("Z", "000Z"), leaseDurationSeconds: 86_400 };
  await cluster.call("POST", leases, { metadata: { name }, spec });
}

/** A server that has just started answers 429 until its watch caches are full. */
export async function untilWarm(cluster: ControlPlane): Promise<void> {
  const paths = [
    ...LISTS,
    ...["bundles", "clusters"].map((plural) => `/apis/${API}/${plural}?resourceVersion=0`),
  ];
  for (const path of paths)
    await eventually(() => cluster.call("GET", `${path}&labelSelector=none`), "the caches are full", 120_000);
}
