import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Plan } from "#repair/plan.ts";
import type { Gap } from "#store/source.ts";
import type { Evidence, Scope, Settings, System } from "./analyzer.ts";
import { bySeverity, type Finding, findingId, type HashRow } from "./finding.ts";

/** What the user asked. */
export type ScanOptions = { scope: Scope; settings: Settings; isIgnored(finding: Finding): boolean };

/** What is known of one system at one time, from a cluster, a dump or a snapshot file. */
export type Observation = { system: System; facts: unknown; now: number; gaps: Gap[] };

export type Diagnosis = Evidence<unknown> & {
  system: System;
  scope: Scope;
  gaps: Gap[];
  findings: Finding[];
  /** Suspicions that no two reads agreed on. */
  unconfirmed: Finding[];
  isInScope(object: ObjectRef): boolean;
  /** In watch mode, the one key that it covers. */
  key?: string;
};

/** The part of the scope that concerns a system; undefined if every target belongs to another. */
export function scopeFor(system: System, scope: Scope): Scope | undefined {
  const targets = scope.targets.filter((target) => system.targetTypes.includes(target.type));
  return targets.length === 0 && scope.targets.length > 0 ? undefined : { ...scope, targets };
}

/** Runs the checks, and keeps the findings that the user asked about. */
export function analyze(
  { system, facts, now, gaps }: Observation,
  { scope, settings, isIgnored }: ScanOptions,
): Diagnosis {
  const isEverything = scope.targets.length === 0 && !scope.namespace && !scope.selector;
  const selected = isEverything ? undefined : new Set(system.select(facts, scope).map(describeRef));
  const isInScope = (object: ObjectRef): boolean => selected?.has(describeRef(object)) ?? true;
  const findings = system
    .check({ facts, now, settings })
    .filter(
      (finding) => (isInScope(finding.object) || finding.holdsUp?.some(isInScope)) && !isIgnored(finding),
    );
  const ownGaps = system.gaps?.(facts) ?? [];
  const otherGaps = gaps.filter((gap) => !ownGaps.some((own) => own.what === gap.what));
  return {
    system,
    facts,
    now,
    settings,
    scope,
    isInScope,
    findings,
    unconfirmed: [],
    gaps: [...ownGaps, ...otherGaps],
  };
}

/** The objects that explicit targets select. In watch mode a target only narrows the scope. */
export function requestedIn({ system, facts, scope, settings }: Diagnosis): ObjectRef[] {
  return scope.targets.length > 0 && !settings.isWatching ? system.select(facts, scope) : [];
}

export function plansFor(diagnosis: Diagnosis, requested: ObjectRef[] = requestedIn(diagnosis)): Plan[] {
  const { system, isInScope, key } = diagnosis;
  const findings = diagnosis.findings.filter((finding) => isInScope(finding.object));
  return system.plan(diagnosis, { findings, requested, isInScope, key });
}

/** A hash that differs only while its controller is between two writes is no mismatch. */
export function hashesOf(diagnosis: Diagnosis): HashRow[] {
  const inMotion = new Set(diagnosis.unconfirmed.map((finding) => describeRef(finding.object)));
  return diagnosis.system
    .hashes(diagnosis)
    .filter((row) => diagnosis.isInScope(row.object))
    .map((row) =>
      row.verdict === "mismatch" && inMotion.has(describeRef(row.object))
        ? { ...row, verdict: "unknown", note: "different in every read" }
        : row,
    );
}

/** The findings of all systems, each once, the most severe first. */
export function findingsOf(diagnoses: Diagnosis[]): Finding[] {
  const all = diagnoses.flatMap((diagnosis) => diagnosis.findings);
  return [...new Map(all.map((finding) => [findingId(finding), finding])).values()].sort(bySeverity);
}

export function gapsOf(diagnoses: Diagnosis[]): Gap[] {
  // An essential gap goes last, so that it wins over a mild one about the same kind.
  const all = diagnoses.flatMap(({ gaps }) => gaps).sort((a, b) => Number(a.essential) - Number(b.essential));
  return [...new Map(all.map((gap) => [gap.what, gap])).values()].sort((a, b) => (a.what < b.what ? -1 : 1));
}
