import { idOf } from "#kube/objects.ts";
import { CLUSTER } from "../api/resources.ts";
import { isBundleDone } from "./progress.ts";
import { bundlesByOrigin, isDone } from "./state.ts";
import type {
  BundleFacts,
  BundleGroup,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
  OriginFacts,
} from "./types.ts";

/** Looks up what belongs to a Cluster, a GitRepo or a HelmOp. */
export class EstateIndex {
  readonly hasDeployments: boolean;
  private readonly byCluster: Map<string | undefined, DeploymentFacts[]>;
  private readonly awaited: Map<string, BundleGroup[]> = new Map();
  private readonly groups: Map<BundleFacts | undefined, BundleGroup>;
  private readonly bundlesOf: (origin: OriginFacts) => BundleFacts[];
  private readonly listed: Set<string> | null;

  constructor(facts: FleetFacts) {
    this.byCluster = Map.groupBy(
      facts.groups.flatMap(({ deployments }) => deployments),
      ({ cluster }) => cluster,
    );
    this.hasDeployments = this.byCluster.size > 0;
    this.groups = new Map(facts.groups.map((group) => [group.bundle, group]));
    this.bundlesOf = bundlesByOrigin(facts);
    this.listed = facts.wholeNamespaces && new Set(facts.wholeNamespaces);
    for (const group of facts.groups)
      for (const cluster of group.bundle?.undeployed ?? []) this.awaited.getOrInsert(cluster, []).push(group);
  }

  deploymentsOn({ ref }: ClusterFacts): DeploymentFacts[] {
    return this.byCluster.get(idOf(ref)) ?? [];
  }

  /** The Bundles that target it, and have no deployment there. */
  awaitedOn({ ref }: ClusterFacts): BundleGroup[] {
    return this.awaited.get(idOf(ref)) ?? [];
  }

  /** Whether all of its deployments were looked for. */
  wasListed({ deploymentNamespace }: ClusterFacts): boolean {
    return !deploymentNamespace || (this.listed?.has(deploymentNamespace) ?? true);
  }

  groupsOf(origin: OriginFacts): BundleGroup[] {
    return this.bundlesOf(origin).map((bundle) => this.groups.get(bundle) as BundleGroup);
  }

  /** Its Ready condition only sums up its deployments, often minutes late. They were all read, and are all done. */
  onlyLags(owner: ClusterFacts | OriginFacts): boolean {
    const isCluster = owner.ref.kind === CLUSTER.kind;
    const groups = isCluster ? [] : this.groupsOf(owner);
    const deployments = isCluster ? this.deploymentsOn(owner) : groups.flatMap((group) => group.deployments);
    return (
      owner.unmet?.type === "Ready" &&
      deployments.length >= (owner.counted || 1) &&
      deployments.every(isDone) &&
      groups.every(isBundleDone)
    );
  }
}
