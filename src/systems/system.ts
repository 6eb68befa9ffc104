import type { Analyzer, Scope, Settings } from "#analysis/analyzer.ts";
import type { ValuesProvider } from "#analysis/values-provider.ts";
import type { View } from "#analysis/view.ts";
import type { KubeObject, ObjectRef } from "#kube/objects.ts";
import type { Repairer } from "#repair/plan.ts";
import type { Collector } from "#store/collector.ts";
import type { Reader } from "#store/reader.ts";
import type { Gap, Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";

/** A controller that keeps a hash apart from what it hashes. It declares only the roles that it has. */
export type System<Facts = unknown> = {
  name: string;
  analyzer: Analyzer<Facts>;
  view?: View<Facts>;
  repairer?: Repairer<Facts>;
  watcher?: Watcher<Facts>;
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
  /** Keys that no change triggers, and that are reconciled at each resync. */
  periodicKeys?: string[];
  /** A key is reconciled only once its objects have been unchanged for this long. */
  debounceMs?: number;
  /** For a system whose values have no other copy. */
  newValuesCache?(): ValuesCache<Facts>;
};

export type ValuesCache<Facts = unknown> = {
  noteOverwritten(object: KubeObject): void;
  noteFacts(key: string, facts: Facts): void;
  /** Called at each resync. */
  expire(): void;
  providerFor(key: string): ValuesProvider;
};
