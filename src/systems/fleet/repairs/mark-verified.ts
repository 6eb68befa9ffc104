import { reveal } from "#analysis/sensitive.ts";
import { mayPatch } from "#kube/access.ts";
import type { ObjectRef } from "#kube/objects.ts";
import type { Repair } from "#repair/plan.ts";
import { READY, seenIf } from "#repair/plan.ts";
import { patch } from "#repair/write.ts";
import { BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import { bundleInputs, deploymentInputs } from "../facts/inputs.ts";
import type { FleetAction } from "./action.ts";
import { onDeployment } from "./action.ts";
import type { BundleContext } from "./context.ts";
import { clusterOf } from "./context.ts";
import { bundleDelay, bundleRefusal } from "./holds.ts";
import { clearingNote } from "./metadata.ts";
import { redeployFingerprint } from "./redeploy.ts";

export const MARK_VERIFIED: FleetAction = {
  name: "mark-verified",
  rights: [mayPatch(BUNDLE_DEPLOYMENT)],
  isReversible: false,
  awaits: "the note to be cleared",
  effect: onDeployment(({ isRedeployOwed }) => seenIf(!isRedeployOwed)),
};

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
    action: MARK_VERIFIED,
    summary: "The release runs the proven values: clear the note that it is not verified.",
    state: READY,
    basis: {
      inputs: [...deploymentInputs(deployment), ...bundleInputs(group)],
      fingerprint: redeployFingerprint(group, deployment),
    },
    writes: () => [
      patch(
        BUNDLE_DEPLOYMENT,
        reveal(deployment.values.sensitive).deployment,
        clearingNote(deployment.values),
      ),
    ],
  }));
}
