// Go's encoding/json, byte for byte. The controllers hash its output, so "equivalent JSON" is not enough.
import { escapeCharacter } from "./escape.ts";
import { isExactInteger, isMap, type JsonMap } from "./json.ts";

/** JSON text that is written as it stands. */
export class Verbatim {
  constructor(readonly json: string) {}
}

/**
 * A Go struct: its JSON field names in declaration order. A field is left out when it is absent, `""`,
 * `0`, `false`, `[]` or an empty map, as with `omitempty`; a nested struct is written even when empty.
 */
export type Struct = Readonly<Record<string, Field>>;

export type Field = {
  /** The layout of the value, or of each element if it is a list. */
  struct?: Struct;
  /** For a field without `omitempty`: the zero value that is written when it is absent. */
  always?: unknown;
  /** For a pointer: written whenever it is present, even as `false` or `{}`. */
  pointer?: boolean;
};

/** A run of plain `omitempty` fields, to spread into a struct. */
export function fields(...names: string[]): Struct {
  return Object.fromEntries(names.map((name) => [name, {}]));
}

export function encodeStruct(struct: Struct, value: JsonMap): string {
  const members: string[] = [];
  for (const [name, field] of Object.entries(struct)) {
    const member = value[name] ?? field.always;
    if (member === undefined || isOmitted(field, member)) continue;
    members.push(`"${name}":${encodeField(field, member)}`);
  }
  return `{${members.join(",")}}`;
}

function isOmitted(field: Field, value: unknown): boolean {
  if (field.always !== undefined || field.pointer || value instanceof Verbatim) return false;
  if (Array.isArray(value)) return value.length === 0;
  if (isMap(value)) return !field.struct && Object.keys(value).length === 0;
  return !value;
}

function encodeField(field: Field, value: unknown): string {
  if (field.struct && Array.isArray(value))
    return `[${value.map((item) => encodeField(field, item)).join(",")}]`;
  return field.struct && isMap(value) ? encodeStruct(field.struct, value) : encodeValue(value);
}

/** Encodes untyped data, as Go does `map[string]any`. */
export function encodeValue(value: unknown): string {
  if (value instanceof Verbatim) return value.json;
  if (typeof value === "string") return encodeString(value);
  if (Array.isArray(value)) return `[${value.map(encodeValue).join(",")}]`;
  if (isExactInteger(value)) return value.rawJSON;
  if (!isMap(value)) return Object.is(value, -0) ? "-0" : JSON.stringify(value ?? null);
  const keys = Object.keys(value).sort(compareBytes);
  return `{${keys.map((key) => `${encodeString(key)}:${encodeValue(value[key])}`).join(",")}}`;
}

function encodeString(text: string): string {
  return JSON.stringify(text).replace(/[<>&\u2028\u2029]/g, escapeCharacter);
}

/** Go's order of strings. JavaScript's own compares UTF-16 units, which puts 😀 before ～. */
export function compareBytes(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

/** Whether the struct names every field in the value, at every depth. */
export function hasOnlyKnownFields(struct: Struct, value: unknown): boolean {
  if (Array.isArray(value)) return value.every((item) => hasOnlyKnownFields(struct, item));
  if (!isMap(value)) return true;
  return Object.entries(value).every(([name, member]) => {
    const field = Object.hasOwn(struct, name) ? struct[name] : undefined;
    return field !== undefined && (!field.struct || hasOnlyKnownFields(field.struct, member));
  });
}
