// What the walk reads. Kubernetes' `view` role allows all of it but the Nodes.

import { slimMetadata } from "#kube/metadata.ts";
import { DEPLOYMENT, EVENT, type KubeObject, POD, type Resource, resourceOf } from "#kube/objects.ts";
import { anything, type ObjectOf, SELECTOR, type Shape, TEXTS, TIME } from "#store/shape.ts";
import { keeping, type Source, sourceOf } from "#store/source.ts";

const CONDITIONS = [{ type: "", status: "", reason: "", message: "", lastTransitionTime: TIME }];
const ENDED = { exitCode: 0, reason: "", message: "", finishedAt: TIME };
const STATE = { waiting: { reason: "", message: "" }, running: { startedAt: TIME }, terminated: ENDED };
const STATUSES = [{ name: "", ready: false, restartCount: 0, state: STATE, lastState: STATE }];
const QUANTITIES = { "*": anything<string | number>() };
const CONTAINERS = [{ name: "", image: "", resources: { limits: QUANTITIES, requests: QUANTITIES } }];

/** Deployments, StatefulSets, DaemonSets, ReplicaSets and Jobs each have some of these fields. */
const WORKLOAD_SHAPE = {
  spec: { replicas: 0, selector: SELECTOR, template: { metadata: { labels: TEXTS } } },
  status: {
    observedGeneration: 0,
    conditions: CONDITIONS,
    replicas: 0,
    updatedReplicas: 0,
    readyReplicas: 0,
    availableReplicas: 0,
    desiredNumberScheduled: 0,
    updatedNumberScheduled: 0,
    numberAvailable: 0,
  },
};

const POD_SHAPE = {
  spec: {
    nodeName: "",
    initContainers: CONTAINERS,
    containers: CONTAINERS,
    imagePullSecrets: [{ name: "" }],
    volumes: [{ persistentVolumeClaim: { claimName: "" } }],
  },
  status: {
    phase: "",
    reason: "",
    conditions: CONDITIONS,
    initContainerStatuses: STATUSES,
    containerStatuses: STATUSES,
  },
};

const EVENT_SHAPE = {
  reason: "",
  message: "",
  lastTimestamp: TIME,
  eventTime: TIME,
  series: { lastObservedTime: TIME },
};
const CLAIM_SHAPE = { spec: { storageClassName: "" }, status: { phase: "" } };
const NODE_SHAPE = { status: { conditions: CONDITIONS } };
const SERVICE_SHAPE = { spec: { selector: TEXTS } };

export type Workload = ObjectOf<typeof WORKLOAD_SHAPE>;
export type Pod = ObjectOf<typeof POD_SHAPE>;
export type Event = KubeObject & Partial<ObjectOf<typeof EVENT_SHAPE>>;
export type Container = NonNullable<Pod["spec"]["containers"]>[number];
export type ContainerStatus = NonNullable<Pod["status"]["containerStatuses"]>[number];

export const REVISION_ANNOTATION = "deployment.kubernetes.io/revision";

function listed<S extends Record<string, Shape>>(resource: Resource, shape: S): Source<ObjectOf<S>> {
  return sourceOf(resource, { isUnwatched: true, ...keeping(shape, (key) => key === REVISION_ANNOTATION) });
}

function named<S extends Record<string, Shape>>(resource: Resource, shape: S): Source<ObjectOf<S>> {
  return { ...listed(resource, shape), byNameOnly: true };
}

export const WORKLOADS = {
  Deployment: listed(DEPLOYMENT, WORKLOAD_SHAPE),
  StatefulSet: listed(resourceOf("apps/v1", "StatefulSet"), WORKLOAD_SHAPE),
  DaemonSet: listed(resourceOf("apps/v1", "DaemonSet"), WORKLOAD_SHAPE),
  Job: named(resourceOf("batch/v1", "Job"), WORKLOAD_SHAPE),
};
export type WorkloadKind = keyof typeof WORKLOADS;

export const REPLICA_SETS: Source<Workload> = listed(resourceOf("apps/v1", "ReplicaSet"), WORKLOAD_SHAPE);
export const PODS: Source<Pod> = listed(POD, POD_SHAPE);
export const EVENTS: Source<Event> = { ...listed(EVENT, EVENT_SHAPE), fieldSelector: "type=Warning" };
export const CLAIMS = named(resourceOf("v1", "PersistentVolumeClaim"), CLAIM_SHAPE);
export const NODES = named(resourceOf("v1", "Node"), NODE_SHAPE);
export const SERVICES = named(resourceOf("v1", "Service"), SERVICE_SHAPE);

/** It stands for the right to read logs. A log can hold anything, so that right goes with the one on Secrets. */
export const LOGS: Source = sourceOf(POD, {
  what: "logs",
  subresource: "log",
  byNameOnly: true,
  slim: (pod) => ({ metadata: slimMetadata(pod) }),
});

/** What the walk of a Job needs. */
export const JOB_SOURCES: Source[] = [WORKLOADS.Job, PODS, EVENTS, CLAIMS, NODES, LOGS];
export const WALK_SOURCES: Source[] = [
  ...new Set([...JOB_SOURCES, ...Object.values(WORKLOADS), REPLICA_SETS, SERVICES]),
];
