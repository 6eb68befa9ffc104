// The numbers that can be written in a template. Undefined stands for a syntax error.
import { fitsInt64, parseFloat64, parseInteger, unquote } from "./go/strconv.ts";
import { toValidText } from "./go/strings.ts";
import type { NumberConstant } from "./syntax.ts";

export function parseNumber(text: string): NumberConstant | undefined {
  if (text.endsWith("i"))
    return isComplex(text.slice(0, -1)) ? { kind: "number", type: "complex128" } : undefined;
  const integer = parseInteger(text);
  if (integer !== undefined) {
    if (fitsInt64(integer)) return { kind: "number", type: "int", integer, float: Number(integer) };
    // A uint64 parses, and overflows only where it is used as an int.
    const isUnsigned = /^\d/.test(text) && integer < 2n ** 64n;
    return isUnsigned ? { kind: "number", type: "int", float: Number(integer) } : undefined;
  }
  const float = /[.eEpP]/.test(text) ? parseFloat64(text) : undefined;
  if (float === undefined) return undefined;
  const isWhole = Number.isInteger(float) && fitsInt64(BigInt(float));
  return { kind: "number", type: "float64", float, integer: isWhole ? BigInt(float) : undefined };
}

function isComplex(text: string): boolean {
  return text.split(/(?<=[^eEpP])(?=[-+])/).every((part) => parseFloat64(part) !== undefined);
}

export function parseCharacter(literal: string): NumberConstant | undefined {
  const bytes = unquote(literal) ?? "";
  const [character, ...more] = bytes.length === 1 ? bytes : (toValidText(bytes) ?? "");
  const code = more.length === 0 ? character?.codePointAt(0) : undefined;
  return code === undefined ? undefined : { kind: "number", type: "int", integer: BigInt(code), float: code };
}
