// The format of `snapshot`: each system's facts. Released versions must stay readable.

import * as v from "valibot";
import { analyze, type Diagnosis } from "#analysis/diagnosis.ts";
import { findingId } from "#analysis/finding.ts";
import type { Schema } from "#analysis/schemas.ts";
import { fieldsOfType, LIST, MILLISECONDS, TEXT, TIMESTAMP } from "#analysis/schemas.ts";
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
  gaps: Pick<Gap, "what" | "reason" | "essential" | "cluster">[];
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
  const { system, facts, gaps, settings } = diagnosis;
  const confirmed = new Set(diagnosis.findings.map(findingId));
  const suggested = analyze(diagnosis, { scope: { targets: [] }, settings }).findings;
  return {
    name: system.name,
    facts: system.stored.save?.(facts) ?? facts,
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

const HEADER: Schema<SnapshotFile> = fieldsOfType<SnapshotFile>({
  apiVersion: v.string(),
  kind: v.literal("Snapshot"),
  version: v.number(),
  takenAt: TIMESTAMP,
  withValues: v.boolean(),
  stuckAfterMs: MILLISECONDS,
  systems: v.array(
    fieldsOfType<SystemRecord>({
      name: v.string(),
      facts: v.unknown(),
      withheld: LIST,
      gaps: v.array(
        v.object({ what: v.string(), reason: v.string(), essential: v.boolean(), cluster: TEXT }),
      ),
    }),
  ),
});

/** One system's part of a snapshot. */
export type Recorded = Pick<Diagnosis, "facts" | "now" | "gaps"> & { withheld: Set<string> };

export type Snapshot = { takenAt: number; stuckAfterMs?: number; systems: Map<string, Recorded> };

function refuse(what: string): never {
  throw new UserError(`this snapshot has ${what}; upgrade fleetdoctor to read it, unless it was edited`);
}

/** The error names the field, and never quotes it. */
function parsed<T>(schema: Schema<T>, value: unknown, where: string): T {
  const { success, output, issues } = v.safeParse(schema, value, { abortEarly: true });
  if (success) return output;
  const [issue] = issues;
  return refuse(
    `${issue.input === undefined ? "no" : "a malformed"} ${v.getDotPath(issue) ?? "record"}${where}`,
  );
}

/** Throws unless all of the file can be read: a part that is passed over would read as healthy. */
export function openSnapshot(document: SnapshotFile, known: System[]): Snapshot {
  const { version } = document;
  if (version !== 1 && version !== SNAPSHOT_VERSION) refuse(`format version ${JSON.stringify(version)}`);
  const { takenAt, withValues, stuckAfterMs, systems } = parsed(HEADER, document, "");
  const now = Date.parse(takenAt);
  const records = systems.map(({ name, facts, gaps, withheld }): [string, Recorded] => {
    const { stored } = known.find((system) => system.name === name) ?? refuse(`the unknown system "${name}"`);
    const lacking = (version === 1 && stored.addedInVersion2) || [];
    const ofVersion = lacking.map((what) => ({
      what,
      reason: "not in a version 1 snapshot",
      essential: false,
    }));
    const opened = withValues && facts ? JSON.parse(JSON.stringify(facts), concealing) : facts;
    return [
      name,
      {
        facts: parsed(stored.schema, opened, ` in the facts of ${name}`),
        now,
        gaps: [...gaps, ...ofVersion].map((gap) => ({ ...gap, cause: "recorded" })),
        withheld: new Set(withheld),
      },
    ];
  });
  return { takenAt: now, stuckAfterMs, systems: new Map(records) };
}

/** What a series of snapshots, oldest first, holds about one system. */
export function recordedIn(snapshots: Snapshot[], { name, stored }: System): Recorded | undefined {
  return snapshots
    .flatMap(({ systems }) => systems.get(name) ?? [])
    .reduce<Recorded | undefined>(
      (earlier, next) => ({
        ...next,
        facts: (earlier && stored.withHistory?.(next.facts, earlier.facts)) ?? next.facts,
      }),
      undefined,
    );
}
