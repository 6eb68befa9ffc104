import { idOf, type KubeObject, type Name } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import type { Address, FailedRead, Gap, Read, Source } from "./source.ts";

/** Enough to show a burst of replacements, and bounded for a watch that runs for months. */
const HISTORY_LENGTH = 64;
const EVERYWHERE = "";

/** `absent` is the server's word that there is no such object; `unknown` is a read that failed. */
type Entry = KubeObject | "absent" | "unknown";

class Table {
  namespace: string | null | undefined;
  readonly entries: Map<string, Entry> = new Map();
  readonly groups: Map<string, Set<string>> = new Map();
  readonly history: Map<string, KubeObject[]> = new Map();
  readonly listedNamespaces: Set<string> = new Set();
  readonly failedReads: Map<string, FailedRead> = new Map();
}

/**
 * The objects that were read, and what could not be. It keeps "not there" apart from "not looked at".
 * A store made over a base sees the base's objects under its own, and leaves the base unchanged.
 */
export class Store {
  private readonly tables: Map<Source, Table> = new Map();

  constructor(
    /** A dump holds whatever its maker thought of, so absence from it proves less. */
    readonly origin: "cluster" | "dump",
    readonly base?: Store,
  ) {}

  get<T extends KubeObject>(source: Source<T>, name: Name): T | undefined {
    const entry = this.entry(source, idOf(name));
    return typeof entry === "object" ? (entry as T) : undefined;
  }

  list<T extends KubeObject>(source: Source<T>): T[] {
    return this.resolve(source, (table) => table.entries.keys());
  }

  /** The objects for which the source's `groupBy` gives this key. */
  group<T extends KubeObject>(source: Source<T>, key: string): T[] {
    const members = this.resolve(source, (table) => table.groups.get(key) ?? []);
    return this.base ? members.filter((object) => source.groupBy?.(object) === key) : members;
  }

  /** Every key that `groupBy` gives, and perhaps some whose group has since emptied. */
  groupKeys(source: Source): string[] {
    return [...(this.base?.groupKeys(source) ?? []), ...this.table(source).groups.keys()];
  }

  /** Of an `observed` source: each object that has had this name, oldest first, the present one too. */
  history<T extends KubeObject>(source: Source<T>, name: Name): T[] {
    const own = this.table(source).history.get(idOf(name)) as T[] | undefined;
    return own ?? this.base?.history(source, name) ?? [];
  }

  /** True only if we looked where the object would be, and it was not there. */
  isAbsent(source: Source, name: Name): boolean {
    const entry = this.entry(source, idOf(name));
    return entry === "absent" || (entry === undefined && this.wasListed(source, name.namespace));
  }

  /** Whether the source was listed whole: in this namespace, or with none given, everywhere. */
  wasListed(source: Source, namespace: string = EVERYWHERE): boolean {
    const { listedNamespaces } = this.table(source);
    if (listedNamespaces.has(EVERYWHERE) || listedNamespaces.has(namespace)) return true;
    return this.base?.wasListed(source, namespace) ?? false;
  }

  /** For a source that lives in one namespace, which differs between installs. Null where it was not found out. */
  namespaceOf(source: Source): string | null | undefined {
    const { namespace } = this.table(source);
    return namespace === undefined ? this.base?.namespaceOf(source) : namespace;
  }

  setNamespace(source: Source, namespace: string | null): void {
    this.table(source).namespace = namespace;
  }

  /** One for each kind, with the first reason: 500 forbidden namespaces are one gap. */
  get gaps(): Gap[] {
    const all = [...this.tables.values()].flatMap(({ failedReads }) => [...failedReads.values()]);
    const byKind = groupsOf(all, ({ gap }) => gap.what);
    return byKind.map((alike) => (alike.find(({ gap }) => gap.essential) ?? alike[0]).gap);
  }

  /** The reads of this source that failed, and have not succeeded since. */
  failedReads(source: Source): FailedRead[] {
    return [...(this.base?.failedReads(source) ?? []), ...this.table(source).failedReads.values()];
  }

