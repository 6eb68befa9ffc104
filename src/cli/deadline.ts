import type { Host } from "#host.ts";
import type { Clock } from "#support/clock.ts";
import { SECOND } from "#support/duration.ts";

/** No repair is started this close to the end, so that the last one can still be read back. */
const LAST_READ_MS: number = 3 * SECOND;

/** Ends a command that outlasts its `--timeout`, even if a server or a login plugin never answers. */
export class Deadline {
  readonly host: Host;
  private readonly passed: AbortController = new AbortController();
  private readonly near: AbortController = new AbortController();
  private timers: Timer[] = [];
  private endsAt = 0;

  /** `graceMs` is for the last look, and for the writes that are under way. */
  constructor(
    host: Host,
    private readonly timeoutMs: number,
    private readonly graceMs: number,
  ) {
    const deadline = this.passed.signal;
    const sleep: Clock["sleep"] = (ms, signal) =>
      host.clock.sleep(ms, signal ? AbortSignal.any([signal, deadline]) : deadline);
    this.host = {
      ...host,
      deadline,
      clock: { now: () => host.clock.now(), sleep },
      drainOnSignal: () => AbortSignal.any([host.drainOnSignal(), this.near.signal]),
    };
    this.start();
  }

  /** The time starts again after a prompt. */
  pausedFor<T>(answer: Promise<T>): Promise<T> {
    this.stop();
    return answer.finally(() => this.start());
  }

  extend(ms: number): void {
    this.stop();
    this.start(this.endsAt + ms - performance.now());
  }

  private start(endMs: number = this.timeoutMs + this.graceMs): void {
    this.endsAt = performance.now() + endMs;
    this.timers = [
      setTimeout(() => this.near.abort(), endMs - LAST_READ_MS),
      setTimeout(() => this.passed.abort(), endMs),
    ];
  }

  stop(): void {
    for (const timer of this.timers) clearTimeout(timer);
  }

  [Symbol.dispose](): void {
    this.stop();
  }
}
