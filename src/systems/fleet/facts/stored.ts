// How snapshot files keep Fleet's facts.

import * as v from "valibot";
import type { ErrorName, KnownError } from "#analysis/errors/catalogue.ts";
import type { Entries } from "#analysis/schemas.ts";
import {
  EXPLANATION_FIELDS,
  FLAG,
  fieldsOfType,
  LABELS,
  LAST_WRITE,
  LIST,
  MAYBE_TIME,
  MILLISECONDS,
  NAME_FIELDS,
  NUMBER,
  REF,
  REVISION_FIELDS,
  renameKeys,
  sensitive,
  TEXT,
} from "#analysis/schemas.ts";
import { IDENTITY_FIELDS } from "#analysis/tracked.ts";
import type { JsonMap } from "#encoding/json.ts";
import { TRACE } from "#systems/stringdata/trace.ts";
import { MAYBE_WALK, WALK } from "#workloads/types.ts";
import type { StoredFacts } from "../../system.ts";
import type { AgentError, BundleError, Failure } from "../api/conditions.ts";
import type { FileFacts, ResourceLists } from "../api/shapes.ts";
import type { RolloutLimits } from "../model/partitions.ts";
import type { LiveObjects } from "../sources/workloads.ts";
import { narrow } from "./narrow.ts";
import type {
  BundleFacts,
  BundleGroup,
  BundleValuesFacts,
  ClusterFacts,
  DeploymentFacts,
  Difference,
  FleetFacts,
  GitRepoFacts,
  InstallFacts,
  LeaseFacts,
  ObjectFacts,
  OriginFacts,
  RunningRelease,
  SecretFacts,
  StraySecretFacts,
  SummaryFacts,
  ValuesFacts,
} from "./types.ts";
import { VALUES_SOURCES } from "./types.ts";

// Files keep the names of format version 1.
const GROUPS = { groups: "families" };
const SEALED = { sensitive: "sealed" };

const PRESENCE = v.picklist(["present", "absent", "unread"]);
const MAYBE_LIST = v.optional(LIST);
const DATA = v.optional(v.record(v.string(), v.string()));
const KUBE_OBJECT = { metadata: v.looseObject({ name: v.string() }) };
const WITH_SPEC = v.looseObject({ ...KUBE_OBJECT, spec: v.looseObject({}), status: v.looseObject({}) });
const SECRET_OBJECT = v.looseObject({ ...KUBE_OBJECT, data: DATA });
const RESOURCE_FIELDS = { kind: TEXT, namespace: TEXT, name: TEXT };
const TROUBLED = v.optional(
  v.array(v.looseObject({ ...RESOURCE_FIELDS, apiVersion: TEXT, reasons: LIST, pointers: MAYBE_LIST })),
);
const RESOURCE_LISTS: Entries<ResourceLists> = { nonReady: TROUBLED, modified: TROUBLED };

const FAILURE_FIELDS: Entries<Failure> = {
  ...EXPLANATION_FIELDS,
  type: TEXT,
  since: MAYBE_TIME,
  isPermanent: FLAG,
};
const FAILURE = v.optional(fieldsOfType<Failure>(FAILURE_FIELDS));

/** Before version 4 an agent's error had a `cause` too. Those that are not here are told by the error's `known`. */
const ERROR_OF_CAUSE: Map<string, ErrorName> = new Map([
  ["values", "hash-mismatch"],
  ["dependency", "dependency"],
  ["content", "content-missing"],
  ["checksum", "content-checksum"],
  ["lock", "lock"],
  ["ownership", "not-owned"],
  ["conflict", "conflict"],
  ["timeout", "wait-timeout"],
  ["invalid", "invalid-field"],
]);

type OldAgentError = AgentError & { cause?: string; claimed?: KnownError["parts"] };

function migratedAgentError({ cause = "", claimed = {}, ...error }: OldAgentError): AgentError {
  const name = ERROR_OF_CAUSE.get(cause);
  const [known] = error.errors ?? [];
  // These two causes were also given to errors that `known` names better.
  const isVague = cause === "timeout" || cause === "invalid";
  const isKnown = known && !["unknown", "request-timeout"].includes(known.name);
  return !name || (isVague && isKnown)
    ? error
    : { ...error, errors: [{ name, parts: { ...known?.parts, ...claimed } }] };
}

