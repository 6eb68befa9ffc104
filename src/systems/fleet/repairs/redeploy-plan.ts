// Restoring values does not change what already runs. A redeploy does, and is a step of its own: it is planned
// from a settled Bundle, because a write to a deployment during Fleet's pass can tear that pass's two writes.

import type { Finding } from "#analysis/finding.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import {
  blocked,
  blockedBy,
  type Hold,
  lacksPermission,
  type PlanRequest,
  READY,
  type Repair,
} from "#repair/plan.ts";
import { type Address, addressOf } from "#store/source.ts";
import { bundleInputs, clusterInputs, deploymentInputs } from "../facts/inputs.ts";
import { faultOf, isAgentOffline, mayRunWrongValues } from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts, RunningRelease } from "../facts/types.ts";
import { BUNDLE_DEPLOYMENTS } from "../sources/management.ts";
import type { BundleContext, TargetState } from "./context.ts";
import { dependencyHold, dependencyInputs } from "./dependencies.ts";
import { bundleDelay, bundleRefusal, conflictHold, waitsFor } from "./holds.ts";
import type { WantedRedeploy } from "./redeploy.ts";
import { REDEPLOY, redeployOf } from "./redeploy.ts";
import { Wave } from "./waves.ts";

export type RedeployRequest = PlanRequest & {
  requestedIds: Set<string>;
  allow: ReadonlySet<string>;
  facts: FleetFacts;
};

/**
 * Those whose release is at fault. With `--allow redeploy` also those that were asked for, and those whose lost
 * or stale values this or an earlier run repaired. Where releases are read, only those that are seen to differ.
 */
export function wantingRedeploy(
  { deployments }: BundleGroup,
  { findings, repairs }: { findings: Finding[]; repairs: Repair[] },
  request: RedeployRequest,
): WantedRedeploy[] {
  const { requestedIds, isInScope, allow, facts } = request;
  const restored = new Set(
    repairs.filter(({ code }) => mayRunWrongValues(code)).map(({ object }) => idOf(object)),
  );
  const codes = new Map(
    findings
      .filter(({ repair }) => repair?.action === REDEPLOY.name)
      .map(({ object, code }) => [idOf(object), code]),
  );
  const unallowed = lacksPermission([REDEPLOY.name], allow);
  return deployments.flatMap((deployment) => {
    const { ref, deletingSince, running } = deployment;
    const code = codes.get(idOf(ref)) ?? null;
    const isAsked =
      request.key !== CLUSTER_KEY &&
      (requestedIds.has(idOf(ref)) ||
        restored.has(idOf(ref)) ||
        (isUnfinished(deployment) && isInScope(ref)));
    const mayDiffer = code || (running ? running.state !== "verified" : !facts.readsReleases);
    if (deletingSince || !mayDiffer || (!code && (unallowed || !isAsked))) return [];
    return {
      deployment,
      code,
      refusal: unallowed ?? (running && blockedBy(releaseRefusal(running, request, code))),
    };
  });
}

/** Only a redeploy that was cut off between its two writes leaves a release, or a final error, without an applied ID. */
function isHalfDone({ release, appliedId, unmet }: DeploymentFacts): boolean {
  return (Boolean(release) || unmet?.type === "Installed") && !appliedId;
}

function isUnfinished(deployment: DeploymentFacts): boolean {
  return Boolean(deployment.isRedeployOwed || deployment.isRedeployDue) || isHalfDone(deployment);
}

function releaseRefusal(
  { state, difference, newest }: RunningRelease,
  { isTargeted }: RedeployRequest,
  code: string | null,
): string | undefined {
  if (state === "unread") return "its release could not be read, and may be right";
  if ((state === "unsettled" && code !== "release-stuck") || newest?.status === "uninstalled")
    return `its newest revision is ${newest?.status}`;
  if (difference?.sourceProblem) return `the agent could not install it: ${difference.sourceProblem}`;
  if (difference?.installedBy) return `BundleDeployment ${difference.installedBy} has the same release`;

  if (difference?.meansNone) return "it has no values, and Helm would reuse the release's";
  return difference?.cause === "changed-outside-fleet" && !isTargeted
    ? "it was changed outside Fleet, perhaps as a hotfix; only a single heal with an explicit target discards that"
    : undefined;
}

