import { type Explanation, explain } from "#analysis/errors/explain.ts";
import { RECORD_SELECTOR } from "#helm/records.ts";
import { latest, slimMetadata } from "#kube/metadata.ts";
import {
  CONFIG_MAP,
  EVENT,
  idOf,
  type KubeObject,
  LEASE,
  NAMESPACE,
  type Name,
  type Resource,
  SECRET,
  type Secret,
} from "#kube/objects.ts";
import { RETRIED_ANNOTATION } from "#repair/write.ts";
import { anything, CONDITIONS, type Fields, POD_TEMPLATE, TEXTS, TIME } from "#store/shape.ts";
import { keeping, METADATA_ONLY, type Source, sourceOf } from "#store/source.ts";
import { specFieldsOf } from "#store/spec-fields.ts";
import { JOB_SOURCES } from "#workloads/sources.ts";
import { APPLIED_ANNOTATION, decodeApplied } from "../../stringdata/applied.ts";
import { ownedKeys, ownersOf, writtenAt } from "../../stringdata/ownership.ts";
import { type StringDataTrace, traceStringData } from "../../stringdata/trace.ts";
import * as helm from "../api/objects.ts";
import { type Job, slimJob } from "./job.ts";

/** A HelmChartConfig has some of these fields. */
const CHART_SPEC = {
  chart: "",
  chartContent: "",
  valuesContent: "",
  values: anything<unknown>(),
  valuesSecrets: [{ name: "", keys: [""], ignoreUpdates: false }],
  targetNamespace: "",
  createNamespace: false,
  repo: "",
  version: "",
  set: anything<unknown>(),
  driver: "",
  bootstrap: false,
  timeout: "",
  repoCA: "",
  failurePolicy: "",
  authSecret: { name: "" },
  dockerRegistrySecret: { name: "" },
};
type ChartSpec = Fields<typeof CHART_SPEC>;

/** An object whose contents go into the Job. `editedAt` needs `managedFields`, which dumps often lack. */
export type Edited = KubeObject & { editedAt?: string };
export type Chart = Edited & { spec: ChartSpec };

/** A Secret, or the ConfigMap that holds the values in era A. */
export type DataObject = Edited & {
  type?: string;
  data?: Record<string, string>;
  trace?: StringDataTrace;
  /** The field through which wrangler last applied its keys. */
  appliedThrough?: "stringData" | "data";
  /** The keys that wrangler was the last to write. */
  appliedKeys?: string[];
  /** When wrangler last changed it. */
  appliedAt?: string;
};

export type JobEvent = KubeObject & { job: Name & { uid?: string }; time?: string; refusal?: Explanation };

const EVENT_SHAPE = { involvedObject: { name: "", uid: "" }, firstTimestamp: TIME, reason: "", message: "" };
type ApiEvent = KubeObject & Fields<typeof EVENT_SHAPE>;

function slimChart(chart: KubeObject & { spec?: ChartSpec }): Chart {
  return {
    metadata: slimMetadata(
      chart,
      (key) =>
        key === helm.UNMANAGED_ANNOTATION || key === RETRIED_ANNOTATION || key === helm.OWNER_ANNOTATION,
    ),
    spec: chart.spec ?? {},
    specFields: specFieldsOf(chart),
    editedAt: writtenAt(chart.metadata, "spec"),
  };
}

function slimSecret(secret: Secret): DataObject {
  const { metadata, type, data } = secret;
  const applied = decodeApplied(metadata.annotations?.[APPLIED_ANNOTATION]);
  const appliers = ownersOf(metadata, "metadata", "annotations", APPLIED_ANNOTATION);
  return {
    metadata: slimMetadata(secret),
    type,
    data,
    editedAt: writtenAt(metadata, "data") ?? writtenAt(metadata, "stringData"),
    trace: traceStringData(secret),
    appliedThrough: (["stringData", "data"] as const).find((field) => applied?.[field]),
    appliedKeys: appliers.flatMap((entry) => ownedKeys(entry, "data")),
    appliedAt: latest(...appliers.map((entry) => entry.time)),
  };
}

