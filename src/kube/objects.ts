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

export type KubeObject = { apiVersion?: string; kind?: string; metadata: Metadata };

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

export const SECRET: Resource = { apiVersion: "v1", kind: "Secret", plural: "secrets" };
export const CONFIG_MAP: Resource = { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" };
export const POD: Resource = { apiVersion: "v1", kind: "Pod", plural: "pods" };
export const NAMESPACE: Resource = { apiVersion: "v1", kind: "Namespace", plural: "namespaces" };
export const EVENT: Resource = { apiVersion: "v1", kind: "Event", plural: "events" };
export const DEPLOYMENT: Resource = { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments" };
export const LEASE: Resource = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", plural: "leases" };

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
