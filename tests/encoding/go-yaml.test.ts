import { expect, test } from "bun:test";
import { encodeValue } from "#encoding/go-json.ts";
import { marshalYaml } from "#encoding/go-yaml/marshal.ts";
import { unmarshalYaml } from "#encoding/go-yaml/unmarshal.ts";
import { jsonLines } from "../support/objects.ts";

test("writes each recorded value as Go does", () => {
  for (const { values, text } of jsonLines("go-yaml/marshalled.jsonl"))
    expect(marshalYaml(values).text).toBe(text);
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
