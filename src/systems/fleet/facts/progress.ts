// Whether a deployment has all that its Bundle has for it.

import type { ObjectRef } from "#kube/objects.ts";
import { parseId, refOf } from "#kube/objects.ts";
import { LABEL } from "../api/labels.ts";
import { CLUSTER } from "../api/resources.ts";
import { isDone, isUnavailable, unreadDeploymentsOf } from "./state.ts";
import type { BundleFacts, BundleGroup, DeploymentFacts } from "./types.ts";

/** Fleet has finished a pass over the Bundle as it is now. */
export function isPassedOn({ isObserved, error }: BundleFacts): boolean {
  return isObserved && !error;
}

/**
 * Whether the Bundle has, or may have, a change that this deployment has not been given. Fleet copies the commit
 * label even to those that it holds back, and stages nothing in a held partition, so neither of these tells.
 */
export function isHeldBackIn(group: BundleGroup): (deployment: DeploymentFacts) => boolean {
  const { bundle } = group;
  const isInHeldPartition = bundle?.holdsPartitions ? heldPartitionTest(group) : (): boolean => false;
  return (deployment) => {
    const { id = "", stagedId = "", labels } = deployment;
    if (id !== stagedId || !bundle) return id !== stagedId;
    return (
      !isPassedOn(bundle) ||
      labels?.[LABEL.commit] !== bundle.labels?.[LABEL.commit] ||
      (bundle.content !== undefined && !id.startsWith(`${bundle.content}:`)) ||
      isInHeldPartition(deployment)
    );
  };
}

/** Between two partitions no deployment is unavailable, and any of them may be the next. */
function heldPartitionTest({ bundle, deployments }: BundleGroup): (deployment: DeploymentFacts) => boolean {
  const places = new Map(
    bundle?.limits?.partitions
      .flatMap(({ clusters }, index) => clusters.map((cluster) => [cluster, index] as const))
      .reverse(),
  );
  const placeOf = ({ cluster = "" }: DeploymentFacts): number => places.get(cluster) ?? 0;
  const blockers = deployments.filter((one) => one.id && isUnavailable(one));
  const first = blockers.reduce((place, one) => Math.min(place, placeOf(one)), Infinity);
  return (deployment) => blockers.length === 0 || placeOf(deployment) > first;
}

/** Fleet's sum of the deployments lags behind them, so it counts only for what they cannot show. */
export function isBundleDone(group: BundleGroup): boolean {
  const { bundle, deployments } = group;
  if (!bundle || !isPassedOn(bundle) || bundle.deletingSince || bundle.holdsPartitions) return false;
  const { unmet, summary, limits, undeployed = [] } = bundle;
  if (undeployed.length > 0 && unreadDeploymentsOf(group) === 0) return false;
  const isSummedUp = !unmet && (!summary || (summary.ready >= summary.targeted && !summary.pending));
  const isShown = !limits && !summary?.pending && deployments.length >= (summary?.targeted || 1);
  return isSummedUp || (isShown && (unmet?.type ?? "Ready") === "Ready" && deployments.every(isDone));
}

const heldUp: WeakMap<BundleGroup, ObjectRef[]> = new WeakMap();

/** What waits while Fleet does not get through a pass over the Bundle: a deployment, or a cluster that has none. */
export function waitingForPass(group: BundleGroup): ObjectRef[] {
  return heldUp.getOrInsertComputed(group, () => [
    ...group.deployments.filter(isHeldBackIn(group)).map(({ ref }) => ref),
    ...undeployedOf(group),
  ]);
}

const reached: WeakMap<BundleGroup, ObjectRef[]> = new WeakMap();

/** All that the Bundle's next change would go to: its deployments, and the clusters that have none yet. */
export function reachedBy(group: BundleGroup): ObjectRef[] {
  return reached.getOrInsertComputed(group, () => [
    ...group.deployments.map(({ ref }) => ref),
    ...undeployedOf(group),
  ]);
}

export function undeployedOf({ bundle }: BundleGroup): ObjectRef[] {
  return (bundle?.undeployed ?? []).map((cluster) => refOf(CLUSTER.kind, parseId(cluster)));
}
