// The two `spec.valuesHash` fields: internal/helmvalues/hash.go.
import type { SecretData } from "#analysis/values-provider.ts";
import { fromBase64, sha256, toBase64 } from "#encoding/digest.ts";
import { encodeValue } from "#encoding/go-json.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";

/** `values` or `stagedValues` of an options Secret, left in base64 so that no byte is lost. Empty for none. */
export type EncodedValues = string;
export type OptionsData = { values: EncodedValues; stagedValues: EncodedValues };

export function optionsDataOf(data: SecretData = {}): OptionsData {
  return { values: data.values ?? "", stagedValues: data.stagedValues ?? "" };
}

/** A BundleDeployment's hash. It has no separator, so it stays the same if a full key and an empty one swap. */
export function hashOptionsData({ values, stagedValues }: OptionsData): string {
  return sha256({ base64: values }, { base64: stagedValues });
}

export function hashBundleValues(data: SecretData): string {
  return sha256(encodeValue(data));
}

/** The bytes that Fleet stores for these values. It holds every number as a float64, as JavaScript does. */
export function encodeValues(values: JsonMap | null | undefined): EncodedValues {
  return values && Object.keys(values).length > 0
    ? toBase64(encodeValue(JSON.parse(JSON.stringify(values))))
    : "";
}

/** Undefined where Fleet could not read it either. */
export function decodeValues(encoded: EncodedValues | undefined): JsonMap | undefined {
  try {
    const values: unknown = encoded ? JSON.parse(fromBase64(encoded).toString()) : {};
    return isMap(values) ? values : undefined;
  } catch {
    return undefined;
  }
}
