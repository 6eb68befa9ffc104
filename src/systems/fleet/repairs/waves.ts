// Fleet promotes an unavailable deployment whatever its limits say. So a repair that makes one unavailable must
// keep to those limits itself, and must not let a waiting change overtake them.

import type { Hold } from "#repair/plan.ts";
import { blocked, deferred } from "#repair/plan.ts";
import type { BundleFacts } from "../facts/types.ts";
import type { Rollout, RolloutTarget } from "../model/promotion.ts";

const LATER_WAVE: Hold = deferred("a later wave, to stay within maxUnavailable");
const NOT_ITS_TURN: Hold = deferred(
  "a later wave, since a change is waiting and Fleet has not reached this cluster yet",
);

/** Admits deployments to the wave that runs now, one at a time. */
export class Wave {
  private readonly members: Set<RolloutTarget> = new Set();

  constructor(
    private readonly rollout: Rollout,
    private readonly bundle: BundleFacts,
    /** Its members get a marker ID, and stay unavailable until Fleet promotes them. */
    private readonly needsPromotion: boolean,
  ) {}

  /** Gives undefined if the target is now part of the wave. */
  admit(target: RolloutTarget): Hold | undefined {
    const hold = this.bundle.limits && (this.refusalOf(target) ?? this.delayOf(target));
    if (!hold) this.members.add(target);
    return hold;
  }

  private refusalOf(target: RolloutTarget): Hold | undefined {
    const { rollout } = this;
    if (this.bundle.limits?.isUncertain)
      return blocked("its partitions depend on Fleet's release or on ClusterGroups, which could not be read");
    if (rollout.partitionsOf(target).length === 0)
      return blocked("its cluster is in no partition, so Fleet would never promote it");
    if (!rollout.nextPass.reached.has(target))
      return blocked(`its partition is held behind ${rollout.nextPass.heldBy || "an earlier one"}`);
    return !target.isDown && rollout.allowsNoneUnavailable(target)
      ? blocked("maxUnavailable is 0")
      : undefined;
  }

  private delayOf(target: RolloutTarget): Hold | undefined {
    const { rollout, members, needsPromotion } = this;
    if (!target.isDown && !rollout.hasRoomFor(target, members)) return LATER_WAVE;
    const targets = new Set([...members, target]);
    const { promoted } = rollout.passAfter({ targets, needsPromotion });
    if ([...promoted].some((other) => other.isBehind && !rollout.nextPass.promoted.has(other)))
      return NOT_ITS_TURN;
    return needsPromotion && !targets.isSubsetOf(promoted) ? LATER_WAVE : undefined;
  }
}
