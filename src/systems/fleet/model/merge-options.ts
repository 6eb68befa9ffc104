// A target's options over the Bundle's: Merge in internal/cmd/controller/options/calculate.go.
import type { JsonMap } from "#encoding/json.ts";
import type { Options } from "../api/shapes.ts";
import { mergeValues } from "./render-values.ts";

/** A target's value counts if it is set. No option that is not named in this file can be customized. */
const REPLACED: string[] = [
  "defaultNamespace",
  "namespace",
  "serviceAccount",
  "keepResources",
  "correctDrift",
];
const REPLACED_IN_HELM: string[] = [
  ...["repo", "chart", "version", "releaseName", "force", "atomic", "takeOwnership"],
  ...["disablePreProcess", "waitForJobs", "disableDNS"],
];

type Helm = NonNullable<Options["helm"]>;

export function mergeOptions(base: Options, custom: Options, mergesLists: boolean): Options {
  const merged = { ...base, ...setIn(custom, REPLACED) };
  const list = (owner: unknown, field: string): JsonMap[] =>
    ((owner as JsonMap | undefined)?.[field] ?? []) as JsonMap[];
  const combined = (field: string, owners: unknown[], keyOf: (entry: JsonMap) => unknown[]): JsonMap[] => {
    const [under = [], over = []] = owners.map((owner) => list(owner, field));
    return mergesLists ? mergeByKey(under, over, (entry) => keyOf(entry).join("|")) : [...under, ...over];
  };
  if (custom.helm) {
    const valuesFrom = combined("valuesFrom", [base.helm, custom.helm], keyOfValuesSource);
    merged.helm = { ...mergeHelm(base.helm ?? {}, custom.helm), valuesFrom };
  }
  if (custom.kustomize)
    merged.kustomize = { ...(base.kustomize as JsonMap), ...setIn(custom.kustomize as JsonMap, ["dir"]) };
  if (custom.yaml)
    merged.yaml = { overlays: [...list(base.yaml, "overlays"), ...list(custom.yaml, "overlays")] };
  if (custom.diff)
    merged.diff = { comparePatches: combined("comparePatches", [base.diff, custom.diff], keyOfObject) };
  if (mergesLists && custom.downstreamResources) {
    const keyOf = ({ kind = "", name }: JsonMap): unknown[] => [String(kind).toLowerCase(), name];
    merged.downstreamResources = combined("downstreamResources", [base, custom], keyOf);
  }
  if ((custom.forceSyncGeneration ?? 0) > 0) merged.forceSyncGeneration = custom.forceSyncGeneration;
  return merged;
}

function mergeHelm(base: Helm, custom: Helm): Helm {
  const timeout = Number(custom.timeoutSeconds ?? 0);
  return {
    ...base,
    ...setIn(custom, REPLACED_IN_HELM),
    timeoutSeconds: timeout === 0 ? base.timeoutSeconds : Math.max(0, timeout),
    values:
      base.values && custom.values ? mergeValues(base.values, custom.values) : (base.values ?? custom.values),
    templateValues: { ...base.templateValues, ...custom.templateValues },
  };
}

/** Those of the fields that do not have their zero value. */
export function setIn(options: JsonMap, fields: string[] = Object.keys(options)): JsonMap {
  return Object.fromEntries(fields.filter((field) => options[field]).map((field) => [field, options[field]]));
}

function keyOfValuesSource({ configMapKeyRef, secretKeyRef }: JsonMap): unknown[] {
  const source = (configMapKeyRef ?? secretKeyRef) as JsonMap | undefined;
  return source ? [Boolean(configMapKeyRef), source.namespace, source.name, source.key] : [];
}

function keyOfObject({ apiVersion, kind, namespace, name }: JsonMap): unknown[] {
  return [apiVersion, kind, namespace, name];
}

/** Of two custom entries with one key, the first counts. One without a key is always appended. */
function mergeByKey(base: JsonMap[], custom: JsonMap[], keyOf: (entry: JsonMap) => string): JsonMap[] {
  const merged = [...base];
  const places = new Map(base.map((entry, index) => [keyOf(entry), index]));
  const seen = new Set<string>();
  for (const entry of custom) {
    const key = keyOf(entry);
    if (!key) merged.push(entry);
    else if (!seen.has(key)) merged[places.get(key) ?? merged.length] = entry;
    seen.add(key);
  }
  return merged;
}
