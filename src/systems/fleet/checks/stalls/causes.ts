import { defineCauses } from "#analysis/cause.ts";

const NUDGE =
  "Run `heal`. The repair `nudge` annotates the Bundle, and counts as healed once Fleet has reconciled the Bundle.";

const RESTART =
  "Check that the controller's Pod runs, and read its log. If the controller hangs, restart it with `kubectl rollout restart`.";

const AGENT =
  "Check that the agent's Pod runs, and read its log. If the agent hangs, delete the Pod. If the log shows a refused login, and Fleet itself installed this agent, raise the Cluster's `redeployAgentGeneration`. Fleet then installs a new agent.";

/** This lists every `evidence.cause` of `rollout-stalled`, in the order of the chain from Git to the cluster. */
export const STALL_CAUSES = defineCauses({
  "not-accepted": {
    object: "GitRepo or HelmOp",
    summary:
      "Fleet does not accept the GitRepo or the HelmOp: its Accepted condition is False. Fleet therefore starts no job and makes no Bundle for it.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Create the missing Secret, or change the field that Fleet refuses.",
  },
  "git-unreachable": {
    object: "GitRepo",
    summary: "Fleet cannot poll the repository, so it sees no new commit.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: "Correct what the error names: the GitRepo's login, its branch, the server's CA or the server's host key. Fleet then goes on by itself.",
  },
  "polling-stopped": {
    object: "GitRepo",
    summary: "Fleet has stopped polling the repository, and no condition shows that.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: RESTART,
  },
  "chart-repo-unreachable": {
    object: "HelmOp",
    summary: "Fleet cannot poll the chart repository, so it sees no new version.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: "Correct what the error names: the HelmOp's login, its version or the repository's CA. Fleet then goes on by itself.",
  },
  "helmop-not-reconciled": {
    object: "HelmOp",
    summary:
      "Fleet has made no Bundle for the HelmOp, or has not passed an edit on to the Bundle. It reports no error.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: RESTART,
  },
  "gitrepo-not-reconciled": {
    object: "GitRepo",
    summary: "The GitRepo has changed, and Fleet's controller has not acted on the change.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: RESTART,
  },
  "commit-not-applied": {
    object: "GitRepo",
    summary:
      "Fleet has seen a commit, but the job that applies it has failed, has not finished or was never made.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Correct the error that the finding names. A new commit starts a new job. Fleet never runs a failed job again, so if your correction needs no commit, run `heal --allow force-sync`.",
  },
  "webhook-lost": {
    object: "GitRepo",
    summary: "A webhook announced a commit, but Fleet has not fetched it, and polling is off.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: "Run `heal --allow force-sync`, which has Fleet fetch the branch again.",
  },
  "force-sync-unapplied": {
    object: "GitRepo or BundleDeployment",
    summary:
      "Someone asked for a forced sync by raising forceSyncGeneration. Either it has not reached the Bundles, or the agent has not carried it out.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "If the Bundles do not have the new generation, restart the gitjob controller. If they have it, restart the cluster's agent.",
  },
  "no-controller": {
    object: "Bundle, GitRepo or HelmOp",
    summary:
      "The controller that should handle this object is not running: nobody renews the Lease of its shard. A Bundle is reported only if it has work waiting.",
    canPassByItself: true,
    holdsBackWait: "until-commit-arrives",
    cure: "Start the controller. If no such shard is installed, take the label fleet.cattle.io/shard-ref off the object.",
  },
  "template-error": {
    object: "Bundle",
    summary:
      "A template in the Bundle's values fails for one cluster, which stops the Bundle for all clusters.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Correct the template, or give that Cluster the label or the value that the template reads.",
  },
  "random-values": {
    object: "Bundle",
    summary:
      "A template in the values calls a function that gives another result each time, so Fleet installs the release again and again.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Take the function out of the values. Put a fixed value there, or read one with helm.valuesFrom.",
  },
  "bundle-error": {
    object: "Bundle",
    summary: "Fleet's controller stops on an error in the Bundle that none of the other causes covers.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "If a Policy refuses the Bundle, set a `serviceAccount` that it allows. For any other error, read the controller's log.",
  },
  "stale-error": {
    object: "Bundle",
    summary:
      "The Bundle's status is out of date. It still reports a bad options Secret or a waiting deployment, though a repair has ended that.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: NUDGE,
  },
  "bundle-not-reconciled": {
    object: "Bundle",
    summary: "The Bundle has changed, and Fleet's controller has not finished reconciling it.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: `${NUDGE} If the repair stays pending, read the controller's log: Fleet is retrying an error that it shows nowhere else.`,
  },
  "content-missing": {
    object: "Bundle",
    summary: "The Content object that holds the Bundle's files is missing, or is being deleted.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "If the Content belongs to the present commit, run `heal`. The repair `nudge` has Fleet store it again. If it belongs to an earlier commit, let the present commit roll out.",
  },
  "content-mismatch": {
    object: "BundleDeployment",
    summary:
      "The agent refuses the Bundle's Content, because it computes another checksum than the one that Fleet recorded.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Install an agent of the same release as Fleet's controller. If Fleet itself installed the agent, raise the Cluster's `redeployAgentGeneration`.",
    untested:
      "The same commands have been run for agent-offline, but no agent with this fault has been built.",
  },
  "partition-held": {
    object: "BundleDeployment",
    summary:
      "A deployment, such as a canary, is installed but not ready. The rollout strategy holds other clusters back until it is.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Run `diagnose --downstream` to see why the deployment is not ready, and correct that. The other clusters then follow.",
  },
  "max-unavailable-zero": {
    object: "Bundle",
    summary:
      "The Bundle's rollout strategy has a maxUnavailable of 0, so Fleet never updates a deployment that is ready.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Raise maxUnavailable to 1 or more.",
  },
  "cluster-not-imported": {
    object: "Cluster",
    summary: "Fleet's controller cannot reach the cluster to install or update its agent.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Create or replace the Secret that the Cluster names in spec.kubeConfigSecret. If Rancher owns that Secret, first check that Rancher reaches the cluster. Then delete the Secret, so that Rancher makes a new one. These last steps have not been tested under a real Rancher.",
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
    summary:
      "Helm fails to install the release, because the release is not valid, the cluster refuses it, or Helm times out.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Follow the cure for the error that the finding names in `evidence.errors`. `explain` describes each of those errors too. After some errors the agent does not try again. If you have then changed the cluster and not the Bundle, run `heal --allow redeploy`.",
  },
  "field-conflict": {
    object: "BundleDeployment",
    summary:
      "Someone else has changed a field on the cluster. Each upgrade fails on that field, and the agent tries again for ever.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Run `helm rollback --server-side=false`, which gives the field back to the release.",
  },
  "helm-lock": {
    object: "BundleDeployment",
    summary: "An earlier Helm operation never finished, and still locks the release.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Run `helm rollback --server-side=false` to the revision whose status is deployed. That uninstalls nothing. With Helm 3, leave out the flag.",
  },
  "dependency-not-ready": {
    object: "BundleDeployment",
    summary: "Other deployments depend on this one, and its resources are not ready or have been modified.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Run `diagnose --downstream` to see why the resources are not ready, or who modified them, and correct that. The deployments that depend on this one then follow.",
  },
  "dependency-missing": {
    object: "BundleDeployment",
    summary: "The deployment's dependsOn names a Bundle that has no deployment on this cluster.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Correct dependsOn, or add this cluster to the targets of the other Bundle.",
  },
  "dependency-cycle": {
    object: "BundleDeployment",
    summary: "Bundles depend on each other in a circle, so none of them can be installed.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Take one entry of the circle out of dependsOn.",
  },
  "bundle-gone": {
    object: "BundleDeployment",
    summary: "The deployment's Bundle is gone, and Fleet has left the deployment behind.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Create the Bundle again. Or delete the deployment, which uninstalls its release.",
  },
  "cluster-gone": {
    object: "BundleDeployment",
    summary: "The deployment's Cluster is gone, and Fleet has left the deployment behind.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Register the cluster again, or delete the deployment.",
    untested: "The same command has been run only for bundle-gone.",
  },
  unknown: {
    object: "GitRepo, HelmOp, Bundle, BundleDeployment or Cluster",
    summary:
      "By Fleet's own status, the object has not been done for longer than `--stuck-after`, and no known cause fits.",
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Read Fleet's message with `--show-messages`, and read the object's Events. If a finalizer holds the object, find the controller that should remove that finalizer.",
    untested: "This cause stands for the faults that nobody has described yet.",
  },
});
