// What `fleet apply` would do (CreateBundles in internal/cmd/cli/apply), and what Fleet would make of that.

import { idOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { bundleNameOf } from "#systems/fleet/api/names.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { listersOf, membersOf } from "#systems/fleet/facts/listers.ts";
import { secretDataOf } from "#systems/fleet/model/stored-values.ts";
import { type MemberCluster, targetingOf } from "#systems/fleet/model/targeting.ts";
import { BUNDLE_DEPLOYMENTS } from "#systems/fleet/sources/management.ts";
import { LiveBundle } from "../live-bundle.ts";
import { forecastBundle, refusalOf } from "./bundle.ts";
import { WHOLE_BUNDLES } from "./collect.ts";
import { dependencyProblems, type Placement } from "./dependencies.ts";
import { type BundleInstall, overwritesOf, unnoticedOverlaps } from "./overlaps.ts";
import { clusterOf, releaseIn } from "./releases.ts";
import { declaredIn } from "./resources.ts";
import type { BundleForecast, Forecast, Problem } from "./types.ts";

export function forecast(store: Store, incoming: Bundle[]): Forecast {
  const members = membersOf(store);
  const repoOf = ({ metadata }: Bundle): string | undefined =>
    metadata.labels?.[LABEL.repo] && `${metadata.namespace}/${metadata.labels[LABEL.repo]}`;
  const repos = new Set(incoming.map(repoOf).filter(Boolean));
  const incomingIds = new Set(incoming.map(({ metadata }) => idOf(metadata)));
  const others = store
    .list(WHOLE_BUNDLES)
    .filter(({ metadata }) => !incomingIds.has(idOf(metadata)))
    .map((bundle) => liveInstall(store, bundle));
  const deleted = others.filter(({ bundle }) => repos.has(repoOf(bundle)));
  const arriving = incoming.map((bundle) => incomingInstall(store, bundle, members));
  const results = arriving.map((install) => {
    const { bundle } = install;
    const current = store.get(WHOLE_BUNDLES, bundle.metadata);
    const refusal = refusalOf(bundle, current);
    if (refusal) return { forecast: refusal, problems: [] };
    const overwrites =
      listersOf(store).version.does("fillsOverwrites") === false ? [] : overwritesOf(install, deleted);
    const overlaps = [...others, ...arriving]
      .filter((other) => other !== install)
      .flatMap((other) => unnoticedOverlaps(install, other, deleted.includes(other), overwrites));
    const written = overwrites.length > 0 ? { ...bundle, spec: { ...bundle.spec, overwrites } } : bundle;
    const live = current && new LiveBundle(store, current, members, secretDataOf(bundle));
    const { forecast, problems } = forecastBundle(store, { ...install, bundle: written }, live, members);
    return { forecast: { ...forecast, overwrites, overlaps }, problems };
  });
  const bundles = results.map((result) => result.forecast);
  const deletions = deleted.map(({ bundle: { metadata }, deployments }) => ({
    name: metadata.name,
    namespace: metadata.namespace ?? "",
    releases: deployments.map(releaseIn),
  }));
  const ofDependencies = newDependencyProblems(livePlacements(store, members), arriving, {
    bundles,
    deletions,
  });
  return {
    bundles,
    deletions,
    problems: [...results.flatMap(({ problems }) => problems), ...ofDependencies],
  };
}

function liveInstall(store: Store, bundle: Bundle): BundleInstall {
  const deployments = store.group(BUNDLE_DEPLOYMENTS, idOf(bundle.metadata));
  return { bundle, declared: declaredIn(bundle), deployments, clusters: new Set(deployments.map(clusterOf)) };
}

function incomingInstall(store: Store, bundle: Bundle, members: MemberCluster[]): BundleInstall {
  const clusters = new Set(members.filter(targetingOf(listersOf(store), bundle)).map(({ id }) => id));
  return { bundle, declared: declaredIn(bundle), deployments: [], clusters };
}

function placementOf({ metadata, spec }: Bundle, clusters: string[]): Placement {
  return {
    id: idOf(metadata),
    labels: metadata.labels,
    dependsOn: spec.dependsOn ?? [],
    clusters: new Set(clusters),
  };
}

/** A Bundle counts for the clusters that it targets even before Fleet has made their deployments. */
function livePlacements(store: Store, members: MemberCluster[]): Placement[] {
  const ofBundles = store.list(WHOLE_BUNDLES).map((bundle) => {
    const deployed = store.group(BUNDLE_DEPLOYMENTS, idOf(bundle.metadata)).map(clusterOf);
    const targets = members.filter(targetingOf(listersOf(store), bundle)).map(({ id }) => id);
    return placementOf(bundle, [...deployed, ...targets]);
  });
  const foreign = store
    .list(BUNDLE_DEPLOYMENTS)
    .filter((deployment) => !store.get(WHOLE_BUNDLES, bundleNameOf(deployment)))
    .map((one) => ({
      id: idOf(bundleNameOf(one)),
      labels: one.metadata.labels,
      dependsOn: [],
      clusters: new Set([clusterOf(one)]),
    }));
  return [...ofBundles, ...foreign];
}

/** A fault that is there already is an error only for a Bundle that the commit changes. */
function newDependencyProblems(
  before: Placement[],
  arriving: BundleInstall[],
  plan: Omit<Forecast, "problems">,
): Problem[] {
  const verdicts = new Map(plan.bundles.map((one): [string, BundleForecast] => [idOf(one), one]));
  const changed = arriving.flatMap(({ bundle, clusters }) => {
    const { verdict, clusters: planned } = verdicts.get(idOf(bundle.metadata)) ?? {};
    return verdict === "create" || verdict === "update"
      ? placementOf(bundle, [...clusters, ...(planned?.cannotTell ?? [])])
      : [];
  });
  const replaced = new Set([...changed.map(({ id }) => id), ...plan.deletions.map(idOf)]);
  const keysOf = ({ code, bundle, clusters, evidence }: Problem): string[] =>
    clusters.map((cluster) => JSON.stringify([code, bundle, cluster, evidence]));
  const known = new Set(dependencyProblems(before).flatMap(keysOf));
  return dependencyProblems([...before.filter(({ id }) => !replaced.has(id)), ...changed]).flatMap(
    (problem): Problem | [] => {
      if (replaced.has(problem.bundle) || !keysOf(problem).every((key) => known.has(key))) return problem;
      return verdicts.has(problem.bundle) ? { ...problem, severity: "info" } : [];
    },
  );
}