const AGENT_ERROR = v.optional(
  v.pipe(
    fieldsOfType<OldAgentError>({
      ...EXPLANATION_FIELDS,
      since: MAYBE_TIME,
      isFinal: FLAG,
      cause: TEXT,
      claimed: LABELS,
    }),
    v.transform(migratedAgentError),
  ),
);

const INSTALL = fieldsOfType<InstallFacts>({
  release: v.looseObject({ namespace: v.string(), name: v.string() }),
  valuesFrom: v.array(v.looseObject({ object: REF, key: v.string(), isCopied: v.boolean() })),
  timeoutSeconds: NUMBER,
  downloadsFiles: FLAG,
});

const LIVE = fieldsOfType<LiveObjects>({
  workloads: v.array(WALK),
  missing: v.optional(v.array(REF)),
  change: v.optional(v.looseObject({ object: REF, commit: v.string(), previous: v.string() })),
});

const FILES = fieldsOfType<FileFacts>({
  besideChart: MAYBE_LIST,
  unrendered: MAYBE_LIST,
  ownSources: v.optional(v.array(v.looseObject({ kind: v.string(), name: v.string(), file: v.string() }))),
});

const OBJECT: Entries<ObjectFacts> = {
  ...IDENTITY_FIELDS,
  ref: REF,
  labels: LABELS,
  lastWrite: LAST_WRITE,
  changedAt: MAYBE_TIME,
  repairedAt: MAYBE_TIME,
  deletingSince: MAYBE_TIME,
  finalizers: MAYBE_LIST,
};

const SECRET_FACTS = fieldsOfType<SecretFacts>({
  state: PRESENCE,
  isSkipped: FLAG,
  hash: TEXT,
  version: TEXT,
  lastWrite: LAST_WRITE,
  repairedAt: MAYBE_TIME,
  hasStaleOwner: FLAG,
  trace: v.optional(TRACE),
});

const SOURCE = v.optional(v.picklist(VALUES_SOURCES));

const VALUES = fieldsOfType<ValuesFacts>(
  {
    recordedHash: TEXT,
    secret: SECRET_FACTS,
    hasLiveValues: v.boolean(),
    lacksStagedValues: FLAG,
    proof: v.picklist(["proven", "refuted", "unproven", "unpromoted", "regenerating", "unread"]),
    optionsHash: TEXT,
    source: SOURCE,
    sensitive: sensitive(
      v.looseObject({ deployment: WITH_SPEC, secret: v.optional(SECRET_OBJECT), proven: DATA }),
    ),
  },
  SEALED,
);

const DIFFERENCE = fieldsOfType<Difference>({
  cause: v.picklist([
    "no-values",
    "other-values",
    "values-removed",
    "values-from-changed",
    "changed-outside-fleet",
  ]),
  paths: LIST,
  pathCount: v.number(),
  meansNone: FLAG,
  sourceProblem: TEXT,
  copiedSource: v.optional(v.looseObject({ since: MAYBE_TIME })),
  mayConflict: FLAG,
  installedBy: TEXT,
});

const RUNNING = v.pipe(
  fieldsOfType<RunningRelease>({
    state: v.picklist(["verified", "differs", "missing", "unsettled", "unapplied", "unproven", "unread"]),
    failure: TEXT,
    route: v.optional(v.looseObject({ description: v.string(), context: TEXT, isFile: v.boolean() })),
    newest: v.optional(v.looseObject(REVISION_FIELDS)),
    deployedRevision: NUMBER,
    commit: TEXT,
    difference: v.optional(DIFFERENCE),
    isServerSide: FLAG,
    attempt: AGENT_ERROR,
    editors: MAYBE_LIST,
    timeoutMs: MILLISECONDS,
    version: TEXT,
    sensitive: sensitive(v.string()),
  }),
  v.check(({ state, newest }) => state !== "unsettled" || newest !== undefined),
  v.check(({ state, difference }) => (state === "differs") === (difference !== undefined)),
);

const SELECTOR_FIELDS = v.looseObject({
  matchLabels: LABELS,
  matchExpressions: v.optional(
    v.array(v.looseObject({ key: v.string(), operator: v.string(), values: MAYBE_LIST })),
  ),
});

