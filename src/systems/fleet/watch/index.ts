import { CLUSTER_KEY } from "#analysis/finding.ts";
import { idOf, type KubeObject } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import type { Watcher } from "#systems/system.ts";
import type { FleetFacts } from "../facts/types.ts";
import { bundleNameOf } from "../objects.ts";
import { collectDetails } from "../read/collect.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES, HELM_OPS, OPTIONS_SECRETS, VALUES_SECRETS } from "../read/sources.ts";
import { LastGoodValues } from "./last-good-values.ts";

export const WATCHER: Watcher<FleetFacts> = {
  keysOf(source: Source, object: KubeObject, store: Store): string[] {
    if (source === BUNDLES || source === VALUES_SECRETS || source === HELM_OPS)
      return [idOf(object.metadata)];
    const deployment =
      source === OPTIONS_SECRETS
        ? store.get(BUNDLE_DEPLOYMENTS, object.metadata)
        : source === BUNDLE_DEPLOYMENTS && object;
    // The other kinds only bear on findings that take minutes to appear, which the resync covers.
    return deployment ? [idOf(bundleNameOf(deployment))] : [];
  },
  async prepare(collector: Collector, key: string): Promise<void> {
    const { store } = collector;
    if (key === CLUSTER_KEY)
      await collectDetails(collector, store.list(BUNDLES), store.list(BUNDLE_DEPLOYMENTS));
  },
  periodicKeys: [CLUSTER_KEY],
  newValuesCache: (): LastGoodValues => new LastGoodValues(),
};
