import type { CatalogueEntry } from "#analysis/finding.ts";
import { READINESS_CAUSES } from "./readiness-causes.ts";
import { DIFFERENCE_CAUSES } from "./release-causes.ts";
import { STALL_CAUSES } from "./stalls/causes.ts";

const RESTORE =
  "The repair `restore` writes back a copy of the values that is proven to fit the deploymentID. If there is no such copy, the repair `regenerate` has Fleet render the values again. If the Bundle has rollout limits, that needs `--allow regenerate`.";

const RESTORE_AND_REDEPLOY: string = `Run \`heal\`. ${RESTORE} If the wrong values are installed already, add \`--allow redeploy\`, which installs the release again.`;

const RESTORE_BUNDLE =
  "Run `heal`. The repair `restore` writes back a copy of the values that fits the Bundle's hash. If there is no such copy, run `heal --allow force-sync`. Fleet then applies the repository again, which redeploys all of its Bundles.";

export const CATALOGUE: CatalogueEntry[] = [
  {
    code: "options-hash-mismatch",
    severity: "error",
    object: "BundleDeployment",
    summary: "The Secret that holds a deployment's values does not fit the deployment's valuesHash.",
    details:
      "Someone changed this options Secret, or one of the two writes of Fleet's controller failed. Fleet then stops the whole Bundle, for all of its clusters. Before v0.15.3 the Bundle stays stopped. Later releases clear the hash, which leads to live-values-lost.",
    repair: `Run \`heal\`. If the live values are still right, the repair \`rehash\` keeps them and corrects the hash. Otherwise the values must come back. ${RESTORE}`,
  },
  {
    code: "options-secret-missing",
    severity: "error",
    object: "BundleDeployment",
    summary: "The Secret that holds a deployment's values is gone, though the deployment has a valuesHash.",
    details:
      "Fleet never makes this options Secret again. From v0.14.4, only this deployment waits, and the Bundle can still look Ready. Before that, the whole Bundle stops. Do not put an old copy of the Secret back: if there has been a commit since, Fleet would install the old values under the new deploymentID.",
    repair: `Run \`heal\`. ${RESTORE}`,
  },
  {
    code: "live-values-lost",
    severity: "error",
    object: "BundleDeployment",
    summary: "A deployment has lost its values, so its next install would use the chart's defaults.",
    details:
      "The deployment's live values are empty, though its deploymentID was made with values. This happens when valuesHash is cleared, by hand or by Fleet's self-heal. That ends the hash error, but it also empties the live values. Fleet shows no error afterwards.",
    repair: RESTORE_AND_REDEPLOY,
  },
  {
    code: "live-values-stale",
    severity: "error",
    object: "BundleDeployment",
    summary:
      "A deployment holds other values than those that its deploymentID was made with, and Fleet does not notice.",
    details:
      "Someone put an old options Secret back after a new commit, or changed valuesHash to fit a wrong Secret. The hash is then valid, so the agent installs the wrong values and reports success.",
    repair: RESTORE_AND_REDEPLOY,
  },
  {
    code: "release-values-differ",
    severity: "error, except for the cause values-from-changed, which is a warning",
    object: "BundleDeployment",
    summary:
      "The Helm release on a cluster runs other values than Fleet meant to install. Only --downstream finds this.",
    details:
      "fleetdoctor takes the deployment's proven live values, merges `helm.valuesFrom` over them, and compares the result with the values of the deployed release. The finding names the paths that differ, and `evidence.cause` says how the difference came about.",
    repair:
      "For most causes, run `heal --downstream --allow redeploy`, which installs the release again. Each cause has the details.",
    causes: DIFFERENCE_CAUSES,
  },
  {
    code: "release-missing",
    severity: "error",
    object: "BundleDeployment",
    summary:
      "Fleet reports a deployment as installed, but its Helm release is gone. Only --downstream finds this.",
    details:
      "Someone ran `helm uninstall`, or deleted Helm's records of the release. Usually the agent sees an object disappear, and installs the release again within seconds. It does not notice if only the records are gone, or if the objects were deleted while the agent was not watching.",
    repair:
      "Run `heal --downstream --allow redeploy`, which installs the release again. If it was uninstalled with `--keep-history`, first remove that history with the `helm uninstall` command that the finding prints.",
  },
  {
    code: "release-stuck",
    severity: "error",
    object: "BundleDeployment",
    summary:
      "The newest revision of a Helm release stays pending, failed or uninstalling. Only --downstream finds this.",
    details:
      "This counts as a fault after --stuck-after, or after the Bundle's helm.timeoutSeconds if that is longer. If the agent itself reports an error, the finding is `rollout-stalled` instead.",
    repair:
      "If an upgrade was cut off, run `heal --downstream --allow redeploy`. The agent then rolls back and installs again. If an uninstall was cut off, finish it with `helm uninstall`, which deletes the release's objects and their data, and then redeploy. Otherwise go back to the last good revision with `helm rollback --server-side=false`.",
  },
  {
    code: "release-unverified",
    severity: "info",
    object: "BundleDeployment",
    summary:
      "A deployment's values have been repaired, and nobody has checked since then which values the release runs.",
    details:
      "The agent may have installed the wrong values before the repair. `heal` therefore leaves a note in an annotation of the deployment. The note also ends when the deployment gets a new deploymentID.",
    repair:
      "Run `heal --downstream`, which checks the release and clears the note if the values are right. Or run `heal --allow redeploy`, which installs the release again without a check.",
  },
  {
    code: "regeneration-pending",
    severity: "warning",
    object: "BundleDeployment",
    summary: "A repair has asked Fleet to render a deployment's values again, and Fleet has not done so yet.",
    details:
      "The repair `regenerate` gives the deployment a marker in place of its deploymentID. The running release stays as it is, but the agent can install nothing until Fleet hands out fresh values. The finding says what Fleet waits for.",
    repair:
      "Usually you only need to wait. If `heal` was cut off before it woke the Bundle, run it again. The repair `nudge` then annotates the Bundle.",
    untested: "The repair is tested on an API server, with a stand-in for the controller.",
  },
  {
    code: "options-secret-orphaned",
    severity: "warning",
    object: "Secret",
    summary: "The deployment that owns an options Secret is gone, or has been made again with another UID.",
    details:
      "This is typical after a restore from a backup. Kubernetes' garbage collector may then delete a Secret that a deployment still needs.",
    repair:
      "Run `heal`. If the Secret's values fit the deploymentID, the repair `reown` makes the present deployment its owner. If no deployment's hash refers to the Secret, `heal --allow delete-orphan` deletes it.",
  },
  {
    code: "bundle-values-missing",
    severity: "error",
    object: "Bundle",
    summary: "The Secret that holds a Bundle's values is gone.",
    details: "Fleet rolls out nothing more for this Bundle, and the Bundle's status does not say so.",
    repair: RESTORE_BUNDLE,
  },
  {
    code: "bundle-values-mismatch",
    severity: "error",
    object: "Bundle",
    summary: "The Secret that holds a Bundle's values does not fit the Bundle's valuesHash.",
    details:
      "Someone changed the Secret, or `fleet apply` stopped after it wrote the Bundle. Fleet rolls out nothing more for this Bundle, and the Bundle's status does not say so.",
    repair: RESTORE_BUNDLE,
  },
  {
    code: "bundle-stuck-deleting",
    severity: "error",
    object: "Bundle",
    summary: "A Bundle is still being deleted after --stuck-after.",
    details:
      "The finding names the finalizer that holds the deletion up, and the object that has it. Until the Bundle is gone, `fleet apply` refuses a new Bundle of the same name.",
    repair:
      "If none of the Bundle's deployments remains, run `heal --allow remove-finalizer`, which removes Fleet's own finalizer. If the finalizer belongs to another controller that is gone for good, remove it with the patch that the finding prints.",
  },
  {
    code: "bundle-name-clash",
    severity: "error",
    object: "HelmOp",
    summary: "A HelmOp has the same name as a Bundle that comes from Git.",
    details: "The HelmOp deploys nothing. Its status says Accepted=False, but also Ready=True.",
    repair: "Create the HelmOp again under another name.",
  },
  {
    code: "resource-overlap",
    severity: "warning",
    object: "BundleDeployment",
    summary: "Two Bundles install the same object on one cluster.",
    details:
      "Helm refuses to install the second one. If `takeOwnership` is set, both look healthy, but removing either Bundle deletes the object.",
    repair:
      "Choose the Bundle that keeps the object. In the other Bundle, add the annotation `helm.sh/resource-policy: keep` to the object and commit that. If that whole Bundle is to go, set `keepResources: true` instead. Wait until every cluster has installed this commit. Then remove the object from that Bundle, and set `helm.takeOwnership` in the Bundle that keeps it.",
  },
  {
    code: "labels-out-of-sync",
    severity: "warning",
    object: "BundleDeployment",
    summary: "A deployment's labels differ from its Bundle's, though Fleet has had time to copy them.",
    details: "Selectors, such as those in dependsOn, still see the old labels.",
    repair: "Run `heal`. The repair `nudge` annotates the Bundle, so that Fleet reconciles it again.",
  },
  {
    code: "deployment-not-ready",
    severity:
      "error if a workload has no available Pod, or if Kubernetes has given up on it; otherwise warning",
    object: "BundleDeployment",
    summary: "A deployment is installed, but its resources have not been ready for --stuck-after.",
    details:
      "With --downstream, fleetdoctor follows each workload to its containers, and names the cause. For the Cluster `local` it does that without the flag. The finding counts at once if a progress deadline has passed or a Job has failed. If other deployments wait for this one, the finding is `rollout-stalled` instead.",
    repair:
      "Run `diagnose --downstream`, which names the cause and its cure. If you commit a correction of the workload, Fleet installs it by itself.",
    causes: READINESS_CAUSES,
  },
  {
    code: "values-not-rendered",
    severity: "info",
    object: "BundleDeployment",
    summary: "A deployment's values still hold a template as plain text, because its cluster has no labels.",
    details:
      "Fleet renders the templates in the values only for a cluster that has at least one label. It never fills in environment variables.",
    repair:
      "Give the cluster any label. If the text is meant for the application and not for Fleet, set `helm.disablePreProcess` instead.",
  },
  {
    code: "file-not-deployed",
    severity: "info",
    object: "Bundle",
    summary:
      "A Bundle holds Kubernetes manifests beside a Helm chart, and the agent installs only the chart.",
    details:
      "The objects in those manifests reach no cluster. fleetdoctor does not check a Bundle that has a kustomization, because a kustomization can bring such files in.",
    repair: "Move the manifests into the chart's templates, or into a folder with a fleet.yaml of their own.",
  },
  {
    code: "deployment-modified",
    severity: "warning",
    object: "BundleDeployment",
    summary: "A deployment's objects on the cluster have differed from its release for --stuck-after.",
    details:
      "The finding names the objects and the paths that differ, but never the values. With --downstream it also says who set those fields. If drift correction is on, the finding means that each correction fails or is undone.",
    repair:
      "To undo an edit, turn on `correctDrift`. To allow an edit, add a `comparePatches` block for just those paths. To bring a missing object back, run `heal --allow redeploy`. If Kubernetes removed a finished Job after its TTL, add a `comparePatches` entry with `op: ignore`. To keep an object that is no longer in the release, take Fleet's label off it.",
  },
  {
    code: "agent-offline",
    severity: "warning",
    object: "Cluster",
    summary: "A cluster's agent has stopped checking in, and no deployment waits for it yet.",
    details:
      "An agent counts as offline once its check-in is late by a third of Fleet's agentCheckinInterval, and by at least a minute. If a deployment waits for the agent, the finding is `rollout-stalled` instead.",
    repair: STALL_CAUSES["agent-offline"].cure,
  },
  {
    code: "controller-down",
    severity: "error",
    object: "Lease",
    summary:
      "One of Fleet's controllers has not renewed its Lease for --stuck-after, so no change can roll out.",
    details:
      "There is one finding for each shard, even if no commit is waiting. A Bundle that has work waiting gets a `rollout-stalled` with the cause `no-controller`. So does a GitRepo or a HelmOp whose own controller has stopped. If fleetdoctor cannot read the Lease, it reports no such finding.",
    repair: "Read the controller's log, and restart its Deployment. The restart touches no release.",
  },
  {
    code: "no-cluster-targeted",
    severity: "info",
    object: "Bundle",
    summary: "A Bundle's targets select no cluster.",
    details: "Fleet deploys nothing, and still calls the Bundle Ready. The finding names the targets.",
    repair: "Correct the targets, or label the clusters.",
  },
  {
    code: "customization-shadowed",
    severity: "info",
    object: "Bundle",
    summary:
      "An entry of targetCustomizations is never used, because earlier entries select all of its clusters.",
    details:
      "Fleet gives a cluster only the first entry that selects it. An unused entry that selects every cluster is not reported, because it is probably meant as a default.",
    repair:
      "From Fleet v0.16, set `targetCustomizationMode: AllMatches`. With an older Fleet, change the order of the entries, or merge them.",
  },
  {
    code: "long-pause",
    severity: "info",
    object: "Bundle or Cluster",
    summary: "A Bundle or a Cluster has been paused for more than a day.",
    details:
      "The pause may have been forgotten. Fleet does not record when a pause began. The age is therefore that of the object's last change, or of the first change that the pause held back.",
    repair:
      "Set `paused` to false where it was set: on the Cluster, the GitRepo, the HelmOp or the ManagedChart, or in fleet.yaml.",
  },
  {
    code: "gitrepo-bundle-missing",
    severity: "error if the GitRepo has no Bundle at all; otherwise warning",
    object: "GitRepo",
    summary: "One of a GitRepo's paths has no Bundle, though the GitRepo's job has not failed.",
    details:
      "Usually someone has deleted the Bundle. That uninstalls it, and Fleet makes it again only at the next commit. fleetdoctor matches Bundles to paths by name. It can therefore overlook a missing Bundle if one path has several Bundles, or if a fleet.yaml sets `name`.",
    repair: "Run `heal --allow force-sync`. Fleet then applies the repository again, and makes the Bundle.",
  },
  {
    code: "release-name-too-long",
    severity: "warning",
    object: "BundleDeployment",
    summary:
      "Fleet keeps uninstalling a release, because the Bundle's name is too long for Helm, or has a dot or a double dash.",
    details:
      "Fleet gives such a release another name. Before v0.15.6, and in v0.16.0, the agent's clean-up does not recognise that name, and removes the release as a leftover.",
    repair:
      "Upgrade Fleet to v0.15.6, v0.16.1 or later. Or set `helm.releaseName` to the name that the release has now, which the finding prints.",
  },
  {
    code: "rollout-stalled",
    severity: "error",
    object: "Cluster, Bundle, BundleDeployment, GitRepo or HelmOp",
    summary:
      "A rollout has waited for longer than --stuck-after, or has met an error that waiting cannot cure.",
    details:
      "The finding is reported once, on the object where the trouble starts, and lists what waits for that object. `evidence.cause` names the cause. An error that waiting cannot cure counts at once. A pause or a schedule is not a fault.",
    repair: "Each cause has its own cure.",
    causes: STALL_CAUSES,
  },
];
