import { interner } from "#support/intern.ts";
import type { KubeObject, ManagedFields, Metadata } from "./objects.ts";

/** The field manager of our own writes. */
export const FIELD_MANAGER = "fleetdoctor";

export type LastWrite = { manager: string; time: string };

/** Names, labels and times recur in thousands of objects, and one copy of each is enough. */
const shared: (text: string) => string = interner<string>(String);
const sharedList: (list: string[]) => string[] = interner<string[]>(String);
const sharedWrites: (entries: ManagedFields[]) => ManagedFields[] = interner<ManagedFields[]>(JSON.stringify);

/** Metadata without its bulk: no field sets, and only the annotations that `keepAnnotation` picks. */
export function slimMetadata({ metadata }: KubeObject, keepAnnotation?: (key: string) => boolean): Metadata {
  const { labels, finalizers, ownerReferences, managedFields } = metadata;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => keepAnnotation?.(key));
  for (const key in labels) labels[key] = shared(labels[key] as string);
  for (const owner of ownerReferences ?? []) {
    owner.apiVersion = shared(owner.apiVersion);
    owner.kind = shared(owner.kind);
    owner.name = shared(owner.name);
  }
  return {
    name: shared(metadata.name),
    namespace: metadata.namespace && shared(metadata.namespace),
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    generation: metadata.generation,
    creationTimestamp: metadata.creationTimestamp && shared(metadata.creationTimestamp),
    deletionTimestamp: metadata.deletionTimestamp,
    labels,
    annotations: annotations.length > 0 ? Object.fromEntries(annotations) : undefined,
    finalizers: finalizers && sharedList(finalizers),
    ownerReferences,
    isInexact: metadata.isInexact,
    managedFields:
      managedFields &&
      sharedWrites(managedFields.map(({ manager, subresource, time }) => ({ manager, subresource, time }))),
  };
}

/** Who last wrote the object itself, as opposed to its status. Dumps often lack this. */
export function lastWrite(metadata: Metadata, counts?: (manager: string) => boolean): LastWrite | undefined {
  let last: LastWrite | undefined;
  for (const { manager = "", time, subresource } of metadata.managedFields ?? []) {
    const isLater = time !== undefined && time >= (last?.time ?? "");
    if (isLater && !subresource && (counts?.(manager) ?? true)) last = { manager, time };
  }
  return last;
}

/** The latest of some API timestamps, which sort as text. */
export function latest(...times: (string | null | undefined)[]): string | undefined {
  let last: string | undefined;
  for (const time of times) if (time && time > (last ?? "")) last = time;
  return last;
}

export function earliest(...times: (string | null | undefined)[]): string | undefined {
  return times.filter((time): time is string => Boolean(time)).sort()[0];
}
