import * as v from "valibot";
import type { JsonMap } from "#encoding/json.ts";
import { isMap } from "#encoding/json.ts";
import type { LastWrite } from "#kube/metadata.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { isTime } from "#support/duration.ts";
import { ERROR_NAMES } from "./errors/catalogue.ts";
import { Sensitive } from "./sensitive.ts";

// The parts from which each system builds the schema of its facts, by which a snapshot is checked when it is read.

export type Schema<T> = v.GenericSchema<unknown, T>;

export type Entries<T> = { [Key in keyof Required<T>]: Schema<T[Key]> };

/**
 * The compiler asks for every field of `T`. Fields of earlier versions are let through. `inFile` has the names
 * that released files use where the code has since changed its own.
 */
export function fieldsOfType<T>(entries: Entries<T>, inFile: { [Key in keyof T]?: string } = {}): Schema<T> {
  const inCode = Object.fromEntries(Object.entries(inFile).map(([name, stored]) => [stored, name]));
  return v.pipe(
    v.custom(isMap, "Invalid type: Expected Object"),
    v.looseObject(renameKeys(entries, inFile) as v.ObjectEntries),
    v.transform((fields) => renameKeys(fields, inCode)),
  ) as unknown as Schema<T>;
}

export function renameKeys(fields: object, names: Partial<Record<string, string>>): JsonMap {
  const nameOf = (key: string): string => (Object.hasOwn(names, key) && names[key]) || key;
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [nameOf(key), value]));
}

export const TEXT = v.optional(v.string());
export const FLAG = v.optional(v.boolean());
export const NUMBER = v.optional(v.pipe(v.number(), v.safeInteger()));
export const LIST = v.array(v.string());
export const LABELS = v.optional(v.record(v.string(), v.string()));
export const TIMESTAMP = v.pipe(v.string(), v.check(isTime));
export const MAYBE_TIME = v.optional(TIMESTAMP);
export const MILLISECONDS = v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(1e13)));

export const NAME_FIELDS = { namespace: TEXT, name: v.string() };
export const REF_FIELDS = { kind: v.string(), ...NAME_FIELDS };
export const REF: Schema<ObjectRef> = v.looseObject(REF_FIELDS);
export const LAST_WRITE: Schema<LastWrite | undefined> = v.optional(
  v.looseObject({ manager: v.string(), time: TIMESTAMP }),
);
export const REVISION_FIELDS = { revision: v.number(), status: v.string(), since: MAYBE_TIME };

/** Only a snapshot with values has these. `contents` checks the parts that are read from one. */
export function sensitive<T>(
  contents: v.GenericSchema = v.looseObject({}),
): Schema<Sensitive<T> | undefined> {
  return v.optional(
    v.custom<Sensitive<T>>((value) => value instanceof Sensitive && v.is(contents, value.open())),
  );
}

export const EXPLANATION_FIELDS = {
  reasons: v.optional(LIST),
  errors: v.optional(
    v.array(v.looseObject({ name: v.picklist(ERROR_NAMES), parts: v.record(v.string(), v.string()) })),
  ),
  masked: TEXT,
  text: sensitive<string>(v.string()),
};

export const ORIGIN = v.picklist(["cluster", "dump"]);
