import type { Recall, System } from "#analysis/analyzer.ts";
import { Examination } from "#analysis/confirmer.ts";
import { type Case, type Diagnosis, plansFor } from "#analysis/diagnosis.ts";
import { Controller } from "#controller/controller.ts";
import { INSTALL_POLL_MS } from "#controller/informer.ts";
import type { KubeClient } from "#kube/client.ts";
import { describeRef, type Secret } from "#kube/objects.ts";
import type { Executor } from "#repair/executor.ts";
import { JournalError } from "#repair/journal/journal.ts";
import { combineRecalls } from "#repair/journal/values.ts";
import { plannedResults, type RepairResult } from "#repair/outcome.ts";
import { Reconciler } from "#repair/reconciler.ts";
import { validate } from "#repair/validate.ts";
import type { Log } from "#report/log.ts";
import { Collector } from "#store/collector.ts";
import { feed } from "#store/feed.ts";
import { isInstalled, type Reader } from "#store/reader.ts";
import type { Source } from "#store/source.ts";
import { Snapshot } from "#store/store.ts";
import { MINUTE } from "#support/duration.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { Memory } from "#systems/fleet/last-good-values.ts";
import { recordEvent } from "./events.ts";
import { Ledger } from "./finding-tracker.ts";
import type { Metrics } from "./metrics.ts";
import { BACKING_OFF, type Restraint } from "./repair-limiter.ts";

/** Most of a reconcile with a fault is the confirming wait, so many can run side by side. */
const WORKERS = 32;
/** Lets the second of a controller's two writes arrive before we look. */
const SETTLE_MS = 200;
/** Some findings ripen with time alone. */
const RESYNC_MS: number = MINUTE;
/** A pass costs some 30 µs for each object, so this keeps a large estate's passes to half a percent of a core. */
const RESYNC_MS_PER_OBJECT = 6;

/** What the guards of all systems share. */
export type Post = {
  client: KubeClient;
  reader: Reader;
  recall: Recall;
  /** Absent in a dry run. */
  executor?: Executor;
  /** In a dry run: has the server validate the planned writes. */
  validates: boolean;
  restraint: Restraint;
  log: Log;
  metrics: Metrics;
  signal: AbortSignal;
  tidyMemory(): void;
  syncDeadlineMs: number;
  silenceMs?: number;
};

/** Watches one system, and runs on each changed key what one-shot `heal` runs on everything. */
export class Guard {
  readonly controller: Controller<string>;
  private readonly cache: Snapshot = new Snapshot("cluster");
  private readonly memory: Memory = new Memory();
  private readonly ledger: Ledger;
  private isAbsent = false;
  private tidiedAt = 0;

  constructor(
    readonly system: System,
    private readonly asked: Case,
    private readonly post: Post,
  ) {
    this.ledger = new Ledger(post.log, post.metrics);
    this.controller = new Controller({
      clock: post.client.transport.clock,
      workers: WORKERS,
      syncDeadlineMs: post.syncDeadlineMs,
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
    const { client, reader, signal, log } = this.post;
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
    const { client, reader, log, metrics, silenceMs } = this.post;
    let lastTrouble: string | undefined;
    const warnOnce = (message: string, reason: string | undefined): void => {
      if (reason !== undefined && reason !== lastTrouble)
        log.write("warning", message, { resource: source.what, reason });
      lastTrouble = reason;
    };
    const informer = feed({ client, reader, snapshot: this.cache }, source, {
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
    const examination = await this.examine(key);
    const cached = examination.look();
    if (!this.system.periodicKeys?.includes(key))
      this.memory.remember(key, this.system.proven?.(cached.facts) ?? []);
    const diagnosis = cached.findings.length > 0 ? await examination.diagnose() : cached;
    this.noteFindings(key, diagnosis);
    const { snapshot } = examination.collector;
    for (const result of this.ledger.settlePending(key, diagnosis)) await this.leaveEvent(result, snapshot);
    if (this.post.signal.aborted) return;
    const { results, after = diagnosis } = await this.repair(examination, diagnosis);
    for (const result of this.ledger.report(key, results)) await this.announce(result, snapshot);
    this.noteFindings(key, after);
    const failed = results.find(({ outcome, wasSent }) => outcome === "failed" && wasSent);
    if (failed) throw new UserError(`${failed.repair.action.name} failed: ${failed.reason}`);
  }

  private async examine(key: string): Promise<Examination> {
    const { client, reader, signal, recall } = this.post;
    const { transport } = client;
    const collector = new Collector(reader, new Snapshot("cluster", this.cache));
    await this.system.prepare?.(collector, key, this.asked.settings);
    const circumstances = {
      ...this.asked,
      recall: combineRecalls((secret) => this.memory.recall(key, secret), recall),
      now: (): number => transport.serverTime(),
      wait: (ms: number): Promise<boolean> => transport.clock.sleep(ms, signal).then(() => !signal.aborted),
    };
    return new Examination(this.system, collector, circumstances, key);
  }

  private async repair(
    examination: Examination,
    diagnosis: Diagnosis,
  ): Promise<{ results: RepairResult[]; after?: Diagnosis }> {
    const { client, executor, validates, restraint, signal } = this.post;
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
      veto: restraint.veto.bind(restraint),
    };
    const reconciler = new Reconciler(examination, diagnosis, options);
    const results = await reconciler.run();
    for (const result of results) if (result.wasSent) restraint.note(result);
    return { results, after: reconciler.diagnosis };
  }

  private async announce(result: RepairResult, snapshot: Snapshot): Promise<void> {
    const isBackingOff = result.reason === BACKING_OFF;
    if (isBackingOff) this.post.metrics.backoffs.inc();
    if (isBackingOff || (result.wasSent && result.outcome !== "skipped"))
      await this.leaveEvent(result, snapshot);
  }

  private async leaveEvent(result: RepairResult, snapshot: Snapshot): Promise<void> {
    const { client, log } = this.post;
    await recordEvent(client, { snapshot, sources: this.system.sources }, result).catch((error) =>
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
    for (const { object } of this.ledger.update(key, findings, unconfirmed))
      this.post.restraint.release(describeRef(object));
  }

  private noteError(key: string, error: unknown): void {
    const { log, metrics } = this.post;
    metrics.reconcileErrors.inc({ system: this.system.name });
    if (error instanceof JournalError) metrics.journalErrors.inc();
    log.write("error", "reconcile failed; retrying", {
      system: this.system.name,
      key,
      reason: messageOf(error),
    });
  }

  private async timed(work: () => Promise<void>): Promise<void> {
    const stopTimer = this.post.metrics.reconcileSeconds.startTimer({ system: this.system.name });
    this.tidy();
    await work().finally(stopTimer);
  }

  /** Drops what only recent events need, so that months of them leave nothing behind. */
  private tidy(): void {
    this.post.tidyMemory();
    const now = this.post.client.transport.clock.now();
    if (now - this.tidiedAt < RESYNC_MS) return;
    this.tidiedAt = now;
    this.memory.age();
    this.cache.pruneHistory();
    this.post.restraint.prune();
  }
}
