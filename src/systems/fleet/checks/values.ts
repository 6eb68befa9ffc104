// Drift between a BundleDeployment, its options Secret and its deploymentID.

import type { Finding } from "#analysis/finding.ts";
import { hasWaited } from "#analysis/grace.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, targetWords } from "#analysis/step.ts";
import { idOf } from "#kube/objects.ts";
import { addressOf } from "#store/source.ts";
import { LABEL } from "../api/labels.ts";
import { uninstallConsent } from "../facts/consent.ts";
import { bundleInputs, clusterInputs, deploymentInputs } from "../facts/inputs.ts";
import { reachedBy, waitingForPass } from "../facts/progress.ts";
import type { DeploymentFault, FleetEvidence } from "../facts/state.ts";
import { awaitsNudge, controllerOf, describeClusters, faultOf, freezes } from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts } from "../facts/types.ts";
import { BUNDLE_DEPLOYMENTS } from "../sources/management.ts";
import { describePaths, releaseEvidence } from "./release-evidence.ts";

const MESSAGES: Record<DeploymentFault, string> = {
  "options-hash-mismatch":
    "The options Secret does not hash to spec.valuesHash: it was altered, or one of Fleet's two writes failed.",
  "options-secret-missing": "The options Secret is gone, and Fleet never makes it again.",
  "live-values-lost":
    "The live values are empty, though the deploymentID was made with values. That is what clearing valuesHash leaves behind, by hand or through Fleet's self-heal.",
  "live-values-stale":
    "The hash fits, but the live values are not the ones that the deploymentID was made with, as after restoring an old Secret.",
};

const HASH_CLEARED =
  "The deployment has no valuesHash, so the agent ignores its options Secret, though the deploymentID was made with values. The hash was cleared, by hand or through Fleet's self-heal.";

export function checkDeploymentValues(evidence: FleetEvidence, group: BundleGroup): Finding[] {
  if (group.bundle?.deletingSince) return [];
  const affected = group.deployments.filter(
    (deployment) => faultOf(deployment) && matters(evidence, group, deployment),
  );
  const consent = affected.length > 0 ? uninstallConsent(group) : [];
  const pending = group.deployments.filter(
    (deployment) => deployment.values.proof === "regenerating" && !faultOf(deployment),
  );
  const needsNudge = pending.length > 0 && awaitsNudge(group);
  return [
    ...affected.map((deployment) => faultFinding(group, deployment, consent)),
    ...pending.map((deployment) => pendingFinding(evidence, group, deployment, needsNudge)),
  ];
}

/** A deployment on its way out loses its Secret in the normal course of things. */
function matters(evidence: FleetEvidence, { bundle }: BundleGroup, deployment: DeploymentFacts): boolean {
  if (!deployment.deletingSince) return true;
  const { cause, subject = idOf(deployment.ref) } = bundle?.error ?? {};
  const expected = faultOf(deployment) === "options-secret-missing" ? "secret-missing" : "hash-mismatch";
  const hasFrozenIt = freezes(deployment) && cause === expected && subject === idOf(deployment.ref);
  return hasFrozenIt && hasWaited(evidence, deployment.deletingSince);
}

/** The least invasive repair that applies. */
function actionFor({ values }: DeploymentFacts): "rehash" | "restore" | "regenerate" {
  if (values.proof === "proven") return "rehash";
  return values.source ? "restore" : "regenerate";
}

function faultFinding(group: BundleGroup, deployment: DeploymentFacts, consent: string[]): Finding {
  const code = faultOf(deployment) as DeploymentFault;
  const { recordedHash, secret, proof, source } = deployment.values;
  const action = actionFor(deployment);
  const isLimited = action === "regenerate" && group.bundle?.limits !== undefined;
  const allow = [...(isLimited ? ["regenerate"] : []), ...consent];
  return {
    ...onDeployment(group, deployment),
    code,
    severity: "error",
    message: code === "live-values-lost" && !recordedHash ? HASH_CLEARED : MESSAGES[code],
    impact: impactOf(group, deployment),
    evidence: {
      bundle: group.key,
      cluster: deployment.cluster,
      recordedHash: recordedHash ?? null,
      computedHash: secret.hash ?? null,
      proof,
      provenSource: source ?? null,
      secretLastWrite: secret.lastWrite,
      freezesBundle: freezes(deployment),
      ...releaseEvidence(deployment),
    },
    holdsUp: freezes(deployment) ? waitingForPass(group) : undefined,
    stops: freezes(deployment) ? reachedBy(group) : undefined,
    repair: { action, allow },
    next: [healStep(healTarget(group, deployment), allow, healNote(action, allow))],
    inputs: [
      ...deploymentInputs(deployment),
      ...bundleInputs(group),
      ...(action === "regenerate" ? clusterInputs(deployment) : []),
      // A frozen Bundle's status is old, so rollout limits are counted from the live deployments.
      ...(isLimited ? group.deployments.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref)) : []),
    ],
  };
}

