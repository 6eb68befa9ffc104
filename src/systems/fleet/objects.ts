// Fleet's objects, as far as we read them: pkg/apis/fleet.cattle.io/v1alpha1.

import type { JsonMap } from "#encoding/json.ts";
import { describeRef, type KubeObject, type Name, type Resource, refOf, resourceOf } from "#kube/objects.ts";
import {
  anything,
  CONDITIONS,
  type Fields,
  MAP,
  type ObjectOf,
  SELECTOR,
  TEXTS,
  TIME,
  withOthers,
} from "#store/shape.ts";

const fleetResource = (kind: string): Resource => resourceOf("fleet.cattle.io/v1alpha1", kind);

export const BUNDLE: Resource = fleetResource("Bundle");
export const BUNDLE_DEPLOYMENT: Resource = fleetResource("BundleDeployment");
export const CLUSTER: Resource = fleetResource("Cluster");
export const CLUSTER_GROUP: Resource = fleetResource("ClusterGroup");
export const CONTENT: Resource = fleetResource("Content");
export const GIT_REPO: Resource = fleetResource("GitRepo");
export const HELM_OP: Resource = fleetResource("HelmOp");
/** Rancher's own, which makes a Bundle. */
export const MANAGED_CHART: Resource = resourceOf("management.cattle.io/v3", "ManagedChart");
export const NAMESPACE_MAPPING: Resource = fleetResource("BundleNamespaceMapping");

export const LABEL = {
  bundle: "fleet.cattle.io/bundle-name",
  workspace: "fleet.cattle.io/bundle-namespace",
  cluster: "fleet.cattle.io/cluster",
  clusterWorkspace: "fleet.cattle.io/cluster-namespace",
  commit: "fleet.cattle.io/commit",
  content: "fleet.cattle.io/content-name",
  displayName: "management.cattle.io/cluster-display-name",

  managed: "fleet.cattle.io/managed",
  rancherId: "management.cattle.io/cluster-name",
  repo: "fleet.cattle.io/repo-name",
  shard: "fleet.cattle.io/shard-ref",
} as const;

export const BUNDLE_FINALIZER = "fleet.cattle.io/bundle-finalizer";
export const OPTIONS_SECRET_TYPE = "fleet.cattle.io/bundle-deployment/v1alpha1";
export const VALUES_SECRET_TYPE = "fleet.cattle.io/bundle-values/v1alpha1";
/** The key of a Bundle's own values in its Secret; the other keys are named after its targets. */
export const BUNDLE_VALUES_KEY = "values.yaml";
export const DEFAULT_SYSTEM_NAMESPACE = "cattle-fleet-system";
/** Of the controller's Deployment, and of its ConfigMap. */
export const CONTROLLER_NAME = "fleet-controller";

/** Stands where a deploymentID names its Content, while a BundleDeployment waits to be regenerated. */
export const REGENERATE_MARKER = "fleetdoctor-regenerate";

/** Left by the repair of lost or stale values, on the first object that it writes: the release may have them. */
export const UNVERIFIED_ANNOTATION = "fleetdoctor/release-unverified";
/** On a BundleDeployment: which of those notes a redeploy, or a look at the release, has dealt with. */
export const REDEPLOYED_ANNOTATION = "fleetdoctor/redeployed-for";

const KEY_REF = { name: "", namespace: "", key: "" };
const OPTIONS = withOthers({
  defaultNamespace: "",
  namespace: "",
  serviceAccount: "",
  helm: withOthers({
    values: MAP as JsonMap | null,
    templateValues: TEXTS,
    disablePreProcess: false,
    releaseName: "",
    timeoutSeconds: 0,
    valuesFrom: [{ configMapKeyRef: KEY_REF, secretKeyRef: KEY_REF }],
  }),
  correctDrift: { force: false },
  diff: { comparePatches: [MAP] },
  downstreamResources: [{ kind: "", name: "" }],
  forceSyncGeneration: 0,
  namespaceLabels: TEXTS,
  namespaceAnnotations: TEXTS,
});
export const MATCHER = {
  name: "",
  clusterName: "",
  clusterSelector: SELECTOR,
  clusterGroup: "",
  clusterGroupSelector: SELECTOR,
};
const TARGET = withOthers({ ...MATCHER, ...OPTIONS, doNotDeploy: false });
const FILE = { name: "", content: "", encoding: "" };
const DEPENDENCY = { name: "", selector: SELECTOR, acceptedStates: [""] };
const LIMIT = anything<Limit>();
const STRATEGY = {
  maxUnavailable: LIMIT,
  maxUnavailablePartitions: LIMIT,
  autoPartitionSize: LIMIT,
  autoPartitionThreshold: 0,
  partitions: [{ ...MATCHER, maxUnavailable: LIMIT }],
};

