// The file that `--accept` names: a YAML list of known problems.

import { readFileSync, statSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import type { Acceptance } from "#analysis/accepted.ts";
import { isMap } from "#encoding/json.ts";
import { itemOffsetsIn, parseYamlDocuments } from "#encoding/yaml.ts";
import { endOf } from "#support/dates.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { ALL_CODES } from "./catalogue.ts";
import { unknown } from "./suggest.ts";
import { parseType, validName } from "./targets.ts";

/** As much as a ConfigMap holds, which is room for 10,000 entries. */
const MAX_MIB = 1;
const FIELDS: string[] = ["target", "namespace", "cause", "reason", "until"];
const NAME_PATTERN = /^[\w.*-]{1,253}$/;

export class AcceptFile {
  text = "";
  entries: Acceptance[] = [];

  constructor(readonly path: string) {
    this.reload();
  }

  /** Whether it has changed. After an error it keeps the entries that it had. */
  reload(): boolean {
    try {
      const text = textOf(this.path);
      if (text === this.text) return false;
      this.entries = entriesIn(text);
      this.text = text;
      return true;
    } catch (error) {
      throw new UserError(`cannot read ${this.path}: ${messageOf(error)}`);
    }
  }
}

function textOf(path: string): string {
  const stats = statSync(path);
  const bytes =
    stats.size > MAX_MIB * 1024 ** 2 || stats.isCharacterDevice() ? undefined : readFileSync(path);
  if (!bytes || bytes.length > MAX_MIB * 1024 ** 2)
    throw new UserError(`it is not a file of at most ${MAX_MIB} MiB, which is the limit`);
  return new TextDecoder((getBOMEncoding(bytes) ?? "utf-8") as Bun.Encoding, { fatal: true }).decode(bytes);
}

function entriesIn(text: string): Acceptance[] {
  const documents = parseYamlDocuments(text).filter(
    (document) => document !== null && document !== undefined,
  );
  if (!documents.every(Array.isArray)) {
    const line = text.split("\n").findIndex((one) => /^[^\s#-]/.test(one)) + 1;
    throw new UserError(`line ${line || 1}: it must be a list, with "- target:" at the start of each entry`);
  }
  const offsets = itemOffsetsIn(text);
  const breaksIn = (part: string): number => part.split(/\r\n?|\n/).length - 1;
  let [line, from] = [1, 0];
  return documents.flat().map((item, index) => {
    // An empty item has no place of its own.
    const start = Math.max(from, offsets[index] ?? from);
    line += breaksIn(text.slice(from, start));
    from = start;
    try {
      return { ...entryOf(item), line };
    } catch (error) {
      const own = text.slice(start, offsets[index + 1]);
      const at =
        error instanceof FieldError
          ? own.split(/\r\n?|\n/).findIndex((one) => one.replace(/^\W*/, "").startsWith(error.field))
          : 0;
      throw new UserError(`line ${line + Math.max(0, at)}: ${messageOf(error)}`);
    }
  });
}

class FieldError extends UserError {
  constructor(
    readonly field: string,
    message: string,
  ) {
    super(message);
  }
}

function entryOf(item: unknown): Omit<Acceptance, "line"> {
  if (!isMap(item)) throw new UserError("an entry must have a target, a reason and until");
  const other = Object.keys(item).find((key) => !FIELDS.includes(key));
  if (other !== undefined) throw new FieldError(other, unknown("field", other, FIELDS).message);
  const field = <T>(name: string, parse: (text: string) => T): T => {
    const value = item[name] ?? "";
    try {
      if (typeof value === "object") throw new UserError(`${name} must be one piece of text`);
      if (String(value).trim() === "") throw new UserError(`the entry has no ${name}`);
      return parse(String(value).trim());
    } catch (error) {
      throw new FieldError(name, messageOf(error));
    }
  };
  return {
    ...field("target", targetOf),
    namespace: "namespace" in item ? field("namespace", validName) : undefined,
    cause: "cause" in item ? field("cause", knownCause) : undefined,
    reason: field("reason", (text) => text.replace(/\s+/g, " ")),
    ...field("until", (until) => {
      const endsAt = endOf(until);
      if (typeof endsAt === "string") throw new UserError(`until "${until}" ${endsAt}`);
      return {
        until: until.includes(":")
          ? new Date(endsAt).toISOString()
          : new Date(endsAt - 1).toISOString().slice(0, 10),
        endsAt,
      };
    }),
  };
}

function targetOf(target: string): Pick<Acceptance, "target" | "kind" | "name"> {
  const [word = "", ...rest] = target.split(/\/|\s+/);
  const { name: type, resource } = parseType(word);
  const name = rest.join("/");
  if (resource ? !NAME_PATTERN.test(name) : name)
    throw new UserError(
      `"${target}" is not a target; write ${resource ? `${type}/NAME, with * for any text` : type}`,
    );
  return { target, kind: resource?.kind ?? type, name: resource ? name.replace(/\*+/g, "*") : type };
}

function knownCause(text: string): string {
  const cause = text.split("/").at(-1) ?? "";
  if (!ALL_CODES.includes(cause)) throw unknown("code or cause", text, ALL_CODES, "explain");
  return cause;
}
