// Eras A, C0 and F have no recording. Their cases are recordings reshaped as upstream's source describes.
import { describe, expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { base64, fromBase64, recording } from "../support/objects.ts";
import { brief, find, offline } from "./dumps.ts";

const HASH = "helmcharts.helm.cattle.io/configHash";
const load = (file: string) => recording(`helm-controller/${file}.json`);
const digest = (text: string) => `SHA256=${createHash("sha256").update(text).digest("hex").toUpperCase()}`;

async function verdictOn(items, chart = "dashboard") {
  const { hashes } = await offline(["hash", `helmchart/${chart}`], items);
  return hashes[0].verdict;
}

describe("eras without a recording", () => {
  test.concurrent("A keeps the values in a ConfigMap, and hashes them as B does", async () => {
    const items = load("v0.15.5/thrash-1");
    const values = find(items, "Secret");
    values.kind = "ConfigMap";
    for (const key of Object.keys(values.data)) values.data[key] = fromBase64(values.data[key]);
    find(items, "Job").spec.template.spec.volumes[0] = {
      name: "values",
      configMap: { name: values.metadata.name },
    };
    expect(await verdictOn(items, "gateway")).toBe("match");
    values.data["values-01_HelmChart.yaml"] = "damaged: true\n";
    const report = await offline("diagnose", items);
    expect(brief(report)).toEqual([
      "error helm-values-secret-drift gateway",
      "warning helm-stringdata-risk gateway",
    ]);
    expect(report.findings[0].evidence).toMatchObject({ era: "A", keys: ["values-01_HelmChart.yaml"] });
  });

  test.concurrent.each([
    ["C0", "774949318A591C34D10D828B9D44F525DCBB34E2249BE2DB0C2FA52BC2A605FD", base64(base64("foo: bar\n"))],
    ["C", "F2430D3E9731D361C834918C8811603AB6C7B1ABF794714E6A049667FA26AF56", base64("foo: bar\n")],
  ])("%s gives the hash in upstream's own test", async (_era, hash, stored) => {
    const items = load("v0.15.8/healthy");
    find(items, "HelmChart", "plain").spec.valuesContent = "foo: bar\n";
    find(items, "Secret", "chart-values-plain").data = { "values-01_HelmChart.yaml": stored };
    find(items, "Job", "helm-install-plain").spec.template.metadata.annotations[HASH] = `SHA256=${hash}`;
    expect(await verdictOn(items, "plain")).toBe("match");
    expect(brief(await offline("diagnose", items))).toEqual([]);
  });

  test.concurrent("F hashes the pod template, but not backoffLimit", async () => {
    const items = load("v0.17.7/healthy");
    const hashed =
      '{"metadata":{"labels":{"helmcharts.helm.cattle.io/chart":"plain"}},' +
      '"spec":{"containers":[{"env":[{"name":"NAME","value":"\\u003cplain\\u003e"}],"name":"helm"}]}}\n';
    const template = JSON.parse(hashed);
    template.metadata.annotations = { [HASH]: digest(hashed) };
    template.spec.containers[0].env.push({ name: "CONFIG_HASH", value: digest(hashed).slice(7, 70) });
    find(items, "Job", "helm-install-plain").spec.template = template;
    expect(await verdictOn(items, "plain")).toBe("match");
  });
});

describe("an input that cannot be reproduced gives unknown", () => {
  const editSecret = (items) => {
    find(items, "Secret", "db-values").data["a.yaml"] = base64("edited: true\n");
    return items;
  };

  test.concurrent.each(["v0.16.10", "v0.17.3", "v0.17.7"])(
    "%s: with all inputs at hand, an edit is a mismatch",
    async (release) => {
      expect(await verdictOn(editSecret(load(`${release}/healthy`)))).toBe("mismatch");
    },
  );

  test.concurrent("a webhook has changed the pod template", async () => {
    const items = load("v0.17.7/healthy");
    find(items, "Job", "helm-install-dashboard").spec.template.spec.containers[0].image =
      "mirror.example.com/helm";
    expect(await verdictOn(items)).toBe("unknown");
    expect(brief(await offline("diagnose", items))).toEqual([]);
  });

  test.concurrent("a Secret of valuesSecrets is not in the dump", async () => {
    const items = load("v0.17.7/healthy").filter(({ metadata }) => metadata.name !== "db-values");
    expect(await verdictOn(items)).toBe("unknown");
  });

  test.concurrent("the Job is being replaced", async () => {
    const items = editSecret(load("v0.17.7/healthy"));
    const job = find(items, "Job", "helm-install-dashboard");
    job.spec.suspend = true;
    job.status.terminating = 1;
    expect(await verdictOn(items)).toBe("unknown");
  });

  test.concurrent("the key for spec.values is damaged", async () => {
    const items = load("v0.17.3/healthy");
    find(items, "Secret", "chart-values-dashboard").data.HelmChartValues = base64("{ not yaml");
    expect(await verdictOn(items)).toBe("unknown");
    expect(brief(await offline("diagnose", items))).toEqual(["error helm-values-secret-drift dashboard"]);
  });

  test.concurrent("that key was rewritten from outside with the same meaning, which is no drift", async () => {
    const items = load("v0.17.3/healthy");
    const { data, metadata } = find(items, "Secret", "chart-values-dashboard");
    data.HelmChartValues = base64(JSON.stringify(find(items, "HelmChart", "dashboard").spec.values));
    delete metadata.managedFields[0].fieldsV1["f:data"]["f:HelmChartValues"];
    expect(await verdictOn(items)).toBe("unknown");
    expect(brief(await offline("diagnose", items))).toEqual([]);
  });
});

describe("spec.values", () => {
  test.concurrent("an edit that the controller missed is proven by the old key's fitting the hash", async () => {
    const items = load("v0.17.3/healthy");
    find(items, "HelmChart", "dashboard").spec.values.added = 1;
    expect(brief(await offline("diagnose", items))).toEqual([
      "error helm-config-hash-mismatch dashboard",
      "error helm-values-secret-drift dashboard",
    ]);
  });

  test.concurrent.each([
    [
      { wallet: "0x52908400098527886E0F7030069857D2E4169EE7" },
      "wallet: 0x52908400098527886E0F7030069857D2E4169EE7\n",
      true,
    ],
    [{ commit: "12e3456", size: 1000000 }, "commit: 12e3456\nsize: 1e+06\n", true],
    [{ enabled: "on" }, "enabled: on\n", false],
    [{ unset: null }, "{}\n", false],
  ])("%j against %j", async (values, yaml, isCurrent) => {
    const items = load("v0.17.3/healthy");
    find(items, "HelmChart", "dashboard").spec.values = values;
    const { data, metadata } = find(items, "Secret", "chart-values-dashboard");
    data.HelmChartValues = base64(yaml);
    metadata.managedFields = [];
    expect(brief(await offline("diagnose", items))).toEqual(
      isCurrent ? [] : ["error helm-values-secret-drift dashboard"],
    );
  });
});
