import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { distinctBy } from "#support/collections.ts";
import type { Analyzer, Evidence, ReleaseCount, Scope, Settings, TargetType } from "./analyzer.ts";
import { bySeverity, type Finding, findingId, SHOW_MESSAGES, type Wait } from "./finding.ts";
import { isFinding, judge, type Verdict, verdictLookup, type WaitTimer, waitOf } from "./verdict.ts";

export type AnalysisOptions = {
  scope: Scope;
  settings: Settings;
  isIgnored?(finding: Finding): boolean;
  /** The API server that is being read; absent for files. */
  server?: string;
  /** In watch mode, the one key to analyze. */
  key?: string;
  /** For a process that looks again and again. */
  timer?: WaitTimer;
};

export type Diagnosis = Evidence<unknown> & {
  analyzer: Analyzer;
  scope: Scope;
  server?: string;
  /** Under `--contexts`. */
  context?: string;
  gaps: Gap[];
  releases?: ReleaseCount;
  findings: Finding[];
  waiting: Wait[];
  /** Faults that no two reads agreed on. */
  unconfirmed: Finding[];
  isInScope(object: ObjectRef): boolean;
  /** In watch mode, the one key that it covers. */
  key?: string;
};

/** The part of the scope that concerns a system; undefined if every target belongs to another. */
export function scopeFor(
  { targetTypes = [] }: { targetTypes?: TargetType[] },
  scope: Scope,
): Scope | undefined {
  const targets = scope.targets.filter((target) => targetTypes.includes(target.type));
  return targets.length === 0 && scope.targets.length > 0 ? undefined : { ...scope, targets };
}

/** Runs the checks, and keeps the findings that the user asked about. */
export function analyze(
  { analyzer, facts, now, gaps: ofReads }: Pick<Diagnosis, "analyzer" | "facts" | "now" | "gaps">,
  { scope, settings, isIgnored, server, key, timer }: AnalysisOptions,
): Diagnosis {
  const isEverything =
    scope.targets.length === 0 && !scope.namespace && !scope.selector && !scope.clusterSelector;
  const selected = isEverything ? undefined : new Set(analyzer.select(facts, scope).map(describeRef));
  const isInScope = (object: ObjectRef): boolean => selected?.has(describeRef(object)) ?? true;
  const evidence = { facts, now, settings };
  const results = analyzer
    .check(evidence)
    .map(withCause)
    .filter(
      (result) => (key === undefined || result.key === key) && !(isFinding(result) && isIgnored?.(result)),
    );
  const verdicts = judge(timer?.measure(results, now) ?? results, evidence);
  const findings = verdicts.findings
    .filter((found) => isInScope(found.object) || found.holdsUp?.some(isInScope))
    .map((found) =>
      isInScope(found.object)
        ? found
        : { ...found, next: found.next.map((step) => ({ ...step, isOutsideScope: true })) },
    )
    .map((found) => ({ ...(settings.showsMessages ? withMessage(found) : found), server }));
  const waiting = verdicts.waiting.filter(({ object }) => isInScope(object));
  const skipped = new Set(ofReads.filter(({ cause }) => cause === "skipped").map(({ what }) => what));
  const { gaps: unread = [], releases } = analyzer.coverage?.(evidence, isInScope) ?? {};
  const ownGaps = unread.filter(({ what }) => !skipped.has(what));
  const covered = new Set(ownGaps.map(({ what }) => what));
  const gaps = [...ownGaps, ...ofReads.filter(({ what }) => !covered.has(what))];
  return {
    ...evidence,
    analyzer,
    scope,
    server,
    key,
    isInScope,
    findings,
    waiting,
    unconfirmed: [],
    gaps,
    releases,
  };
}

function withCause(result: Finding | Wait): Finding | Wait {
  if (!isFinding(result) || !result.cause) return result;
  const { cause, evidence, grace } = result;
  return {
    ...result,
    evidence: { cause: cause.name, ...evidence },
    grace: cause.canPassByItself ? grace : undefined,
  };
}

function withMessage(finding: Finding): Finding {
  const message = finding.upstreamMessage?.open();
  if (!message) return finding;
  const next = finding.next.filter(({ kubectl }) => !kubectl?.includes(SHOW_MESSAGES));
  return { ...finding, evidence: { ...finding.evidence, message }, next };
}

export function selectedIn({ analyzer, facts, scope }: Diagnosis): ObjectRef[] {
  return analyzer.select(facts, scope);
}

/** The findings of all systems and clusters, each once, the most severe first. */
export function findingsOf(diagnoses: Diagnosis[]): Finding[] {
  const all = diagnoses.flatMap(({ findings, context }) => inContext(findings, context));
  const idOf = (finding: Finding): string => `${finding.context} ${finding.server} ${findingId(finding)}`;
  return distinctBy(all, idOf).sort(bySeverity);
}

/** What is waiting, in the order of the objects' names. A fault that no two reads agreed on counts as a wait. */
export function waitsOf(diagnoses: Diagnosis[]): Wait[] {
  const all = diagnoses.flatMap(({ unconfirmed, waiting, isInScope, context }) =>
    inContext([...unconfirmed.map(waitOf).filter(({ object }) => isInScope(object)), ...waiting], context),
  );
  const byObject = new Map(all.map((wait) => [`${wait.context} ${describeRef(wait.object)}`, wait]));
  return [...byObject.keys()].sort().map((id) => byObject.get(id) as Wait);
}

export function verdictsOf(diagnoses: Diagnosis[]): (object: ObjectRef) => Verdict {
  const unchecked = diagnoses.flatMap(({ analyzer, facts }) => analyzer.unchecked?.(facts) ?? []);
  return verdictLookup({ findings: findingsOf(diagnoses), waiting: waitsOf(diagnoses) }, unchecked);
}

export function gapsOf(diagnoses: Diagnosis[]): Gap[] {
  // An essential gap goes last, so that it wins over another about the same kind.
  const all = diagnoses
    .flatMap(({ gaps, context }) => inContext(gaps, context))
    .sort((a, b) => Number(a.essential) - Number(b.essential));
  return distinctBy(all, (gap) => `${gap.context} ${gap.what}`).sort((a, b) => (a.what < b.what ? -1 : 1));
}

function inContext<T extends Finding | Wait | Gap>(results: T[], context: string | undefined): T[] {
  return context === undefined ? results : results.map((result) => ({ ...result, context }));
}

export function nowOf(diagnoses: Diagnosis[]): number {
  return Math.max(...diagnoses.map(({ now }) => now));
}
