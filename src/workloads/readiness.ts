// Whether a workload is ready, by its own status. The rules are those of kstatus, which Fleet's agent uses.

import { latest } from "#kube/metadata.ts";
import type { Workload, WorkloadKind } from "./sources.ts";
import type { Walk } from "./types.ts";

type Conditions = { conditions?: NonNullable<Workload["status"]["conditions"]> };
type Readiness = Pick<Walk, "state" | "since" | "isDown" | "hasGivenUp" | "isRollingOut">;

export function conditionOf({ conditions }: Conditions, type: string, status: "True" | "False") {
  return conditions?.find((condition) => condition.type === type && condition.status === status);
}

export function readinessOf(kind: WorkloadKind, workload: Workload): Readiness {
  const { metadata, status } = workload;
  if (kind === "Job") {
    const failed = conditionOf(status, "Failed", "True");
    if (conditionOf(status, "Complete", "True")) return { state: "ready" };
    return {
      state: "not-ready",
      since: metadata.creationTimestamp,
      hasGivenUp: Boolean(failed),
      isRollingOut: true,
    };
  }
  const { wanted, updated, available, total } = countsOf(kind, workload);
  const isObserved = (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  const stopped = conditionOf(status, "Progressing", "False");
  if (isObserved && !stopped && updated >= wanted && available >= wanted && total <= wanted) {
    const statusWrites = metadata.managedFields?.filter(({ subresource }) => subresource === "status") ?? [];
    return { state: "ready", since: latest(...statusWrites.map(({ time }) => time)) };
  }
  const progress = conditionOf(status, "Progressing", "True") ?? stopped;
  return {
    state: "not-ready",
    since: conditionOf(status, "Available", "False")?.lastTransitionTime,
    isDown: wanted > 0 && available === 0,
    hasGivenUp: isObserved && stopped?.reason === "ProgressDeadlineExceeded",
    isRollingOut: progress ? progress.reason !== "NewReplicaSetAvailable" : updated < wanted,
  };
}

function countsOf(
  kind: WorkloadKind,
  { spec, status }: Workload,
): Record<"wanted" | "updated" | "available" | "total", number> {
  if (kind === "DaemonSet") {
    const { desiredNumberScheduled: wanted = 0, updatedNumberScheduled = 0, numberAvailable = 0 } = status;
    return { wanted, updated: updatedNumberScheduled, available: numberAvailable, total: wanted };
  }
  const { replicas = 0, updatedReplicas = 0, readyReplicas = 0, availableReplicas = 0 } = status;
  const available = kind === "StatefulSet" ? readyReplicas : availableReplicas;
  return { wanted: spec.replicas ?? 1, updated: updatedReplicas, available, total: replicas };
}
