// Whether an argument fits a function's parameter. Go converts constants, and nothing else.
import { cannotTell, TemplateError } from "./errors.ts";
import { MAP, type Parameter } from "./signature.ts";
import type { NumberConstant } from "./syntax.ts";
import { ANY, Dict, Int, int, typeOf, type Value } from "./values.ts";

/** Undefined is Go's invalid value, which is what a pipeline makes of nil. */
export type Result = Value | undefined;

export function wrongType(message: string, subject?: string): never {
  throw new TemplateError("wrong-type", message, subject);
}

export function numberAs({ type, integer, float }: NumberConstant, parameter: Parameter): Value {
  if (type === "complex128") cannotTell("it uses a complex number");
  const wanted = parameter === ANY ? type : parameter;
  if (wanted === "float64" && float !== undefined) return float;
  return wanted === "int" && integer !== undefined
    ? int(integer)
    : wrongType(`expected ${wanted}; found a number`);
}

/** The argument as the function `name` receives it. */
export function checked(value: Result, parameter: Parameter, name: string): Value {
  if (parameter === ANY) return value ?? null;
  if (value === undefined && parameter === MAP) return new Dict(new Map(), ANY, true);
  if (value === undefined && parameter.startsWith("*")) cannotTell("it passes a nil pointer");
  if (value === undefined) wrongType(`invalid value; expected ${parameter}`, name);
  const type = value === null ? ANY : typeOf(value);
  if (type !== parameter) wrongType(`wrong type for value; expected ${parameter}; got ${type}`, name);
  if (!(value instanceof Int)) return value;
  const small = Number(value.value);
  return Number.isSafeInteger(small) ? small : cannotTell(`it gives ${name} a count above 2^53`);
}
