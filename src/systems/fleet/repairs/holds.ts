// What keeps the agent, or Fleet's controller, from safely acting on a write.

import { targetWords } from "#analysis/step.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import type { Hold, Repair } from "#repair/plan.ts";
import { blocked, deferred, isReady, lacksPermission } from "#repair/plan.ts";
import { endConflictSteps } from "../checks/cures/releases.ts";
import { conflictingEdit } from "../facts/conflicts.ts";
import { uninstallConsent } from "../facts/consent.ts";
import { bundleFaultOf, freezes, hasValuesError } from "../facts/state.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";
import type { BundleContext } from "./context.ts";

export const UNREAD: Hold = blocked("not everything that it depends on could be read");

export const waitsFor = (what: string): Hold => deferred(`waiting for ${what}`);

/** For any write that has the agent upgrade this deployment's release. */
export function conflictHold(facts: FleetFacts, deployment: DeploymentFacts): Hold | undefined {
  const edit = conflictingEdit(facts, deployment);
  if (!edit) return undefined;
  return blocked(
    `${edit}. From Fleet v0.15 the upgrade then fails on a field conflict, and the agent repeats it for ever`,
    [
      ...(deployment.release ? endConflictSteps(deployment) : []),
      {
        note: "Or have Fleet undo such edits by itself. This gives the setting:",
        kubectl: ["fleetdoctor", "diagnose", ...targetWords(deployment.ref, "bd"), "--stuck-after=0s"],
      },
    ],
  );
}

/** A write to a deployment's status makes Fleet reconcile the Bundle, so it needs all that a nudge needs. */
export function bundleRefusal(
  { evidence, group, bundle }: BundleContext,
  repaired: Set<string>,
): Hold | undefined {
  const freezer = [...(bundleFaultOf(bundle) ? [bundle] : []), ...group.deployments.filter(freezes)].find(
    ({ ref }) => !repaired.has(describeRef(ref)),
  );
  if (bundle.deletingSince) return blocked("the Bundle is being deleted");
  if (freezer) return blocked(`the Bundle stays frozen by ${idOf(freezer.ref)}`);
  if (bundle.error && !hasValuesError(bundle))
    return blocked("the Bundle has an error, on which Fleet stops");
  return lacksPermission(uninstallConsent(group), evidence.settings.allow);
}

export function bundleDelay({ bundle }: BundleContext, repairs: Repair[]): Hold | undefined {
  if (repairs.some(isReady)) return waitsFor("the repairs above, and for Fleet's pass after them");
  return !bundle.isObserved || bundle.error ? waitsFor("Fleet's next pass over the Bundle") : undefined;
}
