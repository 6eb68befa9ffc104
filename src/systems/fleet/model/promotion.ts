// Fleet's promotion rule: UpdatePartitions in internal/cmd/controller/target/partition.go. It is the same from
// v0.10 to v0.16. Every plan asks it what Fleet's next pass would do, with and without our writes.

import type { Partition, RolloutLimits } from "./partitions.ts";

export type RolloutTarget = {
  cluster: string;
  hasDeployment: boolean;
  /** It counts against `maxUnavailable`. A deployment that Fleet has yet to create does not. */
  isDown: boolean;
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
  /** What Fleet does by itself, once nothing freezes the Bundle. */
  readonly nextPass: Pass;
  private readonly partitions: Group[];

  constructor(
    private readonly targets: RolloutTarget[],
    private readonly limits: RolloutLimits,
  ) {
    const byCluster = new Map(targets.map((target) => [target.cluster, target]));
    this.partitions = limits.partitions.map(({ clusters, ...partition }) => ({
      ...partition,
      targets: clusters.flatMap((cluster) => byCluster.get(cluster) ?? []),
    }));
    this.nextPass = this.passAfter(NO_DISRUPTION);
  }

  partitionsOf(target: RolloutTarget): Group[] {
    return this.partitions.filter(({ targets }) => targets.includes(target));
  }

  /** Whether no more deployments than the Bundle allows are unavailable, counting these. */
  hasRoomFor(target: RolloutTarget, disrupted: ReadonlySet<RolloutTarget>): boolean {
    const isWithin = ({ targets, maxUnavailable }: Omit<Group, "name">): boolean =>
      targets.filter((other) => other === target || disrupted.has(other) || other.isDown).length <=
      maxUnavailable;
    return [{ ...this.limits, targets: this.targets }, ...this.partitionsOf(target)].every(isWithin);
  }

  allowsNoneUnavailable(target: RolloutTarget): boolean {
    return [this.limits, ...this.partitionsOf(target)].some(({ maxUnavailable }) => maxUnavailable === 0);
  }

  passAfter({ targets: disrupted, needsPromotion }: Disruption): Pass {
    const pass: Pass = { promoted: new Set(), reached: new Set() };
    const down = new Set(this.targets.filter((target) => disrupted.has(target) || target.isDown));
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
      if (down.has(target) || !target.hasDeployment) return true;
      if (room <= 0 || down.size >= this.limits.maxUnavailable) return false;
      room--;
      down.add(target);
      return true;
    });
  }
}
