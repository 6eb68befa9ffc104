// rancher/support-bundle-kit edits the server's JSON as text: `""` and most nulls become "null", a string that ends
// in a quotation mark gains `null`, and numbers pass through a float.

import { isExactInteger, isMap, type JsonMap } from "#encoding/json.ts";
import { LOG_BYTES, LOG_LINES } from "#kube/client.ts";
import type { LogRequest } from "#store/reader.ts";

/** The maps in which an empty string is an entry. In a struct it is the same as none. */
const TEXT_MAPS: Set<string> = new Set([
  "labels",
  "annotations",
  "matchLabels",
  "data",
  "set",
  "values",
  "nodeSelector",
]);

export function isInSupportBundle(path: string): boolean {
  return /(^|[/\\])yamls[/\\](namespaced|cluster)[/\\]/.test(path);
}

/** It names the lists that failed, which otherwise look like empty ones. */
export const ERROR_LOG = "bundleGenerationError.log";

/** The time of capture, if this is the bundle's metadata.yaml. */
export function captureTimeIn(document: unknown): number | undefined {
  return (isMap(document) && Date.parse(String(document.bundlecreatedat))) || undefined;
}

/** Puts back what was most likely there. That is a guess, so an object whose contents had any of it is marked. */
export function withoutRewrites(object: JsonMap): JsonMap {
  const restored = restore(object, false) as JsonMap;
  const isInexact = ["spec", "data"].some(
    (field) => !Bun.deepEquals(object[field], restored[field]) || hasLongNumber(object[field]),
  );
  return isInexact && isMap(restored.metadata)
    ? { ...restored, metadata: { ...restored.metadata, isInexact } }
    : restored;
}

function restore(value: unknown, keepsEmpty: boolean): unknown {
  if (typeof value === "string")
    return value === "null" ? "" : value.replace(/"null$/, '"').replace(/("[a-z]+":)"null",/gi, "$1null,");
  if (Array.isArray(value)) return value.map((item) => restore(item, keepsEmpty));
  if (!isMap(value)) return value;
  const kept = Object.entries(value).filter(([, field]) => keepsEmpty || field !== "null");
  return Object.fromEntries(
    kept.map(([key, field]) => [restore(key, true), restore(field, keepsEmpty || TEXT_MAPS.has(key))]),
  );
}

function hasLongNumber(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return (
    isExactInteger(value) ||
    (typeof value === "object" && value !== null && Object.values(value).some(hasLongNumber))
  );
}

/** The Pods of Helm's Jobs and of Fleet itself, and the containers of a Git job. No other log is read. */
const MACHINERY_LOG =
  /(?:^|\/)logs\/(?<namespace>[^/]+)\/(?=(?:helm-(?:install|delete)|fleet-(?:agent|controller)|gitjob|helmops)-|[^/]+\/(?:fleet|gitcloner-initializer)\.log$)(?<name>[^/]+)\/(?<container>[^/]+)\.log$/;

export function machineryLogAt(path: string): LogRequest | undefined {
  const { namespace, name = "", container } = MACHINERY_LOG.exec(path.replaceAll("\\", "/"))?.groups ?? {};
  return container ? { pod: { namespace, name }, container } : undefined;
}

/** The kit asks for each line's time, and puts it before the line. */
export async function tailOf(chunks: AsyncIterable<Buffer>): Promise<string> {
  let tail = Buffer.alloc(0);
  for await (const chunk of chunks) tail = Buffer.concat([tail, chunk]).subarray(-LOG_BYTES);
  const lines = tail.toString().split("\n").slice(-LOG_LINES);
  return lines.map((line) => line.replace(/^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+) /, "")).join("\n");
}
