// Which clusters a Bundle goes to: internal/cmd/controller/target/matcher and builder.go.

import { idOf, type KubeObject } from "#kube/objects.ts";
import { formatSelector, matchesSelector } from "#kube/selector.ts";
import { LABEL } from "../api/labels.ts";
import type { Bundle, BundleTarget, Cluster, ClusterMatcher } from "../api/shapes.ts";
import type { Behaviour } from "../versions.ts";
import type { Listers } from "./listers.ts";

/** A Cluster with the ClusterGroups that it is in. */
export type MemberCluster = { id: string; cluster: Cluster; groups: KubeObject[] };

export function memberOf(listers: Listers, cluster: Cluster): MemberCluster {
  const groups = listers
    .clusterGroups(cluster.metadata.namespace ?? "")
    .filter(({ spec }) => spec.selector && matchesSelector(spec.selector, cluster.metadata.labels));
  return { id: idOf(cluster.metadata), cluster, groups };
}

/** Of a GitRepo or a HelmOp that has none, and of a Bundle that is given none. */
export const DEFAULT_TARGETS: ClusterMatcher[] = [{ name: "default", clusterGroup: "default" }];

export function targetsOf({ spec }: { spec: { targets?: ClusterMatcher[] } }): ClusterMatcher[] {
  return spec.targets?.length ? spec.targets : DEFAULT_TARGETS;
}

const MATCH_RULES = ["matchesDisplayName", "splitsTargets", "partitionsUngrouped"] as const;
type MatchRules = Pick<Behaviour, (typeof MATCH_RULES)[number]>;

const isExclusion = ({ doNotDeploy }: BundleTarget): boolean => doNotDeploy === true;

const NO_GROUP: undefined[] = [undefined];

/** Fleet tries a matcher with each of the cluster's groups, or once with none. */
function groupsOrNone({ groups }: MemberCluster): (KubeObject | undefined)[] {
  return groups.length === 0 ? NO_GROUP : groups;
}

/** Matches clusters against a Bundle as one release of Fleet does. */
export class Matcher {
  private readonly restrictions: ClusterMatcher[];
  private readonly isAllMatches: boolean;
  /** The targets that select clusters, and those that only change their options. */
  private readonly selecting: BundleTarget[];
  private readonly customizations: BundleTarget[];
  private readonly isSplit: boolean;
  private readonly hasExclusions: boolean;

  constructor(
    { spec }: Bundle,
    private readonly rules: MatchRules,
  ) {
    const { targets = [], targetRestrictions = [] } = spec;
    this.restrictions = targetRestrictions;
    this.isAllMatches = spec.targetCustomizationMode === "AllMatches";
    // Only a release that splits targets has that mode.
    this.isSplit = rules.splitsTargets || this.isAllMatches;
    // `fleet apply` puts the customizations of fleet.yaml first, then one target for each restriction.
    const first = targetRestrictions.length > 0 ? Math.max(0, targets.length - targetRestrictions.length) : 0;
    this.selecting = this.isSplit ? targets.slice(first) : targets;
    this.customizations = this.isSplit ? targets.slice(0, first) : targets;
    this.hasExclusions = this.customizations.some(isExclusion);
  }

  /** It runs for every deployment of a scan, so it and what it calls use loops, and make no closures. */
  isTarget(member: MemberCluster): boolean {
    const target = this.selectingTarget(member);
    if (!target || (this.isSplit && target.doNotDeploy)) return false;
    return !this.hasExclusions || !this.customizationsOf(member).some(isExclusion);
  }

  /** The entries whose options Fleet merges over the Bundle's, in order. */
  appliedTargets(member: MemberCluster): BundleTarget[] {
    const customizations = this.customizationsOf(member);
    const own = customizations.length > 0 && !this.isAllMatches ? undefined : this.selectingTarget(member);
    return own ? [own, ...customizations] : customizations;
  }

  /** The names of the customizations that select none of these. */
  unmatchedAmong(members: MemberCluster[]): string[] {
    return this.ownCustomizations
      .filter((one) => !members.some((member) => this.matches(one, member)))
      .map(({ name = "" }) => name);
  }

  /** Those of fleet.yaml, without the GitRepo's targets. */
  private get ownCustomizations(): BundleTarget[] {
    return this.isSplit ? this.customizations : this.customizations.slice(0, -this.restrictions.length);
  }

  /** The customizations that select a target, and are given to none because an earlier one selects it too. */
  shadowedFor(members: Iterable<MemberCluster>): Shadowed[] {
    const own = this.ownCustomizations;
    if (this.isAllMatches || own.length < 2) return [];
    const targets = [...members].filter((member) => this.isTarget(member));
    const firstOf = new Map(targets.map((member) => [member, own.find((one) => this.matches(one, member))]));
    const used = new Set(firstOf.values());
    return own.flatMap((customization) => {
      const selected = used.has(customization)
        ? []
        : targets.filter((one) => this.matches(customization, one));
      const by = [...new Set(selected.map((member) => firstOf.get(member)?.name ?? ""))];
      return selected.length > 0
        ? { name: customization.name ?? "", by, clusters: selected.map(({ id }) => id) }
        : [];
    });
  }

  isInPartition(partition: ClusterMatcher, member: MemberCluster): boolean {
    return (this.rules.partitionsUngrouped || member.groups.length > 0) && this.matches(partition, member);
  }

