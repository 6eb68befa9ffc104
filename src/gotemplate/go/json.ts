// encoding/json over a template's values, with a `CallError` where Go returns an error.
import { escapeCharacter } from "#encoding/escape.ts";
import { cannotTell, fail, LimitExceeded } from "../errors.ts";
import { descend, spend } from "../limits.ts";
import { Dict, fromJson, Int, isNil, Slice, type Value } from "../values.ts";
import { type Bytes, join, runesOf, toBytes, toText, toValidText } from "./strings.ts";

export type JsonStyle = { escapesHtml: boolean; indent: string };

export function marshal(value: Value, style: JsonStyle, depth: number = 0): Bytes {
  if (isNil(value)) return "null";
  if (value instanceof Slice || value instanceof Dict) return marshalCollection(value, style, depth);
  if (value instanceof Int) return String(value.value);
  if (typeof value === "boolean") return String(value);
  if (typeof value !== "number") return marshalString(String(value), style);
  if (!Number.isFinite(value)) fail("json: unsupported value");
  return Object.is(value, -0) ? "-0" : String(value);
}

function marshalCollection(value: Slice | Dict, style: JsonStyle, depth: number): Bytes {
  const member = (item: Value): Bytes => marshal(item, style, descend(depth));
  const colon = style.indent ? ": " : ":";
  const [open, members, close] =
    value instanceof Slice
      ? ["[", value.items.map(member), "]"]
      : ["{", value.sorted().map(([key, item]) => member(key) + colon + member(item)), "}"];
  const line = (level: number): string =>
    style.indent && members.length > 0 ? `\n${style.indent.repeat(level)}` : "";
  return open + line(depth + 1) + join(members, `,${line(depth + 1)}`) + line(depth) + close;
}

function marshalString(bytes: Bytes, style: JsonStyle): Bytes {
  const escaped = (text: string | undefined): Bytes =>
    text === undefined
      ? "\\ufffd"
      : toBytes(
          JSON.stringify(text)
            .slice(1, -1)
            .replace(style.escapesHtml ? /[<>&\u2028\u2029]/g : /[\u2028\u2029]/g, escapeCharacter),
        );
  const whole = toValidText(bytes);
  return `"${join((whole === undefined ? runesOf(bytes).map(toValidText) : [whole]).map(escaped), "")}"`;
}

export function unmarshal(bytes: Bytes): Value {
  spend(bytes.length / 4);
  try {
    return fromJson(JSON.parse(toText(bytes), refuseOverflow));
  } catch (error) {
    if (error instanceof SyntaxError) fail("invalid JSON");
    // The stack, on lists inside lists.
    if (error instanceof RangeError) throw new LimitExceeded("it reads JSON that nests too deeply");
    throw error;
  }
}

/** Go returns an error together with a part of the data. */
function refuseOverflow(_key: string, value: unknown): unknown {
  return value === Infinity || value === -Infinity
    ? cannotTell("it reads a JSON number that is out of range")
    : value;
}
