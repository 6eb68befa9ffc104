import type { Era } from "../versions.ts";
import { ERAS } from "../versions.ts";
import type { Chain } from "./chain.ts";

export const VALUES_SECRET_TYPE = "helmcharts.helm.cattle.io/values";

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
  const narrowed = eras.filter(
    (era) => Boolean(ERAS[era].usesStringData) === (values.appliedThrough === "stringData"),
  );
  return narrowed.length > 0 ? narrowed : eras;
}
