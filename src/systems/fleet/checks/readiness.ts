// Deployments that are installed, and still not as they should be.

import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { earliest, latest } from "#kube/metadata.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { NUDGE_ANNOTATION } from "#repair/write.ts";
import { addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import { WORKLOAD_CAUSES } from "#workloads/causes.ts";
import { messagesIn } from "#workloads/words.ts";
import { parseRelease } from "../api/names.ts";
import { deploymentInputs } from "../facts/inputs.ts";
import { faultOf, isAgentModified, isHeldOnPurpose } from "../facts/state.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";
import { LIVE_OBJECTS } from "../sources/workloads.ts";
import { agentStepsFor } from "./cures/downstream.ts";
import { resourceCure } from "./cures/resources.ts";
import type { Troubled } from "./cures/settings.ts";
import { fleetTarget, unpauseStep } from "./cures/settings.ts";
import { describeWorkloads, unreadyWalksOf } from "./cures/workloads.ts";
import { STALE_STATUS } from "./readiness-causes.ts";
import { describeResources } from "./stalls/root.ts";
import { workloadStateOf } from "./workload-state.ts";

/** So many more revisions than changes of the spec are no occasional correction. */
const LOOPING_REVISIONS = 100;

type Details = Omit<Finding, "object" | "about" | "key" | "inputs" | "fingerprint">;

/** `isExplained` is true for an object that another finding names, or holds up. */
export function checkReadiness(facts: FleetFacts, isExplained: (object: ObjectRef) => boolean): Finding[] {
  return facts.groups.flatMap((group) =>
    group.deployments.flatMap((deployment) => {
      const { ref, appliedId, live } = deployment;
      const check = checkFor(deployment);
      if (!check || group.bundle?.deletingSince || isExplained(ref)) return [];
      const details = check({ facts, group, deployment });
      // Where a look contradicts Fleet, the look is taken again before the finding counts.
      const isContradiction = check === staleStatus || check === goneUnseen;
      const inputs = [
        ...deploymentInputs(deployment),
        ...(live && isContradiction ? [addressOf(LIVE_OBJECTS, ref)] : []),
      ];
      // A cause comes from a fresh read of the Pods, so no second read is needed to show that it is real.
      const isSeenOnCluster = check === notReady && details.cause && !details.repair;
      return {
        ...details,
        object: ref,
        about: group.ref,
        key: CLUSTER_KEY,
        inputs: isSeenOnCluster ? [] : inputs,
        fingerprint: appliedId ?? "",
      };
    }),
  );
}

function checkFor(deployment: DeploymentFacts): ((troubled: Troubled) => Details) | undefined {
  const { id, appliedId, isReady, isModified, error, live } = deployment;
  if (live?.missing) return goneUnseen;
  const isInstalled = id && (id === appliedId || isAgentModified(deployment)) && !error;
  if (!isInstalled || isHeldOnPurpose(deployment) || (isReady && !isModified))
    return !error && live && unreadyWalksOf(deployment).some(({ trouble }) => trouble) ? notReady : undefined;
  if (isReady || isAgentModified(deployment)) return modified;
  return isStale(deployment) ? staleStatus : notReady;
}

function notReady(troubled: Troubled): Details {
  const { deployment } = troubled;
  const { unready, release, appliedId, cluster } = deployment;
  const { isDown, hasGivenUp, isCauseKnown, brokenSince, evidence } = workloadStateOf(deployment);
  const walks = unreadyWalksOf(deployment);
  const cause = walks[0]?.trouble?.cause;
  // Fleet stamps its condition anew with each message, and a Pod's time stays.
  const since = earliest(unready?.since, walks[0]?.trouble?.since, walks[0]?.since);
  const walked = new Set(walks.map(({ object }) => describeRef(object)));
  const nonReady = unready?.nonReady?.filter(
    ({ kind = "", namespace, name = "" }) => !walked.has(describeRef({ kind, namespace, name })),
  );
  const summary =
    nonReady?.length || walks.length === 0 ? `${describeResources("NotReady", { nonReady })}. ` : "";
  return {
    code: "deployment-not-ready",
    cause: cause && WORKLOAD_CAUSES[cause],
    severity: isDown || hasGivenUp ? "error" : "warning",
    message: `The release is installed, but ${summary}${describeWorkloads(deployment)}`.trim(),
    evidence: {
      since,
      cluster,
      resources: unready?.nonReady ?? [],
      revision: parseRelease(release)?.revision,
      ...evidence,
    },
    ...resourceCure(troubled),
    grace: hasGivenUp ? undefined : { since, progress: appliedId, isCauseKnown },
    brokenSince,
    upstreamMessage: messagesIn(walks, unready?.text),
  };
}

/** Every object that Fleet calls not ready was read, and is ready. */
function isStale({ unready, live }: DeploymentFacts): boolean {
  const ready = new Set(
    live?.workloads.flatMap(({ object, state }) => (state === "ready" ? describeRef(object) : [])),
  );
  const listed = unready?.nonReady ?? [];
  return (
    listed.length > 0 &&
    listed.every(({ kind = "", namespace, name = "" }) => ready.has(describeRef({ kind, namespace, name })))
  );
}

function staleStatus({ facts, deployment }: Troubled): Details {
  const { ref, unready, live, cluster, appliedId, values, reportedAt } = deployment;
  const workloads = live?.workloads ?? [];
  const since = latest(unready?.since, ...workloads.map((one) => one.since));
  // An agent that looks again also installs again if its values have changed, so those must be proven.
  const canNudge = values.proof === "proven" && !faultOf(deployment);
  const nudge = `${NUDGE_ANNOTATION}=${latest(since, reportedAt) ?? "stale"}`;
  return {
    code: "deployment-not-ready",
    cause: STALE_STATUS,
    severity: "warning",
    message: `Fleet's status is stale. It says that ${someOf(workloads.map(({ object }) => describeRef(object)))} is not ready, but the cluster shows that it is.`,
    impact: "Whatever waits for this deployment goes on waiting, since the agent has no periodic check.",
    evidence: { since, cluster, resources: unready?.nonReady ?? [] },
    next: canNudge
      ? [
          {
            note: "Nudge the agent, so that it looks again. Nothing is installed:",
            kubectl: ["annotate", fleetTarget(ref), "--overwrite", nudge],
          },
        ]
      : agentStepsFor(facts, deployment),
    grace: { since, progress: appliedId },
  };
}

/** The agent does not look at a deployment that is paused, off schedule or waiting for values. */
function goneUnseen(troubled: Troubled): Details {
  const { live, cluster, isPaused } = troubled.deployment;
  const missing = live?.missing ?? [];
  const why = isPaused ? "it is paused" : "its agent is not looking at it";
  const next = isPaused
    ? unpauseStep(
        troubled,
        "The agent then reports what is missing, and diagnose says how to put it back. To let the agent look, which also rolls out everything that the pause holds back",
      )
    : {
        note: "Once the agent looks again, it reports what is missing, and diagnose says how to put it back.",
      };
  return {
    code: "deployment-modified",
    severity: "warning",
    message: `${someOf(missing.map(describeRef), 5)} of its release ${missing.length > 1 ? "are" : "is"} gone from the cluster. Fleet does not show that, because ${why}.`,
    evidence: { cluster, resources: missing.map((object) => ({ ...object, reasons: ["missing"] })) },
    next: [next],
  };
}

function modified(troubled: Troubled): Details {
  const { deployment } = troubled;
  const { unready: details, release, appliedId, running, cluster } = deployment;
  const isReinstalled = isAgentModified(deployment);
  const { since, modified: resources = [], correctsDrift, text } = details ?? {};
  const revision = parseRelease(release)?.revision;
  const isCorrected = correctsDrift || isReinstalled;
  const isLooping = isCorrected && (revision ?? 0) - (deployment.generation ?? 0) > LOOPING_REVISIONS;
  const drift = isCorrected ? describeCorrection(isReinstalled, revision) : "";
  const editors = running?.editors ? ` The fields were last set by ${someOf(running.editors)}.` : "";
  return {
    code: "deployment-modified",
    severity: "warning",
    message: `The release is installed, but ${describeResources("Modified", details)}.${editors}${drift}`,
    evidence: { since, cluster, resources, revision, editors: running?.editors },
    ...resourceCure(troubled),
    // Each round of a loop makes the condition new, so only the number of revisions shows how old it is.
    grace: isLooping ? undefined : { since, progress: appliedId },
    upstreamMessage: text,
  };
}

function describeCorrection(isReinstalled: boolean, revision: number | undefined): string {
  const actor = isReinstalled ? "The agent installs itself again, and that" : "Drift correction is on, and";
  return ` ${actor} fails or is undone each time${revision ? `; the release is at revision ${revision}` : ""}.`;
}
