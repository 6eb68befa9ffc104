// Stalls at the agent: a BundleDeployment that should be installed, and is not.
import { type Step, targetWords } from "../../../../doctor/finding.ts";
import { idOf } from "../../../../kube/objects.ts";
import { matchesSelector } from "../../../../kube/selector.ts";
import { latest } from "../../../../snapshot/metadata.ts";
import { type Address, addressOf } from "../../../../snapshot/source.ts";
import { MINUTE } from "../../../../support/duration.ts";
import type { ClusterFacts, DeploymentFacts, Family } from "../../facts.ts";
import type { AgentError } from "../../messages.ts";
import { type Dependency, LABEL, splitId } from "../../objects.ts";
import { CONTENTS, DEPLOYMENTS } from "../../sources.ts";
import {
  basisOfBundle,
  basisOfCluster,
  basisOfDeployment,
  type FleetEvidence,
  faultOf,
  hasUnreadSecret,
} from "../../state.ts";
import { nudged } from "./bundles.ts";
import { type Root, readConditions } from "./root.ts";

/** Agents check in every 15 minutes by default. */
const OFFLINE_AFTER_MS: number = 20 * MINUTE;

const HELM_ERRORS: Partial<Record<AgentError["cause"], string>> = {
  lock: "Helm holds a lock on the release: an earlier operation never finished.",
  ownership: "Helm refuses the release, because one of its objects exists and is not the release's own.",
  timeout: "Helm timed out waiting for the release.",
  invalid: "Helm or the cluster refuses the release's manifests.",
};

export type Placed = { deployment: DeploymentFacts; family: Family };

/** The agent has something to do for it. A pause or a schedule is the user's wish. */
export function isBehind(deployment: DeploymentFacts): boolean {
  const { id, appliedId, error, isForcedSyncDue } = deployment;
  return (
    Boolean(id) &&
    !isHeldOnPurpose(deployment) &&
    (id !== appliedId || Boolean(error) || Boolean(isForcedSyncDue))
  );
}

function isHeldOnPurpose({ isPaused, isOffSchedule, deletingSince }: DeploymentFacts): boolean {
  return Boolean(isPaused || isOffSchedule || deletingSince);
}

/** When the present wait began, or later: the estimate never makes a wait look longer than it is. */
export function waitingSince({ deployment, family }: Placed): string | undefined {
  const { changedAt, repairedAt, reportedAt, error, id, appliedId, lastWrite, values } = deployment;
  // An agent that retries keeps rewriting the status, so then only the last change of the spec counts.
  const isRetrying = error && id !== appliedId && lastWrite;
  const activity = isRetrying ? undefined : (error?.since ?? reportedAt);
  return latest(changedAt ?? family.bundle?.reportedAt, repairedAt, values.secret.repairedAt, activity);
}

/** Follows a waiting deployment down to what it waits for. */
export class RootFinder {
  private readonly clusters: Map<string, ClusterFacts>;
  private neighbours: Map<string | undefined, Placed[]> | undefined;

  constructor(
    private readonly evidence: FleetEvidence,
    private readonly placed: Placed[],
    /** Deployments whose trouble another finding names. */
    private readonly explained: Set<string>,
  ) {
    this.clusters = new Map(evidence.facts.clusters.map((cluster) => [idOf(cluster.ref), cluster]));
  }

  /** Undefined where it has a finding of its own, or waits on purpose. */
  rootOf(placed: Placed, chain: Placed[] = []): Root | undefined {
    const { deployment, family } = placed;
    if (this.isExplained(placed)) return undefined;
    const cluster = this.clusters.get(deployment.cluster ?? "");
    if (
      cluster &&
      !(this.evidence.now - Date.parse(cluster.lastSeen ?? "") < OFFLINE_AFTER_MS) &&
      isBehind(deployment)
    ) {
      return agentRoot(cluster, deployment, "agent-offline");
    }
    if (deployment.error?.cause === "dependency") return this.dependencyRoot(placed, chain);
    if (
      deployment.content === "absent" ||
      deployment.content === "deleting" ||
      deployment.error?.cause === "content"
    )
      return contentRoot(placed);
    if (deployment.error) return helmRoot(placed, deployment.error);
    if (deployment.id !== deployment.appliedId)
      return cluster && agentRoot(cluster, deployment, "agent-not-applying");
    const [cause, message] = deployment.isForcedSyncDue
      ? [
          "force-sync-unapplied",
          "A forced sync has reached this deployment, and the agent has not carried it out.",
        ]
      : [
          "not-ready",
          "It is installed, but its resources are not ready or were modified, and others wait for it.",
        ];
    return { ...at(placed), cause, message, next: [readConditions(deployment.ref)], about: family.ref };
  }

  private isExplained({ deployment, family }: Placed): boolean {
    const { values, isWaitingForValues, error, ref } = deployment;
    return (
      isHeldOnPurpose(deployment) ||
      Boolean(faultOf(deployment) || isWaitingForValues || family.bundle?.deletingSince) ||
      values.proof === "regenerating" ||
      error?.cause === "values" ||
      // The agent gives up on a bad Secret without a word in the status.
      (hasUnreadSecret(deployment) && !error) ||
      this.explained.has(idOf(ref))
    );
  }

