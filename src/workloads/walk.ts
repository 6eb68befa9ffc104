// Follows a workload that is not ready through its ReplicaSet and Pods to the container, and gives one cause.

import { errorNamed, explain, type MaskContextOf } from "#analysis/errors/explain.ts";
import { Sensitive } from "#analysis/sensitive.ts";
import { groupOf, type KubeObject, type Name, type ObjectRef, POD, refOf } from "#kube/objects.ts";
import { formatSelector, matchesSelector } from "#kube/selector.ts";
import type { Reader } from "#store/reader.ts";
import { explanationsIn } from "./containers.ts";
import { lastErrorIn } from "./logs.ts";
import { troubleOfPod } from "./pod.ts";
import { conditionOf, readinessOf } from "./readiness.ts";
import { Reads } from "./reads.ts";
import {
  PODS,
  type Pod,
  REPLICA_SETS,
  REVISION_ANNOTATION,
  SERVICES,
  WORKLOADS,
  type Workload,
  type WorkloadKind,
} from "./sources.ts";
import type { Trouble, Walk } from "./types.ts";

/** The Pods of one workload mostly fail alike, and each costs a request for its Events. */
const MOST_PODS = 3;

export type WalkOptions = {
  /** The input is a dump, which may have left the workload out. */
  isDump?: boolean;
  /** It belongs to the deployment machinery, so its log is searched for the last error. */
  isMachinery?: boolean;
  /** What must be masked in that error. Without it, only the known errors are kept. */
  maskContext?: MaskContextOf;
  /** The user has asked to see an application's own output. */
  showsMessages?: boolean;
};

/** A custom resource can have the same kind as a workload, so the API group counts too, where it is known. */
export function isWalkable({ apiVersion, kind = "" }: { apiVersion?: string; kind?: string }): boolean {
  const resource =
    kind === POD.kind ? POD : Object.hasOwn(WORKLOADS, kind) && WORKLOADS[kind as WorkloadKind].resource;
  return resource && groupOf(apiVersion ?? resource.apiVersion) === groupOf(resource.apiVersion);
}

export async function walk(reader: Reader, object: ObjectRef, options: WalkOptions = {}): Promise<Walk> {
  const walker = new Walker(reader, options);
  return walker.finish(await walker.fromName(refOf(object.kind, object)));
}

/** Walks the workloads in a namespace that have these labels, and that are not ready. */
export async function walkLabelled(
  reader: Reader,
  namespace: string,
  labelSelector: string,
  options: WalkOptions,
): Promise<Walk[]> {
  const found = await listWorkloads(new Reads(reader), namespace, labelSelector);
  const unready = found.filter(([kind, workload]) => readinessOf(kind, workload).state !== "ready");
  return Promise.all(
    unready.slice(0, MOST_PODS).map(([kind, { metadata }]) => walk(reader, refOf(kind, metadata), options)),
  );
}

/** Walks the workload whose Pods a Service selects. Where the Service was not read, it takes the one of that name. */
export async function walkBehind(
  reader: Reader,
  service: Required<Name>,
  options: WalkOptions,
): Promise<Walk | undefined> {
  const reads = new Reads(reader);
  const matchLabels = (await reads.get(SERVICES, service))?.spec.selector;
  const [kind, workload] =
    (await listWorkloads(reads, service.namespace)).find(([, { metadata, spec }]) =>
      matchLabels
        ? matchesSelector({ matchLabels }, spec.template?.metadata?.labels)
        : metadata.name === service.name,
    ) ?? [];
  return kind && workload && walk(reader, refOf(kind, workload.metadata), options);
}

async function listWorkloads(
  reads: Reads,
  namespace: string,
  labelSelector?: string,
): Promise<[WorkloadKind, Workload][]> {
  const lists = (["Deployment", "StatefulSet", "DaemonSet"] as const).map(async (kind) =>
    ((await reads.list(WORKLOADS[kind], { namespace, labelSelector })) ?? []).map(
      (one): [WorkloadKind, Workload] => [kind, one],
    ),
  );
  return (await Promise.all(lists)).flat();
}

class Walker {
  private readonly reads: Reads;

  constructor(
    reader: Reader,
    private readonly options: WalkOptions,
  ) {
    this.reads = new Reads(reader);
  }

  finish(result: Walk): Walk {
    // A dump without the workload was not meant to show it, so nothing is lacking there.
    const unread = result.state === "unread" && this.options.isDump ? [] : this.reads.unread;
    return { ...result, unread: unread.length > 0 ? unread : undefined };
  }

  async fromName(object: ObjectRef): Promise<Walk> {
    const kind = object.kind as WorkloadKind | "Pod";
    const read = await this.reads.get<Workload | Pod>(kind === "Pod" ? PODS : WORKLOADS[kind], object);
    if (!read) return { object, state: read === null && !this.options.isDump ? "missing" : "unread" };
    if (kind !== "Pod") return this.fromWorkload(object, kind, read as Workload);
    const pod = read as Pod;
    const state = isUnready(pod) ? "not-ready" : "ready";
    return { object, state, hasGivenUp: pod.status.phase === "Failed", ...(await this.fromPods([pod])) };
  }

