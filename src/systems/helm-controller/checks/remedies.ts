// helm-controller's remedy for each known error. It reports only why a Job's Pod cannot start: Helm's own errors
// are in the Pod's log.

import { noneFor, type Remedies } from "#analysis/errors/catalogue.ts";
import { terminatingStep, WEBHOOKS_STEP } from "#analysis/errors/looks.ts";
import type { Parts } from "#analysis/errors/record.ts";
import { CHART_ERRORS } from "#analysis/errors/records/charts.ts";
import { FLEET_ERRORS } from "#analysis/errors/records/fleet.ts";
import { HELM_ERRORS } from "#analysis/errors/records/helm.ts";
import { NETWORK_ERRORS } from "#analysis/errors/records/network.ts";
import { patchStep, type Step } from "#analysis/step.ts";
import { type StepTarget, targetFrom, targetOf } from "#analysis/step-target.ts";
import { type ObjectRef, resourceOf } from "#kube/objects.ts";
import { HELM_CHART, HELM_CHART_CONFIG, JOB } from "../api/objects.ts";
import type { ChartFacts } from "../facts/derive.ts";

export type Remedy = (chart: ChartFacts, parts: Parts) => Step[];

/** For a HelmChart, its HelmChartConfig or its Job. Any other kind that a chart's values come from is a core one. */
export function chartTarget(ref: ObjectRef): StepTarget {
  const resource = [HELM_CHART, HELM_CHART_CONFIG, JOB].find(({ kind }) => kind === ref.kind);
  return targetOf(resource ?? resourceOf("v1", ref.kind), ref);
}

export function specStep({ object }: ChartFacts, spec: object, goal: string): Step {
  return patchStep(
    chartTarget(object),
    { spec },
    `${goal}, here and in the manifest that the chart comes from:`,
  );
}

export const NODE_STEP: Step = {
  note: "Give it a node with room, and without that taint:",
  kubectl: ["describe", "nodes"],
};

export const REMEDIES: Remedies<Remedy> = {
  ...noneFor(FLEET_ERRORS),
  ...noneFor(HELM_ERRORS),
  ...noneFor(CHART_ERRORS),
  ...noneFor(NETWORK_ERRORS),
  // The controller writes the Pod's template, so no field of it is the user's to correct.
  ...noneFor(["conflict", "immutable", "unknown-field", "wrong-type", "invalid-field", "forbidden"]),
  // The controller makes these objects, and a Secret that the chart names is looked for directly.
  ...noneFor(["secret-missing", "configmap-missing", "account-missing", "namespace-missing"]),
  // The Job's or the Pod's own description, which every finding prints, is the next step for these.
  ...noneFor(["webhook-denied", "admission-policy", "pod-security"]),
  ...noneFor(["container", "replicas", "progress-deadline", "unknown"]),

  quota: ({ job }, { quota }) => {
    const target = targetFrom({
      group: "",
      kind: "ResourceQuota",
      namespace: job.object.namespace,
      name: quota,
    });
    return target ? [{ note: "Raise the quota:", kubectl: ["edit", target] }] : [];
  },
  "webhook-down": () => [WEBHOOKS_STEP],
  "namespace-terminating": (_, parts) => [terminatingStep(parts)],
  image: (chart) => [specStep(chart, { jobImage: "IMAGE" }, "Name an image that the nodes can pull")],
  taint: () => [NODE_STEP],
  insufficient: () => [NODE_STEP],
  affinity: () => [NODE_STEP],
};
