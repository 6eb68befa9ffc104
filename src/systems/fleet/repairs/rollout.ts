// Fleet's promotion rule: UpdatePartitions in internal/cmd/controller/target/partition.go. It is the same from
// v0.10 to v0.16. Every plan asks it what Fleet's next pass would do, with and without our writes.

import { idOf } from "#kube/objects.ts";
import type { Partition, RolloutLimits } from "../facts/partitions.ts";
import { type FleetEvidence, isUnavailable } from "../facts/state.ts";
import type { BundleFacts, BundleGroup, ClusterFacts, DeploymentFacts } from "../facts/types.ts";
import { parseId, splitId } from "../objects.ts";

export type RolloutTarget = {
  cluster: string;
  /** Absent where Fleet has yet to create it. */
  deployment?: DeploymentFacts;
  isPaused: boolean;
  /** The Bundle has another ID for it than it has now, or that cannot be ruled out. */
  isBehind: boolean;
};

export type Pass = {
  promoted: Set<RolloutTarget>;
  /** The targets of the partitions that it gets to. */
  reached: Set<RolloutTarget>;
  /** The first partition with too many deployments unavailable or out of date, if the pass stops. */
  heldBy?: string;
};

/** A write of ours that makes deployments unavailable. A regenerated one must be promoted, too. */
export type Disruption = { targets: ReadonlySet<RolloutTarget>; needsPromotion: boolean };

type Group = Omit<Partition, "clusters"> & { targets: RolloutTarget[] };

const NO_DISRUPTION: Disruption = { targets: new Set(), needsPromotion: false };

/** The rollout of one Bundle, as it stands. */
export class Rollout {
  readonly targets: RolloutTarget[];
  /** What Fleet does by itself, once nothing freezes the Bundle. */
  readonly nextPass: Pass;
  private readonly byDeployment: Map<DeploymentFacts | undefined, RolloutTarget>;
  private readonly limits: RolloutLimits;
  private readonly partitions: Group[];

  constructor({ deployments }: BundleGroup, bundle: BundleFacts, clusters: ClusterFacts[]) {
    const staying = deployments.filter(({ isTarget, deletingSince }) => isTarget !== false && !deletingSince);
    const deployed = new Map(
      staying.map((deployment) => [deployment.cluster ?? idOf(deployment.ref), deployment]),
    );
    const limited = bundle.limits?.partitions.flatMap((partition) => partition.clusters) ?? [];
    const all = [...new Set([...deployed.keys(), ...(bundle.newTargets ?? []), ...limited])];
    this.limits = bundle.limits ?? withoutLimits(all);
    const { partitions, reached = partitions.length } = this.limits;
    const unstaged = new Set(partitions.slice(reached).flatMap((partition) => partition.clusters));
    const paused = new Set(clusters.filter(({ isPaused }) => isPaused).map(({ ref }) => idOf(ref)));
    this.targets = all.map((cluster) => ({
      cluster,
      deployment: deployed.get(cluster),
      isPaused: bundle.isPaused === true || paused.has(cluster),
      isBehind: unstaged.has(cluster) || hasChangeWaiting(bundle, deployed.get(cluster)),
    }));
    const byCluster = new Map(this.targets.map((target) => [target.cluster, target]));
    this.byDeployment = new Map(this.targets.map((target) => [target.deployment, target]));
    this.partitions = partitions.map(({ clusters: members, ...partition }) => ({
      ...partition,
      targets: members.flatMap((cluster) => byCluster.get(cluster) ?? []),
    }));
    this.nextPass = this.passAfter(NO_DISRUPTION);
  }

  targetOf(deployment: DeploymentFacts): RolloutTarget | undefined {
    return this.byDeployment.get(deployment);
  }

  partitionsOf(target: RolloutTarget): Group[] {
    return this.partitions.filter(({ targets }) => targets.includes(target));
  }

