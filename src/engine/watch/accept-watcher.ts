// Follows the file of accepted problems. It is polled, since a ConfigMap's volume changes by swapping a link.

import { type Acceptance, hasExpired } from "#analysis/accepted.ts";
import type { Clock } from "#support/clock.ts";
import { MINUTE, SECOND } from "#support/duration.ts";
import { messageOf } from "#support/errors.ts";
import type { Logger } from "./logger.ts";
import type { Metrics } from "./metrics.ts";

const POLL_MS: number = 2 * SECOND;
/** An entry counts as unused only once every key has been looked at, and a fault has had time to show. */
const UNUSED_AFTER_MS: number = MINUTE;

export type AcceptSource = { path: string; entries: Acceptance[]; reload(): boolean };

type Dependencies = {
  clock: Clock;
  log: Logger;
  metrics: Metrics;
  /** Undefined until every controller has synced. */
  entriesInUse(): Set<Acceptance> | undefined;
  /** Has every key checked again. */
  resync(): void;
};

export class AcceptWatcher {
  private expired: Set<Acceptance> = new Set();
  private readonly unusedSince: WeakMap<Acceptance, number> = new WeakMap();
  private failure?: string;

  constructor(
    private readonly file: AcceptSource,
    private readonly dependencies: Dependencies,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { clock, resync } = this.dependencies;
    while (!signal.aborted) {
      if ([this.reload(), this.noteExpired()].includes(true)) resync();
      this.noteUnused();
      await clock.sleep(POLL_MS, signal);
    }
  }

  private reload(): boolean {
    const { log, metrics } = this.dependencies;
    const { file } = this;
    try {
      const hasChanged = file.reload();
      if (hasChanged)
        log.write("info", "accepted problems reloaded", { file: file.path, entries: file.entries.length });
      this.failure = undefined;
      return hasChanged;
    } catch (error) {
      const reason = messageOf(error);
      if (reason !== this.failure)
        log.write("error", "accepted problems not reloaded; keeping the last ones", { reason });
      this.failure = reason;
      return false;
    } finally {
      metrics.acceptFileBroken.set(this.failure ? 1 : 0);
    }
  }

  private noteExpired(): boolean {
    const { clock, log, metrics } = this.dependencies;
    const expired = this.file.entries.filter((entry) => hasExpired(entry, clock.now()));
    const news = expired.filter((entry) => !this.expired.has(entry));
    for (const { target, until, line } of news)
      log.write("warning", "acceptance expired", { target, until, line });
    this.expired = new Set(expired);
    metrics.acceptEntries.set({ state: "expired" }, expired.length);
    return news.length > 0;
  }

  private noteUnused(): void {
    const { clock, log, metrics, entriesInUse } = this.dependencies;
    const inUse = entriesInUse();
    if (!inUse) return;
    const current = this.file.entries.filter((entry) => !this.expired.has(entry));
    for (const entry of current) {
      if (inUse.has(entry)) this.unusedSince.delete(entry);
      else if (clock.now() - this.unusedSince.getOrInsert(entry, clock.now()) >= UNUSED_AFTER_MS) {
        log.write("warning", "acceptance matches nothing", { target: entry.target, line: entry.line });
        this.unusedSince.set(entry, Infinity);
      }
    }
    const matched = current.filter((entry) => inUse.has(entry)).length;
    metrics.acceptEntries.set({ state: "matched" }, matched);
    metrics.acceptEntries.set({ state: "unmatched" }, current.length - matched);
  }
}
