// What `fleet apply` would do: CreateBundles in internal/cmd/cli/apply.
import { idOf, type KubeObject } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import { slimMetadata } from "#store/metadata.ts";
import type { Source } from "#store/source.ts";
import type { Snapshot } from "#store/store.ts";
import { releaseOf } from "../facts/release.ts";
import { memberOf, targetingOf } from "../facts/targeting.ts";
import { BUNDLE, type Bundle, type BundleDeployment, clusterNameOf, LABEL } from "../objects.ts";
import { Walk } from "../read/scoped-loader.ts";
import { CLUSTERS, CONTROLLER, CONTROLLER_NAME, DEPLOYMENTS } from "../read/sources.ts";
import { isUnchanged } from "./compare.ts";
import { type Overlap, overwritesOf, type Party, unnoticedOverlaps } from "./overlaps.ts";
import { declaredIn, type Identity } from "./resources.ts";

/** `fleet apply` fills in `overwrites` from v0.15.0. */
const WITHOUT_OVERWRITES = /^v?0\.(\d|1[0-4])\./;

/** Bundles with their files, which nothing but preflight needs. */
export const WHOLE_BUNDLES: Source<Bundle> = {
  what: BUNDLE.plural,
  resource: BUNDLE,
  essential: true,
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
  const walk = new Walk(collector, undefined);
  const workspaces = new Set(incoming.map(({ metadata }) => metadata.namespace ?? ""));
  await Promise.all([
    collector.get(CONTROLLER, CONTROLLER_NAME),
    ...[...workspaces].flatMap((namespace) => [
      collector.list(WHOLE_BUNDLES, { namespace }),
      walk.workspace(namespace),
      walk.deploymentsOf(namespace, {}),
    ]),
  ]);
}

/** `repo` stands in for the name given to `fleet apply`, where the Bundles do not carry it as a label. */
export function forecast(snapshot: Snapshot, incoming: Bundle[], repo?: string): Forecast {
  const repoOf = ({ metadata }: Bundle, name = metadata.labels?.[LABEL.repo]): string | undefined =>
    name && idOf({ ...metadata, name });
  const repos = new Set(incoming.flatMap((bundle) => repoOf(bundle, repo) || []));
  const incomingIds = new Set(incoming.map(({ metadata }) => idOf(metadata)));
  const others = snapshot
    .list(WHOLE_BUNDLES)
    .filter(({ metadata }) => !incomingIds.has(idOf(metadata)))
    .map((bundle) => liveParty(snapshot, bundle));
  const deleted = others.filter(({ bundle }) => repos.has(repoOf(bundle) ?? ""));
  const arriving = incoming.map((bundle) => incomingParty(snapshot, bundle));
  const fillsOverwrites = !WITHOUT_OVERWRITES.test(releaseOf(snapshot) ?? "");
  const bundles = arriving.map((party): BundleForecast => {
    const outcome = outcomeOf(snapshot, party);
    if (outcome.verdict === "refused") return { ...outcome, overwrites: [], overlaps: [] };
    const overwrites = fillsOverwrites ? overwritesOf(party, deleted) : [];
    const rivals = [...others, ...arriving].filter((other) => other !== party);
    return {
      ...outcome,
      overwrites,
      overlaps: rivals.flatMap((other) =>
        unnoticedOverlaps(party, other, deleted.includes(other), overwrites),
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

function outcomeOf(snapshot: Snapshot, { bundle }: Party): Omit<BundleForecast, "overwrites" | "overlaps"> {
  const { name, namespace = "", labels = {} } = bundle.metadata;
  const live = snapshot.get(WHOLE_BUNDLES, bundle.metadata);
  const plain = { name, namespace, reason: null, labelsRemoved: [], uninstalls: [] };
  if (!live) return { ...plain, verdict: "create" };
  if (live.metadata.deletionTimestamp)
    return { ...plain, verdict: "refused", reason: "the Bundle of this name is being deleted" };
  if (live.spec.helmOpOptions)
    return { ...plain, verdict: "refused", reason: "a HelmOp's Bundle of this name already exists" };
  const owner = live.metadata.labels?.[LABEL.repo];
  const isTarget = targetingOf(snapshot, bundle);
  const isDropped = (deployment: BundleDeployment): boolean => {
    const cluster = snapshot.get(CLUSTERS, clusterNameOf(deployment) ?? { name: "" });
    return cluster !== undefined && isTarget(memberOf(snapshot, cluster)) === false;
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
    uninstalls: snapshot.group(DEPLOYMENTS, idOf(bundle.metadata)).filter(isDropped).map(releaseIn),
  };
}

function liveParty(snapshot: Snapshot, bundle: Bundle): Party {
  const deployments = snapshot.group(DEPLOYMENTS, idOf(bundle.metadata));
  return { bundle, declared: declaredIn(bundle), deployments, clusters: new Set(deployments.map(clusterOf)) };
}

function incomingParty(snapshot: Snapshot, bundle: Bundle): Party {
  const targets = snapshot
    .list(CLUSTERS)
    .map((cluster) => memberOf(snapshot, cluster))
    .filter(targetingOf(snapshot, bundle));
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
