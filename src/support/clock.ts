import { setTimeout } from "node:timers/promises";

export type Clock = {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Resolves after `ms`, or as soon as the signal aborts. Never rejects, and leaves no timer. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
};

export const systemClock: Clock = {
  now: (): number => Date.now(),
  sleep: (ms: number, signal?: AbortSignal): Promise<void> =>
    // A deadline may have passed already, and the runtime prints a warning for a negative delay.
    setTimeout(Math.max(0, ms), undefined, { signal }).catch(() => {}),
};