const DEPLOYMENT_FACTS = fieldsOfType<DeploymentFacts>({
  ...OBJECT,
  cluster: TEXT,
  clusterState: PRESENCE,
  displayName: TEXT,
  wasRetried: FLAG,
  isTarget: FLAG,
  generation: NUMBER,
  id: TEXT,
  stagedId: TEXT,
  appliedId: TEXT,
  isReady: FLAG,
  isModified: FLAG,
  isPaused: FLAG,
  isOffSchedule: FLAG,
  isWaitingForValues: FLAG,
  isForcedSyncDue: FLAG,
  isRedeployDue: FLAG,
  isRedeployOwed: FLAG,
  reportedAt: MAYBE_TIME,
  error: AGENT_ERROR,
  install: v.optional(INSTALL),
  unmet: FAILURE,
  unready: v.optional(v.looseObject({ ...FAILURE_FIELDS, ...RESOURCE_LISTS, correctsDrift: FLAG })),
  release: TEXT,
  hasReleaseName: FLAG,
  namespace: TEXT,
  keepsResources: FLAG,
  replacesObjects: FLAG,
  hidesEdits: FLAG,
  content: v.optional(v.union([PRESENCE, v.literal("deleting")])),
  dependsOn: v.optional(
    v.array(v.looseObject({ name: TEXT, selector: v.optional(SELECTOR_FIELDS), acceptedStates: MAYBE_LIST })),
  ),
  resources: v.optional(v.array(v.looseObject({ ...RESOURCE_FIELDS, apiVersion: TEXT }))),
  values: VALUES,
  running: v.optional(RUNNING),
  live: v.optional(LIVE),
  unrenderedPaths: MAYBE_LIST,
});

const LEASE_FACTS = fieldsOfType<LeaseFacts>({
  name: v.optional(v.looseObject(NAME_FIELDS)),
  state: PRESENCE,
  renewedAt: MAYBE_TIME,
  durationSeconds: NUMBER,
  controller: MAYBE_WALK,
});

const SUMMARY = fieldsOfType<SummaryFacts>({
  targeted: v.number(),
  ready: v.number(),
  pending: v.number(),
  nonReady: v.array(
    v.looseObject({ ...RESOURCE_LISTS, cluster: v.string(), state: v.string(), error: AGENT_ERROR }),
  ),
});

const LIMITS = fieldsOfType<RolloutLimits>({
  maxUnavailable: v.number(),
  maxUnavailablePartitions: v.number(),
  partitions: v.array(v.looseObject({ name: v.string(), maxUnavailable: v.number(), clusters: LIST })),
  isUncertain: FLAG,
  reached: NUMBER,
});

const BUNDLE_FACTS = fieldsOfType<BundleFacts>({
  ...OBJECT,
  isObserved: v.boolean(),
  isPaused: FLAG,
  isHelmOp: v.boolean(),
  managedChart: TEXT,
  hasFleetYml: FLAG,
  files: v.optional(FILES),
  forceSyncGeneration: NUMBER,
  content: TEXT,
  error: v.optional(
    fieldsOfType<BundleError>({
      ...EXPLANATION_FIELDS,
      cause: v.picklist(["hash-mismatch", "secret-missing", "template", "other"]),
      since: MAYBE_TIME,
      subject: TEXT,
    }),
  ),
  templateFailures: v.optional(v.array(v.looseObject({ reason: v.string(), clusters: LIST }))),
  reportedAt: MAYBE_TIME,
  holdsPartitions: FLAG,
  lease: LEASE_FACTS,
  unmet: FAILURE,
  summary: v.optional(SUMMARY),
  emptyTargets: MAYBE_LIST,
  observedGeneration: NUMBER,
  limits: v.optional(LIMITS),
  generation: NUMBER,
  newTargets: MAYBE_LIST,
  undeployed: MAYBE_LIST,
  changingFunctions: MAYBE_LIST,
  shadowed: v.optional(v.array(v.looseObject({ name: v.string(), by: LIST, clusters: LIST }))),
  values: fieldsOfType<BundleValuesFacts>(
    {
      recordedHash: TEXT,
      secret: SECRET_FACTS,
      source: SOURCE,
      sensitive: sensitive(
        v.looseObject({ bundle: WITH_SPEC, secret: v.optional(SECRET_OBJECT), proven: DATA }),
      ),
    },
    SEALED,
  ),
});

const GROUP = fieldsOfType<BundleGroup>({
  key: v.string(),
  ref: REF,
  state: PRESENCE,
  bundle: v.optional(BUNDLE_FACTS),
  deployments: v.array(DEPLOYMENT_FACTS),
  isComplete: FLAG,
});

