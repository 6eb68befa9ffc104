import { isMap, type JsonMap } from "#encoding/json.ts";
import type { KubeObject, Name, Resource } from "#kube/objects.ts";
import type { Precondition, Write } from "../write.ts";

/** A write as the journal keeps it: the fields that it sets, before and after. */
export type Change = Name & {
  resource: Resource;
  uid?: string;
  /** Null where the object did not exist. Inside a map, null is a field that was absent. */
  before: JsonMap | null;
  after: JsonMap | null;
  irreversible?: boolean;
  isPrecondition?: boolean;
};

export function changeOf(write: Write, isReversible: boolean): Change {
  const { resource, object } = write;
  const { namespace, name, uid } = object.metadata;
  const where = { resource, namespace, name, uid };
  if (write.verb === "patch") {
    return {
      ...where,
      before: fieldsOf(object, write.patch),
      after: write.patch,
      irreversible: isReversible ? undefined : true,
    };
  }
  const whole = creatable(resource, object);
  return write.verb === "create"
    ? { ...where, before: null, after: whole }
    : { ...where, before: whole, after: null };
}

/** A change that sets nothing. `undo` compares it like any other, and so finds out if the object has moved on. */
export function unchanged({ resource, object, fields }: Precondition): Change {
  const { namespace, name, uid } = object.metadata;
  const state = fieldsOf(object, fields);
  return { resource, namespace, name, uid, before: state, after: state, isPrecondition: true };
}

/** The object's present values of the fields that a merge patch sets: the patch that would undo it. */
export function fieldsOf(object: unknown, patch: JsonMap): JsonMap {
  const entries = Object.entries(patch).map(([key, value]) => {
    const current = isMap(object) ? object[key] : undefined;
    return [key, isMap(value) ? fieldsOf(current, value) : (current ?? null)];
  });
  return Object.fromEntries(entries);
}

/** The object without what the server assigns. */
export function creatable({ apiVersion, kind }: Resource, object: KubeObject): KubeObject {
  const { name, namespace, labels, annotations, ownerReferences } = object.metadata;
  return { ...object, apiVersion, kind, metadata: { name, namespace, labels, annotations, ownerReferences } };
}
