import type { Diagnosis } from "#analysis/diagnosis.ts";
import { idOf, parseId } from "#kube/objects.ts";
import type { Rollout } from "#systems/system.ts";
import { LABEL } from "../api/labels.ts";
import { originOf } from "../facts/owners.ts";
import { isBundleDone, isHeldBackIn, isPassedOn } from "../facts/progress.ts";
import { isAgentOffline, isDone } from "../facts/state.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";

export function rolloutOf({
  facts,
  key,
  now,
  acceptances,
  isInScope,
}: Diagnosis & { facts: FleetFacts }): Rollout | undefined {
  const group = facts.groups.find((one) => one.key === key);
  const commit = group?.bundle?.labels?.[LABEL.commit];
  if (!group?.bundle || !commit || group.bundle.deletingSince || !isInScope(group.ref)) return undefined;
  const isHeldBack = isHeldBackIn(group);
  const open = group.deployments.filter((one) => !isDone(one) || isHeldBack(one));
  // A silent agent's finding belongs to another key, so its cause is looked up here.
  const silent = new Set(
    facts.clusters.filter((one) => isAgentOffline(one, now)).map(({ ref }) => idOf(ref)),
  );
  const isAccepted = ({ ref, cluster = "" }: DeploymentFacts): boolean =>
    acceptances.covering(ref, ...(silent.has(cluster) ? ["agent-offline", "rollout-stalled"] : [])).length >
    0;
  const isRestDone =
    isPassedOn(group.bundle) && !group.bundle.undeployed?.length && open.length < group.deployments.length;
  return {
    source: originOf(group) ?? group.ref,
    commit,
    isDone: open.length === 0 ? isBundleDone(group) : isRestDone && open.every(isAccepted),
    leftBehind: open.map(({ cluster = "" }) => parseId(cluster).name),
  };
}
