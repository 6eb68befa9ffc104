import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { hasWaited } from "#analysis/grace.ts";
import { healStep, targetWords } from "#analysis/step.ts";
import { refOf, SECRET } from "#kube/objects.ts";
import { addressOf } from "#store/source.ts";
import { deploymentInputs } from "../facts/inputs.ts";
import { type FleetEvidence, faultOf } from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts, StraySecretFacts } from "../facts/types.ts";
import { BUNDLE_DEPLOYMENTS, OPTIONS_SECRETS } from "../sources/management.ts";

const CODE = "options-secret-orphaned";

/** Options Secrets that belong to an earlier BundleDeployment of the same name. */
export function checkStaleOwners(group: BundleGroup): Finding[] {
  const orphaned = group.deployments.filter(
    ({ values, deletingSince }) => values.secret.hasStaleOwner && !deletingSince,
  );
  return orphaned.map((deployment) => {
    const action = orphanAction(deployment);
    const allow = action === "delete-orphan" ? [action] : [];
    const note =
      "The Secret's values are not proven. heal gives it to the new owner only after they are repaired.";
    return {
      code: CODE,
      severity: "warning",
      object: refOf(SECRET.kind, deployment.ref),
      about: group.ref,
      message:
        "The options Secret is owned by an earlier BundleDeployment of its name, as after a restore from backup.",
      impact: "The garbage collector may delete it at any time.",
      evidence: { bundle: group.key, proof: deployment.values.proof },
      repair: action ? { action, allow } : undefined,
      next: [action ? healStep(targetWords(group.bundle ? group.ref : deployment.ref), allow) : { note }],
      key: group.key,
      inputs: deploymentInputs(deployment),
      fingerprint: deployment.values.secret.version ?? "",
    };
  });
}

function orphanAction(deployment: DeploymentFacts): "reown" | "delete-orphan" | undefined {
  const { recordedHash, proof } = deployment.values;
  // Its own repair sets the owner too; and deleting a Secret that a hash refers to would be a new fault.
  if (faultOf(deployment)) return undefined;
  if (!recordedHash) return "delete-orphan";
  return proof === "proven" || proof === "unpromoted" ? "reown" : undefined;
}

export function checkStraySecrets(evidence: FleetEvidence): Finding[] {
  // Fleet writes a new Secret before its BundleDeployment, and gives it an owner only afterwards.
  const isOrphan = (secret: StraySecretFacts): boolean =>
    !secret.deletingSince && (secret.hasOwner || hasWaited(evidence, secret.changedAt));
  return evidence.facts.straySecrets.filter(isOrphan).map(({ ref, version, lastWrite }) => ({
    code: CODE,
    severity: "warning",
    object: ref,
    about: { kind: "Namespace", name: ref.namespace ?? "" },
    message: "The options Secret has no BundleDeployment.",
    impact: "The Secret holds values that nothing uses any more.",
    evidence: { lastWrite },
    repair: { action: "delete-orphan", allow: ["delete-orphan"] },
    next: [healStep(["-n", ref.namespace ?? ""], ["delete-orphan"])],
    key: CLUSTER_KEY,
    inputs: [addressOf(BUNDLE_DEPLOYMENTS, ref), addressOf(OPTIONS_SECRETS, ref)],
    fingerprint: version ?? "",
  }));
}
