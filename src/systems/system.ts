import type { Analyzer, Scope, Settings, TargetType } from "#analysis/analyzer.ts";
import type { Differ } from "#analysis/changes.ts";
import type { Diagnosis } from "#analysis/diagnosis.ts";
import type { EarlySuspects } from "#analysis/early-reads.ts";
import type { Schema } from "#analysis/schemas.ts";
import type { ValuesProvider } from "#analysis/values-provider.ts";
import type { View } from "#analysis/view.ts";
import type { Right } from "#kube/access.ts";
import type { KubeObject, ObjectRef, Resource } from "#kube/objects.ts";
import type { Repairer } from "#repair/plan.ts";
import type { Collector } from "#store/collector.ts";
import type { Reader } from "#store/reader.ts";
import type { Gap, Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";

/** A controller that keeps a hash apart from what it hashes. It declares only the roles that it has. */
export type System<Facts = unknown> = {
  name: string;
  targetTypes?: TargetType[];
  /** Each becomes a flag of every command that scans: a switch, or one that takes a value. */
  options?: Record<string, { describe: string; choices?: readonly string[]; takesName?: boolean }>;
  loader: Loader;
  analyzer: Analyzer<Facts>;
  stored: StoredFacts<Facts>;
  view?: View<Facts>;
  differ: Differ<Facts>;
  repairer?: Repairer<Facts>;
  watcher?: Watcher<Facts>;
  /** For a system whose objects are grouped in workspaces, each with namespaces of its own. */
  workspaces?: {
    /** Where its controller runs by default, and the flag that names another place. */
    controllerNamespace: string;
    controllerFlag: string;
    /** What a workspace's watcher needs there. Never Secrets, which are not the workspace's. */
    controllerRights: Right[];
  };
};

/** What a system reads, and how. */
export type Loader = {
  /** The system is installed if any of these kinds is. One with none runs on every cluster. */
  markers: Resource[];
  /** A dump of these kinds alone is checked too. On a cluster they do not show that the system is installed. */
  dumpMarkers?: Resource[];
  sources: Source[];
  /** What `--downstream` reads on the clusters that it deploys to. */
  downstreamSources?: Source[];
  /** Reads what the scope needs. It may read more: `select` narrows the result. */
  collect(collector: Collector, scope: Scope, settings: Settings): Promise<void>;
  earlySuspects?: EarlySuspects;
  /** Where to suggest `-n` to a user who may not list across the cluster. */
  usualNamespaces?: string[];
  /** What a user of Rancher can ask for, whose reads were forbidden. */
  adviseOnRancher?(refusals: Gap[], namespace: string | undefined): string | undefined;
};

/** How watch mode follows a system. A key is the unit that is checked and repaired together. */
export type Watcher<Facts = unknown> = {
  /** The keys to reconcile when this object changes or goes. */
  keysOf(source: Source, object: KubeObject, store: Store): string[];
  /** Reads what a key needs beyond the watched sources. */
  prepare?(collector: Collector, key: string, options: { settings: Settings; scope: Scope }): Promise<void>;
  /** Where to watch a source under `-n`. A system without this can only be watched across the cluster. */
  namespacesOf?(source: Source, namespace: string, store: Store): string[];
  /** The same for a process that has no store: the other namespaces that `-n` covers. */
  readNamespaces?(reader: Reader, namespace: string): Promise<string[]>;
  /** What alerts about this object are routed by. */
  workspaceOf?(object: ObjectRef, store: Store): string | undefined;
  /** How far the key's commit has come, for the log. */
  rolloutOf?(diagnosis: Diagnosis & { facts: Facts }): Rollout | undefined;
  /** Keys that no change triggers, and that are reconciled at each resync. */
  periodicKeys?: string[];
  /** A key is reconciled only once its objects have been unchanged for this long. */
  debounceMs?: number;
  /** For a system whose values have no other copy. */
  newValuesCache?(): ValuesCache<Facts>;
};

/** One key's part in the rollout of a commit from `source`. `leftBehind` are the clusters that are accepted. */
export type Rollout = { source: ObjectRef; commit: string; isDone: boolean; leftBehind: string[] };

export type ValuesCache<Facts = unknown> = {
  noteOverwritten(object: KubeObject): void;
  noteFacts(key: string, facts: Facts): void;
  /** Called at each resync. */
  expire(): void;
  providerFor(key: string): ValuesProvider;
};

/** How snapshot files keep a system's facts. */
export type StoredFacts<Facts> = {
  /** Checks the facts of a file of any released version, and gives them today's form. */
  schema: Schema<Facts>;
  /** For facts that a file names otherwise than the code does. */
  save?(facts: Facts): unknown;
  /** Leaves out all that the verdicts in scope do not rest on, since a snapshot goes to other people. */
  narrow?(diagnosis: Diagnosis & { facts: Facts }): Facts;
  /** Adds the history that only an earlier snapshot has. */
  withHistory?(facts: Facts, earlier: Facts): Facts;
  addedInVersion2?: string[];
};
