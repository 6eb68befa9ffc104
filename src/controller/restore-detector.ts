// After etcd is restored from an older copy, a watch waits in silence for a version that is far in the future.
// An API server that was not restarted also keeps its watch cache, and with a current etcd it answers even
// consistent lists from there. So the detector asks etcd itself whether it has the version that a list gave.

import { hasStatus } from "#kube/errors.ts";
import type { KubeObject } from "#kube/objects.ts";
import type { Clock } from "#support/clock.ts";
import { SECOND } from "#support/duration.ts";
import type { Informer } from "./informer.ts";

const PROBE_MS: number = 10 * SECOND;

export type RestoreDetectorOptions = {
  clock: Clock;
  informers(): Informer<KubeObject>[];
  /** Called before all informers list again. `now` is absent where only the API server's old cache can be read. */
  onRestore?(versions: { was: number; now?: number }): void;
};

/** Checks again and again that etcd has not gone back in time, and has all informers list again if it has. */
export class RestoreDetector {
  /** The detector keeps to one kind, because two kinds can be stored in different etcd clusters. */
  private probe: Informer<KubeObject> | undefined;
  private lastVersion = 0;
  private wasAway = false;
  /** The version that the API server's cache had, and etcd did not. It is absent while the cache can be trusted. */
  private staleCacheVersion: number | undefined;

  constructor(private readonly options: RestoreDetectorOptions) {}

  async run(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      this.probe ??= furthestOf(this.options.informers());
      if (this.probe) await this.check(this.probe, stop).catch((error) => this.noteFailure(error));
      await this.options.clock.sleep(PROBE_MS, stop);
    }
  }

  private async check(probe: Informer<KubeObject>, signal: AbortSignal): Promise<void> {
    const { informers, onRestore } = this.options;
    this.lastVersion = Math.max(this.lastVersion, probe.takeHighestVersion());
    const [was, wasStale] = [this.lastVersion, this.staleCacheVersion !== undefined];
    const now = Number(await probe.source.currentVersion({ consistent: true, signal }));
    // With an old etcd a consistent list comes from storage, and the cache must be asked by itself.
    const cached =
      now < was || wasStale ? Number(await probe.source.currentVersion({ consistent: false, signal })) : now;
    await this.checkCache(probe, cached, signal);
    const isStale = this.staleCacheVersion !== undefined;
    if (!wasStale && (now < was || isStale)) onRestore?.({ was, now: now < was ? now : undefined });
    // During an outage, a restored etcd may have caught up with the version that we knew.
    const mustList = now < was || this.wasAway || isStale !== wasStale;
    for (const informer of informers())
      if (mustList || informer.isServerCacheStale !== isStale) informer.relist(isStale);
    this.lastVersion = now;
    this.wasAway = false;
  }

  /** A cache stays wrong when etcd catches up with it. Only a lower version shows that it was filled anew. */
  private async checkCache(probe: Informer<KubeObject>, cached: number, signal: AbortSignal): Promise<void> {
    const [sample] = probe.objects.values();
    if (!(await probe.source.isStored(`${cached}`, sample?.metadata, signal)))
      this.staleCacheVersion = cached;
    else if (cached < (this.staleCacheVersion ?? 0)) this.staleCacheVersion = undefined;
  }

  private noteFailure(error: unknown): void {
    if (hasStatus(error, 403, 404)) [this.probe, this.lastVersion] = [undefined, 0];
    else this.wasAway ||= !hasStatus(error, 429);
  }
}

/** A restore that came before our start shows only in a cache that has a newer version than the copy had. */
function furthestOf(informers: Informer<KubeObject>[]): Informer<KubeObject> | undefined {
  return informers
    .filter(({ resourceVersion }) => resourceVersion !== undefined)
    .sort((a, b) => Number(b.resourceVersion) - Number(a.resourceVersion))[0];
}
