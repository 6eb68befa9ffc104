// What is said of each cause that keeps an agent from installing.

import { type Step, targetWords } from "#analysis/finding.ts";
import { type Address, addressOf } from "#store/source.ts";
import type { AgentError } from "../../facts/messages.ts";
import { bundleInputs, clusterInputs, deploymentInputs } from "../../facts/state.ts";
import type { ClusterFacts, DeploymentFacts } from "../../facts/types.ts";
import { type Dependency, splitId } from "../../objects.ts";
import { BUNDLE_DEPLOYMENTS, CONTENTS } from "../../read/sources.ts";
import { nudged } from "./bundles.ts";
import { type DeploymentInGroup, type Root, readConditions, waitingSince } from "./root.ts";

const HELM_ERRORS: Partial<Record<AgentError["cause"], string>> = {
  lock: "Helm holds a lock on the release: an earlier operation never finished.",
  ownership: "Helm refuses the release, because one of its objects exists and is not the release's own.",
  timeout: "Helm timed out waiting for the release.",
  invalid: "Helm or the cluster refuses the release's manifests.",
};

function at(placed: DeploymentInGroup): Pick<Root, "object" | "inputs" | "since"> {
  return {
    object: placed.deployment.ref,
    since: waitingSince(placed),
    inputs: waitInputs(placed.deployment),
  };
}

function waitInputs(deployment: DeploymentFacts): Address[] {
  const content = deployment.content
    ? [addressOf(CONTENTS, { name: splitId(deployment.id ?? "").content })]
    : [];
  return [...deploymentInputs(deployment), ...clusterInputs(deployment), ...content];
}

export function agentRoot(
  { ref, lastSeen }: ClusterFacts,
  deployment: DeploymentFacts,
  cause: "agent-offline" | "agent-not-applying",
): Root {
  const offline = lastSeen
    ? `The cluster's agent has not checked in since ${lastSeen}.`
    : "The cluster's agent has never checked in.";
  return {
    object: ref,
    cause,
    message:
      cause === "agent-offline"
        ? offline
        : `The cluster's agent checked in at ${lastSeen}, but neither installs its deployments nor reports an error.`,
    details: { lastSeen: lastSeen ?? null },
    next: [
      { note: "On that cluster, see that fleet-agent is running in cattle-fleet-system, and read its log." },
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
      ? nudged(group, "content-missing", message)
      : { cause: "content-missing" as const, message, next: [look] };
  return {
    ...cause,
    object: group.ref,
    details: { content },
    inputs: [...waitInputs(deployment), ...bundleInputs(group)],
  };
}

export function helmRoot(placed: DeploymentInGroup, { cause }: AgentError): Root {
  const lockAdvice = "On that cluster, find the release with helm list -A --pending, and roll it back.";
  return {
    ...at(placed),
    about: placed.group.ref,
    cause: cause === "lock" ? "helm-lock" : "helm-error",
    message: HELM_ERRORS[cause] ?? "The agent fails to install the release.",
    next: [cause === "lock" ? { note: lockAdvice } : readConditions(placed.deployment.ref)],
  };
}

export function missingDependencyRoot(placed: DeploymentInGroup, { name }: Dependency): Root {
  return {
    ...at(placed),
    about: placed.group.ref,
    cause: "dependency-missing",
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
    cause: "dependency-cycle",
    message: `These Bundles depend on each other: ${members.map(({ deployment }) => deployment.ref.name).join(", ")}.`,
    next: [{ note: "Take one of them out of the other's dependsOn." }],
    inputs: members.map(({ deployment }) => addressOf(BUNDLE_DEPLOYMENTS, deployment.ref)),
  };
}

/** For one that is installed without an error, and that others still wait for. */
export function installedRoot(placed: DeploymentInGroup): Root {
  const { deployment, group } = placed;
  const [cause, message]: [Root["cause"], string] = deployment.isForcedSyncDue
    ? [
        "force-sync-unapplied",
        "A forced sync has reached this deployment, and the agent has not carried it out.",
      ]
    : [
        "dependency-not-ready",
        "It is installed, but its resources are not ready or were modified, and others wait for it.",
      ];
  return { ...at(placed), cause, message, next: [readConditions(deployment.ref)], about: group.ref };
}
