// The format of `snapshot`: each system's facts. Released versions must stay readable.

import * as v from "valibot";
import { type Diagnosis, isEverything, selectedIn } from "#analysis/diagnosis.ts";
import { withErrorsOfVersion4 } from "#analysis/errors/migrate.ts";
import { findingId } from "#analysis/finding.ts";
import type { Schema } from "#analysis/schemas.ts";
import { FLAG, fieldsOfType, LIST, MILLISECONDS, REF, TEXT, TIMESTAMP } from "#analysis/schemas.ts";
import { Sensitive } from "#analysis/sensitive.ts";
import { isSameObject, type Tracked } from "#analysis/tracked.ts";
import { escapeForTerminals } from "#encoding/escape.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import type { System } from "#systems/system.ts";
import { API_VERSION } from "#version.ts";

/**
 * Version 2 adds `stuckAfterMs`, the facts behind waits and their causes, and the releases. Version 3 adds `within`.
 * Version 4 keeps each error of a message by itself, with named parts. It adds UIDs, a hash of each field of a
 * spec, and Cozystack's Packages.
 */
export const SNAPSHOT_VERSION = 4;
const SENSITIVE_KEY = "$sealed";

type SystemRecord = {
  name: string;
  facts: unknown;
  gaps: (Pick<Gap, "what" | "reason" | "essential" | "cluster"> & { isSkipped?: boolean })[];
  /** The objects in scope, if there was one. */
  within?: ObjectRef[];
  /** Findings that the facts suggest, but that were not confirmed when they were taken. */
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
  const { system, gaps, unconfirmed } = diagnosis;
  const isScoped =
    !isEverything(diagnosis.scope) ||
    diagnosis.analyzer.select(diagnosis.facts, diagnosis.scope).some((one) => !diagnosis.isInScope(one));
  const facts = (isScoped && system.stored.narrow?.(diagnosis)) || diagnosis.facts;
  return {
    name: system.name,
    facts: system.stored.save?.(facts) ?? facts,
    gaps: gaps.map(({ what, reason, essential, cluster, cause }) => ({
      what,
      reason,
      essential,
      cluster,
      isSkipped: cause === "skipped" || undefined,
    })),
    within: isScoped ? selectedIn(diagnosis) : undefined,
    withheld: unconfirmed.map(findingId),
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
      within: v.optional(v.array(REF)),
      withheld: LIST,
      gaps: v.array(
        v.object({
          what: v.string(),
          reason: v.string(),
          essential: v.boolean(),
          cluster: TEXT,
          isSkipped: FLAG,
        }),
      ),
    }),
  ),
});

/** One system's part of a snapshot. */
export type Recorded = Pick<Diagnosis, "facts" | "now" | "gaps"> & {
  withheld: Set<string>;
  within?: ObjectRef[];
  stuckAfterMs?: number;
};

export type Snapshot = { takenAt: number; systems: Map<string, Recorded> };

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
  if (![1, 2, 3, SNAPSHOT_VERSION].includes(version)) refuse(`format version ${JSON.stringify(version)}`);
  const { takenAt, withValues, stuckAfterMs, systems } = parsed(HEADER, document, "");
  const now = Date.parse(takenAt);
  const records = systems.map(({ name, facts, gaps, within, withheld }): [string, Recorded] => {
    const { stored } = known.find((system) => system.name === name) ?? refuse(`the unknown system "${name}"`);
    const lacking = (version === 1 && stored.addedInVersion2) || [];
    const ofVersion = lacking.map((what) => ({
      what,
      reason: "not in a version 1 snapshot",
      essential: false,
    }));
    const migrated = version < 4 && facts ? JSON.parse(JSON.stringify(facts), withErrorsOfVersion4) : facts;
    const opened = withValues && facts ? JSON.parse(JSON.stringify(migrated), concealing) : migrated;
    return [
      name,
      {
        facts: parsed(stored.schema, opened, ` in the facts of ${name}`),
        now,
        gaps: [...gaps, ...ofVersion].map((gap) => ({
          ...gap,
          cause: "isSkipped" in gap && gap.isSkipped ? "skipped" : "recorded",
        })),
        within,
        stuckAfterMs,
        withheld: new Set(withheld),
      },
    ];
  });
  return { takenAt: now, systems: new Map(records) };
}

/** What each of some snapshots, oldest first, holds about one system, with the history from those before it. */
export function recordedIn(snapshots: Snapshot[], { name, stored }: System): Recorded[] {
  const series: Recorded[] = [];
  for (const next of snapshots.flatMap(({ systems }) => systems.get(name) ?? [])) {
    const earlier = series.at(-1);
    series.push({
      ...next,
      facts: (earlier && stored.withHistory?.(next.facts, earlier.facts)) ?? next.facts,
    });
  }
  return series;
}

/** Two snapshots are of different clusters if they name the same objects, and none of those is the same one. */
export function snapshotsByCluster<T extends Snapshot>(snapshots: T[], known: System[]): T[][] {
  if (snapshots.length < 2) return [snapshots];
  const clusters: { series: T[]; objects: Map<string, Tracked> }[] = [];
  for (const snapshot of snapshots) {
    const objects = known.flatMap(({ name, differ }) => {
      const recorded = snapshot.systems.get(name);
      return recorded ? differ.tracked(recorded.facts) : [];
    });
    const answers = clusters.map((cluster) =>
      objects.map((one) => isSameObject(one, cluster.objects.get(describeRef(one.ref)) ?? {})),
    );
    const own: (typeof clusters)[number] = clusters.find((_, index) => answers[index]?.includes(true)) ??
      clusters.find((_, index) => !answers[index]?.includes(false)) ?? { series: [], objects: new Map() };
    if (own.series.length === 0) clusters.push(own);
    own.series.push(snapshot);
    for (const one of objects) own.objects.set(describeRef(one.ref), one);
  }
  return clusters.map(({ series }) => series);
}
