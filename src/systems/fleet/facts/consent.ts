import type { Name } from "#kube/objects.ts";
import { bundleFaultOf, groupsOfRepo } from "./state.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts } from "./types.ts";

/** The deployments that Fleet's next complete pass deletes, or may: that uninstalls their releases. */
export function untargetedDeployments({ bundle, deployments }: BundleGroup): DeploymentFacts[] {
  const hasPassed = bundle?.isObserved && !bundle.error && !bundleFaultOf(bundle);
  return deployments.filter(({ isTarget, isOffSchedule, deletingSince }) => {
    if (!bundle || deletingSince || isOffSchedule) return false;
    // Where we cannot tell whether the cluster is a target: Fleet's last pass over this Bundle kept it.
    return isTarget === false || (isTarget === undefined && !hasPassed);
  });
}

/** What `--allow` must name before anything wakes this Bundle. */
export function uninstallConsent(group: BundleGroup): string[] {
  return untargetedDeployments(group).length > 0 ? ["uninstall"] : [];
}

/** What `--allow` must name before a GitRepo is synced, which wakes every Bundle of it. */
export function syncConsent(facts: FleetFacts, repo: Name): string[] {
  return ["force-sync", ...new Set(groupsOfRepo(facts, repo).flatMap(uninstallConsent))];
}
