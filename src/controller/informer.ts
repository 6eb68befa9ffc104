import type { List, WatchOptions } from "#kube/client.ts";
import { ApiError, hasStatus } from "#kube/errors.ts";
import { idOf, type KubeObject } from "#kube/objects.ts";
import type { Clock } from "#support/clock.ts";
import { MINUTE, SECOND } from "#support/duration.ts";
import { messageOf } from "#support/errors.ts";
import { type BackoffPolicy, backoffMs } from "./backoff.ts";

/** As in client-go. */
const BACKOFF: BackoffPolicy = { firstMs: 800, longestMs: 30 * SECOND };
const SHORTEST_WATCH_MS: number = 5 * MINUTE;
/** The server sends a bookmark every 60 to 75 s, so a longer silence means that the connection is dead. */
export const SILENCE_MS: number = 80 * SECOND;
/** How often to look whether a kind that is not served has been installed. */
export const INSTALL_POLL_MS: number = 10 * SECOND;

export type Event<T> =
  { type: "ADDED" | "MODIFIED" | "DELETED"; object: T } | { type: "BOOKMARK"; object: KubeObject };

export type ListWatch<T> = {
  /** Undefined while the kind cannot be had, which counts as having no objects. */
  list(options: { consistent: boolean; signal: AbortSignal }): Promise<List<T> | undefined>;
  /** Must end, or throw, when the signal aborts. */
  watch(options: WatchOptions): AsyncIterable<Event<T>>;
};

/** `current` is absent after a deletion, and `previous` for a new object. */
export type Change<T> = { previous?: T; current?: T };
export type RestartReason = "closed" | "expired" | "silent" | "error";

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
  /** Where to resume; undefined when the next step is a list. */
  private resourceVersion: string | undefined;
  private failures = 0;

  constructor(
    private readonly source: ListWatch<T>,
    readonly options: InformerOptions,
  ) {}

  onChange(handler: (change: Change<T>) => void): void {
    this.handlers.push(handler);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock, random = Math.random, onRestart } = this.options;
    while (!signal.aborted) {
      let retryAfterMs = 0;
      try {
        if (this.resourceVersion === undefined) await this.list(signal);
        if (this.resourceVersion === undefined) await clock.sleep(INSTALL_POLL_MS, signal);
        else await this.watch(this.resourceVersion, signal);
      } catch (error) {
        if (signal.aborted) return;
        retryAfterMs = this.noteFailure(error);
        onRestart?.(hasStatus(error, 410) ? "expired" : "error", this.lastError);
      }
      if (this.failures > 0)
        await clock.sleep(Math.max(retryAfterMs, backoffMs(BACKOFF, this.failures, random)), signal);
    }
  }

  /** Returns how long the server asked us to stay away. */
  private noteFailure(error: unknown): number {
    this.failures++;
    this.lastError = messageOf(error);
    if (!(error instanceof ApiError)) return 0;
    // Our version has expired, is ahead of a restored server, or its kind is gone. Other failures leave it good.
    if (hasStatus(error, 404, 410, 504)) this.resourceVersion = undefined;
    return error.retryAfterMs ?? 0;
  }

  private async list(signal: AbortSignal): Promise<void> {
    // A cached list could take a filled cache back in time.
    const list = await this.source.list({ consistent: this.hasSynced, signal });
    const gone = new Map(this.objects);
    for (const object of list?.items ?? []) {
      gone.delete(idOf(object.metadata));
      this.store(object);
    }
    for (const object of gone.values()) this.drop(object);
    this.resourceVersion = list?.resourceVersion;
    if (!list || !this.hasSynced) this.failures = 0;
    this.hasSynced = true;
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
    if (!stop.aborted) onRestart?.(wasSilent ? "silent" : "closed");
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
    this.resourceVersion = event.object.metadata.resourceVersion ?? this.resourceVersion;
    if (event.type === "DELETED") this.drop(event.object);
    else if (event.type !== "BOOKMARK") this.store(event.object);
  }

  private store(current: T): void {
    const previous = this.objects.get(idOf(current.metadata));
    if (previous && previous.metadata.resourceVersion === current.metadata.resourceVersion) return;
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
