import type { V1PodStatus } from "@kubernetes/client-node";
import { type Explanation, explain } from "#analysis/errors/explain.ts";
import { slimMetadata } from "#kube/metadata.ts";
import type { KubeObject } from "#kube/objects.ts";

/** Why a Job's Pod has not finished. `summary` has only fixed words and numbers. */
export type PodTrouble = Explanation & {
  cause: "unschedulable" | "crashing" | "not-starting";
  summary: string;
};
export type Pod = KubeObject & { trouble?: PodTrouble };

export function slimPod(pod: KubeObject & { status?: V1PodStatus }): Pod {
  return { metadata: slimMetadata(pod), trouble: troubleOf(pod.status ?? {}) };
}

function troubleOf({ phase, conditions, containerStatuses }: V1PodStatus): PodTrouble | undefined {
  if (phase === "Succeeded") return undefined;
  const unscheduled = conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unscheduled)
    return { ...explain(unscheduled.message), cause: "unschedulable", summary: "cannot be scheduled" };
  const { state, lastState, restartCount = 0 } = containerStatuses?.[0] ?? {};
  const ended = state?.terminated ?? lastState?.terminated;
  if (ended?.exitCode) {
    const how = ended.reason === "OOMKilled" ? "runs out of memory" : `exits with code ${ended.exitCode}`;
    return {
      ...explain(ended.message),
      cause: "crashing",
      summary: `${how}, and has restarted ${restartCount} times`,
    };
  }
  const { reason, message } = state?.waiting ?? {};
  return reason
    ? { ...explain(message), cause: "not-starting", summary: `does not start (${reason})` }
    : undefined;
}
