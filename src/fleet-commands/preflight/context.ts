import type { Store } from "#store/store.ts";
import type { MemberCluster } from "#systems/fleet/model/targeting.ts";

/** What each part of a plan works from. */
export type PlanContext = {
  store: Store;
  /** The store with the commit's Clusters, ClusterGroups and GitRepos. */
  after: Store;
  /** The clusters as the commit leaves them. */
  members: MemberCluster[];
  /** The IDs of those that it changes. */
  changed: Set<string>;
  /** These Bundles need no plan. */
  untouched?: Set<string>;
  now: number;
  showsValues: boolean;
};
