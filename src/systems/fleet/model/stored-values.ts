// `fleet apply` moves a Bundle's values into a Secret, and the controller puts them back: pkg/helmvalues.

import type { SecretData } from "#analysis/values-provider.ts";
import { BUNDLE_VALUES_KEY } from "../api/names.ts";
import type { Bundle, Options } from "../api/shapes.ts";
import type { Listers } from "./listers.ts";
import { decodeValues, encodeValues, hashBundleValues } from "./values-hash.ts";

/** Targets are kept by name, so of two with one name, both end up with the values of the later. */
export function secretDataOf({ spec: { helm, targets = [] } }: Bundle): SecretData {
  const entries = [
    [BUNDLE_VALUES_KEY, encodeValues(helm?.values)],
    ...targets.map((target) => [target.name, encodeValues(target.helm?.values)]),
  ];
  return Object.fromEntries(entries.filter(([, encoded]) => encoded));
}

/** A Bundle from `fleet apply -o`, as the controller would see it after the real apply. */
export function asApplied({ version }: Listers, bundle: Bundle): Bundle {
  const data = secretDataOf(bundle);
  if (Object.keys(data).length === 0 || version.does("storesValuesInSecret") === false) return bundle;
  const cleared = <T extends Options>(options: T): T => ({
    ...options,
    helm: options.helm && { ...options.helm, values: undefined, valuesFiles: undefined },
  });
  const spec = {
    ...cleared(bundle.spec),
    targets: bundle.spec.targets?.map(cleared),
    valuesHash: hashBundleValues(data),
  };
  return withValues({ ...bundle, spec }, data);
}

/** A live Bundle with its values. Undefined unless one of the `candidates` for its Secret's data fits its hash. */
export function loadValues(bundle: Bundle, ...candidates: (SecretData | undefined)[]): Bundle | undefined {
  const { valuesHash } = bundle.spec;
  if (!valuesHash) return bundle;
  const data = candidates.find((one) => one && hashBundleValues(one) === valuesHash);
  return data && withValues(bundle, data);
}

function withValues(bundle: Bundle, data: SecretData): Bundle {
  const filled = <T extends Options>(options: T, key: string = ""): T =>
    Object.hasOwn(data, key) && data[key]
      ? { ...options, helm: { ...options.helm, values: decodeValues(data[key]) } }
      : options;
  const targets = bundle.spec.targets?.map((target) => filled(target, target.name));
  return { ...bundle, spec: { ...filled(bundle.spec, BUNDLE_VALUES_KEY), targets } };
}
