import type { FleetEvidence } from "../facts/state.ts";
import type { BundleFacts, BundleGroup, DeploymentFacts } from "../facts/types.ts";
import { parseId } from "../objects.ts";
import type { Rollout } from "./rollout.ts";

/** What each part of one Bundle's plan works from. */
export type BundleContext = {
  evidence: FleetEvidence;
  group: BundleGroup;
  bundle: BundleFacts;
  rollout: Rollout;
};

/** A cluster as a plan names it: with its workspace only if that is not the Bundle's. */
export function clusterName({ ref }: BundleGroup, cluster: string): string {
  const { namespace, name } = parseId(cluster);
  return namespace === ref.namespace ? name : cluster;
}

export function clusterOf(group: BundleGroup, { cluster }: DeploymentFacts): string | undefined {
  return cluster && clusterName(group, cluster);
}
