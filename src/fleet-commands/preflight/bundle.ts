// The plan for one incoming Bundle.

import type { Store } from "#store/store.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import type { Staged } from "#systems/fleet/model/staging.ts";
import { BUNDLE_DEPLOYMENTS, CLUSTERS } from "#systems/fleet/sources/management.ts";
import type { LiveBundle } from "../live-bundle.ts";
import { changesOf } from "./changes.ts";
import { differingFields, settingChangesOf, stableLabelsOf } from "./compare.ts";
import type { PlanContext } from "./context.ts";
import { notesOn, removedPartitions } from "./notes.ts";
import { doubts, frozenProblems, releaseChanges, stoppingProblems, unreadProblem } from "./problems.ts";
import { releaseIn } from "./releases.ts";
import { type Rollout, rolloutOf, type Step } from "./steps.ts";
import type { BundleForecast, Change, ClusterPlan, Problem } from "./types.ts";
import { whyRefused } from "./validation.ts";

export function blankForecast(
  { metadata: { name, namespace = "" } }: Bundle,
  verdict: BundleForecast["verdict"],
  reason?: string,
): BundleForecast {
  const lists = {
    partitions: [],
    changes: [],
    settings: [],
    settingChanges: [],
    rendered: [],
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

export function refusalOf(
  bundle: Bundle,
  live: Bundle | undefined,
  isInOci: boolean,
): BundleForecast | undefined {
  const reason =
    (live?.metadata.deletionTimestamp && "the Bundle of this name is being deleted") ||
    (live?.spec.helmOpOptions &&
      !bundle.spec.helmOpOptions &&
      "a HelmOp's Bundle of this name already exists") ||
    (live &&
      !live.spec.helmOpOptions &&
      bundle.spec.helmOpOptions &&
      "a Bundle that no HelmOp made has this name") ||
    whyRefused(bundle, isInOci || Boolean(live?.spec.contentsId));
  return reason ? blankForecast(bundle, "refused", reason) : undefined;
}

/** `steps` are those that Fleet will carry out. */
export type BundlePlan = { forecast: BundleForecast; problems: Problem[]; steps: Step[] };

export function forecastBundle(
  context: PlanContext,
  bundle: Bundle,
  live: LiveBundle | undefined,
): BundlePlan {
  const { store, after, members, changed } = context;
  const unread = unreadFor(store, bundle, live);
  const whole = unread ? { steps: [], partitions: [] } : rolloutOf(after, bundle, live, members);
  // Only the apply that deletes a Bundle writes `overwrites`. The next one drops them, and so changes each ID.
  const keepsOverwrites = Bun.deepEquals(bundle.spec.overwrites, live?.bundle.spec.overwrites);
  const written = live
    ? compared(bundle, live.bundle, keepsOverwrites && changesAnId(whole.steps, changed))
    : blankForecast(bundle, "create");
  const stopping = stoppingProblems(store, bundle, whole);
  const isSame = written.verdict === "unchanged" && keepsOverwrites;
  const steps = isSame
    ? whole.steps.filter(({ member, action }) => changed.has(member.id) && action !== "none")
    : whole.steps;
  const mayStop = unread || whole.steps.some(({ doubt, after }) => doubt && after?.state !== "rendered");
  const forecast = { ...written, stops: stopping.length > 0 || (mayStop ? null : false) };
  const doubtsIn = (some: Step[]): Problem[] =>
    unread ? [unreadProblem(bundle, unread)] : doubts(bundle, some);
  if (isSame && steps.length === 0) {
    const problems = [...stopping, ...doubtsIn(whole.steps)].map(
      (problem): Problem => ({ ...problem, severity: "info" }),
    );
    return { forecast, problems, steps: [] };
  }
  const verdict = isSame ? { verdict: "update" as const, reason: "its clusters change" } : undefined;
  if (forecast.stops) return { forecast: { ...forecast, ...verdict }, problems: stopping, steps: [] };
  const updates = steps.filter(({ action }) => action === "update" || action === undefined);
  const ofLive = live
    ? [
        ...frozenProblems(live.bundle),
        ...removedPartitions(bundle, live.bundle),
        ...releaseChanges(bundle, live.bundle, updates),
      ]
    : [];
  const effects = effectsOf(context, { ...whole, steps }, bundle, live);
  return {
    forecast: {
      ...forecast,
      ...verdict,
      ...effects,
      settings: notShownIn(effects.changes, forecast.settings),
    },
    problems: [...ofLive, ...doubtsIn(steps), ...(isSame ? [] : notesOn(context, bundle, steps))],
    steps,
  };
}

/** What is left reaches no release, as a pause or a dependency does, and would otherwise go unmentioned. */
function notShownIn(changes: Change[], fields: string[]): string[] {
  if (changes.length === 0) return fields;
  const options = changes.flatMap((change) => change.options ?? []).map((path) => path.split(/[.[]/)[0]);
  return fields.filter((field) => ![...options, "values", "resources", "targets"].includes(field));
}

/** A block such as `helm: {}` reads like none, and is hashed. */
function changesAnId(steps: Step[], changed: Set<string>): boolean {
  const hashesOf = (staged?: Staged): string | undefined =>
    staged?.state === "rendered" ? staged.hashes.join() : undefined;
  return steps.some(({ member, before, after }) => {
    const [from, to] = [hashesOf(before.staged), hashesOf(after)];
    return from && to && from !== to && !changed.has(member.id);
  });
}

function compared(bundle: Bundle, live: Bundle, isHashedAnew: boolean): BundleForecast {
  const [labels, before] = [stableLabelsOf(bundle), stableLabelsOf(live)];
  const [owner, next] = [before[LABEL.repo], labels[LABEL.repo]];
  const reason = owner && next && owner !== next ? `takes the Bundle over from GitRepo ${owner}` : undefined;
  const settings = differingFields(bundle, live);
  return {
    ...blankForecast(bundle, settings.length > 0 || isHashedAnew ? "update" : "unchanged", reason),
    settings,
    settingChanges: settings.length > 0 ? settingChangesOf(bundle, live) : [],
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
  context: PlanContext,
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
    changes: live ? changesOf(context, updates, bundle, live.bundle) : [],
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
