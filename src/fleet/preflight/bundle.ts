// The plan for one incoming Bundle.

import type { Store } from "#store/store.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import type { MemberCluster } from "#systems/fleet/model/targeting.ts";
import { BUNDLE_DEPLOYMENTS, CLUSTERS } from "#systems/fleet/sources/management.ts";
import type { LiveBundle } from "../live-bundle.ts";
import { changesOf } from "./changes.ts";
import { isUnchanged, stableLabelsOf } from "./compare.ts";
import type { BundleInstall } from "./overlaps.ts";
import { doubts, frozenProblems, releaseChanges, stoppingProblems, unreadProblem } from "./problems.ts";
import { releaseIn } from "./releases.ts";
import { declaredIn } from "./resources.ts";
import { type Rollout, rolloutOf, type Step } from "./steps.ts";
import type { BundleForecast, ClusterPlan, Problem } from "./types.ts";
import { whyRefused } from "./validation.ts";

function blankForecast(
  { metadata: { name, namespace = "" } }: Bundle,
  verdict: BundleForecast["verdict"],
  reason?: string,
): BundleForecast {
  const lists = {
    partitions: [],
    changes: [],
    labelsRemoved: [],
    overwrites: [],
    overlaps: [],
    uninstalls: [],
  };
  return {
    name,
    namespace,
    verdict,
    reason: reason ?? null,
    stops: false,
    clusters: clusterPlanOf([]),
    ...lists,
  };
}

export function refusalOf(bundle: Bundle, live: Bundle | undefined): BundleForecast | undefined {
  const reason =
    (live?.metadata.deletionTimestamp && "the Bundle of this name is being deleted") ||
    (live?.spec.helmOpOptions && "a HelmOp's Bundle of this name already exists") ||
    whyRefused(bundle);
  return reason ? blankForecast(bundle, "refused", reason) : undefined;
}

export function forecastBundle(
  store: Store,
  install: BundleInstall,
  live: LiveBundle | undefined,
  members: MemberCluster[],
): { forecast: BundleForecast; problems: Problem[] } {
  const { bundle } = install;
  const written = live ? compared(bundle, live.bundle) : blankForecast(bundle, "create");
  const unread = unreadFor(store, bundle, live);
  const rollout = unread ? { steps: [], partitions: [] } : rolloutOf(store, bundle, live, members);
  const stopping = stoppingProblems(bundle, rollout);
  const open = unread ? [unreadProblem(bundle, unread)] : doubts(bundle, rollout.steps);
  const mayStop = unread || rollout.steps.some(({ doubt, after }) => doubt && after?.state !== "rendered");
  const forecast = { ...written, stops: stopping.length > 0 || (mayStop ? null : false) };
  if (written.verdict === "unchanged") {
    const problems = [...stopping, ...open].map((problem): Problem => ({ ...problem, severity: "info" }));
    // Only the apply that deletes a Bundle writes `overwrites`. The next one drops them, and so changes each ID.
    const dropsOverwrites =
      !forecast.stops && !Bun.deepEquals(bundle.spec.overwrites, live?.bundle.spec.overwrites);
    return {
      forecast: dropsOverwrites ? { ...forecast, ...effectsOf(store, rollout, bundle, live) } : forecast,
      problems,
    };
  }
  if (forecast.stops) return { forecast, problems: stopping };
  const updates = rollout.steps.filter(({ action }) => action === "update" || action === undefined);
  const ofLive = live
    ? [...frozenProblems(live.bundle), ...releaseChanges(install, declaredIn(live.bundle), updates)]
    : [];
  return {
    forecast: { ...forecast, ...effectsOf(store, rollout, bundle, live) },
    problems: [...ofLive, ...open],
  };
}

function compared(bundle: Bundle, live: Bundle): BundleForecast {
  const [labels, before] = [stableLabelsOf(bundle), stableLabelsOf(live)];
  const [owner, next] = [before[LABEL.repo], labels[LABEL.repo]];
  const reason = owner && next && owner !== next ? `takes the Bundle over from GitRepo ${owner}` : undefined;
  return {
    ...blankForecast(bundle, isUnchanged(bundle, live) ? "unchanged" : "update", reason),
    labelsRemoved: Object.keys(before)
      .filter((key) => !Object.hasOwn(labels, key))
      .sort(),
  };
}

/** Without its deployments, every cluster of a live Bundle would read as gained. */
function unreadFor(store: Store, { metadata }: Bundle, live: LiveBundle | undefined): string | undefined {
  if (!store.wasListed(CLUSTERS, metadata.namespace)) return "Clusters";
  return live && store.failedReads(BUNDLE_DEPLOYMENTS).length > 0 ? "BundleDeployments" : undefined;
}

function effectsOf(
  store: Store,
  { steps, partitions }: Rollout,
  bundle: Bundle,
  live: LiveBundle | undefined,
): Pick<BundleForecast, "clusters" | "partitions" | "changes" | "uninstalls"> {
  const clusters = clusterPlanOf(steps);
  const reached = new Set([...clusters.gained, ...clusters.updated]);
  const updates = steps.filter(({ action }) => action === "update");
  return {
    clusters,
    partitions: partitions
      .map((partition) => ({ ...partition, clusters: partition.clusters.filter((id) => reached.has(id)) }))
      .filter((partition) => partition.clusters.length > 0),
    changes: live ? changesOf(store, updates, bundle, live.bundle) : [],
    uninstalls: steps.flatMap(({ action, before }) =>
      action === "delete" && before.deployment ? releaseIn(before.deployment) : [],
    ),
  };
}

function clusterPlanOf(steps: Step[]): ClusterPlan {
  const where = (holds: (step: Step) => unknown): string[] =>
    steps.filter(holds).map(({ member }) => member.id);
  return {
    gained: where(({ action }) => action === "create"),
    updated: where(({ action }) => action === "update"),
    lost: where(({ action }) => action === "delete"),
    paused: where(({ action, isPaused }) => isPaused && (action === "create" || action === "update")),
    unreached: where(({ action }) => action === "unreached"),
    cannotTell: where(({ doubt }) => doubt),
  };
}
