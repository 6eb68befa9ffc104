// One value under one verb of Go's fmt.
import { cannotTell } from "../errors.ts";
import { descend, spendBytes } from "../limits.ts";
import { ANY, Dict, Int, isNil, Slice, Struct, typeOf, type Value } from "../values.ts";
import { formatFloat, quote } from "./strconv.ts";
import { type Bytes, fromCodePoint, hex, join, repeat, runesOf, toValidText } from "./strings.ts";

export type Directive = { verb: string; flags: string; width?: number; precision?: number };

const PLAIN: Directive = { verb: "v", flags: "" };
const BASES: Record<string, number> = { v: 10, d: 10, b: 2, o: 8, O: 8, x: 16, X: 16 };
const PREFIXES: Record<string, string> = { b: "0b", o: "0", x: "0x", X: "0x" };

/** `%v`. */
export function print(value: Value): Bytes {
  return typeof value === "string" ? value : format(value, PLAIN);
}

/** `fmt.Sprint`, which puts a space between two operands when neither is a string. */
export function sprint(values: Value[]): Bytes {
  const isSpaced = (index: number): boolean =>
    index > 0 && typeof values[index] !== "string" && typeof values[index - 1] !== "string";
  return values.map((value, index) => (isSpaced(index) ? " " : "") + print(value)).join("");
}

export function format(value: Value, directive: Directive): Bytes {
  const { verb } = directive;
  if (value === null) return verb === "v" || verb === "T" ? pad("<nil>", directive) : `%!${verb}(<nil>)`;
  if (verb === "T") return formatString(typeOf(value), { ...directive, verb: "s" }) ?? "";
  if (verb === "p" || verb === "w") unsupported(directive);
  return formatValue(value, directive, 0);
}

function unsupported({ verb }: Directive): never {
  return cannotTell(`it uses a rare form of printf's %${verb}`);
}

function isGoSyntax({ verb, flags }: Directive): boolean {
  return verb === "v" && flags.includes("#");
}

