import type { Scope, Settings } from "#analysis/analyzer.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import { idOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Downstream } from "#store/downstream.ts";
import { MINUTE } from "#support/duration.ts";
import { deploymentsIn, ReleaseLoader } from "../read/downstream/collect.ts";
import { needsLook } from "../read/downstream/live-objects.ts";
import { RELEASES, type Release, releaseStateOf } from "../sources/downstream.ts";
import { BUNDLE_DEPLOYMENTS } from "../sources/management.ts";

const RESYNC_MS: number = 5 * MINUTE;

/**
 * Downstream clusters are not watched. All their releases are read now and then, and in between only those whose
 * deployment has changed. A fault is confirmed by fresh reads all the same.
 */
export class ReleaseCache {
  private readonly releases: Map<string, Release> = new Map();
  private firstRead: Promise<void> | undefined;
  private readAt = 0;

  constructor(private readonly downstream: Downstream) {}

  async fill(
    collector: Collector,
    key: string,
    { scope, settings }: { scope: Scope; settings: Settings },
  ): Promise<void> {
    const { store } = collector;
    const loader = new ReleaseLoader(collector, this.downstream, settings, this.releases);
    const readAll = async (): Promise<void> => {
      this.readAt = this.downstream.now();
      for (const [id, { metadata }] of this.releases)
        if (!store.get(BUNDLE_DEPLOYMENTS, metadata)) this.releases.delete(id);
      await loader.load(deploymentsIn(collector, scope));
    };
    this.firstRead ??= readAll();
    await this.firstRead;
    if (key === CLUSTER_KEY && this.downstream.now() - this.readAt >= RESYNC_MS) await readAll();
    const changed = deploymentsIn(collector, scope, key === CLUSTER_KEY ? undefined : key).filter((name) => {
      const [release, deployment] = [this.releases.get(idOf(name)), store.get(BUNDLE_DEPLOYMENTS, name)];
      if (release) store.put(RELEASES, release);
      // No look at the workloads is kept, and only the pass over everything reports on them.
      const isLookDue = key === CLUSTER_KEY && deployment && needsLook(deployment, {});
      return !deployment || isLookDue || release?.readFor !== releaseStateOf(deployment);
    });
    await loader.load(changed, true);
  }
}
