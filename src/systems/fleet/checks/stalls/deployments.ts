// Stalls at the agent: a BundleDeployment that should be installed, and is not.

import { errorNamed } from "#analysis/errors/explain.ts";
import { idOf } from "#kube/objects.ts";
import type { DeploymentInGroup } from "../../facts/state.ts";
import {
  type FleetEvidence,
  faultOf,
  hasUnreadSecret,
  isAgentOffline,
  isBehind,
  isHeldOnPurpose,
  stateOf,
} from "../../facts/state.ts";
import type { ClusterFacts, DeploymentFacts } from "../../facts/types.ts";
import { acceptsState, resolveDependencies } from "../../model/dependencies.ts";
import type { Troubled } from "../cures/settings.ts";
import { importRoot, offlineRoot } from "./clusters.ts";
import {
  agentRoot,
  contentRoot,
  cycleRoot,
  helmRoot,
  installedRoot,
  missingDependencyRoot,
} from "./deployment-roots.ts";
import type { Root } from "./root.ts";

/** Follows a waiting deployment down to what it waits for. */
export class RootFinder {
  private readonly clusters: Map<string, ClusterFacts>;
  private neighbours: Map<string | undefined, DeploymentInGroup[]> | undefined;

  constructor(
    private readonly evidence: FleetEvidence,
    private readonly placed: DeploymentInGroup[],
    /** Deployments whose trouble another finding names. */
    private readonly explained: Set<string>,
  ) {
    this.clusters = new Map(evidence.facts.clusters.map((cluster) => [idOf(cluster.ref), cluster]));
  }

  /** Undefined where it has a finding of its own, or waits on purpose. */
  rootOf(placed: DeploymentInGroup, chain: DeploymentInGroup[] = []): Root | undefined {
    const { deployment } = placed;
    if (this.isExplained(placed)) return undefined;
    const cluster = this.clusters.get(deployment.cluster ?? "");
    // A new agent gets to work before its first check-in.
    const hasReported = deployment.error && !cluster?.lastSeen;
    if (cluster && isAgentOffline(cluster, this.evidence.now) && isBehind(deployment) && !hasReported) {
      return importRoot(cluster) ?? offlineRoot(this.evidence, cluster);
    }
    if (errorNamed(deployment.error, "dependency")) return this.dependencyRoot(placed, chain);
    if (
      deployment.content === "absent" ||
      deployment.content === "deleting" ||
      errorNamed(deployment.error, "content-missing")
    )
      return contentRoot(placed);
    // While the agent retries, its status often shows no error, and the failed revision does.
    const error =
      deployment.error ?? (deployment.id === deployment.appliedId ? undefined : deployment.running?.attempt);
    if (error) return helmRoot(this.withFacts(placed), error);
    if (deployment.id !== deployment.appliedId)
      return cluster && agentRoot(cluster, deployment, this.evidence.now);
    return installedRoot(this.withFacts(placed));
  }

  private withFacts(placed: DeploymentInGroup): Troubled {
    return { ...placed, facts: this.evidence.facts };
  }

  private isExplained({ deployment, group }: DeploymentInGroup): boolean {
    const { values, isWaitingForValues, error, ref } = deployment;
    return (
      isHeldOnPurpose(deployment) ||
      Boolean(faultOf(deployment) || isWaitingForValues || group.bundle?.deletingSince) ||
      values.proof === "regenerating" ||
      errorNamed(error, "hash-mismatch") !== undefined ||
      // The agent gives up on a bad Secret without a word in the status.
      (hasUnreadSecret(deployment) && !error) ||
      this.explained.has(idOf(ref))
    );
  }

  private dependencyRoot(placed: DeploymentInGroup, chain: DeploymentInGroup[]): Root | undefined {
    const { deployment } = placed;
    if (chain.includes(placed)) return cycleRoot(this.evidence.facts, chain.slice(chain.indexOf(placed)));
    const neighbours = this.sameCluster(deployment);
    if (!neighbours) return undefined;
    const labelled = neighbours.map((other) => ({ labels: other.deployment.labels, other }));
    for (const { dependency, meant } of resolveDependencies(deployment, labelled)) {
      const named = meant.map(({ other }) => other);
      if (named.length === 0) return missingDependencyRoot(this.withFacts(placed), dependency);
      const unready = named.find((other) => !acceptsState(dependency, stateOf(other.deployment)));
      // One that a rollout limit holds back is reported with its own Bundle.
      if (unready && stateOf(unready.deployment) !== "OutOfSync")
        return this.rootOf(unready, [...chain, placed]);
    }
    return undefined;
  }

  /** The deployments of the same cluster, if all of them were read. */
  private sameCluster({ ref }: DeploymentFacts): DeploymentInGroup[] | undefined {
    const { wholeNamespaces } = this.evidence.facts;
    if (wholeNamespaces && !wholeNamespaces.includes(ref.namespace ?? "")) return undefined;
    this.neighbours ??= Map.groupBy(this.placed, (other) => other.deployment.ref.namespace);
    return this.neighbours.get(ref.namespace);
  }
}
