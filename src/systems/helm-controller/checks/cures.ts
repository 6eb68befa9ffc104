// These are the steps that we print. A chart's spec is their source of truth, so we print edits and never make them.

import { cureFor } from "#analysis/errors/catalogue.ts";
import type { Explanation } from "#analysis/errors/explain.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, patchStep, targetWords } from "#analysis/step.ts";
import { targetOf } from "#analysis/step-target.ts";
import { CONFIG_MAP, SECRET } from "#kube/objects.ts";
import { workloadCure } from "#workloads/cures.ts";
import { HELM_CHART_CONFIG } from "../api/objects.ts";
import type { ChartFacts } from "../facts/derive.ts";
import { ERAS } from "../versions.ts";
import {
  chartTarget,
  createNamespaceStep,
  ERROR_CURES,
  NODE_STEP,
  repositoryStep,
  takeOwnershipStep,
} from "./error-cures.ts";

export const CURED_IN = "helm-controller v0.15.7; k3s and RKE2 1.26.13, 1.27.10, 1.28.6 and 1.29.1";

export const UPGRADE: Step = {
  note: "To end this for good, upgrade to k3s (+k3s2) or RKE2 (+rke2r1) 1.26.13, 1.27.10, 1.28.6, 1.29.1 or later, or helm-controller v0.15.7. No release of 1.24 or 1.25 has the fix. After the upgrade, every Job runs once more.",
};

/** These steps stop a hash that depends on the order of keys. */
export function keyOrderSteps(chart: ChartFacts): Step[] {
  return [UPGRADE, ...oneKeySteps(chart), ...abortSteps(chart)];
}

function oneKeySteps(chart: ChartFacts): Step[] {
  const { expected } = chart.values;
  const hasCa = expected.some(({ field }) => field === "repoCA");
  const hasBothValues = expected.filter(({ field }) => field === "valuesContent").length === 2;
  // Those releases have no repoCAConfigMap, so there a chart with a CA and values cannot get down to one key.
  if (hasCa && chart.hash.eras.some((era) => ERAS[era].usesConfigMap)) return [];
  const caMap = `${chart.object.name}-repo-ca`;
  const spec = {
    ...(hasBothValues && { valuesContent: null }),
    ...(hasCa && { repoCA: null, repoCAConfigMap: { name: caMap } }),
  };
  const mergeValues: Step = {
    note: "Until then, leave only one key in the values. First merge the HelmChart's valuesContent into its config's:",
    kubectl: ["edit", targetOf(HELM_CHART_CONFIG, chart.object)],
  };
  const moveCa: Step = {
    note: `${hasBothValues ? "Next" : "Until then, leave only one key in the values. First"} save spec.repoCA as ca.pem, and run:`,
    kubectl: ["create", targetOf(CONFIG_MAP, { ...chart.object, name: caMap }), "--from-file=ca.pem"],
  };
  return [
    ...(hasBothValues ? [mergeValues] : []),
    ...(hasCa ? [moveCa] : []),
    patchStep(
      chartTarget(chart.object),
      { spec },
      "Only then make this change, and make it in the manifest that the chart comes from too. Helm then runs again:",
    ),
    healStep(targetWords(chart.object), [], "Last, remove the keys that this leaves behind:"),
  ];
}

export function abortSteps({ object, failurePolicy }: ChartFacts): Step[] {
  if (failurePolicy.effective !== "reinstall") return [];
  const target = chartTarget({ ...object, kind: failurePolicy.setBy });
  const note = "To rule out an uninstall (this replaces the Job once):";
  return [patchStep(target, { spec: { failurePolicy: "abort" } }, note)];
}

const POLICY_EFFECTS: Record<string, string> = {
  reinstall: "uninstalls it and installs it again",
  abort: "stops and leaves it to you",
  retry: "tries the upgrade again",
};

/** A sentence on what `failurePolicy` does. An interrupted install counts as a failed release. */
export function policyEffect({ failurePolicy: { effective, overrides } }: ChartFacts): string {
  const override = overrides ? ` (the HelmChartConfig overrides the chart's ${overrides})` : "";
  const effect = POLICY_EFFECTS[effective] ?? "follows that policy";
  return `Under failurePolicy: ${effective}${override}, a Job that finds the release failed ${effect}.`;
}

/** Says what the next Job does with the newest revision. It mirrors the script `entry` of k3s-io/klipper-helm. */
export function nextRunEffect(chart: ChartFacts): string {
  const status = chart.newest?.status ?? "failed";
  if (status === "pending-upgrade" || status === "superseded")
    return "The next Job marks it failed, and upgrades again.";
  const isUninstalled = chart.failurePolicy.effective === "reinstall" && chart.newest?.status !== "deployed";
  const warning =
    "THE NEXT RUN WILL UNINSTALL A BOOTSTRAP CHART, which can take the cluster's network down. ";
  const marking = status === "failed" || status === "deployed" ? "" : "The next Job marks it failed. ";
  return `${isUninstalled && chart.isBootstrap && chart.newest ? warning : ""}${marking}${policyEffect(chart)}`;
}

export const CONTROLLER_STEP: Step = {
  note: "The controller runs inside k3s or RKE2, on the server that holds its Lease. Read the log of the service k3s or rke2-server there, with journalctl. The column HOLDER names the servers:",
  kubectl: ["get", "leases", "-n", "kube-system"],
};

export function newJobStep(chart: ChartFacts): Step {
  return {
    note: "Then delete the Job. The controller makes a new one, and Helm runs again:",
    kubectl: ["delete", chartTarget(chart.job.object)],
  };
}

/** Helm's own error where the log was read, and otherwise what keeps the Pod from running. */
export function podErrorOf({ pod, walk, podRefusal }: ChartFacts): Explanation | undefined {
  return podRefusal ?? (walk ? (walk.log ?? walk.trouble) : pod?.trouble);
}

/** The Job's script writes a termination message just before it installs or upgrades. */
export function endsBeforeInstall({ walk, hasRepository }: ChartFacts): boolean {
  return Boolean(hasRepository && walk?.trouble?.leftNoMessage && !walk.log);
}

/** Gives the steps that would let the Job's Pod start, or finish. */
export function podSteps(chart: ChartFacts): Step[] {
  const { object, pod, walk, missingSecrets = [] } = chart;
  const exact = (podErrorOf(chart)?.errors ?? []).flatMap(
    (error) => cureFor(ERROR_CURES, error)?.(chart, error.parts) ?? [],
  );
  if (exact.length > 0) return exact;
  if (chart.isNamespaceMissing) return [createNamespaceStep(chart)];
  if (endsBeforeInstall(chart)) return [repositoryStep(chart)];
  if (pod?.trouble?.cause === "unschedulable") return [NODE_STEP];
  if (pod?.trouble?.cause === "crashing")
    return walk?.log
      ? []
      : [takeOwnershipStep(chart, 'If the log says "exists and cannot be imported", have')];
  const secrets = missingSecrets.map(
    (name): Step => ({
      note: "Create the Secret, with the keys that the chart names:",
      kubectl: ["create", targetOf(SECRET, { ...object, name }), "--from-file=KEY=FILE"],
    }),
  );
  return secrets.length === 0 && walk?.trouble ? workloadCure(walk).steps : secrets;
}
