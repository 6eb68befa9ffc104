import type { V1OwnerReference } from "@kubernetes/client-node";

// client-node's V1ObjectMeta types its times as Dates; on the wire, and so here, they are strings.
export type ManagedFields = {
  manager?: string;
  operation?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: Record<string, unknown>;
};

export type Metadata = {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: V1OwnerReference[];
  managedFields?: ManagedFields[];
  /** Ours: it comes from a support bundle that has rewritten some of its contents, so no hash over them counts. */
  isInexact?: boolean;
};

export type KubeObject = {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
  /** Ours: what `diff` compares of the spec. Only some sources keep it. */
  specFields?: Record<string, string>;
};

/** Values in `data` are base64 text, as the API sends them. */
export type Secret = KubeObject & { type?: string; data?: Record<string, string> };

export type Condition = {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastUpdateTime?: string;
};

/** A kind of object, and where the API serves it. */
export type Resource = { apiVersion: string; kind: string; plural: string };

export type Name = { namespace?: string; name: string };

/** An object as reports name it. */
export type ObjectRef = Name & { kind: string };

/** Every kind that we deal with forms its plural with an s. */
export function resourceOf(apiVersion: string, kind: string): Resource {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s` };
}

export const SECRET: Resource = resourceOf("v1", "Secret");
export const CONFIG_MAP: Resource = resourceOf("v1", "ConfigMap");
export const POD: Resource = resourceOf("v1", "Pod");
export const NAMESPACE: Resource = resourceOf("v1", "Namespace");
export const EVENT: Resource = resourceOf("v1", "Event");
export const DEPLOYMENT: Resource = resourceOf("apps/v1", "Deployment");
export const LEASE: Resource = resourceOf("coordination.k8s.io/v1", "Lease");

/** `namespace/name`, or the bare name of a cluster-wide object. */
export function idOf({ namespace, name }: Name): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function refOf(kind: string, { namespace, name }: Name): ObjectRef {
  return namespace ? { kind, namespace, name } : { kind, name };
}

export function describeRef(ref: ObjectRef): string {
  return `${ref.kind} ${idOf(ref)}`;
}

/** The API group; empty for the core group. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** `group/Kind`, which is the same in every version. */
export function typeOf({ apiVersion = "", kind }: { apiVersion?: string; kind?: string }): string {
  return `${groupOf(apiVersion)}/${kind}`;
}

/** The inverse of `idOf`. */
export function parseId(id: string): Name {
  const slash = id.indexOf("/");
  return slash < 0 ? { name: id } : { namespace: id.slice(0, slash), name: id.slice(slash + 1) };
}
