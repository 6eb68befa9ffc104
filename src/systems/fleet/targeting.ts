// Which clusters a Bundle goes to: internal/cmd/controller/target/matcher and builder.go.
import type { KubeObject } from "../../kube/objects.ts";
import { matchesSelector } from "../../kube/selector.ts";
import type { Snapshot } from "../../snapshot/snapshot.ts";
import type { Bundle, BundleTarget, Cluster, ClusterMatcher } from "./objects.ts";
import { CLUSTER_GROUPS, MAPPINGS, NAMESPACES } from "./sources.ts";

const DISPLAY_NAME_LABEL = "management.cattle.io/cluster-display-name";

/** A Cluster with the ClusterGroups that it is in. */
export type Member = { cluster: Cluster; groups: KubeObject[] };

export function memberOf(snapshot: Snapshot, cluster: Cluster): Member {
  const groups = snapshot
    .group(CLUSTER_GROUPS, cluster.metadata.namespace ?? "")
    .filter(({ spec }) => spec.selector && matchesSelector(spec.selector, cluster.metadata.labels));
  return { cluster, groups };
}

/** Whether any one of the cluster's groups, or none if it has none, satisfies the test. */
function inSomeGroup({ groups }: Member, test: (group?: KubeObject) => boolean): boolean {
  return groups.length === 0 ? test() : groups.some(test);
}

function matchesVia(matcher: ClusterMatcher, { metadata }: Cluster, group?: KubeObject): boolean {
  const { clusterName, clusterSelector, clusterGroup, clusterGroupSelector } = matcher;
  if (!clusterName && !clusterSelector && !clusterGroup && !clusterGroupSelector) return false;
  return (
    (!clusterName ||
      clusterName === metadata.name ||
      clusterName === metadata.labels?.[DISPLAY_NAME_LABEL]) &&
    (!clusterGroup || clusterGroup === group?.metadata.name) &&
    (!clusterGroupSelector || matchesSelector(clusterGroupSelector, group?.metadata.labels)) &&
    (!clusterSelector || matchesSelector(clusterSelector, metadata.labels))
  );
}

export function matches(matcher: ClusterMatcher, member: Member): boolean {
  return inSomeGroup(member, (group) => matchesVia(matcher, member.cluster, group));
}

/** The entries whose options Fleet merges over the Bundle's, in order. */
export function appliedTargets({ spec }: Bundle, member: Member): BundleTarget[] {
  const { targets = [] } = spec;
  if (spec.targetCustomizationMode !== "AllMatches")
    return targets.filter((target) => matches(target, member)).slice(0, 1);
  const [customizations, own] = splitTargets(spec).map((part) =>
    part.filter((target) => matches(target, member)),
  );
  return [...(own ?? []).slice(0, 1), ...(customizations ?? [])];
}

/** `fleet apply` puts the customizations of fleet.yaml first, then one target for each restriction. */
function splitTargets({
  targets = [],
  targetRestrictions = [],
}: Bundle["spec"]): [BundleTarget[], BundleTarget[]] {
  const customizations =
    targetRestrictions.length > 0 ? Math.max(0, targets.length - targetRestrictions.length) : 0;
  return [targets.slice(0, customizations), targets.slice(customizations)];
}

/** Undefined where something that decides it was not read. */
export function isTarget(snapshot: Snapshot, bundle: Bundle, member: Member): boolean | undefined {
  const { targets = [], targetRestrictions = [] } = bundle.spec;
  const { cluster } = member;
  const workspace = cluster.metadata.namespace ?? "";
  const isReached = workspace === bundle.metadata.namespace || isMapped(snapshot, bundle, workspace);
  if (!isReached) return isReached;
  const usesGroups = (matcher: ClusterMatcher): boolean =>
    Boolean(matcher.clusterGroup || matcher.clusterGroupSelector);
  if (!snapshot.wasListed(CLUSTER_GROUPS, workspace) && [...targets, ...targetRestrictions].some(usesGroups))
    return undefined;
  const isAdmitted = (target: BundleTarget, group?: KubeObject): boolean =>
    matchesVia(target, cluster, group) &&
    (targetRestrictions.length === 0 ||
      targetRestrictions.some((limit) => matchesVia(limit, cluster, group)));
  const target = splitTargets(bundle.spec)[1].find((entry) =>
    inSomeGroup(member, (group) => isAdmitted(entry, group)),
  );
  if (!target || target.doNotDeploy) return false;
  return (
    !targets.some((entry) => entry.doNotDeploy) ||
    !appliedTargets(bundle, member).some((entry) => entry.doNotDeploy)
  );
}

function isMapped(snapshot: Snapshot, { metadata }: Bundle, workspace: string): boolean | undefined {
  if (!snapshot.wasListed(MAPPINGS, metadata.namespace)) return undefined;
  const mappings = snapshot
    .group(MAPPINGS, metadata.namespace ?? "")
    .filter(({ bundleSelector }) => bundleSelector && matchesSelector(bundleSelector, metadata.labels));
  const namespace = snapshot.get(NAMESPACES, { name: workspace });
  if (mappings.length > 0 && !namespace) return undefined;
  return mappings.some(
    ({ namespaceSelector }) =>
      namespaceSelector && matchesSelector(namespaceSelector, namespace?.metadata.labels),
  );
}
