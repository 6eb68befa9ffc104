// What `fleet apply` would do (CreateBundles in internal/cmd/cli/apply), and what Fleet would make of that.

import { setImmediate } from "node:timers/promises";
import { SEVERITIES } from "#analysis/finding.ts";
import type { Name } from "#kube/objects.ts";
import { idOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { bundleNameOf } from "#systems/fleet/api/names.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { listersOf, membersOf } from "#systems/fleet/facts/listers.ts";
import { loadValues, secretDataOf } from "#systems/fleet/model/stored-values.ts";
import { type MemberCluster, targetingOf } from "#systems/fleet/model/targeting.ts";
import { BUNDLE_DEPLOYMENTS, VALUES_SECRETS } from "#systems/fleet/sources/management.ts";
import { LiveBundle } from "../live-bundle.ts";
import type { BundlePlan } from "./bundle.ts";
import { blankForecast, forecastBundle, refusalOf } from "./bundle.ts";
import { type Collected, deletedBy } from "./collect.ts";
import type { PlanContext } from "./context.ts";
import { dependencyProblems, type Placement } from "./dependencies.ts";
import { moveProblems, overlapProblems } from "./moves.ts";
import type { ObjectPlanner } from "./objects/planner.ts";
import { upgradesOf } from "./objects/upgrades.ts";
import {
  type BundleInstall,
  clustersWith,
  idOfObject,
  overwritesOf,
  rivalsAmong,
  unnoticedOverlaps,
  withRendered,
} from "./overlaps.ts";
import { clusterOf, releaseIn } from "./releases.ts";
import { declaredIn } from "./resources.ts";
import { GIT_REPO_JOBS, WHOLE_BUNDLES } from "./sources.ts";
import type { Step } from "./steps.ts";
import type { BundleForecast, Deletion, Forecast, Overlap, Problem } from "./types.ts";

const ORDER: BundleForecast["verdict"][] = ["refused", "create", "update", "unchanged"];

type Arrival = BundlePlan & { install: BundleInstall };

/** Without a `planner`, no object is rendered. */
export async function forecast(
  context: PlanContext,
  collected: Collected,
  planner?: ObjectPlanner,
): Promise<Forecast> {
  const { store } = context;
  const before = membersOf(store);
  const lives = new Map(
    store.list(WHOLE_BUNDLES).map((bundle) => {
      const id = idOf(bundle.metadata);
      return [
        id,
        context.untouched?.has(id) ? targetedInstall(store, bundle, before) : liveInstall(store, bundle),
      ];
    }),
  );
  const deleted = deletedBy(store, collected.bundles).flatMap(
    ({ metadata }) => lives.get(idOf(metadata)) ?? [],
  );
  const gone = new Set(deleted.map(({ bundle }) => bundle));
  const standing = collected.bystanders
    .filter((bundle) => !gone.has(bundle))
    .map((bundle) => loadValues(bundle, store.get(VALUES_SECRETS, bundle.metadata)?.data) ?? bundle);
  const planned = [...collected.bundles, ...standing].map((bundle) =>
    arrivalOf(context, bundle, { before, deleted }),
  );
  const shown = planned.filter(
    ({ forecast }, index) => index < collected.bundles.length || forecast.verdict !== "unchanged",
  );
  const [arrivals, deletions] = await Promise.all([
    Promise.all(shown.map((arrival) => withObjects(store, arrival, planner))),
    Promise.all(deleted.map((install) => deletionOf(store, install, before, planner))),
    // The search for overlaps needs the files of every live Bundle, and they are parsed while Fleet's CLI renders.
    planner && setImmediate().then(() => store.list(WHOLE_BUNDLES).map(declaredIn)),
  ]);
  const overlaps = newOverlaps(arrivals, lives, deleted);
  const plan = {
    bundles: arrivals
      .map((arrival) => ({ ...arrival.forecast, overlaps: overlaps.get(arrival) ?? [] }))
      .sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict) || byId(a, b)),
    deletions: deletions.map(({ problems: _, ...deletion }) => deletion).sort(byId),
  };
  const installs = arrivals.map(({ install }) => install);
  const problems = [
    ...collected.problems,
    ...[...arrivals, ...deletions].flatMap((one) => one.problems),
    ...arrivals.flatMap((arrival) => [
      ...(arrival.forecast.verdict === "create" ? moveProblems(arrival.install, deleted) : []),
      ...overlapProblems(arrival.install, { ...arrival.forecast, overlaps: overlaps.get(arrival) ?? [] }),
    ]),
    ...newDependencyProblems(livePlacements(store, before), installs, plan, collected.hasAllBundles),
  ];
  const rank = ({ severity }: Problem): number => SEVERITIES.indexOf(severity);
  return {
    ...plan,
    problems: problems.sort((a, b) => rank(a) - rank(b) || a.bundle.localeCompare(b.bundle)),
  };
}

const byId = (a: Name, b: Name): number => idOf(a).localeCompare(idOf(b));

