// What is said of each cause that keeps an agent from installing.

import type { Cause } from "#analysis/cause.ts";
import { DOWNSTREAM_FLAG, type Step, showMessagesStep, targetWords } from "#analysis/finding.ts";
import { because } from "#analysis/reasons.ts";
import { type Address, addressOf } from "#store/source.ts";
import type { AgentError } from "../../api/conditions.ts";
import { splitId } from "../../api/names.ts";
import type { Dependency } from "../../api/shapes.ts";
import { bundleInputs, clusterInputs, deploymentInputs } from "../../facts/inputs.ts";
import type { DeploymentInGroup } from "../../facts/state.ts";
import { stateOf, waitingSince } from "../../facts/state.ts";
import type { ClusterFacts, DeploymentFacts } from "../../facts/types.ts";
import { BUNDLE_DEPLOYMENTS, CONTENTS } from "../../sources/management.ts";
import { endConflictStep, releaseEvidence, unstickSteps } from "../release-evidence.ts";
import { nudged } from "./bundles.ts";
import { STALL_CAUSES } from "./causes.ts";
import { lookAtAgent } from "./clusters.ts";
import { describeResources, type Root } from "./root.ts";

const AGENT_ERRORS: Partial<Record<AgentError["cause"], [Cause, string]>> = {
  lock: [
    STALL_CAUSES["helm-lock"],
    "Helm holds a lock on the release, because an earlier operation never finished",
  ],
  checksum: [
    STALL_CAUSES["content-mismatch"],
    "The agent refuses the Bundle's Content, whose checksum it computes differently",
  ],
  conflict: [
    STALL_CAUSES["field-conflict"],
    "Each upgrade fails on a conflict, and the agent repeats it for ever",
  ],
  ownership: [
    STALL_CAUSES["helm-error"],
    "Helm refuses the release, because one of its objects exists and is not the release's own",
  ],
  timeout: [STALL_CAUSES["helm-error"], "Helm timed out waiting for the release"],
  invalid: [STALL_CAUSES["helm-error"], "Helm or the cluster refuses the release's manifests"],
};
const PERMANENT: Set<AgentError["cause"]> = new Set(["ownership", "invalid"]);

export function describeAgentError(error: AgentError): Pick<Root, "cause" | "message" | "isPermanent"> {
  const [cause, sentence] = AGENT_ERRORS[error.cause] ?? [
    STALL_CAUSES["helm-error"],
    "The agent fails to install the release",
  ];
  return {
    cause,
    message: because(sentence, error),
    isPermanent: error.isFinal || PERMANENT.has(error.cause),
  };
}

function at(placed: DeploymentInGroup): Pick<Root, "object" | "inputs" | "since" | "progress"> {
  const { deployment } = placed;
  return {
    object: deployment.ref,
    since: waitingSince(placed),
    progress: deployment.appliedId,
    inputs: waitInputs(deployment),
  };
}

function waitInputs(deployment: DeploymentFacts): Address[] {
  const content = deployment.content
    ? [addressOf(CONTENTS, { name: splitId(deployment.id ?? "").content })]
    : [];
  return [...deploymentInputs(deployment), ...clusterInputs(deployment), ...content];
}

export function agentRoot(cluster: ClusterFacts, deployment: DeploymentFacts): Root {
  const { ref, lastSeen } = cluster;
  return {
    object: ref,
    cause: STALL_CAUSES["agent-not-applying"],
    message: `The cluster's agent checked in at ${lastSeen}, but neither installs its deployments nor reports an error.`,
    waitMessage: "The agent has yet to install a change.",
    progress: `${deployment.ref.name} ${deployment.appliedId}`,
    details: { lastSeen: lastSeen ?? null },
    next: [
      ...(deployment.running
        ? []
        : [
            {
              note: "The agent is alive. An upgrade that keeps failing on a field conflict looks like this, and only the release shows it:",
              kubectl: ["fleetdoctor", "diagnose", ...targetWords(ref), DOWNSTREAM_FLAG],
            },
          ]),
      lookAtAgent(cluster),
    ],
    inputs: waitInputs(deployment),
  };
}

