// One heal: scan, plan, ask, then repair until the effects are seen.

import { Executor } from "#repair/executor.ts";
import { FileJournal } from "#repair/journal/file-journal.ts";
import { plannedResults, type RepairResult } from "#repair/outcome.ts";
import { blocked, type Hold, plansFor, type Repair, repairId } from "#repair/plan.ts";
import { Reconciler } from "#repair/reconciler.ts";
import { requireRights } from "#repair/rights.ts";
import { previewUndo } from "#repair/undo.ts";
import { validate } from "#repair/validate.ts";
import { Writer } from "#repair/writer.ts";
import { UserError } from "#support/errors.ts";
import { allFinished } from "#support/promises.ts";
import type { ConnectedCluster } from "./cluster.ts";
import { type LiveScan, type Scan, type ScanOptions, scan } from "./scan.ts";

export type DryRun = "client" | "server";

export type HealOptions = ScanOptions & {
  dryRun?: DryRun;
  timeoutMs: number;
  /** Gets the plan before anything is written. */
  onPlan?(planned: RepairResult[], willWrite: boolean): void;
  /** Asks a person. Without it, whatever the options allow is done, even if the need appears only later. */
  confirm?(repairs: number): Promise<boolean>;
  /** Called before the first write. Once its signal aborts, no further repair is started. */
  drainSignal?(): AbortSignal;
};

export type HealReport = {
  /** As they are after the repairs. */
  scans: Scan[];
  results: RepairResult[];
  /** The journal's run, if anything was recorded. */
  run?: string;
  isRevertible?: boolean;
};

export function plannedIn(scans: Scan[]): RepairResult[] {
  return plannedResults(scans.flatMap((one) => plansFor(one.system.repairer, one)));
}

export async function heal(cluster: ConnectedCluster, options: HealOptions): Promise<HealReport> {
  const { dryRun, onPlan, confirm } = options;
  const scans = await scan(cluster, options);
  const results = plannedIn(scans);
  const planned = results.filter(({ outcome }) => outcome === "planned");
  onPlan?.(results, !dryRun && planned.length > 0);
  if (dryRun)
    return { scans, results: dryRun === "server" ? await validate(cluster.client, results) : results };
  if (planned.length === 0)
    return {
      scans,
      results: results.map((result) => ({ ...result, isUnfinished: result.repair.code === null })),
    };
  const closing = [...new Set(planned.map(({ plan }) => plan))].flatMap((plan) => plan.closing?.() ?? []);
  await requireRights(cluster.client, [...planned.flatMap(({ repair }) => repair.writes()), ...closing]);
  if (!confirm || (await confirm(planned.length))) return repair(cluster, scans, planned, options);
  const declined = (result: RepairResult): RepairResult => ({
    ...result,
    outcome: "skipped",
    reason: "declined",
    isUnfinished: true,
  });
  return {
    scans,
    results: results.map((result) => (result.outcome === "planned" ? declined(result) : result)),
  };
}

async function repair(
  cluster: ConnectedCluster,
  scans: LiveScan[],
  planned: RepairResult[],
  options: HealOptions,
): Promise<HealReport> {
  const { clock } = cluster.host;
  const { timeoutMs, confirm, observer } = options;
  const journal = new FileJournal(cluster.journals, await cluster.identity(), { clock });
  const signal = options.drainSignal?.();
  let sent = 0;
  const onResult = (): void =>
    observer?.progress(
      ++sent < planned.length ? `Sent ${sent} of ${planned.length} repairs` : "Waiting for their effect",
    );
  const executor = new Executor({ writer: new Writer(cluster.client), journal, signal, onResult });
  const shown = new Set(planned.map((result) => repairId(result.repair)));
  const veto = (later: Repair): Hold | undefined =>
    confirm && !shown.has(repairId(later))
      ? blocked("it was not in the plan that you saw; run heal again")
      : undefined;
  const reconciling = scans.map(async (one) => {
    const { system, confirmer } = one;
    const reconciler = new Reconciler(confirmer, one, {
      repairer: system.repairer,
      executor,
      clock,
      timeoutMs,
      signal,
      veto,
    });
    const results = await reconciler.run(confirm !== undefined);
    return { results, after: { ...reconciler.diagnosis, system } };
  });
  const ended = await allFinished(reconciling)
    .finally(() => journal.close())
    .finally(() => observer?.progress());
  const { run } = journal;
  const isRevertible = run !== undefined && (await canUndoRun(cluster, run));
  return {
    scans: ended.map(({ after }) => after),
    results: ended.flatMap(({ results }) => results),
    run,
    isRevertible,
  };
}

/** If this cannot be found out, undo is still offered: it gives its own reason when it cannot run. */
async function canUndoRun({ client, journals }: ConnectedCluster, run: string): Promise<boolean> {
  try {
    for (const entry of journals.read(run)?.entries ?? [])
      if ((await previewUndo(client, entry))[0].outcome === "planned") return true;
    return false;
  } catch (error) {
    if (error instanceof UserError) return true;
    throw error;
  }
}
