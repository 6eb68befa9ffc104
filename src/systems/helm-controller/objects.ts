import type { Name, Resource } from "#kube/objects.ts";

const API_VERSION = "helm.cattle.io/v1";
export const HELM_CHART: Resource = { apiVersion: API_VERSION, kind: "HelmChart", plural: "helmcharts" };
export const HELM_CHART_CONFIG: Resource = {
  apiVersion: API_VERSION,
  kind: "HelmChartConfig",
  plural: "helmchartconfigs",
};
export const JOB: Resource = { apiVersion: "batch/v1", kind: "Job", plural: "jobs" };

export const CHART_LABEL = "helmcharts.helm.cattle.io/chart";
/** An annotation of the Job's pod template, and from era F a label of the Helm release record. */
export const CONFIG_HASH = "helmcharts.helm.cattle.io/configHash";
export const UNMANAGED_ANNOTATION = "helmcharts.helm.cattle.io/unmanaged";
/** The prefix of the labels and annotations by which wrangler knows its own objects. */
export const OBJECT_SET = "objectset.rio.cattle.io/";

/** The objects that the controller makes for a chart, by the prefix of their names. */
export type Companion = "helm-install" | "helm-delete" | "chart-values" | "chart-content";

export function companionOf({ namespace, name }: Name, companion: Companion): Name {
  return { namespace, name: `${companion}-${name}` };
}

/** The chart whose companion this is, if the name fits. */
export function chartOf({ namespace, name }: Name, companion: Companion): Name | undefined {
  const prefix = `${companion}-`;
  return name.startsWith(prefix) ? { namespace, name: name.slice(prefix.length) } : undefined;
}
