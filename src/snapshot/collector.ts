import type { Query } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { idOf, type KubeObject, type Name } from "../kube/objects.ts";
import { UserError } from "../support/errors.ts";
import { queryOf, type Reader } from "./reader.ts";
import type { Snapshot } from "./snapshot.ts";
import type { Address, Source } from "./source.ts";

export type ReadOptions<T> = {
  /** Overrides the source's own setting for this read. */
  essential?: boolean;
  /** A narrower way to the same objects, for a user who may not list them so widely. */
  ifForbidden?(): Promise<T[]>;
};

/** Reads objects into a snapshot. A read that fails becomes a gap there, and never an absence. */
export class Collector {
  constructor(
    readonly reader: Reader,
    readonly snapshot: Snapshot,
  ) {}

  async list<T extends KubeObject>(
    source: Source<T>,
    narrowing: Query = {},
    options: ReadOptions<T> = {},
  ): Promise<T[]> {
    const query = queryOf(source, narrowing);
    try {
      const objects = (await this.isAvailable(source)) ? await this.reader.list(source, query) : [];
      for (const object of objects) this.snapshot.put(source, object);
      if (!narrowing.labelSelector && !narrowing.fieldSelector)
        this.snapshot.markListed(source, query.namespace);
      return objects;
    } catch (error) {
      if (options.ifForbidden && hasStatus(error, 403)) return options.ifForbidden();
      this.recordFailure(source, error, options.essential);
      return [];
    }
  }

  async get<T extends KubeObject>(
    source: Source<T>,
    name: Name,
    essential?: boolean,
  ): Promise<T | undefined> {
    try {
      const object = (await this.isAvailable(source)) ? await this.reader.get(source, name) : undefined;
      if (object) this.snapshot.put(source, object);
      else this.snapshot.mark(source, name, "absent");
      return object;
    } catch (error) {
      this.snapshot.mark(source, name, "unknown");
      this.recordFailure(source, error, essential);
      return undefined;
    }
  }

  /** Reads each of these objects afresh, once. */
  async refresh(addresses: Iterable<Address>): Promise<void> {
    const bySource = Map.groupBy(addresses, (address) => address.source);
    const distinct = [...bySource.values()].flatMap((group) => [
      ...new Map(group.map((address) => [idOf(address), address])).values(),
    ]);
    await Promise.all(distinct.map((address) => this.get(address.source, address, address.essential)));
  }

  /** A kind that a cluster lacks has no objects. A kind that a dump lacks was merely left out. */
  private async isAvailable(source: Source): Promise<boolean> {
    const isServed = await this.reader.serves(source.resource);
    if (!isServed && this.snapshot.origin === "dump") throw new UserError("not in the input");
    return isServed;
  }

  private recordFailure(source: Source, error: unknown, essential: boolean = source.essential): void {
    if (!(error instanceof UserError)) throw error;
    this.snapshot.addGap({
      what: source.what,
      reason: hasStatus(error, 403)
        ? `forbidden: ${error.message.replace(/^.* is forbidden: /, "")}`
        : error.message,
      // Which of a dump's omissions matter depends on what else it holds, so the system decides.
      essential: essential && this.snapshot.origin === "cluster",
    });
  }
}
