import type { Chain } from "./chain.ts";

/** The formats that `configHash` has had. docs/helm-controller.md gives the releases of each. */
export type Era = "A" | "B" | "C0" | "C" | "D" | "E" | "F" | "G";

export const VALUES_SECRET_TYPE = "helmcharts.helm.cattle.io/values";

/** These hash the keys in Go's map order, which is random. */
export function hasRandomOrder(era: Era): boolean {
  return era === "A" || era === "B";
}

/** These mount keys by name. Earlier ones mount the whole object, and Helm reads whatever is in it. */
export function projectsKeys(era: Era): boolean {
  return era >= "D";
}

/** The eras that the live objects allow, the likeliest first. None if the controller has made nothing. */
export function possibleEras({ chart, config, lastJob: job, values }: Chain): Era[] {
  // Before era E the CRDs have no `values`, so the server would have pruned it.
  const hasValuesField = chart.spec.values != null || config?.spec.values != null;
  const projecting: Era[] = hasValuesField ? ["E"] : ["D", "E"];
  if (job?.template) return job.env.SERVER_SIDE ? ["G"] : ["G", "F"];
  if (job?.valuesVolume === "projected") return projecting;
  if (job?.valuesVolume === "configMap") return ["A"];
  if (job?.valuesVolume === "secret") return ["C", "B", "C0"];
  if (job || !values) return [];
  return values.type === VALUES_SECRET_TYPE ? [...projecting, "F", "G"] : ["C", "B", "C0"];
}

/** Jobs of eras B and C look alike, but wrangler's record on the Secret tells them apart. */
export function narrowByRecord(eras: Era[], { values }: Chain): Era[] {
  if (!values?.appliedThrough) return eras;
  const narrowed = eras.filter((era) => (era === "B") === (values.appliedThrough === "stringData"));
  return narrowed.length > 0 ? narrowed : eras;
}

export function describeEras(eras: Era[]): string {
  return eras.toSorted().join(" or ") || "unknown";
}
