// Finds this cluster's journaled runs, and reverts one.

import pLimit from "p-limit";
import { CONCURRENCY } from "#kube/client.ts";
import { describeServer } from "#kube/connection.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Entry, Run } from "#repair/journal/format.ts";
import type { JournalStorage, UndoMark } from "#repair/journal/journal.ts";
import { newestFirst } from "#repair/journal/journal.ts";
import { isOfCluster, ranOn } from "#repair/journal/provenance.ts";
import { requireRights } from "#repair/rights.ts";
import { previewUndo, type RevertResult, undoEntry, validateUndo, withoutSuperseded } from "#repair/undo.ts";
import { Writer } from "#repair/writer.ts";
import { distinctBy } from "#support/collections.ts";
import { UserError } from "#support/errors.ts";
import type { System } from "#systems/system.ts";
import type { ConnectedCluster } from "./cluster.ts";
import type { DryRun } from "./heal.ts";
import { readJournalSecrets } from "./journal-secrets.ts";

export type RunSummary = Pick<Run, "run" | "startedAt"> & {
  repairs: number;
  actions: string[];
  objects: ObjectRef[];
  undone: UndoMark | null;
};

/** `lasting` says what the heal set off, and undo leaves as it is. */
export type UndoReport = { run: string; reverts: RevertResult[]; lasting: string[] };

/** Where a watcher's runs are looked for. */
export type RunSearch = { systems: System[]; namespace?: string };

type StoredRun = Run & { storage: JournalStorage };

export type UndoOptions = RunSearch & {
  /** By default the latest on this machine, or else the watcher's latest. */
  run?: string;
  dryRun?: DryRun;
  onPlan?(planned: UndoReport): void;
  confirm?(repairs: number): Promise<boolean>;
};

/** Newest first. */
export async function listRuns(
  cluster: ConnectedCluster,
  { systems, namespace }: RunSearch,
  warn: (message: string) => void,
): Promise<RunSummary[]> {
  const secrets = await readJournalSecrets(cluster, systems, namespace).catch((error) => {
    if (!(error instanceof UserError)) throw error;
    warn(`${error.message}; a watcher's runs are not listed`);
  });
  const all = newestFirst(
    [cluster.journals, secrets ?? []]
      .flat()
      .flatMap((storage) => runsIn(storage, ({ message }) => warn(message))),
  );
  const isOurs = await Promise.all(all.map((run) => isOf(cluster, run))).catch((error) => {
    if (!(error instanceof UserError)) throw error;
    warn(`${error.message}; listing the runs of every cluster at that address`);
    return all.map(({ server }) => server === cluster.client.transport.connection.server);
  });
  return all
    .filter((_, index) => isOurs[index])
    .map(({ run, startedAt, entries, storage }) => ({
      run,
      startedAt,
      repairs: entries.length,
      actions: [...new Set(entries.map(({ action }) => action))],
      objects: distinctBy(
        entries.map(({ object }) => object),
        describeRef,
      ),
      undone: storage.undoMarkOf(run) ?? null,
    }));
}

function runsIn(storage: JournalStorage, onDamage: (error: UserError, run: string) => void): StoredRun[] {
  return storage.runs(onDamage).map((run) => ({ ...run, storage }));
}

