// A cluster whose agent was never installed, has gone silent, or does nothing.

import { CLUSTER_KEY, type Finding, type Step, showMessagesStep, type Wait } from "#analysis/finding.ts";
import { because } from "#analysis/reasons.ts";
import { latest } from "#kube/metadata.ts";
import { addressOf } from "#store/source.ts";
import { type FleetEvidence, isAgentOffline } from "../../facts/state.ts";
import type { ClusterFacts } from "../../facts/types.ts";
import { CLUSTERS } from "../../sources/management.ts";
import { STALL_CAUSES } from "./causes.ts";
import { type Root, stallFinding } from "./root.ts";

export function lookAtAgent({ agentNamespace }: ClusterFacts): Step {
  const where = agentNamespace ? ` in ${agentNamespace}` : "";
  return { note: `On that cluster, see that fleet-agent is running${where}, and read its log.` };
}

export function importRoot({ ref, importFailure, lastSeen, createdAt }: ClusterFacts): Root | undefined {
  return (
    importFailure && {
      object: ref,
      cause: STALL_CAUSES["cluster-not-imported"],
      message: because(
        "Fleet cannot import the cluster, and so cannot install or update its agent",
        importFailure,
      ),
      // Without a check-in no import has ever worked, however often the message has changed.
      since: lastSeen ? importFailure.since : (createdAt ?? importFailure.since),
      isPermanent: importFailure.isPermanent,
      explanation: importFailure,
      next: [
        { note: "See that Fleet's controller can reach the cluster with its kubeconfig Secret." },
        showMessagesStep(ref),
      ],
      inputs: [addressOf(CLUSTERS, ref)],
    }
  );
}

export function offlineRoot(cluster: ClusterFacts): Root {
  const { ref, lastSeen, createdAt, importedAt } = cluster;
  return {
    object: ref,
    cause: STALL_CAUSES["agent-offline"],
    message: lastSeen
      ? `The cluster's agent has not checked in since ${lastSeen}.`
      : `The cluster's agent has ${importedAt ? `not checked in since its import at ${importedAt}` : "never checked in"}.`,
    since: lastSeen ?? latest(createdAt, importedAt),
    details: { lastSeen: lastSeen ?? null },
    next: [lookAtAgent(cluster)],
    inputs: [addressOf(CLUSTERS, ref)],
  };
}

/** For the clusters that no stall names. */
export function checkAgents(
  { facts, now }: FleetEvidence,
  isNamed: (cluster: ClusterFacts) => boolean,
): (Finding | Wait)[] {
  const silent = facts.clusters.filter(
    (one) => isAgentOffline(one, now) && !one.deletingSince && !one.isAgentDisabled && !isNamed(one),
  );
  return silent.map((cluster) => {
    const root = offlineRoot(cluster);
    const { object, cause, since, message, details } = root;
    // A new cluster gets as long for its first check-in as any other for its next.
    if (!isAgentOffline({ ...cluster, lastSeen: since }, now))
      return { object, key: CLUSTER_KEY, cause, since, message };
    return {
      ...stallFinding({ ...root, progress: since }, []),
      code: "agent-offline",
      cause: undefined,
      severity: "warning",
      impact: "Nothing waits on it yet. What Fleet shows of that cluster is as old as the last check-in.",
      evidence: { since, ...details },
    };
  });
}
