import type { CatalogueEntry } from "#analysis/finding.ts";
import { READINESS_CAUSES } from "./readiness-causes.ts";
import { DIFFERENCE_CAUSES } from "./release-causes.ts";
import { STALL_CAUSES } from "./stalls/causes.ts";

const REPAIR_ORDER =
  "`restore` writes values that reproduce the deploymentID. If none are found, `regenerate` has Fleet render them again; under rollout limits that needs `--allow regenerate`.";

export const CATALOGUE: CatalogueEntry[] = [
  {
    code: "options-hash-mismatch",
    severity: "error",
    object: "BundleDeployment",
    summary: "Its options Secret does not hash to its valuesHash.",
    details:
      "Someone altered the Secret, or one of the controller's two writes failed. Fleet stops the whole Bundle. Before v0.15.3 that lasts for good; later releases clear the hash, which leads to live-values-lost.",
    repair: `\`rehash\` if the live values are right. Otherwise ${REPAIR_ORDER}`,
  },
  {
    code: "options-secret-missing",
    severity: "error",
    object: "BundleDeployment",
    summary: "It has a valuesHash, and no options Secret.",
    details:
      "Fleet never makes the Secret again. Before v0.14.4 the whole Bundle stops; from then on only this deployment waits, and the Bundle can look Ready. Do not put an old copy back: after a new commit, it deploys old values under the new ID.",
    repair: REPAIR_ORDER,
  },
  {
    code: "live-values-lost",
    severity: "error",
    object: "BundleDeployment",
    summary: "It has no live values, though its deploymentID was made with some.",
    details:
      "Clearing valuesHash, by hand or through Fleet's self-heal, ends the error and empties the live values. Everything is green until the next install, which deploys the chart's defaults.",
    repair: `${REPAIR_ORDER} \`--allow redeploy\` then installs the release again.`,
  },
  {
    code: "live-values-stale",
    severity: "error",
    object: "BundleDeployment",
    summary: "Its hash is valid, over live values that are not its deploymentID's.",
    details:
      "An old Secret was put back after a new commit, or the hash was made to fit a wrong Secret. The agent installs those values, and reports success.",
    repair: `${REPAIR_ORDER} \`--allow redeploy\` then installs the release again.`,
  },
  {
    code: "release-values-differ",
    severity: "error; warning for values-from-changed",
    object: "BundleDeployment",
    summary: "Its cluster runs other values than the applied deployment means. Found with --downstream.",
    details:
      "The deployed release's values are compared with the proven live values, with `helm.valuesFrom` merged over them. The finding names the paths that differ, and `evidence.cause` says how it came about.",
    repair: "`--allow redeploy` installs the release again, where that helps.",
    causes: DIFFERENCE_CAUSES,
  },
  {
    code: "release-missing",
    severity: "error",
    object: "BundleDeployment",
    summary: "Fleet reports it as installed, and its Helm release is gone. Found with --downstream.",
    details:
      "Someone ran `helm uninstall`, or deleted its records. If the agent sees one of its objects go, it installs the release again within seconds. It does not notice when only the records are gone, or when the objects went while it was not watching.",
    repair:
      "`--allow redeploy` installs it again. After `--keep-history`, first remove the history as the finding shows.",
  },
  {
    code: "release-stuck",
    severity: "error",
    object: "BundleDeployment",
    summary: "Its release's newest revision stays pending, failed or uninstalling. Found with --downstream.",
    details:
      "It counts after --stuck-after, or the Bundle's helm.timeoutSeconds if that is longer. Where the agent reports an error itself, it is a `rollout-stalled` instead.",
    repair:
      "After an upgrade that was cut off, `--allow redeploy` has the agent roll back and install again. Otherwise roll back to the last good revision with `helm rollback`.",
  },
  {
    code: "release-unverified",
    severity: "info",
    object: "BundleDeployment",
    summary: "Its lost or stale values were repaired, and nobody has looked at the release since.",
    details:
      "The agent may have installed the wrong values meanwhile. The repair leaves this note in an annotation. A new deploymentID ends it too.",
    repair:
      "`heal --downstream` verifies the release and clears the note. `--allow redeploy` installs it again.",
  },
  {
    code: "regeneration-pending",
    severity: "warning",
    object: "BundleDeployment",
    summary: "It still has the marker ID of a regenerate.",
    details:
      "The running release stays as it is, and the agent can install nothing until Fleet promotes fresh values. The finding says what Fleet waits for.",
    repair: "None, except a `nudge` where a heal was cut off before it woke the Bundle.",
    untested: "The repair is tested on an API server, with a stand-in for the controller.",
  },
  {
    code: "options-secret-orphaned",
    severity: "warning",
    object: "Secret",
    summary: "An options Secret's owner is gone, or has another UID.",
    details:
      "Typical after a restore from backup. The garbage collector may delete a Secret that a live deployment still needs.",
    repair:
      "`reown` if its values match the deploymentID. `--allow delete-orphan` deletes one that no hash refers to.",
  },
  {
    code: "bundle-values-missing",
    severity: "error",
    object: "Bundle",
    summary: "Its values Secret is gone.",
    details: "Fleet stops the Bundle without a word in its status.",
    repair:
      "`restore` writes data that reproduces the Bundle's hash. Otherwise `--allow force-sync` has Fleet apply the repository again, which redeploys all of its Bundles.",
  },
  {
    code: "bundle-values-mismatch",
    severity: "error",
    object: "Bundle",
    summary: "Its values Secret does not hash to its valuesHash.",
    details:
      "The Secret was altered, or `fleet apply` stopped after writing the Bundle. Fleet stops the Bundle without a word in its status.",
    repair: "As for bundle-values-missing.",
  },
  {
    code: "bundle-stuck-deleting",
    severity: "error",
    object: "Bundle",
    summary: "It is still being deleted after --stuck-after.",
    details:
      "The finding names the finalizer and the object at the root. Until the Bundle is gone, `fleet apply` refuses a Bundle of its name.",
    repair: "`--allow remove-finalizer` removes Fleet's own finalizer, and never while a deployment remains.",
  },
  {
    code: "bundle-name-clash",
    severity: "error",
    object: "HelmOp",
    summary: "A Git Bundle has its name.",
    details: "The HelmOp deploys nothing. Its status says Accepted=False, and Ready=True.",
    repair: "Create the HelmOp again under another name.",
  },
  {
    code: "resource-overlap",
    severity: "warning",
    object: "BundleDeployment",
    summary: "Two deployments of one cluster claim the same object.",
    details:
      "Helm refuses the second. With takeOwnership both are green, and removing either deletes the object.",
    repair:
      "In the Bundle that gives the object up, commit the annotation `helm.sh/resource-policy: keep` on it, or `keepResources: true` if the whole Bundle is to go. Once every cluster has installed that, remove it there, and set `helm.takeOwnership` in the other Bundle.",
  },
  {
    code: "labels-out-of-sync",
    severity: "warning",
    object: "BundleDeployment",
    summary: "Its labels are not its Bundle's, though Fleet has had time.",
    details: "Selectors, such as those of dependsOn, see the old labels.",
    repair: "`nudge` annotates the Bundle.",
  },
  {
    code: "deployment-not-ready",
    severity: "error if a workload has no available Pod, or Kubernetes has given up on it; otherwise warning",
    object: "BundleDeployment",
    summary: "It is installed, and its resources have not been ready for --stuck-after.",
    details:
      "With --downstream, and on the Cluster local, the finding follows each workload to its containers, and has one of the causes below. It counts at once when a progress deadline has passed or a Job has failed. Where others wait for the deployment, it is a `rollout-stalled` instead.",
    repair:
      "Run diagnose with --downstream, which names the cause and its cure. A commit that corrects the workload is installed by itself.",
    causes: READINESS_CAUSES,
  },
  {
    code: "values-not-rendered",
    severity: "info",
    object: "BundleDeployment",
    summary: "Its values still hold a template as plain text, because its cluster has no labels.",
    details:
      "Fleet renders the templates in the values only for a cluster that has a label. It never fills in environment variables.",
    repair:
      "Give the cluster any label. If the text is meant for the application, set `helm.disablePreProcess`.",
  },
  {
    code: "file-not-deployed",
    severity: "info",
    object: "Bundle",
    summary: "It holds Kubernetes manifests beside a Helm chart, and the agent installs only the chart.",
    details: "A Bundle with a kustomization is not checked, because that can bring such files in.",
    repair: "Move the manifests into the chart's templates, or into a folder with a fleet.yaml of their own.",
  },
  {
    code: "deployment-modified",
    severity: "warning",
    object: "BundleDeployment",
    summary: "Its resources have differed from the release for --stuck-after.",
    details:
      "The finding names the resources and the paths, and never the values. With --downstream it names who set the fields. With drift correction on, the correction fails or is undone each time.",
    repair:
      "To bring a missing object back, run `heal --allow redeploy`. To undo an edit, turn on `correctDrift`. To allow it, add a `comparePatches` block for just those paths. For a Job that its TTL removed, add `op: ignore`. For an object that the release no longer has, take Fleet's label off it.",
  },
  {
    code: "agent-offline",
    severity: "warning",
    object: "Cluster",
    summary: "Its agent has stopped checking in, and nothing waits on it yet.",
    details:
      "An agent is offline once its check-in is late by a third of Fleet's agentCheckinInterval, and at least a minute. Where a deployment waits on it, it is a `rollout-stalled` instead.",
    repair: STALL_CAUSES["agent-offline"].cure,
  },
  {
    code: "controller-down",
    severity: "error",
    object: "Lease",
    summary:
      "Fleet's controller for a shard has not renewed its Lease for --stuck-after, so no change can roll out.",
    details:
      "There is one finding for each shard, whether or not a commit waits. A Bundle that has work waiting, and a GitRepo or HelmOp whose own controller has stopped, is a `rollout-stalled` with the cause `no-controller`. Nothing is reported if the Lease cannot be read.",
    repair: "Read the controller's log, and restart its Deployment. No release is touched.",
  },
  {
    code: "no-cluster-targeted",
    severity: "info",
    object: "Bundle",
    summary: "Its targets select no cluster.",
    details: "Nothing is deployed, and Fleet calls the Bundle Ready. The finding names the targets.",
    repair: "Correct the targets, or label the clusters.",
  },
  {
    code: "customization-shadowed",
    severity: "info",
    object: "Bundle",
    summary: "A customization selects clusters, and an earlier one takes them all.",
    details:
      "Fleet gives a cluster only the first entry of targetCustomizations that selects it. An unused entry that selects every cluster is taken for a default, and is not reported.",
    repair:
      "From Fleet v0.16, set `targetCustomizationMode: AllMatches`. Before that, reorder or merge the entries.",
  },
  {
    code: "long-pause",
    severity: "info",
    object: "Bundle or Cluster",
    summary: "It has been paused for more than a day.",
    details:
      "Fleet does not record when a pause began, so the age is that of the last change, or of the first that was held back.",
    repair: "Set `paused` to false, on the GitRepo, HelmOp, ManagedChart or fleet.yaml that sets it.",
  },
  {
    code: "gitrepo-bundle-missing",
    severity: "error if it has no Bundle at all, else warning",
    object: "GitRepo",
    summary: "One of its paths has no Bundle, though its job has not failed.",
    details:
      "Deleting a Bundle uninstalls it, and Fleet makes it again only at the next commit. A Bundle is matched to its path by name, so one that is missing beside others goes unseen where a path has several, or a fleet.yaml sets `name`.",
    repair: "`--allow force-sync` has Fleet make it again.",
  },
  {
    code: "release-name-too-long",
    severity: "warning",
    object: "BundleDeployment",
    summary:
      "Its name is too long for a Helm release, or has a dot or a double dash, and this release of Fleet keeps uninstalling it.",
    details:
      "Before v0.15.6, and in v0.16.0, the agent's clean-up does not recognise a release that Fleet had to rename, and removes the release as a leftover.",
    repair: "Upgrade Fleet, or set helm.releaseName as the finding shows.",
  },
  {
    code: "rollout-stalled",
    severity: "error",
    object: "Cluster, Bundle, BundleDeployment, GitRepo or HelmOp",
    summary: "Something has kept a rollout waiting for longer than --stuck-after, or will for good.",
    details:
      "It is reported once, on the object at the root, with what waits on it. `evidence.cause` names the cause. An error that waiting cannot cure counts at once. A pause or a schedule is no fault.",
    repair: "It depends on the cause.",
    causes: STALL_CAUSES,
  },
];
