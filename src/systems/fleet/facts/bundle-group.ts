// The facts of one Bundle and its BundleDeployments.
import type { ValuesProvider } from "#analysis/values-provider.ts";
import { idOf, type ManagedFields, type Name, refOf } from "#kube/objects.ts";
import { latest } from "#store/metadata.ts";
import type { Store } from "#store/store.ts";
import * as fleet from "../objects.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES, CLUSTERS, CONTENTS, LEASES, OPTIONS_SECRETS } from "../read/sources.ts";
import { wasFullyRead } from "./completeness.ts";
import { agentErrorOf, type BundleError, bundleErrorOf } from "./messages.ts";
import { objectFacts, presenceOf } from "./object-facts.ts";
import { rolloutLimits } from "./partitions.ts";
import { isRedeployOwed, isRedeployUnanswered } from "./redeploy-state.ts";
import { type Member, type Targeting, targetingOf } from "./targeting.ts";
import type { BundleFacts, BundleGroup, DeploymentFacts, Presence, ValuesFacts } from "./types.ts";
import { Assessor, type Pair } from "./values/assessor.ts";
import { assessBundleValues } from "./values/bundle-values.ts";
import { CandidatePool } from "./values/candidates.ts";

/** What all Bundles of one scan share. */
export type DeriveContext = {
  store: Store;
  provider: ValuesProvider;
  isKnownRelease: boolean;
  /** By `namespace/name`. */
  members: Map<string, Member>;
  /** False for a dump with no options Secret at all, as `fleet dump` makes them. */
  showsOptionsSecrets: boolean;
};

export function deriveGroup(context: DeriveContext, name: Name): BundleGroup {
  const { store, provider, isKnownRelease } = context;
  const key = idOf(name);
  const bundle = store.get(BUNDLES, name);
  const deployments = store.group(BUNDLE_DEPLOYMENTS, key);
  const error = bundleErrorOf(bundle?.status.conditions);
  const pairs = deployments.map((deployment) => pairOf(context, deployment, error));
  const pool = new CandidatePool(store, provider, bundle, deployments);
  const assessor = new Assessor({ bundle, pairs, pool, isKnownRelease });
  const isTarget = bundle && targetingOf(store, bundle);
  const group: BundleGroup = {
    key,
    ref: refOf(fleet.BUNDLE.kind, name),
    state: name.namespace ? presenceOf(store, BUNDLES, name) : "unread",
    bundle: bundle && bundleFacts(context, bundle, pool, deployments),
    deployments: pairs.map((pair) => deploymentFacts(context, isTarget, pair, assessor.assess(pair))),
  };
  return { ...group, isComplete: wasFullyRead(context, group, isTarget) };
}

function pairOf(
  { store, showsOptionsSecrets }: DeriveContext,
  deployment: fleet.BundleDeployment,
  error?: BundleError,
): Pair {
  const { metadata, spec } = deployment;
  const secret = store.get(OPTIONS_SECRETS, metadata);
  if (secret) return { deployment, secret };
  const fleetSaysSo =
    spec.waitingForValues || (error?.cause === "secret-missing" && error.subject === idOf(metadata));
  const isAbsent = store.isAbsent(OPTIONS_SECRETS, metadata) && (showsOptionsSecrets || fleetSaysSo);
  return { deployment, secret: isAbsent ? "absent" : "unread" };
}

