import { defineCauses } from "#analysis/cause.ts";

const NUDGE = "`nudge` annotates the Bundle. It is healed once Fleet gets through a pass.";

const RESTART =
  "Check that the controller's Pod runs, and read its log. If it hangs, restart it with `kubectl rollout restart`.";

const AGENT =
  "Check that the agent's Pod runs, and read its log. If it hangs, delete the Pod. If its login is refused, and Fleet installs the agent, raise the Cluster's `redeployAgentGeneration`.";

/** Every `evidence.cause` of `rollout-stalled`, in the order of the chain from Git to the cluster. */
export const STALL_CAUSES = defineCauses({
  "not-accepted": {
    object: "GitRepo or HelmOp",
    summary: "Its Accepted condition is False, so Fleet starts no job, or makes no Bundle.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Create the missing Secret, or change the field that Fleet refuses.",
  },
  "git-unreachable": {
    object: "GitRepo",
    summary: "Fleet cannot poll the repository, so it sees no new commit.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: "Give the GitRepo a login that works, the server's CA or its host key, or correct the branch. Fleet then goes on by itself.",
  },
  "polling-stopped": {
    object: "GitRepo",
    summary: "Fleet has stopped polling the repository, and every condition stays green.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: RESTART,
  },
  "chart-repo-unreachable": {
    object: "HelmOp",
    summary: "Fleet cannot poll the chart repository, so it sees no new version.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: "Give the HelmOp a login that works or the repository's CA, or correct the version. Fleet then goes on by itself.",
  },
  "helmop-not-reconciled": {
    object: "HelmOp",
    summary:
      "Fleet has made no Bundle for it, or has not passed an edit on to the Bundle, and reports no error.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: RESTART,
  },
  "gitrepo-not-reconciled": {
    object: "GitRepo",
    summary: "The GitRepo has changed, and Fleet has not taken it up.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: RESTART,
  },
  "commit-not-applied": {
    object: "GitRepo",
    summary:
      "Fleet has seen a commit, and the job that applies it has failed, has not finished or was never made.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Fleet never runs a failed job again. Remove the cause as the finding shows, and `--allow force-sync` runs it.",
  },
  "webhook-lost": {
    object: "GitRepo",
    summary: "A webhook announced a commit that Fleet has not taken up, and polling is off.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: "`--allow force-sync` has Fleet look again.",
  },
  "force-sync-unapplied": {
    object: "GitRepo or BundleDeployment",
    summary: "A raised forceSyncGeneration has not reached the Bundles, or the agent has not carried it out.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Restart the gitjob controller if the Bundles lack the new generation, and otherwise the cluster's agent.",
  },
  "no-controller": {
    object: "Bundle, GitRepo or HelmOp",
    summary: "No controller renews the Lease of its shard. A Bundle is named only if it has work waiting.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: "Start the controller, or take off the label fleet.cattle.io/shard-ref if no such shard is installed.",
  },
  "template-error": {
    object: "Bundle",
    summary: "The values template fails for one cluster, which stops the Bundle for all of them.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Correct the template, or give that Cluster the label or value that it lacks.",
  },
  "random-values": {
    object: "Bundle",
    summary: "A values template gives another result each time, so Fleet installs the release for ever.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Take the function out of the values. Put a fixed value there, or read one with helm.valuesFrom.",
  },
  "bundle-error": {
    object: "Bundle",
    summary: "Fleet's controller stops on an error of another kind.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "If a Policy refuses the Bundle, set a `serviceAccount` that it allows. For any other error, read the controller's log.",
  },
  "stale-error": {
    object: "Bundle",
    summary: "Its status still reports a bad options Secret, or a wait, though a repair has ended it.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: NUDGE,
  },
  "bundle-not-reconciled": {
    object: "Bundle",
    summary: "The Bundle has changed, and Fleet has not got through a pass over it.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: `${NUDGE} If it stays pending, Fleet is retrying an error that only its log shows.`,
  },
  "content-missing": {
    object: "Bundle",
    summary: "The Content that holds the Bundle's files is missing or being deleted.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "`nudge` has Fleet store it again, if it is the present commit's.",
  },
  "content-mismatch": {
    object: "BundleDeployment",
    summary: "The agent refuses the Content, because the checksum that it computes is not the recorded one.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Install an agent of the controller's release, as for agent-offline.",
    untested: "The commands are run for agent-offline. No agent with this fault has been built.",
  },
  "partition-held": {
    object: "BundleDeployment",
    summary: "It is installed but not ready, and the rollout strategy holds other clusters back for it.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "As for deployment-not-ready. The other clusters then follow.",
  },
  "max-unavailable-zero": {
    object: "Bundle",
    summary:
      "Its rollout strategy has a maxUnavailable of 0, so Fleet never updates a deployment that is ready.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Raise maxUnavailable to 1 or more.",
  },
  "cluster-not-imported": {
    object: "Cluster",
    summary: "Fleet's controller cannot reach the cluster to install or update its agent.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Create or replace the Secret in spec.kubeConfigSecret. If Rancher owns it, see that Rancher reaches the cluster, and then delete the Secret, so that Rancher makes a new one. That has not been run under a real Rancher.",
  },
  "agent-offline": {
    object: "Cluster",
    summary: "Deployments wait for an agent that has stopped checking in.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: AGENT,
  },
  "agent-not-applying": {
    object: "Cluster",
    summary: "The agent checks in, but neither installs its deployments nor reports an error.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: AGENT,
  },
  "helm-error": {
    object: "BundleDeployment",
    summary: "Helm fails to install the release: it is refused, invalid, or times out.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "The cure depends on the error, and Known errors lists each. After one that the agent never retries, `--allow redeploy` has it try again.",
  },
  "field-conflict": {
    object: "BundleDeployment",
    summary:
      "Each upgrade fails on a field that another manager has changed, and the agent repeats it for ever.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Run `helm rollback --server-side=false`, which takes the field back.",
  },
  "helm-lock": {
    object: "BundleDeployment",
    summary: "An earlier Helm operation never finished, and locks the release.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Run `helm rollback` to the revision that is deployed. Nothing is uninstalled.",
  },
  "dependency-not-ready": {
    object: "BundleDeployment",
    summary: "Others depend on it, and its resources are not ready or were modified.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "As for deployment-not-ready or deployment-modified. Those that depend on it then follow.",
  },
  "dependency-missing": {
    object: "BundleDeployment",
    summary: "Its dependsOn names a Bundle that has no deployment on this cluster.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Correct dependsOn, or make the dependency target this cluster.",
  },
  "dependency-cycle": {
    object: "BundleDeployment",
    summary: "Its Bundle and others depend on each other.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Take one of them out of the other's dependsOn.",
  },
  "bundle-gone": {
    object: "BundleDeployment",
    summary: "Its Bundle is gone, and Fleet has left the deployment behind.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Create the Bundle again, or delete the deployment, which uninstalls its release.",
  },
  "cluster-gone": {
    object: "BundleDeployment",
    summary: "Its Cluster is gone, and Fleet has left the deployment behind.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Register the cluster again, or delete the deployment.",
    untested: "Only the same command for bundle-gone has been run.",
  },
  unknown: {
    object: "Any of Fleet's",
    summary: "Fleet has not called the object done for longer than `--stuck-after`, and no known cause fits.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Read Fleet's message and the object's Events. If a finalizer holds the object, find the controller that should remove it.",
    untested: "It stands for the faults that are not known.",
  },
});