const CLUSTER_FACTS = fieldsOfType<ClusterFacts>({
  ...OBJECT,
  isPaused: FLAG,
  lastSeen: MAYBE_TIME,
  deploymentNamespace: TEXT,
  agentNamespace: TEXT,
  checkinIntervalMs: MILLISECONDS,
  groups: MAYBE_LIST,
  importFailure: FAILURE,
  kubeconfigSecret: v.optional(v.looseObject(NAME_FIELDS)),
  agentGeneration: NUMBER,
  deployedAgentGeneration: NUMBER,
  importedAt: MAYBE_TIME,
  isAgentDisabled: FLAG,
  agent: MAYBE_WALK,
  summary: v.optional(SUMMARY),
  counted: NUMBER,
  lacksBundles: FLAG,
  unmet: FAILURE,
});

const ORIGIN: Entries<OriginFacts> = {
  ...OBJECT,
  isPaused: FLAG,
  lease: v.optional(LEASE_FACTS),
  refusal: FAILURE,
  pollFailure: FAILURE,
  polledAt: MAYBE_TIME,
  unmet: FAILURE,
  missingSecrets: MAYBE_LIST,
  gitSecret: TEXT,
  helmSecret: TEXT,
  helmSecretForPaths: TEXT,
  counted: NUMBER,
  pendingEdits: MAYBE_LIST,
  chartVersion: v.optional(v.looseObject({ wanted: v.string(), chosen: TEXT })),
};

const GIT_REPO_FACTS = v.pipe(
  fieldsOfType<GitRepoFacts & { pollingFailsSince?: string }>(
    {
      ...ORIGIN,
      usesSsh: FLAG,
      branch: TEXT,
      revision: TEXT,
      paths: MAYBE_LIST,
      fleetYamls: v.optional(v.array(v.looseObject({ bundle: v.string(), file: v.string() }))),
      targetNamespace: TEXT,
      helmRepoURLRegex: TEXT,
      isChartUrlUnmatched: FLAG,
      bundleNames: MAYBE_LIST,
      webhook: v.optional(v.looseObject({ commit: v.string(), since: MAYBE_TIME })),
      wasRetried: FLAG,
      commit: TEXT,
      polledCommit: TEXT,
      pollingIntervalMs: MILLISECONDS,
      isObserved: v.boolean(),
      forceSyncGeneration: v.number(),
      startedSyncGeneration: v.number(),
      jobChangedAt: MAYBE_TIME,
      hasFailedJob: v.boolean(),
      jobStatus: TEXT,
      jobName: TEXT,
      job: MAYBE_WALK,
      jobFailure: FAILURE,
      sensitive: sensitive(WITH_SPEC),
      pollingFailsSince: MAYBE_TIME,
    },
    SEALED,
  ),
  // Version 1 kept only the time of a failing poll.
  v.transform(({ pollingFailsSince: since, ...repo }) =>
    since ? { ...repo, pollFailure: { since } } : repo,
  ),
);

const STRAY_SECRET = fieldsOfType<StraySecretFacts>(
  { ...OBJECT, hasOwner: v.boolean(), version: TEXT, sensitive: sensitive(SECRET_OBJECT) },
  SEALED,
);

function save(facts: FleetFacts): unknown {
  const sealed = (holder: object): JsonMap => renameKeys(holder, SEALED);
  const owner = (one: BundleFacts | DeploymentFacts): JsonMap => ({ ...one, values: sealed(one.values) });
  const groups = facts.groups.map(({ bundle, deployments, ...group }) => ({
    ...group,
    bundle: bundle && owner(bundle),
    deployments: deployments.map(owner),
  }));
  return renameKeys(
    { ...facts, groups, gitRepos: facts.gitRepos.map(sealed), straySecrets: facts.straySecrets.map(sealed) },
    GROUPS,
  );
}

export const STORED: StoredFacts<FleetFacts> = {
  schema: fieldsOfType<FleetFacts>(
    {
      isDump: v.boolean(),
      isComplete: v.boolean(),
      readsReleases: FLAG,
      release: TEXT,
      groups: v.array(GROUP),
      clusters: v.array(CLUSTER_FACTS),
      gitRepos: v.array(GIT_REPO_FACTS),
      helmOps: v.array(fieldsOfType<OriginFacts>(ORIGIN)),
      clusterGroups: v.optional(v.array(fieldsOfType<ObjectFacts>(OBJECT))),
      systemNamespace: TEXT,
      straySecrets: v.array(STRAY_SECRET),
      wholeNamespaces: v.nullable(LIST),
    },
    GROUPS,
  ),
  save,
  narrow,
  addedInVersion2: ["the conditions of Fleet's objects", "unready and modified resources"],
};
