import type { Target } from "#analysis/analyzer.ts";
import type { Query } from "#kube/client.ts";
import { idOf, type KubeObject, type Name } from "#kube/objects.ts";
import { formatSelector, type LabelSelector } from "#kube/selector.ts";
import type { Collector } from "#store/collector.ts";
import { type Address, addressOf, type Source } from "#store/source.ts";
import { distinctBy } from "#support/collections.ts";
import { LABEL } from "../api/labels.ts";
import { bundleNameOf, clusterNameOf } from "../api/names.ts";
import type { BundleDeployment, Cluster, ClusterGroup } from "../api/shapes.ts";
import { derive, deriveAlone } from "../facts/derive.ts";
import { relatedBundles } from "../facts/related.ts";
import { TARGETS } from "../facts/select.ts";
import { isSettled, mayNeedRepair } from "../facts/settled.ts";
import * as sources from "../sources/management.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  CLUSTERS,
  OPTIONS_SECRETS,
  VALUES_SECRETS,
  WORKSPACE_SOURCES,
} from "../sources/management.ts";

const BUNDLE_SOURCES: Source[] = [BUNDLES, VALUES_SECRETS, sources.GIT_REPOS, sources.HELM_OPS];

/** Reads the targets, then what they refer to, so that a question about one object costs no scan of all. */
export class ScopedLoader {
  private readonly started: Map<string, Promise<unknown>> = new Map();

  /** The Bundles that were read one by one, each with what belongs to it. */
  private readonly bundleNames: Name[] = [];

  constructor(
    private readonly collector: Collector,
    private readonly scopeNamespace: string | undefined,
    /** An opt-in action may write to a healthy deployment, and then needs its whole Bundle too. */
    private readonly needsWholeBundles: boolean = false,
  ) {}

  async everything(): Promise<void> {
    const all = [BUNDLE_DEPLOYMENTS, OPTIONS_SECRETS, ...BUNDLE_SOURCES, ...WORKSPACE_SOURCES];
    await Promise.all(all.map((source) => this.collector.list(source)));
  }

  /** `-n` names a workspace or a cluster namespace, and only its contents tell which. */
  async namespace(namespace: string): Promise<void> {
    const { collector } = this;
    const own = await collector.list(
      BUNDLE_DEPLOYMENTS,
      { namespace },
      { ifForbidden: () => Promise.resolve([]) },
    );
    if (own.length > 0) {
      await this.bundlesOf(await this.clusterNamespace(namespace));
      return this.clusters(
        collector.store.list(CLUSTERS).filter(({ status }) => status.namespace === namespace),
        false,
      );
    }
    await Promise.all([
      this.workspace(namespace),
      ...BUNDLE_SOURCES.map((source) => collector.list(source, { namespace })),
    ]);
    const clusterNamespaces = this.clusterNamespacesOf(namespace);
    if (clusterNamespaces.length === 0 && collector.store.list(BUNDLES).length === 0)
      return void (await this.clusterNamespace(namespace));
    await Promise.all(clusterNamespaces.map((name) => this.clusterNamespace(name)));
    // A mapping sends Bundles to other workspaces' clusters, and a lost Cluster leaves its deployments behind.
    const hasMappings = collector.store.group(sources.MAPPINGS, namespace).length > 0;
    const ifForbidden = hasMappings ? undefined : (): Promise<BundleDeployment[]> => Promise.resolve([]);
    const query = { labelSelector: `${LABEL.workspace}=${namespace}` };
    await this.secretsAndClustersOf(
      await collector.list(BUNDLE_DEPLOYMENTS, query, { essential: false, ifForbidden }),
    );
  }

  async target({ type, name = "" }: Target, clusterSelector?: LabelSelector): Promise<void> {
    const named = <T extends KubeObject>(source: Source<T>): Promise<T[]> =>
      this.collector.list(
        source,
        { namespace: this.scopeNamespace, fieldSelector: `metadata.name=${name}` },
        { essential: true },
      );
    if (type === TARGETS.deployment) return this.deploymentNamed(name);
    if (type === TARGETS.cluster || type === TARGETS.clusterGroup) {
      const groups = type === TARGETS.clusterGroup ? await named(sources.CLUSTER_GROUPS) : undefined;
      return this.clusters(
        await (groups ? this.membersOf(groups) : this.clustersNamed(name, clusterSelector)),
      );
    }
    if (type !== TARGETS.bundle) await named(type === TARGETS.gitRepo ? sources.GIT_REPOS : sources.HELM_OPS);
    const ofRepo = { namespace: this.scopeNamespace, labelSelector: `${LABEL.repo}=${name}` };
    const bundles = await (type === TARGETS.gitRepo ? this.collector.list(BUNDLES, ofRepo) : named(BUNDLES));
    await Promise.all(bundles.map(({ metadata }) => this.wholeBundle(metadata, true)));
    await this.clustersOfWaiting();
  }

