// Restoring values does not change what already runs. A redeploy does, and is a step of its own: it is planned
// from a settled Bundle, because a write to a deployment during Fleet's pass can tear that pass's two writes.

import type { Finding } from "#analysis/finding.ts";
import { describeRef, idOf, type ObjectRef } from "#kube/objects.ts";
import { type Hold, lacksPermission, type PlanRequest, type Repair } from "#repair/plan.ts";
import { type Address, addressOf } from "#store/source.ts";
import { describePaths, endConflictStep } from "../checks/release-evidence.ts";
import { conflictingEdit, mayApplyServerSide } from "../facts/conflicts.ts";
import { uninstallConsent } from "../facts/consent.ts";
import { bundleInputs, clusterInputs, deploymentInputs } from "../facts/inputs.ts";
import {
  bundleFaultOf,
  faultOf,
  freezes,
  hasValuesError,
  isAgentOffline,
  mayRunWrongValues,
} from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts, RunningRelease } from "../facts/types.ts";
import { BUNDLE_DEPLOYMENTS } from "../sources/management.ts";
import { ACTIONS, redeployFingerprint } from "./actions.ts";
import type { BundleContext, TargetState } from "./context.ts";
import { clusterOf } from "./context.ts";
import { dependencyHold, dependencyInputs } from "./dependencies.ts";
import { Wave } from "./waves.ts";
import { markVerified, redeploy } from "./writes.ts";

const refused = (blocked: string): Hold => ({ blocked });
const waitsFor = (what: string): Hold => ({ blocked: `waiting for ${what}`, deferred: true });

export type RedeployRequest = PlanRequest & {
  requestedIds: Set<string>;
  allow: ReadonlySet<string>;
  facts: FleetFacts;
};

/** A deployment to install again, and the finding on its release that calls for it, if any. */
export type WantedRedeploy = { deployment: DeploymentFacts; code: string | null; refusal?: string };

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
      .filter(({ repair }) => repair?.action === ACTIONS.redeploy.name)
      .map(({ object, code }) => [idOf(object), code]),
  );
  const unallowed = lacksPermission([ACTIONS.redeploy.name], allow);
  return deployments.flatMap((deployment) => {
    const { ref, deletingSince, running } = deployment;
    const code = codes.get(idOf(ref)) ?? null;
    const isAsked =
      requestedIds.has(idOf(ref)) || restored.has(idOf(ref)) || (isUnfinished(deployment) && isInScope(ref));
    const mayDiffer = running ? running.state !== "verified" : !facts.readsReleases;
    if (deletingSince || !mayDiffer || (!code && (unallowed || !isAsked))) return [];
    return { deployment, code, refusal: unallowed ?? (running && releaseRefusal(running, request)) };
  });
}

/** Only a redeploy that was cut off between its two writes leaves a release without an applied ID. */
function isHalfDone({ release, appliedId }: DeploymentFacts): boolean {
  return Boolean(release) && !appliedId;
}

function isUnfinished(deployment: DeploymentFacts): boolean {
  return Boolean(deployment.isRedeployOwed || deployment.isRedeployDue) || isHalfDone(deployment);
}

function releaseRefusal(
  { state, difference, newest }: RunningRelease,
  { isTargeted }: RedeployRequest,
): string | undefined {
  if (state === "unread") return "its release could not be read, and may be right";
  if (state === "unsettled" || newest?.status === "uninstalled")
    return `its newest revision is ${newest?.status}`;
  if (difference?.sourceProblem) return `the agent could not install it: ${difference.sourceProblem}`;
  if (difference?.installedBy) return `BundleDeployment ${difference.installedBy} has the same release`;

  if (difference?.meansNone) return "it has no values, and Helm would reuse the release's";
  return difference?.cause === "changed-outside-fleet" && !isTargeted
    ? "it was changed outside Fleet, perhaps as a hotfix; only a single heal with an explicit target discards that"
    : undefined;
}

/** For any write that has the agent upgrade this deployment's release. */
export function conflictHold(facts: FleetFacts, deployment: DeploymentFacts): Hold | undefined {
  const edit = conflictingEdit(facts, deployment);
  if (!edit) return undefined;
  return {
    blocked: `${edit}. From Fleet v0.15 the upgrade then fails on a field conflict, and the agent repeats it for ever`,
    instead: [
      ...(deployment.release ? [endConflictStep(deployment)] : []),
      {
        note: "To have Fleet undo such edits by itself, set correctDrift.enabled in fleet.yaml or the GitRepo.",
      },
    ],
  };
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
    if (!target) return refused("its cluster is no longer a target");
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
  return inTurn.map((one) => ({
    ...redeployOf(facts, group, one),
    ...(one.refusal ? refused(one.refusal) : holdOf(one.deployment)),
    inputs: [
      ...deploymentInputs(one.deployment),
      ...clusterInputs(one.deployment),
      ...dependencyInputs(facts, one.deployment),
      ...shared,
    ],
  }));
}

