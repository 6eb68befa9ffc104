import { type Event, Informer, type InformerOptions, type ListWatch } from "#controller/informer.ts";
import type { KubeClient, List, WatchOptions } from "#kube/client.ts";
import { hasStatus } from "#kube/errors.ts";
import type { KubeObject } from "#kube/objects.ts";
import { queryOf, type Reader } from "./reader.ts";
import type { Source } from "./source.ts";
import type { Snapshot } from "./store.ts";

export type Feeding = { client: KubeClient; reader: Reader; snapshot: Snapshot };
export type FeedOptions = Pick<InformerOptions, "silenceMs" | "onRestart"> & {
  namespace?: string;
  /** Told when a source that only adds detail is forbidden. */
  onForbidden?(reason: string): void;
};

/** An informer that keeps one source of a snapshot up to date. */
export function feed(feeding: Feeding, source: Source, options: FeedOptions): Informer<KubeObject> {
  const { client, snapshot } = feeding;
  const informer = new Informer(listWatch(feeding, source, options), {
    ...options,
    kind: source.what,
    clock: client.transport.clock,
  });
  informer.onChange(({ previous, current }) => {
    if (current) snapshot.put(source, current);
    else if (previous) snapshot.remove(source, previous.metadata);
  });
  return informer;
}

function listWatch(
  { client, reader, snapshot }: Feeding,
  source: Source,
  options: FeedOptions,
): ListWatch<KubeObject> {
  const query = queryOf(source, { namespace: options.namespace });
  return {
    async list({ consistent, signal }): Promise<List<KubeObject> | undefined> {
      try {
        const isServed = await reader.serves(source.resource);
        const list = isServed
          ? await client.list(source.resource, query, { reduce: source.slim, consistent, signal })
          : undefined;
        snapshot.markListed(source, query.namespace);
        return list;
      } catch (error) {
        if (hasStatus(error, 404)) return undefined;
        if (!hasStatus(error, 403) || source.essential) throw error;
        snapshot.unmarkListed(source);
        options.onForbidden?.(error.message);
        return undefined;
      }
    },
    async *watch(from: WatchOptions): AsyncIterable<Event<KubeObject>> {
      for await (const { type, object } of client.watch(source.resource, query, from)) {
        yield type === "BOOKMARK" ? { type, object } : { type, object: source.slim(object) };
      }
    },
  };
}
