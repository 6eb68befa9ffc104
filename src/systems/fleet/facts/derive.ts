import type { MaskContext } from "#analysis/errors/mask.ts";
import { Sensitive } from "#analysis/sensitive.ts";
import type { ValuesProvider } from "#analysis/values-provider.ts";
import { idOf, type Name, parseId, refOf, SECRET } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { walksOf } from "#workloads/stored.ts";
import { failureOf, unmetCondition } from "../api/conditions.ts";
import { CONTROLLER_NAME, LOCAL_CLUSTER, OPTIONS_SECRET_TYPE } from "../api/names.ts";
import { CLUSTER, CLUSTER_GROUP } from "../api/resources.ts";
import { type MemberCluster, memberOf } from "../model/targeting.ts";
import { RELEASES } from "../sources/downstream.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  CLUSTER_GROUPS,
  CLUSTERS,
  CONFIG,
  GIT_REPOS,
  HELM_OPS,
  MAPPINGS,
  OPTIONS_SECRETS,
} from "../sources/management.ts";
import { FleetVersion } from "../versions.ts";
import { deriveGroup, summaryFacts } from "./bundle-group.ts";
import type { DeriveContext } from "./context.ts";
import { DumpedSecrets } from "./dumped-secrets.ts";
import { DEFAULT_CHECKIN_MS, imageTagOf, systemNamespaceOf } from "./install.ts";
import { listersOf } from "./listers.ts";
import { contextOfCluster, contextOfClusterSummary } from "./mask-context.ts";
import { objectFacts } from "./object-facts.ts";
import { gitRepoFacts, helmOpFacts } from "./origins.ts";
import { relatedBundles } from "./related.ts";
import { mayNeedRepair } from "./settled.ts";
import type { BundleGroup, ClusterFacts, FleetFacts, StraySecretFacts } from "./types.ts";

export function derive(store: Store, provider: ValuesProvider, key?: string): FleetFacts {
  const release = imageTagOf(store);
  const clusters = store.list(CLUSTERS);
  const isDump = store.origin === "dump";
  const systemNamespace = systemNamespaceOf(store);

  const context: DeriveContext = {
    store,
    provider,
    isKnownRelease: FleetVersion.of(release).isKnown,
    members: new Map(
      clusters.map((cluster) => memberOf(listersOf(store), cluster)).map((member) => [member.id, member]),
    ),
    systemNamespace,
    secrets: new DumpedSecrets(store),
  };
  const own = (key === undefined ? bundleNames(store) : [parseId(key)]).map((name) =>
    deriveGroup(context, name),
  );
  const related =
    key === undefined ? [] : own.filter(mayNeedRepair).flatMap((one) => relatedBundles(store, one));
  const groups = [...own, ...related.map((name) => deriveGroup(context, name))];
  const isWhole = (namespace?: string): boolean =>
    key === undefined && store.wasListed(BUNDLE_DEPLOYMENTS, namespace);
  const namespacesOf = ({ deployments }: BundleGroup): string[] =>
    deployments.map(({ ref }) => ref.namespace ?? "");
  return {
    isDump,
    isComplete: !store.gaps.some((gap) => gap.essential),
    readsReleases: store.wasListed(RELEASES) || undefined,
    release,
    groups,
    clusters: Array.from(context.members.values(), (member) => clusterFacts(context, member)),
    gitRepos: store.list(GIT_REPOS).map((repo) => gitRepoFacts(context, repo)),
    helmOps: store.list(HELM_OPS).map((helmOp) => helmOpFacts(context, helmOp)),
    clusterGroups: store.list(CLUSTER_GROUPS).map((group) => objectFacts(CLUSTER_GROUP.kind, group)),
    systemNamespace,
    straySecrets: key === undefined ? straySecrets(store) : [],
    wholeNamespaces: isWhole()
      ? null
      : [
          ...new Set([
            ...groups.flatMap(namespacesOf),
            ...clusters.flatMap(({ status }) => status.namespace ?? []),
          ]),
        ].filter(isWhole),
  };
}

/** One Bundle as the store shows it so far, without values from a journal, a watch or a file. */
export function deriveAlone(store: Store, name: Name): BundleGroup {
  return derive(store, () => [], idOf(name)).groups[0] as BundleGroup;
}

function bundleNames(store: Store): Name[] {
  const ofBundles = store.list(BUNDLES).map(({ metadata }) => idOf(metadata));
  return [...new Set([...ofBundles, ...store.groupKeys(BUNDLE_DEPLOYMENTS)])].sort().map(parseId);
}

function clusterFacts(
  { store, systemNamespace }: DeriveContext,
  { cluster, groups }: MemberCluster,
): ClusterFacts {
  const { metadata, spec, status } = cluster;
  const { checkinIntervalMs, agentlessWorkspace } =
    store.get(CONFIG, { namespace: systemNamespace, name: CONTROLLER_NAME }) ?? {};
  const maskContext = (): MaskContext => contextOfCluster(cluster);
  const unmet = unmetCondition(status.conditions, maskContext);
  // A mapping can send another workspace's Bundles here.
  const workspaces = [metadata.namespace, ...store.groupKeys(MAPPINGS)];
  return {
    ...objectFacts(CLUSTER.kind, cluster),
    isPaused: spec.paused,
    lastSeen: status.agent?.lastSeen ?? undefined,
    deploymentNamespace: status.namespace,
    agentNamespace: status.agent?.namespace || undefined,
    checkinIntervalMs: checkinIntervalMs || DEFAULT_CHECKIN_MS,
    isAgentDisabled:
      (metadata.name === LOCAL_CLUSTER && metadata.namespace === agentlessWorkspace) || undefined,
    agent: walksOf(store, refOf(CLUSTER.kind, metadata))?.[0],
    importedAt: status.conditions?.find((one) => one.type === "Imported" && one.status === "True")
      ?.lastUpdateTime,
    summary:
      unmet && status.summary && summaryFacts(status.summary, () => contextOfClusterSummary(store, cluster)),
    counted: status.summary?.desiredReady,
    lacksBundles: !workspaces.every((workspace) => store.wasListed(BUNDLES, workspace)) || undefined,
    groups: groups.map((group) => group.metadata.name),
    importFailure: failureOf(status.conditions, "Imported", maskContext),
    kubeconfigSecret: spec.kubeConfigSecret
      ? { namespace: spec.kubeConfigSecretNamespace || metadata.namespace, name: spec.kubeConfigSecret }
      : undefined,
    agentGeneration: spec.redeployAgentGeneration,
    deployedAgentGeneration: status.agentDeployedGeneration,
    unmet,
  };
}

function straySecrets(store: Store): StraySecretFacts[] {
  return store
    .list(OPTIONS_SECRETS)
    .filter(
      (secret) => secret.type === OPTIONS_SECRET_TYPE && store.isAbsent(BUNDLE_DEPLOYMENTS, secret.metadata),
    )
    .map((secret) => ({
      ...objectFacts(SECRET.kind, secret),
      hasOwner: Boolean(secret.metadata.ownerReferences?.length),
      version: secret.metadata.resourceVersion,
      sensitive: new Sensitive(secret),
    }));
}
