import { labelDrift } from "./labels.ts";
import { bundleFaultOf, faultOf } from "./state.ts";
import type { BundleGroup, DeploymentFacts } from "./types.ts";

/** None of the Bundle's objects could need a repair, or depend on deployments that were not read. */
export function isSettled({ bundle, deployments }: BundleGroup): boolean {
  if (
    !bundle?.isObserved ||
    bundle.error ||
    bundle.deletingSince ||
    bundle.holdsPartitions ||
    bundleFaultOf(bundle)
  )
    return false;
  const isUpToDate = (deployment: DeploymentFacts): boolean =>
    !faultOf(deployment) && deployment.id === deployment.stagedId && deployment.id === deployment.appliedId;
  return deployments.every(isUpToDate) && labelDrift(bundle, deployments).length === 0;
}

/** A healthy rollout needs no look at other Bundles, and watch mode sees many of those. */
export function mayNeedRepair({ bundle, deployments }: BundleGroup): boolean {
  if (bundle && (bundle.error || bundleFaultOf(bundle))) return true;
  return deployments.some(
    (one) =>
      faultOf(one) ||
      one.isRedeployOwed ||
      (one.release && !one.appliedId) ||
      one.running?.state === "differs" ||
      one.running?.state === "missing",
  );
}
