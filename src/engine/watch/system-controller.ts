import { Confirmer, type ConfirmerOptions } from "#analysis/confirmer.ts";
import type { Diagnosis } from "#analysis/diagnosis.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import { combineProviders } from "#analysis/values-provider.ts";
import { WaitTimer } from "#analysis/wait-timer.ts";
import { Controller } from "#controller/controller.ts";
import { INSTALL_POLL_MS } from "#controller/informer.ts";
import { ApiError, NetworkError } from "#kube/errors.ts";
import { describeRef } from "#kube/objects.ts";
import type { Executor } from "#repair/executor.ts";
import { JournalError } from "#repair/journal/journal.ts";
import { plannedResults, type RepairResult } from "#repair/outcome.ts";
import { isReady, plansFor } from "#repair/plan.ts";
import { Reconciler } from "#repair/reconciler.ts";
import { validate } from "#repair/validate.ts";
import { Collector } from "#store/collector.ts";
import type { Downstream } from "#store/downstream.ts";
import { isInstalled, type Reader } from "#store/reader.ts";
import { skippedGap } from "#store/source.ts";
import { Store } from "#store/store.ts";
import type { Clock } from "#support/clock.ts";
import { MINUTE } from "#support/duration.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { isWatched } from "#systems/rights.ts";
import type { System, ValuesCache, Watcher } from "#systems/system.ts";
import type { ConnectedCluster } from "../cluster.ts";
import { recordEvent } from "./events.ts";
import { FindingTracker } from "./finding-tracker.ts";
import type { WatchOptions } from "./index.ts";
import { InformerSet } from "./informer-set.ts";
import type { Metrics } from "./metrics.ts";
import type { RepairLimiter } from "./repair-limiter.ts";
import { requireWriteRights, type WatchScope, watchScopeOf } from "./rights.ts";
import { RolloutLog } from "./rollout-log.ts";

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
  cluster: ConnectedCluster;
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
  readonly informers: InformerSet;
  private readonly cache: Store = new Store("cluster");
  private readonly values: ValuesCache | undefined;
  readonly tracker: FindingTracker;
  private readonly rollouts: RolloutLog;
  private readonly timers: Map<string, WaitTimer> = new Map();
  private readonly clock: Clock;
  private isAbsent = false;
  /** Undefined until the system is installed. */
  private watchScope: WatchScope | undefined;
  private prunedAt = 0;

  constructor(
    private readonly system: System & { watcher: Watcher },
    private readonly options: WatchOptions,
    private readonly shared: SharedDependencies,
  ) {
    const { debounceMs, periodicKeys, newValuesCache } = system.watcher;
    this.name = system.name;
    this.clock = shared.cluster.host.clock;
    this.values = newValuesCache?.();
    this.tracker = new FindingTracker(options.log, shared.metrics, {
      targetTypes: system.targetTypes ?? [],
      workspaceOf: (object) => system.watcher.workspaceOf?.(object, this.cache),
    });
    this.rollouts = new RolloutLog(options.log, this.clock);
    this.controller = new Controller({
      clock: this.clock,
      workers: WORKERS,
      syncDeadlineMs: options.syncDeadlineMs,
      delayMs: debounceMs ?? SETTLE_MS,
      debounces: debounceMs !== undefined,
      resyncMs: (objects) => Math.max(RESYNC_MS, objects * RESYNC_MS_PER_OBJECT),
      periodicKeys,
      beforeWork: options.dryRun
        ? undefined
        : () => requireWriteRights(shared.cluster.client, system, options, this.cache),
      onRestore: (versions) =>
        options.log.write("warning", "etcd went back in time; listing again", {
          system: this.name,
          ...versions,
        }),
      reconcile: (key) =>
        this.reconcile(key).finally(shared.metrics.reconcileSeconds.startTimer({ system: this.name })),
      onError: (key, error) => this.noteError(key, error),
    });
    const { log, silenceMs } = options;
    this.informers = new InformerSet({
      client: shared.cluster.client,
      reader: shared.reader,
      store: this.cache,
      controller: this.controller,
      watcher: system.watcher,
      metrics: shared.metrics,
      log,
      silenceMs,
      onOverwritten: (object) => this.values?.noteOverwritten(object),
    });
  }

  /** Why it would miss a fault now, if it would. A system that is not installed has nothing to sync. */
  get unreadiness(): string | undefined {
    if (this.isAbsent || this.watchScope === "nowhere") return undefined;
    if (!this.controller.hasSynced) return "not synced";
    const { stale } = this.informers;
    return stale.length > 0 ? `not up to date: ${[...new Set(stale)].join(", ")}` : undefined;
  }

  /** Finds out whether the system is installed, and how much of it the user may watch. */
  async prepare(): Promise<WatchScope | undefined> {
    const { cluster, reader } = this.shared;
    const { log, scope, skippedKinds = [] } = this.options;
    const { loader, watcher } = this.system;
    this.isAbsent = !(await isInstalled(reader, loader.markers));
    if (this.isAbsent) return undefined;
    const watched = loader.sources.filter(isWatched);
    const skipped = watched.filter(({ resource }) => skippedKinds.includes(resource));
    for (const source of skipped) this.cache.noteRead(source, {}, skippedGap(source.resource));
    const sources = watched.filter((source) => !skipped.includes(source));
    const areServed = await Promise.all(sources.map(({ resource }) => reader.serves(resource)));
    const served = sources.filter((_, index) => areServed[index]);
    this.watchScope = await watchScopeOf(cluster.client, served, watcher, scope.namespace);
    if (this.watchScope === "cluster") this.informers.watchEverywhere(sources);
    else if (this.watchScope === "namespace") this.informers.watchFrom(scope.namespace ?? "", sources);
    else log.write("warning", "not checked", { system: this.name, reason: "you may not list its objects" });
    return this.watchScope;
  }

  async run(): Promise<void> {
    const { signal } = this.shared;
    const { log } = this.options;
    if (this.isAbsent) log.write("info", "not installed; will look again", { system: this.name });
    while (!this.watchScope && !signal.aborted) {
      await this.clock.sleep(INSTALL_POLL_MS, signal);
      // An outage while we wait is no reason to stop.
      await this.prepare().catch((error) => {
        if (!(error instanceof NetworkError || error instanceof ApiError)) throw error;
      });
    }
    if (this.watchScope === "nowhere") return;
    void this.controller.synced.then(() => log.write("info", "synced", { system: this.name }));
    await this.controller.run(signal);
  }

  private async reconcile(key: string): Promise<void> {
    this.prune();
    const confirmer = await this.confirmerFor(key);
    const { store } = confirmer.collector;
    const cached = confirmer.look();
    this.values?.noteFacts(key, cached.facts);
    const diagnosis = cached.findings.length > 0 ? await confirmer.diagnose() : cached;
    this.noteFindings(key, diagnosis);
    this.rollouts.update(key, this.system.watcher.rolloutOf?.(diagnosis), this.controller.hasSynced);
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
    if (!planned.some(({ repair }) => isReady(repair)))
      return [planned.filter(({ outcome }) => outcome === "skipped")];
    // With no timeout, an effect that takes longer than one look comes back through the watch.
    const options = { repairer, executor, signal, clock: this.clock, timeoutMs: 0 };
    const reconciler = new Reconciler(confirmer, diagnosis, { ...options, veto: (one) => limiter.veto(one) });
    const results = await reconciler.run();
    for (const result of results) if (result.wasSent) limiter.note(result);
    return [results, reconciler.diagnosis];
  }

  private async announce(result: RepairResult, store: Store): Promise<void> {
    const isBackingOff = result.repair.state.type === "backing-off";
    if (isBackingOff) this.shared.metrics.backoffs.inc();
    if (isBackingOff || (result.wasSent && result.outcome !== "skipped"))
      await this.leaveEvent(result, store);
  }

  private async leaveEvent(result: RepairResult, store: Store): Promise<void> {
    const { sources } = this.system.loader;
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
  private prune(): void {
    this.shared.cluster.host.collectGarbage();
    const now = this.clock.now();
    if (now - this.prunedAt < RESYNC_MS) return;
    this.prunedAt = now;
    this.values?.expire();
    this.cache.pruneHistory();
    this.shared.limiter.prune();
  }
}
