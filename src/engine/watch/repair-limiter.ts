import { describeRef } from "#kube/objects.ts";
import type { RepairResult } from "#repair/outcome.ts";
import type { Hold, Repair } from "#repair/plan.ts";
import { blocked } from "#repair/plan.ts";
import type { Clock } from "#support/clock.ts";
import { HOUR, MINUTE, SECOND } from "#support/duration.ts";

const REPAIRS_PER_SECOND = 10;
const BURST = 20;
/** An object that needs more repairs than this in the window has another writer that keeps breaking it. */
const MAX_REPAIRS = 5;
const WINDOW_MS: number = 10 * MINUTE;
const LONGEST_PAUSE_MS: number = 6 * HOUR;
/** How long a controller gets to act on a nudge before it is sent again. */
const PATIENCE_MS: number = 10 * MINUTE;

const BACKING_OFF: Hold = {
  type: "backing-off",
  reason: "it breaks again and again, so repairs are paused; find what keeps writing it",
};

type History = { repairedAt: number[]; pauses: number; pausedUntil: number; failure?: string };

/** Keeps a watcher from fighting: it limits the rate of repairs, and backs off from what will not stay repaired. */
export class RepairLimiter {
  private nextSlotAt = 0;
  private readonly histories: Map<string, History> = new Map();
  /** When each object got a nudge that has not been answered. */
  private readonly nudgedAt: Map<string, number> = new Map();

  constructor(private readonly clock: Clock) {}

  async pace(signal: AbortSignal): Promise<void> {
    const intervalMs = SECOND / REPAIRS_PER_SECOND;
    const now = this.clock.now();
    this.nextSlotAt = Math.max(this.nextSlotAt, now - BURST * intervalMs) + intervalMs;
    if (this.nextSlotAt > now) await this.clock.sleep(this.nextSlotAt - now, signal);
  }

  veto(repair: Repair): Hold | undefined {
    const now = this.clock.now();
    const { pausedUntil = 0, failure } = this.histories.get(describeRef(repair.object)) ?? {};
    // A repair that never went through was not undone by anyone.
    if (now < pausedUntil)
      return failure ? blocked(`it keeps failing, so repairs are paused: ${failure}`) : BACKING_OFF;
    const since = this.nudgedAt.get(describeRef(repair.object)) ?? -Infinity;
    return now - since < PATIENCE_MS && repair.action.name === "nudge"
      ? blocked("already sent; waiting for the controller")
      : undefined;
  }

  note({ repair, outcome, reason }: RepairResult): void {
    if (outcome === "skipped" || outcome === "planned") return;
    const now = this.clock.now();
    const id = describeRef(repair.object);
    if (outcome === "pending" && repair.action.name === "nudge") this.nudgedAt.set(id, now);
    const history = this.histories.get(id) ?? { repairedAt: [], pauses: 0, pausedUntil: 0 };
    history.repairedAt = [...history.repairedAt.filter((time) => now - time < WINDOW_MS), now];
    history.failure = outcome === "failed" ? reason : undefined;
    if (history.repairedAt.length >= MAX_REPAIRS) {
      history.pausedUntil = now + Math.min(LONGEST_PAUSE_MS, WINDOW_MS * 2 ** history.pauses++);
    }
    this.histories.set(id, history);
  }

  /** The object's fault is gone, so the next one may be nudged at once. */
  release(object: string): void {
    this.nudgedAt.delete(object);
  }

  /** Forgets the objects that have been quiet for a whole window. */
  prune(): void {
    const horizon = this.clock.now() - WINDOW_MS;
    for (const [id, { repairedAt, pausedUntil }] of this.histories) {
      if (Math.max(pausedUntil, ...repairedAt) < horizon) this.histories.delete(id);
    }
  }
}
