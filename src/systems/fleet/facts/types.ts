// What checks and plans know of Fleet. Snapshot files store this shape, so it holds no value outside `Sensitive`.

import type { Sensitive } from "#analysis/sensitive.ts";
import type { Identity } from "#analysis/tracked.ts";
import type { SecretData } from "#analysis/values-provider.ts";
import type { Revision } from "#helm/records.ts";
import type { LastWrite } from "#kube/metadata.ts";
import type { Name, ObjectRef, Secret } from "#kube/objects.ts";
import type { StringDataTrace } from "#systems/stringdata/trace.ts";
import type { Walk } from "#workloads/types.ts";
import type { AgentError, BundleError, Failure } from "../api/conditions.ts";
import type {
  Bundle,
  BundleDeployment,
  Dependency,
  DeployedResource,
  FileFacts,
  GitRepo,
  ResourceLists,
} from "../api/shapes.ts";
import type { RolloutLimits } from "../model/partitions.ts";
import type { Shadowed } from "../model/targeting.ts";
import type { EncodedValues, OptionsData } from "../model/values-hash.ts";
import type { ValuesReference } from "../model/values-sources.ts";
import type { Release } from "../sources/downstream.ts";
import type { LiveObjects } from "../sources/workloads.ts";

export type Presence = "present" | "absent" | "unread";

export type ObjectFacts = Identity & {
  ref: ObjectRef;
  labels?: Record<string, string>;
  lastWrite?: LastWrite;
  /** When anyone but us last wrote more than its status. Unknown in a dump without managed fields. */
  changedAt?: string;
  /** When we last wrote it. */
  repairedAt?: string;
  deletingSince?: string;
  finalizers?: string[];
};

export type SecretFacts = {
  state: Presence;
  /** It is unread because the user said so. Stalls that it could explain are then reported all the same. */
  isSkipped?: boolean;
  /** The hash of what it holds. */
  hash?: string;
  version?: string;
  lastWrite?: LastWrite;
  repairedAt?: string;
  /** Its owner reference names an earlier object of its owner's name. */
  hasStaleOwner?: boolean;
  trace?: StringDataTrace;
};

/**
 * What the deploymentID says of the live values. `refuted` needs a sign that our encoding is right for this
 * object; without one the verdict is `unproven`, which is no fault.
 */
export type Proof = "proven" | "refuted" | "unproven" | "unpromoted" | "regenerating" | "unread";

/** Where proven values were found. `live` is the Secret's own `values`; `none` is an ID made without values. */
export const VALUES_SOURCES = [
  "live",
  "staged",
  "sibling",
  "inline",
  "bundle",
  "release",
  "watch",
  "journal",
  "file",
  "none",
] as const;
export type ValuesSource = (typeof VALUES_SOURCES)[number];

export type ValuesFacts = {
  recordedHash?: string;
  secret: SecretFacts;
  hasLiveValues: boolean;
  /** `values` is full and `stagedValues` empty, as after a swap. Fleet's next pass writes both objects. */
  lacksStagedValues?: boolean;
  proof: Proof;
  /** The options hash of the live values, where it is not the one in the deploymentID. */
  optionsHash?: string;
  /** Absent where no candidate fits the deploymentID. */
  source?: ValuesSource;
  /** `proven` is what the Secret should hold. */
  sensitive?: Sensitive<{ deployment: BundleDeployment; secret?: Secret; proven?: OptionsData }>;
};

/** What the agent makes of a deployment's options. Its error is checked against this before a cure is printed. */
export type InstallFacts = {
  /** The release that it installs. `status.release` is blank after a final error, also while the release runs. */
  release: Required<Name>;
  valuesFrom: ValuesReference[];
  timeoutSeconds?: number;
  /** It downloads a HelmOp's chart or an OCI artifact, with a login that it reads on the management cluster. */
  downloadsFiles?: boolean;
};

export type DeploymentFacts = ObjectFacts & {
  /** `namespace/name` of its Cluster. */
  cluster?: string;
  clusterState: Presence;
  /** Rancher's name for its cluster. */
  displayName?: string;
  /** We have had the agent try its present deploymentID again. */
  wasRetried?: boolean;
  /** Undefined where something that decides it was not read. */
  isTarget?: boolean;
  generation?: number;
  id?: string;
  stagedId?: string;
  appliedId?: string;
  isReady?: boolean;
  isModified?: boolean;
  isPaused?: boolean;
  isOffSchedule?: boolean;
  isWaitingForValues?: boolean;
  /** Its forceSyncGeneration is ahead of the one that the agent reports. */
  isForcedSyncDue?: boolean;
  /** We have asked for a redeploy, and the agent has not answered yet. */
  isRedeployDue?: boolean;
  /** Lost or stale values were repaired, and no redeploy has been asked for since. */
  isRedeployOwed?: boolean;
  /** When its status was last written; without managed fields, when it was created. */
  reportedAt?: string;
  error?: AgentError;
  /** Only where the agent fails. */
  install?: InstallFacts;
  unmet?: Failure;
  /** Only where it is not ready, or modified. */
  unready?: Failure & ResourceLists & { correctsDrift?: boolean };
  /** `namespace/name:revision`. */
  release?: string;
  hasReleaseName?: boolean;
  /** Where its options put the release. */
  namespace?: string;
  keepsResources?: boolean;
  /** With `helm.force` or `correctDrift.force`, Helm replaces objects and does not apply them. */
  replacesObjects?: boolean;
  /** `diff.comparePatches` keeps some edits out of its status. */
  hidesEdits?: boolean;
  /** Of the Content that it waits to install. */
  content?: Presence | "deleting";
  dependsOn?: Dependency[];
  resources?: DeployedResource[];
  values: ValuesFacts;
  /** The values that still hold a template, because its cluster has no labels. */
  unrenderedPaths?: string[];
  /** Absent unless the user asked to have its cluster read. */
  running?: RunningRelease;
  /** Absent unless it is in trouble, or its agent does not look, and its cluster was read. */
  live?: LiveObjects;
};

