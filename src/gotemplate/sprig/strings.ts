import { print } from "../go/fmt.ts";
import { quote } from "../go/strconv.ts";
import {
  type Bytes,
  charactersOf,
  isSpace,
  join,
  repeat,
  replaceAll,
  slice,
  split,
  toBytes,
  trim,
} from "../go/strings.ts";
import { spend } from "../limits.ts";
import { type Functions, func, type GoFunction, variadic } from "../signature.ts";
import { ANY, Dict, Slice, type Value } from "../values.ts";

const trimAll: GoFunction = func(["string", "string"], (cutset, text) => {
  const cut = new Set(charactersOf(cutset));
  return trim(text, (character) => cut.has(character));
});

export const STRINGS: Functions = {
  hello: func([], () => "Hello!"),
  toString: func([ANY], print),
  toStrings: func([ANY], toStrings),
  quote: joining((text) => quote(text)),
  squote: joining((text) => `'${text}'`),
  cat: joining((text) => text),
  trim: func(["string"], (text) => trim(text, isSpace)),
  trimAll,
  trimall: trimAll,
  trimPrefix: func(["string", "string"], (prefix, text) =>
    text.startsWith(prefix) ? text.slice(prefix.length) : text,
  ),
  trimSuffix: func(["string", "string"], (suffix, text) =>
    text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text,
  ),
  contains: func(["string", "string"], (part, text) => text.includes(part)),
  hasPrefix: func(["string", "string"], (prefix, text) => text.startsWith(prefix)),
  hasSuffix: func(["string", "string"], (suffix, text) => text.endsWith(suffix)),
  replace: func(["string", "string", "string"], (old, replacement, text) =>
    replaceAll(text, old, replacement),
  ),
  repeat: func(["int", "string"], (count, text) => repeat(text, count)),
  indent: func(["int", "string"], indent),
  nindent: func(["int", "string"], (width, text) => `\n${indent(width, text)}`),
  plural: func(["string", "string", "int"], (one, many, count) => (count === 1 ? one : many)),
  trunc: func(["int", "string"], (length, text) => (length < 0 ? text.slice(length) : text.slice(0, length))),
  substr: func(["int", "int", "string"], (start, end, text) =>
    start < 0 ? slice(text, 0, end) : slice(text, start, end < 0 ? text.length : Math.min(end, text.length)),
  ),
  abbrev: func(["int", "string"], (width, text) => (width < 4 ? text : abbreviate(text, 0, width))),
  abbrevboth: func(["int", "int", "string"], (offset, width, text) =>
    width < (offset > 0 ? 7 : 4) ? text : abbreviate(text, offset, width),
  ),
  // These two take each byte for a character, and so garble all but ASCII.
  nospace: func(["string"], (text) => (wordsOf(text).length > 1 ? toBytes(wordsOf(text).join("")) : text)),
  initials: func(["string"], (text) =>
    toBytes(
      wordsOf(text)
        .map((word) => word.charAt(0))
        .join(""),
    ),
  ),
  wrap: func(["int", "string"], (width, text) => join(wrap(text, Math.max(1, width), false), "\n")),
  wrapWith: func(["int", "string", "string"], (width, newline, text) =>
    join(wrap(text, Math.max(1, width), true), newline || "\n"),
  ),
  splitList: func(["string", "string"], (separator, text) => new Slice(split(text, separator), "string")),
  split: func(["string", "string"], (separator, text) => numbered(split(text, separator))),
  splitn: func(["string", "int", "string"], (separator, limit, text) =>
    numbered(split(text, separator, limit)),
  ),
  join: func(["string", ANY], (separator, list) => join(toStrings(list).items as Bytes[], separator)),
  sortAlpha: func([ANY], sortAlpha),
};

function joining(decorate: (text: Bytes) => Bytes): GoFunction {
  return variadic([], ANY, (values) => join(printAll(values).map(decorate), " "));
}

function printAll(values: Value[]): Bytes[] {
  spend(values.length);
  return values.filter((value) => value !== null).map(print);
}

function toStrings(value: Value): Slice {
  if (!(value instanceof Slice)) return new Slice(printAll([value]), "string");
  return value.element === "string" ? value : value.derive(printAll(value.members), "string");
}

/** A `[]string` is sorted in place. */
function sortAlpha(value: Value): Slice {
  const list = toStrings(value instanceof Slice ? value : print(value));
  spend(list.members.length);
  list.members.sort();
  if (list.state === "unordered") list.state = "ordered";
  return list;
}

function indent(width: number, text: Bytes): Bytes {
  const padding = repeat(" ", width);
  return padding + replaceAll(text, "\n", `\n${padding}`);
}

function wordsOf(text: Bytes): Bytes[] {
  spend(text.length / 4);
  return text.split(/\p{White_Space}/u);
}

function numbered(parts: Bytes[]): Dict {
  return new Dict(new Map(parts.map((part, index) => [`_${index}`, part])), "string");
}

function abbreviate(text: Bytes, offset: number, width: number): Bytes {
  if (text.length <= width) return text;
  const room = width - 3;
  const start = Math.min(offset, text.length - room);
  if (start <= 4) return `${text.slice(0, room)}...`;
  return `...${abbreviate(text.slice(start), 0, room)}`;
}

/** Sprig cuts a long word only under `wrapWith`. */
function wrap(text: Bytes, width: number, cutsWords: boolean): Bytes[] {
  const lines: Bytes[] = [];
  let start = 0;
  while (text.length - start > width) {
    spend(1);
    const before = text.slice(start, start + width + 1).lastIndexOf(" ");
    const after = cutsWords ? start + width : text.indexOf(" ", start + width);
    const end = before >= 0 ? start + before : after;
    if (end < 0) break;
    const isAtSpace = text[start] === " ";
    if (!isAtSpace) lines.push(text.slice(start, end));
    start = isAtSpace ? start + 1 : end + Number(text[end] === " ");
  }
  return [...lines, text.slice(start)];
}
