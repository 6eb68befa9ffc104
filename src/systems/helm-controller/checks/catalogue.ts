import type { CatalogueEntry } from "#analysis/finding.ts";
import { JOB_CAUSES, THRASH_CAUSES } from "./causes.ts";
import { CURED_IN } from "./cures.ts";

export const CATALOGUE: CatalogueEntry[] = [
  {
    code: "helm-job-thrash",
    severity: "error while it goes on, info once settled",
    object: "HelmChart",
    summary: "The chart's Job is deleted and made again, over and over.",
    details:
      "The Job was replaced twice or more with no edit to explain it, or five times for any reason, each within two minutes of the last. Helm may be interrupted, and with failurePolicy: reinstall the next Job then uninstalls the release. Comparing Jobs field by field takes --observe, watch mode or several dumps.",
    repair: "It depends on the cause.",
    causes: THRASH_CAUSES,
  },
  {
    code: "helm-stringdata-risk",
    severity: "warning",
    object: "HelmChart",
    summary: "An old controller and two or more values keys: the hash will flip.",
    details:
      "Up to v0.15.5, helm-controller hashes the keys of the values object in random order. Each pass that " +
      `draws another order deletes the Job, which starts more passes. Fixed in ${CURED_IN}.`,
    repair:
      "Upgrade helm-controller. Until then, get down to one key: merge the HelmChart's values into its HelmChartConfig, and move `repoCA` into a ConfigMap.",
  },
  {
    code: "helm-job-failed",
    severity: "error",
    object: "HelmChart",
    summary: "The chart's Job has failed.",
    details:
      "The Job has used up its retries. What the next Job does with a failed release depends on failurePolicy: reinstall, the default, uninstalls it first. A HelmChartConfig's policy overrides the chart's.",
    repair:
      "Find the cause in the Job's log. Correcting the chart starts a new Job, and so does deleting this one.",
  },
  {
    code: "helm-job-stuck",
    severity: "error",
    object: "HelmChart",
    summary: "The chart's Job has not finished within --stuck-after.",
    details:
      "A Job has 1,000 retries, so a broken one seldom fails: its Pod restarts, or never starts. A Pod that is simply running gets the chart's spec.timeout, if that is longer.",
    repair: "It depends on the cause.",
    causes: JOB_CAUSES,
  },
  {
    code: "helm-release-stuck",
    severity: "error",
    object: "HelmChart",
    summary: "The newest revision of the chart's release stays pending, failed or uninstalling.",
    details:
      "The finding says what the next Job will do. Under failurePolicy: reinstall it uninstalls a failed release first, which for a bootstrap chart can take the network down.",
    repair:
      "First set `failurePolicy` to `abort`, which rules out an uninstall. Then go back to the last good revision with `helm rollback`.",
  },
  {
    code: "helm-release-missing",
    severity: "error",
    object: "HelmChart",
    summary: "The chart's Job is complete, and its release is gone.",
    details:
      "Someone ran `helm uninstall`. If the chart holds another chart's CRDs, as its name ending in -crd says, that one's Job then crashes, and the finding names it.",
    repair:
      "rerun, with --allow rerun, changes the complete Job's backoffLimit. The controller then replaces the Job, and Helm runs again.",
  },
  {
    code: "helm-values-invalid",
    severity: "error",
    object: "HelmChart",
    summary: "One of the chart's sources of values is not a YAML map.",
    details: "The finding names the source and the line. Helm stops before it changes anything.",
    repair: "Correct the source.",
  },
  {
    code: "helm-config-emptied",
    severity: "info",
    object: "HelmChart",
    summary: "Its HelmChartConfig has been changed since it was made, and now sets no values.",
    details:
      "Rancher writes a HelmChartConfig for each entry of a cluster's chartValues, also for an empty one, and that replaces one that you made. The earlier values are not read, so this is a hint and not proof.",
    repair: "Put the values back. If Rancher writes the config, put them into the cluster's chartValues.",
    untested: "Rancher has not been run.",
  },
  {
    code: "helm-values-dotted-key",
    severity: "info",
    object: "HelmChart",
    summary: "The values have a top-level key with a dot.",
    details: "Dots nest only in --set and spec.set. A few charts do read such a key, as grafana.ini.",
    repair: "Write the key as nested maps.",
  },
  {
    code: "helm-chart-stuck-deleting",
    severity: "error",
    object: "HelmChart",
    summary: "The chart is still being deleted after --stuck-after.",
    details: "The controller's finalizer stays until a Job has uninstalled the release.",
    repair:
      "Put right what keeps the Job from uninstalling. The finding also gives the patch that removes the finalizer, which leaves the release installed.",
  },
  {
    code: "helm-values-stale-key",
    severity: "error where Helm reads it, else info",
    object: "HelmChart",
    summary: "The values Secret holds a key whose source is gone.",
    details:
      "A controller that writes through stringData cannot remove a key, and none removes a key that someone else added. Before v0.16.7 the Job gives Helm every .yaml key, so deleted values go on being applied.",
    repair: "remove-stale-key deletes the key. No Job starts; the release changes when Helm next runs.",
  },
  {
    code: "helm-values-secret-drift",
    severity: "error",
    object: "HelmChart",
    summary: "The values Secret is gone, or differs from its sources.",
    details:
      "The controller hashes the chart and its config, not the Secret that Helm reads, and does not react when that Secret changes. From v0.16.20 and v0.17.0 not even a restart restores it.",
    repair: "restore writes the expected keys from the HelmChart and its HelmChartConfig. No Job starts.",
  },
  {
    code: "helm-config-hash-mismatch",
    severity: "error",
    object: "HelmChart",
    summary: "The Job's configHash is not that of today's sources.",
    details:
      "The chart, its config or a Secret in valuesSecrets has changed, and the controller has not replaced the Job. Where an input of the hash cannot be reproduced, the verdict is unknown and there is no finding.",
    repair: "rerun, with --allow rerun, annotates the HelmChart. A running controller then runs Helm again.",
  },
];
