import { expect, test } from "bun:test";
import fc from "fast-check";
import { encodeValue } from "#encoding/go-json.ts";
import { marshalYaml } from "#encoding/go-yaml/marshal.ts";
import { parseMarshalled } from "#encoding/go-yaml/marshalled.ts";
import { unmarshalYaml } from "#encoding/go-yaml/unmarshal.ts";
import { jsonLines } from "../support/objects.ts";

test("writes each recorded value as Go does", () => {
  for (const { values, text } of jsonLines("go-yaml/marshalled.jsonl"))
    expect(marshalYaml(values).text).toBe(text);
});

test("reads each recorded value back from what Go wrote", () => {
  for (const { values, text } of jsonLines("go-yaml/marshalled.jsonl"))
    expect(JSON.parse(JSON.stringify(parseMarshalled(text)))).toEqual(values);
});

test("reads back any text that looks like another type, or like YAML's own marks", () => {
  const words = ["null", "yes", ".inf", "<<", "---", "word ".repeat(20)];
  const text = fc.string({
    unit: fc.constantFrom(..."0179.-+_eExo:#'\"\\ \n\t\r<>|~=*&!%@,[]{}?é😀", ...words),
    maxLength: 6,
  });
  // Go writes this one key bare, and so no parser reads it back.
  const key = text.filter((one) => one !== "<<");
  const values = fc.dictionary(key, fc.oneof(text, fc.array(text, { maxLength: 2 })), {
    maxKeys: 2,
    noNullPrototype: true,
  });
  fc.assert(
    fc.property(values, (one) => void expect(parseMarshalled(marshalYaml(one).text)).toEqual(one)),
    { seed: 1, numRuns: 2000 },
  );
});

test("keeps the digits of an integer above 2^53, and refuses deep nesting", () => {
  expect(JSON.stringify(parseMarshalled("a:\n- 9007199254740993\n"))).toBe('{"a":[9007199254740993]}');
  expect(() => parseMarshalled(`${"- ".repeat(201)}a\n`)).toThrow("deeper than 200 levels");
});

test("names the value on each line", () => {
  const { paths } = marshalYaml({ a: { b: "one\ntwo" }, c: [1, { d: 2 }] });
  expect(paths).toEqual([["a"], ["a", "b"], ["a", "b"], ["a", "b"], ["c"], ["c", 0], ["c", 1, "d"]]);
});

test("reads or refuses each recorded text as Go does", () => {
  for (const row of jsonLines("go-yaml/unmarshalled.jsonl")) {
    const { problem, value } = unmarshalYaml(row.text);
    expect({ text: row.text, json: problem ? null : encodeValue(value) }).toEqual(row);
  }
});

test.each(['"a" "b"', "a: 1\n---\n[", "\ta: 1", "a: [\n1]\n? |\n b", "a: !!binary YQ=="])(
  "gives no answer for %j, which the two parsers may read differently",
  (text) => expect(unmarshalYaml(text)).toEqual({}),
);
