import type { List, WatchOptions } from "#kube/client.ts";
import { ApiError, hasStatus } from "#kube/errors.ts";
import { idOf, type KubeObject, type Name } from "#kube/objects.ts";
import type { Clock } from "#support/clock.ts";
import { MINUTE, SECOND } from "#support/duration.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { type BackoffPolicy, backoffMs } from "./backoff.ts";

/** As in client-go. */
const BACKOFF: BackoffPolicy = { firstMs: 800, longestMs: 30 * SECOND };
const SHORTEST_WATCH_MS: number = 5 * MINUTE;
/** The server sends a bookmark every 60 to 75 s, but only if its cache has passed the watch's first version. */
const SILENCE_MS: number = 80 * SECOND;
/** By default, etcd moves even a quiet kind's cache on within 20 minutes. After that, the cache may be stuck. */
const LONGEST_QUIET_MS: number = 25 * MINUTE;
/** How often to look whether a kind that is not served has been installed. */
export const INSTALL_POLL_MS: number = 10 * SECOND;
const STALE_CACHE =
  "the API server's cache is ahead of its restored etcd; restart the API server, and then this watcher if it stays unready";

export type Event<T> =
  { type: "ADDED" | "MODIFIED" | "DELETED"; object: T } | { type: "BOOKMARK"; object: KubeObject };

export type ListWatch<T> = {
  /** Undefined while the kind cannot be had, which counts as having no objects. */
  list(options: { consistent: boolean; signal: AbortSignal }): Promise<List<T> | undefined>;
  /** Must end, or throw, when the signal aborts. */
  watch(options: WatchOptions): AsyncIterable<Event<T>>;
  /** The version of the server's watch cache. If `consistent`, it is at least as new as that of storage. */
  currentVersion(options: { consistent: boolean; signal: AbortSignal }): Promise<string>;
  /** Whether storage has reached this version. `sample` is any object of the kind, if there is one. */
  isStored(version: string, sample: Name | undefined, signal: AbortSignal): Promise<boolean>;
};

/** `current` is absent after a deletion, and `previous` for a new object. */
export type Change<T> = { previous?: T; current?: T };
export type RestartReason = "closed" | "expired" | "silent" | "error" | "restored";

export type InformerOptions = {
  /** For messages. */
  kind: string;
  clock: Clock;
  random?(): number;
  silenceMs?: number;
  onRestart?(reason: RestartReason, error?: string): void;
};

/** Keeps a cache of one kind: it lists, then watches from that version, and outlasts any failure. */
export class Informer<T extends KubeObject> {
  /** By `namespace/name`. It may lag behind the server. */
  readonly objects: Map<string, T> = new Map();
  private readonly handlers: ((change: Change<T>) => void)[] = [];
  private readonly firstList: PromiseWithResolvers<void> = Promise.withResolvers();
  /** Resolves once the first list is in the cache. */
  readonly synced: Promise<void> = this.firstList.promise;
  hasSynced = false;
  lastError: string | undefined;
  /** When the server last gave a list, an event or a bookmark, or said that it has none. 0 before the first. */
  lastContact = 0;
  /** Where to resume; undefined when the next step is a list. */
  resourceVersion: string | undefined;
  /** The API server's cache holds what a restore of etcd has undone, so it cannot be watched. */
  isServerCacheStale = false;
  /** Of the events since `takeHighestVersion`. After a restore, a new list lowers `resourceVersion`. */
  private highestVersion = 0;
  private failures = 0;
  /** When a list, an event or a bookmark last set the version. */
  private advancedAt = 0;
  /** The version at which the last watch fell silent, unless the server had nothing newer. */
  private silentAt: string | undefined;
  private isOutdated = false;
  /** Of the list or watch in hand. */
  private attempt: AbortController = new AbortController();

  constructor(
    readonly source: ListWatch<T>,
    readonly options: InformerOptions,
  ) {}

  onChange(handler: (change: Change<T>) => void): void {
    this.handlers.push(handler);
  }

  /** Whether the cache can be taken to follow the server. */
  get isCurrent(): boolean {
    const { clock, silenceMs = 0 } = this.options;
    const silenceLimitMs = 2 * Math.max(silenceMs, SILENCE_MS);
    return this.hasSynced && !this.isOutdated && clock.now() - this.lastContact <= silenceLimitMs;
  }

  /** The highest version that it has held since the last call. */
  takeHighestVersion(): number {
    const highest = Math.max(this.highestVersion, Number(this.resourceVersion ?? 0));
    this.highestVersion = 0;
    return highest;
  }

  /** For when storage may have gone back in time, which a watch never reports. */
  relist(isServerCacheStale: boolean = false): void {
    this.isServerCacheStale = isServerCacheStale;
    this.isOutdated = true;
    this.attempt.abort();
    this.options.onRestart?.("restored");
  }

  /** Empties the cache of an informer that has stopped. */
  clear(): void {
    for (const object of this.objects.values()) this.drop(object);
  }

  async run(stop: AbortSignal): Promise<void> {
    const abort = (): void => this.attempt.abort();
    stop.addEventListener("abort", abort);
    while (!stop.aborted) {
      this.attempt = new AbortController();
      await this.listAndWatch(this.attempt.signal);
    }
    stop.removeEventListener("abort", abort);
  }

