// Which clusters a Bundle goes to: internal/cmd/controller/target/matcher and builder.go.
import { idOf, type KubeObject } from "../../kube/objects.ts";
import { matchesSelector } from "../../kube/selector.ts";
import type { Snapshot } from "../../snapshot/snapshot.ts";
import type { Bundle, BundleTarget, Cluster, ClusterMatcher } from "./objects.ts";
import { CLUSTER_GROUPS, MAPPINGS, NAMESPACES } from "./sources.ts";

const DISPLAY_NAME_LABEL = "management.cattle.io/cluster-display-name";

/** A Cluster with the ClusterGroups that it is in. */
export type Member = { id: string; cluster: Cluster; groups: KubeObject[] };

export function memberOf(snapshot: Snapshot, cluster: Cluster): Member {
  const groups = snapshot
    .group(CLUSTER_GROUPS, cluster.metadata.namespace ?? "")
    .filter(({ spec }) => spec.selector && matchesSelector(spec.selector, cluster.metadata.labels));
  return { id: idOf(cluster.metadata), cluster, groups };
}

const NO_GROUP: undefined[] = [undefined];

/** Fleet tries a matcher with each of the cluster's groups, or once with none. */
function groupsOrNone({ groups }: Member): (KubeObject | undefined)[] {
  return groups.length === 0 ? NO_GROUP : groups;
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
  return groupsOrNone(member).some((group) => matchesVia(matcher, member.cluster, group));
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

/** Whether a cluster is a target. Undefined where something that decides it was not read. */
export type Targeting = (member: Member) => boolean | undefined;

export function targetingOf(snapshot: Snapshot, bundle: Bundle): Targeting {
  const { targets = [], targetRestrictions = [] } = bundle.spec;
  const [, ownTargets] = splitTargets(bundle.spec);
  const usesGroups = [...targets, ...targetRestrictions].some(
    ({ clusterGroup, clusterGroupSelector }) => clusterGroup || clusterGroupSelector,
  );
  const excludesSome = targets.some(({ doNotDeploy }) => doNotDeploy);
  return (member: Member): boolean | undefined => {
    const workspace = member.cluster.metadata.namespace ?? "";
    const isReached = workspace === bundle.metadata.namespace || isMapped(snapshot, bundle, workspace);
    if (!isReached) return isReached;
    if (usesGroups && !snapshot.wasListed(CLUSTER_GROUPS, workspace)) return undefined;
    const target = firstAdmitting(ownTargets, targetRestrictions, member);
    if (!target || target.doNotDeploy) return false;
    return !excludesSome || !appliedTargets(bundle, member).some(({ doNotDeploy }) => doNotDeploy);
  };
}

/** A target and a restriction must match through the same group. */
function firstAdmitting(
  targets: BundleTarget[],
  restrictions: ClusterMatcher[],
  member: Member,
): BundleTarget | undefined {
  const { cluster } = member;
  for (const target of targets) {
    for (const group of groupsOrNone(member)) {
      if (!matchesVia(target, cluster, group)) continue;
      if (restrictions.length === 0 || restrictions.some((limit) => matchesVia(limit, cluster, group)))
        return target;
    }
  }
  return undefined;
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
