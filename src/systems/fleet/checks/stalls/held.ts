import { latest } from "#kube/metadata.ts";
import { parseId, refOf } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
import { splitId } from "../../api/names.ts";
import { CLUSTER } from "../../api/resources.ts";
import { bundleInputs, deploymentInputs } from "../../facts/inputs.ts";
import { isUnavailable, mayBeFrozen, waitingSince } from "../../facts/state.ts";
import type { BundleGroup, DeploymentFacts } from "../../facts/types.ts";
import { authorStep, type Owner, settingStep } from "../cures/settings.ts";
import { describeWorkloads } from "../cures/workloads.ts";
import { STALL_CAUSES } from "./causes.ts";
import type { RootFinder } from "./deployments.ts";
import { describeResources, type Stall } from "./root.ts";

/** Fleet counts an update as unavailable, so a limit of 0 leaves room for none. */
export function zeroLimitStall(owner: Owner): Stall | undefined {
  const { bundle, deployments } = owner.group;
  if (!bundle?.limits || bundle.isPaused || bundle.deletingSince || mayBeFrozen(owner.group))
    return undefined;
  const { maxUnavailable, partitions, isUncertain } = bundle.limits;
  if (isUncertain && maxUnavailable > 0) return undefined;
  const open = new Set(partitions.flatMap((one) => (one.maxUnavailable > 0 ? one.clusters : [])));
  const closed = partitions.filter((one) => one.maxUnavailable === 0);
  const inClosed = new Set(
    closed.flatMap(({ clusters }) => clusters).filter((cluster) => !open.has(cluster)),
  );
  const held = deployments.filter(
    (one) =>
      (maxUnavailable === 0 || inClosed.has(one.cluster ?? "")) &&
      one.id &&
      one.stagedId &&
      one.id !== one.stagedId &&
      !one.isPaused &&
      !one.deletingSince &&
      !isUnavailable(one),
  );
  if (held.length === 0) return undefined;
  const where = maxUnavailable === 0 ? "" : ` in partition ${someOf(closed.map(({ name }) => name))}`;
  const root = {
    object: bundle.ref,
    cause: STALL_CAUSES["max-unavailable-zero"],
    message: `The Bundle's rolloutStrategy has maxUnavailable 0${where}. Fleet counts an update as unavailable, so it never starts one.`,
    next: [
      where
        ? authorStep(owner, `Raise maxUnavailable${where} to 1 or more`)
        : settingStep(owner, "To update one cluster at a time", { rolloutStrategy: { maxUnavailable: 1 } }),
    ],
    inputs: [...bundleInputs(owner.group), ...held.flatMap(deploymentInputs)],
  };
  return { root, waiting: held.map(({ ref }) => ref) };
}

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
  const movedAt = active.reduce(
    (time, one) => (isHeld(one) ? time : latest(time, one.changedAt)),
    bundle.changedAt,
  );
  return blockers.flatMap((deployment) => {
    const found = finder.rootOf({ deployment, group });
    if (!found) return [];
    const root = { since: waitingSince({ deployment, group }), ...found };
    const message =
      `The release is installed, but ${describeResources("NotReady", deployment.unready)}. The rollout strategy holds the other clusters back until they are. ${describeWorkloads(deployment)}`.trim();
    return {
      root:
        root.cause === STALL_CAUSES["dependency-not-ready"]
          ? { ...root, cause: STALL_CAUSES["partition-held"], message }
          : root,
      waiting: held,
      movedAt,
    };
  });
}