  private async listAndWatch(signal: AbortSignal): Promise<void> {
    const { clock, random = Math.random, onRestart } = this.options;
    let retryAfterMs = 0;
    try {
      if (this.resourceVersion === undefined || this.isOutdated) await this.list(signal);
      if (this.resourceVersion === undefined) await clock.sleep(INSTALL_POLL_MS, signal);
      else if (!signal.aborted) await this.watch(this.resourceVersion, signal);
    } catch (error) {
      if (signal.aborted) return;
      retryAfterMs = this.noteFailure(error);
      onRestart?.(hasStatus(error, 410) ? "expired" : "error", this.lastError);
    }
    if (this.failures > 0)
      await clock.sleep(Math.max(retryAfterMs, backoffMs(BACKOFF, this.failures, random)), signal);
  }

  /** Returns how long the server asked us to stay away. */
  private noteFailure(error: unknown): number {
    this.failures++;
    this.lastError = messageOf(error);
    // A server that was away may be back with a restored etcd, and would accept our version without a word.
    const wasAway = this.failures > 1 && !hasStatus(error, 429);
    // With these, our version has expired, is ahead of the server's, or its kind is gone.
    if (wasAway || hasStatus(error, 404, 410, 504)) this.resourceVersion = undefined;
    return (error instanceof ApiError && error.retryAfterMs) || 0;
  }

  private async list(signal: AbortSignal): Promise<void> {
    // A cached list could take a filled cache back in time.
    const list = await this.source.list({ consistent: this.hasSynced, signal });
    if (signal.aborted) return;
    const gone = new Map(this.objects);
    for (const object of list?.items ?? []) {
      gone.delete(idOf(object.metadata));
      this.store(object);
    }
    for (const object of gone.values()) this.drop(object);
    // The retries then poll, since a watch would replay what the restore has undone, and miss what is new.
    if (list && this.isServerCacheStale) throw new UserError(STALE_CACHE);
    this.resourceVersion = list?.resourceVersion;
    if (!list || !this.hasSynced) this.failures = 0;
    this.hasSynced = true;
    this.isOutdated = false;
    this.lastContact = this.advancedAt = this.options.clock.now();
    this.firstList.resolve();
  }

  private async watch(resourceVersion: string, stop: AbortSignal): Promise<void> {
    const { clock, random = Math.random, onRestart } = this.options;
    const connection = new AbortController();
    const hangUp = (): void => connection.abort();
    stop.addEventListener("abort", hangUp);
    const startedAt = clock.now();
    const heard = { at: startedAt };
    const watchdog = this.hangUpWhenSilent(heard, connection);
    try {
      const timeoutSeconds = Math.floor(((1 + random()) * SHORTEST_WATCH_MS) / SECOND);
      for await (const event of this.source.watch({
        resourceVersion,
        timeoutSeconds,
        signal: connection.signal,
      })) {
        heard.at = clock.now();
        this.apply(event);
      }
    } catch (error) {
      if (!connection.signal.aborted) throw error;
    } finally {
      stop.removeEventListener("abort", hangUp);
      hangUp();
    }
    // A server that closes every watch at once must not be asked in a tight loop.
    const wasFruitless = clock.now() - startedAt < SECOND && this.resourceVersion === resourceVersion;
    this.failures = wasFruitless ? this.failures + 1 : 0;
    const wasSilent = await watchdog;
    if (stop.aborted) return;
    onRestart?.(wasSilent ? "silent" : "closed");
    if (wasSilent) await this.checkSilence(stop);
    else this.silentAt = undefined;
  }

  /** A quiet kind is as silent as a broken watch, and listing it again each time would load the server. */
  private async checkSilence(signal: AbortSignal): Promise<void> {
    const { clock } = this.options;
    // A new connection has not helped, so it is the version that leads nowhere.
    if (this.silentAt === this.resourceVersion || clock.now() - this.advancedAt > LONGEST_QUIET_MS) {
      this.resourceVersion = this.silentAt = undefined;
      return;
    }
    this.silentAt = this.resourceVersion;
    const cached = await this.source.currentVersion({ consistent: false, signal });
    // The cache can be behind a list that came from storage. RestoreDetector finds storage that is behind.
    if (Number(cached) <= Number(this.resourceVersion)) {
      this.silentAt = undefined;
      this.lastContact = clock.now();
    }
  }

  private async hangUpWhenSilent(heard: { at: number }, connection: AbortController): Promise<boolean> {
    const { clock, silenceMs = SILENCE_MS } = this.options;
    while (!connection.signal.aborted) {
      const leftMs = heard.at + silenceMs - clock.now();
      if (leftMs <= 0) {
        connection.abort();
        return true;
      }
      await clock.sleep(leftMs, connection.signal);
    }
    return false;
  }

  private apply(event: Event<T>): void {
    this.failures = 0;
    this.lastContact = this.advancedAt = this.options.clock.now();
    this.resourceVersion = event.object.metadata.resourceVersion ?? this.resourceVersion;
    this.highestVersion = Math.max(this.highestVersion, Number(this.resourceVersion));
    if (event.type === "DELETED") this.drop(event.object);
    else if (event.type !== "BOOKMARK") this.store(event.object);
  }

  private store(current: T): void {
    const previous = this.objects.get(idOf(current.metadata));
    // A restored etcd gives out old versions again, for other contents.
    if (
      previous?.metadata.resourceVersion === current.metadata.resourceVersion &&
      Bun.deepEquals(previous, current)
    )
      return;
    // Deleted and made again while we were away: the deletion is still owed.
    const wasReplaced = previous && previous.metadata.uid !== current.metadata.uid;
    if (wasReplaced) this.drop(previous);
    this.objects.set(idOf(current.metadata), current);
    for (const handler of this.handlers) handler({ previous: wasReplaced ? undefined : previous, current });
  }

  private drop(previous: T): void {
    this.objects.delete(idOf(previous.metadata));
    for (const handler of this.handlers) handler({ previous });
  }
}