export const CHARTS: Source<Chart> = sourceOf(helm.HELM_CHART, {
  essential: true,
  shape: { spec: CHART_SPEC },
  slim: slimChart,
});

export const CONFIGS: Source<Chart> = {
  ...CHARTS,
  what: "helmchartconfigs",
  resource: helm.HELM_CHART_CONFIG,
};

export const JOBS: Source<Job> = sourceOf(helm.JOB, {
  labelSelector: helm.CHART_LABEL,
  essential: true,
  observed: true,
  shape: { spec: { template: POD_TEMPLATE }, status: { conditions: CONDITIONS } },
  slim: slimJob,
});

export const SECRETS: Source<DataObject> = sourceOf(SECRET, {
  essential: true,
  byNameOnly: true,
  shape: { data: TEXTS },
  slim: slimSecret,
});

export const CONFIG_MAPS: Source<DataObject> = sourceOf(CONFIG_MAP, {
  essential: true,
  byNameOnly: true,
  ...keeping({ data: TEXTS }),
});

/** Only wakes watch mode when a values Secret changes. No selector picks those alone, so it takes no data. */
export const APPLIED_SECRETS: Source = sourceOf(SECRET, {
  labelSelector: `${helm.OBJECT_SET}hash`,
  metadataOnly: true,
  slim: ({ metadata: { namespace, name, uid, resourceVersion } }: KubeObject): KubeObject => ({
    metadata: { namespace, name, uid, resourceVersion },
  }),
});

/** A Job's Events outlive it by an hour, which is how one look shows the Jobs that came before. */
export const JOB_EVENTS: Source<JobEvent> = sourceOf(EVENT, {
  fieldSelector: "involvedObject.kind=Job",
  shape: EVENT_SHAPE,
  slim: ({ metadata, involvedObject, firstTimestamp, reason, message }: ApiEvent): JobEvent => ({
    metadata: {
      namespace: metadata.namespace,
      name: metadata.name,
      resourceVersion: metadata.resourceVersion,
    },
    job: { namespace: metadata.namespace, name: involvedObject?.name ?? "", uid: involvedObject?.uid },
    time: firstTimestamp ?? metadata.creationTimestamp,
    refusal: reason === "FailedCreate" ? explain(message, () => ({ names: [], values: [] })) : undefined,
  }),
  groupBy: (event: JobEvent): string => idOf(event.job),
});

function releaseRecords(resource: Resource): Source {
  return sourceOf(resource, {
    what: "helm release records",
    isUnwatched: true,
    labelSelector: RECORD_SELECTOR,
    groupBy: ({ metadata }: KubeObject): string => idOf({ ...metadata, name: metadata.labels?.name ?? "" }),
    ...METADATA_ONLY,
  });
}

/** Helm's release records, by the driver that stores them. Their labels are all that is read. */
export const RELEASE_RECORDS: Record<"secret" | "configmap", Source> = {
  secret: releaseRecords(SECRET),
  configmap: releaseRecords(CONFIG_MAP),
};

export const NAMESPACES: Source = sourceOf(NAMESPACE, { ...METADATA_ONLY, byNameOnly: true });

export const LEASES = sourceOf(LEASE, { byNameOnly: true, ...keeping({ spec: { acquireTime: TIME } }) });

/** Held by the server that runs the controller: in k3s, in RKE2, and on its own. */
export const LEADER_LEASES: Name[] = ["k3s", "rke2", "helm-controller-lock"].map((name) => ({
  namespace: "kube-system",
  name,
}));

export const SOURCES: Source[] = [
  CHARTS,
  CONFIGS,
  JOBS,
  JOB_EVENTS,
  NAMESPACES,
  ...JOB_SOURCES,
  SECRETS,
  APPLIED_SECRETS,
  CONFIG_MAPS,
  LEASES,
  ...Object.values(RELEASE_RECORDS),
];
