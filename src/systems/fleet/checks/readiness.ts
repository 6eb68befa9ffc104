// Deployments that are installed, and still not as they should be.

import { CLUSTER_KEY, type Finding, showMessagesStep, targetWords } from "#analysis/finding.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { parseRelease } from "../api/names.ts";
import { deploymentInputs } from "../facts/inputs.ts";
import { isHeldOnPurpose } from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts } from "../facts/types.ts";
import { FleetVersion } from "../versions.ts";
import { describeResources } from "./stalls/root.ts";

/** So many more revisions than changes of the spec are no occasional correction. */
const LOOPING_REVISIONS = 100;
const LONGEST_RELEASE_NAME = 53;

/** `isExplained` is true for an object that another finding names, or holds up. */
export function checkReadiness(
  { groups }: FleetFacts,
  isExplained: (object: ObjectRef) => boolean,
): Finding[] {
  return groups.flatMap((group) =>
    group.deployments
      .filter((one) => isInstalledAndUnready(one) && !group.bundle?.deletingSince && !isExplained(one.ref))
      .map((deployment) => unready(group, deployment)),
  );
}

function isInstalledAndUnready(deployment: DeploymentFacts): boolean {
  const { id, appliedId, isReady, isModified, error } = deployment;
  return Boolean(
    (!isReady || isModified) && id && id === appliedId && !error && !isHeldOnPurpose(deployment),
  );
}

function unready(group: BundleGroup, deployment: DeploymentFacts): Finding {
  const { ref, isReady, unready: details, release, appliedId } = deployment;
  const { since, nonReady = [], modified = [], correctsDrift, text } = details ?? {};
  const revision = parseRelease(release)?.revision;
  const isLooping =
    isReady && correctsDrift && (revision ?? 0) - (deployment.generation ?? 0) > LOOPING_REVISIONS;
  const drift = ` Drift correction is on, and fails or is undone each time${revision ? `; the release is at revision ${revision}` : ""}.`;
  const advice = isReady
    ? "Stop whatever changes them on that cluster, or have Fleet ignore the fields with diff.comparePatches in fleet.yaml."
    : "On that cluster, describe those resources and their Pods.";
  return {
    code: isReady ? "deployment-modified" : "deployment-not-ready",
    severity: "warning",
    object: ref,
    about: group.ref,
    message: `It is installed, but ${describeResources(isReady ? "Modified" : "NotReady", details)}.${isReady && correctsDrift ? drift : ""}`,
    evidence: { since, cluster: deployment.cluster, resources: isReady ? modified : nonReady, revision },
    next: [{ note: advice }, showMessagesStep(group.bundle ? group.ref : ref)],
    // Each round of a loop makes the condition new, so only the number of revisions shows how old it is.
    grace: isLooping ? undefined : { since, progress: appliedId },
    upstreamMessage: text,
    key: CLUSTER_KEY,
    inputs: deploymentInputs(deployment),
    fingerprint: appliedId ?? "",
  };
}

export function checkReleaseNames({ release = "" }: FleetFacts, group: BundleGroup): Finding[] {
  if (group.ref.name.length <= LONGEST_RELEASE_NAME) return [];
  if (FleetVersion.of(release).does("knowsRenamedReleases") !== false) return [];
  return group.deployments
    .filter(({ hasReleaseName, deletingSince }) => hasReleaseName === false && !deletingSince)
    .map((deployment) => ({
      code: "release-name-too-long",
      severity: "warning",
      object: deployment.ref,
      about: group.ref,
      message: `Its name has more than ${LONGEST_RELEASE_NAME} characters, so its release gets a shorter one. The agent of Fleet ${release} takes that release for a leftover.`,
      impact: "Each clean-up uninstalls it, and the agent then installs it again, while all looks Ready.",
      evidence: { release: deployment.release, fleet: release },
      next: [
        {
          note: "Upgrade Fleet to v0.15.6, v0.16.1 or later. Or set helm.releaseName in fleet.yaml to the release's present name:",
          kubectl: ["get", ...targetWords(deployment.ref), "-o", "jsonpath={.status.release}"],
        },
      ],
      key: group.key,
      inputs: [],
      fingerprint: "",
    }));
}