function onDeployment(
  group: BundleGroup,
  { ref, generation, id, values }: DeploymentFacts,
): Pick<Finding, "object" | "about" | "key" | "fingerprint"> {
  // A pass of Fleet's that began before our write puts the old spec back: the same fault, to repair anew.
  const fingerprint = [generation, id, values.recordedHash, values.secret.hash, values.secret.version].join(
    " ",
  );
  return { object: ref, about: group.bundle && group.ref, key: group.key, fingerprint };
}

export function healTarget(group: BundleGroup, deployment: DeploymentFacts): string[] {
  return targetWords(group.bundle ? group.ref : deployment.ref);
}

function impactOf(group: BundleGroup, deployment: DeploymentFacts): string {
  const { bundle } = group;
  if (freezes(deployment)) {
    const commit = bundle?.labels?.[LABEL.commit];
    const isWaiting = commit && bundle && !bundle.isObserved;
    const waiting = isWaiting ? ` Commit ${commit.slice(0, 8)} is waiting.` : "";
    return `This blocks every change to the Bundle, on ${describeClusters(group)}.${waiting}`;
  }
  if (faultOf(deployment) === "options-secret-missing")
    return "The agent installs nothing for this deployment, while the Bundle can still look Ready.";
  if (deployment.running?.state === "verified")
    return "The release still runs the right values, but the next install would not.";
  if (deployment.running?.difference)
    return `Fleet shows no error, but the release runs the wrong values: ${describePaths(deployment.running.difference)}.`;
  return deployment.values.hasLiveValues
    ? "Fleet shows no error, but the next install deploys the wrong values. That may have happened already."
    : "Fleet shows no error, but the next install deploys the chart's defaults. That may have happened already.";
}

function healNote(action: string, allow: string[]): string {
  const note =
    action === "regenerate"
      ? "No copy of the values matches the deploymentID, so Fleet must render them again."
      : "A copy of the right values was found, and its hash matches.";
  const warning = allow.includes("uninstall")
    ? " Healing lets Fleet uninstall from clusters that are no longer targets; the plan names them."
    : "";
  return note + warning;
}

function pendingFinding(
  evidence: FleetEvidence,
  group: BundleGroup,
  deployment: DeploymentFacts,
  needsNudge: boolean,
): Finding {
  const waitsFor = regenerationObstacle(evidence, group, deployment);
  const allow = needsNudge ? uninstallConsent(group) : [];
  const look: Step = { kubectl: ["fleetdoctor", "inspect", ...healTarget(group, deployment)] };
  return {
    ...onDeployment(group, deployment),
    code: "regeneration-pending",
    severity: "warning",
    message: `Fleet has not yet rendered the values again: it waits for ${waitsFor}.`,
    impact:
      "What is running stays as it is, but the agent can install nothing for this deployment until then.",
    evidence: { bundle: group.key, cluster: deployment.cluster, waitsFor, since: deployment.repairedAt },
    repair: needsNudge ? { action: "nudge", allow } : undefined,
    next: [
      needsNudge
        ? healStep(healTarget(group, deployment), allow, "A heal stopped before it woke the Bundle.")
        : look,
    ],
    inputs: [...deploymentInputs(deployment), ...bundleInputs(group)],
  };
}

function regenerationObstacle(
  { now }: FleetEvidence,
  { bundle }: BundleGroup,
  { isTarget }: DeploymentFacts,
): string {
  if (!bundle) return "its Bundle, which was not found";
  if (controllerOf(bundle, now) === "dead") return "a controller for the Bundle's shard";
  if (bundle.isPaused) return "the Bundle to be unpaused";
  if (bundle.error) return "the Bundle's error to clear";
  if (isTarget === false) return "the cluster to be a target again";
  return bundle.limits ? "the cluster's turn in the rollout" : "its next pass over the Bundle";
}
