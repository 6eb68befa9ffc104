import type { System, ValuesProvider } from "#analysis/analyzer.ts";
import { Confirmer } from "#analysis/confirmer.ts";
import { type Diagnosis, plansFor, type ScanOptions } from "#analysis/diagnosis.ts";
import { Controller } from "#controller/controller.ts";
import { INSTALL_POLL_MS } from "#controller/informer.ts";
import type { KubeClient } from "#kube/client.ts";
import { describeRef, type Secret } from "#kube/objects.ts";
import type { Executor } from "#repair/executor.ts";
import { JournalError } from "#repair/journal/journal.ts";
import { combineProviders } from "#repair/journal/values.ts";
import { plannedResults, type RepairResult } from "#repair/outcome.ts";
import { Reconciler } from "#repair/reconciler.ts";
import { validate } from "#repair/validate.ts";
import type { Log } from "#report/log.ts";
import { Collector } from "#store/collector.ts";
import { feed } from "#store/feed.ts";
import { isInstalled, type Reader } from "#store/reader.ts";
import type { Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { MINUTE } from "#support/duration.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { LastGoodValues } from "#systems/fleet/last-good-values.ts";
import { recordEvent } from "./events.ts";
import { FindingTracker } from "./finding-tracker.ts";
import type { Metrics } from "./metrics.ts";
import { BACKING_OFF, type RepairLimiter } from "./repair-limiter.ts";

/** Most of a reconcile with a fault is the confirming wait, so many can run side by side. */
const WORKERS = 32;
/** Lets the second of a controller's two writes arrive before we look. */
const SETTLE_MS = 200;
/** Some findings ripen with time alone. */
const RESYNC_MS: number = MINUTE;
/** A pass costs some 30 µs for each object, so this keeps a large estate's passes to half a percent of a core. */
const RESYNC_MS_PER_OBJECT = 6;

/** What the guards of all systems share. */
export type Dependencies = {
  client: KubeClient;
  reader: Reader;
  provider: ValuesProvider;
  /** Absent in a dry run. */
  executor?: Executor;
  /** In a dry run: has the server validate the planned writes. */
  validates: boolean;
  limiter: RepairLimiter;
  log: Log;
  metrics: Metrics;
  signal: AbortSignal;
  tidyMemory(): void;
  syncDeadlineMs: number;
  silenceMs?: number;
};

/** Watches one system, and runs on each changed key what one-shot `heal` runs on everything. */
export class SystemController {
  readonly controller: Controller<string>;
  private readonly cache: Store = new Store("cluster");
  private readonly memory: LastGoodValues = new LastGoodValues();
  private readonly tracker: FindingTracker;
  private isAbsent = false;
  private tidiedAt = 0;

  constructor(
    readonly system: System,
    private readonly asked: ScanOptions,
    private readonly dependencies: Dependencies,
  ) {
    this.tracker = new FindingTracker(dependencies.log, dependencies.metrics);
    this.controller = new Controller({
      clock: dependencies.client.transport.clock,
      workers: WORKERS,
      syncDeadlineMs: dependencies.syncDeadlineMs,
      delayMs: system.debounceMs ?? SETTLE_MS,
      debounces: system.debounceMs !== undefined,
      resyncMs: (objects) => Math.max(RESYNC_MS, objects * RESYNC_MS_PER_OBJECT),
      periodicKeys: system.periodicKeys,
      reconcile: (key) => this.timed(() => this.reconcile(key)),
      onError: (key, error) => this.noteError(key, error),
    });
    for (const source of system.sources.filter(({ byNameOnly }) => !byNameOnly)) this.follow(source);
  }

  /** A system that is not installed has nothing to sync. */
  get isReady(): boolean {
    return this.isAbsent || this.controller.hasSynced;
  }

  async run(): Promise<void> {
    const { client, reader, signal, log } = this.dependencies;
    this.isAbsent = !(await isInstalled(reader, this.system.markers));
    if (this.isAbsent) log.write("info", "not installed; will look again", { system: this.system.name });
    while (this.isAbsent && !signal.aborted) {
      await client.transport.clock.sleep(INSTALL_POLL_MS, signal);
      // An outage while we wait is no reason to stop.
      this.isAbsent = !(await isInstalled(reader, this.system.markers).catch(() => false));
    }
    void this.controller.synced.then(() => log.write("info", "synced", { system: this.system.name }));
    await this.controller.run(signal);
  }

  private follow(source: Source): void {
    const { client, reader, log, metrics, silenceMs } = this.dependencies;
    let lastTrouble: string | undefined;
    const warnOnce = (message: string, reason: string | undefined): void => {
      if (reason !== undefined && reason !== lastTrouble)
        log.write("warning", message, { resource: source.what, reason });
      lastTrouble = reason;
    };
    const informer = feed({ client, reader, store: this.cache }, source, {
      silenceMs,
      onForbidden: (reason) => warnOnce("not checked", reason),
      onRestart: (reason, error) => {
        metrics.watchRestarts.inc({ resource: source.resource.plural, reason });
        warnOnce("watch failed; retrying", error);
      },
    });
    if (this.system.proven)
      informer.onChange(({ previous }) => previous && this.memory.noteOverwritten(previous as Secret));
    this.controller.watch(informer, (object) => this.system.keysOf(source, object, this.cache));
  }

  private async reconcile(key: string): Promise<void> {
    const confirmer = await this.examine(key);
    const cached = confirmer.look();
    if (!this.system.periodicKeys?.includes(key))
      this.memory.remember(key, this.system.proven?.(cached.facts) ?? []);
    const diagnosis = cached.findings.length > 0 ? await confirmer.diagnose() : cached;
    this.noteFindings(key, diagnosis);
    const { store } = confirmer.collector;
    for (const result of this.tracker.settlePending(key, diagnosis)) await this.leaveEvent(result, store);
    if (this.dependencies.signal.aborted) return;
    const { results, after = diagnosis } = await this.repair(confirmer, diagnosis);
    for (const result of this.tracker.report(key, results)) await this.announce(result, store);
    this.noteFindings(key, after);
    const failed = results.find(({ outcome, wasSent }) => outcome === "failed" && wasSent);
    if (failed) throw new UserError(`${failed.repair.action.name} failed: ${failed.reason}`);
  }

  private async examine(key: string): Promise<Confirmer> {
    const { client, reader, signal, provider } = this.dependencies;
    const { transport } = client;
    const collector = new Collector(reader, new Store("cluster", this.cache));
    await this.system.prepare?.(collector, key, this.asked.settings);
    const circumstances = {
      ...this.asked,
      provider: combineProviders((secret) => this.memory.provider(key, secret), provider),
      now: (): number => transport.serverTime(),
      wait: (ms: number): Promise<boolean> => transport.clock.sleep(ms, signal).then(() => !signal.aborted),
    };
    return new Confirmer(this.system, collector, circumstances, key);
  }

  private async repair(
    confirmer: Confirmer,
    diagnosis: Diagnosis,
  ): Promise<{ results: RepairResult[]; after?: Diagnosis }> {
    const { client, executor, validates, limiter, signal } = this.dependencies;
    // Only an opt-in action runs without a finding.
    if (diagnosis.findings.length === 0 && this.asked.settings.allow.size === 0) return { results: [] };
    const planned = plannedResults(plansFor(diagnosis));
    if (!executor) return { results: validates ? await validate(client, planned) : planned };
    if (planned.every(({ repair }) => repair.blocked))
      return { results: planned.filter(({ outcome }) => outcome === "skipped") };
    // What takes longer than one look comes back through the watch.
    const options = {
      executor,
      signal,
      clock: client.transport.clock,
      timeoutMs: 0,
      veto: limiter.veto.bind(limiter),
    };
    const reconciler = new Reconciler(confirmer, diagnosis, options);
    const results = await reconciler.run();
    for (const result of results) if (result.wasSent) limiter.note(result);
    return { results, after: reconciler.diagnosis };
  }

  private async announce(result: RepairResult, store: Store): Promise<void> {
    const isBackingOff = result.reason === BACKING_OFF;
    if (isBackingOff) this.dependencies.metrics.backoffs.inc();
    if (isBackingOff || (result.wasSent && result.outcome !== "skipped"))
      await this.leaveEvent(result, store);
  }

  private async leaveEvent(result: RepairResult, store: Store): Promise<void> {
    const { client, log } = this.dependencies;
    await recordEvent(client, { store, sources: this.system.sources }, result).catch((error) =>
      log.write("warning", "could not leave an Event", {
        object: result.repair.object,
        reason: messageOf(error),
      }),
    );
  }

  /** Throws if something could not be read: a finding that is missing for that reason has not gone. */
  private noteFindings(key: string, { findings, unconfirmed, gaps }: Diagnosis): void {
    const gap = gaps.find(({ essential }) => essential);
    if (gap) throw new UserError(`could not read ${gap.what}: ${gap.reason}`);
    for (const { object } of this.tracker.update(key, findings, unconfirmed))
      this.dependencies.limiter.release(describeRef(object));
  }

  private noteError(key: string, error: unknown): void {
    const { log, metrics } = this.dependencies;
    metrics.reconcileErrors.inc({ system: this.system.name });
    if (error instanceof JournalError) metrics.journalErrors.inc();
    log.write("error", "reconcile failed; retrying", {
      system: this.system.name,
      key,
      reason: messageOf(error),
    });
  }

  private async timed(work: () => Promise<void>): Promise<void> {
    const stopTimer = this.dependencies.metrics.reconcileSeconds.startTimer({ system: this.system.name });
    this.tidy();
    await work().finally(stopTimer);
  }

  /** Drops what only recent events need, so that months of them leave nothing behind. */
  private tidy(): void {
    this.dependencies.tidyMemory();
    const now = this.dependencies.client.transport.clock.now();
    if (now - this.tidiedAt < RESYNC_MS) return;
    this.tidiedAt = now;
    this.memory.age();
    this.cache.pruneHistory();
    this.dependencies.limiter.prune();
  }
}