  private async fromWorkload(object: ObjectRef, kind: WorkloadKind, workload: Workload): Promise<Walk> {
    const readiness = readinessOf(kind, workload);
    // The machinery can be ready and still fail at its work, which only its log shows.
    if (readiness.state === "ready" && (!this.options.isMachinery || kind === "Job"))
      return { object, ...readiness };
    const { pods, newest } = await this.podsOf(kind, workload);
    const ofPods = await this.fromPods(pods);
    const trouble =
      ofPods.trouble ?? (readiness.state === "ready" ? undefined : await this.withoutPod(newest, pods));
    return { object, ...readiness, ...ofPods, trouble };
  }

  /** Returns the Pods, newest first, and the object that makes them: for a Deployment, its newest ReplicaSet. */
  private async podsOf(kind: WorkloadKind, workload: Workload): Promise<{ pods: Pod[]; newest: Workload }> {
    const { metadata, spec } = workload;
    const labelSelector = formatSelector(spec.selector ?? {});
    // Without a selector, the list would be of every Pod in the namespace.
    if (!labelSelector) return { pods: [], newest: workload };
    const query = { namespace: metadata.namespace, labelSelector };
    const pods = (await this.reads.list(PODS, query)) ?? [];
    const sets = kind === "Deployment" ? await this.reads.list(REPLICA_SETS, query) : undefined;
    const own = sets?.filter(ownedBy([workload]));
    const revisionOf = (set: Workload): number =>
      Number(set.metadata.annotations?.[REVISION_ANNOTATION] ?? 0);
    const [newest = workload] = own?.toSorted((a, b) => revisionOf(b) - revisionOf(a)) ?? [];
    const owners = kind === "Deployment" ? own : [workload];
    const createdAt = (pod: Pod): string => pod.metadata.creationTimestamp ?? "";
    const kept = owners ? pods.filter(ownedBy(owners)) : pods;
    return { pods: kept.sort((a, b) => createdAt(b).localeCompare(createdAt(a))), newest };
  }

  private async fromPods(pods: Pod[]): Promise<Pick<Walk, "pod" | "trouble" | "log" | "output">> {
    for (const pod of pods.filter(isUnready).slice(0, MOST_PODS)) {
      const trouble = await troubleOfPod(this.reads, pod);
      if (trouble) return { pod: pod.metadata.name, trouble, ...(await this.outputOf(pod, trouble)) };
    }
    const [newest] = pods;
    return newest ? { pod: newest.metadata.name, ...(await this.outputOf(newest)) } : {};
  }

  /** Says why Pods are lacking. A quota or an admission plugin refuses them before they exist. */
  private async withoutPod(maker: Workload, pods: Pod[]): Promise<Trouble | undefined> {
    const failed = conditionOf(maker.status, "Failed", "True");
    if (failed)
      return {
        cause: "job-failed",
        reason: failed.reason?.match(/^\w{1,64}$/)?.[0],
        since: failed.lastTransitionTime,
      };
    const refusal = conditionOf(maker.status, "ReplicaFailure", "True");
    const wanted = maker.spec.replicas ?? maker.status.desiredNumberScheduled ?? 1;
    const isShort = pods.filter(({ status }) => status.phase !== "Failed").length < wanted;
    const [explanation] = refusal
      ? [explain(refusal.message)]
      : isShort
        ? explanationsIn(await this.reads.eventsOf(maker), "FailedCreate")
        : [];
    if (!explanation) return undefined;
    const cause = errorNamed(explanation, "account-missing") ? "account-missing" : "pod-refused";
    return { ...explanation, cause, since: refusal?.lastTransitionTime };
  }

  private async outputOf(pod: Pod, trouble?: Trouble): Promise<Pick<Walk, "log" | "output">> {
    const { isMachinery, showsMessages, maskContext } = this.options;
    const statuses = [...(pod.status.containerStatuses ?? []), ...(pod.status.initContainerStatuses ?? [])];
    const status = statuses.find(({ name }) => name === trouble?.container) ?? statuses[0];
    const { name: container = "", state, lastState } = status ?? {};
    const ended = state?.terminated ?? lastState?.terminated;
    if (!(isMachinery || showsMessages) || !(ended ?? state?.running)) return {};
    const tail = await this.reads.log({ pod: pod.metadata, container, isPrevious: trouble?.hasRestarted });
    if (!isMachinery) return { output: new Sensitive([tail, ended?.message].filter(Boolean).join("\n")) };
    const error = lastErrorIn(tail ?? "") ?? lastErrorIn(ended?.message ?? "");
    return error ? { log: explain(error, maskContext) } : {};
  }
}

function isUnready({ metadata, status }: Pod): boolean {
  // A Pod that is told to go stays for as long as its node is down.
  const isLeaving = metadata.deletionTimestamp && conditionOf(status, "ContainersReady", "False");
  return status.phase !== "Succeeded" && !conditionOf(status, "Ready", "True") && !isLeaving;
}

function ownedBy(owners: KubeObject[]): (object: KubeObject) => boolean {
  const uids = new Set(owners.map(({ metadata }) => metadata.uid));
  return ({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uids.has(uid)) ?? true;
}
