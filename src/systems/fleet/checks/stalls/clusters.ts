// These checks find a cluster whose agent was never installed, or has gone silent.

import { because } from "#analysis/errors/explain.ts";
import { type AgedMessage, CLUSTER_KEY, type Finding, type Wait, withAge } from "#analysis/finding.ts";
import { showMessagesStep } from "#analysis/step.ts";
import { formatYaml } from "#encoding/yaml.ts";
import { latest } from "#kube/metadata.ts";
import { addressOf } from "#store/source.ts";
import { DAY } from "#support/duration.ts";
import { type FleetEvidence, isAgentOffline } from "../../facts/state.ts";
import type { ClusterFacts } from "../../facts/types.ts";
import { CLUSTERS } from "../../sources/management.ts";
import { agentSteps } from "../cures/downstream.ts";
import { kubeconfigSteps } from "../cures/kubeconfigs.ts";
import { STALL_CAUSES } from "./causes.ts";
import { outageOf } from "./outages.ts";
import { type Root, stallFinding, withWalk } from "./root.ts";

export function importRoot(cluster: ClusterFacts): Root | undefined {
  const { ref, importFailure, lastSeen, createdAt } = cluster;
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
      isRetried: true,
      next: [...kubeconfigSteps(cluster, importFailure), showMessagesStep(ref)],
      inputs: [addressOf(CLUSTERS, ref)],
    }
  );
}

const LONG_DARK_MS: number = 7 * DAY;
const ACCEPTED_FOR_MS: number = 30 * DAY;

function acceptEntryFor({ ref: { name, namespace } }: ClusterFacts, now: number): string {
  const until = new Date(now + ACCEPTED_FOR_MS).toISOString().slice(0, 10);
  return formatYaml([
    { target: `cluster/${name}`, namespace, cause: "agent-offline", reason: "REASON", until },
  ]);
}

function describeSilence({ lastSeen, importedAt }: ClusterFacts, ms: number): AgedMessage {
  if (lastSeen) return withAge("The cluster's agent has not checked in for ", ms, ".");
  return importedAt
    ? withAge("The cluster's agent has not checked in since its import ", ms, " ago.")
    : { message: "The cluster's agent has never checked in." };
}

export function offlineRoot({ facts, now }: FleetEvidence, cluster: ClusterFacts): Root {
  const { ref, lastSeen, createdAt, importedAt } = cluster;
  const since = lastSeen ?? latest(createdAt, importedAt);
  const outage = outageOf(facts, now, cluster);
  const root: Root = {
    object: ref,
    about: outage && { kind: "Workspace", name: ref.namespace ?? "" },
    cause: STALL_CAUSES["agent-offline"],
    ...(outage?.words ?? describeSilence(cluster, now - Date.parse(since ?? ""))),
    since,
    details: { lastSeen: lastSeen ?? null, silentTogether: outage?.size },
    next: agentSteps(cluster),
    acceptEntry: now - Date.parse(since ?? "") > LONG_DARK_MS ? acceptEntryFor(cluster, now) : undefined,
    inputs: [addressOf(CLUSTERS, ref)],
  };
  return withWalk(root, cluster.agent);
}

/** Reports the silent clusters that no stall names. */
export function checkAgents(
  evidence: FleetEvidence,
  isNamed: (cluster: ClusterFacts) => boolean,
): (Finding | Wait)[] {
  const { facts, now } = evidence;
  const silent = facts.clusters.filter(
    (one) => isAgentOffline(one, now) && !one.deletingSince && !one.isAgentDisabled && !isNamed(one),
  );
  return silent.map((cluster) => {
    const root = offlineRoot(evidence, cluster);
    const { object, cause, since, message, details } = root;
    // A new cluster gets as long for its first check-in as any other for its next.
    if (!isAgentOffline({ ...cluster, lastSeen: since }, now))
      return { object, key: CLUSTER_KEY, cause, since, message };
    const finding = stallFinding({ ...root, progress: since }, []);
    return {
      ...finding,
      code: "agent-offline",
      cause: undefined,
      severity: "warning",
      impact:
        "No deployment waits for this agent yet. What Fleet shows of that cluster is as old as the last check-in.",
      evidence: { since, ...details, workloads: finding.evidence.workloads },
    };
  });
}
