// A dump is held until all of it has been read, so its objects are cut down as they arrive, like a cluster's.

import { isMap } from "#encoding/json.ts";
import { type KubeObject, type Secret, typeOf } from "#kube/objects.ts";
import { type Times, timesIn } from "./dump-time.ts";
import type { Source } from "./source.ts";

/** An object of which only its names, and what one source keeps, are left. */
type Compacted = Secret & { compacted?: { source?: Source; object?: KubeObject; times: Times } };

/** The kinds that come by the thousand are slimmed, and of those that nothing reads only the name is kept. */
export function compactor(sources: Source[]): (object: KubeObject) => KubeObject {
  const byType = Map.groupBy(sources, ({ resource }) => typeOf(resource));
  return (whole: Secret): Compacted => {
    const readers = byType.get(typeOf(whole));
    const source = readers?.find(
      ({ isBulk, fieldSelector }) => isBulk && matchesFields(fieldSelector, whole),
    );
    if (readers && !source) return whole;
    const times = timesIn(whole);
    const { namespace, name, uid } = whole.metadata;
    const { apiVersion, kind } = whole;
    if (!source) return { apiVersion, kind, metadata: { namespace, name, uid }, compacted: { times } };
    const object: Secret = source.slim(whole);
    const { metadata, type, data } = object;
    return {
      apiVersion,
      kind,
      metadata,
      type,
      data: whole.data && data,
      compacted: { source, object, times },
    };
  };
}

export function slimmed<T extends KubeObject>(source: Source<T>, object: Compacted): T {
  return object.compacted?.source === source ? (object.compacted.object as T) : source.slim(object);
}

export function timesOf(object: Compacted): Times {
  return object.compacted?.times ?? timesIn(object);
}

export function matchesFields(selector: string | undefined, object: KubeObject): boolean {
  return (selector?.split(",") ?? []).every((term) => {
    const [, path = "", operator, expected] = /^(.*?)(!=|==?)(.*)$/.exec(term) ?? [];
    const actual = path
      .split(".")
      .reduce<unknown>((node, key) => (isMap(node) ? node[key] : undefined), object);
    return (String(actual ?? "") === expected) !== (operator === "!=");
  });
}
