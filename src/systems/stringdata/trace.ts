// The API server folds `stringData` into `data` and never returns it, so only its writer's records show it.

import * as v from "valibot";
import type { Schema } from "#analysis/schemas.ts";
import { fieldsOfType, LIST, TEXT } from "#analysis/schemas.ts";
import { isMap } from "#encoding/json.ts";
import type { ManagedFields, Secret } from "#kube/objects.ts";
import { APPLIED_ANNOTATION, decodeApplied } from "./applied.ts";
import { ownedKeys, ownersOf } from "./ownership.ts";

const KUBECTL_ANNOTATION = "kubectl.kubernetes.io/last-applied-configuration";

/** Names only: it holds no value. */
export type StringDataTrace = {
  writer: "wrangler" | "kubectl apply" | "server-side apply";
  manager?: string;
  /** The keys that it sends through `stringData`. */
  keys: string[];
  /** Keys of the Secret that it does not send, and that nobody else has claimed. */
  lingering: string[];
};

export const TRACE: Schema<StringDataTrace> = fieldsOfType<StringDataTrace>({
  writer: v.picklist(["wrangler", "kubectl apply", "server-side apply"]),
  manager: TEXT,
  keys: LIST,
  lingering: LIST,
});

/** Takes the Secret as the API sends it, with its annotations and `managedFields`. */
export function traceStringData(secret: Secret): StringDataTrace | undefined {
  return (
    traceAnnotation(secret, "wrangler", APPLIED_ANNOTATION) ??
    traceAnnotation(secret, "kubectl apply", KUBECTL_ANNOTATION) ??
    traceServerSideApply(secret)
  );
}

function traceAnnotation(
  secret: Secret,
  writer: StringDataTrace["writer"],
  annotation: string,
): StringDataTrace | undefined {
  const applied = decodeApplied(secret.metadata.annotations?.[annotation]);
  if (!isMap(applied?.stringData)) return undefined;
  const [owner] = ownersOf(secret.metadata, "metadata", "annotations", annotation);
  const keys = Object.keys(applied.stringData).sort();
  const sent = [...keys, ...Object.keys(applied.data ?? {})];
  return { writer, manager: owner?.manager, keys, lingering: unclaimedKeys(secret, sent, owner) };
}

function traceServerSideApply(secret: Secret): StringDataTrace | undefined {
  const appliers = (secret.metadata.managedFields ?? []).filter(
    (entry) => entry.operation === "Apply" && entry.fieldsV1?.["f:stringData"],
  );
  if (appliers.length === 0) return undefined;
  const keys = [...new Set(appliers.flatMap((entry) => ownedKeys(entry, "stringData")))].sort();
  const manager = appliers[0]?.manager;
  return { writer: "server-side apply", manager, keys, lingering: unclaimedKeys(secret, keys) };
}

/** A client-side writer goes on owning the keys that it has dropped, so its own claim does not count. */
function unclaimedKeys({ metadata, data = {} }: Secret, sent: string[], writer?: ManagedFields): string[] {
  const isClaimed = (key: string): boolean =>
    ownersOf(metadata, "data", key).some((entry) => entry !== writer);
  return Object.keys(data)
    .filter((key) => !sent.includes(key) && !isClaimed(key))
    .sort();
}
