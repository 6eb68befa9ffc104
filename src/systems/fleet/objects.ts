// Fleet's objects, as far as we read them: pkg/apis/fleet.cattle.io/v1alpha1.
import type { JsonMap } from "#encoding/json.ts";
import type { Condition, KubeObject, Name, Resource } from "#kube/objects.ts";
import type { LabelSelector } from "#kube/selector.ts";

function fleetResource(kind: string): Resource {
  return { apiVersion: "fleet.cattle.io/v1alpha1", kind, plural: `${kind.toLowerCase()}s` };
}

export const BUNDLE: Resource = fleetResource("Bundle");
export const BUNDLE_DEPLOYMENT: Resource = fleetResource("BundleDeployment");
export const CLUSTER: Resource = fleetResource("Cluster");
export const CLUSTER_GROUP: Resource = fleetResource("ClusterGroup");
export const CONTENT: Resource = fleetResource("Content");
export const GIT_REPO: Resource = fleetResource("GitRepo");
export const HELM_OP: Resource = fleetResource("HelmOp");
export const NAMESPACE_MAPPING: Resource = fleetResource("BundleNamespaceMapping");

export const LABEL = {
  bundle: "fleet.cattle.io/bundle-name",
  workspace: "fleet.cattle.io/bundle-namespace",
  cluster: "fleet.cattle.io/cluster",
  clusterWorkspace: "fleet.cattle.io/cluster-namespace",
  commit: "fleet.cattle.io/commit",
  content: "fleet.cattle.io/content-name",
  displayName: "management.cattle.io/cluster-display-name",
  helmOp: "fleet.cattle.io/fleet-helm-name",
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

export type KeyRef = { name?: string; namespace?: string; key?: string };

export type Options = JsonMap & {
  defaultNamespace?: string;
  namespace?: string;
  helm?: JsonMap & {
    values?: JsonMap | null;
    templateValues?: Record<string, string>;
    disablePreProcess?: boolean;
    releaseName?: string;
    timeoutSeconds?: number;
    valuesFrom?: { configMapKeyRef?: KeyRef; secretKeyRef?: KeyRef }[];
  };
  correctDrift?: { force?: boolean };
  downstreamResources?: { kind?: string; name?: string }[];
  forceSyncGeneration?: number;
  namespaceLabels?: Record<string, string>;
  namespaceAnnotations?: Record<string, string>;
};

export type ClusterMatcher = {
  name?: string;
  clusterName?: string;
  clusterSelector?: LabelSelector;
  clusterGroup?: string;
  clusterGroupSelector?: LabelSelector;
};

export type BundleTarget = ClusterMatcher & Options & { doNotDeploy?: boolean };
export type Limit = number | string;

export type RolloutStrategy = {
  maxUnavailable?: Limit;
  maxUnavailablePartitions?: Limit;
  autoPartitionSize?: Limit;
  autoPartitionThreshold?: number;
  partitions?: (ClusterMatcher & { maxUnavailable?: Limit })[];
};

export type BundleResource = { name?: string; content?: string; encoding?: string };
export type PartitionStatus = {
  name?: string;
  unavailable?: number;
  maxUnavailable?: number;
  summary?: { waitApplied?: number; outOfSync?: number; pending?: number };
};

export type TroubledResource = { kind?: string; namespace?: string; name?: string; reasons: string[] };
export type ResourceLists = { nonReady?: TroubledResource[]; modified?: TroubledResource[] };

export type BundleSummary = {
  desiredReady?: number;
  ready?: number;
  /** Targets that have no deployment yet. */
  pending?: number;
  /** Ten at most. Each `name` is a Cluster's `namespace/name`. */
  nonReadyResources?: { name?: string; bundleState?: string; message?: string }[];
};

export type Bundle = KubeObject & {
  spec: Options & {
    valuesHash?: string;
    paused?: boolean;
    contentsId?: string;
    helmOpOptions?: JsonMap;
    resources?: BundleResource[];
    targets?: BundleTarget[];
    targetRestrictions?: ClusterMatcher[];
    targetCustomizationMode?: string;
    rolloutStrategy?: RolloutStrategy;
    dependsOn?: Dependency[];
  };
  status: {
    observedGeneration?: number;
    conditions?: Condition[];
    resourcesSha256Sum?: string;
    unavailablePartitions?: number;
    maxUnavailablePartitions?: number;
    partitions?: PartitionStatus[];
    summary?: BundleSummary;
    display?: { readyClusters?: string };
  };
};

export type Dependency = { name?: string; selector?: LabelSelector; acceptedStates?: string[] };
export type DeployedResource = { apiVersion?: string; kind?: string; namespace?: string; name?: string };

export type BundleDeployment = KubeObject & {
  spec: {
    deploymentID?: string;
    stagedDeploymentID?: string;
    valuesHash?: string;
    options: Options;
    stagedOptions: Options;
    paused?: boolean;
    offSchedule?: boolean;
    waitingForValues?: boolean;
    dependsOn?: Dependency[];
    correctDrift?: { enabled?: boolean };
    ociContents?: boolean;
    helmChartOptions?: JsonMap;
  };
  status: {
    appliedDeploymentID?: string;
    /** `namespace/name:revision`. */
    release?: string;
    ready?: boolean;
    nonModified?: boolean;
    syncGeneration?: number;
    conditions?: Condition[];
    resources?: DeployedResource[];
    troubled?: ResourceLists;
  };
};

export type Cluster = KubeObject & {
  spec: {
    paused?: boolean;
    templateValues?: JsonMap;
    clientID?: string;
    kubeConfigSecret?: string;
    kubeConfigSecretNamespace?: string;
  };
  status: {
    namespace?: string;
    agent?: { lastSeen?: string | null; namespace?: string };
    conditions?: Condition[];
  };
};

export type ClusterGroup = KubeObject & { spec: { selector?: LabelSelector } };
export type NamespaceMapping = KubeObject & {
  bundleSelector?: LabelSelector;
  namespaceSelector?: LabelSelector;
};

/** What Bundles are made from: a GitRepo or a HelmOp. */
export type Origin = KubeObject & {
  spec: {
    paused?: boolean;
    disablePolling?: boolean;
    clientSecretName?: string;
    helmSecretName?: string;
    helmSecretNameForPaths?: string;
  };
  status: { lastPollingTriggered?: string | null; conditions?: Condition[] };
};

export type GitRepo = Origin & {
  spec: { forceSyncGeneration?: number; pollingInterval?: string };
  status: {
    commit?: string;
    pollingCommit?: string;
    webhookCommit?: string;
    /** kstatus of its latest job: InProgress, Current, Failed or Terminating. */
    gitJobStatus?: string;
    observedGeneration?: number;
    updateGeneration?: number;
  };
};

export type Lease = KubeObject & { spec: { renewTime?: string; leaseDurationSeconds?: number } };
export type ControllerDeployment = KubeObject & { image?: string };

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