/** Clears the notes of earlier repairs, where the release is verified. Like a redeploy, it needs a settled Bundle. */
export function planMarks(context: BundleContext, isInScope: (object: ObjectRef) => boolean): Repair[] {
  const { group } = context;
  const verified = group.deployments.filter(
    ({ ref, running, isRedeployOwed, values }) =>
      isRedeployOwed &&
      running?.state === "verified" &&
      values.proof === "proven" &&
      !values.lacksStagedValues &&
      isInScope(ref),
  );
  if (verified.length === 0 || bundleRefusal(context, new Set()) || bundleDelay(context, [])) return [];
  return verified.map((deployment) => ({
    object: deployment.ref,
    cluster: clusterOf(group, deployment),
    code: null,
    action: ACTIONS["mark-verified"],
    summary: "The release runs the proven values: clear the note that it is not verified.",
    inputs: [...deploymentInputs(deployment), ...bundleInputs(group)],
    fingerprint: redeployFingerprint(group, deployment),
    writes: () => markVerified(deployment),
  }));
}

export function redeployOf(
  facts: FleetFacts,
  group: BundleGroup,
  { deployment, code }: WantedRedeploy,
): Repair {
  const { difference, deployedRevision } = deployment.running ?? {};
  const discarded =
    difference?.cause === "changed-outside-fleet"
      ? ` That discards revision ${deployedRevision}, which was made outside Fleet, and its values at ${describePaths(difference)}.`
      : "";
  const hidden =
    deployment.hidesEdits && mayApplyServerSide(facts, deployment)
      ? " Its diff.comparePatches hides edits. If one is to a field that the chart sets, the upgrade fails on a conflict, as any commit would."
      : "";
  // Without an applied ID an install may be under way with older values, so its end does not count as our redeploy.
  const onlyWakes = deployment.appliedId ? "" : " unapplied";
  return {
    object: deployment.ref,
    cluster: clusterOf(group, deployment),
    code,
    action: ACTIONS.redeploy,
    summary: `Have the agent install the release again, with the proven values.${discarded}${hidden}`,
    fingerprint: redeployFingerprint(group, deployment) + onlyWakes,
    writes: () => redeploy(deployment),
  };
}

function limitInputs({ group, bundle }: BundleContext): Address[] {
  const siblings = bundle.limits
    ? group.deployments.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref))
    : [];
  return [...bundleInputs(group), ...siblings];
}

/** Our write to the status starts a pass of Fleet's, so whatever forbids a nudge forbids this too. */
function bundleRefusal({ evidence, group, bundle }: BundleContext, repaired: Set<string>): Hold | undefined {
  const freezer = [...(bundleFaultOf(bundle) ? [bundle] : []), ...group.deployments.filter(freezes)].find(
    ({ ref }) => !repaired.has(describeRef(ref)),
  );
  if (bundle.deletingSince) return refused("the Bundle is being deleted");
  if (freezer) return refused(`the Bundle stays frozen by ${idOf(freezer.ref)}`);
  if (bundle.error && !hasValuesError(bundle))
    return refused("the Bundle has an error, on which Fleet stops");
  const blocked = lacksPermission(uninstallConsent(group), evidence.settings.allow);
  return blocked ? { blocked } : undefined;
}

function bundleDelay({ bundle }: BundleContext, repairs: Repair[]): Hold | undefined {
  if (repairs.some(({ blocked }) => !blocked))
    return waitsFor("the repairs above, and for Fleet's pass after them");
  return !bundle.isObserved || bundle.error ? waitsFor("Fleet's next pass over the Bundle") : undefined;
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
  if (!willBeProven) return refused("its values are not proven");
  if (target.isPaused || (deployment.isPaused && !isRegenerating && bundle.isObserved))
    return refused(
      "it is paused: the agent would install nothing, and Fleet would ignore its limits on unpause",
    );
  if (deployment.isOffSchedule)
    return refused("its cluster is off schedule, so the agent would install nothing");
  const cluster = bundle.limits && evidence.facts.clusters.find(({ ref }) => idOf(ref) === target.cluster);
  return cluster?.lastSeen && isAgentOffline(cluster, evidence.now)
    ? refused(
        "its agent is offline: it would stay unavailable, and get the next commit ahead of the rollout limits",
      )
    : undefined;
}

function ownDelay(deployment: DeploymentFacts, isRepaired: boolean): Hold | undefined {
  const { id, stagedId, appliedId, isRedeployDue, isWaitingForValues, values } = deployment;
  if (isRepaired || values.proof === "regenerating") return waitsFor("its values to be repaired");
  if (isRedeployDue) return waitsFor(ACTIONS.redeploy.awaits);
  if (id !== stagedId) return undefined;
  if (isWaitingForValues) return waitsFor("Fleet's next pass over the Bundle");
  // An agent in the middle of an install would report it as ours, whichever values it had read.
  return appliedId && appliedId !== id
    ? waitsFor("the agent to install its present deployment first")
    : undefined;
}

function stagedChange({ isBehind }: TargetState): Hold | undefined {
  return isBehind
    ? refused("a change is staged or held back for it, which Fleet would promote ahead of the rollout limits")
    : undefined;
}

function awaitsStaging({ values }: DeploymentFacts): Hold | undefined {
  return values.lacksStagedValues ? waitsFor("Fleet to stage its values again") : undefined;
}