/** `repairs` are the other repairs of the plan that will run, now or in a later wave. */
export function planRedeploys(context: BundleContext, wanted: WantedRedeploy[], repairs: Repair[]): Repair[] {
  const { group, bundle, rollout } = context;
  const { facts } = context.evidence;
  const repaired = new Set(repairs.map(({ object }) => describeRef(object)));
  const refusal = bundleRefusal(context, repaired);
  const delay = bundleDelay(context, repairs);
  const wave = new Wave(rollout, bundle, false);
  const holdOf = (deployment: DeploymentFacts): Hold | undefined => {
    const target = context.targetOf(deployment);
    if (!target) return blocked("its cluster is no longer a target");
    const isRepaired = repaired.has(describeRef(deployment.ref));
    const hold =
      ownRefusal(context, target, isRepaired) ??
      refusal ??
      conflictHold(facts, deployment) ??
      dependencyHold(facts, deployment) ??
      delay ??
      ownDelay(deployment, isRepaired);
    // It is unavailable already, and holds the rollout back until its agent is woken.
    if (isHalfDone(deployment)) return hold ?? awaitsStaging(deployment);
    return hold ?? stagedChange(target) ?? awaitsStaging(deployment) ?? wave.admit(target);
  };
  const shared = limitInputs(context);
  // After a run that was cut off, those that it did not get to go first.
  const inTurn = wanted.toSorted((a, b) =>
    (a.deployment.repairedAt ?? "").localeCompare(b.deployment.repairedAt ?? ""),
  );
  return inTurn.map((one) => {
    const { deployment } = one;
    const inputs = [
      ...deploymentInputs(deployment),
      ...clusterInputs(deployment),
      ...dependencyInputs(facts, deployment),
      ...shared,
    ];
    return redeployOf(facts, group, one, { state: one.refusal ?? holdOf(deployment) ?? READY, inputs });
  });
}

function limitInputs({ group, bundle }: BundleContext): Address[] {
  const siblings = bundle.limits
    ? group.deployments.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref))
    : [];
  return [...bundleInputs(group), ...siblings];
}

function ownRefusal(
  { evidence, bundle }: BundleContext,
  target: TargetState,
  isRepaired: boolean,
): Hold | undefined {
  const deployment = target.deployment as DeploymentFacts;
  const { proof } = deployment.values;
  const isRegenerating = proof === "regenerating";
  const willBeProven = faultOf(deployment)
    ? isRepaired && proof !== "unpromoted"
    : proof === "proven" || isRegenerating;
  if (!willBeProven) return blocked("its values are not proven");
  if (target.isPaused || (deployment.isPaused && !isRegenerating && bundle.isObserved))
    return blocked(
      "it is paused: the agent would install nothing, and Fleet would ignore its limits on unpause",
    );
  if (deployment.isOffSchedule)
    return blocked("its cluster is off schedule, so the agent would install nothing");
  const cluster = bundle.limits && evidence.facts.clusters.find(({ ref }) => idOf(ref) === target.cluster);
  return cluster?.lastSeen && isAgentOffline(cluster, evidence.now)
    ? blocked(
        "its agent is offline: it would stay unavailable, and get the next commit ahead of the rollout limits",
      )
    : undefined;
}

function ownDelay(deployment: DeploymentFacts, isRepaired: boolean): Hold | undefined {
  const { id, stagedId, appliedId, isRedeployDue, isWaitingForValues, values } = deployment;
  if (isRepaired || values.proof === "regenerating") return waitsFor("its values to be repaired");
  if (isRedeployDue) return waitsFor(REDEPLOY.awaits);
  if (id !== stagedId) return undefined;
  if (isWaitingForValues) return waitsFor("Fleet's next pass over the Bundle");
  // An agent in the middle of an install would report it as ours, whichever values it had read.
  return appliedId && appliedId !== id
    ? waitsFor("the agent to install its present deployment first")
    : undefined;
}

function stagedChange({ isBehind }: TargetState): Hold | undefined {
  return isBehind
    ? blocked("a change is staged or held back for it, which Fleet would promote ahead of the rollout limits")
    : undefined;
}

function awaitsStaging({ values }: DeploymentFacts): Hold | undefined {
  return values.lacksStagedValues ? waitsFor("Fleet to stage its values again") : undefined;
}
