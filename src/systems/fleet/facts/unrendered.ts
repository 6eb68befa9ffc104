// Templates that stay in a deployment's values as text, because its cluster has no labels.

import { withoutTokens } from "#analysis/errors/keys.ts";
import { differingPaths } from "#encoding/diff.ts";
import { memoized } from "#support/intern.ts";
import type { BundleDeployment, Cluster } from "../api/shapes.ts";
import { isPreprocessed } from "../model/render-values.ts";
import { LEFT_DELIMITER } from "../model/template.ts";
import { decodeValues, type EncodedValues } from "../model/values-hash.ts";
import type { ValuesFacts } from "./types.ts";

const MOST_PATHS = 20;

const templatePathsIn: (encoded: EncodedValues) => string[] = memoized((encoded: EncodedValues) => {
  const values = decodeValues(encoded) ?? {};
  const text = JSON.stringify(values, (_, value) =>
    typeof value === "string" && value.includes(LEFT_DELIMITER) ? null : value,
  );
  return differingPaths(JSON.parse(JSON.stringify(values)), JSON.parse(text))
    .slice(0, MOST_PATHS)
    .map(withoutTokens);
});

/** Returns the paths of the values that hold a template. */
export function unrenderedPathsOf(
  { spec }: BundleDeployment,
  cluster: Cluster | undefined,
  { sensitive }: ValuesFacts,
): string[] | undefined {
  if (!cluster || spec.options.helm?.disablePreProcess || isPreprocessed(cluster)) return undefined;
  const paths = templatePathsIn(sensitive?.open().proven?.values ?? "");
  return paths.length > 0 ? paths : undefined;
}
