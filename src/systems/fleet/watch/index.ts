import type { Scope, Settings } from "#analysis/analyzer.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import { idOf, type KubeObject, type ObjectRef } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Downstream } from "#store/downstream.ts";
import type { Reader } from "#store/reader.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import type { Watcher } from "#systems/system.ts";
import { bundleNameOf } from "../api/names.ts";
import { CLUSTER } from "../api/resources.ts";
import type { FleetFacts } from "../facts/types.ts";
import { collectDetails } from "../read/collect.ts";
import { applyNamespaceFlag, collectConfig, collectController } from "../read/install.ts";
import { collectWalks } from "../read/walks.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  CLUSTERS,
  CONTROLLER,
  HELM_OPS,
  OPTIONS_SECRETS,
  VALUES_SECRETS,
} from "../sources/management.ts";
import { LastGoodValues } from "./last-good-values.ts";
import { ReleaseCache } from "./releases.ts";
import { rolloutOf } from "./rollout.ts";

const releases: WeakMap<Downstream, ReleaseCache> = new WeakMap();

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
  async prepare(
    collector: Collector,
    key: string,
    { settings, scope }: { settings: Settings; scope: Scope },
  ): Promise<void> {
    const chosen = applyNamespaceFlag(collector, settings);
    // A user who may read Deployments only in Fleet's namespace cannot watch for the controller.
    if (!collector.store.wasListed(CONTROLLER)) await collectController(collector, chosen);
    if (key === CLUSTER_KEY) {
      await Promise.all([collectConfig(collector), collectDetails(collector)]);
      await collectWalks(collector, settings);
    }
    const { downstream } = collector;
    if (downstream)
      await releases
        .getOrInsertComputed(downstream, () => new ReleaseCache(downstream))
        .fill(collector, key, { scope, settings });
  },
  namespacesOf(source: Source, workspace: string, store: Store): string[] {
    if (source === CONTROLLER) return [];
    if (source !== BUNDLE_DEPLOYMENTS && source !== OPTIONS_SECRETS) return [workspace];
    return store.group(CLUSTERS, workspace).flatMap(({ status }) => status.namespace || []);
  },
  async readNamespaces(reader: Reader, workspace: string): Promise<string[]> {
    const clusters = (await reader.serves(CLUSTER))
      ? await reader.list(CLUSTERS, { namespace: workspace }, true)
      : [];
    return clusters.flatMap(({ status }) => status.namespace || []).sort();
  },
  workspaceOf(object: ObjectRef, store: Store): string | undefined {
    const deployment = store.get(BUNDLE_DEPLOYMENTS, object);
    if (deployment) return bundleNameOf(deployment).namespace;
    const cluster = store.list(CLUSTERS).find(({ status }) => status.namespace === object.namespace);
    return (cluster?.metadata ?? object).namespace;
  },
  rolloutOf,
  periodicKeys: [CLUSTER_KEY],
  newValuesCache: (): LastGoodValues => new LastGoodValues(),
};
