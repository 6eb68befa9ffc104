import type { KubeObject } from "#kube/objects.ts";
import type { Clock } from "#support/clock.ts";
import { formatAge } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import type { Informer } from "./informer.ts";
import { WorkQueue } from "./queue.ts";
import { RestoreDetector, type RestoreDetectorOptions } from "./restore-detector.ts";

export type ControllerOptions<Key> = {
  clock: Clock;
  workers: number;
  /** Acts on the present state of a key. If it throws, the key is tried again later. */
  reconcile(key: Key): Promise<void>;
  onError(key: Key, error: unknown): void;
  syncDeadlineMs: number;
  /** A key waits this long after a change, so that the changes around it are handled with it. */
  delayMs?: number;
  /** Each further change starts that wait again. */
  debounces?: boolean;
  /** How often every key is reconciled even though nothing changed, given the number of cached objects. */
  resyncMs?(objects: number): number;
  /** Keys that belong to no object, and run only at the start and at each resync. */
  periodicKeys?: Key[];
  /** Runs once the caches are full. If it throws, nothing is reconciled. */
  beforeWork?(): Promise<void>;
  onRestore?: RestoreDetectorOptions["onRestore"];
};

type Watch<Key> = {
  informer: Informer<KubeObject>;
  keysOf(object: KubeObject): Key[];
  /** If set, the controller starts once this resolves, even if the informer's first list has failed. */
  settled?: Promise<void>;
  removal: AbortController;
  running?: Promise<void>;
};

/** Runs informers, turns their changes into keys, and reconciles each key on one worker at a time. */
export class Controller<Key> {
  readonly queue: WorkQueue<Key>;
  private watches: Watch<Key>[] = [];
  /** Undefined until it runs. */
  private stop: AbortSignal | undefined;
  /** The keys of the first lists that have not been reconciled yet; undefined until the caches are full. */
  private unreconciled: Set<Key> | undefined;
  private readonly firstPass: PromiseWithResolvers<void> = Promise.withResolvers();
  /** Resolves when `hasSynced` turns true. */
  readonly synced: Promise<void> = this.firstPass.promise;

  constructor(private readonly options: ControllerOptions<Key>) {
    this.queue = new WorkQueue(options.clock);
  }

  /** The caches are full, and every object of the first lists has been reconciled once. */
  get hasSynced(): boolean {
    return this.unreconciled?.size === 0;
  }

  get informers(): Informer<KubeObject>[] {
    return this.watches.map(({ informer }) => informer);
  }

  /** May be called while it runs. With `settled`, the start goes on without the informer's first list. */
  watch<T extends KubeObject>(
    informer: Informer<T>,
    keysOf: (object: T) => Key[],
    settled?: Promise<void>,
  ): void {
    const watch = { informer, keysOf, settled, removal: new AbortController() } as unknown as Watch<Key>;
    this.watches.push(watch);
    informer.onChange(({ previous, current }) => {
      if (!this.unreconciled) return;
      // An object that moves to another key matters to both.
      for (const key of new Set([previous, current].flatMap((object) => (object ? keysOf(object) : []))))
        this.enqueue(key);
    });
    this.start(watch);
  }

  /** Stops the informer. Its objects count as deleted. */
  unwatch(informer: Informer<KubeObject>): void {
    this.watches.find((watch) => watch.informer === informer)?.removal.abort();
    this.watches = this.watches.filter((watch) => watch.informer !== informer);
    informer.clear();
  }

  /** Ends once the signal has aborted and the reconciles in hand have finished. */
  async run(signal: AbortSignal): Promise<void> {
    const failure = new AbortController();
    const stop = AbortSignal.any([signal, failure.signal]);
    this.stop = stop;
    for (const watch of this.watches) this.start(watch);
    try {
      await this.awaitCaches(stop);
      if (!stop.aborted) await this.options.beforeWork?.();
      if (stop.aborted) return;
      stop.addEventListener("abort", () => this.queue.shutDown());
      this.unreconciled = this.allKeys();
      if (this.hasSynced) this.firstPass.resolve();
      for (const key of this.unreconciled) this.queue.add(key);
      await Promise.all([
        this.resync(stop),
        new RestoreDetector({ ...this.options, informers: () => this.informers }).run(stop),
        ...Array.from({ length: this.options.workers }, () => this.work()),
      ]);
    } finally {
      failure.abort();
      await Promise.all(this.watches.map(({ running }) => running));
    }
  }

  /** Before the caches are full there is nothing to do, since the first pass covers every key. */
  enqueueAll(): void {
    if (this.unreconciled) for (const key of this.allKeys()) this.enqueue(key);
  }

  private start(watch: Watch<Key>): void {
    if (this.stop) watch.running = watch.informer.run(AbortSignal.any([this.stop, watch.removal.signal]));
  }

  private async awaitCaches(stop: AbortSignal): Promise<void> {
    const { clock, syncDeadlineMs } = this.options;
    const done = new AbortController();
    const deadline = clock.sleep(syncDeadlineMs, AbortSignal.any([stop, done.signal]));
    const fill = (): Promise<unknown> =>
      Promise.all(this.watches.map(({ informer, settled }) => settled ?? informer.synced));
    // The first lists can add informers, such as for the namespaces that they name.
    await Promise.race([fill().then(fill), deadline]);
    done.abort();
    const late = this.watches.find(({ informer, settled }) => !informer.hasSynced && !settled)?.informer;
    if (!late || stop.aborted) return;
    throw new UserError(
      `could not list ${late.options.kind} within ${formatAge(syncDeadlineMs)}: ${late.lastError ?? "no answer"}`,
    );
  }

  private allKeys(): Set<Key> {
    const ofObjects = this.watches.flatMap(({ informer, keysOf }) =>
      [...informer.objects.values()].flatMap(keysOf),
    );
    return new Set([...ofObjects, ...(this.options.periodicKeys ?? [])]);
  }

  private enqueue(key: Key): void {
    const { delayMs, debounces } = this.options;
    if (!delayMs) this.queue.add(key);
    else if (debounces) this.queue.debounce(key, delayMs);
    else this.queue.addAfter(key, delayMs);
  }

  private async resync(stop: AbortSignal): Promise<void> {
    const { clock, resyncMs } = this.options;
    while (resyncMs && !stop.aborted) {
      const objects = this.watches.reduce((sum, { informer }) => sum + informer.objects.size, 0);
      await clock.sleep(resyncMs(objects), stop);
      if (!stop.aborted) this.enqueueAll();
    }
  }

  private async work(): Promise<void> {
    for (let key = await this.queue.next(); key !== undefined; key = await this.queue.next()) {
      try {
        await this.options.reconcile(key);
        this.queue.done(key, true);
      } catch (error) {
        this.options.onError(key, error);
        this.queue.done(key, false);
      }
      // A failed attempt counts: one key that always fails must not keep the process unready.
      this.unreconciled?.delete(key);
      if (this.hasSynced) this.firstPass.resolve();
    }
  }
}
