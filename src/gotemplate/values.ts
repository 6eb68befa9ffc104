// Go's values. Templates tell `int` from `int64` from `float64`, and `[]string` from `[]interface {}`.
import { isExactInteger } from "#encoding/json.ts";
import { cannotTell } from "./errors.ts";
import { type Bytes, toBytes } from "./go/strings.ts";
import { deeper, descend, spendBytes } from "./limits.ts";
import type { Functions } from "./signature.ts";

/** A `number` is a float64, and `null` a nil interface. */
export type Value = null | boolean | number | Bytes | Int | Slice | Dict | Struct;

export class Int {
  constructor(
    readonly value: bigint,
    readonly type: "int" | "int64" | "uint8" | "uint64",
  ) {}
}

export function int(value: number | bigint): Int {
  return new Int(BigInt(value), "int");
}

/** Overflows as Go does. */
export function int64(value: bigint): Int {
  return new Int(BigInt.asIntN(64, value), "int64");
}

export const ANY = "interface {}";

export class Slice {
  constructor(
    /** For a reader to whom their order does not matter. */
    readonly members: Value[],
    readonly element: string = ANY,
    /** Go lists the keys of a map in a random order. */
    public state: "ordered" | "unordered" | "nil" = "ordered",
  ) {}

  get items(): Value[] {
    if (this.state === "unordered" && this.members.length > 1)
      cannotTell("it depends on the order of keys or values, which is random without sortAlpha");
    return this.members;
  }

  /** A new slice, whose order is as well known as this one's. */
  derive(members: Value[], element: string = ANY): Slice {
    return new Slice(members, element, this.state === "unordered" ? "unordered" : "ordered");
  }
}

export class Dict {
  constructor(
    readonly entries: Map<Bytes, Value> = new Map(),
    readonly element: string = ANY,
    readonly isNil: boolean = false,
  ) {}

  sorted(): [Bytes, Value][] {
    return [...this.entries].sort(([a], [b]) => (a < b ? -1 : 1));
  }
}

/** A struct, or a pointer to one, that shows only its methods and prints as its `String()`. */
export abstract class Struct {
  abstract readonly type: string;
  abstract methods(): Functions;
  abstract toString(): Bytes;
}

/** As `json.Unmarshal` fills an `any`: every number is a float64. */
export function fromJson(json: unknown, depth: number = 0): Value {
  if (typeof json === "string") return toBytes(json);
  if (typeof json === "number" || typeof json === "boolean") return json;
  if (json === null || json === undefined) return null;
  if (isExactInteger(json)) return Number(json.rawJSON);
  const convert = (member: unknown): Value => fromJson(member, deeper(depth));
  if (Array.isArray(json)) return new Slice(json.map(convert));
  return new Dict(new Map(Object.entries(json).map(([key, member]) => [toBytes(key), convert(member)])));
}

export function typeOf(value: Value): string {
  if (value === null) return "<nil>";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "number") return "float64";
  if (typeof value === "string") return "string";
  if (value instanceof Slice) return `[]${value.element}`;
  return value instanceof Dict ? `map[string]${value.element}` : value.type;
}

export function kindOf(value: Value): string {
  if (value === null) return "invalid";
  if (value instanceof Slice) return "slice";
  if (value instanceof Dict) return "map";
  if (value instanceof Struct) return value.type.startsWith("*") ? "ptr" : "struct";
  return typeOf(value);
}

export function lengthOf(value: Value): number | undefined {
  if (typeof value === "string") return value.length;
  if (value instanceof Slice) return value.members.length;
  return value instanceof Dict ? value.entries.size : undefined;
}

export function isNil(value: Value): boolean {
  return (
    value === null || (value instanceof Slice ? value.state === "nil" : value instanceof Dict && value.isNil)
  );
}

/** What `if` takes for true, and Sprig for not empty. */
export function isTrue(value: Value | undefined): boolean {
  if (value === null || value === undefined || value === false) return false;
  if (typeof value === "number") return value !== 0;
  return value instanceof Int ? value.value !== 0n : lengthOf(value) !== 0;
}

/** `reflect.DeepEqual`, to which 80 and 80.0 differ. */
export function deepEqual(a: Value, b: Value, depth: number = 0): boolean {
  const inner = descend(depth);
  if (typeOf(a) !== typeOf(b) || isNil(a) !== isNil(b) || lengthOf(a) !== lengthOf(b)) return false;
  if (typeof a === "string") spendBytes(a.length);
  if (a instanceof Int && b instanceof Int) return a.value === b.value;
  if (a instanceof Slice && b instanceof Slice)
    return a.items.every((item, index) => deepEqual(item, b.items[index] ?? null, inner));
  if (a instanceof Dict && b instanceof Dict) {
    return [...a.entries].every(
      ([key, member]) => b.entries.has(key) && deepEqual(member, b.entries.get(key) ?? null, inner),
    );
  }
  return a instanceof Struct && a !== b ? cannotTell("it compares the fields of two structs") : a === b;
}
