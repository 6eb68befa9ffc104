// Whether applying a Bundle changes the live one.

import stableStringify from "json-stable-stringify";
import { type Difference, differences } from "#encoding/diff.ts";
import { sha256 } from "#encoding/digest.ts";
import { encodeStruct, fields, type Struct } from "#encoding/go-json.ts";
import { isMap } from "#encoding/json.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { contentNameOf } from "#systems/fleet/api/names.ts";
import type { Bundle, Options } from "#systems/fleet/api/shapes.ts";
import { secretDataOf } from "#systems/fleet/model/stored-values.ts";
import { hashBundleValues } from "#systems/fleet/model/values-hash.ts";

const MANIFEST: Struct = { resources: { struct: fields("name", "content", "encoding") } };

/** The fields of the spec that differ, and `labels`. `values` stands for the values of every target. */
export function differingFields(incoming: Bundle, live: Bundle): string[] {
  const [after, before] = [normalized(incoming), normalized(live)];
  return Object.keys({ ...before, ...after })
    .filter((field) => stableStringify(after[field]) !== stableStringify(before[field]))
    .sort();
}

const WITHOUT_VALUES: string[] = [
  "paused",
  "rolloutStrategy",
  "dependsOn",
  "targetRestrictions",
  "targetCustomizationMode",
  "labels",
];

/** Old and new, for the fields that say where and when a Bundle goes. */
export function settingChangesOf(incoming: Bundle, live: Bundle): Difference[] {
  const [before = {}, after = {}] = [live, incoming].map((bundle) => {
    const fields = normalized(bundle);
    return Object.fromEntries(
      WITHOUT_VALUES.flatMap((field) => (field in fields ? [[field, fields[field]]] : [])),
    );
  });
  return differences(before, after);
}

/** The Bundle as `fleet apply` stores it, less what the server and the apply itself fill in. */
function normalized(bundle: Bundle): Record<string, unknown> {
  const { resources: _resources, contentsId: _contentsId, overwrites: _overwrites, ...spec } = bundle.spec;
  const { targetCustomizationMode = "FirstMatch", targets = [], ...options } = spec;
  return withoutEmpty({
    ...withoutValues(options),
    targetCustomizationMode,
    targets: targets.map(withoutValues),
    labels: stableLabelsOf(bundle),
    resources: contentOf(bundle),
    valuesHash: undefined,
    values: valuesHashOf(bundle),
  }) as Record<string, unknown>;
}

/** Fleet's job sets the first anew for each commit, and its controller removes the second. */
const VOLATILE_LABELS: string[] = [LABEL.commit, "fleet.cattle.io/created-by-display-name"];

export function stableLabelsOf({ metadata }: Bundle): Record<string, string> {
  return Object.fromEntries(
    Object.entries(metadata.labels ?? {}).filter(([key]) => !VOLATILE_LABELS.includes(key)),
  );
}

/** An OCI-stored Bundle keeps only this name of its files, and a HelmOp's has none. */
export function contentOf({ spec: { contentsId, resources, helmOpOptions } }: Bundle): string {
  if (helmOpOptions) return "";
  const nameOf = (): string => contentNameOf(sha256(encodeStruct(MANIFEST, { resources }), "\n"));
  return contentsId || (resources ? contents.getOrInsertComputed(resources, nameOf) : nameOf());
}

const contents: WeakMap<object, string> = new WeakMap();

function valuesHashOf(bundle: Bundle): string | undefined {
  const data = secretDataOf(bundle);
  return Object.keys(data).length > 0 ? hashBundleValues(data) : bundle.spec.valuesHash;
}

export function withoutValues(options: Options): Options {
  return { ...options, helm: { ...options.helm, values: undefined } };
}

/** Go writes some empty structs and omits others, by release. An empty selector, though, selects everything. */
export function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmpty);
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, member]) => [key, withoutEmpty(member)] as const);
  const isEmpty = (key: string, member: unknown): boolean =>
    member === undefined ||
    member === null ||
    (Array.isArray(member) && member.length === 0) ||
    (isMap(member) && Object.keys(member).length === 0 && !/selector$/i.test(key));
  return Object.fromEntries(entries.filter(([key, member]) => !isEmpty(key, member)));
}