function formatValue(value: Value, directive: Directive, depth: number): Bytes {
  if (value === null) return isGoSyntax(directive) ? `${ANY}(nil)` : "<nil>";
  if (value instanceof Slice || value instanceof Dict) return formatCollection(value, directive, depth);
  const text = formatScalar(value, directive);
  if (text !== undefined) return text;
  if (/[#+]/.test(directive.flags)) unsupported(directive);
  return `%!${directive.verb}(${typeOf(value)}=${formatScalar(value, { ...directive, verb: "v" })})`;
}

function formatCollection(value: Slice | Dict, directive: Directive, depth: number): Bytes {
  const member = (item: Value): Bytes => formatValue(item, directive, descend(depth));
  const members =
    value instanceof Slice
      ? value.items.map(member)
      : value.sorted().map(([key, item]) => `${member(key)}:${member(item)}`);
  if (isGoSyntax(directive)) return typeOf(value) + (isNil(value) ? "(nil)" : `{${join(members, ", ")}}`);
  return `${value instanceof Dict ? "map" : ""}[${join(members, " ")}]`;
}

/** Undefined for a verb that the type does not have. */
function formatScalar(
  value: boolean | number | Bytes | Int | Struct,
  directive: Directive,
): Bytes | undefined {
  if (typeof value === "string") return formatString(value, directive);
  if (typeof value === "number") return formatNumber(value, directive);
  if (value instanceof Int) return formatInteger(value, directive);
  if (value instanceof Struct)
    return (
      (isGoSyntax(directive) ? undefined : formatString(String(value), directive)) ?? unsupported(directive)
    );
  return /[tv]/.test(directive.verb) ? pad(String(value), directive) : undefined;
}

function formatString(text: Bytes, directive: Directive): Bytes | undefined {
  const { verb, flags, precision } = directive;
  if (verb === "x" || verb === "X") return pad(formatHex(text.slice(0, precision), directive), directive);
  if (!/[vsq]/.test(verb)) return undefined;
  const cut = precision === undefined ? text : runesOf(text).slice(0, precision).join("");
  if (verb !== "q") return pad(isGoSyntax(directive) ? quote(cut) : cut, directive);
  const isRaw =
    flags.includes("#") && /^(?:\t|[ -_a-~\u0080-\ufefe\uff00-\uffff])*$/.test(toValidText(cut) ?? "`");
  return pad(isRaw ? `\`${cut}\`` : quote(cut, '"', flags.includes("+")), directive);
}

function formatHex(text: Bytes, { verb, flags }: Directive): Bytes {
  spendBytes(16 * text.length);
  const prefix = flags.includes("#") && text ? "0x" : "";
  const pairs = [...text].map((byte) => hex(byte.charCodeAt(0), 2));
  const digits = prefix + pairs.join(flags.includes(" ") ? ` ${prefix}` : "");
  return verb === "X" ? digits.toUpperCase() : digits;
}

function formatInteger({ value, type }: Int, directive: Directive): Bytes | undefined {
  const { verb, flags } = directive;
  if (verb === "c") return pad(fromCodePoint(Number(value)), directive);
  if (verb === "q") return pad(quote(fromCodePoint(Number(value)), "'", flags.includes("+")), directive);
  if (verb === "U") return formatCodePoint(value, directive);
  if (isGoSyntax(directive) && type.startsWith("u")) return formatDigits(value, { ...directive, verb: "x" });
  return Object.hasOwn(BASES, verb) ? formatDigits(value, directive) : undefined;
}

function formatCodePoint(value: bigint, directive: Directive): Bytes {
  if (directive.flags || directive.precision !== undefined) unsupported(directive);
  return pad(`U+${BigInt.asUintN(64, value).toString(16).toUpperCase().padStart(4, "0")}`, directive);
}

function formatDigits(value: bigint, directive: Directive): Bytes {
  const { verb, flags, width = 0, precision } = directive;
  if (precision === 0 && value === 0n) return repeat(" ", width);
  const sign = signOf(value < 0n, directive);
  const length = precision ?? (padsWithZeros(flags) ? width - sign.length : 0);
  spendBytes(length);
  const digits = (value < 0n ? -value : value).toString(BASES[verb]).padStart(length, "0");
  const isPrefixed = flags.includes("#") && !(BASES[verb] === 8 && digits.startsWith("0"));
  const text = (isPrefixed ? (PREFIXES[verb === "O" ? "o" : verb] ?? "") : "") + digits;
  return pad(sign + (verb === "O" ? "0o" : "") + (verb === "X" ? text.toUpperCase() : text), directive, " ");
}

function formatNumber(value: number, directive: Directive): Bytes | undefined {
  const { verb, flags, width = 0 } = directive;
  if (!/[vbxXeEfFgG]/.test(verb)) return undefined;
  if (/[bxX]/.test(verb) || (flags.includes("#") && verb !== "v")) unsupported(directive);
  const sign = signOf(value < 0 || Object.is(value, -0), directive);
  if (!Number.isFinite(value))
    return pad(Number.isNaN(value) ? `${sign}NaN` : `${sign || "+"}Inf`, directive, " ");
  const style = verb === "v" ? "g" : verb.toLowerCase();
  const digits = formatFloat(Math.abs(value), style, directive.precision ?? (style === "g" ? undefined : 6));
  const text = /[EG]/.test(verb) ? digits.toUpperCase() : digits;
  return padsWithZeros(flags)
    ? sign + pad(text, { ...directive, width: width - sign.length })
    : pad(sign + text, directive);
}

function signOf(isNegative: boolean, { verb, flags }: Directive): string {
  if (isNegative) return "-";
  // With `%v`, a plus asks for the names of fields.
  if (flags.includes("+") && verb !== "v") return "+";
  return flags.includes(" ") ? " " : "";
}

function padsWithZeros(flags: string): boolean {
  return flags.includes("0") && !flags.includes("-");
}

function pad(
  text: Bytes,
  { flags, width }: Directive,
  filler: string = padsWithZeros(flags) ? "0" : " ",
): Bytes {
  spendBytes(text.length);
  if (!width) return text;
  const padding = repeat(filler, Math.max(0, width - runesOf(text).length));
  return flags.includes("-") ? text + padding : padding + text;
}