  /** Their deployments, and every Bundle that targets one of them without having a deployment there. */
  private async clusters(clusters: Cluster[], essential: boolean = true): Promise<void> {
    const { collector } = this;
    const { store } = collector;
    const workspaces = [...new Set(clusters.map(({ metadata }) => metadata.namespace ?? ""))];
    const bundlesIn = (namespace?: string): Promise<unknown> =>
      this.once(`bundles ${namespace}`, () => collector.list(BUNDLES, { namespace }, { essential }));
    const [deployments] = await Promise.all([
      Promise.all(
        clusters.flatMap(({ status }) => (status.namespace ? this.clusterNamespace(status.namespace) : [])),
      ),
      ...workspaces.flatMap((namespace) => [
        bundlesIn(namespace),
        this.once(`groups ${namespace}`, () => collector.list(sources.CLUSTER_GROUPS, { namespace })),
      ]),
      collector.list(sources.MAPPINGS, {}, { ifForbidden: async () => [] }).then(async (mappings) => {
        if (mappings.length === 0) return;
        await collector.refresh(workspaces.map((name) => addressOf(sources.NAMESPACES, { name })));
        await Promise.all(mappings.map(({ metadata }) => bundlesIn(metadata.namespace)));
      }),
    ]);
    await this.bundlesOf(deployments.flat());
    const ids = new Set(clusters.map(({ metadata }) => idOf(metadata)));
    const awaited = derive(store, () => []).groups.filter(({ bundle }) =>
      bundle?.undeployed?.some((id) => ids.has(id)),
    );
    await Promise.all(awaited.map(({ ref }) => this.wholeBundle(ref, false)));
  }

  workspace(namespace: string): Promise<unknown> {
    return this.once(`workspace ${namespace}`, () =>
      Promise.all(WORKSPACE_SOURCES.map((source) => this.collector.list(source, { namespace }))),
    );
  }

  /** Deployments of a workspace, wherever they are; cluster by cluster for a user who may not list them all. */
  async deploymentsOf(workspace: string, query: Query): Promise<BundleDeployment[]> {
    const ifForbidden = async (): Promise<BundleDeployment[]> => {
      await this.workspace(workspace);
      const lists = this.clusterNamespacesOf(workspace).map((namespace) =>
        this.collector.list(BUNDLE_DEPLOYMENTS, { ...query, namespace }),
      );
      return (await Promise.all(lists)).flat();
    };
    const labelSelector = [`${LABEL.workspace}=${workspace}`, query.labelSelector].filter(Boolean).join(",");
    return this.collector.list(BUNDLE_DEPLOYMENTS, { ...query, labelSelector }, { ifForbidden });
  }

  private async clustersNamed(name: string, selector: LabelSelector = {}): Promise<Cluster[]> {
    const list = (query: Query): Promise<Cluster[]> =>
      this.collector.list(CLUSTERS, { ...query, namespace: this.scopeNamespace });
    if (!name) return list({ labelSelector: formatSelector(selector) });
    // A longer name is no label value, and the server would refuse the selector.
    const byDisplayName = name.length <= 63 ? list({ labelSelector: `${LABEL.displayName}=${name}` }) : [];
    return (await Promise.all([list({ fieldSelector: `metadata.name=${name}` }), byDisplayName])).flat();
  }

  private async membersOf(groups: ClusterGroup[]): Promise<Cluster[]> {
    const lists = groups.map(({ metadata: { namespace }, spec: { selector } }) =>
      selector ? this.collector.list(CLUSTERS, { namespace, labelSelector: formatSelector(selector) }) : [],
    );
    return (await Promise.all(lists)).flat();
  }

  /** Reads the Bundles that a repair of those read so far could set off, or be held up by. */
  async related(): Promise<void> {
    const { collector } = this;
    const { store } = collector;
    const groups = this.bundleNames
      .map((name) => deriveAlone(store, name))
      .filter((group) => this.needsWholeBundles || mayNeedRepair(group));
    const workspaces = new Set(groups.map(({ ref }) => ref.namespace));
    await Promise.all([...workspaces].map((namespace) => collector.list(BUNDLES, { namespace })));
    const names = distinctBy(
      groups.flatMap((group) => relatedBundles(store, group)),
      idOf,
    );
    await Promise.all(names.map((name) => this.wholeBundle(name, true)));
  }

  private async deploymentNamed(name: string): Promise<void> {
    const { collector, scopeNamespace: namespace } = this;
    const query = { fieldSelector: `metadata.name=${name}` };
    let found = await collector.list(BUNDLE_DEPLOYMENTS, { ...query, namespace });
    if (found.length === 0 && namespace) found = await this.deploymentsOf(namespace, query);
    // Its neighbours on the cluster are what it can overlap with, or wait for.
    const [only, ...others] = found;
    if (only && others.length === 0) await this.clusterNamespace(only.metadata.namespace ?? "");
    await this.bundlesOf(found);
  }

