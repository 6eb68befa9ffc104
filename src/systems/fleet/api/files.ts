// The files that a Bundle holds.

import { gunzipSync } from "node:zlib";
import { fromBase64 } from "#encoding/digest.ts";
import { messageOf, UserError } from "#support/errors.ts";
import type { BundleResource } from "./shapes.ts";

/** A Bundle must fit in etcd even when packed, so no real file unpacks to this much. */
const MAX_UNPACKED_BYTES: number = 64 * 1024 ** 2;

export function textOf({ name, content = "", encoding }: BundleResource): string {
  try {
    if (!encoding) return content;
    if (encoding === "base64") return fromBase64(content).toString();
    if (encoding === "base64+gz")
      return gunzipSync(fromBase64(content), { maxOutputLength: MAX_UNPACKED_BYTES }).toString();
    throw new UserError(`its encoding "${encoding}" is unknown`);
  } catch (error) {
    throw new UserError(`cannot decode the bundled file ${name}: ${messageOf(error)}`);
  }
}

/** The texts that a chart's templates pass to `fail` and `required`. A file that cannot be decoded has none. */
export function chartMessagesIn(files: BundleResource[]): string[] {
  return files
    .filter(({ name = "" }) => /(?:^|\/)templates\//.test(name))
    .flatMap((file) => {
      try {
        const actions = textOf(file)
          .split("{{")
          .map((text) => text.split("}}", 1)[0] ?? "");
        return actions.slice(1).filter((action) => /\b(?:fail|required)\b/.test(action));
      } catch (error) {
        if (error instanceof UserError) return [];
        throw error;
      }
    })
    .flatMap((action) => action.match(/"(?:[^"\\]|\\.){0,2000}"|`[^`]{0,2000}`/g) ?? [])
    .map((literal) => literal.replace(/\\[nt]|%\w/g, " "));
}
