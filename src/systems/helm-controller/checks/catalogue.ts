import type { CatalogueEntry } from "#analysis/finding.ts";
import { JOB_CAUSES, THRASH_CAUSES } from "./causes.ts";
import { CURED_IN } from "./cures.ts";

export const CATALOGUE: CatalogueEntry[] = [
  {
    code: "helm-job-thrash",
    severity: "error while it goes on; info once it has settled",
    object: "HelmChart",
    summary: "A HelmChart's Job is deleted and made again, over and over.",
    details:
      "This is reported if the Job was replaced at least twice with no edit to explain it, or five times for any reason. Each replacement must follow the last within two minutes. A replacement can interrupt Helm. With failurePolicy: reinstall, the next Job then uninstalls the release. To compare the Jobs field by field, fleetdoctor needs --observe, watch mode or several dumps.",
    repair: "Each cause has its own cure.",
    causes: THRASH_CAUSES,
  },
  {
    code: "helm-stringdata-risk",
    severity: "warning",
    object: "HelmChart",
    summary:
      "An old helm-controller may start to replace a HelmChart's Job again and again, because the chart's values have two or more keys.",
    details: `Up to v0.15.5, helm-controller hashes the keys of the Secret or ConfigMap with the values in random order. Each new order gives a new hash, so the controller deletes the Job, and that makes it compute the hash again. This is fixed in ${CURED_IN}.`,
    repair:
      "Upgrade helm-controller. Until then, leave only one key: merge the HelmChart's values into its HelmChartConfig, and move `repoCA` into a ConfigMap.",
  },
  {
    code: "helm-job-failed",
    severity: "error",
    object: "HelmChart",
    summary: "A HelmChart's Job has failed.",
    details:
      "The Job has used up its retries. If the release has failed too, failurePolicy decides what the next Job does. The default, reinstall, uninstalls the release first. The policy of a HelmChartConfig overrides that of the HelmChart.",
    repair:
      "Find the cause in the Job's log, and correct it. A change of the HelmChart starts a new Job. So does deleting the failed Job.",
  },
  {
    code: "helm-job-stuck",
    severity: "error",
    object: "HelmChart",
    summary: "A HelmChart's Job has not finished within --stuck-after.",
    details:
      "A Job has 1,000 retries, so a broken one seldom fails. Instead its Pod restarts again and again, or never starts. A Pod that runs without errors gets as long as the HelmChart's spec.timeout, if that is longer than --stuck-after.",
    repair: "Each cause has its own cure.",
    causes: JOB_CAUSES,
  },
  {
    code: "helm-release-stuck",
    severity: "error",
    object: "HelmChart",
    summary: "The newest revision of a HelmChart's release stays pending, failed or uninstalling.",
    details:
      "The finding says what the next Job will do. With failurePolicy: reinstall, that Job first uninstalls a failed release. For a bootstrap chart, that can take the cluster's network down.",
    repair:
      "First set `failurePolicy` to `abort`, which rules out an uninstall. Then go back to the last good revision with `helm rollback`.",
  },
  {
    code: "helm-release-missing",
    severity: "error",
    object: "HelmChart",
    summary: "A HelmChart's Job is complete, but its release is gone.",
    details:
      "Someone ran `helm uninstall`. A chart whose name ends in -crd holds the CRDs of another chart. That other chart's Job then crashes too, and the finding names it.",
    repair:
      "Run `heal --allow rerun`. The repair changes the backoffLimit of the complete Job. The controller then replaces the Job, and Helm runs again.",
  },
  {
    code: "helm-values-invalid",
    severity: "error",
    object: "HelmChart",
    summary: "One of the sources of a HelmChart's values is not a valid YAML map.",
    details: "The finding names the source and the line. Helm stops before it changes anything.",
    repair: "Correct the YAML in that source, and in the manifest that the source comes from.",
  },
  {
    code: "helm-config-emptied",
    severity: "info",
    object: "HelmChart",
    summary: "A HelmChartConfig has been changed, and now sets no values.",
    details:
      "Rancher writes a HelmChartConfig for each entry in a cluster's chartValues, even for an empty entry. That replaces a HelmChartConfig that you made yourself. fleetdoctor cannot see the earlier values, so this finding is a hint and not proof.",
    repair:
      "Put the values back. If Rancher writes the HelmChartConfig, put them into the cluster's chartValues instead.",
    untested: "No test runs Rancher.",
  },
  {
    code: "helm-values-dotted-key",
    severity: "info",
    object: "HelmChart",
    summary: "A HelmChart's values have a top-level key with a dot in it, which probably has no effect.",
    details:
      "A dot means nesting only in --set and in spec.set. In YAML values it is part of the key's name. A few charts do read such a key, for example grafana.ini.",
    repair: "Write the key as nested maps.",
  },
  {
    code: "helm-chart-stuck-deleting",
    severity: "error",
    object: "HelmChart",
    summary: "A HelmChart is still being deleted after --stuck-after.",
    details: "The controller's finalizer stays until a Job has uninstalled the release.",
    repair:
      "Find out why the Job cannot uninstall the release, and correct that. Or remove the finalizer with the patch that the finding prints, which leaves the release installed.",
  },
  {
    code: "helm-values-stale-key",
    severity: "error if Helm reads the key; otherwise info",
    object: "HelmChart",
    summary: "The Secret with a HelmChart's values still holds a key whose source is gone.",
    details:
      "An old controller writes the Secret through stringData, and so cannot remove a key. No controller removes a key that someone else added. Before v0.16.7 the Job gives Helm every key that ends in .yaml, so Helm goes on applying values that you have deleted.",
    repair:
      "Run `heal`. The repair `remove-stale-key` deletes the key. That starts no Job, so the release changes only when Helm next runs.",
  },
  {
    code: "helm-values-secret-drift",
    severity: "error",
    object: "HelmChart",
    summary: "The Secret with a HelmChart's values is gone, or differs from its sources.",
    details:
      "Helm reads this Secret, but the controller hashes only the HelmChart and its HelmChartConfig. It therefore does not react when the Secret changes. From v0.16.20 and v0.17.0, not even a restart of the controller restores the Secret.",
    repair:
      "Run `heal`. The repair `restore` writes the expected keys from the HelmChart and its HelmChartConfig. That starts no Job.",
  },
  {
    code: "helm-config-hash-mismatch",
    severity: "error",
    object: "HelmChart",
    summary: "A HelmChart's Job was made from earlier values: its configHash does not fit the present ones.",
    details:
      "The HelmChart, its HelmChartConfig or a Secret in valuesSecrets has changed, and the controller has not replaced the Job. If fleetdoctor cannot reproduce one of the hash's inputs, `hash` says `unknown`, and there is no finding.",
    repair:
      "Check that the controller runs. Then run `heal --allow rerun`, which annotates the HelmChart, so that the controller runs Helm again.",
  },
];
