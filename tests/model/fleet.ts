// Fleet's controller and agent for one Bundle. Each `yield` is a point at which anyone else may write.
import { deploymentObjects, idOf, secretOf, sha256 } from "../support/fleet.ts";
import { base64, fromBase64 } from "../support/objects.ts";
import { type ApiServer, merged } from "./api-server.ts";
import { promote } from "./rollout.ts";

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
const fits = (secret, spec) => sha256(halvesOf(secret).join("")) === spec.valuesHash;

export const render = (values: string, cluster: string) =>
  values
    .replace(`\${ .ClusterName }`, cluster)
    .replace(`\${ if now }\${ .ClusterName | sha256sum }\${ end }`, sha256(cluster));

export class FleetModel {
  /** The values that each deploymentID was made with. */
  readonly truth = new Map<string, string>();
  /** What runs on each cluster. */
  readonly releases = new Map<string, string>();
  /** The IDs whose releases never get ready. */
  readonly broken = new Set<string>();
  /** Whether a write of Fleet's fails if the object changed after Fleet read it, as it really does. */
  hasConflicts = true;
  isQueued = false;
  /** It will come back by itself, some seconds from now. */
  isRequeued = false;
  onInstall = (_deployment, _values: string) => {};
  /** Sees what a pass has read, just before it promotes. */
  onPromotion = (_bundle, _targets) => {};
  /** The clusters whose agent has a reason to look, and what those that are installing have read. */
  private readonly woken = new Set<string>();
  private readonly installing = new Map();

  constructor(
    private readonly store: ApiServer,
    private readonly bundle,
    readonly release: (typeof RELEASES)[keyof typeof RELEASES],
  ) {
    store.onChange = (before, after) => {
      const changed = (read) => !Bun.deepEquals(before && read(before), after && read(after));
      const { kind } = before ?? after;
      const isEdit = changed(({ metadata }) => [metadata.generation, metadata.annotations]);
      if (kind === "Bundle" && isEdit) this.isQueued = true;
      if (kind !== "BundleDeployment") return;
      if (changed(({ status }) => status)) this.isQueued = true;
      if (isEdit) this.woken.add(clusterOf(before ?? after));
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
    const rollout = this.rollOut(bundle, targets, fromBase64(valuesSecret.data["values.yaml"]));
    for (const target of targets) yield* this.write(bundle, target);
    for (const { deployment } of [...loaded.values()].filter((target) => !targets.includes(target))) {
      store.delete(deployment);
      store.delete(secretOf(deployment));
      this.releases.delete(clusterOf(deployment));
      this.installing.delete(clusterOf(deployment));
    }
    store.patch(
      bundle,
      { status: { observedGeneration: bundle.metadata.generation, conditions: [], ...rollout } },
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

  private rollOut(bundle, targets, values: string) {
    const views = targets.map(({ deployment, spec }) => {
      const cluster = clusterOf(deployment);
      const rendered = render(values, cluster);
      this.truth.set(idOf(rendered), rendered);
      return { cluster, spec, status: deployment.status, wantedId: idOf(rendered) };
    });
    this.onPromotion(bundle, views);
    const { staged, promoted, status } = promote(bundle.spec, views);
    for (const [index, { cluster, wantedId }] of views.entries()) {
      const target = targets[index];
      if (staged.has(cluster))
        [target.spec.stagedDeploymentID, target.staged] = [wantedId, this.truth.get(wantedId)];
      if (promoted.has(cluster)) [target.spec.deploymentID, target.live] = [wantedId, target.staged];
    }
    return status;
  }

  /** Fleet sets the whole spec from what it read at the start of the pass. A conflict ends the pair of writes. */
  private *write(bundle, { deployment, spec, live, staged }) {
    const valuesHash = spec.waitingForValues ? spec.valuesHash : live + staged && sha256(live + staged);
    const wanted = {
      ...spec,
      valuesHash: valuesHash || null,
      paused: bundle.spec.paused ?? null,
      waitingForValues: spec.waitingForValues ?? null,
    };
    const { secret } = deploymentObjects(bundle, clusterOf(deployment), "");
    const data = { values: base64(live), stagedValues: base64(staged) };
    const writes = [
      ...(spec.waitingForValues ? [] : [[secret, valuesHash ? { data } : undefined]]),
      [{ ...deployment, spec: {} }, { spec: wanted }],
    ];
    for (const [object, changes] of this.release.writesSecretFirst ? writes : writes.toReversed()) {
      if (yield* this.createOrUpdate(object, changes)) continue;
      this.isQueued = true;
      return;
    }
  }

  /** controller-runtime's CreateOrUpdate: a read, then an update that is guarded by what was read. */
  private *createOrUpdate(object, changes) {
    const { store } = this;
    yield;
    const read = store.get(object);
    if (changes && read && Bun.deepEquals(merged(read, changes), read)) return true;
    yield;
    if (!changes) store.delete(object);
    else if (this.hasConflicts && store.get(object) !== read) return false;
    else store.patch(store.get(object) ?? store.create(object, CONTROLLER), changes, CONTROLLER);
    return true;
  }

  /** Someone runs `helm uninstall`, and the agent notices. */
  uninstall(cluster: string) {
    this.releases.delete(cluster);
    this.woken.add(cluster);
  }

  /** One step of a cluster's agent: it reads, or installs what it has read, or reports the release ready. */
  stepAgent(deployment) {
    const cluster = clusterOf(deployment);
    const { spec, status } = deployment;
    if (this.installing.has(cluster)) return this.install(deployment);
    if (!spec.deploymentID || spec.paused || spec.waitingForValues) return;
    const secret = spec.valuesHash && this.store.get(secretOf(deployment));
    // It retries a mismatch, and an ID that names no Content, such as a marker.
    if ((spec.valuesHash && !fits(secret, spec)) || !this.truth.has(spec.deploymentID)) return;
    const isInstalled = status.appliedDeploymentID === spec.deploymentID && this.releases.has(cluster);
    if (this.woken.delete(cluster) && !isInstalled)
      this.installing.set(cluster, { read: deployment, values: halvesOf(secret || undefined)[0] });
    if (isInstalled)
      this.store.patch(deployment, { status: { ready: !this.broken.has(spec.deploymentID) } }, "fleetagent");
  }

  /** The agent patches only the fields of the status that differ from what it read. */
  private install(deployment) {
    const cluster = clusterOf(deployment);
    const { read, values } = this.installing.get(cluster);
    this.installing.delete(cluster);
    this.releases.set(cluster, values);
    this.onInstall(read, values);
    const { deploymentID } = read.spec;
    const status = {
      appliedDeploymentID: read.status.appliedDeploymentID === deploymentID ? undefined : deploymentID,
      release: `apps/web:${Number(deployment.status.release?.split(":")[1] ?? 0) + 1}`,
      ready: false,
      nonModified: true,
    };
    this.store.patch(deployment, { status }, "fleetagent");
  }
}
