// A dump is held until all of it has been read, so its objects are cut down as they arrive, like a cluster's.

import { isMap } from "#encoding/json.ts";
import { type KubeObject, type Secret, typeOf } from "#kube/objects.ts";
import type { Source } from "./source.ts";

/** Times that record the past. Others, such as a certificate's expiry, would put "now" in the future. */
const PAST_TIME =
  /^(creationTimestamp|deletionTimestamp|time|lastUpdateTime|lastTransitionTime|renewTime|lastSeen|lastPollingTriggered|finishedAt|lastTimestamp|eventTime|startTime|completionTime)$/;
const WITHOUT_TIMES: Set<string> = new Set(["fieldsV1", "data", "labels", "annotations", "spec"]);

/** An object of which only its names, and what one source keeps, are left. */
type Compacted = Secret & { compacted?: { source?: Source; object?: KubeObject; newestTime: number } };

/** The kinds that come by the thousand are slimmed, and of those that nothing reads only the name is kept. */
export function compactor(sources: Source[]): (object: KubeObject) => KubeObject {
  const byType = Map.groupBy(sources, ({ resource }) => typeOf(resource));
  return (whole: Secret): Compacted => {
    const readers = byType.get(typeOf(whole));
    const source = readers?.find(
      ({ isBulk, fieldSelector }) => isBulk && matchesFields(fieldSelector, whole),
    );
    if (readers && !source) return whole;
    const newestTime = newestTimeOf(whole);
    const { namespace, name } = whole.metadata;
    const { apiVersion, kind } = whole;
    if (!source) return { apiVersion, kind, metadata: { namespace, name }, compacted: { newestTime } };
    const object: Secret = source.slim(whole);
    const { metadata, type, data } = object;
    return {
      apiVersion,
      kind,
      metadata,
      type,
      data: whole.data && data,
      compacted: { source, object, newestTime },
    };
  };
}

export function slimmed<T extends KubeObject>(source: Source<T>, object: Compacted): T {
  return object.compacted?.source === source ? (object.compacted.object as T) : source.slim(object);
}

export function newestTimeOf(object: Compacted & { spec?: { renewTime?: string } }): number {
  return (
    object.compacted?.newestTime ?? Math.max(newestIn(object), Date.parse(object.spec?.renewTime ?? "") || 0)
  );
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

function newestIn(node: object): number {
  let newest = 0;
  for (const [key, value] of Object.entries(node)) {
    if (typeof value === "string" && PAST_TIME.test(key)) newest = Math.max(newest, Date.parse(value) || 0);
    else if (typeof value === "object" && value && !WITHOUT_TIMES.has(key))
      newest = Math.max(newest, newestIn(value));
  }
  return newest;
}
