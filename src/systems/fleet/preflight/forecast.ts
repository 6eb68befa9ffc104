// What `fleet apply` would do: CreateBundles in internal/cmd/cli/apply.

import { idOf, type KubeObject } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import { slimMetadata } from "#store/metadata.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { releaseOf } from "../facts/release.ts";
import { memberOf, targetingOf } from "../facts/targeting.ts";
import { BUNDLE, type Bundle, type BundleDeployment, clusterNameOf, LABEL } from "../objects.ts";
import { collectController } from "../read/install.ts";
import { ScopedLoader } from "../read/scoped-loader.ts";
import { BUNDLE_SHAPE } from "../read/shapes.ts";
import { BUNDLE_DEPLOYMENTS, CLUSTERS } from "../read/sources.ts";
import { isUnchanged } from "./compare.ts";
import { type BundleInstall, type Overlap, overwritesOf, unnoticedOverlaps } from "./overlaps.ts";
import { declaredIn, type Identity } from "./resources.ts";

/** `fleet apply` fills in `overwrites` from v0.15.0. */
const WITHOUT_OVERWRITES = /^v?0\.(\d|1[0-4])\./;

/** Bundles with their files, which nothing but preflight needs. */
export const WHOLE_BUNDLES: Source<Bundle> = {
  what: BUNDLE.plural,
  resource: BUNDLE,
  essential: true,
  shape: BUNDLE_SHAPE,
  slim: (object: KubeObject): Bundle => ({
    metadata: slimMetadata(object),
    spec: (object as Partial<Bundle>).spec ?? {},
    status: {},
  }),
};

export type Release = { cluster: string; release: string; keepsResources: boolean };

export type BundleForecast = {
  name: string;
  namespace: string;
  verdict: "create" | "update" | "unchanged" | "refused";
  reason: string | null;
  labelsRemoved: string[];
  overwrites: Identity[];
  overlaps: Overlap[];
  /** Releases on clusters that the new targets no longer include. */
  uninstalls: Release[];
};

export type Deletion = { name: string; namespace: string; releases: Release[] };
export type Forecast = { bundles: BundleForecast[]; deletions: Deletion[] };

export async function collectForPreflight(collector: Collector, incoming: Bundle[]): Promise<void> {
  const loader = new ScopedLoader(collector, undefined);
  const workspaces = new Set(incoming.map(({ metadata }) => metadata.namespace ?? ""));
  await Promise.all([
    collectController(collector),
    ...[...workspaces].flatMap((namespace) => [
      collector.list(WHOLE_BUNDLES, { namespace }),
      loader.workspace(namespace),
      loader.deploymentsOf(namespace, {}),
    ]),
  ]);
}

/** `repo` stands in for the name given to `fleet apply`, where the Bundles do not carry it as a label. */
export function forecast(store: Store, incoming: Bundle[], repo?: string): Forecast {
  const repoOf = ({ metadata }: Bundle, name = metadata.labels?.[LABEL.repo]): string | undefined =>
    name && idOf({ ...metadata, name });
  const repos = new Set(incoming.flatMap((bundle) => repoOf(bundle, repo) || []));
  const incomingIds = new Set(incoming.map(({ metadata }) => idOf(metadata)));
  const others = store
    .list(WHOLE_BUNDLES)
    .filter(({ metadata }) => !incomingIds.has(idOf(metadata)))
    .map((bundle) => liveInstall(store, bundle));
  const deleted = others.filter(({ bundle }) => repos.has(repoOf(bundle) ?? ""));
  const arriving = incoming.map((bundle) => incomingInstall(store, bundle));
  const fillsOverwrites = !WITHOUT_OVERWRITES.test(releaseOf(store) ?? "");
  const bundles = arriving.map((install): BundleForecast => {
    const outcome = outcomeOf(store, install);
    if (outcome.verdict === "refused") return { ...outcome, overwrites: [], overlaps: [] };
    const overwrites = fillsOverwrites ? overwritesOf(install, deleted) : [];
    const rivals = [...others, ...arriving].filter((other) => other !== install);
    return {
      ...outcome,
      overwrites,
      overlaps: rivals.flatMap((other) =>
        unnoticedOverlaps(install, other, deleted.includes(other), overwrites),
      ),
    };
  });
  const deletions = deleted.map(({ bundle: { metadata }, deployments }) => ({
    name: metadata.name,
    namespace: metadata.namespace ?? "",
    releases: deployments.map(releaseIn),
  }));
  return { bundles, deletions };
}

function outcomeOf(store: Store, { bundle }: BundleInstall): Omit<BundleForecast, "overwrites" | "overlaps"> {
  const { name, namespace = "", labels = {} } = bundle.metadata;
  const live = store.get(WHOLE_BUNDLES, bundle.metadata);
  const plain = { name, namespace, reason: null, labelsRemoved: [], uninstalls: [] };
  if (!live) return { ...plain, verdict: "create" };
  if (live.metadata.deletionTimestamp)
    return { ...plain, verdict: "refused", reason: "the Bundle of this name is being deleted" };
  if (live.spec.helmOpOptions)
    return { ...plain, verdict: "refused", reason: "a HelmOp's Bundle of this name already exists" };
  const owner = live.metadata.labels?.[LABEL.repo];
  const isTarget = targetingOf(store, bundle);
  const isDropped = (deployment: BundleDeployment): boolean => {
    const cluster = store.get(CLUSTERS, clusterNameOf(deployment) ?? { name: "" });
    return cluster !== undefined && isTarget(memberOf(store, cluster)) === false;
  };
  return {
    ...plain,
    verdict: isUnchanged(bundle, live) ? "unchanged" : "update",
    reason:
      owner && labels[LABEL.repo] && owner !== labels[LABEL.repo]
        ? `takes the Bundle over from GitRepo ${owner}`
        : null,
    labelsRemoved: Object.keys(live.metadata.labels ?? {})
      .filter((key) => !Object.hasOwn(labels, key))
      .sort(),
    uninstalls: store.group(BUNDLE_DEPLOYMENTS, idOf(bundle.metadata)).filter(isDropped).map(releaseIn),
  };
}

function liveInstall(store: Store, bundle: Bundle): BundleInstall {
  const deployments = store.group(BUNDLE_DEPLOYMENTS, idOf(bundle.metadata));
  return { bundle, declared: declaredIn(bundle), deployments, clusters: new Set(deployments.map(clusterOf)) };
}

function incomingInstall(store: Store, bundle: Bundle): BundleInstall {
  const targets = store
    .list(CLUSTERS)
    .map((cluster) => memberOf(store, cluster))
    .filter(targetingOf(store, bundle));
  return {
    bundle,
    declared: declaredIn(bundle),
    deployments: [],
    clusters: new Set(targets.map(({ id }) => id)),
  };
}

function clusterOf(deployment: BundleDeployment): string {
  return idOf(clusterNameOf(deployment) ?? { name: deployment.metadata.namespace ?? "" });
}

function releaseIn(deployment: BundleDeployment): Release {
  const { options } = deployment.spec;
  const name = String(options.helm?.releaseName ?? deployment.metadata.name);
  const namespace = options.namespace ?? options.defaultNamespace ?? "default";
  return {
    cluster: clusterOf(deployment),
    release: `${namespace}/${name}`,
    keepsResources: options.keepResources === true,
  };
}