  private customizationsOf(member: MemberCluster): BundleTarget[] {
    if (this.isAllMatches) return this.customizations.filter((target) => this.matches(target, member));
    const first = this.customizations.find((target) => this.matches(target, member));
    return first ? [first] : [];
  }

  /** A target and a restriction must match through the same group. */
  private selectingTarget(member: MemberCluster): BundleTarget | undefined {
    for (const target of this.selecting)
      for (const group of groupsOrNone(member))
        if (this.matchesVia(target, member.cluster, group) && this.isAllowed(member.cluster, group))
          return target;
    return undefined;
  }

  private isAllowed(cluster: Cluster, group: KubeObject | undefined): boolean {
    for (const limit of this.restrictions) if (this.matchesVia(limit, cluster, group)) return true;
    return this.restrictions.length === 0;
  }

  private matches(matcher: ClusterMatcher, member: MemberCluster): boolean {
    return groupsOrNone(member).some((group) => this.matchesVia(matcher, member.cluster, group));
  }

  private matchesVia(matcher: ClusterMatcher, { metadata }: Cluster, group?: KubeObject): boolean {
    const { clusterName, clusterSelector, clusterGroup, clusterGroupSelector } = matcher;
    if (!clusterName && !clusterSelector && !clusterGroup && !clusterGroupSelector) return false;
    return (
      (!clusterName ||
        clusterName === metadata.name ||
        (this.rules.matchesDisplayName && clusterName === metadata.labels?.[LABEL.displayName])) &&
      (!clusterGroup || clusterGroup === group?.metadata.name) &&
      (!clusterGroupSelector || matchesSelector(clusterGroupSelector, group?.metadata.labels)) &&
      (!clusterSelector || matchesSelector(clusterSelector, metadata.labels))
    );
  }
}

/** One for each release that may be running, newest first. */
export function matchersOf(listers: Listers, bundle: Bundle): [Matcher, ...Matcher[]] {
  return listers.version.possible(...MATCH_RULES).map((rules) => new Matcher(bundle, rules)) as [Matcher];
}

export type Shadowed = { name: string; by: string[]; clusters: string[] };

/** Undefined if there is none. A last one without a selector of its own is a default, and may well be unused. */
export function shadowedCustomizations(
  listers: Listers,
  bundle: Bundle,
  members: Iterable<MemberCluster>,
): Shadowed[] | undefined {
  const { metadata, spec } = bundle;
  if ((spec.targets?.length ?? 0) < 2) return undefined;
  const own = [...members].filter(({ cluster }) => cluster.metadata.namespace === metadata.namespace);
  const isDefault = ({ name }: Shadowed): boolean => {
    const {
      clusterName,
      clusterSelector = {},
      ...target
    } = spec.targets?.find((one) => one.name === name) ?? {};
    return !clusterName && !namesGroups(target) && formatSelector(clusterSelector) === "";
  };
  const shadowed = matchersOf(listers, bundle)[0]
    .shadowedFor(own)
    .filter((one) => !isDefault(one));
  return shadowed.length > 0 ? shadowed : undefined;
}

/** Whether a cluster is a target. Undefined where that depends on something unread, such as the release. */
export type Targeting = (member: MemberCluster) => boolean | undefined;

export function targetingOf(listers: Listers, bundle: Bundle): Targeting {
  const { targets = [], targetRestrictions = [] } = bundle.spec;
  const usesGroups = [...targets, ...targetRestrictions].some(namesGroups);
  const [newest, ...older] = matchersOf(listers, bundle);
  return (member: MemberCluster): boolean | undefined => {
    const workspace = member.cluster.metadata.namespace ?? "";
    const isReached = workspace === bundle.metadata.namespace || isMapped(listers, bundle, workspace);
    if (!isReached) return isReached;
    if (usesGroups && !listers.hasAllClusterGroups(workspace)) return undefined;
    const isTarget = newest.isTarget(member);
    for (const matcher of older) if (matcher.isTarget(member) !== isTarget) return undefined;
    return isTarget;
  };
}

export function namesGroups({ clusterGroup, clusterGroupSelector }: ClusterMatcher): boolean {
  return Boolean(clusterGroup || clusterGroupSelector);
}

function isMapped(listers: Listers, { metadata }: Bundle, workspace: string): boolean | undefined {
  const mappings = listers
    .mappings(metadata.namespace ?? "")
    ?.filter(({ bundleSelector }) => bundleSelector && matchesSelector(bundleSelector, metadata.labels));
  const namespace = listers.namespace(workspace);
  if (!mappings || (mappings.length > 0 && !namespace)) return undefined;
  return mappings.some(
    ({ namespaceSelector }) =>
      namespaceSelector && matchesSelector(namespaceSelector, namespace?.metadata.labels),
  );
}

/** What selects the Bundle's clusters, in words. A GitRepo's targets are the Bundle's restrictions. */
export function describeTargets({ spec }: Bundle): string[] {
  const matchers = spec.targetRestrictions?.length ? spec.targetRestrictions : (spec.targets ?? []);
  return matchers.map(({ clusterName, clusterGroup, clusterSelector, clusterGroupSelector }) => {
    const parts = [
      clusterName && `clusterName ${clusterName}`,
      clusterGroup && `clusterGroup ${clusterGroup}`,
      clusterSelector && `clusterSelector ${formatSelector(clusterSelector) || "{}"}`,
      clusterGroupSelector && `clusterGroupSelector ${formatSelector(clusterGroupSelector) || "{}"}`,
    ];
    return parts.filter(Boolean).join(" and ") || "one without a selector";
  });
}
