import type { Store } from "#store/store.ts";
import { TemplateBudget } from "../model/budget.ts";
import type { Listers } from "../model/listers.ts";
import type { MemberCluster } from "../model/targeting.ts";
import { memberOf } from "../model/targeting.ts";
import { CLUSTER_GROUPS, CLUSTERS, MAPPINGS, NAMESPACES } from "../sources/management.ts";
import { FleetVersion } from "../versions.ts";
import { imageTagOf } from "./install.ts";

/** Every Cluster that was read, in the order of their names. */
export function membersOf(store: Store): MemberCluster[] {
  return store
    .list(CLUSTERS)
    .map((cluster) => memberOf(listersOf(store), cluster))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** A store lasts for one run, or in watch mode for one reconcile, and so does its budget. */
const listers: WeakMap<Store, Listers> = new WeakMap();

export function listersOf(store: Store): Listers {
  return listers.getOrInsertComputed(store, () => ({
    get version(): FleetVersion {
      return FleetVersion.of(imageTagOf(store));
    },
    clusterGroups: (workspace) => store.group(CLUSTER_GROUPS, workspace),
    hasAllClusterGroups: (workspace) => store.wasListed(CLUSTER_GROUPS, workspace),
    mappings: (workspace) =>
      store.wasListed(MAPPINGS, workspace) ? store.group(MAPPINGS, workspace) : undefined,
    namespace: (name) => store.get(NAMESPACES, { name }),
    templateBudget: new TemplateBudget(),
  }));
}
