// Waits until a commit runs on every cluster in scope. Watches say when to look; each look is a scan of the scope.

import { type Diagnosis, gapsOf } from "#analysis/diagnosis.ts";
import { WaitTimer } from "#analysis/wait-timer.ts";
import type { Cluster } from "#engine/cluster.ts";
import { type LiveScan, type Scan, type ScanOptions, scan } from "#engine/scan.ts";
import { informerFor } from "#store/informers.ts";
import { ClusterReader } from "#store/reader.ts";
import { Store } from "#store/store.ts";
import { SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { fleet } from "#systems/fleet/index.ts";
import type { Goal } from "./progress.ts";
import { type Progress, progressOf, UNVERIFIED } from "./progress.ts";
import { watchesFor } from "./watches.ts";

/** Between two looks at least this passes, however busy the rollout. */
const PAUSE_MS = 300;
/** And at most this, for waits that turn into faults, and for a user who may not watch. */
const RESYNC_MS: number = 10 * SECOND;

/** A server that restarts refuses even an administrator for some seconds. */
const PATIENCE_MS: number = 30 * SECOND;

export type WaitOptions = ScanOptions &
  Goal & {
    endsAt: number;
    onProgress?(progress: Progress): void;
  };
export type WaitReport = {
  outcome: "ready" | "failed" | "timed-out" | "unchecked";
  progress: Progress;
  scan: Scan;
};

export async function wait(cluster: Cluster, options: WaitOptions): Promise<WaitReport> {
  const { clock } = cluster.host;
  const { scope, observer, endsAt, onProgress } = options;
  const foreign = scope.targets.find(({ type }) => !fleet.targetTypes?.includes(type));
  if (foreign)
    throw new UserError(`wait follows Fleet's rollouts, and ${foreign.type.name} is not one of its kinds`);

  const looking: WaitOptions = {
    ...options,
    systems: [fleet],
    isSingleRead: true,
    timer: new WaitTimer(),
    observer: undefined,
  };
  using changes = new Changes(cluster, options);
  let report = await look(cluster, looking, false);
  // At the first look, that ends the wait at once.
  let givesUpAt = isShutOut(report) ? 0 : Infinity;
  while (report.outcome !== "ready" && report.outcome !== "failed" && clock.now() < givesUpAt) {
    onProgress?.(report.progress);
    await changes.next(Math.min(RESYNC_MS, endsAt - clock.now()));
    const isLast = clock.now() >= endsAt;
    try {
      report = await look(cluster, looking, isLast);
    } catch (error) {
      // An API server that restarts must not fail a pipeline.
      if (clock.now() >= endsAt || !(error instanceof UserError)) throw error;
      observer?.warn(`${error.message}; trying again`);
      await clock.sleep(SECOND);
    }
    if (isLast || cluster.host.deadline?.aborted) break;
    givesUpAt = isShutOut(report) ? Math.min(givesUpAt, clock.now() + PATIENCE_MS) : Infinity;
  }
  return report;
}

/** Rights are missing, or a downstream cluster cannot be reached. */
function isShutOut({ scan: last }: WaitReport): boolean {
  return gapsOf([last]).some((gap) => gap.essential && (gap.cause === "forbidden" || gap.cluster));
}

/** The downstream clusters are read only once Fleet itself is done. */
async function look(cluster: Cluster, options: WaitOptions, isLast: boolean): Promise<WaitReport> {
  const report = await scanOnce(cluster, { ...options, downstream: undefined }, isLast);
  const isFleetDone =
    report.outcome !== "unchecked" && report.progress.blockers.every(({ cause }) => cause === UNVERIFIED);
  return options.downstream && isFleetDone ? scanOnce(cluster, options, isLast) : report;
}

/** Confirming takes 2 s, so it is done only for findings that the wait would end with. */
async function scanOnce(cluster: Cluster, options: WaitOptions, isLast: boolean): Promise<WaitReport> {
  const [first] = (await scan(cluster, options)) as [LiveScan];
  const reportOf = (diagnosis: Diagnosis): WaitReport => {
    const progress = progressOf(diagnosis, options);
    const scanned = { ...diagnosis, system: first.system };
    return { outcome: outcomeOf(diagnosis, progress), progress, scan: scanned };
  };
  const report = reportOf(first);
  const endsBadly = report.outcome === "failed" || (isLast && report.outcome !== "ready");
  if (!endsBadly) return report;
  const confirmed = reportOf(await first.confirmer.diagnose());
  // What there was no time to confirm is no finding, and what holds the rollout back is still known.
  return cluster.host.deadline?.aborted && report.outcome === "timed-out"
    ? { ...report, scan: { ...report.scan, findings: [], unconfirmed: first.findings } }
    : confirmed;
}

function outcomeOf({ gaps }: Diagnosis, { blockers, isHopeless }: Progress): WaitReport["outcome"] {
  if (gaps.some(({ essential }) => essential)) return "unchecked";
  if (blockers.length === 0) return "ready";
  return isHopeless ? "failed" : "timed-out";
}

class Changes {
  private readonly stop: AbortController = new AbortController();
  private changed: AbortController = new AbortController();

  constructor(
    private readonly cluster: Cluster,
    { scope }: ScanOptions,
  ) {
    const { client } = cluster;
    const target = { client, reader: new ClusterReader(client), store: new Store("cluster") };
    for (const [source, narrowing] of watchesFor(scope)) {
      const informer = informerFor(target, source, narrowing);
      informer.onChange(() => this.changed.abort());
      void informer.run(this.stop.signal);
    }
  }

  /** Resolves once something has changed since the last call, or after `limitMs`. */
  async next(limitMs: number): Promise<void> {
    const { clock } = this.cluster.host;
    await Promise.all([clock.sleep(Math.min(PAUSE_MS, limitMs)), clock.sleep(limitMs, this.changed.signal)]);
    this.changed = new AbortController();
  }

  [Symbol.dispose](): void {
    this.stop.abort();
  }
}
