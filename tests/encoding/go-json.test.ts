import { expect, test } from "bun:test";
import fc from "fast-check";
import { encodeStruct, encodeValue, fields, hasOnlyKnownFields } from "#encoding/go-json.ts";
import VECTORS from "../fixtures/go/encoding-json.json";

const SEEDED = { seed: 1, numRuns: 500 };
const anyJson = fc.jsonValue({ stringUnit: "binary" });

test("gives the bytes that Go's encoding/json gave for each vector", () => {
  expect(VECTORS.length).toBeGreaterThan(100);
  for (const [input, fromGo] of VECTORS) expect(encodeValue(JSON.parse(input))).toBe(fromGo);
});

test("any value reads back as itself, with nothing that Go escapes left raw", () => {
  const holds = (value) => {
    const encoded = encodeValue(value);
    expect(JSON.parse(encoded)).toEqual(value);
    expect(encoded).not.toMatch(/[<>&\u2028\u2029]/);
  };
  fc.assert(fc.property(anyJson, holds), SEEDED);
});

test("the order in which keys arrive makes no difference", () => {
  const holds = (map) =>
    expect(encodeValue(Object.fromEntries(Object.entries(map).reverse()))).toBe(encodeValue(map));
  fc.assert(
    fc.property(fc.dictionary(fc.string({ unit: "binary" }), anyJson), (map) => void holds(map)),
    SEEDED,
  );
});

const STRUCT = {
  ...fields("z", "list", "map"),
  nested: { struct: fields("a") },
  name: { always: "" },
  flag: { pointer: true },
};

test.each([
  [{ z: 0, list: [], map: {}, stranger: 1 }, '{"name":""}'],
  [{ flag: false, nested: { a: "" }, z: 1 }, '{"z":1,"nested":{},"name":"","flag":false}'],
  [
    { nested: [{ a: 1 }, {}], map: { b: "", a: null } },
    '{"map":{"a":null,"b":""},"nested":[{"a":1},{}],"name":""}',
  ],
])("a struct follows its field table: %j", (value, encoded) => {
  expect(encodeStruct(STRUCT, value)).toBe(encoded);
});

test("an unknown field is noticed at any depth, but not inside a map", () => {
  expect(hasOnlyKnownFields(STRUCT, { map: { anything: 1 }, nested: [{ a: 1 }] })).toBe(true);
  expect(hasOnlyKnownFields(STRUCT, { nested: [{ b: 1 }] })).toBe(false);
  expect(hasOnlyKnownFields(STRUCT, { toString: 1 })).toBe(false);
});
