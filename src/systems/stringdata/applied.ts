// rancher/wrangler keeps the object that it last applied in an annotation (pkg/apply/desiredset_compare.go).
// It holds the start of every value, so what is decoded here must never reach a report.
import { gunzipSync } from "node:zlib";
import { fromBase64 } from "#encoding/digest.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";

export const APPLIED_ANNOTATION = "objectset.rio.cattle.io/applied";

/** No object that the API server accepts is larger, while a full annotation could inflate to 250 MiB. */
const MAX_DECODED_BYTES: number = 4 * 1024 * 1024;
/** Wrangler cuts strings to this length, with no marker. */
const KEPT_BYTES = 64;

/** Reads gzipped, base64 JSON, or plain JSON as `kubectl apply` writes it. Undefined for anything else. */
export function decodeApplied(annotation: string | undefined): JsonMap | undefined {
  if (!annotation) return undefined;
  try {
    const text = annotation.startsWith("{")
      ? annotation
      : gunzipSync(fromBase64(annotation), { maxOutputLength: MAX_DECODED_BYTES }).toString();
    const object: unknown = JSON.parse(text);
    return isMap(object) ? object : undefined;
  } catch {
    // The error is dropped, not passed on: a parser's message quotes its input.
    return undefined;
  }
}

/** Whether `applied` is what wrangler would have kept of `whole`. */
export function isAbridgementOf(applied: unknown, whole: unknown): boolean {
  if (typeof applied === "string" && typeof whole === "string") {
    const withoutSplitCharacter = applied.replace(/\uFFFD+$/, "");
    const mayBeCut = Buffer.byteLength(applied) >= KEPT_BYTES;
    return applied === whole || (mayBeCut && whole.startsWith(withoutSplitCharacter));
  }
  if (Array.isArray(applied) && Array.isArray(whole))
    return applied.length === whole.length && applied.every((item, i) => isAbridgementOf(item, whole[i]));
  if (!isMap(applied) || !isMap(whole)) return applied === whole;
  return Object.keys({ ...applied, ...whole }).every((key) => isAbridgementOf(applied[key], whole[key]));
}
