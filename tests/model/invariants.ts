// What must hold at each of our writes, each of Fleet's promotions, each install, and the end of each heal.
import { expect } from "bun:test";
import { sha256 } from "../support/fleet.ts";
import { fromBase64, pathOf } from "../support/objects.ts";
import { clusterOf } from "./fleet.ts";
import { isUnavailable, promote } from "./rollout.ts";
import type { World } from "./world.ts";

/** The races of docs/safety.md that do harm, and that no write to one object can rule out. */
export type Races = { idMovedBeforeCreate: number; unavailableSinceRead: number; commitSinceRead: number };

/** Throws at the first harm, unless it is one of the known races, which it counts. */
export class Invariants {
  writes = 0;
  /** By cluster namespace: the values that we last put in its Secret. */
  private readonly written = new Map();
  /** By cluster: the deployment as it was before we made it unavailable, and what we had read by then. */
  private readonly disturbed = new Map();
  /** By cluster: whether the install that answered our latest redeploy had the right values. */
  private readonly redeployed = new Map<string, boolean>();

  constructor(
    private readonly world: World,
    private readonly allow: string[],
    private readonly races: Races,
  ) {
    world.onOurWrite = (object, patch) => this.checkWrite(object, patch);
    world.fleet.onInstall = (deployment, values) => this.checkInstall(deployment, values);
    world.fleet.onPromotion = (bundle, targets) => this.checkPromotion(bundle, targets);
  }

  /** A later fault, or Fleet, may put the same old values there again; that is not our doing. */
  noteFault() {
    for (const ours of this.written.values()) ours.isSuperseded = true;
  }

  checkResults(results) {
    for (const { repair, outcome } of results) {
      if (repair.action.name !== "redeploy" || outcome !== "healed") continue;
      const cluster = repair.object.namespace.split("-").at(-1);
      expect(this.redeployed.get(cluster), `${cluster} is called healed without the right values`).toBe(true);
    }
  }

  private asRead = (object) => this.world.lastRead.get(pathOf(object));
  private rightValues = (deployment) => this.world.fleet.truth.get(deployment?.spec.deploymentID) ?? "";

  private checkWrite(object, patch) {
    const { deployments, bundle } = this.world;
    this.writes++;
    const targets = this.asRead(bundle).spec.targets.map(({ clusterName }) => clusterName);
    const untargeted = deployments.filter((deployment) => !targets.includes(clusterOf(deployment)));
    if (!this.allow.includes("uninstall")) expect(untargeted, "an uninstall was set off unasked").toEqual([]);
    const owner = deployments.find(({ metadata }) => metadata.namespace === object.metadata.namespace);
    if (object.kind === "Secret" && owner && patch.data) this.checkSecret(object, this.asRead(owner), patch);
    if (patch.spec?.valuesHash) this.checkHash(object, patch.spec);
    if (patch.spec?.valuesHash === null)
      expect(patch.spec.deploymentID, "a hash was cleared alone").toBeString();
    if (patch.status) this.redeployed.delete(clusterOf(object));
    if (patch.spec?.deploymentID || patch.status) this.checkLimit(object);
  }

  private checkSecret(secret, deployment, { data }) {
    const values = this.rightValues(deployment);
    expect(fromBase64(data.values), "unproven values were written").toBe(values);
    this.written.set(secret.metadata.namespace, { values, wasMissing: !this.world.store.get(secret) });
  }

  private checkHash(deployment, { valuesHash }) {
    const live = this.rightValues(deployment);
    const fitting = ["", ...this.world.fleet.truth.values()].map((staged) => sha256(live + staged));
    expect(fitting, "a hash was made to fit unproven values").toContain(valuesHash);
  }

  private checkLimit(deployment) {
    const { store, bundle, deployments } = this.world;
    if (isUnavailable(deployment)) return;
    const targets = this.asRead(bundle).spec.targets.map(({ clusterName }) => clusterName);
    const down = deployments.filter((other) => targets.includes(clusterOf(other)) && isUnavailable(other));
    const isKnown = (other) =>
      this.disturbed.has(clusterOf(other)) || isUnavailable(this.asRead(other) ?? other);
    const { maxUnavailable = Number.POSITIVE_INFINITY } = store.get(bundle).spec.rolloutStrategy ?? {};
    expect(down.filter(isKnown).length, "maxUnavailable was exceeded").toBeLessThan(maxUnavailable);
    this.disturbed.set(clusterOf(deployment), {
      before: deployment,
      generation: this.asRead(bundle).metadata.generation,
      wasReadOutdated: deployments.some(
        (other) => isUnavailable(other) !== isUnavailable(this.asRead(other) ?? other),
      ),
    });
    if (down.length >= maxUnavailable) this.races.unavailableSinceRead++;
  }

  /** Runs the same pass over the deployments as they would be without our writes, and compares. */
  private checkPromotion(bundle, targets) {
    const undisturbed = targets.map((target) => {
      const { spec, status } =
        (isUnavailable(target) && this.disturbed.get(target.cluster)?.before) || target;
      return { ...target, spec, status };
    });
    const [actual, without] = [targets, undisturbed].map((all) => promote(bundle.spec, all).promoted);
    for (const { cluster, spec, wantedId } of undisturbed) {
      if (!actual.has(cluster) || without.has(cluster) || spec.deploymentID === wantedId) continue;
      const causes = [...this.disturbed.values()];
      if (causes.some(({ generation }) => generation !== bundle.metadata.generation))
        this.races.commitSinceRead++;
      else if (causes.some(({ wasReadOutdated }) => wasReadOutdated)) this.races.unavailableSinceRead++;
      else expect.unreachable(`${cluster} got a commit earlier than it would have without us`);
    }
    for (const { cluster, wantedId } of targets) {
      const isNew = wantedId !== this.disturbed.get(cluster)?.before.spec.deploymentID;
      const present = this.world.deployments.find((deployment) => clusterOf(deployment) === cluster);
      if (!present || !isUnavailable(present) || (isNew && present.spec.deploymentID === wantedId))
        this.disturbed.delete(cluster);
    }
  }

  private checkInstall(deployment, values: string) {
    const isRight = values === this.rightValues(deployment);
    if (!deployment.status.appliedDeploymentID) this.redeployed.set(clusterOf(deployment), isRight);
    const ours = this.written.get(deployment.metadata.namespace);
    if (isRight || values === "" || values !== ours?.values || ours.isSuperseded) return;
    const canRace = ours.wasMissing && this.world.fleet.release.waitsForValues;
    expect(canRace, "our values were installed under another ID").toBe(true);
    this.races.idMovedBeforeCreate++;
  }
}
