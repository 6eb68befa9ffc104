import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import type { Analyzer, Evidence, Scope, Settings } from "./analyzer.ts";
import { bySeverity, type Finding, findingId } from "./finding.ts";

export type AnalysisOptions = {
  scope: Scope;
  settings: Settings;
  isIgnored?(finding: Finding): boolean;
  /** The API server that is being read; absent for files. */
  server?: string;
};

export type Diagnosis = Evidence<unknown> & {
  analyzer: Analyzer;
  scope: Scope;
  server?: string;
  gaps: Gap[];
  findings: Finding[];
  /** Faults that no two reads agreed on. */
  unconfirmed: Finding[];
  isInScope(object: ObjectRef): boolean;
  /** In watch mode, the one key that it covers. */
  key?: string;
};

/** The part of the scope that concerns a system; undefined if every target belongs to another. */
export function scopeFor({ targetTypes = [] }: Analyzer, scope: Scope): Scope | undefined {
  const targets = scope.targets.filter((target) => targetTypes.includes(target.type));
  return targets.length === 0 && scope.targets.length > 0 ? undefined : { ...scope, targets };
}

/** Runs the checks, and keeps the findings that the user asked about. */
export function analyze(
  { analyzer, facts, now, gaps: ofReads }: Pick<Diagnosis, "analyzer" | "facts" | "now" | "gaps">,
  { scope, settings, isIgnored, server }: AnalysisOptions,
): Diagnosis {
  const isEverything = scope.targets.length === 0 && !scope.namespace && !scope.selector;
  const selected = isEverything ? undefined : new Set(analyzer.select(facts, scope).map(describeRef));
  const isInScope = (object: ObjectRef): boolean => selected?.has(describeRef(object)) ?? true;
  const findings = analyzer
    .check({ facts, now, settings })
    .filter((found) => (isInScope(found.object) || found.holdsUp?.some(isInScope)) && !isIgnored?.(found))
    .map((found) => ({ ...found, server }));
  const ownGaps = analyzer.gaps?.(facts) ?? [];
  const gaps = [...ownGaps, ...ofReads.filter((gap) => !ownGaps.some((own) => own.what === gap.what))];
  return { analyzer, facts, now, settings, scope, server, isInScope, findings, unconfirmed: [], gaps };
}

export function selectedIn({ analyzer, facts, scope }: Diagnosis): ObjectRef[] {
  return analyzer.select(facts, scope);
}

/** The findings of all systems and clusters, each once, the most severe first. */
export function findingsOf(diagnoses: Diagnosis[]): Finding[] {
  const all = diagnoses.flatMap((diagnosis) => diagnosis.findings);
  return [
    ...new Map(all.map((finding) => [`${finding.server} ${findingId(finding)}`, finding])).values(),
  ].sort(bySeverity);
}

export function gapsOf(diagnoses: Diagnosis[]): Gap[] {
  // An essential gap goes last, so that it wins over another about the same kind.
  const all = diagnoses.flatMap(({ gaps }) => gaps).sort((a, b) => Number(a.essential) - Number(b.essential));
  return [...new Map(all.map((gap) => [gap.what, gap])).values()].sort((a, b) => (a.what < b.what ? -1 : 1));
}
