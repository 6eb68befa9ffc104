import type { CauseEntry } from "#analysis/finding.ts";

const NUDGE = "`nudge` annotates the Bundle. It is healed once Fleet gets through a pass.";

/** Every `evidence.cause` of `rollout-stalled`, in the order of the chain from Git to the cluster. */
export const STALL_CAUSES = {
  "not-accepted": {
    object: "GitRepo or HelmOp",
    summary: "Its Accepted condition is False, so Fleet starts no job, or makes no Bundle.",
    repair:
      "Create the Secret that it names, or correct the chart's version. `--show-messages` has Fleet's error.",
  },
  "git-unreachable": {
    object: "GitRepo",
    summary: "Fleet cannot poll the repository, so it sees no new commit.",
    repair: "Check the URL, the credentials and the network. `--show-messages` has Git's error.",
  },
  "polling-stopped": {
    object: "GitRepo",
    summary: "Fleet has stopped polling the repository, and every condition stays green.",
    repair: "Restart the gitjob controller, which schedules the polls again.",
  },
  "chart-repo-unreachable": {
    object: "HelmOp",
    summary: "Fleet cannot poll the chart repository, so it sees no new version.",
    repair: "Check the URL, the credentials and the network.",
  },
  "helmop-not-reconciled": {
    object: "HelmOp",
    summary: "Fleet has made no Bundle for it, and reports no error.",
    repair: "See that the helmops controller is running for the HelmOp's shard.",
  },
  "gitrepo-not-reconciled": {
    object: "GitRepo",
    summary: "The GitRepo has changed, and Fleet has not taken it up.",
    repair: "See that the gitjob controller is running for the GitRepo's shard.",
  },
  "commit-not-applied": {
    object: "GitRepo",
    summary:
      "Fleet has seen a commit, and the job that applies it has failed, has not finished or was never made.",
    repair: "`--show-messages` has a failed job's error. Otherwise look at the gitjob controller.",
  },
  "force-sync-unapplied": {
    object: "GitRepo or BundleDeployment",
    summary: "A raised forceSyncGeneration has not reached the Bundles, or the agent has not carried it out.",
    repair: "Look at the gitjob controller for a GitRepo, and at the agent for a deployment.",
  },
  "no-controller": {
    object: "Bundle, GitRepo or HelmOp",
    summary: "No controller renews the Lease of its shard. A Bundle is named only if it has work waiting.",
    repair: "Start the controller, or correct the label fleet.cattle.io/shard-ref.",
  },
  "template-error": {
    object: "Bundle",
    summary: "The values template fails for one cluster, which stops the Bundle for all of them.",
    repair: "Correct the template, or give that Cluster the label or value that it lacks.",
  },
  "bundle-error": {
    object: "Bundle",
    summary: "Fleet's controller stops on an error of another kind.",
    repair: "`--show-messages` has the error.",
  },
  "stale-error": {
    object: "Bundle",
    summary: "Its status still reports a bad options Secret, or a wait, though a repair has ended it.",
    repair: NUDGE,
  },
  "bundle-not-reconciled": {
    object: "Bundle",
    summary: "The Bundle has changed, and Fleet has not got through a pass over it.",
    repair: `${NUDGE} If it stays pending, Fleet is retrying an error that only its log shows.`,
  },
  "content-missing": {
    object: "Bundle",
    summary: "The Content that holds the Bundle's files is missing or being deleted.",
    repair: "`nudge` has Fleet store it again, if it is the present commit's.",
  },
  "content-mismatch": {
    object: "BundleDeployment",
    summary: "The agent refuses the Content, because the checksum that it computes is not the recorded one.",
    repair: "See that the agent runs the same release of Fleet as the controller.",
  },
  "partition-held": {
    object: "BundleDeployment",
    summary: "It is installed but not ready, and the rollout strategy holds other clusters back for it.",
    repair: "Make its resources ready, or revert the commit.",
  },
  "cluster-not-imported": {
    object: "Cluster",
    summary: "Fleet's controller cannot reach the cluster to install or update its agent.",
    repair: "Check the Secret in spec.kubeConfigSecret, and the way from the controller to that server.",
  },
  "agent-offline": {
    object: "Cluster",
    summary: "Deployments wait for an agent that has stopped checking in.",
    repair: "On that cluster, see that fleet-agent is running and can reach this one.",
  },
  "agent-not-applying": {
    object: "Cluster",
    summary: "The agent checks in, but neither installs its deployments nor reports an error.",
    repair: "On that cluster, read the log of fleet-agent.",
  },
  "helm-error": {
    object: "BundleDeployment",
    summary: "Helm fails to install the release: it is refused, invalid, or times out.",
    repair: "`--show-messages` has Helm's error.",
  },
  "helm-lock": {
    object: "BundleDeployment",
    summary: "An earlier Helm operation never finished, and locks the release.",
    repair: "With `--downstream`, the finding gives the `helm rollback` that unlocks it.",
  },
  "dependency-not-ready": {
    object: "BundleDeployment",
    summary: "Others depend on it, and its resources are not ready or were modified.",
    repair: "Make its resources ready; those that depend on it then follow.",
  },
  "dependency-missing": {
    object: "BundleDeployment",
    summary: "Its dependsOn names a Bundle that has no deployment on this cluster.",
    repair: "Correct dependsOn, or make the dependency target this cluster.",
  },
  "dependency-cycle": {
    object: "BundleDeployment",
    summary: "Its Bundle and others depend on each other.",
    repair: "Take one of them out of the other's dependsOn.",
  },
  "bundle-gone": {
    object: "BundleDeployment",
    summary: "Its Bundle is gone, and Fleet has left the deployment behind.",
    repair: "Create the Bundle again, or delete the deployment, which uninstalls its release.",
  },
  "cluster-gone": {
    object: "BundleDeployment",
    summary: "Its Cluster is gone, and Fleet has left the deployment behind.",
    repair: "Register the cluster again, or delete the deployment.",
  },
  unknown: {
    object: "Any of Fleet's",
    summary: "Fleet has not called the object done for longer than `--stuck-after`, and no known cause fits.",
    repair: "`--show-messages` has Fleet's own words.",
  },
} satisfies Record<string, CauseEntry>;

export type StallCause = keyof typeof STALL_CAUSES;
