// Snapshots before version 4 kept a message's errors as `known`: a list of unnamed parts for each error.

import { isMap } from "#encoding/json.ts";
import { ERRORS, type ErrorName, type KnownError } from "./catalogue.ts";
import { byRank } from "./explain.ts";
import type { Parts } from "./record.ts";

const RENAMED: Record<string, ErrorName> = { timeout: "request-timeout", "some-taint": "taint" };

/** The object of an error is left out: the old lists could take it from another error of the same message. */
const PART_NAMES: Record<string, string[]> = {
  state: ["state"],
  path: ["folder"],
  chart: ["chart"],
  template: ["template"],
  "none-deployed": ["release"],
  "secret-missing": ["secret"],
  "configmap-missing": ["configMap"],
  "source-key-missing": ["key", "sourceType", "sourceNamespace", "source"],
  "namespace-missing": ["missing"],
  "namespace-terminating": ["terminating"],
  "account-missing": ["account"],
  "kind-missing": ["missingKind"],
  "cluster-key-missing": ["key"],
  "webhook-denied": ["webhook"],
  "webhook-down": ["webhook"],
  "admission-policy": ["policy"],
  quota: ["quota"],
};

/** A reviver for `JSON.parse`, which gives each explanation in old facts its `errors`. */
export function withErrorsOfVersion4(_key: string, node: unknown): unknown {
  if (!isMap(node) || !isMap(node.known) || !Array.isArray(node.reasons)) return node;
  const { known, ...rest } = node;
  const named = Object.entries(PART_NAMES).flatMap(([name, partNames]) => {
    const list = known[name];
    return Array.isArray(list) ? partNames.map((part, index) => [part, list[index]]) : [];
  });
  const parts: Parts = Object.fromEntries(named.filter(([, text]) => typeof text === "string"));
  const names = Object.keys(known)
    .map((name) => (Object.hasOwn(RENAMED, name) ? RENAMED[name] : name))
    .filter((name): name is ErrorName => Object.hasOwn(ERRORS, name ?? ""));
  const errors: KnownError[] = [...names, "unknown" as const].map((name) => ({ name, parts }));
  // The old facts do not say which of these belong to one error, so only the one that matters most is kept.
  return { ...rest, errors: errors.sort(byRank).slice(0, 1) };
}
