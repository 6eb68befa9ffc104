// What `diff` compares of every system's objects: their identity, their spec, and whether they are paused.

import * as v from "valibot";
import { lastWrite } from "#kube/metadata.ts";
import type { KubeObject, ObjectRef } from "#kube/objects.ts";
import type { SpecFields } from "#store/spec-fields.ts";
import { type Entries, FLAG, fieldsOfType, LABELS, MAYBE_TIME, REF, type Schema, TEXT } from "./schemas.ts";

/** A snapshot before version 4 has no `spec`, and mostly no `uid`. */
export type Identity = { uid?: string; createdAt?: string; spec?: SpecFields };
export type Tracked = Identity & { ref: ObjectRef; changedAt?: string; isPaused?: boolean };

export const IDENTITY_FIELDS: Entries<Identity> = { uid: TEXT, createdAt: MAYBE_TIME, spec: LABELS };
export const TRACKED: Schema<Tracked[] | undefined> = v.optional(
  v.array(fieldsOfType<Tracked>({ ...IDENTITY_FIELDS, ref: REF, changedAt: MAYBE_TIME, isPaused: FLAG })),
);

export function trackedOf(ref: ObjectRef, { metadata, specFields }: KubeObject, isPaused?: boolean): Tracked {
  const { uid, creationTimestamp: createdAt } = metadata;
  return { ref, uid, createdAt, changedAt: lastWrite(metadata)?.time, spec: specFields, isPaused };
}

/** Whether two objects of one name are the same one. Undefined if the inputs do not show that. */
export function isSameObject(a: Identity, b: Identity): boolean | undefined {
  if (a.uid && b.uid) return a.uid === b.uid;
  return a.createdAt && b.createdAt ? a.createdAt === b.createdAt : undefined;
}
