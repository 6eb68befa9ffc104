// Numbers and quoted strings, read and written as Go's strconv does.
import Big from "big.js";
import { cannotTell } from "../errors.ts";
import { type Bytes, fromCodePoint, hex, isPrint, runesOf, toBytes, toValidText } from "./strings.ts";

const PREFIXED = /^0(?:[bB](?:_?[01])+|[oO]?(?:_?[0-7])+|[xX](?:_?[\da-fA-F])+)$/;
const DECIMAL = /^(?:0|[1-9](?:_?\d)*)$/;
const FLOAT = /^[-+]?(?:\d(?:_?\d)*(?:\.(?:\d(?:_?\d)*)?)?|\.\d(?:_?\d)*)(?:e[-+]?\d(?:_?\d)*)?$/i;
const HEX_FLOAT =
  /^([-+]?)0x(?=_?\.?[\da-f])((?:_?[\da-f])*)(?:\.([\da-f](?:_?[\da-f])*)?)?p([-+]?\d(?:_?\d)*)$/i;
/** No number that fits 64 bits needs more, and longer ones are slow to read. */
const MAX_DIGITS = 1000;
/** The most that JavaScript gives, and so the most that are exact. */
const MAX_PRECISION = 100;

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const ESCAPED: Map<string, string> = new Map(
  Object.entries(ESCAPES).map(([name, raw]) => [raw, `\\${name}`]),
);
const ESCAPE = /\\(?:x([\da-fA-F]{2})|([0-3][0-7]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|(.))/gs;

export function fitsInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

/** An integer of any size, written as in Go's source: `0x1F`, `017`, `1_000`. */
export function parseInteger(text: string): bigint | undefined {
  const digits = text.replace(/^[-+]/, "");
  if (digits.length > MAX_DIGITS || !(DECIMAL.test(digits) || PREFIXED.test(digits))) return undefined;
  const magnitude = BigInt(digits.replaceAll("_", "").replace(/^0(?=\d)/, "0o"));
  return text.startsWith("-") ? -magnitude : magnitude;
}

/** `strconv.Atoi` with its error dropped: 0 for what is no number, and the nearest for one that is too large. */
export function atoi(text: string): bigint {
  if (text.length > MAX_DIGITS || !/^[-+]?\d+$/.test(text)) return 0n;
  const value = BigInt(text);
  if (fitsInt64(value)) return value;
  return value < 0n ? -(2n ** 63n) : 2n ** 63n - 1n;
}

export function parseFloat64(text: string): number | undefined {
  if (text.length > MAX_DIGITS) return undefined;
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^[-+]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  const value = FLOAT.test(text) ? Number(text.replaceAll("_", "")) : parseHexFloat(text);
  return Number.isFinite(value) ? value : undefined;
}

function parseHexFloat(text: string): number | undefined {
  const match = HEX_FLOAT.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = "", exponent] = match.map((part) => part?.replaceAll("_", ""));
  if (Math.abs(Number(exponent)) > 900 || fraction.length > 25)
    cannotTell("it has a hexadecimal number at the edge of a float's range");
  const value = Number(`0x${whole}${fraction}`) * 2 ** (Number(exponent) - 4 * fraction.length);
  return sign === "-" ? -value : value;
}

/** For a finite number that is not negative. Without a precision, `g` gives the fewest digits that identify it. */
export function formatFloat(value: number, verb: string, precision?: number): string {
  if (precision === undefined) return formatGeneral(new Big(value), 6);
  // JavaScript rounds a tie away from zero, and Go to the even digit.
  const exact = new Big(Number.isInteger(value) ? String(BigInt(value)) : value.toPrecision(MAX_PRECISION));
  if (precision > MAX_PRECISION / 2) cannotTell("it prints a number with a very high precision");
  if (verb === "f") return exact.toFixed(precision, Big.roundHalfEven);
  if (verb === "e") return withLongExponent(exact.toExponential(precision, Big.roundHalfEven));
  const digits = Math.max(1, precision);
  return formatGeneral(exact.prec(digits, Big.roundHalfEven), digits);
}

function formatGeneral(value: Big, maxExponent: number): string {
  return value.e < -4 || value.e >= maxExponent ? withLongExponent(value.toExponential()) : value.toFixed();
}

function withLongExponent(text: string): string {
  return text.replace(/(?<=e[-+])\d$/, "0$&");
}

export function quote(text: Bytes, mark: string = '"', isAsciiOnly: boolean = false): Bytes {
  const escaped = runesOf(text).map((rune) => {
    const character = toValidText(rune);
    if (character === undefined) return `\\x${hex(rune.charCodeAt(0), 2)}`;
    if (character === mark || character === "\\") return `\\${character}`;
    if (isPrint(character) && !(isAsciiOnly && rune.length > 1)) return rune;
    return ESCAPED.get(character) ?? escapeCodePoint(character.codePointAt(0) ?? 0);
  });
  return mark + escaped.join("") + mark;
}

function escapeCodePoint(code: number): string {
  if (code < 0x80) return `\\x${hex(code, 2)}`;
  return code < 0x10000 ? `\\u${hex(code, 4)}` : `\\U${hex(code, 8)}`;
}

/** The value of a literal in any of Go's three quotes. Undefined if it has a bad escape. */
export function unquote(literal: string): Bytes | undefined {
  const [mark, body] = [literal[0], toBytes(literal.slice(1, -1))];
  if (mark === "`") return body.replaceAll("\r", "");
  let isValid = true;
  const value = body.replace(ESCAPE, (...[, byte, octal, short, long, letter]: string[]) => {
    if (byte || octal) return String.fromCharCode(Number(byte ? `0x${byte}` : `0o${octal}`));
    if (letter) {
      isValid &&= letter === mark || letter === "\\" || letter in ESCAPES;
      return ESCAPES[letter] ?? letter;
    }
    const code = Number(`0x${short ?? long}`);
    isValid &&= code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return fromCodePoint(code);
  });
  return isValid ? value : undefined;
}