export async function undo(cluster: ConnectedCluster, options: UndoOptions): Promise<UndoReport> {
  const { client } = cluster;
  const { dryRun, onPlan, confirm } = options;
  const run = await findRun(cluster, options);
  const { due: entries, superseded } = withoutSuperseded(run.entries.toReversed());
  const previews = await Promise.all(entries.map((entry) => previewUndo(client, entry)));
  const planned = {
    run: run.run,
    reverts: [...previews.map(([result]) => result), ...superseded],
    lasting: lastingEffectsOf(run),
  };
  const due = planned.reverts.filter(({ outcome }) => outcome === "planned").length;
  onPlan?.(planned);
  if (dryRun === "server")
    return {
      ...planned,
      reverts: [
        ...(await pLimit(CONCURRENCY).map(previews, (one) => validateUndo(client, one))),
        ...superseded,
      ],
    };
  if (dryRun || due === 0) return planned;
  const writes = previews.flatMap(([, ofEntry]) => ofEntry);
  await requireRights(client, writes);
  if (confirm && !(await confirm(due)))
    return {
      ...planned,
      reverts: planned.reverts.map((one) => ({ ...one, outcome: "skipped", reason: "declined" })),
    };
  const reverts = [...(await undoAll(new Writer(client), entries)), ...superseded];
  const outcomes = new Set(reverts.map(({ outcome }) => outcome));
  const isPartial = outcomes.has("skipped") || outcomes.has("failed");
  if (outcomes.has("reverted")) await run.storage.markUndone(run.run, isPartial ? "partly" : "wholly");
  return { ...planned, reverts };
}

async function isOf(cluster: ConnectedCluster, run: Run): Promise<boolean> {
  return ranOn(cluster.client, await cluster.identity(), run);
}

/** This machine's runs come first, so that `undo` after a `heal` never takes a watcher's instead. */
async function findRun(
  cluster: ConnectedCluster,
  { run: name, systems, namespace }: UndoOptions,
): Promise<StoredRun> {
  const { journals, description } = cluster;
  const findIn = (storage: JournalStorage): Promise<StoredRun | undefined> =>
    name === undefined ? latestRun(cluster, storage) : namedRun(cluster, storage, name);
  const own = await findIn(journals);
  if (own) return own;
  const secrets = await readJournalSecrets(cluster, systems, namespace);
  const watchers = secrets && (await findIn(secrets));
  if (watchers) return watchers;
  const where = secrets
    ? `${journals.path} or in the cluster`
    : `${journals.path}, and you may not list a watcher's journal Secrets${namespace ? "" : " without -n"}`;
  throw new UserError(
    name === undefined
      ? `no heal of this cluster, ${description}, is journaled in ${where}`
      : `there is no run "${name}" in ${where}; undo --list shows them`,
  );
}

async function namedRun(
  cluster: ConnectedCluster,
  storage: JournalStorage,
  name: string,
): Promise<StoredRun | undefined> {
  const onDamage = (error: UserError, damaged: string): void => {
    if (damaged === name) throw error;
  };
  const run = runsIn(storage, onDamage).find((one) => one.run === name);
  if (!run || (await isOf(cluster, run))) return run;
  const where = describeServer(run);
  throw new UserError(
    isOfCluster(run, await cluster.identity()) === false
      ? `run ${name} healed another cluster: ${where}`
      : `run ${name} may have healed another cluster at ${where}: none of its objects is here with the same UID`,
  );
}

async function latestRun(cluster: ConnectedCluster, storage: JournalStorage): Promise<StoredRun | undefined> {
  const damaged: [string, UserError][] = [];
  let latest: StoredRun | undefined;
  for (const run of runsIn(storage, (error, name) => damaged.push([name, error])))
    latest ??= (await isOf(cluster, run)) ? run : undefined;
  // Passing over a newer run that cannot be read would revert an older one unasked.
  const [, obstacle] = damaged.find(([name]) => name > (latest?.run ?? "")) ?? [];
  if (obstacle) throw new UserError(`${obstacle.message}; name another run to undo that one`);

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
async function undoAll(writer: Writer, latestFirst: Entry[]): Promise<RevertResult[]> {
  const byObject = Map.groupBy(latestFirst, (entry) => describeRef(entry.object));
  const inTurn = (entries: Entry[]): Promise<RevertResult[]> =>
    Array.fromAsync(entries, (entry) => undoEntry(writer, entry));
  return (await pLimit(CONCURRENCY).map([...byObject.values()], inTurn)).flat();
}
