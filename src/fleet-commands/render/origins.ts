// Where each of a cluster's values comes from.
import { formatPath } from "#encoding/diff.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";
import type { Bundle, Cluster, Options } from "#systems/fleet/api/shapes.ts";
import { isPreprocessed, LABEL_PREFIX } from "#systems/fleet/model/render-values.ts";
import type { Variant } from "#systems/fleet/model/staging.ts";

export type ValueOrigin = {
  /** A list counts as one value, since Fleet replaces it whole. */
  path: string;
  /** The target customization that sets it. Null for the Bundle's own values. */
  customization: string | null;
  /** Where it is written, such as `helm.values.db.host` or `helm.templateValues.db`. */
  at: string;
  via: "literal" | "template" | "label";
  /** These two can be secret, and are there only if they were asked for. */
  value?: unknown;
  template?: unknown;
};

type Layer = { name: string | null; helm: Options["helm"] };
type Written = { steps: string[]; value: unknown };

/** `values` are what the variant's options gave for `cluster`. */
export function originsOf(
  { spec }: Bundle,
  { variant: { targets, options }, values }: { variant: Variant; values: JsonMap },
  cluster: Cluster,
  showsValues: boolean,
): ValueOrigin[] {
  const layers: Layer[] = [
    ...targets.map(({ name, helm }) => ({ name: name ?? "", helm })).reverse(),
    { name: null, helm: spec.helm },
  ];
  const isTemplated = isPreprocessed(cluster) && !options.helm?.disablePreProcess;
  return leavesOf(values, []).map(({ steps, value }): ValueOrigin => {
    const entry = isTemplated && lastToSet(layers, "templateValues", steps.slice(0, 1));
    // A key that no layer has was itself made by a template.
    const { layer, written } = entry || lastToSet(layers, "values", steps) || {};
    const via = entry ? "template" : viaOf(written?.value, value);
    return {
      path: formatPath(steps),
      customization: layer?.name ?? null,
      at: formatPath(["helm", entry ? "templateValues" : "values", ...(written?.steps ?? [])]),
      via,
      ...(showsValues && { value, template: via === "literal" ? undefined : written?.value }),
    };
  });
}

function viaOf(written: unknown, rendered: unknown): ValueOrigin["via"] {
  if (Bun.deepEquals(written, rendered)) return "literal";
  return typeof written === "string" && written.startsWith(LABEL_PREFIX) ? "label" : "template";
}

function leavesOf(map: JsonMap, above: string[]): Written[] {
  return Object.keys(map)
    .sort()
    .flatMap((key) => {
      const [steps, value] = [[...above, key], map[key]];
      return isMap(value) && Object.keys(value).length > 0 ? leavesOf(value, steps) : { steps, value };
    });
}

function lastToSet(
  layers: Layer[],
  field: "values" | "templateValues",
  steps: string[],
): { layer: Layer; written: Written } | undefined {
  for (const layer of layers) {
    const written = writtenAt(layer.helm?.[field] ?? {}, steps);
    if (written) return { layer, written };
  }
  return undefined;
}

/** What stands at the path, or above it: one template can give a whole map. */
function writtenAt(map: JsonMap, steps: string[]): Written | undefined {
  let value: unknown = map;
  for (const [depth, key] of steps.entries()) {
    if (!isMap(value)) return { steps: steps.slice(0, depth), value };
    if (!Object.hasOwn(value, key)) return undefined;
    value = value[key];
  }
  return { steps, value };
}
