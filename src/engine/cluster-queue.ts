import pLimit, { type LimitFunction } from "p-limit";
import type { Clock } from "#support/clock.ts";
import { SECOND } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";

/** How long one of many clusters has to answer a request, unless `--request-timeout` says otherwise. */
export const CLUSTER_TIMEOUT_MS: number = 10 * SECOND;

const CLUSTERS_AT_ONCE = 8;
/** A cluster that has not answered by then gives its place to the next. */
const PATIENCE_MS = 500;

/** Works on many clusters, a few at a time, in such a way that the unreachable ones hold up no other. */
export class ClusterQueue {
  private readonly limit: LimitFunction = pLimit(CLUSTERS_AT_ONCE);
  private readonly open: Set<{ name: string }> = new Set();
  private done = 0;

  constructor(
    private readonly clock: Clock,
    private readonly progress: (text?: string) => void,
  ) {}

  async run<Reached, T>(
    name: string,
    reach: () => Promise<Reached>,
    read: (reached: Reached) => Promise<T>,
  ): Promise<T> {
    const job = { name };
    this.open.add(job);
    try {
      const finish = await this.limit(async (): Promise<() => Promise<T>> => {
        const reaching = reach();
        if (!(await this.isPrompt(reaching))) return () => reaching.then((late) => this.limit(read, late));
        const result = await read(await reaching);
        return async () => result;
      });
      return await finish();
    } finally {
      this.open.delete(job);
      this.noteDone();
    }
  }

  private isPrompt(reaching: Promise<unknown>): Promise<boolean> {
    const answered = new AbortController();
    void Promise.allSettled([reaching]).then(() => answered.abort());
    return this.clock.sleep(PATIENCE_MS, answered.signal).then(() => answered.signal.aborted);
  }

  private noteDone(): void {
    const names = Array.from(this.open, ({ name }) => name);
    this.done = names.length > 0 ? this.done + 1 : 0;
    const total = count(this.done + names.length, "cluster");
    this.progress(
      names.length > 0 ? `Read ${this.done} of ${total}; waiting for ${someOf(names, 2)}` : undefined,
    );
  }
}
