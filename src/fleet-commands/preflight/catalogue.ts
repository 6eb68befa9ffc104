// These are the codes of a plan's problems. `explain` prints them.

const IF_CERTAIN = "error where it is certain to fail; otherwise warning";
const IF_TOUCHED = "warning if the change touches the file; otherwise info";

type Entry = { severity: string; summary: string; cure: string };

export const PLAN_PROBLEMS = {
  "apply-failed": {
    severity: "error",
    summary: "fleet apply stops on an error, so the GitRepo's job would write no Bundle.",
    cure: "Correct the file that the error names. For a chart that wants a login, set HELM_USERNAME and HELM_PASSWORD.",
  },
  "unknown-key": {
    severity: IF_TOUCHED,
    summary:
      "A fleet.yaml has a key that Fleet does not know. Fleet ignores such a key, and gives no warning.",
    cure: "Correct the key's spelling or its indentation.",
  },
  "path-missing": {
    severity: IF_TOUCHED,
    summary: "A fleet.yaml names a values file, a Kustomize folder or an overlay that does not exist.",
    cure: "Add the file, or correct the path. A path is relative to the Bundle's folder.",
  },
  "file-not-deployed": {
    severity: IF_TOUCHED,
    summary: "The Bundle has manifests beside a Helm chart, and the agent installs only the chart.",
    cure: "Move the manifests into the chart's templates, or into a folder with a fleet.yaml of their own.",
  },
  "template-error": {
    severity: "error",
    summary:
      "A template in the values fails for at least one cluster, so Fleet would change no cluster at all.",
    cure: "Correct the template, or give those clusters the label or value that it reads.",
  },
  "invalid-bundle": {
    severity: "error",
    summary: "A selector or a rollout limit of the Bundle is not valid, so Fleet would stop on it.",
    cure: "Correct the selector or the limit in fleet.yaml.",
  },
  "policy-violation": {
    severity: "error",
    summary: "A Policy or a GitRepoRestriction of the workspace refuses one of the settings.",
    cure: "Use a value that is allowed, or ask the workspace's administrator to allow yours.",
  },
  "dependency-missing": {
    severity: "error",
    summary: "The Bundle depends on another Bundle that does not go to the same clusters.",
    cure: "Correct dependsOn, or send the other Bundle to those clusters too.",
  },
  "dependency-cycle": {
    severity: "error",
    summary: "Bundles depend on each other in a circle, so none of them would be installed.",
    cure: "Take one of the entries out of dependsOn.",
  },
  "render-failed": {
    severity: "error",
    summary: "The chart or the manifests do not render, so the agent would install nothing.",
    cure: "Correct the file or the value that the error names. --show-messages prints the whole error.",
  },
  "cluster-scoped": {
    severity: "error",
    summary:
      "The release has a cluster-scoped object, which the agent refuses where a target namespace is set.",
    cure: "Use defaultNamespace in the place of namespace, or of the GitRepo's targetNamespace.",
  },
  "kind-not-served": {
    severity: "error",
    summary: "The cluster does not serve the kind or the API version of an object.",
    cure: "Install the CRD with a Bundle that this one depends on, or use a version that is served.",
  },
  "not-owned": {
    severity: IF_CERTAIN,
    summary:
      "An object exists already, and belongs to something other than this release. A first install would fail on it, and an upgrade would take it over.",
    cure: "Take the object out of one of the two releases, or set helm.takeOwnership.",
  },
  "object-refused": {
    severity: "error",
    summary: "The cluster's API server refuses an object in a dry run.",
    cure: "Correct the field that the error names. --show-messages prints the whole error.",
  },
  "immutable-field": {
    severity: IF_CERTAIN,
    summary: "The change touches a field that cannot be changed once the object exists.",
    cure: "Leave the field as it is, or give the object another name. A new volume claim starts empty.",
  },
  "still-failing": {
    severity: IF_CERTAIN,
    summary:
      "The last commit could not be installed, and this one does not change the object that the cluster refused.",
    cure: "Correct that object too, or revert the commit that changed it.",
  },
  "release-changed": {
    severity: IF_CERTAIN,
    summary:
      "The release gets another name or namespace, so Fleet installs a second one and later removes the first.",
    cure: "Keep helm.releaseName and the namespace as they are, or set helm.takeOwnership.",
  },
  "bundle-moved": {
    severity: "warning",
    summary:
      "A moved or renamed path gives its Bundle another name, so the objects are deleted and made anew.",
    cure: "Set name in the new fleet.yaml to the old Bundle's name.",
  },
  "object-deleted": {
    severity: "warning",
    summary: "The change deletes a volume claim, a Namespace or a CRD, and all that it holds.",
    cure: "If you do not mean to delete the object, keep it in the release.",
  },
  "object-kept": {
    severity: "warning",
    summary:
      "An object leaves the release and stays on the cluster, so Fleet would call the deployment modified.",
    cure: "Delete the object by hand after the upgrade, or keep it in the release.",
  },
  "secret-replaced": {
    severity: "warning",
    summary: "The chart makes a new random value for a Secret at each upgrade.",
    cure: "Set that value yourself, or name an existing Secret in the chart's values.",
  },
  "partition-removed": {
    severity: "warning",
    summary: "The rolloutStrategy loses a partition, such as the canary.",
    cure: "If you do not mean to remove the partition, check the spelling of the keys in fleet.yaml.",
  },
  "field-conflict": {
    severity: "warning",
    summary: "Someone has changed a field on the cluster, and the agent's next upgrade would fail on that.",
    cure: "Run diagnose on the Bundle. It prints the `helm rollback` command that gives the field back to the release.",
  },
  "random-values": {
    severity: "warning",
    summary:
      "The values call a function whose result changes, so the release would be installed again and again.",
    cure: "Put a fixed value there, or read it from a Secret with helm.valuesFrom.",
  },
  "bundle-frozen": {
    severity: "warning",
    summary: "Fleet has stopped the Bundle on a broken options Secret, so the commit would wait.",
    cure: "Run heal on the Bundle.",
  },
  "cannot-tell": {
    severity: "warning",
    summary: "A part of the plan depends on something that was not read, or that only the cluster knows.",
    cure: "Grant the right or supply the file that the message names, or plan with --downstream.",
  },
  "repo-pinned": {
    severity: "info",
    summary: "The GitRepo is pinned to a revision, so a merge changes nothing yet.",
    cure: "Set spec.revision to the new commit when the change should roll out.",
  },
  "agent-offline": {
    severity: "info",
    summary: "The agents of some clusters are offline, so the change waits until they are back.",
    cure: "Run diagnose on those clusters.",
  },
  "customization-unmatched": {
    severity: "info",
    summary: "One entry of targetCustomizations matches no cluster.",
    cure: "Correct the entry's selector, or remove the entry.",
  },
} satisfies Record<string, Entry>;

export type ProblemCode = keyof typeof PLAN_PROBLEMS;
