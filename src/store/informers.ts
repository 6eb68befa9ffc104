import { type Event, Informer, type InformerOptions, type ListWatch } from "#controller/informer.ts";
import type { KubeClient, List, Query, WatchOptions } from "#kube/client.ts";
import { hasStatus } from "#kube/errors.ts";
import type { KubeObject, Name } from "#kube/objects.ts";
import { queryOf, type Reader } from "./reader.ts";
import type { Source } from "./source.ts";
import type { Store } from "./store.ts";

export type InformerContext = { client: KubeClient; reader: Reader; store: Store };
export type SourceOptions = Pick<InformerOptions, "silenceMs" | "onRestart"> &
  Query & {
    /** Told of each list that succeeds, just before its objects reach the store. */
    onList?(): void;
    /** Told when a source that only adds detail is forbidden. */
    onForbidden?(reason: string): void;
  };

/** An informer that keeps a store's objects of one source up to date. */
export function informerFor(
  target: InformerContext,
  source: Source,
  options: SourceOptions,
): Informer<KubeObject> {
  const { client, store } = target;
  const informer = new Informer(listWatch(target, source, options), {
    ...options,
    kind: source.what,
    clock: client.transport.clock,
  });
  informer.onChange(({ previous, current }) => {
    if (current) store.put(source, current);
    else if (previous) store.remove(source, previous.metadata);
  });
  return informer;
}

function listWatch(
  { client, reader, store }: InformerContext,
  source: Source,
  options: SourceOptions,
): ListWatch<KubeObject> {
  const query = queryOf(source, options);
  return {
    async list({ consistent, signal }): Promise<List<KubeObject> | undefined> {
      try {
        const isServed = await reader.serves(source.resource);
        const list = isServed
          ? await client.list(source.resource, query, { reduce: source.slim, consistent, signal })
          : undefined;
        if (!options.labelSelector && !options.fieldSelector) store.markListed(source, query.namespace);
        options.onList?.();
        return list;
      } catch (error) {
        if (hasStatus(error, 404)) return undefined;
        if (!hasStatus(error, 403) || source.essential) throw error;
        store.unmarkListed(source, query.namespace);
        options.onForbidden?.(error.message);
        return undefined;
      }
    },
    currentVersion: (from): Promise<string> => client.currentVersion(source.resource, query, from),
    isStored: (version, sample, signal): Promise<boolean> =>
      client.isStored(source.resource, version, sample ?? nameIn(query), signal),
    async *watch(from: WatchOptions): AsyncIterable<Event<KubeObject>> {
      for await (const { type, object } of client.watch(source.resource, query, from)) {
        yield type === "BOOKMARK" ? { type, object } : { type, object: source.slim(object) };
      }
    },
  };
}

/** The object need not exist, but a role may allow one name alone. */
function nameIn({ namespace = "default", fieldSelector = "" }: Query): Name {
  return { namespace, name: /^metadata\.name=([^,]+)/.exec(fieldSelector)?.[1] ?? "none" };
}
