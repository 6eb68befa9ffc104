import Big from "big.js";
import { cannotTell, fail } from "../errors.ts";
import { print } from "../go/fmt.ts";
import { atoi, fitsInt64, parseFloat64, parseInteger } from "../go/strconv.ts";
import { spend } from "../limits.ts";
import { type Functions, func, type GoFunction, variadic } from "../signature.ts";
import { ANY, Int, int, int64, Slice, type Value } from "../values.ts";

/** Divides to 16 places and rounds a half up, as Sprig's decimals do. */
const Decimal: Big.BigConstructor = Big();
Decimal.DP = 16;

const max: GoFunction = folding((a, b) => (a - b > 0n ? a : b));

export const MATH: Functions = {
  atoi: func(["string"], (text) => int(atoi(text))),
  int: func([ANY], (value) => int(toInt64(value))),
  int64: func([ANY], (value) => int64(toInt64(value))),
  float64: func([ANY], toFloat64),
  toDecimal: func([ANY], (value) =>
    int64(/^[-+]?[0-7]+$/.test(print(value)) ? toInt64(print(value).replace(/\d/, "0o$&")) : 0n),
  ),
  add1: func([ANY], (value) => int64(toInt64(value) + 1n)),
  add: variadic([], ANY, (values) => int64(values.map(toInt64).reduce((a, b) => a + b, 0n))),
  sub: func([ANY, ANY], (a, b) => int64(toInt64(a) - toInt64(b))),
  mul: folding((a, b) => BigInt.asIntN(64, a * b)),
  div: func([ANY, ANY], (a, b) => int64(toInt64(a) / divisor(b))),
  mod: func([ANY, ANY], (a, b) => int64(toInt64(a) % divisor(b))),
  max,
  biggest: max,
  min: folding((a, b) => (a - b < 0n ? a : b)),
  add1f: func([ANY], (value) => foldDecimals(value, [1], "plus")),
  addf: variadic([], ANY, (values) => foldDecimals(0, values, "plus")),
  subf: variadic([ANY], ANY, (first, rest) => foldDecimals(first, rest, "minus")),
  mulf: variadic([ANY], ANY, (first, rest) => foldDecimals(first, rest, "times")),
  divf: variadic([ANY], ANY, (first, rest) => foldDecimals(first, rest, "div")),
  maxf: variadic([ANY], ANY, (first, rest) =>
    rest.map(toFloat64).reduce((a, b) => Math.max(a, b), toFloat64(first)),
  ),
  minf: variadic([ANY], ANY, (first, rest) =>
    rest.map(toFloat64).reduce((a, b) => Math.min(a, b), toFloat64(first)),
  ),
  ceil: func([ANY], (value) => Math.ceil(toFloat64(value))),
  floor: func([ANY], (value) => Math.floor(toFloat64(value))),
  round: variadic([ANY, "int"], "float64", (value, places, [threshold = 0.5]) =>
    round(toFloat64(value), places, threshold),
  ),
  until: func(["int"], (count) => new Slice(steps(0, count, count < 0 ? -1 : 1).map(int), "int")),
  untilStep: func(
    ["int", "int", "int"],
    (start, stop, step) => new Slice(steps(start, stop, step).map(int), "int"),
  ),
  seq: variadic([], "int", (bounds) => sequence(bounds).join(" ")),
};

/** What cannot be converted is 0. */
export function toInt64(value: Value): bigint {
  if (value instanceof Int) return BigInt.asIntN(64, value.value);
  if (typeof value === "boolean") return BigInt(value);
  if (typeof value === "string") {
    const parsed = parseInteger(value.replace(/\.0+$/, "")) ?? 0n;
    return fitsInt64(parsed) ? parsed : 0n;
  }
  if (typeof value !== "number") return 0n;
  if (Math.abs(value) < 2 ** 63) return BigInt(Math.trunc(value));
  return cannotTell("it makes an integer of a float that is out of range, which depends on the processor");
}

function toFloat64(value: Value): number {
  if (value instanceof Int) return Number(value.value);
  if (typeof value === "string") return parseFloat64(value) ?? 0;
  return typeof value === "object" ? 0 : Number(value);
}

function divisor(value: Value): bigint {
  return toInt64(value) || fail("integer divide by zero");
}

function folding(combine: (a: bigint, b: bigint) => bigint): GoFunction {
  return variadic([ANY], ANY, (first, rest) => int64(rest.map(toInt64).reduce(combine, toInt64(first))));
}

/** In decimal, so that 0.1 + 0.2 is 0.3. */
function foldDecimals(first: Value, rest: Value[], operation: "plus" | "minus" | "times" | "div"): number {
  const toDecimal = (value: Value): Big =>
    Number.isFinite(toFloat64(value))
      ? new Decimal(toFloat64(value))
      : fail("cannot create a decimal from that number");
  const result = rest.map(toDecimal).reduce((a, b) => {
    spend(a.c.length + Math.abs(a.e) + Math.abs(b.e));
    return operation === "div" && b.eq(0) ? fail("decimal division by 0") : a[operation](b);
  }, toDecimal(first));
  return result.eq(0) ? 0 : Number(result.toString());
}

function round(value: number, places: number, threshold: number): number {
  // Up to here a power of ten is exact, however it is computed.
  if (Math.abs(places) > 22) cannotTell("it rounds to more than 22 places");
  const scale = Number(`1e${places}`);
  const scaled = value * scale;
  return (scaled % 1 >= threshold ? Math.ceil(scaled) : Math.floor(scaled)) / scale;
}

function steps(start: number, stop: number, step: number): number[] {
  const length = step === 0 ? 0 : Math.max(0, Math.ceil((stop - start) / step));
  spend(length);
  return Array.from({ length }, (_, index) => start + index * step);
}

/** As the shell's `seq`: `LAST`, `FIRST LAST` or `FIRST STEP LAST`. */
function sequence(bounds: number[]): number[] {
  const last = bounds.at(-1);
  if (last === undefined || bounds.length > 3) return [];
  const [first = 1, step] = bounds.slice(0, -1);
  const direction = last < first ? -1 : 1;
  return steps(first, last + direction, step ?? direction);
}