function arrivalOf(
  context: PlanContext,
  bundle: Bundle,
  { before, deleted }: { before: MemberCluster[]; deleted: BundleInstall[] },
): Arrival {
  const { store, after, members } = context;
  const install = targetedInstall(after, bundle, members);
  if (context.untouched?.has(idOf(bundle.metadata)))
    return { install, forecast: blankForecast(bundle, "unchanged"), problems: [], steps: [] };
  const current = store.get(WHOLE_BUNDLES, bundle.metadata);
  const gitRepo = after.get(GIT_REPO_JOBS, {
    ...bundle.metadata,
    name: bundle.metadata.labels?.[LABEL.repo] ?? "",
  });
  const refusal = refusalOf(bundle, current, Boolean(gitRepo?.spec.ociRegistrySecret));
  if (refusal) return { install, forecast: refusal, problems: [], steps: [] };
  const overwrites =
    listersOf(store).version.does("fillsOverwrites") === false ? [] : overwritesOf(install, deleted);
  const written = overwrites.length > 0 ? { ...bundle, spec: { ...bundle.spec, overwrites } } : bundle;
  const live = current && new LiveBundle(store, current, before, secretDataOf(bundle));
  const plan = forecastBundle(context, written, live);
  return { ...plan, install, forecast: { ...plan.forecast, overwrites } };
}

async function withObjects(
  store: Store,
  arrival: Arrival,
  planner: ObjectPlanner | undefined,
): Promise<Arrival> {
  const { install, forecast, problems, steps } = arrival;
  if (!planner) return arrival;
  const live = store.get(WHOLE_BUNDLES, install.bundle.metadata);
  const planned = await planner.plan(
    install.bundle,
    upgradesOf(store, steps, { incoming: install.bundle, live }),
  );
  return {
    steps,
    install: withRendered(install, planned.installed),
    forecast: { ...forecast, rendered: planned.rendered },
    problems: [...problems, ...planned.problems],
  };
}

async function deletionOf(
  store: Store,
  { bundle, deployments }: BundleInstall,
  members: MemberCluster[],
  planner: ObjectPlanner | undefined,
): Promise<Deletion & { problems: Problem[] }> {
  const live = new LiveBundle(store, bundle, members);
  const steps = members
    .filter((member) => live.deploymentOn(member))
    .map((member): Step => ({ member, action: "delete", before: live.reproduce(member) }));
  const { rendered = [], problems = [] } =
    (await planner?.plan(bundle, upgradesOf(store, steps, { incoming: bundle, live: bundle }))) ?? {};
  const { name, namespace = "" } = bundle.metadata;
  return { name, namespace, releases: deployments.map(releaseIn), rendered, problems };
}

/** Each is given once, and none that the two Bundles have already. */
function newOverlaps(
  arrivals: Arrival[],
  lives: Map<string, BundleInstall>,
  deleted: BundleInstall[],
): Map<Arrival, Overlap[]> {
  const idOfInstall = ({ bundle }: BundleInstall): string => idOf(bundle.metadata);
  const changing = arrivals.filter(
    ({ forecast: { verdict } }) => verdict === "create" || verdict === "update",
  );
  const all = new Map([...lives, ...changing.map(({ install }) => [idOfInstall(install), install] as const)]);
  const rivalsOf = changing.length > 0 ? rivalsAmong([...all.values()]) : () => [];
  const seen = new Set<string>();
  const overlapsOf = ({ install, forecast }: Arrival): Overlap[] =>
    rivalsOf(install).flatMap((other) =>
      unnoticedOverlaps(install, other, deleted.includes(other), forecast.overwrites).flatMap((overlap) => {
        const ids = [install, other].map(idOfInstall);
        const [ours, theirs] = ids.map((id) => clustersWith(lives.get(id), overlap));
        const clusters = overlap.clusters.filter(
          (id) => deleted.includes(other) || !(ours?.has(id) && theirs?.has(id)),
        );
        const key = `${ids.sort()} ${idOfObject(overlap)}`;
        if (clusters.length === 0 || seen.has(key)) return [];
        seen.add(key);
        return { ...overlap, clusters };
      }),
    );
  return new Map(changing.map((arrival) => [arrival, overlapsOf(arrival)]));
}

function liveInstall(store: Store, bundle: Bundle): BundleInstall {
  const deployments = store.group(BUNDLE_DEPLOYMENTS, idOf(bundle.metadata));
  return { bundle, deployments, clusters: new Set(deployments.map(clusterOf)) };
}

/** For a Bundle without deployments, its targets say where it goes. */
function targetedInstall(store: Store, bundle: Bundle, members: MemberCluster[]): BundleInstall {
  const clusters = new Set(members.filter(targetingOf(listersOf(store), bundle)).map(({ id }) => id));
  return { bundle, deployments: [], clusters };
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
  hasAllBundles: boolean,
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
      const isKnown = keysOf(problem).every((key) => known.has(key));
      if (!hasAllBundles && problem.code === "dependency-missing")
        return isKnown
          ? []
          : {
              ...problem,
              severity: "warning",
              message: `Unless another repository has it: ${problem.message}`,
            };
      if (replaced.has(problem.bundle) || !isKnown) return problem;
      return verdicts.has(problem.bundle) ? { ...problem, severity: "info" } : [];
    },
  );
}
