// After etcd is restored from an older copy, a watch waits in silence for a version that is far in the future.
import { hasStatus } from "#kube/errors.ts";
import type { KubeObject } from "#kube/objects.ts";
import type { Clock } from "#support/clock.ts";
import { SECOND } from "#support/duration.ts";
import type { Informer } from "./informer.ts";

const PROBE_MS: number = 10 * SECOND;

export type RestoreDetectorOptions = {
  clock: Clock;
  informers(): Informer<KubeObject>[];
  /** Called before all informers list again because the version went backwards. */
  onRestore?(versions: { was: number; now: number }): void;
};

/** Asks storage for its version, again and again, and has all informers list again if it goes backwards. */
export class RestoreDetector {
  /** Only the versions of one kind can be compared, so it keeps to the first that is served. */
  private probe: Informer<KubeObject> | undefined;
  private lastVersion = 0;
  private wasAway = false;

  constructor(private readonly options: RestoreDetectorOptions) {}

  async run(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      this.probe ??= this.options.informers().find(({ resourceVersion }) => resourceVersion !== undefined);
      if (this.probe) await this.check(this.probe, stop).catch((error) => this.noteFailure(error));
      await this.options.clock.sleep(PROBE_MS, stop);
    }
  }

  private async check(probe: Informer<KubeObject>, stop: AbortSignal): Promise<void> {
    const { informers, onRestore } = this.options;
    this.lastVersion = Math.max(this.lastVersion, probe.takeHighestVersion());
    const was = this.lastVersion;
    const now = Number(await probe.source.currentVersion({ consistent: true, signal: stop }));
    if (now < was) onRestore?.({ was, now });
    // During an outage, a restored etcd may have caught up with the version that we knew.
    if (now < was || this.wasAway) for (const informer of informers()) informer.relist();
    this.lastVersion = now;
    this.wasAway = false;
  }

  private noteFailure(error: unknown): void {
    if (hasStatus(error, 403, 404)) [this.probe, this.lastVersion] = [undefined, 0];
    else this.wasAway ||= !hasStatus(error, 429);
  }
}
