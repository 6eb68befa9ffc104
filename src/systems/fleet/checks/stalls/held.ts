import { parseId, refOf } from "#kube/objects.ts";
import { splitId } from "../../api/names.ts";
import { CLUSTER } from "../../api/resources.ts";
import { isUnavailable, mayBeFrozen, waitingSince } from "../../facts/state.ts";
import type { BundleGroup, DeploymentFacts } from "../../facts/types.ts";
import { STALL_CAUSES } from "./causes.ts";
import type { RootFinder } from "./deployments.ts";
import { describeResources, type Stall } from "./root.ts";

/** A rollout limit holds deployments back for as long as earlier ones are unavailable. */
export function heldStalls(group: BundleGroup, finder: RootFinder): Stall[] {
  const { bundle, deployments } = group;
  if (!bundle?.limits || bundle.isPaused || bundle.deletingSince || mayBeFrozen(group)) return [];
  const inOrder = bundle.limits.partitions.map(({ clusters }) => new Set(clusters));
  const placeOf = ({ cluster = "" }: DeploymentFacts): number =>
    inOrder.findIndex((clusters) => clusters.has(cluster));
  const active = deployments.filter(
    (deployment) => !deployment.isPaused && !deployment.deletingSince && placeOf(deployment) >= 0,
  );
  const blockers = active.filter((deployment) => deployment.id && isUnavailable(deployment));
  const firstBlocked = blockers.reduce((place, blocker) => Math.min(place, placeOf(blocker)), Infinity);
  // Fleet stages nothing in a held partition, so a change of values alone shows only in the Bundle's status.
  const isHeld = (deployment: DeploymentFacts): boolean =>
    !deployment.id ||
    deployment.id !== deployment.stagedId ||
    (bundle.content !== undefined && splitId(deployment.id).content !== bundle.content) ||
    (bundle.holdsPartitions === true && placeOf(deployment) > firstBlocked);
  const deployed = new Set(deployments.map(({ cluster }) => cluster));
  const notStarted = bundle.limits.partitions
    .slice(firstBlocked + 1)
    .flatMap(({ clusters }) => clusters.filter((cluster) => !deployed.has(cluster)));
  const held = [
    ...active
      .filter((deployment) => !(deployment.id && isUnavailable(deployment)) && isHeld(deployment))
      .map(({ ref }) => ref),
    ...(bundle.holdsPartitions ? notStarted.map((cluster) => refOf(CLUSTER.kind, parseId(cluster))) : []),
  ];
  if (held.length === 0 && !bundle.holdsPartitions) return [];
  return blockers.flatMap((deployment) => {
    const found = finder.rootOf({ deployment, group });
    if (!found) return [];
    const root = { since: waitingSince({ deployment, group }), ...found };
    const message = `It is installed, but ${describeResources("NotReady", deployment.unready)}. The rollout strategy holds the other clusters back for it.`;
    return {
      root:
        root.cause === STALL_CAUSES["dependency-not-ready"]
          ? { ...root, cause: STALL_CAUSES["partition-held"], message }
          : root,
      waiting: held,
    };
  });
}
