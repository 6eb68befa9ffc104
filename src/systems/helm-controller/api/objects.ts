import { type Name, type Resource, resourceOf } from "#kube/objects.ts";

export const HELM_CHART: Resource = resourceOf("helm.cattle.io/v1", "HelmChart");
export const HELM_CHART_CONFIG: Resource = resourceOf("helm.cattle.io/v1", "HelmChartConfig");
export const JOB: Resource = resourceOf("batch/v1", "Job");

export const CHART_LABEL = "helmcharts.helm.cattle.io/chart";
/** An annotation of the Job's pod template, and from era F a label of the Helm release record. */
export const CONFIG_HASH = "helmcharts.helm.cattle.io/configHash";
export const UNMANAGED_ANNOTATION = "helmcharts.helm.cattle.io/unmanaged";
/** The prefix of the labels and annotations by which wrangler knows its own objects. */
export const OBJECT_SET = "objectset.rio.cattle.io/";

/** The objects that the controller makes for a chart, by the prefix of their names. */
export type NamePrefix = "helm-install" | "helm-delete" | "chart-values" | "chart-content";

export function ownedName({ namespace, name }: Name, prefix: NamePrefix): Name {
  return { namespace, name: `${prefix}-${name}` };
}

/** The inverse of `ownedName`. Undefined if the name has another prefix. */
export function chartOf({ namespace, name }: Name, prefix: NamePrefix): Name | undefined {
  return name.startsWith(`${prefix}-`) ? { namespace, name: name.slice(prefix.length + 1) } : undefined;
}

/** Wrangler names there the object that this one was applied for. */
export const OWNER_ANNOTATION: string = `${OBJECT_SET}owner-name`;
