import type { CauseEntry } from "#analysis/finding.ts";

const NUDGE = "`nudge` annotates the Bundle. It is healed once Fleet gets through a pass.";

/** Every `evidence.cause` of `rollout-stalled`, in the order of the chain from Git to the cluster. */
export const STALL_CAUSES = {
  "git-unreachable": {
    object: "GitRepo",
    summary: "Fleet cannot poll the repository, so it sees no new commit.",
    repair: "Check the URL, the credentials and the network; the GitRepo's conditions have the error.",
  },
  "gitrepo-not-reconciled": {
    object: "GitRepo",
    summary: "The GitRepo has changed, and Fleet has not taken it up.",
    repair: "See that the gitjob controller is running for the GitRepo's shard.",
  },
  "commit-not-applied": {
    object: "GitRepo",
    summary: "Fleet has seen a commit, and the job that applies it has failed or not finished.",
    repair: "The GitRepo's conditions have the job's error.",
  },
  "force-sync-unapplied": {
    object: "GitRepo or BundleDeployment",
    summary: "A raised forceSyncGeneration has not reached the Bundles, or the agent has not carried it out.",
    repair: "Look at the gitjob controller for a GitRepo, and at the agent for a deployment.",
  },
  "no-controller": {
    object: "Bundle",
    summary: "The Bundle has work waiting, and no controller renews the Lease of its shard.",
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
    repair: "The Bundle's Ready condition has the error.",
  },
  "stale-error": {
    object: "Bundle",
    summary: "Its status still reports a bad options Secret, though all of them match their hashes again.",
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
  "partition-held": {
    object: "BundleDeployment",
    summary: "It is installed but not ready, and the rollout strategy holds other clusters back for it.",
    repair: "Make its resources ready, or revert the commit.",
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
    repair: "The deployment's conditions have Helm's error.",
  },
  "helm-lock": {
    object: "BundleDeployment",
    summary: "An earlier Helm operation never finished, and locks the release.",
    repair: "On that cluster, find the release with `helm list -A --pending`, and roll it back.",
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
} satisfies Record<string, CauseEntry>;

export type StallCause = keyof typeof STALL_CAUSES;