export function contentRoot({ deployment, group }: DeploymentInGroup): Root {
  const { content } = splitId(deployment.id ?? "");
  const isDeleting = deployment.content === "deleting";
  const message = `Content ${content.slice(0, 14)}…, which holds the Bundle's files, is ${isDeleting ? "being deleted" : "missing"}.`;
  const look: Step = {
    note: isDeleting
      ? "Once its finalizers are gone, the Bundle's next pass stores it again."
      : "It is an earlier commit's: only rolling the present one out replaces it.",
    kubectl: ["get", `content.fleet.cattle.io/${content}`, "-o", "jsonpath={.metadata}"],
  };
  // Each pass stores the Content of the Bundle as it is now.
  const cause =
    !isDeleting && group.bundle?.content === content
      ? nudged(group, STALL_CAUSES["content-missing"], message)
      : { cause: STALL_CAUSES["content-missing"], message, next: [look] };
  return {
    ...cause,
    object: group.ref,
    progress: deployment.appliedId,
    details: { content },
    inputs: [...waitInputs(deployment), ...bundleInputs(group)],
  };
}

export function helmRoot(placed: DeploymentInGroup, error: AgentError): Root {
  const { deployment, group } = placed;
  const advice: Partial<Record<AgentError["cause"], Step>> = {
    lock: {
      note: "To get the command that unlocks it, read the release:",
      kubectl: ["fleetdoctor", "diagnose", ...targetWords(deployment.ref), DOWNSTREAM_FLAG],
    },
    conflict: deployment.release ? endConflictStep(deployment) : undefined,
    checksum: { note: "See that the agent runs the same release of Fleet as the controller." },
  };
  const exact =
    error.cause === "lock" && deployment.running?.newest?.status.startsWith("pending")
      ? unstickSteps(deployment)
      : [];
  return {
    ...at(placed),
    ...describeAgentError(error),
    about: group.ref,
    explanation: error,
    details: { cluster: deployment.cluster, release: deployment.release, ...releaseEvidence(deployment) },
    next:
      exact.length > 0
        ? exact
        : [advice[error.cause] ?? showMessagesStep(group.bundle ? group.ref : deployment.ref)],
  };
}

export function missingDependencyRoot(placed: DeploymentInGroup, { name }: Dependency): Root {
  return {
    ...at(placed),
    about: placed.group.ref,
    cause: STALL_CAUSES["dependency-missing"],
    message: `It depends on ${name ? `Bundle ${name}` : "a label selector"}, which has no deployment on this cluster.`,
    next: [
      {
        note: "Correct dependsOn in fleet.yaml, or make the dependency target this cluster.",
        kubectl: ["fleetdoctor", "inspect", ...targetWords(placed.group.ref)],
      },
    ],
  };
}

export function cycleRoot(cycle: DeploymentInGroup[]): Root {
  // Every member of the cycle must arrive at the same root.
  const members = cycle.toSorted((a, b) => (a.deployment.ref.name < b.deployment.ref.name ? -1 : 1));
  const [first] = members as [DeploymentInGroup];
  return {
    ...at(first),
    about: first.group.ref,
    cause: STALL_CAUSES["dependency-cycle"],
    message: `These Bundles depend on each other: ${members.map(({ deployment }) => deployment.ref.name).join(", ")}.`,
    next: [{ note: "Take one of them out of the other's dependsOn." }],
    inputs: members.map(({ deployment }) => addressOf(BUNDLE_DEPLOYMENTS, deployment.ref)),
  };
}

/** For one that is installed without an error, and that others still wait for. */
export function installedRoot(placed: DeploymentInGroup): Root {
  const { deployment, group } = placed;
  const common = { ...at(placed), about: group.ref, explanation: deployment.unmet };
  const next = [showMessagesStep(group.bundle ? group.ref : deployment.ref)];
  if (deployment.isForcedSyncDue) {
    const message = "A forced sync has reached this deployment, and the agent has not carried it out.";
    return { ...common, cause: STALL_CAUSES["force-sync-unapplied"], message, next };
  }
  const message = `Others wait for it. It is installed, but ${describeResources(stateOf(deployment), deployment.unready)}.`;
  return {
    ...common,
    since: deployment.unready?.since ?? common.since,
    cause: STALL_CAUSES["dependency-not-ready"],
    message,
    next,
  };
}
