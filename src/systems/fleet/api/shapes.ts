// Fleet's objects, as far as we read them: pkg/apis/fleet.cattle.io/v1alpha1.

import type { JsonMap } from "#encoding/json.ts";
import type { KubeObject } from "#kube/objects.ts";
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
  /** A JSON merge patch, from the live object to the one that the release has. */
  patch: "",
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
    agentNamespace: "",
    kubeConfigSecret: "",
    kubeConfigSecretNamespace: "",
    redeployAgentGeneration: 0,
  },
  status: {
    namespace: "",
    agent: { lastSeen: TIME, namespace: "" },
    agentDeployedGeneration: 0,
    conditions: CONDITIONS,
    summary: SUMMARY,
  },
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
  status: { lastPollingTriggered: TIME, conditions: CONDITIONS, summary: { desiredReady: 0 } },
};

export const GIT_REPO_SHAPE = {
  spec: {
    ...ORIGIN_SHAPE.spec,
    forceSyncGeneration: 0,
    pollingInterval: "",
    repo: "",
    branch: "",
    revision: "",
    paths: [""],
    bundles: [{ base: "", options: "" }],
    helmRepoURLRegex: "",
    targetNamespace: "",
    targets: [MATCHER],
  },
  status: {
    ...ORIGIN_SHAPE.status,
    commit: "",
    pollingCommit: "",
    webhookCommit: "",
    lastWebhookTime: TIME,
    /** kstatus of its latest job. That is Current for one that is complete, still running or gone. */
    gitJobStatus: "",
    observedGeneration: 0,
    updateGeneration: 0,
  },
};

/** Its spec holds a whole Bundle's. */
export const HELM_OP_SHAPE = {
  ...ORIGIN_SHAPE,
  spec: withOthers({ ...BUNDLE_SHAPE.spec, ...ORIGIN_SHAPE.spec }),
  status: { ...ORIGIN_SHAPE.status, version: "" },
};

export const CLUSTER_GROUP_SHAPE = { spec: { selector: SELECTOR } };

export const POLICY_SHAPE = {
  requireServiceAccount: false,
  allowedServiceAccounts: [""],
  gitRepo: { defaultServiceAccount: "", allowedClientSecretNames: [""], allowedRepoPatterns: [""] },
  helmOp: {
    defaultServiceAccount: "",
    allowedHelmSecretNames: [""],
    allowedHelmRepoPatterns: [""],
    allowedChartPatterns: [""],
  },
};
export type Policy = KubeObject & Fields<typeof POLICY_SHAPE>;
export const NAMESPACE_MAPPING_SHAPE = { bundleSelector: SELECTOR, namespaceSelector: SELECTOR };

export type NamespaceMapping = ObjectOf<typeof NAMESPACE_MAPPING_SHAPE>;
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
export type Bundle = ObjectOf<typeof BUNDLE_SHAPE> & {
  fileNames?: string[];
  /** What its chart's templates pass to `fail` and `required`. */
  chartMessages?: string[];
  files?: FileFacts;
};
export type FileFacts = {
  /** The manifests that the agent passes over, because it installs only the chart. */
  besideChart?: string[];
  /** The manifests that use Helm's template syntax, in a Bundle that has no chart. */
  unrendered?: string[];
  /** The sources of `helm.valuesFrom` that only the Bundle itself would create. */
  ownSources?: { kind: string; name: string; file: string }[];
};
export type Cluster = ObjectOf<typeof CLUSTER_SHAPE>;
export type ClusterGroup = ObjectOf<typeof CLUSTER_GROUP_SHAPE>;
export type Origin = ObjectOf<typeof ORIGIN_SHAPE>;
export type HelmOp = ObjectOf<typeof HELM_OP_SHAPE>;
export type GitRepo = ObjectOf<typeof GIT_REPO_SHAPE>;

/** `pointers` are the JSON pointers of the fields that were changed. */
export type TroubledResource = DeployedResource & { reasons: string[]; pointers?: string[] };
export type ResourceLists = { nonReady?: TroubledResource[]; modified?: TroubledResource[] };
export type BundleDeployment = ObjectOf<typeof BUNDLE_DEPLOYMENT_SHAPE> & {
  spec: { options: Options; stagedOptions: Options };
  status: { troubled?: ResourceLists };
};
