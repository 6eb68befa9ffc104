// Puts the releases of the deployments in scope into the store, each from its own cluster, with the workloads that
// are in trouble there.

import type { Scope, Settings } from "#analysis/analyzer.ts";
import { ignoring } from "#kube/errors.ts";
import { idOf, type Name, parseId } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import { type Downstream, type DownstreamCluster, namesOf, type Route } from "#store/downstream.ts";
import { UserError } from "#support/errors.ts";
import { LABEL } from "../../api/labels.ts";
import { clusterNameOf, LOCAL_CLUSTER, parseRelease } from "../../api/names.ts";
import { BUNDLE_DEPLOYMENT } from "../../api/resources.ts";
import type { BundleDeployment, Cluster } from "../../api/shapes.ts";
import { derive } from "../../facts/derive.ts";
import { select } from "../../facts/select.ts";
import { RELEASES, type Release } from "../../sources/downstream.ts";
import { BUNDLE_DEPLOYMENTS, CLUSTERS, OPTIONS_SECRETS } from "../../sources/management.ts";
import { LIVE_OBJECTS } from "../../sources/workloads.ts";
import { ClusterLook } from "./cluster-look.ts";
import { requireIdentity } from "./identity.ts";
import { ReleaseReader, releaseReadFor } from "./releases.ts";

export async function collectReleases(
  collector: Collector,
  downstream: Downstream,
  { scope, settings }: { scope: Scope; settings: Settings },
): Promise<void> {
  await requireNamedClusters(collector, downstream.names);
  await new ReleaseLoader(collector, downstream, settings).load(deploymentsIn(collector, scope));
}

/** With a key, only those of that Bundle. */
export function deploymentsIn({ store }: Collector, scope: Scope, key?: string): Name[] {
  const selected = select(
    derive(store, () => [], key),
    scope,
  );
  return selected.filter(({ kind }) => kind === BUNDLE_DEPLOYMENT.kind);
}

export class ReleaseLoader {
  /** `kept` gets each release too, for a process that outlives this store. */
  constructor(
    private readonly collector: Collector,
    private readonly downstream: Downstream,
    private readonly settings: Settings,
    private readonly kept?: Map<string, Release>,
  ) {
    if (!downstream.skipsReleases) collector.store.markListed(RELEASES);
    collector.delegate(RELEASES, (names) => this.load(names, true));
  }

  async load(names: Name[], isConsistent?: boolean): Promise<void> {
    const { store } = this.collector;
    const deployments = names.flatMap((name) => store.get(BUNDLE_DEPLOYMENTS, name) ?? []);
    const byCluster = Map.groupBy(deployments, (one) => idOf(clusterNameOf(one) ?? { name: "" }));
    const loads = [...byCluster].map(async ([id, ofCluster]) => {
      for (const release of await this.readOn(parseId(id), ofCluster, isConsistent)) {
        const { record, metadata } = release;
        const live = store.get(OPTIONS_SECRETS, metadata)?.data?.values;
        // Nearly always they are equal, and one string then serves for both.
        if (record && record.config === live) record.config = live;
        store.put(RELEASES, release);
        this.kept?.set(idOf(release.metadata), release);
      }
    });
    await Promise.all(loads);
  }

  private async readOn(
    name: Name,
    deployments: BundleDeployment[],
    isConsistent: boolean = false,
  ): Promise<Release[]> {
    const { store } = this.collector;
    const cluster = store.get(CLUSTERS, name);
    const target = downstreamClusterOf(name, cluster);
    if (!this.downstream.includes(target)) return [];
    const wanted = this.downstream.skipsReleases ? [] : deployments;
    const byNeed = Map.groupBy(wanted, ({ metadata, status }) =>
      Boolean(parseRelease(status.release) && !metadata.deletionTimestamp),
    );
    const [installed = [], others = []] = [byNeed.get(true), byNeed.get(false)];
    const unread = others.map((deployment) => releaseReadFor(deployment));
    const look = new ClusterLook(this.collector, cluster, deployments, this.settings);
    if (installed.length === 0 && !look.isNeeded) return unread;
    const requests = installed.map((deployment) => ({
      deployment,
      earlier: store.get(RELEASES, deployment.metadata) ?? this.kept?.get(idOf(deployment.metadata)),
    }));
    try {
      const releases = await this.downstream.visit(target, {
        verify: (route: Route) => requireIdentity(store, route, cluster),
        async read(route: Route) {
          const reader = new ReleaseReader(route, isConsistent);
          // They run in turn, because a second connection costs more than a request on the first.
          const read = await reader.read(requests);
          await look.run(route, reader);
          return read;
        },
      });
      return [...unread, ...releases];
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const { message: reason } = error;
      // A release that could not be read says so itself.
      if (installed.length === 0)
        store.noteRead(LIVE_OBJECTS, name, {
          what: `workloads on ${name.name}`,
          cause: "failed",
          reason,
          essential: false,
        });
      return [...unread, ...installed.map((deployment) => releaseReadFor(deployment, { failure: reason }))];
    }
  }
}

export function downstreamClusterOf({ namespace, name }: Name, cluster?: Cluster): DownstreamCluster {
  const { kubeConfigSecret, kubeConfigSecretNamespace } = cluster?.spec ?? {};
  const labels = cluster?.metadata.labels;
  return {
    namespace,
    name,
    displayName: labels?.[LABEL.displayName],
    isLocal: name === LOCAL_CLUSTER,
    rancherId: labels?.[LABEL.rancherId],
    kubeconfigSecret: kubeConfigSecret
      ? { namespace: kubeConfigSecretNamespace || namespace, name: kubeConfigSecret }
      : undefined,
  };
}

/** A mistyped name would leave its cluster unread, and one that two clusters share would mislead about one. */
export async function requireNamedClusters({ store, reader }: Collector, names: string[]): Promise<void> {
  if (names.length === 0) return;
  const ofObjects = (clusters: Cluster[]): DownstreamCluster[] =>
    clusters.map((cluster) => downstreamClusterOf(cluster.metadata, cluster));
  const ofLabels = store.list(BUNDLE_DEPLOYMENTS).flatMap((one) => clusterNameOf(one) ?? []);
  const known = idsByName([
    ...ofObjects(store.list(CLUSTERS)),
    ...ofLabels.map((name) => downstreamClusterOf(name)),
  ]);
  for (const name of names) {
    const ids = [...(known.get(name) ?? [])];
    if (ids.length > 1)
      throw new UserError(`more than one cluster is named ${name}; write ${ids.join(" or ")}`);
  }
  if (names.every((name) => known.has(name))) return;
  // The cluster may exist outside the scope.
  const all = await reader.list(CLUSTERS, {}).catch(ignoring(403));
  const elsewhere = all && idsByName(ofObjects(all));
  const unknown = names.find((name) => !known.has(name) && elsewhere?.has(name) === false);
  if (unknown !== undefined)
    throw new UserError(`a route is given for cluster ${unknown}, and Fleet has no such cluster`);
}

function idsByName(clusters: DownstreamCluster[]): Map<string, Set<string>> {
  const ids = new Map<string, Set<string>>();
  for (const cluster of clusters)
    for (const name of namesOf(cluster)) ids.getOrInsertComputed(name, () => new Set()).add(idOf(cluster));
  return ids;
}