const RESOURCE = { apiVersion: "", kind: "", namespace: "", name: "" };
const RESOURCE_STATUS = {
  ...RESOURCE,
  summary: { message: [""] },
  missing: false,
  exist: false,
  delete: false,
};
const RESOURCE_STATUSES = { nonReadyStatus: [RESOURCE_STATUS], modifiedStatus: [RESOURCE_STATUS] };
const SUMMARY = {
  desiredReady: 0,
  ready: 0,
  waitApplied: 0,
  outOfSync: 0,
  /** Targets that have no deployment yet. */
  pending: 0,
  /** Ten at most. Each `name` is a Cluster's `namespace/name`. */
  nonReadyResources: [{ name: "", bundleState: "", message: "", ...RESOURCE_STATUSES }],
};

export const BUNDLE_SHAPE = {
  spec: withOthers({
    ...OPTIONS,
    valuesHash: "",
    paused: false,
    contentsId: "",
    helmOpOptions: MAP,
    resources: [FILE],
    targets: [TARGET],
    targetRestrictions: [MATCHER],
    targetCustomizationMode: "",
    rolloutStrategy: STRATEGY,
    dependsOn: [DEPENDENCY],
  }),
  status: {
    observedGeneration: 0,
    conditions: CONDITIONS,
    resourcesSha256Sum: "",
    unavailablePartitions: 0,
    maxUnavailablePartitions: 0,
    partitions: [{ unavailable: 0, maxUnavailable: 0, summary: SUMMARY }],
    display: { readyClusters: "" },
    summary: SUMMARY,
  },
};

export const BUNDLE_DEPLOYMENT_SHAPE = {
  spec: {
    deploymentID: "",
    stagedDeploymentID: "",
    valuesHash: "",
    options: OPTIONS,
    stagedOptions: OPTIONS,
    paused: false,
    offSchedule: false,
    waitingForValues: false,
    dependsOn: [DEPENDENCY],
    correctDrift: { enabled: false },
    ociContents: false,
    helmChartOptions: MAP,
  },
  status: {
    appliedDeploymentID: "",
    /** `namespace/name:revision`. */
    release: "",
    ready: false,
    nonModified: false,
    syncGeneration: 0,
    conditions: CONDITIONS,
    resources: [RESOURCE],
    ...RESOURCE_STATUSES,
  },
};

export const CLUSTER_SHAPE = {
  spec: {
    paused: false,
    templateValues: MAP,
    clientID: "",
    kubeConfigSecret: "",
    kubeConfigSecretNamespace: "",
  },
  status: { namespace: "", agent: { lastSeen: TIME, namespace: "" }, conditions: CONDITIONS },
};

/** What a GitRepo and a HelmOp have in common. Bundles are made from either. */
export const ORIGIN_SHAPE = {
  spec: {
    paused: false,
    disablePolling: false,
    clientSecretName: "",
    helmSecretName: "",
    helmSecretNameForPaths: "",
  },
  status: { lastPollingTriggered: TIME, conditions: CONDITIONS },
};

export const GIT_REPO_SHAPE = {
  spec: { ...ORIGIN_SHAPE.spec, forceSyncGeneration: 0, pollingInterval: "" },
  status: {
    ...ORIGIN_SHAPE.status,
    commit: "",
    pollingCommit: "",
    webhookCommit: "",
    /** kstatus of its latest job: InProgress, Current, Failed or Terminating. */
    gitJobStatus: "",
    observedGeneration: 0,
    updateGeneration: 0,
  },
};

export const CLUSTER_GROUP_SHAPE = { spec: { selector: SELECTOR } };

