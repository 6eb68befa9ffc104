import type { Query } from "#kube/client.ts";
import { hasStatus, whyUnread } from "#kube/errors.ts";
import { idOf, type KubeObject, type Name } from "#kube/objects.ts";
import { distinctBy } from "#support/collections.ts";
import { UserError } from "#support/errors.ts";
import type { Downstream } from "./downstream.ts";
import { queryOf, type Reader, SkippedError } from "./reader.ts";
import type { Address, Gap, Source } from "./source.ts";
import { NOT_IN_INPUT, skippedGap } from "./source.ts";
import type { Store } from "./store.ts";

export type ReadOptions<T> = {
  /** Overrides the source's own setting for this read. */
  essential?: boolean;
  /** A narrower way to the same objects, for a user who may not list them so widely. */
  ifForbidden?(): Promise<T[]>;
};

/** Reads objects into a store. A read that fails becomes a gap there, and never an absence. */
export class Collector {
  private readonly delegates: Map<Source, (names: Name[]) => Promise<void>> = new Map();

  onListed?(source: Source, objects: KubeObject[]): void;

  constructor(
    readonly reader: Reader,
    readonly store: Store,
    readonly downstream?: Downstream,
  ) {}

  /** For a source on the downstream clusters: `refresh` has `read` put its objects into the store. */
  delegate(source: Source, read: (names: Name[]) => Promise<void>): void {
    this.delegates.set(source, read);
  }

  async list<T extends KubeObject>(
    source: Source<T>,
    narrowing: Query = {},
    options: ReadOptions<T> = {},
  ): Promise<T[]> {
    const query = queryOf(source, narrowing);
    try {
      const objects = (await this.isAvailable(source)) ? await this.reader.list(source, query) : [];
      if (source.observed)
        for (const old of this.reader.history?.(source, query) ?? []) this.store.remember(source, old);
      for (const object of objects) this.store.put(source, object);
      if (!narrowing.labelSelector && !narrowing.fieldSelector && !this.reader.hasOnlySome?.(source.resource))
        this.store.markListed(source, query.namespace);
      this.store.noteRead(source, narrowing);
      this.onListed?.(source, objects);
      return objects;
    } catch (error) {
      if (options.ifForbidden && hasStatus(error, 403)) return options.ifForbidden();
      this.store.noteRead(source, narrowing, this.gapOf(source, error, options.essential));
      return [];
    }
  }

  async get<T extends KubeObject>(
    source: Source<T>,
    { namespace, name: objectName }: Name,
    essential?: boolean,
  ): Promise<T | undefined> {
    const name = { namespace, name: objectName };
    try {
      const object = (await this.isAvailable(source)) ? await this.reader.get(source, name) : undefined;
      if (!object)
        this.store.mark(source, name, this.reader.hasOnlySome?.(source.resource) ? "unknown" : "absent");
      // Proofs are cached by object identity, so an unchanged object is not replaced.
      else if (!isSameVersion(this.store.get(source, name), object)) this.store.put(source, object);
      this.store.noteRead(source, name);
      return object;
    } catch (error) {
      this.store.mark(source, name, "unknown");
      this.store.noteRead(source, name, this.gapOf(source, error, essential));
      return undefined;
    }
  }

  /** Reads each of these objects afresh, once. */
  async refresh(addresses: Iterable<Address>): Promise<void> {
    const bySource = Map.groupBy(addresses, (address) => address.source);
    const distinct = (source: Source): Address[] => distinctBy(bySource.get(source) ?? [], idOf);
    const own = [...bySource.keys()].filter((source) => !this.delegates.has(source));
    const reads = own.flatMap((source): Promise<unknown>[] =>
      source.wholeSet
        ? [this.refreshSet(source)]
        : distinct(source).map((address) => this.get(source, address, address.essential)),
    );
    await Promise.all(reads);
    // These come second, so that what runs downstream is never older than what this cluster says of it.
    for (const [source, read] of this.delegates) await read(distinct(source));
  }

  private async refreshSet(source: Source): Promise<void> {
    try {
      const objects = (await this.isAvailable(source))
        ? await this.reader.list(source, queryOf(source), true)
        : [];
      for (const { metadata } of this.store.list(source)) this.store.mark(source, metadata, "absent");
      for (const object of objects) this.store.put(source, object);
      this.store.markListed(source, source.namespace);
      this.store.noteRead(source, {});
    } catch (error) {
      this.store.noteRead(source, {}, this.gapOf(source, error));
    }
  }

  /** A kind that a cluster lacks has no objects. A kind that a dump lacks was merely left out. */
  private async isAvailable(source: Source): Promise<boolean> {
    const isServed = await this.reader.serves(source.resource);
    if (!isServed && this.store.origin === "dump") throw new UserError(NOT_IN_INPUT);
    return isServed;
  }

  private gapOf(source: Source, error: unknown, essential: boolean = source.essential ?? false): Gap {
    if (!(error instanceof UserError)) throw error;
    if (error instanceof SkippedError) return skippedGap(source.resource);
    const isDump = this.store.origin === "dump";
    const cause = hasStatus(error, 403) ? "forbidden" : isDump ? "omitted" : "failed";
    // Which of a dump's omissions matter depends on what else it holds, so the system decides.
    return { what: source.what, cause, reason: whyUnread(error), essential: essential && !isDump };
  }
}

function isSameVersion(known: KubeObject | undefined, { metadata }: KubeObject): boolean {
  return (
    metadata.resourceVersion !== undefined && metadata.resourceVersion === known?.metadata.resourceVersion
  );
}
