// The format of `snapshot`: each system's facts. Released versions must stay readable.

import { analyze, type Diagnosis } from "#analysis/diagnosis.ts";
import { findingId } from "#analysis/finding.ts";
import { Sensitive } from "#analysis/sensitive.ts";
import { escapeForTerminals } from "#encoding/escape.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";
import type { Gap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import type { System } from "#systems/system.ts";
import { API_VERSION } from "#version.ts";

/** Version 2 adds `stuckAfterMs`, the facts behind waits and their causes, and the releases. */
export const SNAPSHOT_VERSION = 2;
const SENSITIVE_KEY = "$sealed";

type SystemRecord = {
  name: string;
  facts: unknown;
  gaps: Omit<Gap, "cause">[];
  /** Findings that the facts suggest, but that were out of scope or not confirmed when they were taken. */
  withheld: string[];
};

export type SnapshotFile = {
  apiVersion: string;
  kind: "Snapshot";
  version: number;
  takenAt: string;
  withValues: boolean;
  stuckAfterMs?: number;
  systems: SystemRecord[];
};

export function isSnapshotFile(document: unknown): document is SnapshotFile {
  return (
    isMap(document) && document.kind === "Snapshot" && String(document.apiVersion).startsWith("fleetdoctor/")
  );
}

export function formatSnapshot(
  diagnoses: (Diagnosis & { system: System })[],
  takenAt: number,
  withValues: boolean,
): string {
  const file: SnapshotFile = {
    apiVersion: API_VERSION,
    kind: "Snapshot",
    version: SNAPSHOT_VERSION,
    takenAt: new Date(takenAt).toISOString(),
    withValues,
    stuckAfterMs: diagnoses[0]?.settings.stuckAfterMs,
    systems: diagnoses.map(recordOf),
  };
  return `${escapeForTerminals(JSON.stringify(file, withValues ? revealing : undefined))}\n`;
}

function recordOf(diagnosis: Diagnosis & { system: System }): SystemRecord {
  const { system, analyzer, facts, gaps, settings } = diagnosis;
  const confirmed = new Set(diagnosis.findings.map(findingId));
  const suggested = analyze(diagnosis, { scope: { targets: [] }, settings }).findings;
  return {
    name: system.name,
    facts: analyzer.stored?.save(facts) ?? facts,
    gaps: gaps.map(({ what, reason, essential, cluster }) => ({ what, reason, essential, cluster })),
    withheld: suggested.map(findingId).filter((id) => !confirmed.has(id)),
  };
}

function revealing(this: JsonMap, key: string, value: unknown): unknown {
  const original = this[key];
  return original instanceof Sensitive ? { [SENSITIVE_KEY]: original.open() } : value;
}

function concealing(_key: string, value: unknown): unknown {
  return isMap(value) && SENSITIVE_KEY in value ? new Sensitive(value[SENSITIVE_KEY]) : value;
}

/** Throws unless all of the file can be read: a part that is passed over would read as healthy. */
export function requireReadable({ version, systems }: SnapshotFile, known: System[]): void {
  const refuse = (what: string): never => {
    throw new UserError(`this snapshot has ${what}; upgrade fleetdoctor to read it, unless it was edited`);
  };
  if (version !== 1 && version !== SNAPSHOT_VERSION) refuse(`format version ${JSON.stringify(version)}`);
  if (!Array.isArray(systems) || !systems.every(isMap)) refuse("no readable list of systems");
  for (const { name, facts, gaps } of systems) {
    if (!known.some((system) => system.name === name)) refuse(`the unknown system "${name}"`);
    if (!isMap(facts) || !Array.isArray(gaps)) refuse(`no readable facts of ${name}`);
  }
}

function lackedByVersion1({ stored }: System["analyzer"]): SystemRecord["gaps"] {
  const reason = "not in a version 1 snapshot";
  return (stored?.addedInVersion2 ?? []).map((what) => ({ what, reason, essential: false }));
}

type Recorded = Pick<Diagnosis, "facts" | "now" | "gaps"> & { withheld: Set<string> };

/** What a series of snapshots, oldest first, holds about one system. */
export function recordedIn(files: SnapshotFile[], { name, analyzer }: System): Recorded | undefined {
  return files.reduce<Recorded | undefined>((earlier, file) => {
    const record = file.systems.find((system) => system.name === name);
    if (!record) return earlier;
    const stored = file.withValues ? JSON.parse(JSON.stringify(record.facts), concealing) : record.facts;
    return {
      facts: analyzer.stored?.load(stored, earlier?.facts) ?? stored,
      now: Date.parse(file.takenAt),
      gaps: [...record.gaps, ...(file.version === 1 ? lackedByVersion1(analyzer) : [])].map((gap) => ({
        ...gap,
        cause: "recorded",
      })),
      withheld: new Set(record.withheld),
    };
  }, undefined);
}
