// A Secret in protobuf, as the object that its JSON would give. The field numbers are those of generated.proto
// in k8s.io/api/core/v1 and k8s.io/apimachinery/pkg/apis/meta/v1, and never change.
import type { V1OwnerReference } from "@kubernetes/client-node";
import { PbfReader } from "pbf";
import type { ManagedFields, Metadata, Secret } from "../objects.ts";

type Fields<T> = Record<number, (into: T, pbf: PbfReader) => void>;

/** Skips the fields that it has no reader for. */
function readMessage<T>(pbf: PbfReader, fields: Fields<T>, into: T, end: number = endOf(pbf)): T {
  for (let field = pbf.nextField(end); field; field = pbf.nextField(end)) fields[field]?.(into, pbf);
  if (pbf.pos !== end) throw new SyntaxError("a protobuf field overruns its message");
  return into;
}

function endOf(pbf: PbfReader): number {
  const end = pbf.readVarint() + pbf.pos;
  if (end > pbf.length) throw new SyntaxError("a protobuf field overruns its message");
  return end;
}

function readText(pbf: PbfReader, encoding: BufferEncoding = "utf8"): string {
  const end = endOf(pbf);
  const text = (pbf.buf as Buffer).toString(encoding, pbf.pos, end);
  pbf.pos = end;
  return text;
}

/** Protobuf writes the empty strings that JSON omits. */
function text<T>(name: keyof T): Fields<T>[number] {
  return (into: T, pbf: PbfReader): void => {
    const value = readText(pbf);
    if (value) into[name] = value as T[keyof T];
  };
}

const TIME: Fields<{ seconds?: number }> = {
  1: (into, pbf) => {
    into.seconds = pbf.readVarint(true);
  },
};

function time<T>(name: keyof T): Fields<T>[number] {
  return (into: T, pbf: PbfReader): void => {
    const { seconds } = readMessage<{ seconds?: number }>(pbf, TIME, {});
    if (seconds !== undefined)
      into[name] = `${new Date(seconds * 1000).toISOString().slice(0, 19)}Z` as T[keyof T];
  };
}

function flag<T>(name: keyof T): Fields<T>[number] {
  return (into: T, pbf: PbfReader): void => {
    into[name] = pbf.readBoolean() as T[keyof T];
  };
}

/** A map is a repeated message of a key and a value. */
function mapOf<T>(name: keyof T, encoding: BufferEncoding): Fields<T>[number] {
  const entry: Fields<{ key: string; value: string }> = {
    1: text("key"),
    2: (into, pbf) => {
      into.value = readText(pbf, encoding);
    },
  };
  return (into: T, pbf: PbfReader): void => {
    const { key, value } = readMessage(pbf, entry, { key: "", value: "" });
    const map = (into[name] ?? {}) as Record<string, string>;
    // Assigning would lose this key, which a Secret may have.
    if (key === "__proto__") Object.defineProperty(map, key, { value, enumerable: true, writable: true });
    else map[key] = value;
    into[name] = map as T[keyof T];
  };
}

function listOf<T>(name: keyof T, read: (pbf: PbfReader) => unknown): Fields<T>[number] {
  return (into: T, pbf: PbfReader): void => {
    into[name] = [...((into[name] ?? []) as unknown[]), read(pbf)] as T[keyof T];
  };
}

const OWNER: Fields<Partial<V1OwnerReference>> = {
  1: text("kind"),
  3: text("name"),
  4: text("uid"),
  5: text("apiVersion"),
  6: flag("controller"),
  7: flag("blockOwnerDeletion"),
};

const RAW: Fields<{ json: string }> = { 1: text("json") };

const MANAGED_FIELDS: Fields<ManagedFields> = {
  1: text("manager"),
  2: text("operation"),
  4: time("time"),
  7: (entry, pbf) => {
    entry.fieldsV1 = JSON.parse(readMessage(pbf, RAW, { json: "{}" }).json);
  },
  8: text("subresource"),
};

const METADATA: Fields<Metadata> = {
  1: text("name"),
  3: text("namespace"),
  5: text("uid"),
  6: text("resourceVersion"),
  8: time("creationTimestamp"),
  9: time("deletionTimestamp"),
  11: mapOf("labels", "utf8"),
  12: mapOf("annotations", "utf8"),
  13: listOf("ownerReferences", (pbf) => readMessage(pbf, OWNER, {})),
  14: listOf("finalizers", readText),
  17: listOf("managedFields", (pbf) => readMessage(pbf, MANAGED_FIELDS, {})),
};

const SECRET: Fields<Secret> = {
  1: (secret, pbf) => void readMessage(pbf, METADATA, secret.metadata),
  2: mapOf("data", "base64"),
  3: text("type"),
};

export type ListMetadata = { resourceVersion?: string; continue?: string };

const LIST_METADATA: Fields<ListMetadata> = { 2: text("resourceVersion"), 3: text("continue") };

export function decodeSecret(bytes: Buffer): Secret {
  return readMessage(new PbfReader(bytes), SECRET, { metadata: { name: "" } }, bytes.length);
}

export function decodeListMetadata(bytes: Buffer): ListMetadata {
  return readMessage(new PbfReader(bytes), LIST_METADATA, {}, bytes.length);
}
