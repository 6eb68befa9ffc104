// Which Bundles to render, and for which clusters. Targets of the two sorts narrow each other.

import type { Scope, Target } from "#analysis/analyzer.ts";
import { matchesSelector } from "#kube/selector.ts";
import { UserError } from "#support/errors.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { TARGETS } from "#systems/fleet/facts/select.ts";
import type { MemberCluster } from "#systems/fleet/model/targeting.ts";

export const OF_BUNDLES: Target["type"][] = [TARGETS.bundle, TARGETS.gitRepo, TARGETS.helmOp];
export const OF_CLUSTERS: Target["type"][] = [TARGETS.cluster, TARGETS.clusterGroup];

export function splitTargets({ targets }: Scope): Record<"ofBundles" | "ofClusters", Target[]> {
  const other = targets.find(({ type }) => !OF_BUNDLES.includes(type) && !OF_CLUSTERS.includes(type));
  if (other)
    throw new UserError(
      `render takes no ${other.type.name}; name a Bundle, a cluster or both: bundle/web cluster/edge-1`,
    );
  return {
    ofBundles: targets.filter(({ type }) => OF_BUNDLES.includes(type)),
    ofClusters: targets.filter(({ type, name }) => name && OF_CLUSTERS.includes(type)),
  };
}

export function selectBundles(bundles: Bundle[], scope: Scope): Bundle[] {
  const isMeant = ({ metadata, spec }: Bundle, { type, name }: Target): boolean =>
    type === TARGETS.gitRepo
      ? metadata.labels?.[LABEL.repo] === name
      : metadata.name === name && (type === TARGETS.bundle || Boolean(spec.helmOpOptions));
  return chosen(bundles, splitTargets(scope).ofBundles, isMeant).filter(({ metadata }) =>
    matchesSelector(scope.selector ?? {}, metadata.labels),
  );
}

export function selectClusters(members: MemberCluster[], scope: Scope): MemberCluster[] {
  const isMeant = ({ cluster: { metadata }, groups }: MemberCluster, { type, name }: Target): boolean =>
    type === TARGETS.clusterGroup
      ? groups.some((group) => group.metadata.name === name)
      : metadata.name === name || metadata.labels?.[LABEL.displayName] === name;
  return chosen(members, splitTargets(scope).ofClusters, isMeant).filter(({ cluster }) =>
    matchesSelector(scope.clusterSelector ?? {}, cluster.metadata.labels),
  );
}

function chosen<T>(all: T[], targets: Target[], isMeant: (one: T, target: Target) => boolean): T[] {
  const missing = targets.find((target) => !all.some((one) => isMeant(one, target)));
  if (missing)
    throw new UserError(`${missing.type.name}/${missing.name} not found, or it has nothing to render`);
  return all.filter((one) => targets.length === 0 || targets.some((target) => isMeant(one, target)));
}
