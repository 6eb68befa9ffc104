import { Confirmer, type ConfirmerOptions } from "#analysis/confirmer.ts";
import type { Diagnosis } from "#analysis/diagnosis.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import { combineProviders } from "#analysis/values-provider.ts";
import { WaitTimer } from "#analysis/verdict.ts";
import { Controller } from "#controller/controller.ts";
import { INSTALL_POLL_MS } from "#controller/informer.ts";
import { describeRef } from "#kube/objects.ts";
import type { Executor } from "#repair/executor.ts";
import { JournalError } from "#repair/journal/journal.ts";
import { plannedResults, type RepairResult } from "#repair/outcome.ts";
import { plansFor } from "#repair/plan.ts";
import { Reconciler } from "#repair/reconciler.ts";
import { validate } from "#repair/validate.ts";
import { Collector } from "#store/collector.ts";
import type { Downstream } from "#store/downstream.ts";
import { feed } from "#store/feed.ts";
import { isInstalled, type Reader } from "#store/reader.ts";
import type { Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import type { Clock } from "#support/clock.ts";
import { MINUTE } from "#support/duration.ts";
import { messageOf, UserError } from "#support/errors.ts";
import type { System, ValuesCache, Watcher } from "#systems/system.ts";
import type { Cluster } from "../cluster.ts";
import { recordEvent } from "./events.ts";
import { FindingTracker } from "./finding-tracker.ts";
import type { WatchOptions } from "./index.ts";
import type { Metrics } from "./metrics.ts";
import type { RepairLimiter } from "./repair-limiter.ts";

/** Most of a reconcile with a fault is the confirming wait, so many can run side by side. */
const WORKERS = 32;
/** Lets the second of a controller's two writes arrive before we look. */
const SETTLE_MS = 200;
/** Some findings appear with time alone. */
const RESYNC_MS: number = MINUTE;
/** A pass costs some 30 µs for each object, so this keeps the passes to half a percent of a core. */
const RESYNC_MS_PER_OBJECT = 6;

/** What the controllers of all systems share. */
export type SharedDependencies = {
  cluster: Cluster;
  reader: Reader;
  downstream?: Downstream;
  executor: Executor;
  limiter: RepairLimiter;
  metrics: Metrics;
  signal: AbortSignal;
};

/** Watches one system, and runs on each changed key what one-shot `heal` runs on everything. */
export class SystemController {
  readonly name: string;
  readonly controller: Controller<string>;
  private readonly cache: Store = new Store("cluster");
  private readonly values: ValuesCache | undefined;
  private readonly tracker: FindingTracker;
  private readonly timers: Map<string, WaitTimer> = new Map();
  private readonly clock: Clock;
  private isAbsent = false;
  private tidiedAt = 0;

  constructor(
    private readonly system: System & { watcher: Watcher },
    private readonly options: WatchOptions,
    private readonly shared: SharedDependencies,
  ) {
    const { debounceMs, periodicKeys, newValuesCache } = system.watcher;
    this.name = system.name;
    this.clock = shared.cluster.host.clock;
    this.values = newValuesCache?.();
    this.tracker = new FindingTracker(options.log, shared.metrics);
    this.controller = new Controller({
      clock: this.clock,
      workers: WORKERS,
      syncDeadlineMs: options.syncDeadlineMs,
      delayMs: debounceMs ?? SETTLE_MS,
      debounces: debounceMs !== undefined,
      resyncMs: (objects) => Math.max(RESYNC_MS, objects * RESYNC_MS_PER_OBJECT),
      periodicKeys,
      reconcile: (key) =>
        this.reconcile(key).finally(shared.metrics.reconcileSeconds.startTimer({ system: this.name })),
      onError: (key, error) => this.noteError(key, error),
    });
    for (const source of system.analyzer.sources)
      if (!source.byNameOnly && !source.isUnwatched) this.follow(source);
  }

  /** A system that is not installed has nothing to sync. */
  get isReady(): boolean {
    return this.isAbsent || this.controller.hasSynced;
  }

  async run(): Promise<void> {
    const { reader, signal } = this.shared;
    const { log } = this.options;
    const { markers } = this.system.analyzer;
    this.isAbsent = !(await isInstalled(reader, markers));
    if (this.isAbsent) log.write("info", "not installed; will look again", { system: this.name });
    while (this.isAbsent && !signal.aborted) {
      await this.clock.sleep(INSTALL_POLL_MS, signal);
      // An outage while we wait is no reason to stop.
      this.isAbsent = !(await isInstalled(reader, markers).catch(() => false));
    }
    void this.controller.synced.then(() => log.write("info", "synced", { system: this.name }));
    await this.controller.run(signal);
  }

  private follow(source: Source): void {
    const { cluster, reader, metrics } = this.shared;
    const { log, silenceMs } = this.options;
    let lastReason: string | undefined;
    const warnOnce = (message: string, reason: string | undefined): void => {
      if (reason !== undefined && reason !== lastReason)
        log.write("warning", message, { resource: source.what, reason });
      lastReason = reason;
    };
    const informer = feed({ client: cluster.client, reader, store: this.cache }, source, {
      silenceMs,
      onForbidden: (reason) => warnOnce("not checked", reason),
      onRestart: (reason, error) => {
        metrics.watchRestarts.inc({ resource: source.resource.plural, reason });
        warnOnce("watch failed; retrying", error);
      },
    });
    informer.onChange(({ previous }) => previous && this.values?.noteOverwritten(previous));
    this.controller.watch(informer, (object) => this.system.watcher.keysOf(source, object, this.cache));
  }

  private async reconcile(key: string): Promise<void> {
    this.tidy();
    const confirmer = await this.confirmerFor(key);
    const { store } = confirmer.collector;
    const cached = confirmer.look();
    this.values?.noteFacts(key, cached.facts);
    const diagnosis = cached.findings.length > 0 ? await confirmer.diagnose() : cached;
    this.noteFindings(key, diagnosis);
    for (const result of this.tracker.settlePending(key, diagnosis)) await this.leaveEvent(result, store);
    if (this.shared.signal.aborted) return;
    const [results, after = diagnosis] = await this.repair(confirmer, diagnosis);
    for (const result of this.tracker.report(key, results)) await this.announce(result, store);
    this.noteFindings(key, after);
    if (this.timers.get(key)?.isEmpty) this.timers.delete(key);
    const failed = results.find(({ outcome, wasSent }) => outcome === "failed" && wasSent);
    if (failed) throw new UserError(`${failed.repair.action.name} failed: ${failed.reason}`);
  }

  private async confirmerFor(key: string): Promise<Confirmer> {
    const { cluster, reader, downstream, signal } = this.shared;
    const collector = new Collector(reader, new Store("cluster", this.cache), downstream);
    await this.system.watcher.prepare?.(collector, key, this.options);
    const options: ConfirmerOptions = {
      ...this.options,
      server: cluster.server,
      key,
      timer: this.timers.getOrInsertComputed(key, () => new WaitTimer()),
      provider: combineProviders(this.values?.providerFor(key), this.options.values),
      now: () => cluster.client.transport.serverTime(),
      wait: (ms) => this.clock.sleep(ms, signal).then(() => !signal.aborted),
    };
    return new Confirmer(this.system.analyzer, collector, options);
  }

  private async repair(
    confirmer: Confirmer,
    diagnosis: Diagnosis,
  ): Promise<[RepairResult[], after?: Diagnosis]> {
    const { cluster, executor, limiter, signal } = this.shared;
    const { dryRun, settings } = this.options;
    const { repairer } = this.system;
    // Without a finding, only an opt-in action runs, or one that a downstream cluster calls for.
    if (diagnosis.findings.length === 0 && settings.allow.size === 0 && !this.shared.downstream) return [[]];
    const planned = plannedResults(plansFor(repairer, diagnosis));
    if (dryRun) return [dryRun === "server" ? await validate(cluster.client, planned) : planned];
    if (planned.every(({ repair }) => repair.blocked))
      return [planned.filter(({ outcome }) => outcome === "skipped")];
    // With no timeout, an effect that takes longer than one look comes back through the watch.
    const options = { repairer, executor, signal, clock: this.clock, timeoutMs: 0 };
    const reconciler = new Reconciler(confirmer, diagnosis, { ...options, veto: (one) => limiter.veto(one) });
    const results = await reconciler.run();
    for (const result of results) if (result.wasSent) limiter.note(result);
    return [results, reconciler.diagnosis];
  }

  private async announce(result: RepairResult, store: Store): Promise<void> {
    const { isBackingOff } = result.repair;
    if (isBackingOff) this.shared.metrics.backoffs.inc();
    if (isBackingOff || (result.wasSent && result.outcome !== "skipped"))
      await this.leaveEvent(result, store);
  }

  private async leaveEvent(result: RepairResult, store: Store): Promise<void> {
    const { sources } = this.system.analyzer;
    await recordEvent(this.shared.cluster.client, { store, sources }, result).catch((error) =>
      this.options.log.write("warning", "could not leave an Event", {
        object: result.repair.object,
        reason: messageOf(error),
      }),
    );
  }

  /** Throws if something could not be read: a finding that is missing for that reason has not gone. */
  private noteFindings(key: string, diagnosis: Diagnosis): void {
    const gap = diagnosis.gaps.find(({ essential, cluster }) => essential && !cluster);
    if (gap) throw new UserError(`could not read ${gap.what}: ${gap.reason}`);
    if (key === CLUSTER_KEY) this.tracker.noteUnreachable(diagnosis.gaps);
    for (const { object } of this.tracker.update(key, diagnosis))
      this.shared.limiter.release(describeRef(object));
  }

  private noteError(key: string, error: unknown): void {
    const { metrics } = this.shared;
    metrics.reconcileErrors.inc({ system: this.name });
    if (error instanceof JournalError) metrics.journalErrors.inc();
    this.options.log.write("error", "reconcile failed; retrying", {
      system: this.name,
      key,
      reason: messageOf(error),
    });
  }

  /** Drops what only recent events need, so that months of them leave nothing behind. */
  private tidy(): void {
    this.shared.cluster.host.tidyMemory();
    const now = this.clock.now();
    if (now - this.tidiedAt < RESYNC_MS) return;
    this.tidiedAt = now;
    this.values?.expire();
    this.cache.pruneHistory();
    this.shared.limiter.prune();
  }
}
