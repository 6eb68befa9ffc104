import type { JsonMap } from "#encoding/json.ts";
import type { KubeObject, Resource } from "#kube/objects.ts";

export const NUDGE_ANNOTATION = "fleetdoctor/nudged";
/** Names the state of an object that a repair has had its controller try again, so that watch mode does so once. */
export const RETRIED_ANNOTATION = "fleetdoctor/retried-for";

/**
 * A write, as data. `object` is the object as it was just read: it gives the `resourceVersion` to send and
 * the old state for the journal, so it must hold every field that the patch sets.
 */
export type Write = Patch | { verb: "create" | "delete"; resource: Resource; object: KubeObject };

export type Patch = {
  verb: "patch";
  resource: Resource;
  object: KubeObject;
  /** A JSON merge patch: `null` removes a field. */
  patch: JsonMap;
  subresource?: "status";
  /** Also sets an annotation that wakes the object's controller, with this reason. `undo` leaves it. */
  nudge?: string;
};

export function patch(resource: Resource, object: KubeObject, changes: JsonMap): Patch {
  return { verb: "patch", resource, object, patch: changes };
}

export function nudge(resource: Resource, object: KubeObject, reason: string): Patch {
  return { ...patch(resource, object, {}), nudge: reason };
}

/** An object that a repair is for. `fields` has the shape of a patch, and names those that `undo` needs unchanged. */
export type Precondition = { resource: Resource; object: KubeObject; fields: JsonMap };

export function sameGeneration(resource: Resource, object: KubeObject): Precondition {
  return { resource, object, fields: { metadata: { generation: null } } };
}
