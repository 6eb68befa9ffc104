// Fleet's controller and agent for one Bundle. Each `yield` is a point at which anyone else may write.
import { deploymentObjects, idOf, secretOf, sha256 } from "../support/fleet.ts";
import { base64, fromBase64 } from "../support/objects.ts";
import type { Store } from "./store.ts";

export const RELEASES = {
  "v0.13.15": { writesSecretFirst: false, waitsForValues: false, selfHeals: false },
  "v0.14.10": { writesSecretFirst: true, waitsForValues: true, selfHeals: false },
  "v0.16.1": { writesSecretFirst: true, waitsForValues: true, selfHeals: true },
};

const CONTROLLER = "fleetcontroller";
const MISMATCH = "targeting error: hash mismatch between secret and bundledeployment";

export const clusterOf = (deployment) => deployment.metadata.labels["fleet.cattle.io/cluster"];
export const halvesOf = (secret) =>
  [secret?.data.values, secret?.data.stagedValues].map((half) => fromBase64(half));
export const isUnavailable = ({ spec, status }) =>
  status?.appliedDeploymentID !== spec.deploymentID || !status?.ready;
const fits = (secret, spec) => sha256(halvesOf(secret).join("")) === spec.valuesHash;

export const render = (values: string, cluster: string) =>
  values.replace(`\${ .ClusterName }`, cluster).replace(`\${ .ClusterName | sha256sum }`, sha256(cluster));

export class FleetModel {
  /** The values that each deploymentID was made with. */
  readonly truth = new Map<string, string>();
  /** What runs on each cluster. */
  readonly releases = new Map<string, string>();
  isQueued = false;
  /** It will come back by itself, some seconds from now. */
  isRequeued = false;
  onInstall = (_deployment, _values: string) => {};

  constructor(
    private readonly store: Store,
    private readonly bundle,
    readonly release: (typeof RELEASES)[keyof typeof RELEASES],
  ) {
    store.onChange = (before, after) => {
      const changed = (read) => !Bun.deepEquals(before && read(before), after && read(after));
      const { kind } = before ?? after;
      if (kind === "Bundle" && changed(({ metadata }) => [metadata.generation, metadata.annotations]))
        this.isQueued = true;
      if (kind === "BundleDeployment" && changed(({ status }) => status)) this.isQueued = true;
    };
  }

  *pass() {
    const { store } = this;
    this.isQueued = false;
    this.isRequeued = false;
    const bundle = store.get(this.bundle);
    const valuesSecret = store.get(secretOf(bundle));
    // A missing or stale values Secret is retried without a word.
    if (!valuesSecret || sha256(JSON.stringify(valuesSecret.data)) !== bundle.spec.valuesHash)
      return this.requeue();
    const loaded = new Map();
    for (const deployment of store.all("BundleDeployment")) {
      yield;
      const target = this.load(deployment);
      if (typeof target === "string") return yield* this.stop(target);
      loaded.set(clusterOf(deployment), target);
    }
    const targets = bundle.spec.targets.map(
      ({ clusterName }) => loaded.get(clusterName) ?? this.newTarget(bundle, clusterName),
    );
    this.promote(bundle, targets, fromBase64(valuesSecret.data["values.yaml"]));
    for (const target of targets) yield* this.write(bundle, target);
    for (const { deployment } of [...loaded.values()].filter((target) => !targets.includes(target))) {
      store.delete(deployment);
      store.delete(secretOf(deployment));
      this.releases.delete(clusterOf(deployment));
    }
    store.patch(
      bundle,
      { status: { observedGeneration: bundle.metadata.generation, conditions: [] } },
      CONTROLLER,
    );
    if (targets.some(({ spec }) => spec.waitingForValues)) this.requeue();
  }

  private requeue() {
    this.isRequeued = true;
  }

  /** A string is the error on which the pass stops. */
  private load(deployment) {
    const spec = { ...deployment.spec, waitingForValues: undefined };
    const secret = spec.valuesHash && this.store.get(secretOf(deployment));
    if (spec.valuesHash && !secret) {
      const { namespace, name } = deployment.metadata;
      if (!this.release.waitsForValues)
        return `targeting error: failed to get options secret for bundledeployment ${namespace}/${name}, this is likely temporary`;
      spec.waitingForValues = true;
    }
    if (secret && !fits(secret, spec)) return MISMATCH;
    const [live, staged] = halvesOf(secret || undefined);
    return { deployment, spec, live, staged };
  }

