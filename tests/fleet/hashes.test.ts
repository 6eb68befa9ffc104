import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { OptionsEncodings } from "#systems/fleet/facts/values/options-hash.ts";
import { renderValues } from "#systems/fleet/facts/values/render.ts";
import { renderTemplate, TemplateError } from "#systems/fleet/facts/values/template.ts";
import VECTORS from "../fixtures/fleet/options-hash-vectors.json";
import { sha256 } from "../support/fleet.ts";
import { base64 } from "../support/objects.ts";

describe("the options hash", () => {
  test.each(VECTORS)("equals that of Fleet $release's own function", ({ options, values, optionsHash }) => {
    const encodings = new OptionsEncodings(options);
    expect(encodings.proves(base64(values), optionsHash)).toBe(true);
    expect(encodings.proves(base64(`${values} `), optionsHash)).toBe(false);
  });

  test("takes no values to be absent or an empty map", () => {
    const encodings = new OptionsEncodings({ helm: {} });
    for (const hashed of ['{"helm":{}}\n', '{"helm":{"values":{}}}\n'])
      expect(encodings.proves(base64(""), sha256(hashed))).toBe(true);
  });

  test("takes v0.10's empty namespace maps", () => {
    const hashed = '{"ignore":{},"namespaceLabels":{}}\n';
    expect(new OptionsEncodings({ namespaceLabels: {} }).proves(base64(""), sha256(hashed))).toBe(true);
  });
});

const action = (text: string) => `\${ ${text} }`;

describe("templates", () => {
  const context = {
    Name: "Edge",
    Labels: { site: "oslo", "a/b": "x" },
    Values: { db: { port: 5432 }, list: ["p", "q"], off: false },
  };

  test.each([
    [".Labels.site | upper", "OSLO"],
    ["lower .Name", "edge"],
    ['index .Labels "a/b"', "x"],
    ['index .Values "list" 1', "q"],
    ['index .Labels "nope"', "<no value>"],
    ['get .Labels "nope" | default "}"', "}"],
    ['default "on" .Values.off', "on"],
    ["quote .Values.db.port", '"5432"'],
    ["upper (default `d` (get .Labels `site`)) | quote", '"OSLO"'],
    [".Values.db | toJson", '{"port":5432}'],
  ])("%s", (text, rendered) => {
    expect(renderTemplate(`<${action(text)}>`, context)).toBe(`<${rendered}>`);
  });

  test("trim markers take the space around them", () => {
    expect(renderTemplate(`a \n\${- .Name -} \n b`, context)).toBe("aEdgeb");
  });

  test.each([
    ".Labels.nope",
    ".Name | sha256sum",
    "if .Name",
    ".Name.constructor",
    ".Labels.__proto__",
    "constructor",
    "(.Name",
    "",
    ".Labels",
  ])("refuses %j", (text) => expect(() => renderTemplate(action(text), context)).toThrow(TemplateError));

  const SEEDED = { seed: 1, numRuns: 1000 };

  test("text and string literals pass through unchanged", () => {
    const text = fc.string({ unit: "grapheme" }).filter((one) => !one.includes("${") && !one.endsWith("$"));
    const holds = (before, literal, after) =>
      renderTemplate(before + action(JSON.stringify(literal)) + after, {}) === before + literal + after;
    fc.assert(fc.property(text, fc.string({ unit: "grapheme" }), text, holds), SEEDED);
  });

  test("any jumble of tokens renders, or is refused as a template error", () => {
    const tokens = fc.constantFrom(
      "${",
      "}",
      "-}",
      "(",
      ")",
      "|",
      " ",
      '"',
      "`",
      ".",
      ".Name",
      ".Values",
      "index",
      "get",
      "default",
      "quote",
      "upper",
      "toJson",
      "1",
      "null",
    );
    const holds = (parts) => {
      try {
        return typeof renderTemplate(`\${${parts.join(" ")}}`, context) === "string";
      } catch (error) {
        return error instanceof TemplateError;
      }
    };
    fc.assert(fc.property(fc.array(tokens), holds), SEEDED);
  });
});

describe("rendering values", () => {
  const cluster = (labels) => ({
    metadata: { name: "edge", labels },
    spec: { templateValues: { port: 80 } },
    status: {},
  });
  const values = {
    port: action(".ClusterValues.port"),
    site: "global.fleet.clusterLabels.site",
    list: ["global.fleet.clusterLabels.site"],
  };

  test("types a result as YAML does, and replaces labels only in maps", () => {
    const helm = { templateValues: { zone: `[${action(".ClusterName")}]` } };
    expect(renderValues(values, helm, cluster({ site: "oslo" }))).toEqual({
      ...values,
      port: 80,
      site: "oslo",
      zone: ["edge"],
    });
  });

  test("skips templates under disablePreProcess, and everything for a cluster without labels", () => {
    expect(renderValues(values, { disablePreProcess: true }, cluster({ site: "oslo" }))).toEqual({
      ...values,
      site: "oslo",
    });
    expect(renderValues(values, {}, cluster({ "provider.cattle.io/x": "k3s" }))).toEqual(values);
  });
});
