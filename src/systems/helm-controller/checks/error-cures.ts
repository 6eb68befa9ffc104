// helm-controller's cure for each known error, whether it keeps the Job's Pod from starting or is in Helm's log.

import { type ErrorCures, noneFor } from "#analysis/errors/catalogue.ts";
import { terminatingStep, WEBHOOKS_STEP } from "#analysis/errors/looks.ts";
import type { Parts } from "#analysis/errors/record.ts";
import { CHART_ERRORS } from "#analysis/errors/records/charts.ts";
import { FLEET_ERRORS } from "#analysis/errors/records/fleet.ts";
import { HELM_ERRORS } from "#analysis/errors/records/helm.ts";
import { NETWORK_ERRORS } from "#analysis/errors/records/network.ts";
import { POD_ERRORS } from "#analysis/errors/records/pods.ts";
import { patchStep, type Step } from "#analysis/step.ts";
import { type StepTarget, targetFrom, targetOf } from "#analysis/step-target.ts";
import { type ObjectRef, resourceOf } from "#kube/objects.ts";
import { HELM_CHART, HELM_CHART_CONFIG, JOB } from "../api/objects.ts";
import type { ChartFacts } from "../facts/derive.ts";

export type ErrorCure = (chart: ChartFacts, parts: Parts) => Step[];

/** Gives the target for a HelmChart, its HelmChartConfig or its Job. Any other kind that a chart's values come from is a core one. */
export function chartTarget(ref: ObjectRef): StepTarget {
  const resource = [HELM_CHART, HELM_CHART_CONFIG, JOB].find(({ kind }) => kind === ref.kind);
  return targetOf(resource ?? resourceOf("v1", ref.kind), ref);
}

export function specStep({ object }: ChartFacts, spec: object, goal: string): Step {
  return patchStep(
    chartTarget(object),
    { spec },
    `${goal}. Make the same change in the manifest that the chart comes from:`,
  );
}

export const NODE_STEP: Step = {
  note: "Give the Job's Pod a node with room, and without that taint:",
  kubectl: ["describe", "nodes"],
};

export function createNamespaceStep(chart: ChartFacts): Step {
  return specStep(chart, { createNamespace: true }, "Have Helm create the namespace");
}

export function takeOwnershipStep(chart: ChartFacts, lead: string): Step {
  return specStep(
    chart,
    { takeOwnership: true },
    `${lead} the release take that object over (from helm-controller v0.16.14)`,
  );
}

export function repositoryStep({ object }: ChartFacts): Step {
  return {
    note: "If the repository's address is right, repair the DNS of the Pods, or give k3s or RKE2 the proxy that they need. If it is wrong, correct it:",
    kubectl: ["edit", chartTarget(object)],
  };
}

const IN_VALUES: ErrorCure = ({ object }) => [
  {
    note: "Correct the values in the HelmChart or in its HelmChartConfig. Make the same change in the manifest that they come from:",
    kubectl: ["edit", chartTarget(object)],
  },
];
const OTHER_IMAGE: ErrorCure = (chart) => [
  specStep(chart, { jobImage: "IMAGE" }, "Name an image that the nodes can pull"),
];
const UNREACHABLE: ErrorCure = (chart) => [repositoryStep(chart)];

export const ERROR_CURES: ErrorCures<ErrorCure> = {
  // The lines below replace these where helm-controller has a cure. The walk has its own for the errors of Pods.
  ...noneFor(FLEET_ERRORS),
  ...noneFor(HELM_ERRORS),
  ...noneFor(CHART_ERRORS),
  ...noneFor(NETWORK_ERRORS),
  ...noneFor(POD_ERRORS),
  // These are for the chart's author, or for the cluster's owner. The finding gives the error, and the log has the rest.
  ...noneFor([
    "conflict",
    "immutable",
    "unknown-field",
    "wrong-type",
    "invalid-field",
    "forbidden",
    "too-large",
  ]),
  ...noneFor(["webhook-denied", "admission-policy", "pod-security", "unknown"]),
  // The controller makes these objects, and a Secret that the chart names is looked for directly.
  ...noneFor(["secret-missing", "configmap-missing", "account-missing"]),

  "namespace-missing": (chart, { missing }) => {
    const target = targetFrom({ group: "", kind: "Namespace", namespace: "", name: missing });
    if (missing === chart.targetNamespace) return [createNamespaceStep(chart)];
    return target ? [{ note: "Create the namespace:", kubectl: ["create", target] }] : [];
  },
  "not-owned": (chart) => [takeOwnershipStep(chart, "If nothing else needs to own it, have")],
  "kind-missing": () => [
    { note: "Install the chart that has that CRD. The Job then succeeds at its next try." },
  ],
  "chart-version": (chart) => [
    specStep(chart, { version: "VERSION" }, "Name a version that the repository has"),
  ],
  "kube-version": (chart) => [
    specStep(chart, { version: "VERSION" }, "Name a version of the chart that supports this Kubernetes"),
  ],
  login: (chart) => [
    specStep(
      chart,
      { authSecret: { name: "SECRET" } },
      "Name a Secret of the type kubernetes.io/basic-auth with the login",
    ),
  ],
  certificate: (chart) => [
    specStep(chart, { repoCAConfigMap: { name: "CONFIGMAP" } }, "Name a ConfigMap with the repository's CA"),
  ],
  "no-such-host": UNREACHABLE,
  connection: UNREACHABLE,
  "request-timeout": UNREACHABLE,
  "nil-pointer": IN_VALUES,
  "chart-fails": IN_VALUES,
  "values-schema": IN_VALUES,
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
  image: OTHER_IMAGE,
  "image-missing": OTHER_IMAGE,
  "image-login": OTHER_IMAGE,
  taint: () => [NODE_STEP],
  insufficient: () => [NODE_STEP],
  affinity: () => [NODE_STEP],
};
