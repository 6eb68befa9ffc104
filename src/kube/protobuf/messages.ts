// The messages that we read. The field numbers are those of generated.proto in k8s.io/api/core/v1 and in
// k8s.io/apimachinery, and never change.
import type { V1OwnerReference, V1Status, V1StatusDetails } from "@kubernetes/client-node";
import type { ManagedFields, Metadata, Secret } from "../objects.ts";
import {
  decode,
  type Fields,
  flag,
  listOf,
  mapOf,
  readMessage,
  readText,
  recurring,
  text,
  time,
} from "./fields.ts";

/** After it comes a runtime.Unknown, whose field `raw` is the object. */
export const MAGIC: Buffer = Buffer.from("k8s\0");
export const RAW_FIELD = 2;

export function isProtobuf(start: Buffer): boolean {
  return start[0] === MAGIC[0];
}

const OWNER: Fields<Partial<V1OwnerReference>> = {
  1: text("kind"),
  3: text("name"),
  4: text("uid"),
  5: text("apiVersion"),
  6: flag("controller"),
  7: flag("blockOwnerDeletion"),
};

const FIELD_SET: Fields<{ json?: string }> = { 1: text("json") };

/** Each field set differs by its owner's UID, and hardly any is ever looked at. So it is parsed only then. */
class Entry implements ManagedFields {
  declare manager?: string;
  declare operation?: string;
  declare time?: string;
  declare subresource?: string;
  json?: string;

  get fieldsV1(): ManagedFields["fieldsV1"] {
    return this.json && JSON.parse(this.json);
  }

  toJSON(): ManagedFields {
    const { manager, operation, time, subresource, fieldsV1 } = this;
    return { manager, operation, time, subresource, fieldsV1 };
  }
}

const MANAGED_FIELDS: Fields<Entry> = {
  1: text("manager"),
  2: text("operation"),
  4: time("time"),
  7: (entry, pbf) => void readMessage(pbf, FIELD_SET, entry),
  8: text("subresource"),
};

const METADATA: Fields<Metadata> = {
  1: text("name"),
  3: text("namespace"),
  5: text("uid"),
  6: text("resourceVersion"),
  8: time("creationTimestamp"),
  9: time("deletionTimestamp"),
  11: mapOf("labels", readText),
  12: mapOf("annotations", readText),
  13: listOf("ownerReferences", (pbf) => readMessage(pbf, OWNER, {})),
  14: listOf("finalizers", readText),
  17: listOf("managedFields", (pbf) => readMessage(pbf, MANAGED_FIELDS, new Entry())),
};

const SECRET: Fields<Secret> = {
  1: (secret, pbf) => void readMessage(pbf, METADATA, secret.metadata),
  2: mapOf(
    "data",
    recurring((bytes) => bytes.toString("base64")),
  ),
  3: text("type"),
};

export type ListMetadata = { resourceVersion?: string; continue?: string };

const LIST_METADATA: Fields<ListMetadata> = { 2: text("resourceVersion"), 3: text("continue") };

const DETAILS: Fields<V1StatusDetails> = { 1: text("name") };

const STATUS: Fields<V1Status> = {
  3: text("message"),
  5: (status, pbf) => {
    status.details = readMessage(pbf, DETAILS, {});
  },
};

export function decodeSecret(bytes: Buffer): Secret {
  return decode(bytes, SECRET, { metadata: { name: "" } });
}

export function decodeListMetadata(bytes: Buffer): ListMetadata {
  return decode(bytes, LIST_METADATA, {});
}

/** A request that accepts protobuf gets its failure in protobuf too. Takes the whole body. */
export function decodeStatus(body: Buffer): V1Status {
  const envelope: Fields<V1Status> = { [RAW_FIELD]: (status, pbf) => void readMessage(pbf, STATUS, status) };
  return decode(body.subarray(MAGIC.length), envelope, {});
}