export type Limit = number | string;
export type KeyRef = Fields<typeof KEY_REF>;
export type Options = Fields<typeof OPTIONS>;
export type ClusterMatcher = Fields<typeof MATCHER>;
export type BundleTarget = Fields<typeof TARGET>;
export type BundleResource = Fields<typeof FILE>;
export type Dependency = Fields<typeof DEPENDENCY>;
export type RolloutStrategy = Fields<typeof STRATEGY>;
export type DeployedResource = Fields<typeof RESOURCE>;
export type ResourceStatus = Fields<typeof RESOURCE_STATUS>;
export type ResourceStatuses = Fields<typeof RESOURCE_STATUSES>;
export type BundleSummary = Fields<typeof SUMMARY>;
export type Bundle = ObjectOf<typeof BUNDLE_SHAPE>;
export type Cluster = ObjectOf<typeof CLUSTER_SHAPE>;
export type ClusterGroup = ObjectOf<typeof CLUSTER_GROUP_SHAPE>;
export type Origin = ObjectOf<typeof ORIGIN_SHAPE>;
export type GitRepo = ObjectOf<typeof GIT_REPO_SHAPE>;

export type TroubledResource = Omit<DeployedResource, "apiVersion"> & { reasons: string[] };
export type ResourceLists = { nonReady?: TroubledResource[]; modified?: TroubledResource[] };
export type BundleDeployment = ObjectOf<typeof BUNDLE_DEPLOYMENT_SHAPE> & {
  spec: { options: Options; stagedOptions: Options };
  status: { troubled?: ResourceLists };
};

/** The Bundle that a BundleDeployment belongs to. One without the labels has no workspace. */
export function bundleNameOf({ metadata }: KubeObject): Name {
  return {
    namespace: metadata.labels?.[LABEL.workspace],
    name: metadata.labels?.[LABEL.bundle] ?? metadata.name,
  };
}

export function clusterNameOf({ metadata }: KubeObject): Name | undefined {
  const { [LABEL.cluster]: name, [LABEL.clusterWorkspace]: namespace } = metadata.labels ?? {};
  return name && namespace ? { namespace, name } : undefined;
}

export function credentialsOf({ metadata: { namespace }, spec }: Origin): Name[] {
  const names = [spec.clientSecretName, spec.helmSecretNameForPaths || spec.helmSecretName];
  return names.flatMap((name) => (name ? { namespace, name } : []));
}

/** A deploymentID is `<Content name>:<options hash>`. */
export function splitId(id: string): { content: string; optionsHash: string } {
  const colon = id.lastIndexOf(":");
  return { content: id.slice(0, Math.max(0, colon)), optionsHash: id.slice(colon + 1) };
}

/** The labels or annotations that Fleet passes on: wrangler's CleanAnnotationsForExport, plus some prefixes. */
export function exported(
  entries: Record<string, string> = {},
  keptPrefixes: string[] = [],
): Record<string, string> {
  const isKept = (key: string): boolean =>
    isExported(key) || keptPrefixes.some((prefix) => key.startsWith(prefix));
  return Object.fromEntries(Object.entries(entries).filter(([key]) => isKept(key)));
}

export function isExported(key: string): boolean {
  return !key.startsWith("kubectl.kubernetes.io/") && !key.includes("cattle.io/");
}

/** The controller has got through a pass over this generation. */
export function isObserved({ metadata, status }: Bundle | GitRepo): boolean {
  return (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

/** A Content is named after the digest of its files, cut to fit a label. */
export function contentNameOf(digest: string): string {
  return `s-${digest}`.slice(0, 63);
}

/** The Content that the agent still has to install. OCI and HelmOp Bundles have none. */
export function contentAwaitedBy({ spec, status }: BundleDeployment): Name | undefined {
  if (!spec.deploymentID || spec.deploymentID === status.appliedDeploymentID) return undefined;
  const { content } = splitId(spec.deploymentID);
  return spec.ociContents || spec.helmChartOptions || !/^s-[\da-f]+$/.test(content)
    ? undefined
    : { name: content };
}

/** A BundleDeployment's `status.release`. */
export function parseRelease(release: string = ""): (Name & { revision: number }) | undefined {
  const [, namespace, name = "", revision] = /^([^/]+)\/([^:]+):(\d+)$/.exec(release) ?? [];
  return namespace ? { namespace, name, revision: Number(revision) } : undefined;
}

/** The inverse of `idOf`. */
export function parseId(id: string): Name {
  const slash = id.indexOf("/");
  return slash < 0 ? { name: id } : { namespace: id.slice(0, slash), name: id.slice(slash + 1) };
}

export function describeResource({ kind = "", namespace, name = "" }: DeployedResource): string {
  return describeRef(refOf(kind, { namespace, name }));
}
