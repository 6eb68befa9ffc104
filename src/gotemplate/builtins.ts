// The functions that text/template itself defines. Its `slice` is left out, since Sprig's replaces it.
import { fail } from "./errors.ts";
import { print, sprint } from "./go/fmt.ts";
import { sprintf } from "./go/sprintf.ts";
import { type Bytes, hex, isPrint, runesOf, toBytes, toText } from "./go/strings.ts";
import { escapeUrl } from "./go/url.ts";
import { type Functions, func, type GoFunction, variadic } from "./signature.ts";
import {
  ANY,
  Dict,
  deepEqual,
  Int,
  int,
  isNil,
  isTrue,
  kindOf,
  lengthOf,
  Slice,
  Struct,
  typeOf,
  type Value,
} from "./values.ts";

/** The evaluator knows these two, and stops at the argument that decides. */
export const AND: GoFunction = variadic([ANY], ANY, () => fail("and is not an ordinary function"));
export const OR: GoFunction = variadic([ANY], ANY, () => fail("or is not an ordinary function"));

const HTML: Record<string, Bytes> = {
  '"': "&#34;",
  "'": "&#39;",
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  "\0": toBytes("\ufffd"),
};

export const BUILTINS: Functions = {
  and: AND,
  or: OR,
  not: func([ANY], (value) => !isTrue(value)),
  eq: variadic([ANY], ANY, (a, others) =>
    others.length > 0 ? others.some((b) => equals(a, b)) : fail("missing argument for comparison"),
  ),
  ne: func([ANY, ANY], (a, b) => !equals(a, b)),
  lt: func([ANY, ANY], isLess),
  le: func([ANY, ANY], (a, b) => isLess(a, b) || equals(a, b)),
  gt: func([ANY, ANY], (a, b) => !isLess(a, b) && !equals(a, b)),
  ge: func([ANY, ANY], (a, b) => !isLess(a, b)),
  len: func([ANY], (value) => int(lengthOf(value) ?? fail(`len of type ${typeOf(value)}`))),
  index: variadic([ANY], ANY, (item, keys) => keys.reduce(index, item ?? fail("index of untyped nil"))),
  // No value that a template can reach is a function.
  call: variadic([ANY], ANY, (callee) => fail(`non-function of type ${typeOf(callee)}`)),
  print: variadic([], ANY, sprint),
  println: variadic([], ANY, (values) => `${values.map(print).join(" ")}\n`),
  printf: variadic(["string"], ANY, sprintf),
  html: escaper((text) => text.replace(/["'&<>\0]/g, (character) => HTML[character] ?? character)),
  js: escaper((text) => runesOf(text).map(escapeJs).join("")),
  urlquery: escaper((text) => escapeUrl(text, "query").replaceAll("%20", "+")),
};

function escaper(escapeText: (text: Bytes) => Bytes): GoFunction {
  return variadic([], ANY, (values) => escapeText(sprint(values.map((value) => value ?? "<no value>"))));
}

function escapeJs(rune: Bytes): Bytes {
  if (/[\\'"]/.test(rune)) return `\\${rune}`;
  const character = toText(rune);
  const isKept = rune === "\x7f" || (isPrint(character) && !/[<>&=]/.test(rune));
  return isKept ? rune : `\\u${hex(character.codePointAt(0) ?? 0, 4).toUpperCase()}`;
}

function index(item: Value, key: Value): Value {
  if (item instanceof Dict) {
    if (typeof key !== "string") fail(`value has type ${typeOf(key)}; should be string`);
    return item.entries.get(key) ?? (item.element === "string" ? "" : null);
  }
  if (typeof item !== "string" && !(item instanceof Slice)) fail(`can't index item of type ${typeOf(item)}`);
  if (!(key instanceof Int)) fail(`cannot index slice/array with type ${typeOf(key)}`);
  const at = Number(key.value);
  if (at < 0 || at >= (lengthOf(item) ?? 0)) fail(`index out of range: ${at}`);
  return item instanceof Slice ? (item.items[at] ?? null) : new Int(BigInt(item.charCodeAt(at)), "uint8");
}

/** Integers of any size compare with each other, but not with floats. */
function basic(value: Value): bigint | number | Bytes | boolean | undefined {
  if (value instanceof Int) return value.value;
  return typeof value === "object" ? undefined : value;
}

function incompatible(a: Value, b: Value): never {
  return fail(`incompatible types for comparison: ${typeOf(a)} and ${typeOf(b)}`);
}

function equals(a: Value, b: Value): boolean {
  if (a === null || b === null) return isNil(a) && isNil(b);
  const [x, y] = [basic(a), basic(b)];
  if (typeof x !== typeof y) incompatible(a, b);
  if (x !== undefined) return x === y;
  if (kindOf(a) !== kindOf(b)) fail(`non-comparable types ${typeOf(a)} and ${typeOf(b)}`);
  if (isNil(a) || isNil(b)) return isNil(a) && isNil(b);
  if (!(a instanceof Struct)) fail(`non-comparable type ${typeOf(b)}`);
  return kindOf(a) === "ptr" ? a === b : deepEqual(a, b);
}

function isLess(a: Value, b: Value): boolean {
  const [x, y] = [basic(a), basic(b)];
  if (x === undefined || y === undefined) fail("invalid type for comparison");
  if (typeof x !== typeof y) incompatible(a, b);
  return typeof x === "boolean" ? fail("invalid type for comparison") : x < y;
}
