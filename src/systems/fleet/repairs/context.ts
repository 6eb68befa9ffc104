import { idOf, parseId } from "#kube/objects.ts";
import { splitId } from "../api/names.ts";
import type { FleetEvidence } from "../facts/state.ts";
import { isUnavailable } from "../facts/state.ts";
import type { BundleFacts, BundleGroup, ClusterFacts, DeploymentFacts } from "../facts/types.ts";
import type { RolloutLimits } from "../model/partitions.ts";
import type { RolloutTarget } from "../model/promotion.ts";
import { Rollout } from "../model/promotion.ts";

/** Fleet copies the new commit label to a deployment that it holds back, so this compares IDs and not labels. */
function hasChangeWaiting(bundle: BundleFacts, deployment: DeploymentFacts | undefined): boolean {
  if (!deployment?.id || !bundle.isObserved || deployment.id !== deployment.stagedId) return true;
  return Boolean(bundle.content) && splitId(deployment.id).content !== bundle.content;
}

function withoutLimits(clusters: string[]): RolloutLimits {
  const maxUnavailable = Number.POSITIVE_INFINITY;
  return {
    maxUnavailable,
    maxUnavailablePartitions: 0,
    partitions: [{ name: "All", maxUnavailable, clusters }],
  };
}

export type TargetState = RolloutTarget & { deployment?: DeploymentFacts };

/** What each part of one Bundle's plan works from. */
export type BundleContext = {
  evidence: FleetEvidence;
  group: BundleGroup;
  bundle: BundleFacts;
  targets: TargetState[];
  targetOf(deployment: DeploymentFacts): TargetState | undefined;
  rollout: Rollout;
};

export function contextOf(evidence: FleetEvidence, group: BundleGroup): BundleContext | undefined {
  const { bundle } = group;
  if (!bundle) return undefined;
  const targets = targetsOf(group, bundle, evidence.facts.clusters);
  const byDeployment = new Map(targets.map((target) => [target.deployment, target]));
  const rollout = new Rollout(targets, bundle.limits ?? withoutLimits(targets.map(({ cluster }) => cluster)));
  return {
    evidence,
    group,
    bundle,
    targets,
    targetOf: (deployment) => byDeployment.get(deployment),
    rollout,
  };
}

function targetsOf(
  { deployments }: BundleGroup,
  bundle: BundleFacts,
  clusters: ClusterFacts[],
): TargetState[] {
  const staying = deployments.filter(({ isTarget, deletingSince }) => isTarget !== false && !deletingSince);
  const deployed = new Map(
    staying.map((deployment) => [deployment.cluster ?? idOf(deployment.ref), deployment]),
  );
  const { partitions = [], reached = partitions.length } = bundle.limits ?? {};
  const limited = partitions.flatMap((partition) => partition.clusters);
  const unstaged = new Set(partitions.slice(reached).flatMap((partition) => partition.clusters));
  const paused = new Set(clusters.filter(({ isPaused }) => isPaused).map(({ ref }) => idOf(ref)));
  return Array.from(new Set([...deployed.keys(), ...(bundle.newTargets ?? []), ...limited]), (cluster) => {
    const deployment = deployed.get(cluster);
    return {
      cluster,
      deployment,
      hasDeployment: deployment !== undefined,
      isDown: deployment !== undefined && isUnavailable(deployment),
      isPaused: bundle.isPaused === true || paused.has(cluster),
      isBehind: unstaged.has(cluster) || hasChangeWaiting(bundle, deployment),
    };
  });
}

/** A cluster as a plan names it: with its workspace only if that is not the Bundle's. */
export function clusterName({ ref }: BundleGroup, cluster: string): string {
  const { namespace, name } = parseId(cluster);
  return namespace === ref.namespace ? name : cluster;
}

export function clusterOf(group: BundleGroup, { cluster }: DeploymentFacts): string | undefined {
  return cluster && clusterName(group, cluster);
}
