import type { Scope, Settings } from "#analysis/analyzer.ts";
import type { EarlySuspects } from "#analysis/early-reads.ts";
import type { Name } from "#kube/objects.ts";
import { type KubeObject, SECRET } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import { queryOf } from "#store/reader.ts";
import { type Address, addressOf } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { LABEL } from "../api/labels.ts";
import { contentAwaitedBy, credentialsOf } from "../api/names.ts";
import type { BundleDeployment, Cluster, Origin } from "../api/shapes.ts";
import { type Controller, leaseNameOf, systemNamespaceOf } from "../facts/install.ts";
import { isAgentOffline } from "../facts/state.ts";
import * as sources from "../sources/management.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES } from "../sources/management.ts";
import { collectReleases } from "./downstream/collect.ts";
import { applyNamespaceFlag, collectConfig, collectController } from "./install.ts";
import { ScopedLoader } from "./scoped-loader.ts";
import { collectWalks } from "./walks.ts";

export async function collect(collector: Collector, scope: Scope, settings: Settings): Promise<void> {
  const loader = new ScopedLoader(collector, scope.namespace, settings.allow.size > 0);
  const isDump = collector.store.origin === "dump";
  const load = async (): Promise<void> => {
    if (isDump || (!scope.namespace && scope.targets.length === 0)) return loader.everything();
    if (scope.targets.length === 0) await loader.namespace(scope.namespace ?? "");
    await Promise.all(scope.targets.map((target) => loader.target(target, scope.clusterSelector)));
    await loader.related();
  };
  const controller = collectController(collector, applyNamespaceFlag(collector, settings));
  await Promise.all([controller.then(() => collectConfig(collector)), load()]);
  if (isDump && (await collector.reader.serves(SECRET))) await collector.list(sources.ANY_SECRETS);
  await collectDetails(collector);
  await collectWalks(collector, settings);
  if (collector.downstream) await collectReleases(collector, collector.downstream, { scope, settings });
}

/** What is only ever read by name: Leases, logins, awaited Contents, and the namespaces that mappings reach. */
export function collectDetails(collector: Collector): Promise<void> {
  const { store } = collector;
  const deployments = store.list(BUNDLE_DEPLOYMENTS);
  const [gitRepos, helmOps] = [store.list(sources.GIT_REPOS), store.list(sources.HELM_OPS)];
  const namespace = systemNamespaceOf(store);
  const leases = (controller: Controller, objects: KubeObject[]): Address[] =>
    namespace
      ? objects.map((object) => addressOf(sources.LEASES, leaseNameOf(namespace, controller, object)))
      : [];
  // A dump's Secrets have all been listed, so its logins need no read by name.
  const origins: Origin[] = store.origin === "dump" ? [] : [...gitRepos, ...helmOps];
  const mappedWorkspace = (deployment: BundleDeployment): Address[] => {
    const name = deployment.metadata.labels?.[LABEL.clusterWorkspace];
    return name && name !== deployment.metadata.labels?.[LABEL.workspace]
      ? [addressOf(sources.NAMESPACES, { name })]
      : [];
  };
  collector.delegate(sources.REPO_BUNDLES, (repos) => listBundleNames(collector, repos));
  return collector.refresh([
    ...gitRepos
      .filter(({ metadata }) => !store.wasListed(BUNDLES, metadata.namespace) && store.origin !== "dump")
      .map(({ metadata }) => addressOf(sources.REPO_BUNDLES, metadata)),
    ...leases("controller", store.list(BUNDLES)),
    ...leases("gitops", gitRepos),
    ...leases("helmops", helmOps),
    ...origins.flatMap(credentialsOf).map((name) => addressOf(sources.ANY_SECRETS, name)),
    ...deployments
      .map(contentAwaitedBy)
      .filter((name) => name !== undefined)
      .map((name) => addressOf(sources.CONTENTS, name)),
    ...deployments.flatMap(mappedWorkspace),
  ]);
}

/** A list that fails leaves the names unknown, so that no Bundle is taken for deleted. */
async function listBundleNames({ reader, store }: Collector, repos: Name[]): Promise<void> {
  const lists = repos.map(async ({ namespace, name }) => {
    const query = queryOf(sources.REPO_BUNDLES, { namespace, labelSelector: `${LABEL.repo}=${name}` });
    const bundles = await reader.list(sources.REPO_BUNDLES, query, true).catch((error) => {
      if (!(error instanceof UserError)) throw error;
    });
    const listed = { metadata: { namespace, name }, names: bundles?.map(({ metadata }) => metadata.name) };
    store.put(sources.REPO_BUNDLES, listed);
  });
  await Promise.all(lists);
}

export const SILENT_CLUSTERS: EarlySuspects = {
  source: sources.CLUSTERS,
  isSuspect: ({ status }: Cluster, now: number): boolean =>
    isAgentOffline({ lastSeen: status.agent?.lastSeen ?? undefined }, now),
};
