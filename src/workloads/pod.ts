// Why one Pod is not ready: it has no node, its node is down, or a container or a volume is in trouble.

import { errorNamed, explain } from "#analysis/errors/explain.ts";
import { containerTrouble, explanationsIn, quantityOf } from "./containers.ts";
import { conditionOf } from "./readiness.ts";
import type { Reads } from "./reads.ts";
import { CLAIMS, type Event, NODES, type Pod } from "./sources.ts";
import type { Trouble } from "./types.ts";

/** A Pod seldom has more, and one is enough to say why it waits. */
const MOST_CLAIMS = 5;

export async function troubleOfPod(reads: Reads, pod: Pod): Promise<Trouble | undefined> {
  const { metadata, status } = pod;
  const unscheduled = conditionOf(status, "PodScheduled", "False");
  const trouble = unscheduled
    ? await schedulingTrouble(reads, pod, unscheduled.message)
    : await nodeTrouble(reads, pod);
  const since =
    (unscheduled ?? conditionOf(status, "Ready", "False"))?.lastTransitionTime ?? metadata.creationTimestamp;
  return trouble && { since, ...trouble, pod: metadata.name };
}

async function schedulingTrouble(reads: Reads, pod: Pod, message: string = ""): Promise<Trouble> {
  // What follows is the scheduler's search for Pods to preempt, which repeats the reasons.
  const explanation = explain(message.split("preemption: ")[0]);
  if (errorNamed(explanation, "claim-unbound")) return claimTrouble(reads, pod);
  const { lacking = "" } = errorNamed(explanation, "insufficient")?.parts ?? {};
  const asking = pod.spec.containers?.filter(({ resources }) => resources?.requests?.[lacking]) ?? [];
  const amount = asking.length === 1 ? quantityOf(asking[0]?.resources?.requests?.[lacking]) : undefined;
  return { ...explanation, cause: "unschedulable", amount };
}

async function claimTrouble(reads: Reads, { metadata: { namespace }, spec }: Pod): Promise<Trouble> {
  const names = (spec.volumes ?? []).flatMap(
    ({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? [],
  );
  for (const name of names.slice(0, MOST_CLAIMS)) {
    const claim = await reads.get(CLAIMS, { namespace, name });
    if (claim === null) return { cause: "claim-pending", claim: name, reason: "NotFound" };
    if (!claim || claim.status.phase === "Bound") continue;
    const [explanation] = explanationsIn(await reads.eventsOf(claim), "ProvisioningFailed", "FailedBinding");
    return { ...explanation, cause: "claim-pending", claim: name, storageClass: claim.spec.storageClassName };
  }
  return { cause: "claim-pending", claim: names.length === 1 ? names[0] : undefined };
}

/** The Node is read only where the containers show nothing, because the `view` role may not read it. */
async function nodeTrouble(reads: Reads, pod: Pod): Promise<Trouble | undefined> {
  const events = await reads.eventsOf(pod);
  const node = pod.spec.nodeName;
  const own = containerTrouble(pod, events);
  if (own || !node) return own;
  const read = await reads.get(NODES, { name: node });
  const ready = read?.status.conditions?.find(({ type }) => type === "Ready");
  const isDown = read
    ? ready !== undefined && ready.status !== "True"
    : wasMarkedByNodeController(pod, events);
  return isDown ? { cause: "node-not-ready", node } : undefined;
}

/** The node controller marks a Pod as not ready, and leaves the state of its containers as the kubelet last gave it. */
function wasMarkedByNodeController({ status }: Pod, events: Event[]): boolean {
  return (
    events.some(({ reason }) => reason === "NodeNotReady") && !conditionOf(status, "ContainersReady", "False")
  );
}
