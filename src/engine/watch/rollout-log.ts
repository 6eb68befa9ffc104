import { describeRef } from "#kube/objects.ts";
import type { Clock } from "#support/clock.ts";
import { formatAge } from "#support/duration.ts";
import { someOf } from "#support/words.ts";
import type { Rollout } from "#systems/system.ts";
import type { Logger } from "./logger.ts";

type Source = {
  byKey: Map<string, Rollout>;
  /** `startedAt` is absent for one that was under way before we watched. */
  running?: { commit: string; startedAt?: number };
  lastCommit?: string;
};

/** Logs one line when a source's commit starts to roll out, and one when all of its keys have it. */
export class RolloutLog {
  private readonly sources: Map<string, Source> = new Map();
  private readonly sourceOfKey: Map<string, string> = new Map();

  constructor(
    private readonly log: Logger,
    private readonly clock: Clock,
  ) {}

  /** Until the first pass `hasSynced`, what is found is no news. */
  update(key: string, rollout: Rollout | undefined, hasSynced: boolean): void {
    const [earlierId, id] = [this.sourceOfKey.get(key), rollout && describeRef(rollout.source)];
    if (earlierId !== undefined && earlierId !== id) this.remove(key, earlierId);
    if (!rollout || id === undefined) return;
    const source = this.sources.getOrInsertComputed(id, () => ({ byKey: new Map() }));
    const { commit, isDone } = rollout;
    const isNew = source.byKey.get(key)?.commit !== commit && source.lastCommit !== commit;
    source.byKey.set(key, rollout);
    this.sourceOfKey.set(key, id);
    if (isNew && hasSynced) {
      this.log.write("info", "rollout started", {
        object: rollout.source,
        commit,
        replaces: source.running?.commit,
      });
      source.running = { commit, startedAt: this.clock.now() };
    }
    if (!hasSynced && !isDone) source.running ??= { commit };
    if (isNew) source.lastCommit = commit;
    if (hasSynced) this.finish(source);
  }

  private remove(key: string, id: string): void {
    const source = this.sources.get(id);
    source?.byKey.delete(key);
    this.sourceOfKey.delete(key);
    if (source?.byKey.size) this.finish(source);
    else this.sources.delete(id);
  }

  private finish(source: Source): void {
    const { running } = source;
    const parts = [...source.byKey.values()];
    if (!running || !parts.every(({ commit, isDone }) => isDone && commit === running.commit)) return;
    source.running = undefined;
    this.log.write("info", "rollout finished", {
      object: parts[0]?.source,
      commit: running.commit,
      took: running.startedAt && formatAge(this.clock.now() - running.startedAt),
      leftBehind: someOf([...new Set(parts.flatMap(({ leftBehind }) => leftBehind))].sort(), 10) || undefined,
    });
  }
}
