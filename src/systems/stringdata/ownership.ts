import { isMap } from "#encoding/json.ts";
import { latest } from "#kube/metadata.ts";
import type { ManagedFields, Metadata } from "#kube/objects.ts";

function fieldAt(entry: ManagedFields, path: string[]): unknown {
  return path.reduce<unknown>((node, name) => (isMap(node) ? node[`f:${name}`] : undefined), entry.fieldsV1);
}

/** The entries of `managedFields` that own this field, or something below it. */
export function ownersOf({ managedFields = [] }: Metadata, ...path: string[]): ManagedFields[] {
  return managedFields.filter((entry) => fieldAt(entry, path) !== undefined);
}

/** The names of the fields that an entry owns directly below this one. */
export function ownedKeys(entry: ManagedFields, ...path: string[]): string[] {
  const keys = Object.keys(fieldAt(entry, path) ?? {});
  return keys.filter((key) => key.startsWith("f:")).map((key) => key.slice("f:".length));
}

/**
 * When an owner of this field last wrote. The field may be older, as each manager has one time for all
 * that it owns, and a removal leaves no time at all.
 */
export function writtenAt(metadata: Metadata, ...path: string[]): string | undefined {
  return latest(...ownersOf(metadata, ...path).map((entry) => entry.time));
}
