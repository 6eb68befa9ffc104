import { FIELD_MANAGER, lastWrite } from "#kube/metadata.ts";
import { type KubeObject, type Name, refOf } from "#kube/objects.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import type { TracedSecret } from "../sources/management.ts";
import type { ObjectFacts, Presence, SecretFacts } from "./types.ts";

const isOurs = (manager: string): boolean => manager === FIELD_MANAGER;
const isNotOurs = (manager: string): boolean => manager !== FIELD_MANAGER;

export function objectFacts(kind: string, { metadata, specFields }: KubeObject): ObjectFacts {
  const isAsCreated = metadata.managedFields === undefined && (metadata.generation ?? 1) <= 1;
  return {
    ref: refOf(kind, metadata),
    uid: metadata.uid,
    createdAt: metadata.creationTimestamp,
    spec: specFields,
    labels: metadata.labels,
    lastWrite: lastWrite(metadata),
    changedAt: isAsCreated ? metadata.creationTimestamp : lastWrite(metadata, isNotOurs)?.time,
    repairedAt: lastWrite(metadata, isOurs)?.time,
    deletingSince: metadata.deletionTimestamp,
    finalizers: metadata.deletionTimestamp ? metadata.finalizers : undefined,
  };
}

export function presenceOf(store: Store, source: Source, name: Name): Presence {
  if (store.get(source, name)) return "present";
  return store.isAbsent(source, name) ? "absent" : "unread";
}

export function secretFacts({ metadata, trace }: TracedSecret, hash: string, owner: KubeObject): SecretFacts {
  const reference = metadata.ownerReferences?.find(({ name }) => name === owner.metadata.name);
  return {
    state: "present",
    trace,
    hash,
    version: metadata.resourceVersion,
    lastWrite: lastWrite(metadata),
    repairedAt: lastWrite(metadata, isOurs)?.time,
    hasStaleOwner: Boolean(reference?.uid && owner.metadata.uid && reference.uid !== owner.metadata.uid),
  };
}

/** What is known of a Secret that the store lacks. */
export function lackingSecretFacts(store: Store, source: Source, state: Presence): SecretFacts {
  return state === "unread" && store.wasSkipped(source) ? { state, isSkipped: true } : { state };
}
