// Fleet objects for tests. The hashes are made here, from literal JSON, and not by the code under test.

import { createHash } from "node:crypto";
import type { ControlPlane } from "./control-plane.ts";
import { installFleetCrds } from "./fleet-crds.ts";
import { base64, ensureNamespace, fromBase64, load, pathOf, recording } from "./objects.ts";

export const API = "fleet.cattle.io/v1alpha1";
export const LEASE_NAME = "fleet-controller-leader-election-shard";

export const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
export const valuesOf = (replicas: number) => `{"password":"made-up-hunter2","replicas":${replicas}}`;
export const idOf = (values: string, content = "s-0123abcd") =>
  `${content}:${sha256(`{"defaultNamespace":"apps","helm":{"chart":"chart"${values && `,"values":${values}`}}}\n`)}`;
export const bundleHashOf = (values: string) => sha256(`{"values.yaml":"${base64(values)}"}`);

export async function installFleet(cluster: ControlPlane) {
  await installFleetCrds(cluster);
  await ensureNamespace(cluster, "cattle-fleet-system");
  await load(
    cluster,
    recording("fleet/v0.16.1/healthy.json").filter(({ kind }) => kind === "Deployment"),
  );
}

/** A Lease that outlasts any test, as if a controller were running. */
export const liveLease = (name = LEASE_NAME) => ({
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  metadata: { name, namespace: "cattle-fleet-system" },
  spec: { renewTime: new Date().toISOString().replace("Z", "000Z"), leaseDurationSeconds: 3600 },
});

/** A recording moved to namespaces of its own, so that many can share one server. */
export function relocated(path: string, workspace: string) {
  const objects = recording(`fleet/${path}`).filter(({ kind }) => kind !== "Deployment");
  // As it was just recorded: nothing in it has waited for long.
  const now = new Date().toISOString().replace(/\.\d+/, "");
  const text = JSON.stringify(objects).replace(/"\d{4}-\d\d-\d\dT[\d:]{8}Z"/g, `"${now}"`);
  return JSON.parse(text.replaceAll("fleet-default", workspace));
}

export const clusterNamespace = (workspace: string, cluster: string) => `cluster-${workspace}-${cluster}`;

export const clusterObject = (workspace: string, name: string) => ({
  apiVersion: API,
  kind: "Cluster",
  metadata: { name, namespace: workspace, labels: { site: `site-${name}` } },
  spec: {},
  status: {
    namespace: clusterNamespace(workspace, name),
    agent: { lastSeen: new Date().toISOString().replace(/\.\d+/, "") },
  },
});

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true },
];

export function bundleObjects(workspace: string, name: string, values: string, spec = {}) {
  const labels = { "fleet.cattle.io/repo-name": "repo", "fleet.cattle.io/commit": "c0ffee00" };
  const bundle = {
    apiVersion: API,
    kind: "Bundle",
    metadata: { name, namespace: workspace, uid: `uid-${workspace}-${name}`, generation: 1, labels },
    spec: {
      defaultNamespace: "apps",
      helm: { chart: "chart" },
      targets: [{ clusterSelector: {} }],
      valuesHash: bundleHashOf(values),
      ...spec,
    },
    status: { observedGeneration: 1 },
  };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    type: "fleet.cattle.io/bundle-values/v1alpha1",
    metadata: { name, namespace: workspace, ownerReferences: ownedBy(bundle) },
    data: { "values.yaml": base64(values) },
  };
  return { bundle, secret };
}

export function deploymentObjects(bundle, cluster: string, values: string) {
  const { name, namespace: workspace } = bundle.metadata;
  const namespace = clusterNamespace(workspace, cluster);
  const options = () => ({ defaultNamespace: "apps", helm: { chart: "chart" } });
  const labels = {
    ...bundle.metadata.labels,
    "fleet.cattle.io/bundle-name": name,
    "fleet.cattle.io/bundle-namespace": workspace,
    "fleet.cattle.io/cluster": cluster,
    "fleet.cattle.io/cluster-namespace": workspace,
  };
  const deployment = {
    apiVersion: API,
    kind: "BundleDeployment",
    metadata: { name, namespace, uid: `uid-${namespace}-${name}`, generation: 1, labels },
    spec: { ...specFor(values), options: options(), stagedOptions: options() },
    status: { appliedDeploymentID: idOf(values), ready: true, nonModified: true },
  };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    type: "fleet.cattle.io/bundle-deployment/v1alpha1",
    metadata: { name, namespace, ownerReferences: ownedBy(deployment) },
    data: dataFor(values),
  };
  return { deployment, secret };
}

export const specFor = (values: string) => ({
  deploymentID: idOf(values),
  stagedDeploymentID: idOf(values),
  valuesHash: sha256(values + values),
});
export const dataFor = (values: string) => ({ values: base64(values), stagedValues: base64(values) });

/** One healthy Bundle on some clusters. `rendered` gives a cluster's values where they are not the Bundle's. */
export function estate(
  workspace: string,
  { name = "web", clusters = 1, values = valuesOf(3), rendered = (_: string) => values, spec = {} } = {},
) {
  const names = Array.from({ length: clusters }, (_, index) => `c${index + 1}`);
  const { bundle, secret: bundleSecret } = bundleObjects(workspace, name, values, spec);
  const pairs = names.map((cluster) => deploymentObjects(bundle, cluster, rendered(cluster)));
  const parts = {
    bundle,
    bundleSecret,
    clusters: names.map((cluster) => clusterObject(workspace, cluster)),
    deployments: pairs.map(({ deployment }) => deployment),
    secrets: pairs.map(({ secret }) => secret),
  };
  return {
    ...parts,
    objects: () => [bundle, bundleSecret, ...parts.clusters, ...parts.deployments, ...parts.secrets],
  };
}

/** An estate whose values no source but Fleet itself, a watch or a file can give: we do not run `now`. */
export const unrenderable = (workspace: string, options = {}) =>
  estate(workspace, {
    values: `{"id":"\${ if now }\${ .ClusterName | sha256sum }\${ end }"}`,
    rendered: (cluster) => `{"id":"${sha256(cluster)}"}`,
    ...options,
  });

export const secretOf = ({ metadata }) => ({ apiVersion: "v1", kind: "Secret", metadata });

/** A deployment's state on the server. `isSound` says that its Secret fits its hash. */
export async function stateOf(cluster: ControlPlane, deployment) {
  const { spec, status, metadata } = await cluster.call("GET", pathOf(deployment));
  const response = await cluster.send("GET", pathOf(secretOf(deployment)));
  const secret = response.ok ? await response.json() : undefined;
  const [live, staged] = [secret?.data?.values, secret?.data?.stagedValues].map((half) => fromBase64(half));
  return {
    metadata,
    spec,
    status,
    secret,
    live,
    staged,
    isSound: Boolean(secret) && spec.valuesHash === sha256(live + staged),
  };
}

export const corrupt = (cluster: ControlPlane, deployment) =>
  cluster.call("PATCH", pathOf(secretOf(deployment)), { data: { values: base64("replicas: 999") } });

export const codesOf = ({ findings }) => findings.map(({ code, object }) => `${code} ${object.name}`);

export const controllerAt = (release: string) => {
  const deployment = recording("fleet/v0.16.1/healthy.json").find(({ kind }) => kind === "Deployment");
  deployment.spec.template.spec.containers[0].image = `registry.example:5000/rancher/fleet:${release}`;
  return deployment;
};