  private clusterNamespace(namespace: string): Promise<BundleDeployment[]> {
    return this.once(`cluster ${namespace}`, async () => {
      const lists = [
        this.collector.list(BUNDLE_DEPLOYMENTS, { namespace }),
        this.collector.list(OPTIONS_SECRETS, { namespace }),
      ] as const;
      return (await Promise.all(lists))[0];
    });
  }

  /** Reads the deployments' Bundles, and all deployments of any Bundle that has a fault or a wait. */
  private async bundlesOf(deployments: BundleDeployment[]): Promise<void> {
    const names = distinctBy(deployments.map(bundleNameOf), idOf).filter(({ namespace }) => namespace);
    await Promise.all([this.secretsAndClustersOf(deployments), ...names.map((name) => this.bundle(name))]);
    const unsettled = names.filter(
      (name) => this.needsWholeBundles || !isSettled(deriveAlone(this.collector.store, name)),
    );
    await Promise.all(unsettled.map((name) => this.wholeBundle(name, false)));
  }

  private bundle(name: Name): Promise<void> {
    return this.once(`bundle ${idOf(name)}`, async () => {
      const { collector } = this;
      this.bundleNames.push(name);
      const bundle = collector.store.get(BUNDLES, name) ?? (await collector.get(BUNDLES, name));
      const repo = bundle?.metadata.labels?.[LABEL.repo];
      await Promise.all([
        bundle?.spec.valuesHash && collector.get(VALUES_SECRETS, name),
        bundle?.spec.helmOpOptions && collector.get(sources.HELM_OPS, name),
        repo &&
          this.once(`repo ${name.namespace}/${repo}`, () =>
            collector.get(sources.GIT_REPOS, { ...name, name: repo }),
          ),
      ]);
    });
  }

  private async wholeBundle({ namespace = "", name }: Name, mayListSecrets: boolean): Promise<void> {
    const ifForbidden = (): Promise<never[]> => Promise.resolve([]);
    const [deployments] = await Promise.all([
      this.deploymentsOf(namespace, { labelSelector: `${LABEL.bundle}=${name}` }),
      this.bundle({ namespace, name }),
      this.workspace(namespace),
      mayListSecrets &&
        this.collector.list(OPTIONS_SECRETS, { fieldSelector: `metadata.name=${name}` }, { ifForbidden }),
    ]);
    // Otherwise only the Bundle's summary, which lags, would show a target that has no deployment yet.
    const { store } = this.collector;
    for (const place of store.failedReads(BUNDLE_DEPLOYMENTS).length === 0
      ? this.clusterNamespacesOf(namespace)
      : [])
      if (!store.get(BUNDLE_DEPLOYMENTS, { namespace: place, name }))
        store.mark(BUNDLE_DEPLOYMENTS, { namespace: place, name }, "absent");
    await this.secretsAndClustersOf(deployments);
  }

  /** What a deployment waits for, or is refused over, is another deployment on its cluster. */
  private async clustersOfWaiting(): Promise<void> {
    const failing = this.collector.store
      .list(BUNDLE_DEPLOYMENTS)
      .filter(({ status }) => status.conditions?.some(({ type }) => type !== "Ready"));
    await Promise.all(failing.map(({ metadata }) => this.clusterNamespace(metadata.namespace ?? "")));
  }

  /** Each deployment's Secret and Cluster, unless they are known already. */
  private async secretsAndClustersOf(deployments: BundleDeployment[]): Promise<void> {
    const { store } = this.collector;
    const foreign = deployments.flatMap((deployment) => {
      const workspace = clusterNameOf(deployment)?.namespace;
      return workspace && workspace !== bundleNameOf(deployment).namespace ? workspace : [];
    });
    const wanted = deployments.flatMap((deployment): Address[] => {
      const cluster = clusterNameOf(deployment);
      const secret = addressOf(OPTIONS_SECRETS, deployment.metadata);
      return cluster ? [secret, { ...addressOf(CLUSTERS, cluster), essential: false }] : [secret];
    });
    await Promise.all([
      this.collector.refresh(
        wanted.filter(
          (address) => !store.get(address.source, address) && !store.isAbsent(address.source, address),
        ),
      ),
      ...foreign.map((namespace) =>
        this.once(`groups ${namespace}`, () => this.collector.list(sources.CLUSTER_GROUPS, { namespace })),
      ),
    ]);
  }

  private clusterNamespacesOf(workspace: string): string[] {
    return this.collector.store.group(CLUSTERS, workspace).flatMap(({ status }) => status.namespace || []);
  }

  private once<T>(what: string, read: () => Promise<T>): Promise<T> {
    return this.started.getOrInsertComputed(what, () => read()) as Promise<T>;
  }
}
