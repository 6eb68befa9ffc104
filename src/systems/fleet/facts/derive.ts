import { Sensitive } from "#analysis/sensitive.ts";
import type { ValuesProvider } from "#analysis/values-provider.ts";
import { idOf, type Name, SECRET } from "#kube/objects.ts";
import { latest } from "#store/metadata.ts";
import type { Store } from "#store/store.ts";
import * as fleet from "../objects.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  CLUSTERS,
  GIT_REPOS,
  HELM_OPS,
  OPTIONS_SECRETS,
} from "../read/sources.ts";
import { type DeriveContext, deriveGroup } from "./bundle-group.ts";
import { objectFacts } from "./object-facts.ts";
import { releaseOf } from "./release.ts";
import { memberOf } from "./targeting.ts";
import type { BundleGroup, ClusterFacts, FleetFacts, GitRepoFacts, StraySecretFacts } from "./types.ts";

/** The lines of Fleet whose options layouts we have. */
const KNOWN_RELEASE = /^v?0\.1[0-6]\.\d+/;

export function derive(store: Store, provider: ValuesProvider, key?: string): FleetFacts {
  const release = releaseOf(store);
  const clusters = store.list(CLUSTERS);
  const isDump = store.origin === "dump";
  const context: DeriveContext = {
    store,
    provider,
    isKnownRelease: KNOWN_RELEASE.test(release ?? ""),
    members: new Map(
      clusters.map((cluster) => memberOf(store, cluster)).map((member) => [member.id, member]),
    ),
    showsOptionsSecrets:
      !isDump || store.list(OPTIONS_SECRETS).some(({ type }) => type === fleet.OPTIONS_SECRET_TYPE),
  };
  const groups = (key === undefined ? bundleNames(store) : [fleet.parseId(key)]).map((name) =>
    deriveGroup(context, name),
  );
  const isWhole = (namespace?: string): boolean =>
    key === undefined && store.wasListed(BUNDLE_DEPLOYMENTS, namespace);
  const namespacesOf = ({ deployments }: BundleGroup): string[] =>
    deployments.map(({ ref }) => ref.namespace ?? "");
  return {
    isDump,
    isComplete: !store.gaps.some((gap) => gap.essential),
    release,
    groups,
    clusters: clusters.map(clusterFacts),
    gitRepos: store.list(GIT_REPOS).map(gitRepoFacts),
    helmOps: store.list(HELM_OPS).map((helmOp) => objectFacts(fleet.HELM_OP.kind, helmOp)),
    straySecrets: key === undefined ? straySecrets(store) : [],
    wholeNamespaces: isWhole() ? null : [...new Set(groups.flatMap(namespacesOf))].filter(isWhole),
  };
}

/** One Bundle as the store shows it so far, without values from a journal, a watch or a file. */
export function deriveAlone(store: Store, name: Name): BundleGroup {
  return derive(store, () => [], idOf(name)).groups[0] as BundleGroup;
}

function bundleNames(store: Store): Name[] {
  const ofBundles = store.list(BUNDLES).map(({ metadata }) => idOf(metadata));
  return [...new Set([...ofBundles, ...store.groupKeys(BUNDLE_DEPLOYMENTS)])].sort().map(fleet.parseId);
}

function clusterFacts(cluster: fleet.Cluster): ClusterFacts {
  return {
    ...objectFacts(fleet.CLUSTER.kind, cluster),
    isPaused: cluster.spec.paused,
    lastSeen: cluster.status.agent?.lastSeen ?? undefined,
    deploymentNamespace: cluster.status.namespace,
  };
}

function gitRepoFacts(repo: fleet.GitRepo): GitRepoFacts {
  const { spec, status } = repo;
  const conditions = status.conditions ?? [];
  const ofJob = conditions.filter(({ type }) => type === "Reconciling" || type === "Stalled");
  return {
    ...objectFacts(fleet.GIT_REPO.kind, repo),
    commit: status.commit,
    isPaused: spec.paused,
    isObserved: fleet.isObserved(repo),
    forceSyncGeneration: spec.forceSyncGeneration ?? 0,
    startedSyncGeneration: status.updateGeneration ?? 0,
    jobChangedAt: latest(...ofJob.map((condition) => condition.lastUpdateTime)),
    hasFailedJob: ofJob.some(({ type, status: state }) => type === "Stalled" && state === "True"),
    pollingFailsSince: conditions.find(
      ({ type, status: state }) => type === "GitPolling" && state === "False",
    )?.lastUpdateTime,
    sensitive: new Sensitive(repo),
  };
}

function straySecrets(store: Store): StraySecretFacts[] {
  return store
    .list(OPTIONS_SECRETS)
    .filter(
      (secret) =>
        secret.type === fleet.OPTIONS_SECRET_TYPE && store.isAbsent(BUNDLE_DEPLOYMENTS, secret.metadata),
    )
    .map((secret) => ({
      ...objectFacts(SECRET.kind, secret),
      hasOwner: Boolean(secret.metadata.ownerReferences?.length),
      version: secret.metadata.resourceVersion,
      sensitive: new Sensitive(secret),
    }));
}
