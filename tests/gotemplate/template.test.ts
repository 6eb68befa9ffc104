import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { SPRIG } from "#gotemplate/sprig/index.ts";
import { Template } from "#gotemplate/template.ts";
import { fixture, jsonLines } from "../support/objects.ts";
import { answerOf } from "./answer.ts";
import { generateTemplates } from "./generate.ts";

test("gives Go's output, or Go's kind of error, for each recorded template", () => {
  const recorded = jsonLines("gotemplate/answers.jsonl");
  expect(recorded.length).toBeGreaterThan(2500);
  for (const row of recorded) expect({ template: row.template, ...answerOf(row.template) }).toEqual(row);
});

test("knows every name of Sprig's, and no other", () => {
  const names = readFileSync(fixture("gotemplate/sprig-names.txt"), "utf8").trim().split("\n");
  expect(Object.keys(SPRIG).sort()).toEqual(names);
});

test("answers nearly all generated templates, and throws nothing but its own errors", () => {
  const unanswered = generateTemplates(1, 3000).filter((template) => answerOf(template).cannotTell);
  expect(unanswered.length).toBeLessThan(3000 * 0.06);
});

test("text and string literals pass through unchanged", () => {
  const text = fc.string({ unit: "grapheme" }).filter((one) => !one.includes("${") && !one.endsWith("$"));
  const holds = (before, literal, after) =>
    answerOf(`${before}\${ ${JSON.stringify(literal)} }${after}`).output === before + literal + after;
  fc.assert(fc.property(text, fc.string({ unit: "grapheme" }), text, holds), { seed: 1, numRuns: 500 });
});

test.each([
  ["${ .name.constructor }", "wrong-type"],
  ["${ .labels.__proto__ }", "missing-key"],
  ["${ constructor }", "undefined-function"],
  ['${ (semver "1.0.0").toString }', "wrong-type"],
])("JavaScript's own names are nothing to %s", (template, error) => {
  expect(answerOf(template)).toEqual({ error });
});

test("an error has its line, and a missing key the fields that lead to it", () => {
  const options = { name: "t", delimiters: { left: "{{", right: "}}" }, functions: {} };
  expect(() => new Template("a\n\n{{ 1 | }}{{ nope }}", options)).toThrow(
    expect.objectContaining({ kind: "undefined-function", subject: "nope", line: 3 }),
  );
  expect(() => new Template("a\n{{ $.b.c }}", options).execute(null)).toThrow(
    expect.objectContaining({ kind: "missing-key", subject: "$.b", line: 2 }),
  );
});

describe("cannot tell", () => {
  test.each([
    ["${ randAlpha 3 }", "random"],
    ['${ now | date "2006" }', "time"],
    ['${ (genCA "x" 1).Cert }', "keys"],
    ["${ keys .labels | first }", "order of keys"],
    ["${ range values .labels }${ . }${ end }", "order of keys"],
  ])("%s", (template, why) => expect(answerOf(template).cannotTell).toContain(why));

  test.each([
    ["${ if .no }${ now }${ end }ok", "ok"],
    ["${ keys .proxy .other | uniq | sortAlpha | first }", "deep"],
    ["${ keys .proxy | len }", "3"],
  ])("only what the result depends on: %s", (template, output) =>
    expect(answerOf(template)).toEqual({ output }),
  );
});

describe("limits", () => {
  const doubling = (step: string) => `\${ $a := list "x" }\${ range 60 }\${ $a = ${step} }\${ end }`;

  test.each([
    ["a long loop", "${ range 9000000000000 }${ end }", "steps"],
    ["nested loops", "${ range 999 }${ range 999 }${ range 999 }${ end }${ end }${ end }", "steps"],
    ["endless recursion", '${ define "a" }${ template "a" }${ end }${ template "a" }', "deep"],
    ["deep parentheses", `\${ ${"(".repeat(50_000)}1${")".repeat(50_000)} }`, "deep"],
    ["deep blocks", "${ if 1 }".repeat(50_000), "deep"],
    ["many variables", "${ $a := 1 }".repeat(5000), "variables"],
    ["a long output", '${ range 9 }${ repeat 1000000 "x" }${ end }', "MiB"],
    ["repeat", '${ repeat 9000000000000 "x" }', "steps"],
    ["indent", '${ indent 1000000 (repeat 9999 "\\n") }', "steps"],
    ["until", "${ until 9000000000000 }", "steps"],
    ["replace", '${ $a := repeat 99999 "a" }${ replace "a" $a $a }', "steps"],
    [
      "regexReplaceAll",
      '${ $a := repeat 99999 "a" }${ regexReplaceAll ".+" $a (repeat 9999 "$0") }',
      "steps",
    ],
    ["printf", '${ printf (repeat 999 "%999999[1]d") 1 }', "steps"],
    ["a doubling string", doubling("print $a $a"), "steps"],
    ["a doubling list", doubling("concat $a $a"), "steps"],
    ["a list that shares its parts", `${doubling("list $a $a")}\${ toJson $a }`, "steps"],
    ["a map inside itself", '${ $a := dict }${ set $a "a" $a }', "deep"],
    ["uniq", "${ until 99999 | uniq }", "steps"],
    ["deep JSON", '${ print (repeat 9999 "[") (repeat 9999 "]") | fromJson }', "deep"],
  ])("%s", (_, template, limit) => expect(answerOf(template).cannotTell).toContain(limit));

  test("a pattern that backtracking would never finish is matched", () => {
    expect(answerOf('${ regexMatch "^(a+)+$" (print (repeat 5000 "a") "b") }')).toEqual({ output: "false" });
  });

  test("a run that hits one leaves the next its whole allowance", () => {
    answerOf("${ until 9000000000000 }");
    expect(answerOf("${ until 100000 | len }")).toEqual({ output: "100000" });
  });
});