  wasSkipped(source: Source): boolean {
    const [first] = this.table(source).failedReads.values();
    return first?.gap.cause === "skipped" || this.base?.wasSkipped(source) === true;
  }

  /** Whether the latest read of this object was essential, and failed. */
  hasFailed({ source, namespace, name }: Address): boolean {
    const read = source.wholeSet ? {} : { namespace, name };
    return this.table(source).failedReads.get(keyOf(read))?.gap.essential === true;
  }

  /** Records how a read ended. One that succeeds closes the gap that an earlier try left. */
  noteRead(source: Source, read: Read, gap?: Gap): void {
    const { failedReads } = this.table(source);
    if (gap) failedReads.set(keyOf(read), { ...read, gap });
    else if (failedReads.size > 0) failedReads.delete(keyOf(read));
  }

  put(source: Source, object: KubeObject): void {
    if (source.observed) this.remember(source, object);
    this.set(source, idOf(object.metadata), object);
  }

  /** Adds it to the history alone. */
  remember(source: Source, object: KubeObject): void {
    const others = this.history(source, object.metadata).filter(
      (old) => old.metadata.uid !== object.metadata.uid,
    );
    this.table(source).history.set(idOf(object.metadata), [...others, object].slice(-HISTORY_LENGTH));
  }

  mark(source: Source, name: Name, state: "absent" | "unknown"): void {
    this.set(source, idOf(name), state);
  }

  /** Drops a deleted object without a trace, apart from its history. */
  remove(source: Source, name: Name): void {
    this.set(source, idOf(name), undefined);
  }

  /** Drops the history of names that are no longer in use. */
  pruneHistory(): void {
    for (const { history, entries } of this.tables.values()) {
      for (const id of history.keys()) if (!entries.has(id)) history.delete(id);
    }
  }

  markListed(source: Source, namespace: string = EVERYWHERE): void {
    this.table(source).listedNamespaces.add(namespace);
  }

  unmarkListed(source: Source, namespace: string = EVERYWHERE): void {
    this.table(source).listedNamespaces.delete(namespace);
  }

  private set(source: Source, id: string, entry: Entry | undefined): void {
    const { entries, groups } = this.table(source);
    const oldKey = groupKeyOf(source, entries.get(id));
    const newKey = groupKeyOf(source, entry);
    if (entry) entries.set(id, entry);
    else entries.delete(id);
    if (oldKey === newKey) return;
    if (newKey !== undefined) groups.getOrInsertComputed(newKey, () => new Set()).add(id);
    if (oldKey === undefined) return;
    groups.get(oldKey)?.delete(id);
    if (groups.get(oldKey)?.size === 0) groups.delete(oldKey);
  }

  private entry(source: Source, id: string): Entry | undefined {
    const { entries } = this.table(source);
    // Even an empty map would hash the key, and most tables are empty.
    return (entries.size > 0 ? entries.get(id) : undefined) ?? this.base?.entry(source, id);
  }

  private resolve<T extends KubeObject>(source: Source<T>, idsIn: (table: Table) => Iterable<string>): T[] {
    const own = idsIn(this.table(source));
    const ids = this.base ? new Set([...idsIn(this.base.table(source)), ...own]) : own;
    return Array.from(ids, (id) => this.entry(source, id)).filter(
      (entry) => typeof entry === "object",
    ) as T[];
  }

  private table(source: Source): Table {
    return this.tables.getOrInsertComputed(source, newTable);
  }
}

const newTable = (): Table => new Table();

function keyOf({ namespace, name, labelSelector, fieldSelector, isWatch }: Read): string {
  return [namespace, name, labelSelector, fieldSelector, isWatch].join("\n");
}

function groupKeyOf(source: Source, entry: Entry | undefined): string | undefined {
  return typeof entry === "object" ? source.groupBy?.(entry) : undefined;
}
