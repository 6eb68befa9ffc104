// Restoring values does not change what already runs. A redeploy does, and is a step of its own: it is planned
// from a settled Bundle, because a write to a deployment during Fleet's pass can tear that pass's two writes.

import { healStep, type Step, targetWords } from "#analysis/finding.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import { type Hold, lacksPermission, type PlanRequest, type Repair } from "#repair/plan.ts";
import { type Address, addressOf } from "#store/source.ts";
import * as state from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts } from "../facts/types.ts";
import { BUNDLE_DEPLOYMENTS } from "../read/sources.ts";
import { ACTIONS, redeployFingerprint } from "./actions.ts";
import { type BundleContext, clusterOf, type RolloutTarget } from "./rollout.ts";
import { Wave } from "./waves.ts";
import { redeploy } from "./writes.ts";

const refused = (blocked: string): Hold => ({ blocked });
const waitsFor = (what: string): Hold => ({ blocked: `waiting for ${what}`, deferred: true });

/** The deployments that were asked for, and those whose lost or stale values this or an earlier run repaired. */
export function wantingRedeploy(
  { deployments }: BundleGroup,
  repairs: Repair[],
  requestedIds: Set<string>,
  { isInScope }: PlanRequest,
): DeploymentFacts[] {
  const restored = new Set(
    repairs.filter(({ code }) => state.mayRunWrongValues(code)).map(({ object }) => idOf(object)),
  );
  return deployments.filter(
    ({ ref, deletingSince, isRedeployOwed, isRedeployDue }) =>
      !deletingSince &&
      (requestedIds.has(idOf(ref)) ||
        restored.has(idOf(ref)) ||
        ((isRedeployOwed || isRedeployDue) && isInScope(ref))),
  );
}

/** `repairs` are the other repairs of the plan that will run, now or in a later wave. */
export function planRedeploys(
  context: BundleContext,
  wanted: DeploymentFacts[],
  repairs: Repair[],
): Repair[] {
  const { group, bundle, rollout } = context;
  const repaired = new Set(repairs.map(({ object }) => describeRef(object)));
  const refusal = bundleRefusal(context, repaired);
  const delay = bundleDelay(context, repairs);
  const wave = new Wave(rollout, bundle, false);
  const holdOf = (deployment: DeploymentFacts): Hold | undefined => {
    const target = rollout.targetOf(deployment);
    if (!target) return refused("its cluster is no longer a target");
    const isRepaired = repaired.has(describeRef(deployment.ref));
    const hold =
      ownRefusal(context, target, isRepaired) ?? refusal ?? delay ?? ownDelay(deployment, isRepaired);
    return hold ?? stagedChange(target) ?? wave.admit(target);
  };
  const shared = limitInputs(context);
  // After a run that was cut off, those that it did not get to go first.
  const inTurn = wanted.toSorted((a, b) => (a.repairedAt ?? "").localeCompare(b.repairedAt ?? ""));
  return inTurn.map((deployment) => ({
    ...redeployOf(group, deployment),
    ...holdOf(deployment),
    inputs: [...state.deploymentInputs(deployment), ...state.clusterInputs(deployment), ...shared],
  }));
}

export function redeployOf(group: BundleGroup, deployment: DeploymentFacts): Repair {
  // Without an applied ID an install may be under way with older values, so its end does not count as our redeploy.
  const onlyWakes = deployment.appliedId ? "" : " unapplied";
  return {
    object: deployment.ref,
    cluster: clusterOf(group, deployment),
    code: null,
    action: ACTIONS.redeploy,
    summary: "Have the agent install the release again, with the proven values.",
    fingerprint: redeployFingerprint(group, deployment) + onlyWakes,
    writes: () => redeploy(deployment),
  };
}

function limitInputs({ group, bundle }: BundleContext): Address[] {
  const siblings = bundle.limits
    ? group.deployments.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref))
    : [];
  return [...state.bundleInputs(group), ...siblings];
}

/** Our write to the status starts a pass of Fleet's, so whatever forbids a nudge forbids this too. */
function bundleRefusal({ evidence, group, bundle }: BundleContext, repaired: Set<string>): Hold | undefined {
  const freezer = [
    ...(state.bundleFaultOf(bundle) ? [bundle] : []),
    ...group.deployments.filter(state.freezes),
  ].find(({ ref }) => !repaired.has(describeRef(ref)));
  if (bundle.deletingSince) return refused("the Bundle is being deleted");
  if (freezer) return refused(`the Bundle stays frozen by ${idOf(freezer.ref)}`);
  if (bundle.error && !state.hasValuesError(bundle))
    return refused("the Bundle has an error, on which Fleet stops");
  const blocked = lacksPermission(state.uninstallConsent(group), evidence.settings.allow);
  return blocked ? { blocked } : undefined;
}

function bundleDelay({ bundle }: BundleContext, repairs: Repair[]): Hold | undefined {
  if (repairs.some(({ blocked }) => !blocked))
    return waitsFor("the repairs above, and for Fleet's pass after them");
  return !bundle.isObserved || bundle.error ? waitsFor("Fleet's next pass over the Bundle") : undefined;
}

function ownRefusal(
  { evidence, bundle }: BundleContext,
  target: RolloutTarget,
  isRepaired: boolean,
): Hold | undefined {
  const deployment = target.deployment as DeploymentFacts;
  const { proof } = deployment.values;
  const isRegenerating = proof === "regenerating";
  const willBeProven = state.faultOf(deployment)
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
  return cluster?.lastSeen && state.isAgentOffline(cluster, evidence.now)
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

function stagedChange({ deployment, isBehind }: RolloutTarget): Hold | undefined {
  if (isBehind)
    return refused(
      "a change is staged or held back for it, which Fleet would promote ahead of the rollout limits",
    );
  return deployment?.values.lacksStagedValues ? waitsFor("Fleet to stage its values again") : undefined;
}

export function redeployAdvice(group: BundleGroup, running: Repair[]): Step[] {
  const [first, ...others] = running.filter(({ code }) => state.mayRunWrongValues(code));
  if (!first) return [];
  const target = others.length > 0 && group.bundle ? group.ref : first.object;
  const note =
    "The running release is not verified: it may have been installed with the wrong values. To install it again:";
  return [healStep(targetWords(target), ["redeploy"], note)];
}
