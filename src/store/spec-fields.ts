// What is kept of a spec so that `diff` can tell which fields have changed. Snapshots hold it, so it has no values.

import stableStringify from "json-stable-stringify";
import { sha256 } from "#encoding/digest.ts";
import { isMap } from "#encoding/json.ts";
import type { KubeObject } from "#kube/objects.ts";

/** By the field's path: its text after `=` if that is only a name, and otherwise a short hash after `#`. */
export type SpecFields = Record<string, string>;

/** These hold names. A URL is not among them, because it can hold a password. */
const NAMES: Set<string> = new Set([
  "branch",
  "revision",
  "namespace",
  "defaultNamespace",
  "targetNamespace",
  "serviceAccount",
  "releaseName",
  "version",
  "variant",
  "forceSyncGeneration",
  "helm.releaseName",
  "helm.version",
]);
/** These hold settings, and are compared key by key. The keys of other maps can be part of the user's values. */
const SECTIONS: Set<string> = new Set(["helm", "kustomize", "rolloutStrategy", "install", "upgrade"]);

/** `noise` are the fields that `diff` reports in another way. A support bundle rewrites some, and then gives none. */
export function specFieldsOf(
  object: KubeObject & { spec?: unknown },
  noise: string[] = [],
): SpecFields | undefined {
  if (object.metadata.isInexact) return undefined;
  const entries = Object.entries(isMap(object.spec) ? object.spec : {})
    .filter(([key]) => !noise.includes(key))
    .flatMap(([key, value]): [string, unknown][] =>
      SECTIONS.has(key) && isMap(value)
        ? Object.entries(value).map(([inner, part]) => [`${key}.${inner}`, part])
        : [[key, value]],
    );
  return Object.fromEntries(
    entries.flatMap(([path, value]) => {
      const text = stableStringify(value, { replacer: (_, part) => part ?? undefined }) ?? "";
      // Go reads an empty field as one that is absent.
      if (/^(|""|false|0|\[\])$/.test(text)) return [];
      const isName = NAMES.has(path) && typeof value !== "object";
      return [[path, isName ? `=${value}` : `#${sha256(text).slice(0, 12)}`]];
    }),
  );
}
