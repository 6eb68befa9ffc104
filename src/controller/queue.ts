import type { Clock } from "#support/clock.ts";
import { MINUTE } from "#support/duration.ts";
import { type BackoffPolicy, backoffMs } from "./backoff.ts";

const RETRY: BackoffPolicy = { firstMs: 500, longestMs: 5 * MINUTE };

/**
 * client-go's work queue. A key is queued at most once, is never handed out twice at once, and is handed
 * out again if it was added while it was being worked on.
 */
export class WorkQueue<Key> {
  private readonly ready: Set<Key> = new Set();
  private readonly running: Set<Key> = new Set();
  private readonly addedMeanwhile: Set<Key> = new Set();
  private readonly delayed: Map<Key, { dueAt: number; timer: AbortController }> = new Map();
  private readonly failures: Map<Key, number> = new Map();
  private readonly idleWorkers: ((key: Key | undefined) => void)[] = [];
  private isShutDown = false;

  constructor(
    private readonly clock: Clock,
    private readonly random: () => number = Math.random,
  ) {}

  /** Keys that are waiting for a worker. */
  get depth(): number {
    return this.ready.size + this.addedMeanwhile.size;
  }

  add(key: Key): void {
    if (this.isShutDown) return;
    if (this.running.has(key)) return void this.addedMeanwhile.add(key);
    const worker = this.idleWorkers.shift();
    if (!worker) return void this.ready.add(key);
    this.running.add(key);
    worker(key);
  }

  /** Of two delays for one key, the one that ends sooner stands. */
  addAfter(key: Key, delayMs: number): void {
    const dueAt = this.delayed.get(key)?.dueAt ?? Infinity;
    if (this.clock.now() + delayMs < dueAt) this.debounce(key, delayMs);
  }

  /** Adds the key once it has been left alone for this long. */
  debounce(key: Key, quietMs: number): void {
    if (this.isShutDown) return;
    this.delayed.get(key)?.timer.abort();
    const timer = new AbortController();
    this.delayed.set(key, { dueAt: this.clock.now() + quietMs, timer });
    void this.clock.sleep(quietMs, timer.signal).then(() => {
      if (timer.signal.aborted) return;
      this.delayed.delete(key);
      this.add(key);
    });
  }

  /** Undefined once the queue is shut down. */
  next(): Promise<Key | undefined> {
    if (this.isShutDown) return Promise.resolve(undefined);
    const [key] = this.ready;
    if (key === undefined) return new Promise((resolve) => this.idleWorkers.push(resolve));
    this.ready.delete(key);
    this.running.add(key);
    return Promise.resolve(key);
  }

  /** A key that failed comes back after a delay that grows with each failure in a row. */
  done(key: Key, hasSucceeded: boolean): void {
    this.running.delete(key);
    if (this.addedMeanwhile.delete(key)) this.add(key);
    if (hasSucceeded) return void this.failures.delete(key);
    const failures = (this.failures.get(key) ?? 0) + 1;
    this.failures.set(key, failures);
    this.addAfter(key, backoffMs(RETRY, failures, this.random));
  }

  /** Keys that have not started are dropped: the next start lists everything anyway. */
  shutDown(): void {
    this.isShutDown = true;
    for (const { timer } of this.delayed.values()) timer.abort();
    for (const worker of this.idleWorkers.splice(0)) worker(undefined);
  }
}