  private dependencyRoot(placed: Placed, chain: Placed[]): Root | undefined {
    const { deployment } = placed;
    if (chain.includes(placed)) return cycleRoot(chain.slice(chain.indexOf(placed)));
    const neighbours = this.neighboursOf(deployment);
    if (!neighbours) return undefined;
    for (const dependency of deployment.dependsOn?.filter(({ name, selector }) => name || selector) ?? []) {
      const named = neighbours.filter((other) => isNamedBy(dependency, deployment, other.deployment));
      if (named.length === 0) return missingDependencyRoot(placed, dependency);
      const unready = named.find((other) => !satisfies(other.deployment, dependency));
      // One that a rollout limit holds back is reported with its own Bundle.
      if (unready && stateOf(unready.deployment) !== "OutOfSync")
        return this.rootOf(unready, [...chain, placed]);
    }
    return undefined;
  }

  /** The deployments of the same cluster, if all of them were read. */
  private neighboursOf({ ref }: DeploymentFacts): Placed[] | undefined {
    const { wholeNamespaces } = this.evidence.facts;
    if (wholeNamespaces && !wholeNamespaces.includes(ref.namespace ?? "")) return undefined;
    this.neighbours ??= Map.groupBy(this.placed, (other) => other.deployment.ref.namespace);
    return this.neighbours.get(ref.namespace);
  }
}

function satisfies(deployment: DeploymentFacts, { acceptedStates }: Dependency): boolean {
  return (acceptedStates?.length ? acceptedStates : ["Ready"]).includes(stateOf(deployment));
}

function isNamedBy(
  { name, selector = {} }: Dependency,
  dependent: DeploymentFacts,
  { labels = {} }: DeploymentFacts,
): boolean {
  const hasName =
    labels[LABEL.bundle] === name && labels[LABEL.workspace] === dependent.labels?.[LABEL.workspace];
  return (!name || hasName) && matchesSelector(selector, labels);
}

/** GetDeploymentState in internal/cmd/controller/summary. */
export function stateOf({
  id = "",
  stagedId = "",
  appliedId = "",
  error,
  isReady,
  isModified,
}: DeploymentFacts): string {
  if (appliedId !== id) return error ? "ErrApplied" : "WaitApplied";
  if (!isReady) return "NotReady";
  if (id !== stagedId) return "OutOfSync";
  return isModified ? "Modified" : "Ready";
}

function at(placed: Placed): Pick<Root, "object" | "basis" | "since"> {
  return {
    object: placed.deployment.ref,
    since: waitingSince(placed),
    basis: basisOfWait(placed.deployment),
  };
}

function basisOfWait(deployment: DeploymentFacts): Address[] {
  const content = deployment.content
    ? [addressOf(CONTENTS, { name: splitId(deployment.id ?? "").content })]
    : [];
  return [...basisOfDeployment(deployment), ...basisOfCluster(deployment), ...content];
}

function agentRoot(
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
    basis: basisOfWait(deployment),
  };
}

function contentRoot({ deployment, family }: Placed): Root {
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
    !isDeleting && family.bundle?.content === content
      ? nudged(family, "content-missing", message)
      : { cause: "content-missing", message, next: [look] };
  return {
    ...cause,
    object: family.ref,
    details: { content },
    basis: [...basisOfWait(deployment), ...basisOfBundle(family)],
  };
}

function helmRoot(placed: Placed, { cause }: AgentError): Root {
  const lockAdvice = "On that cluster, find the release with helm list -A --pending, and roll it back.";
  return {
    ...at(placed),
    about: placed.family.ref,
    cause: cause === "lock" ? "helm-lock" : "helm-error",
    message: HELM_ERRORS[cause] ?? "The agent fails to install the release.",
    next: [cause === "lock" ? { note: lockAdvice } : readConditions(placed.deployment.ref)],
  };
}

function missingDependencyRoot(placed: Placed, { name }: Dependency): Root {
  return {
    ...at(placed),
    about: placed.family.ref,
    cause: "dependency-missing",
    message: `It depends on ${name ? `Bundle ${name}` : "a label selector"}, which has no deployment on this cluster.`,
    next: [
      {
        note: "Correct dependsOn in fleet.yaml, or make the dependency target this cluster.",
        kubectl: ["fleetdoctor", "inspect", ...targetWords(placed.family.ref)],
      },
    ],
  };
}

function cycleRoot(cycle: Placed[]): Root {
  // Every member of the cycle must arrive at the same root.
  const members = cycle.toSorted((a, b) => (a.deployment.ref.name < b.deployment.ref.name ? -1 : 1));
  const [first] = members as [Placed];
  return {
    ...at(first),
    about: first.family.ref,
    cause: "dependency-cycle",
    message: `These Bundles depend on each other: ${members.map(({ deployment }) => deployment.ref.name).join(", ")}.`,
    next: [{ note: "Take one of them out of the other's dependsOn." }],
    basis: members.map(({ deployment }) => addressOf(DEPLOYMENTS, deployment.ref)),
  };
}
