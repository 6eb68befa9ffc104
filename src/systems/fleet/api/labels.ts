export const LABEL = {
  bundle: "fleet.cattle.io/bundle-name",
  workspace: "fleet.cattle.io/bundle-namespace",
  cluster: "fleet.cattle.io/cluster",
  clusterWorkspace: "fleet.cattle.io/cluster-namespace",
  /** Fleet leaves the agent of such a Cluster alone. */
  clusterManagement: "fleet.cattle.io/cluster-management",
  commit: "fleet.cattle.io/commit",
  content: "fleet.cattle.io/content-name",
  displayName: "management.cattle.io/cluster-display-name",
  helmOp: "fleet.cattle.io/fleet-helm-name",
  managed: "fleet.cattle.io/managed",
  /** The agent puts it on each object of a release, and finds them by it. */
  objectSet: "objectset.rio.cattle.io/hash",
  rancherId: "management.cattle.io/cluster-name",
  repo: "fleet.cattle.io/repo-name",
  shard: "fleet.cattle.io/shard-ref",
} as const;

export const BUNDLE_FINALIZER = "fleet.cattle.io/bundle-finalizer";

/** Left by the repair of lost or stale values, on the first object that it writes: the release may have them. */
export const UNVERIFIED_ANNOTATION = "fleetdoctor/release-unverified";

/** On a BundleDeployment: which of those notes a redeploy, or a look at the release, has dealt with. */
export const REDEPLOYED_ANNOTATION = "fleetdoctor/redeployed-for";

/** The labels or annotations that Fleet passes on: wrangler's CleanAnnotationsForExport, plus some prefixes. */
export function exported(
  entries: Record<string, string> = {},
  keptPrefixes: string[] = [],
): Record<string, string> {
  const isKept = (key: string): boolean =>
    isExported(key) || keptPrefixes.some((prefix) => key.startsWith(prefix));
  return Object.fromEntries(Object.entries(entries).filter(([key]) => isKept(key)));
}

export function isExported(key: string): boolean {
  return !key.startsWith("kubectl.kubernetes.io/") && !key.includes("cattle.io/");
}
