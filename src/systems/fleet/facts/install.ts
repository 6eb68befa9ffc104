// What differs from one install of Fleet to the next.

import { type KubeObject, LEASE, type Name, refOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { MINUTE } from "#support/duration.ts";
import { walksOf } from "#workloads/stored.ts";
import { LABEL } from "../api/labels.ts";
import { CONTROLLER_NAME, DEFAULT_SYSTEM_NAMESPACE } from "../api/names.ts";
import type { Cluster } from "../api/shapes.ts";
import { CONFIG, CONTROLLER, LEASES } from "../sources/management.ts";
import { presenceOf } from "./object-facts.ts";
import type { LeaseFacts } from "./types.ts";

/** Each elects its own leader, for each shard. */
export type Controller = "controller" | "gitops" | "helmops";

export const DEFAULT_CHECKIN_MS: number = 15 * MINUTE;
const LEASE_NAME = /^fleet-\w+-leader-election-shard/;

/** Undefined where Fleet is not in its usual place, and the search for it failed. */
export function systemNamespaceOf(store: Store): string | undefined {
  const chosen = store.namespaceOf(CONTROLLER);
  if (chosen !== undefined) return chosen ?? undefined;
  const leases = store.list(LEASES).filter(({ metadata }) => LEASE_NAME.test(metadata.name));
  const found = [...store.list(CONTROLLER), ...leases].map(({ metadata }) => metadata.namespace);
  return found.includes(DEFAULT_SYSTEM_NAMESPACE)
    ? DEFAULT_SYSTEM_NAMESPACE
    : (found[0] ?? DEFAULT_SYSTEM_NAMESPACE);
}

/**
 * An agent names its namespace when it checks in. Before that, it is certain only for an agent that Fleet itself
 * installs: importCluster in internal/cmd/controller/agentmanagement/controllers/cluster.
 */
export function agentNamespaceOf(
  store: Store,
  { spec, status }: Cluster,
): { namespace: string; isCertain: boolean } {
  if (status.agent?.namespace) return { namespace: status.agent.namespace, isCertain: true };
  const namespace = spec.agentNamespace || systemNamespaceOf(store);
  return {
    namespace: namespace ?? DEFAULT_SYSTEM_NAMESPACE,
    isCertain: Boolean(namespace && spec.kubeConfigSecret),
  };
}

export function leaseNameOf(namespace: string, controller: Controller, { metadata }: KubeObject): Name {
  const shard = metadata.labels?.[LABEL.shard];
  return { namespace, name: `fleet-${controller}-leader-election-shard${shard ? `-${shard}` : ""}` };
}

/** The Lease of the controller that is responsible for this object. */
export function leaseFacts(
  store: Store,
  namespace: string | undefined,
  controller: Controller,
  object: KubeObject,
): LeaseFacts {
  if (!namespace) return { state: "unread" };
  const name = leaseNameOf(namespace, controller, object);
  const { renewTime, leaseDurationSeconds } = store.get(LEASES, name)?.spec ?? {};
  // A dump with the Leases of other namespaces says nothing about this one's.
  const isLeftOut = store.origin === "dump" && store.group(LEASES, namespace).length === 0;
  const state = isLeftOut ? "unread" : presenceOf(store, LEASES, name);
  return {
    name,
    state,
    renewedAt: renewTime,
    durationSeconds: leaseDurationSeconds,
    controller: walksOf(store, refOf(LEASE.kind, name))?.[0],
  };
}

/** The controller's image tag. */
export function imageTagOf(store: Store): string | undefined {
  return /:([\w.-]+)(@|$)/.exec(
    store.get(CONTROLLER, { namespace: systemNamespaceOf(store), name: CONTROLLER_NAME })?.image ?? "",
  )?.[1];
}

export function checkinIntervalOf(store: Store): number {
  return (
    store.get(CONFIG, { namespace: systemNamespaceOf(store), name: CONTROLLER_NAME })?.checkinIntervalMs ||
    DEFAULT_CHECKIN_MS
  );
}