function bundleFacts(
  { store, provider, members }: DeriveContext,
  bundle: fleet.Bundle,
  pool: CandidatePool,
  deployments: fleet.BundleDeployment[],
): BundleFacts {
  const { metadata, spec, status } = bundle;
  const leaseName = fleet.leaseNameOf(metadata.labels?.[fleet.LABEL.shard]);
  const lease = store.get(LEASES, leaseName)?.spec;
  const newTargets = (): string[] => {
    const deployed = new Set(deployments.map((deployment) => deployment.metadata.namespace));
    const others = [...members.values()].filter(({ cluster }) => !deployed.has(cluster.status.namespace));
    return others.filter(targetingOf(store, bundle)).map(({ id }) => id);
  };
  const hasWorkLeft = status.partitions
    ?.slice(1)
    .some(({ summary }) => summary?.waitApplied || summary?.outOfSync || summary?.pending);
  return {
    ...objectFacts(fleet.BUNDLE.kind, bundle),
    isObserved: fleet.isObserved(bundle),
    generation: metadata.generation,
    newTargets: fleet.isObserved(bundle) ? undefined : newTargets(),
    isPaused: spec.paused,
    isHelmOp: Boolean(spec.helmOpOptions),
    forceSyncGeneration: spec.forceSyncGeneration,
    content: spec.contentsId
      ? undefined
      : status.resourcesSha256Sum && fleet.contentNameOf(status.resourcesSha256Sum),
    error: bundleErrorOf(status.conditions),
    reportedAt: latest(...(status.conditions ?? []).map((condition) => condition.lastUpdateTime)),
    holdsPartitions:
      (status.unavailablePartitions ?? 0) > (status.maxUnavailablePartitions ?? 0) && hasWorkLeft,
    lease: {
      state: presenceOf(store, LEASES, leaseName),
      renewedAt: lease?.renewTime,
      durationSeconds: lease?.leaseDurationSeconds,
    },
    limits: rolloutLimits(store, bundle, members.values()),
    values: assessBundleValues(store, bundle, pool, provider),
  };
}

function deploymentFacts(
  context: DeriveContext,
  isTarget: Targeting | undefined,
  { deployment, secret }: Pair,
  values: ValuesFacts,
): DeploymentFacts {
  const { store, members } = context;
  const { metadata, spec, status } = deployment;
  const clusterName = fleet.clusterNameOf(deployment);
  const member = clusterName && members.get(idOf(clusterName));
  const cluster = member?.id ?? (clusterName && idOf(clusterName));
  const clusterState = member
    ? "present"
    : clusterName && store.isAbsent(CLUSTERS, clusterName)
      ? "absent"
      : "unread";
  const own = objectFacts(fleet.BUNDLE_DEPLOYMENT.kind, deployment);
  return {
    // Spreading `own` would have the runtime regrow each of 25,000 objects three times.
    ref: own.ref,
    labels: own.labels,
    lastWrite: own.lastWrite,
    changedAt: own.changedAt,
    repairedAt: own.repairedAt,
    deletingSince: own.deletingSince,
    finalizers: own.finalizers,
    cluster,
    clusterState,
    isTarget: clusterState === "absent" ? false : member && isTarget?.(member),
    generation: metadata.generation,
    id: spec.deploymentID,
    stagedId: spec.stagedDeploymentID,
    appliedId: status.appliedDeploymentID,
    isReady: status.ready,
    isModified: !status.nonModified,
    isPaused: spec.paused,
    isOffSchedule: spec.offSchedule,
    isWaitingForValues: spec.waitingForValues,
    isForcedSyncDue: (spec.options.forceSyncGeneration ?? 0) > (status.syncGeneration ?? 0),
    isRedeployDue: isRedeployUnanswered(deployment) || undefined,
    isRedeployOwed: isRedeployOwed(deployment, typeof secret === "object" ? secret : undefined) || undefined,
    reportedAt:
      metadata.managedFields?.reduce(laterStatusWrite, metadata.creationTimestamp) ??
      metadata.creationTimestamp,
    error: agentErrorOf(status.conditions, status.appliedDeploymentID === spec.deploymentID),
    content: contentState(store, deployment),
    dependsOn: spec.dependsOn,
    resources: status.resources,
    values,
  };
}

function laterStatusWrite(
  since: string | undefined,
  { subresource, time }: ManagedFields,
): string | undefined {
  return subresource ? latest(since, time) : since;
}

function contentState(store: Store, deployment: fleet.BundleDeployment): Presence | "deleting" | undefined {
  const name = fleet.contentAwaitedBy(deployment);
  if (!name) return undefined;
  return store.get(CONTENTS, name)?.metadata.deletionTimestamp
    ? "deleting"
    : presenceOf(store, CONTENTS, name);
}
