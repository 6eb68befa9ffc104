// Small estates with random faults, and what Fleet's own fields say of each object.

import { clusterNamespace, estate, idOf, sha256, valuesOf } from "./fleet.ts";
import { base64, fromBase64 } from "./objects.ts";
import { seededRandom } from "./random.ts";

const LONG_AGO = "2026-01-01T00:00:00Z";
const failing = (type: string, message: string) => [
  { type, status: "False", message, lastUpdateTime: LONG_AGO },
];

/** Each gets a Bundle's parts, the index of one of its clusters, and a way to delete an object. */
const FAULTS = [
  ({ secrets }, at) => Object.assign(secrets[at].data, { values: base64("replicas: 999") }),
  ({ secrets }, at, remove) => remove(secrets[at]),
  ({ bundleSecret }, _, remove) => remove(bundleSecret),
  ({ bundle }) => bundle.metadata.generation++,
  ({ bundle, secrets }, at) => {
    secrets[at].data.values = base64("replicas: 999");
    bundle.metadata.generation++;
    bundle.metadata.labels["fleet.cattle.io/commit"] = "decade00";
  },
  ({ bundle }) => Object.assign(bundle.status, { conditions: failing("Ready", "something new") }),
  ({ bundle, deployments, secrets }, at, remove) => {
    remove(deployments[at], secrets[at]);
    bundle.status.summary.pending = 1;
  },
  ({ deployments }, at) => Object.assign(deployments[at].status, { ready: false }),
  ({ deployments }, at) => Object.assign(deployments[at].status, { nonModified: false }),
  ({ deployments }, at) => Object.assign(deployments[at].status, { appliedDeploymentID: "s-0:0" }),
  ({ deployments }, at) => Object.assign(deployments[at].status, { conditions: failing("Installed", "no") }),
  ({ deployments }, at) => Object.assign(deployments[at].spec, { stagedDeploymentID: idOf(valuesOf(4)) }),
];

/** Two Bundles on three clusters, before and after one to three faults. */
export function generatedEstate(seed: number) {
  const random = seededRandom(seed);
  const below = (count: number) => Math.floor(random() * count);
  const bundles = ["web", "db"].map((name) => estate("ws", { name, clusters: 3 }));
  for (const { bundle } of bundles) bundle.status.summary = { desiredReady: 3, ready: 3 };
  const all = [...bundles[0].objects(), ...bundles[1].objects().filter(({ kind }) => kind !== "Cluster")];
  const atVersion = (objects, resourceVersion: string) =>
    structuredClone(objects).map((object) => ({
      ...object,
      metadata: {
        uid: sha256(object.kind + object.metadata.namespace + object.metadata.name),
        ...object.metadata,
        resourceVersion,
      },
    }));
  const before = atVersion(all, "1");
  const removed = [];
  for (let faults = 1 + below(3); faults > 0; faults--)
    FAULTS[below(FAULTS.length)](bundles[below(2)], below(3), (...objects) => removed.push(...objects));
  return {
    before,
    objects: atVersion(
      all.filter((object) => !removed.includes(object)),
      "2",
    ),
  };
}

const hasNoFailure = ({ status }) =>
  (status?.conditions ?? []).every(({ type, status }) => status === "True" || type === "Ready");

/**
 * Whether the objects that are there show a healthy Bundle, deployment or Cluster, given as `KIND NAMESPACE/NAME`.
 * It reads the raw fields, and shares no code with the checks.
 */
export function looksDone(objects, id: string) {
  const [kind, namespace, name] = id.split(/[ /]/);
  const ofKind = (wanted: string) => objects.filter((object) => object.kind === wanted);
  const find = (wanted: string, ref) =>
    ofKind(wanted).find(({ metadata }) => metadata.name === ref.name && metadata.namespace === ref.namespace);
  const bundleOf = ({ metadata }) =>
    find("Bundle", { name: metadata.name, namespace: metadata.labels["fleet.cattle.io/bundle-namespace"] });
  const isObserved = (bundle) => bundle?.status?.observedGeneration >= bundle?.metadata.generation;
  const isDone = (deployment) => {
    const { spec, status = {}, metadata } = deployment;
    const { values, stagedValues } = find("Secret", metadata)?.data ?? {};
    return (
      isObserved(bundleOf(deployment)) &&
      [status.appliedDeploymentID, spec.stagedDeploymentID].every((other) => other === spec.deploymentID) &&
      status.ready &&
      status.nonModified &&
      hasNoFailure(deployment) &&
      (!spec.valuesHash || spec.valuesHash === sha256(fromBase64(values) + fromBase64(stagedValues)))
    );
  };
  const object = find(kind, { namespace, name });
  if (!object || kind === "BundleDeployment") return object && isDone(object);
  const ownNamespace = object.status?.namespace ?? clusterNamespace(namespace, name);
  const deployments = ofKind("BundleDeployment").filter((one) =>
    kind === "Bundle" ? bundleOf(one) === object : one.metadata.namespace === ownNamespace,
  );
  return (
    deployments.every(isDone) &&
    (kind === "Cluster" ||
      (isObserved(object) && deployments.length >= (object.status.summary?.desiredReady ?? 0)))
  );
}
