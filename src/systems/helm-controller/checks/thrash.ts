// Tells a Job that is replaced for no reason from one that follows its chart's edits.

import { describeRef } from "#kube/objects.ts";
import { MINUTE, SECOND } from "#support/duration.ts";
import type { ChartFacts, Input } from "../facts/derive.ts";
import type { Run } from "../facts/runs.ts";
import { ERAS } from "../versions.ts";

/** A loop that lets each Job finish turns once per Helm run, which seldom takes longer than this. */
const QUICK_MS: number = 2 * MINUTE;
/** One replacement is any upgrade of the controller, or a person running the Job again. */
const MIN_UNEXPLAINED = 2;
/** So many in a row are thrash even if each follows an edit: something is rewriting the source. */
const MIN_IF_EXPLAINED = 5;

export type ThrashCause =
  | { type: "key-order" | "unlabelled-release" | "unknown" }
  | { type: "edited-source"; sources: string[] }
  | { type: "rival-controllers" };

export type Thrash = {
  replacements: number;
  startedAt: number;
  endedAt: number;
  isOngoing: boolean;
  cause: ThrashCause;
  /** The settings of the pod template that differ among the Jobs that were seen. */
  flippingFields: string[];
};

/** `before` is undefined where the replaced Job is so old that its Events have expired. */
type Replacement = { before?: Run; after: Run; time: number };

/** The latest burst of replacements that edits do not account for. */
export function findThrash(chart: ChartFacts, now: number): Thrash | undefined {
  const burst = burstsOf(replacementsOf(chart)).findLast(
    (candidate) => candidate.length >= MIN_IF_EXPLAINED || unexplainedIn(candidate, chart) >= MIN_UNEXPLAINED,
  );
  const [first, last] = [burst?.[0], burst?.at(-1)];
  if (!burst || !first || !last) return undefined;
  const flippingFields = [...new Set(changesAmong(runsIn(burst)))].sort();
  const cause = causeOf(burst, chart);
  // A Job that lives to its end stops the burst, except where its end is what starts the next one.
  const startsNext = cause.type === "unlabelled-release" && !chart.release?.isNextLabelled;
  const hasEnded = ["complete", "failed"].includes(chart.job.state) && !startsNext;
  const isOngoing = now - last.time <= QUICK_MS && !hasEnded;
  return {
    replacements: burst.length,
    startedAt: first.time,
    endedAt: last.time,
    isOngoing,
    cause,
    flippingFields,
  };
}

function replacementsOf({ runs, firstAppliedAt }: ChartFacts): Replacement[] {
  return runs
    .map((after, i) => ({ before: runs[i - 1], after, time: Date.parse(after.createdAt) }))
    .filter(({ before, time }) => before || time - Date.parse(firstAppliedAt ?? "") > QUICK_MS);
}

function burstsOf(replacements: Replacement[]): Replacement[][] {
  const bursts: Replacement[][] = [];
  for (const replacement of replacements) {
    const current = bursts.at(-1);
    if (current && replacement.time - (current.at(-1)?.time ?? 0) <= QUICK_MS) current.push(replacement);
    else bursts.push([replacement]);
  }
  return bursts;
}

function runsIn(burst: Replacement[]): Run[] {
  return [burst[0]?.before ?? [], burst.map(({ after }) => after)].flat();
}

/** Objects record only their last edit, so a replacement that may follow an edit counts as explained. */
function unexplainedIn(burst: Replacement[], chart: ChartFacts): number {
  const doubtful = burst.filter((replacement) => !isProvenNeedless(replacement, chart));
  const edits = chart.inputs.reduce((sum, input) => sum + mostEditsBehind(doubtful, input), 0);
  const { firstAppliedAt = "", lastAppliedAt = "" } = chart;
  const valuesChanges = lastAppliedAt > firstAppliedAt ? countFollowing(doubtful, lastAppliedAt) : 0;
  return burst.length - Math.min(doubtful.length, Math.max(edits, valuesChanges));
}

/** Both Jobs were seen, and were made from the same sources and settings. */
function isProvenNeedless({ before, after }: Replacement, { hash }: ChartFacts): boolean {
  if (!before?.hash || !after.hash || changesAmong([before, after]).length > 0) return false;
  return before.hash === after.hash || (hash.valid.includes(before.hash) && hash.valid.includes(after.hash));
}

/** At most how many of these replacements edits of one object can have caused. */
function mostEditsBehind(replacements: Replacement[], { createdAt, editedAt, generation }: Input): number {
  // Times are in whole seconds, and a chart and its first Job are usually made within one.
  const wasAddedLater = replacements.some((each) => mayFollow(each, Date.parse(createdAt ?? "") - SECOND));
  const byCount = generation === undefined ? replacements.length : generation - 1 + Number(wasAddedLater);
  return Math.min(
    byCount,
    editedAt === undefined ? replacements.length : countFollowing(replacements, editedAt),
  );
}

function countFollowing(replacements: Replacement[], editedAt: string): number {
  return replacements.filter((each) => mayFollow(each, Date.parse(editedAt))).length;
}

/** Whether an edit at this time, or an earlier one that it hides, can be why the Job was replaced. */
function mayFollow({ before, time }: Replacement, editTime: number): boolean {
  return editTime >= Math.max(before ? Date.parse(before.createdAt) : 0, time - QUICK_MS);
}

function causeOf(burst: Replacement[], chart: ChartFacts): ThrashCause {
  const runs = runsIn(burst);
  const sources = chart.inputs
    .filter(({ editedAt }) => editedAt && countFollowing(burst.slice(1), editedAt) > 0)
    .map(({ object }) => describeRef(object));
  const isExplained = unexplainedIn(burst, chart) < MIN_UNEXPLAINED;
  const changes = mostChangesOfOneField(runs);
  if (changes >= 2) return isExplained ? { type: "edited-source", sources } : { type: "rival-controllers" };
  // A single change may be the edit or the upgrade that set one of these off.
  if (chart.release?.hasHashLabel === false) return { type: "unlabelled-release" };
  if (hasUnstableHash(chart)) return { type: "key-order" };
  if (changes > 0 && !isExplained) return { type: "rival-controllers" };
  const didHashChange = new Set(runs.flatMap(({ hash }) => hash ?? [])).size > 1;
  return didHashChange || (isExplained && sources.length > 0)
    ? { type: "edited-source", sources }
    : { type: "unknown" };
}

export function hasUnstableHash({ hash: { eras }, values }: ChartFacts): boolean {
  return eras.length > 0 && eras.every((era) => ERAS[era].hasRandomOrder) && values.expected.length >= 2;
}

/** The settings that differ between each Job that was seen and the next. */
function changesAmong(runs: Run[]): string[] {
  const seen = runs.flatMap(({ fingerprints }) => (fingerprints ? [fingerprints] : []));
  return seen
    .slice(1)
    .flatMap((after, i) =>
      Object.keys({ ...seen[i], ...after }).filter((name) => seen[i]?.[name] !== after[name]),
    );
}

function mostChangesOfOneField(runs: Run[]): number {
  const byField = Map.groupBy(changesAmong(runs), (name) => name);
  return Math.max(0, ...Array.from(byField.values(), (changes) => changes.length));
}
