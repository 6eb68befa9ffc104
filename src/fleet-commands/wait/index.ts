// Waits until a commit runs on every cluster in scope. Watches say when to look; each look is a scan of the scope.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import { gapsOf } from "#analysis/results.ts";
import { WaitTimer } from "#analysis/wait-timer.ts";
import type { ConnectedCluster } from "#engine/cluster.ts";
import { type LiveScan, type Scan, type ScanOptions, scan } from "#engine/scan.ts";
import { informerFor } from "#store/informers.ts";
import { ClusterReader } from "#store/reader.ts";
import { Store } from "#store/store.ts";
import { SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { fleet } from "#systems/fleet/index.ts";
import { PENDING, UNVERIFIED } from "./obstacles.ts";
import { type Goal, type Progress, progressOf } from "./progress.ts";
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
  /** Set where the last look failed. The report is then of the last look that read everything, this long ago. */
  ageMs?: number;
};

export async function wait(cluster: ConnectedCluster, options: WaitOptions): Promise<WaitReport> {
  const { clock, deadline } = cluster.host;
  const { scope, endsAt, onProgress } = options;
  const foreign = scope.targets.find(({ type }) => !fleet.targetTypes?.includes(type));
  if (foreign)
    throw new UserError(`wait follows Fleet's rollouts, and ${foreign.type.name} is not one of its kinds`);

  const looks = new Looks(cluster, options);
  using changes = new Changes(cluster, options);
  let report = await looks.first();
  // At the first look, a missing right ends the wait at once.
  let givesUpAt = isShutOut(report) ? 0 : Infinity;
  while (report.outcome !== "ready" && report.outcome !== "failed" && clock.now() < givesUpAt) {
    if (isWhole(report)) onProgress?.(report.progress);
    await changes.next(Math.min(RESYNC_MS, endsAt - clock.now()));
    const isLastLook = clock.now() >= endsAt;
    report = (await looks.next(isLastLook)) ?? report;
    if (isLastLook || deadline?.aborted) break;
    givesUpAt = isShutOut(report) ? Math.min(givesUpAt, clock.now() + PATIENCE_MS) : Infinity;
  }
  return looks.final(report);
}

/** The scans of one wait. It keeps the last that read everything, in case the server is too slow at the end. */
class Looks {
  private readonly options: WaitOptions;
  private lastWhole?: { report: WaitReport; readAt: number };
  private failure?: UserError;
  private podsReadAt: number = -Infinity;
  private readonly warn: (message: string) => void;

  constructor(
    private readonly cluster: ConnectedCluster,
    options: WaitOptions,
  ) {
    this.warn = (message: string): void => options.observer?.warn(message);
    this.options = {
      ...options,
      systems: [fleet],
      isSingleRead: true,
      timer: new WaitTimer(),
      observer: undefined,
    };
  }

  async first(): Promise<WaitReport> {
    return this.noted(await this.look(false));
  }

  /** Returns undefined if the look fails, because an API server that restarts must not fail a pipeline. */
  async next(isLastLook: boolean): Promise<WaitReport | undefined> {
    const { clock } = this.cluster.host;
    try {
      return this.noted(await this.look(isLastLook));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.failure = error;
      if (clock.now() >= this.options.endsAt) return undefined;
      this.warn(`${error.message}; trying again`);
      await clock.sleep(SECOND);
      return undefined;
    }
  }

  final(report: WaitReport): WaitReport {
    const { lastWhole, failure } = this;
    if (!failure && (isWhole(report) || isShutOut(report))) return report;
    if (lastWhole)
      return {
        ...withoutFindings(lastWhole.report),
        ageMs: this.cluster.host.clock.now() - lastWhole.readAt,
      };
    if (failure) throw failure;
    return report;
  }

  /** Releases are compared only once Fleet itself is done. Until then, the Pods in trouble are read now and then. */
  private async look(isLastLook: boolean): Promise<WaitReport> {
    const { cluster } = this;
    const options = { ...this.options, isLastLook };
    const { downstream } = options;
    const report = await scanOnce(cluster, { ...options, downstream: undefined });
    if (!downstream || !isWhole(report)) return report;
    if (report.progress.blockers.every(({ cause }) => cause === UNVERIFIED))
      return scanOnce(cluster, options);
    const isEnding = isLastLook || report.outcome === "failed";
    if (!isEnding && cluster.host.clock.now() - this.podsReadAt < RESYNC_MS) return report;
    const withPods = await scanOnce(cluster, {
      ...options,
      timer: undefined,
      downstream: { ...downstream, skipsReleases: true },
    });
    this.podsReadAt = cluster.host.clock.now();
    const isUsed = withPods.outcome === "failed" || (isEnding && withPods.outcome === report.outcome);
    return isUsed ? withPods : report;
  }

  private noted(report: WaitReport): WaitReport {
    this.failure = undefined;
    if (isWhole(report)) this.lastWhole = { report, readAt: this.cluster.host.clock.now() };
    return report;
  }
}

const isWhole = ({ outcome }: WaitReport): boolean => outcome !== "unchecked";

/** What there was no time to confirm is no finding, and what holds the rollout back is still known. */
function withoutFindings(report: WaitReport): WaitReport {
  const { findings, unconfirmed } = report.scan;
  return { ...report, scan: { ...report.scan, findings: [], unconfirmed: [...unconfirmed, ...findings] } };
}

/** Rights are missing, or a downstream cluster cannot be reached. */
function isShutOut({ scan: last }: WaitReport): boolean {
  return gapsOf([last]).some((gap) => gap.essential && (gap.cause === "forbidden" || gap.cluster));
}

/** Confirming takes 2 s, so it is done only for findings that the wait would end with. */
async function scanOnce(cluster: ConnectedCluster, options: WaitOptions): Promise<WaitReport> {
  const [first] = (await scan(cluster, options)) as [LiveScan];
  const reportOf = (diagnosis: Diagnosis): WaitReport => {
    const progress = progressOf(diagnosis, options);
    const outcome = outcomeOf(diagnosis, progress);
    // A deployment that could not be read may well exist.
    const blockers = progress.blockers.filter(({ cause }) => outcome !== "unchecked" || cause !== PENDING);
    return { outcome, progress: { ...progress, blockers }, scan: { ...diagnosis, system: first.system } };
  };
  const report = reportOf(first);
  const endsBadly = report.outcome === "failed" || (options.isLastLook && report.outcome !== "ready");
  if (!endsBadly) return report;
  const confirmed = reportOf(await first.confirmer.diagnose());
  return cluster.host.deadline?.aborted && report.outcome === "timed-out"
    ? withoutFindings(report)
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
    private readonly cluster: ConnectedCluster,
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