export type LeaseFacts = {
  name?: Name;
  state: Presence;
  renewedAt?: string;
  durationSeconds?: number;
  /** The Deployment of its controller. That is read only once the Lease has expired. */
  controller?: Walk;
};

/** What a Bundle's status says of its deployments. */
export type SummaryFacts = {
  targeted: number;
  ready: number;
  /** Those that have no deployment yet. */
  pending: number;
  nonReady: (ResourceLists & { cluster: string; state: string; error?: AgentError })[];
};

export type BundleValuesFacts = {
  recordedHash?: string;
  secret: SecretFacts;
  source?: ValuesSource;
  sensitive?: Sensitive<{ bundle: Bundle; secret?: Secret; proven?: SecretData }>;
};

export type BundleFacts = ObjectFacts & {
  /** The controller has got through a pass over this generation. */
  isObserved: boolean;
  isPaused?: boolean;
  isHelmOp: boolean;
  /** The name of the ManagedChart that owns it. */
  managedChart?: string;
  /** Its settings are in fleet.yml, which a new fleet.yaml beside it would replace. */
  hasFleetYml?: boolean;
  files?: FileFacts;
  forceSyncGeneration?: number;
  /** The name of the Content that its resources make. */
  content?: string;
  error?: BundleError;
  /** Every cluster for which its template fails, where `error` names one. */
  templateFailures?: FailingClusters[];
  /** When its Ready condition last changed. */
  reportedAt?: string;
  /** Fleet's status says that an unavailable partition holds back later ones with work to do. */
  holdsPartitions?: boolean;
  /** Of the controller for its shard. */
  lease: LeaseFacts;
  unmet?: Failure;
  summary?: SummaryFacts;
  /** Its targets in words, where Fleet counts no cluster for them. */
  emptyTargets?: string[];
  observedGeneration?: number;
  limits?: RolloutLimits;
  generation?: number;
  /** The targets that have no deployment yet; looked for only while a change waits. */
  newTargets?: string[];
  /** The targets on which its deployment was looked for, and not found. */
  undeployed?: string[];
  /** The functions of its templates whose result differs each time; looked for only if its IDs keep changing. */
  changingFunctions?: string[];
  shadowed?: Shadowed[];
  values: BundleValuesFacts;
};

/** A Bundle with its BundleDeployments: the unit that Fleet reconciles, and that one fault freezes. */
export type BundleGroup = {
  key: string;
  ref: ObjectRef;
  state: Presence;
  bundle?: BundleFacts;
  deployments: DeploymentFacts[];
  /** Nothing that its repairs depend on failed to be read. */
  isComplete?: boolean;
};

export type ClusterFacts = ObjectFacts & {
  isPaused?: boolean;
  lastSeen?: string;
  deploymentNamespace?: string;
  agentNamespace?: string;
  checkinIntervalMs?: number;
  /** The names of its ClusterGroups. */
  groups?: string[];
  importFailure?: Failure;
  /** Fleet installs the agent through it. A cluster that registered itself has none. */
  kubeconfigSecret?: Name;
  /** Its redeployAgentGeneration, and the one that Fleet has carried out. */
  agentGeneration?: number;
  deployedAgentGeneration?: number;
  /** Each import blanks `lastSeen`. */
  importedAt?: string;
  isAgentDisabled?: boolean;
  /** The agent's Deployment. That is read only while the agent is silent, and with `--downstream`. */
  agent?: Walk;
  /** Only while it is not Ready. */
  summary?: SummaryFacts;
  /** How many deployments its status counts. */
  counted?: number;
  /** Not every Bundle that could target it was read. */
  lacksBundles?: boolean;
  unmet?: Failure;
};

