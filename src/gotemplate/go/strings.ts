// Go's strings are bytes: `len`, `trunc` and `substr` count them, and can cut a character in two.
import { fail } from "../errors.ts";
import { spend, spendBytes } from "../limits.ts";

/** UTF-8, with one UTF-16 unit for each byte. ASCII is the same either way. */
export type Bytes = string;

const NOT_ASCII = /[\u0080-\uffff]/;
export const REPLACEMENT = "\ufffd";

/** One well-formed character, or else one byte. */
const RUNE =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}|./gs;

export function toBytes(text: string): Bytes {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString("latin1") : text;
}

export function toBuffer(bytes: Bytes): Buffer {
  return Buffer.from(bytes, "latin1");
}

/** Undefined unless the bytes are UTF-8. */
export function toValidText(bytes: Bytes): string | undefined {
  if (!NOT_ASCII.test(bytes)) return bytes;
  const text = toBuffer(bytes).toString();
  return toBytes(text) === bytes ? text : undefined;
}

/** Each byte that belongs to no character becomes U+FFFD, as when Go ranges over a string. */
export function toText(bytes: Bytes): string {
  return (
    toValidText(bytes) ??
    runesOf(bytes)
      .map((rune) => toValidText(rune) ?? REPLACEMENT)
      .join("")
  );
}

export function runesOf(bytes: Bytes): Bytes[] {
  spend(bytes.length / 4);
  return bytes.match(RUNE) ?? [];
}

export function charactersOf(bytes: Bytes): string[] {
  spend(bytes.length / 4);
  return [...toText(bytes)];
}

/** `string(rune(code))`. */
export function fromCodePoint(code: number): Bytes {
  return toBytes(code >= 0 && code <= 0x10ffff ? String.fromCodePoint(code).toWellFormed() : REPLACEMENT);
}

export function isSpace(character: string): boolean {
  return /^\p{White_Space}$/u.test(character);
}

export function isPrint(character: string): boolean {
  return /^[\p{L}\p{M}\p{N}\p{P}\p{S} ]$/u.test(character);
}

/** Go maps one character to one, so `ß` stays as it is. */
export function toUpper(character: string): string {
  const upper = character.toUpperCase();
  return upper.length === character.length ? upper : character;
}

export function toLower(character: string): string {
  return [...character.toLowerCase()][0] ?? character;
}

/** `text[start:end]`. */
export function slice(text: Bytes, start: number, end: number = text.length): Bytes {
  if (start < 0 || start > end || end > text.length) fail("slice bounds out of range");
  return text.slice(start, end);
}

export function trim(text: Bytes, isCut: (character: string) => boolean): Bytes {
  const runes = runesOf(text);
  const isKept = (rune: Bytes): boolean => !isCut(toText(rune));
  const first = runes.findIndex(isKept);
  return first < 0 ? "" : runes.slice(first, runes.findLastIndex(isKept) + 1).join("");
}

/** `strings.SplitN`: the last part holds the rest, and a negative limit is none. */
export function split(text: Bytes, separator: Bytes, limit: number = -1): Bytes[] {
  if (limit === 0) return [];
  const parts = separator ? text.split(separator) : runesOf(text);
  spend(parts.length);
  if (limit < 0 || parts.length <= limit) return parts;
  return [...parts.slice(0, limit - 1), parts.slice(limit - 1).join(separator)];
}

export function join(parts: Bytes[], separator: Bytes): Bytes {
  spendBytes(parts.reduce((length, part) => length + part.length + separator.length, 0));
  return parts.join(separator);
}

export function replaceAll(text: Bytes, old: Bytes, replacement: Bytes): Bytes {
  return join(old ? split(text, old) : ["", ...runesOf(text), ""], replacement);
}

export function repeat(text: Bytes, count: number): Bytes {
  if (count < 0) fail("negative repeat count");
  spendBytes(text.length * count);
  return text.repeat(count);
}

export function hex(code: number, width: number): string {
  return code.toString(16).padStart(width, "0");
}
