// Finds this cluster's journaled runs, and reverts one.

import pLimit from "p-limit";
import { CONCURRENCY } from "#kube/client.ts";
import { describeServer } from "#kube/connection.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { UndoMark } from "#repair/journal/folder.ts";
import type { Entry, Run } from "#repair/journal/format.ts";
import { isOfCluster, ranOn } from "#repair/journal/provenance.ts";
import { requireRights } from "#repair/rights.ts";
import { previewUndo, type RevertResult, undoEntry, validateUndo } from "#repair/undo.ts";
import { Writer } from "#repair/writer.ts";
import { distinctBy } from "#support/collections.ts";
import { UserError } from "#support/errors.ts";
import type { Cluster } from "./cluster.ts";
import type { DryRun } from "./heal.ts";

export type RunSummary = Pick<Run, "run" | "startedAt"> & {
  repairs: number;
  actions: string[];
  objects: ObjectRef[];
  undone: UndoMark | null;
};

/** `lasting` says what the heal set off, and undo leaves as it is. */
export type UndoReport = { run: string; reverts: RevertResult[]; lasting: string[] };

export type UndoOptions = {
  /** By default the latest. */
  run?: string;
  dryRun?: DryRun;
  onPlan?(planned: UndoReport): void;
  confirm?(repairs: number): Promise<boolean>;
};

/** Newest first. */
export async function listRuns(cluster: Cluster, warn: (message: string) => void): Promise<RunSummary[]> {
  const all = cluster.journals.runs(({ message }) => warn(message));
  const isOurs = await Promise.all(all.map((run) => isOf(cluster, run))).catch((error) => {
    if (!(error instanceof UserError)) throw error;
    warn(`${error.message}; listing the runs of every cluster at that address`);
    return all.map(({ server }) => server === cluster.client.transport.connection.server);
  });
  return all
    .filter((_, index) => isOurs[index])
    .map(({ run, startedAt, entries }) => ({
      run,
      startedAt,
      repairs: entries.length,
      actions: [...new Set(entries.map(({ action }) => action))],
      objects: distinctBy(
        entries.map(({ object }) => object),
        describeRef,
      ),
      undone: cluster.journals.undoMarkOf(run) ?? null,
    }));
}

export async function undo(
  cluster: Cluster,
  { run: name, dryRun, onPlan, confirm }: UndoOptions,
): Promise<UndoReport> {
  const { client, journals } = cluster;
  const run = await (name === undefined ? latestRun(cluster) : namedRun(cluster, name));
  const newestFirst = run.entries.toReversed();
  const previews = await Promise.all(newestFirst.map((entry) => previewUndo(client, entry)));
  const planned = {
    run: run.run,
    reverts: previews.map(([result]) => result),
    lasting: lastingEffectsOf(run),
  };
  const due = planned.reverts.filter(({ outcome }) => outcome === "planned").length;
  onPlan?.(planned);
  if (dryRun === "server")
    return {
      ...planned,
      reverts: await pLimit(CONCURRENCY).map(previews, (one) => validateUndo(client, one)),
    };
  if (dryRun || due === 0) return planned;
  const writes = previews.flatMap(([, ofEntry]) => ofEntry);
  await requireRights(client, writes);
  if (confirm && !(await confirm(due)))
    return {
      ...planned,
      reverts: planned.reverts.map((one) => ({ ...one, outcome: "skipped", reason: "declined" })),
    };
  const reverts = await undoAll(new Writer(client), newestFirst);
  const outcomes = new Set(reverts.map(({ outcome }) => outcome));
  const isPartial = outcomes.has("skipped") || outcomes.has("failed");
  if (outcomes.has("reverted")) journals.markUndone(run.run, isPartial ? "partly" : "wholly");
  return { ...planned, reverts };
}

async function isOf(cluster: Cluster, run: Run): Promise<boolean> {
  return ranOn(cluster.client, await cluster.identity(), run);
}

async function namedRun(cluster: Cluster, name: string): Promise<Run> {
  const { journals } = cluster;
  const run = journals.names().includes(name) ? journals.read(name) : undefined;
  if (!run) throw new UserError(`there is no run "${name}" in ${journals.path}; undo --list shows them`);
  if (await isOf(cluster, run)) return run;
  const where = describeServer(run);
  throw new UserError(
    isOfCluster(run, await cluster.identity()) === false
      ? `run ${name} healed another cluster: ${where}`
      : `run ${name} may have healed another cluster at ${where}: none of its objects is here with the same UID`,
  );
}

async function latestRun(cluster: Cluster): Promise<Run> {
  const { journals, description } = cluster;
  const damaged: [string, UserError][] = [];
  let latest: Run | undefined;
  for (const run of journals.runs((error, name) => damaged.push([name, error])))
    latest ??= (await isOf(cluster, run)) ? run : undefined;
  // Passing over a newer run that cannot be read would revert an older one unasked.
  const [, obstacle] = damaged.find(([name]) => name > (latest?.run ?? "")) ?? [];
  if (obstacle) throw new UserError(`${obstacle.message}; name another run to undo that one`);
  if (!latest)
    throw new UserError(`no heal of this cluster, ${description}, is journaled in ${journals.path}`);
  return latest;
}

/** Version 1 of the journal did not record what a repair released. */
function lastingEffectsOf({ journal, entries }: Run): string[] {
  if (journal === 1) return ["A commit that the heal released stays deployed."];
  const released = entries.flatMap(({ releases, object }) =>
    releases ? `${releases} of ${object.name}` : [],
  );
  return [...new Set(released)].map((change) => `${change}, which the heal released, stays deployed.`);
}

/** The repairs of one object are reverted in turn; different objects side by side. */
async function undoAll(writer: Writer, newestFirst: Entry[]): Promise<RevertResult[]> {
  const byObject = Map.groupBy(newestFirst, (entry) => describeRef(entry.object));
  const inTurn = (entries: Entry[]): Promise<RevertResult[]> =>
    Array.fromAsync(entries, (entry) => undoEntry(writer, entry));
  return (await pLimit(CONCURRENCY).map([...byObject.values()], inTurn)).flat();
}
