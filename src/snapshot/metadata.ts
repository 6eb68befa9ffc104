import type { KubeObject, ManagedFields, Metadata } from "../kube/objects.ts";

/** The field manager of our own writes. */
export const FIELD_MANAGER = "fleetdoctor";

export type LastWrite = { manager: string; time: string };

/** Metadata without its bulk: no field sets, and only the annotations that `keepAnnotation` picks. */
export function slimMetadata(
  { metadata }: KubeObject,
  keepAnnotation: (key: string) => boolean = (): boolean => false,
): Metadata {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => keepAnnotation(key));
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    generation: metadata.generation,
    creationTimestamp: metadata.creationTimestamp,
    deletionTimestamp: metadata.deletionTimestamp,
    labels: metadata.labels,
    annotations: annotations.length > 0 ? Object.fromEntries(annotations) : undefined,
    finalizers: metadata.finalizers,
    ownerReferences: metadata.ownerReferences,
    managedFields: metadata.managedFields?.map(({ manager, subresource, time }) => ({
      manager,
      subresource,
      time,
    })),
  };
}

/** Who last wrote the object itself, as opposed to its status. Dumps often lack this. */
export function lastWrite(
  metadata: Metadata,
  counts: (manager: string) => boolean = (): boolean => true,
): LastWrite | undefined {
  let last: ManagedFields | undefined;
  for (const entry of metadata.managedFields ?? []) {
    const isLater = (entry.time ?? "") >= (last?.time ?? "0");
    if (isLater && !entry.subresource && counts(entry.manager ?? "")) last = entry;
  }
  return last?.time ? { manager: last.manager ?? "", time: last.time } : undefined;
}

/** The latest of some API timestamps, which sort as text. */
export function latest(...times: (string | null | undefined)[]): string | undefined {
  return times.reduce<string | undefined>((a, b) => (b && b > (a ?? "") ? b : a), undefined);
}