/** Of a GitRepo or a HelmOp. */
export type OriginFacts = ObjectFacts & {
  isPaused?: boolean;
  lease?: LeaseFacts;
  /** How many deployments its status counts. */
  counted?: number;
  /** Of a HelmOp: the paths of the fields that its Bundle does not have yet. */
  pendingEdits?: string[];
  /** Of a HelmOp: the chart version or range that it asks for, and the one that Fleet has chosen. */
  chartVersion?: { wanted: string; chosen?: string };
  /** Its Accepted condition. */
  refusal?: Failure;
  pollFailure?: Failure;
  polledAt?: string;
  unmet?: Failure;
  /** The logins that it names, and that do not exist. */
  missingSecrets?: string[];
  gitSecret?: string;
  helmSecret?: string;
  helmSecretForPaths?: string;
};

export type GitRepoFacts = OriginFacts & {
  usesSsh?: boolean;
  /** It follows a branch, or is pinned to a revision. */
  branch?: string;
  revision?: string;
  paths?: string[];
  /** The Bundles whose fleet.yaml can be told from the GitRepo's spec, and where that file is. */
  fleetYamls?: { bundle: string; file: string }[];
  targetNamespace?: string;
  helmRepoURLRegex?: string;
  /** Its job has failed on a chart repository that this pattern does not match, and so was sent no login. */
  isChartUrlUnmatched?: boolean;
  /** Of all its Bundles, where all were looked for. */
  bundleNames?: string[];
  /** A commit that a webhook has announced, and that Fleet is not at. */
  webhook?: { commit: string; since?: string };
  /** We have forced a sync for its present commit. */
  wasRetried?: boolean;
  commit?: string;
  /** The newest that a poll has seen. */
  polledCommit?: string;
  pollingIntervalMs?: number;
  isObserved: boolean;
  forceSyncGeneration: number;
  /** The forced sync that the controller has started. */
  startedSyncGeneration: number;
  /** When its job last started, failed or ended. */
  jobChangedAt?: string;
  hasFailedJob: boolean;
  jobStatus?: string;
  jobName?: string;
  /** It is read only while the commit has not reached the Bundles. */
  job?: Walk;
  jobFailure?: Failure;
  sensitive?: Sensitive<GitRepo>;
};

/** An options Secret without a BundleDeployment. */
export type StraySecretFacts = ObjectFacts & {
  hasOwner: boolean;
  version?: string;
  sensitive?: Sensitive<Secret>;
};

export type FleetFacts = {
  isDump: boolean;
  /** Nothing that was needed failed to be read. */
  isComplete: boolean;
  /** The user asked to have the releases of some clusters read. */
  readsReleases?: boolean;
  /** The controller's image tag, such as v0.16.1. */
  release?: string;
  groups: BundleGroup[];
  clusters: ClusterFacts[];
  gitRepos: GitRepoFacts[];
  helmOps: OriginFacts[];
  clusterGroups?: ObjectFacts[];
  systemNamespace?: string;
  straySecrets: StraySecretFacts[];
  /** The cluster namespaces whose BundleDeployments were all read; null for every one. */
  wholeNamespaces: string[] | null;
};

export type DifferenceCause =
  "no-values" | "other-values" | "values-removed" | "values-from-changed" | "changed-outside-fleet";

export type Difference = {
  cause: DifferenceCause;
  paths: string[];
  pathCount: number;
  /** The deployment means no values at all. Given none, Helm reuses the last ones, so no redeploy helps. */
  meansNone?: boolean;
  /** Why the agent could not install it again, such as "Secret apps/db is gone". */
  sourceProblem?: string;
  /** Set where Fleet follows a change of the sources by itself. `since` is when that was made. */
  copiedSource?: { since?: string };
  /** It was changed with server-side apply. An agent with Helm 4 then fails on the fields that `helm` now owns. */
  mayConflict?: boolean;
  /** Another BundleDeployment, which has the same release name. */
  installedBy?: string;
};

export type RunningRelease = {
  /**
   * `unsettled`: its newest revision is not the deployed one. `unapplied`: the deployment is not applied, or has
   * changed since the release was read. `unproven`: there are no proven values to compare it with.
   */
  state: "verified" | "differs" | "missing" | "unsettled" | "unapplied" | "unproven" | "unread";
  /** Why it is `unread`. */
  failure?: string;
  route?: Release["route"];
  newest?: Revision;
  deployedRevision?: number;
  /** The one that the deployed revision was installed for. */
  commit?: string;
  difference?: Difference;
  /** How the deployed revision was applied, which Helm 4 repeats for the next. */
  isServerSide?: boolean;
  /** Why the newest revision has failed. */
  attempt?: AgentError;
  /** The field managers that own what Fleet reports as modified. */
  editors?: string[];
  /** How long Helm may wait for its resources. */
  timeoutMs?: number;
  /** Changes with anything that the comparison rests on. */
  version?: string;
  sensitive?: Sensitive<EncodedValues>;
};

export type FailingClusters = { reason: string; clusters: string[] };

export const SOURCE_NAMES: Record<ValuesSource, string> = {
  live: "the Secret itself",
  staged: "the Secret's stagedValues",
  sibling: "another deployment of the Bundle",
  inline: "the deployment's inline values",
  bundle: "the Bundle's values",
  release: "the release that the cluster runs",
  watch: "what the watch saw earlier",
  journal: "an earlier heal's journal",
  file: "the file given",
  none: "no values at all",
};