  /** Whether no more deployments than the Bundle allows are unavailable, counting these. */
  hasRoomFor(target: RolloutTarget, disrupted: ReadonlySet<RolloutTarget>): boolean {
    const isWithin = ({ targets, maxUnavailable }: Omit<Group, "name">): boolean =>
      targets.filter((other) => other === target || disrupted.has(other) || isDown(other)).length <=
      maxUnavailable;
    return [{ ...this.limits, targets: this.targets }, ...this.partitionsOf(target)].every(isWithin);
  }

  allowsNoneUnavailable(target: RolloutTarget): boolean {
    return [this.limits, ...this.partitionsOf(target)].some(({ maxUnavailable }) => maxUnavailable === 0);
  }

  passAfter({ targets: disrupted, needsPromotion }: Disruption): Pass {
    const pass: Pass = { promoted: new Set(), reached: new Set() };
    const down = new Set(this.targets.filter((target) => disrupted.has(target) || isDown(target)));
    const needsNewId = (target: RolloutTarget): boolean =>
      target.isBehind || (needsPromotion && disrupted.has(target));
    const unavailablePartitions: string[] = [];
    for (const partition of this.partitions) {
      const { name, targets, maxUnavailable } = partition;
      for (const target of targets) pass.reached.add(target);
      for (const target of this.promote(partition, targets.filter(needsNewId), down))
        pass.promoted.add(target);
      // A partition's count is stricter than the Bundle's: it includes those that are not up to date.
      if (targets.filter((target) => down.has(target) || target.isBehind).length > maxUnavailable)
        unavailablePartitions.push(name);
      if (unavailablePartitions.length > this.limits.maxUnavailablePartitions)
        return { ...pass, heldBy: unavailablePartitions[0] };
    }
    return pass;
  }

  /** Adds those that it promotes to `down`. One that is unavailable already is promoted whatever the limits say. */
  private promote(partition: Group, candidates: RolloutTarget[], down: Set<RolloutTarget>): RolloutTarget[] {
    let room = partition.maxUnavailable - partition.targets.filter((target) => down.has(target)).length;
    return candidates.filter((target) => {
      if (target.isPaused) return false;
      if (down.has(target) || !target.deployment) return true;
      if (room <= 0 || down.size >= this.limits.maxUnavailable) return false;
      room--;
      down.add(target);
      return true;
    });
  }
}

/** Fleet does not count a deployment that it has yet to create. */
export function isDown({ deployment }: RolloutTarget): boolean {
  return deployment !== undefined && isUnavailable(deployment);
}

/** Held deployments get the new commit label too, so only the IDs tell. */
function hasChangeWaiting(bundle: BundleFacts, deployment: DeploymentFacts | undefined): boolean {
  if (!deployment?.id || !bundle.isObserved || deployment.id !== deployment.stagedId) return true;
  return Boolean(bundle.content) && splitId(deployment.id).content !== bundle.content;
}

function withoutLimits(clusters: string[]): RolloutLimits {
  const maxUnavailable = Number.POSITIVE_INFINITY;
  return {
    maxUnavailable,
    maxUnavailablePartitions: 0,
    partitions: [{ name: "All", maxUnavailable, clusters }],
  };
}

/** What each part of one Bundle's plan works from. */
export type BundleContext = {
  evidence: FleetEvidence;
  group: BundleGroup;
  bundle: BundleFacts;
  rollout: Rollout;
};

export function contextOf(evidence: FleetEvidence, group: BundleGroup): BundleContext | undefined {
  const { bundle } = group;
  return bundle && { evidence, group, bundle, rollout: new Rollout(group, bundle, evidence.facts.clusters) };
}

/** A cluster as a plan names it: with its workspace only if that is not the Bundle's. */
export function clusterName({ ref }: BundleGroup, cluster: string): string {
  const { namespace, name } = parseId(cluster);
  return namespace === ref.namespace ? name : cluster;
}

export function clusterOf(group: BundleGroup, { cluster }: DeploymentFacts): string | undefined {
  return cluster && clusterName(group, cluster);
}
