// Whether applying a Bundle changes the live one.
import stableStringify from "json-stable-stringify";
import { sha256 } from "#encoding/digest.ts";
import { encodeStruct, fields, type Struct } from "#encoding/go-json.ts";
import { isMap } from "#encoding/json.ts";
import { encodeValues, hashBundleValues } from "../facts/values/values-hash.ts";
import { BUNDLE_VALUES_KEY, type Bundle, contentNameOf, type Options } from "../objects.ts";

const MANIFEST: Struct = { resources: { struct: fields("name", "content", "encoding") } };

export function isUnchanged(incoming: Bundle, live: Bundle): boolean {
  return stableStringify(essenceOf(incoming)) === stableStringify(essenceOf(live));
}

/** The Bundle as `fleet apply` stores it, less what the server and the apply itself fill in. */
function essenceOf({ metadata, spec }: Bundle): object {
  const {
    resources,
    contentsId,
    overwrites: _,
    targetCustomizationMode = "FirstMatch",
    targets = [],
    ...options
  } = spec;
  return {
    labels: metadata.labels ?? {},
    // An OCI-stored Bundle keeps only the name of its files.
    content: contentsId || contentNameOf(sha256(encodeStruct(MANIFEST, { resources }), "\n")),
    spec: withoutEmpty({
      ...withoutValues(options),
      targetCustomizationMode,
      targets: targets.map(withoutValues),
      valuesHash: valuesHashOf(spec),
    }),
  };
}

function valuesHashOf({ valuesHash, helm, targets = [] }: Bundle["spec"]): string | undefined {
  const entries = [
    [BUNDLE_VALUES_KEY, encodeValues(helm?.values)],
    ...targets.map((target) => [target.name, encodeValues(target.helm?.values)]),
  ];
  const data = entries.filter(([, encoded]) => encoded);
  return data.length > 0 ? hashBundleValues(Object.fromEntries(data)) : valuesHash;
}

function withoutValues(options: Options): Options {
  return { ...options, helm: { ...options.helm, values: undefined } };
}

/** Go writes some empty structs and omits others, by release. An empty selector, though, selects everything. */
function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmpty);
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, member]) => [key, withoutEmpty(member)] as const);
  const isEmpty = (key: string, member: unknown): boolean =>
    member === undefined ||
    member === null ||
    (isMap(member) && Object.keys(member).length === 0 && !/selector$/i.test(key));
  return Object.fromEntries(entries.filter(([key, member]) => !isEmpty(key, member)));
}
