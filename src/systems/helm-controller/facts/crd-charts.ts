import type { Name } from "#kube/objects.ts";

/** K3s, RKE2 and Rancher keep a chart's CRDs in a second chart with this ending. */
export const CRD_SUFFIX = /-crds?$/;

export function crdChartOf<T extends { object: Name }>({ object }: T, charts: T[]): T | undefined {
  return charts.find(
    ({ object: { namespace, name } }) =>
      namespace === object.namespace && CRD_SUFFIX.test(name) && name.replace(CRD_SUFFIX, "") === object.name,
  );
}
