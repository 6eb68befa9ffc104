import { because, errorNamed } from "#analysis/errors/explain.ts";
import { reveal } from "#analysis/sensitive.ts";
import { mayPatch } from "#kube/access.ts";
import type { Effect, Hold, Repair, RepairState } from "#repair/plan.ts";
import { seenIf } from "#repair/plan.ts";
import type { Write } from "#repair/write.ts";
import { nudge, patch, RETRIED_ANNOTATION } from "#repair/write.ts";
import type { Address } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import { describeResource } from "../api/names.ts";
import { BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import { endConflictSteps } from "../checks/cures/releases.ts";
import { describePaths } from "../checks/release-evidence.ts";
import { mayApplyServerSide } from "../facts/conflicts.ts";
import { redeployNudge } from "../facts/redeploy-state.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts } from "../facts/types.ts";
import type { FleetAction } from "./action.ts";
import { onDeployment } from "./action.ts";
import { clusterOf } from "./context.ts";
import { clearingNote } from "./metadata.ts";

export const REDEPLOY: FleetAction = {
  name: "redeploy",
  risk: "Install a release again with its proven values.",
  rights: [mayPatch(BUNDLE_DEPLOYMENT), { ...mayPatch(BUNDLE_DEPLOYMENT), subresource: "status" }],
  isReversible: false,
  awaits: "the cluster's agent to install the release",
  effect: onDeployment(redeployEffect),
};

/** A deployment to install again, and the finding on its release that calls for it, if any. */
export type WantedRedeploy = { deployment: DeploymentFacts; code: string | null; refusal?: Hold };

export function redeployOf(
  facts: FleetFacts,
  group: BundleGroup,
  { deployment, code }: WantedRedeploy,
  { state, inputs }: { state: RepairState; inputs: Address[] },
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
  const jobs = deployment.unready?.modified?.filter(
    ({ kind, reasons }) => kind === "Job" && reasons.includes("missing"),
  );
  const rerun = jobs?.length ? ` That runs ${someOf(jobs.map(describeResource))} again.` : "";
  // Without an applied ID an install may be under way with older values, so its end does not count as our redeploy.
  const onlyWakes = deployment.appliedId ? "" : " unapplied";
  return {
    object: deployment.ref,
    cluster: clusterOf(group, deployment),
    code,
    action: REDEPLOY,
    summary: `Have the agent install the release again, with the proven values.${discarded}${hidden}${rerun}`,
    state,
    basis: { inputs, fingerprint: redeployFingerprint(group, deployment) + onlyWakes },
    writes: () => redeploy(deployment, code !== null),
  };
}

/** All that decides which values the agent reads, and whether Fleet has anything left to write. */
export function redeployFingerprint(
  { bundle }: BundleGroup,
  { generation, id, values }: DeploymentFacts,
): string {
  return [bundle?.generation, generation, id, values.secret.version].join(" ");
}

/**
 * Where the release is read, it must hold the right values. Elsewhere, the install had them only if they stood
 * unchanged from our write until the agent's answer.
 */
function redeployEffect(deployment: DeploymentFacts, group: BundleGroup, { basis, code }: Repair): Effect {
  const { id, appliedId, isRedeployOwed, error, running, unready } = deployment;
  if (
    code &&
    unready?.modified?.some(({ reasons }) => reasons.includes("missing")) &&
    !error &&
    !running?.attempt
  )
    return "awaited";
  if (running?.state === "verified" && !error) return "seen";
  // The agent tries again for ever, and often without a word in the status.
  if (appliedId !== id && running?.attempt)
    return {
      failure: because("Helm fails to install it, and the agent keeps trying", running.attempt).slice(0, -1),
      instead: errorNamed(running.attempt, "conflict") ? endConflictSteps(deployment) : undefined,
    };
  if (appliedId !== id || isRedeployOwed || basis?.fingerprint !== redeployFingerprint(group, deployment))
    return "awaited";
  if (error) return { failure: because("the agent could not install the release", error).slice(0, -1) };
  if (running?.difference) return { failure: "the agent installed it, and its values still differ" };
  return seenIf(!running);
}

/** Without an applied ID the agent installs again. A change of the status does not wake it; the annotation does. */
function redeploy({ values, id, appliedId }: DeploymentFacts, isForFinding: boolean): Write[] {
  const { deployment } = reveal(values.sensitive);
  const wake = nudge(BUNDLE_DEPLOYMENT, deployment, redeployNudge(deployment));
  if (!appliedId) return [wake];
  return [
    {
      ...patch(BUNDLE_DEPLOYMENT, deployment, { status: { appliedDeploymentID: null } }),
      subresource: "status",
    },
    { ...wake, patch: clearingNote(values, isForFinding ? { [RETRIED_ANNOTATION]: id } : {}) },
  ];
}
