import { describe, expect, test } from "bun:test";
import { TemplateBudget } from "#systems/fleet/model/budget.ts";
import { OptionsEncodings } from "#systems/fleet/model/options-hash.ts";
import { renderValues } from "#systems/fleet/model/render-values.ts";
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
    expect(renderValues(values, helm, cluster({ site: "oslo" }), new TemplateBudget())).toEqual({
      ...values,
      port: 80,
      site: "oslo",
      zone: ["edge"],
    });
  });

  test("skips templates under disablePreProcess, and everything for a cluster without labels", () => {
    expect(
      renderValues(values, { disablePreProcess: true }, cluster({ site: "oslo" }), new TemplateBudget()),
    ).toEqual({
      ...values,
      site: "oslo",
    });
    expect(
      renderValues(values, {}, cluster({ "provider.cattle.io/x": "k3s" }), new TemplateBudget()),
    ).toEqual(values);
  });
});
