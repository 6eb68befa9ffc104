// The fields that we read of a kind are written down once, by example. That one example gives their TypeScript
// type, the check of a file's objects, and what a source keeps.

import type { V1LabelSelectorRequirement } from "@kubernetes/client-node";
import type { JsonMap } from "#encoding/json.ts";
import type { Condition, KubeObject } from "#kube/objects.ts";

/** `""` is text, `0` a number, `false` a boolean, `null` anything, `[x]` a list of x, and `*` every key of a map. */
export type Shape = string | number | boolean | null | object;

/** The type that a shape describes. As in Go's JSON, any field may be absent. */
export type Fields<S> = S extends Condition | V1LabelSelectorRequirement
  ? S
  : S extends { "*": infer Value }
    ? Record<string, Value>
    : S extends (infer Item)[]
      ? Fields<Item>[]
      : S extends object
        ? { [Key in keyof S]?: Fields<S[Key]> }
        : S;

/** An object as its source keeps it: always with the `spec` and `status` that its shape names. */
export type ObjectOf<S> = KubeObject & { [Key in keyof S]: Fields<S[Key]> };

/** A field that is not checked, and has this type. */
export function anything<T>(): T {
  return null as T;
}

/** A map with these fields, and others that we pass on unread. */
export function withOthers<S extends object>(fields: S): JsonMap & S {
  return fields as JsonMap & S;
}

export const MAP: JsonMap = {};
export const TEXTS = { "*": "" };
/** RFC 3339. Go writes a time that was never set as null, and Fleet's conditions as an empty text. */
export const TIME: string = "2006-01-02T15:04:05Z";
export const CONDITIONS: Condition[] = [
  { type: "", status: "", reason: "", message: "", lastUpdateTime: TIME },
];
const REQUIREMENTS: V1LabelSelectorRequirement[] = [{ key: "", operator: "", values: [""] }];
export const SELECTOR = { matchLabels: TEXTS, matchExpressions: REQUIREMENTS };
export const POD_TEMPLATE = {
  metadata: { labels: TEXTS, annotations: TEXTS },
  spec: {
    containers: [{ name: "", image: "", args: [""], env: [{ name: "", value: "" }] }],
    volumes: [{ projected: { sources: [{ secret: { name: "", items: [{ key: "", path: "" }] } }] } }],
  },
};
