import type { Recall } from "#analysis/analyzer.ts";
import { Sealed } from "#analysis/sensitive.ts";
import { idOf, type Name, SECRET } from "#kube/objects.ts";
import { latest } from "#store/metadata.ts";
import type { Snapshot } from "#store/store.ts";
import {
  CLUSTER,
  type Cluster,
  GIT_REPO,
  type GitRepo,
  HELM_OP,
  isObserved,
  OPTIONS_SECRET_TYPE,
  parseId,
} from "../objects.ts";
import { BUNDLES, CLUSTERS, DEPLOYMENTS, GIT_REPOS, HELM_OPS, OPTIONS_SECRETS } from "../read/sources.ts";
import { deriveFamily, type Ground } from "./bundle-group.ts";
import { objectFacts } from "./object-facts.ts";
import { releaseOf } from "./release.ts";
import { memberOf } from "./targeting.ts";
import type { ClusterFacts, Family, FleetFacts, GitRepoFacts, StraySecretFacts } from "./types.ts";

/** The lines of Fleet whose options layouts we have. */
const KNOWN_RELEASE = /^v?0\.1[0-6]\.\d+/;

export function derive(snapshot: Snapshot, recall: Recall, key?: string): FleetFacts {
  const release = releaseOf(snapshot);
  const clusters = snapshot.list(CLUSTERS);
  const isDump = snapshot.origin === "dump";
  const ground: Ground = {
    snapshot,
    recall,
    isKnownRelease: KNOWN_RELEASE.test(release ?? ""),
    members: new Map(
      clusters.map((cluster) => memberOf(snapshot, cluster)).map((member) => [member.id, member]),
    ),
    showsOptionsSecrets:
      !isDump || snapshot.list(OPTIONS_SECRETS).some(({ type }) => type === OPTIONS_SECRET_TYPE),
  };
  const families = (key === undefined ? bundleNames(snapshot) : [parseId(key)]).map((name) =>
    deriveFamily(ground, name),
  );
  const isWhole = (namespace?: string): boolean =>
    key === undefined && snapshot.wasListed(DEPLOYMENTS, namespace);
  const namespacesOf = ({ deployments }: Family): string[] =>
    deployments.map(({ ref }) => ref.namespace ?? "");
  return {
    isDump,
    isComplete: !snapshot.gaps.some((gap) => gap.essential),
    release,
    families,
    clusters: clusters.map(clusterFacts),
    gitRepos: snapshot.list(GIT_REPOS).map(gitRepoFacts),
    helmOps: snapshot.list(HELM_OPS).map((helmOp) => objectFacts(HELM_OP.kind, helmOp)),
    straySecrets: key === undefined ? straySecrets(snapshot) : [],
    wholeNamespaces: isWhole() ? null : [...new Set(families.flatMap(namespacesOf))].filter(isWhole),
  };
}

/** One Bundle as the snapshot shows it so far, with no recollections. */
export function deriveAlone(snapshot: Snapshot, name: Name): Family {
  return derive(snapshot, () => [], idOf(name)).families[0] as Family;
}

function bundleNames(snapshot: Snapshot): Name[] {
  const ofBundles = snapshot.list(BUNDLES).map(({ metadata }) => idOf(metadata));
  return [...new Set([...ofBundles, ...snapshot.groupKeys(DEPLOYMENTS)])].sort().map(parseId);
}

function clusterFacts(cluster: Cluster): ClusterFacts {
  return {
    ...objectFacts(CLUSTER.kind, cluster),
    isPaused: cluster.spec.paused,
    lastSeen: cluster.status.agent?.lastSeen ?? undefined,
    deploymentNamespace: cluster.status.namespace,
  };
}

function gitRepoFacts(repo: GitRepo): GitRepoFacts {
  const { spec, status } = repo;
  const conditions = status.conditions ?? [];
  const ofJob = conditions.filter(({ type }) => type === "Reconciling" || type === "Stalled");
  return {
    ...objectFacts(GIT_REPO.kind, repo),
    commit: status.commit,
    isPaused: spec.paused,
    isObserved: isObserved(repo),
    forceSyncGeneration: spec.forceSyncGeneration ?? 0,
    startedSyncGeneration: status.updateGeneration ?? 0,
    jobChangedAt: latest(...ofJob.map((condition) => condition.lastUpdateTime)),
    hasFailedJob: ofJob.some(({ type, status: state }) => type === "Stalled" && state === "True"),
    pollingFailsSince: conditions.find(
      ({ type, status: state }) => type === "GitPolling" && state === "False",
    )?.lastUpdateTime,
    sealed: new Sealed(repo),
  };
}

function straySecrets(snapshot: Snapshot): StraySecretFacts[] {
  return snapshot
    .list(OPTIONS_SECRETS)
    .filter(
      (secret) => secret.type === OPTIONS_SECRET_TYPE && snapshot.isAbsent(DEPLOYMENTS, secret.metadata),
    )
    .map((secret) => ({
      ...objectFacts(SECRET.kind, secret),
      hasOwner: Boolean(secret.metadata.ownerReferences?.length),
      version: secret.metadata.resourceVersion,
      sealed: new Sealed(secret),
    }));
}
