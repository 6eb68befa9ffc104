// `regenerate` leaves a deployment waiting for Fleet, so it runs only if Fleet will come.

import { reveal } from "#analysis/sensitive.ts";
import { mayPatch } from "#kube/access.ts";
import { idOf } from "#kube/objects.ts";
import type { Hold } from "#repair/plan.ts";
import { blocked, blockedBy, seenIf } from "#repair/plan.ts";
import type { Write } from "#repair/write.ts";
import { patch } from "#repair/write.ts";
import { REGENERATE_MARKER, splitId } from "../api/names.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import type { FleetEvidence } from "../facts/state.ts";
import {
  bundleFaultOf,
  controllerOf,
  faultOf,
  freezes,
  hasUnreadSecret,
  hasValuesError,
} from "../facts/state.ts";
import type { DeploymentFacts } from "../facts/types.ts";
import type { FleetAction } from "./action.ts";
import { onDeployment } from "./action.ts";
import type { BundleContext, TargetState } from "./context.ts";
import { withNote } from "./metadata.ts";
import { Wave } from "./waves.ts";

export const REGENERATE: FleetAction = {
  name: "regenerate",
  rights: [BUNDLE, BUNDLE_DEPLOYMENT].map(mayPatch),
  isReversible: true,
  wakesBundle: true,
  runsLast: true,
  awaits: "Fleet to render the values again",
  effect: onDeployment((deployment) =>
    seenIf(deployment.values.proof !== "regenerating" && !faultOf(deployment)),
  ),
  forDeployment: (deployment) => ({
    summary:
      "Pause the deployment, and put a marker in place of its deploymentID, so that Fleet renders its values again. An unchanged release is not redeployed.",
    writes: () => regenerate(deployment),
  }),
};

/**
 * Decides which of the `wanted` deployments may be regenerated now. Those left out of the result may.
 * `restored` are the deployments whose values this run writes.
 */
export function regenerationHolds(
  context: BundleContext,
  wanted: DeploymentFacts[],
  restored: DeploymentFacts[],
): Map<DeploymentFacts, Hold> {
  const { evidence, group, bundle, rollout } = context;
  const holds = new Map<DeploymentFacts, Hold>();
  const ofBundle = bundleObstacle(evidence, context);
  const wave = new Wave(rollout, bundle, true);
  // Fleet gets through no pass until those that freeze the Bundle have gone.
  for (const deployment of wanted.toSorted((a, b) => Number(freezes(b)) - Number(freezes(a)))) {
    const target = context.targetOf(deployment);
    const hold = blockedBy(ofBundle ?? ownObstacle(deployment, target)) ?? (target && wave.admit(target));
    if (hold) holds.set(deployment, hold);
  }

  const isRepaired = new Set([...restored, ...wanted.filter((deployment) => !holds.has(deployment))]);
  const broken = group.deployments.find(
    (other) => !isRepaired.has(other) && standsInTheWay(other, holds.get(other)),
  );
  if (!broken) return holds;
  const reason =
    holds.get(broken)?.type === "deferred"
      ? `${idOf(broken.ref)} freezes the Bundle, and the rollout limits do not let it go yet; raise them, or use --values-from`
      : `${idOf(broken.ref)} of the same Bundle would stay broken`;
  for (const deployment of wanted) {
    if (holds.get(deployment)?.type !== "blocked") holds.set(deployment, blocked(reason));
  }
  return holds;
}

/** A deployment that is in a later wave, or on its way out, need not be sound yet, so long as Fleet can get past it. */
function standsInTheWay(deployment: DeploymentFacts, hold: Hold | undefined): boolean {
  const canWait = hold?.type === "deferred" || deployment.deletingSince || deployment.isTarget === false;
  return canWait ? freezes(deployment) : Boolean(faultOf(deployment)) || hasUnreadSecret(deployment);
}

function bundleObstacle({ now, facts }: FleetEvidence, { bundle }: BundleContext): string | undefined {
  if (bundleFaultOf(bundle) || hasUnreadSecret(bundle)) return "the Bundle's own values must be sound first";
  if (bundle.error && !hasValuesError(bundle))
    return "the Bundle has another error, on which Fleet would stop";
  if (bundle.isPaused) return "the Bundle is paused";
  if (bundle.isHelmOp && bundle.limits)
    return "a HelmOp's deployment that a rollout limit holds back would install with no values";
  const controller = controllerOf(bundle, now);
  if (controller === "dead") return "no controller is running for the Bundle's shard";
  // A dump's plan is only a preview; the heal itself reads the Lease.
  return controller === "unknown" && !facts.isDump ? "the controller's Lease could not be read" : undefined;
}

function ownObstacle({ isTarget, deletingSince }: DeploymentFacts, target?: TargetState): string | undefined {
  if (deletingSince) return "it is being deleted";
  if (isTarget === false)
    return "its cluster is no longer a target; use --values-from, or delete it yourself, which uninstalls it";
  if (isTarget === undefined || !target) return "it is not known whether its cluster is still a target";
  return target.isPaused ? "its cluster is paused" : undefined;
}

/** Fleet sees two different IDs and promotes fresh values. Until then no Content has this name. */
function regenerate(facts: DeploymentFacts): Write[] {
  const deploymentID = `${REGENERATE_MARKER}:${splitId(facts.id ?? "").optionsHash}`;
  const spec = { valuesHash: null, waitingForValues: null, paused: true, deploymentID };
  return [withNote(facts, patch(BUNDLE_DEPLOYMENT, reveal(facts.values.sensitive).deployment, { spec }))];
}