  private *stop(message: string) {
    const { store } = this;
    store.patch(
      this.bundle,
      { status: { conditions: [{ type: "Ready", status: "False", message }] } },
      CONTROLLER,
    );
    if (message !== MISMATCH || !this.release.selfHeals) return;
    for (const deployment of store.all("BundleDeployment")) {
      const secret = store.get(secretOf(deployment));
      if (!deployment.spec.valuesHash || !secret || fits(secret, deployment.spec)) continue;
      yield;
      store.patch(deployment, { spec: { valuesHash: null, waitingForValues: true } }, CONTROLLER);
    }
    this.requeue();
  }

  private newTarget(bundle, cluster: string) {
    const { deployment } = deploymentObjects(bundle, cluster, "");
    const { options, stagedOptions } = deployment.spec;
    return {
      deployment: { ...deployment, status: {} },
      spec: { options, stagedOptions },
      live: "",
      staged: "",
    };
  }

  private promote({ spec: { paused, rolloutStrategy = {} } }, targets, values: string) {
    const isDown = ({ deployment, spec }) => isUnavailable({ spec, status: deployment.status });
    const { maxUnavailable = targets.length, partitions = [{}] } = rolloutStrategy;
    for (const partition of partitions) {
      const members = targets.filter(
        ({ deployment }) => (partition.clusterName ?? clusterOf(deployment)) === clusterOf(deployment),
      );
      const limit = partition.maxUnavailable ?? maxUnavailable;
      for (const target of members) {
        target.staged = render(values, clusterOf(target.deployment));
        target.spec.stagedDeploymentID = idOf(target.staged);
        this.truth.set(idOf(target.staged), target.staged);
        const hasRoom =
          targets.filter(isDown).length < maxUnavailable && members.filter(isDown).length < limit;
        if (
          paused ||
          target.spec.deploymentID === target.spec.stagedDeploymentID ||
          !(hasRoom || isDown(target))
        )
          continue;
        target.spec.deploymentID = target.spec.stagedDeploymentID;
        target.live = target.staged;
      }
      if (members.filter(isDown).length > limit) return;
    }
  }

  /** Fleet sets the whole spec from what it read at the start of the pass, with no guard. */
  private *write(bundle, { deployment, spec, live, staged }) {
    const { store } = this;
    const valuesHash = spec.waitingForValues ? spec.valuesHash : live + staged && sha256(live + staged);
    const wanted = {
      ...spec,
      valuesHash: valuesHash || null,
      paused: bundle.spec.paused ?? null,
      waitingForValues: spec.waitingForValues ?? null,
    };
    const writeDeployment = () => {
      if (!store.get(deployment)) store.create({ ...deployment, spec: {} }, CONTROLLER);
      store.patch(deployment, { spec: wanted }, CONTROLLER);
    };
    const writeSecret = () => {
      const { secret } = deploymentObjects(bundle, clusterOf(deployment), "");
      const data = { values: base64(live), stagedValues: base64(staged) };
      if (spec.waitingForValues) return;
      if (!valuesHash) store.delete(secret);
      else if (store.get(secret)) store.patch(secret, { data }, CONTROLLER);
      else store.create({ ...secret, data }, CONTROLLER);
    };
    for (const step of this.release.writesSecretFirst
      ? [writeSecret, writeDeployment]
      : [writeDeployment, writeSecret]) {
      yield;
      step();
    }
  }

  /** One reconcile of the agent: it installs, and at the next one reports the release ready. */
  reconcileOnAgent(deployment) {
    const { spec, status } = deployment;
    const secret = spec.valuesHash && this.store.get(secretOf(deployment));
    if (
      !spec.deploymentID ||
      spec.paused ||
      spec.waitingForValues ||
      (spec.valuesHash && !fits(secret, spec))
    )
      return;
    const isInstalled =
      status.appliedDeploymentID === spec.deploymentID && this.releases.has(clusterOf(deployment));
    // No Content has the name of a marker.
    if (!isInstalled && !this.truth.has(spec.deploymentID)) return;
    if (!isInstalled) {
      const [values] = halvesOf(secret || undefined);
      this.releases.set(clusterOf(deployment), values);
      this.onInstall(deployment, values);
    }
    this.store.patch(
      deployment,
      { status: { appliedDeploymentID: spec.deploymentID, ready: isInstalled, nonModified: true } },
      "fleetagent",
    );
  }
}
