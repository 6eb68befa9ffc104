// Deployments that are installed, and still not as they should be.

import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
import { parseRelease } from "../api/names.ts";
import { deploymentInputs } from "../facts/inputs.ts";
import { isAgentModified, isHeldOnPurpose } from "../facts/state.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";
import type { Troubled } from "./cures/resources.ts";
import { resourceCure } from "./cures/resources.ts";
import { describeResources } from "./stalls/root.ts";

/** So many more revisions than changes of the spec are no occasional correction. */
const LOOPING_REVISIONS = 100;

/** `isExplained` is true for an object that another finding names, or holds up. */
export function checkReadiness(facts: FleetFacts, isExplained: (object: ObjectRef) => boolean): Finding[] {
  return facts.groups.flatMap((group) =>
    group.deployments
      .filter((one) => isInstalledAndUnready(one) && !group.bundle?.deletingSince && !isExplained(one.ref))
      .map((deployment) => unready({ facts, group, deployment })),
  );
}

function isInstalledAndUnready(deployment: DeploymentFacts): boolean {
  const { id, appliedId, isReady, isModified, error } = deployment;
  return Boolean(
    (!isReady || isModified) &&
      id &&
      (id === appliedId || isAgentModified(deployment)) &&
      !error &&
      !isHeldOnPurpose(deployment),
  );
}

function unready(troubled: Troubled): Finding {
  const { group, deployment } = troubled;
  const { ref, unready: details, release, appliedId, running, cluster } = deployment;
  const isReinstalled = isAgentModified(deployment);
  const isReady = deployment.isReady || isReinstalled;
  const { since, nonReady = [], modified = [], correctsDrift, text } = details ?? {};
  const revision = parseRelease(release)?.revision;
  const isCorrected = isReady && (correctsDrift || isReinstalled);
  const isLooping = isCorrected && (revision ?? 0) - (deployment.generation ?? 0) > LOOPING_REVISIONS;
  const drift = isCorrected ? describeCorrection(isReinstalled, revision) : "";
  const editors = running?.editors ? ` The fields were last set by ${someOf(running.editors)}.` : "";
  return {
    code: isReady ? "deployment-modified" : "deployment-not-ready",
    severity: "warning",
    object: ref,
    about: group.ref,
    message: `It is installed, but ${describeResources(isReady ? "Modified" : "NotReady", details)}.${editors}${drift}`,
    evidence: {
      since,
      cluster,
      resources: isReady ? modified : nonReady,
      revision,
      editors: running?.editors,
    },
    ...resourceCure(troubled),
    // Each round of a loop makes the condition new, so only the number of revisions shows how old it is.
    grace: isLooping ? undefined : { since, progress: appliedId },
    upstreamMessage: text,
    key: CLUSTER_KEY,
    inputs: deploymentInputs(deployment),
    fingerprint: appliedId ?? "",
  };
}

function describeCorrection(isReinstalled: boolean, revision: number | undefined): string {
  const actor = isReinstalled ? "The agent installs itself again, and that" : "Drift correction is on, and";
  return ` ${actor} fails or is undone each time${revision ? `; the release is at revision ${revision}` : ""}.`;
}
