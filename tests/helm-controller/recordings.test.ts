import { describe, expect, test } from "bun:test";
import { Glob } from "bun";
import { fixture, recording } from "../support/objects.ts";
import { brief, find, offline, outcomes, without } from "./dumps.ts";

const HASH = "helmcharts.helm.cattle.io/configHash";
const load = (file: string) => recording(`helm-controller/${file}.json`);
const files = [...new Glob("v*/*.json").scanSync(fixture("helm-controller"))]
  .map((file) => file.slice(0, -5))
  .sort();

const DRIFT = "error helm-values-secret-drift web";
const RISK = "warning helm-stringdata-risk";
/** By file, or by its name alone where that holds for every release. Any other file is healthy. */
const TRUTH = {
  "secret-corrupted": [DRIFT],
  "secret-missing": [DRIFT],
  "thrash-1": [`${RISK} gateway`],
  "thrash-2": ["error helm-job-thrash gateway", `${RISK} gateway`],
  "thrash-3": ["error helm-job-thrash gateway", `${RISK} gateway`],
  "two-keys-settled": ["info helm-job-thrash ingress", `${RISK} ingress`],
  "stale-key": ["error helm-values-stale-key metrics", "info helm-job-thrash metrics"],
  "stale-key-after-upgrade": ["error helm-values-stale-key metrics", "info helm-job-thrash metrics"],
  "edited-while-controller-down": ["error helm-config-hash-mismatch web", DRIFT],
  "values-secret-edited-while-controller-down": ["error helm-config-hash-mismatch api"],
  "extra-key-inert": ["info helm-values-stale-key notes"],
  "unlabelled-release-loop-2": ["error helm-job-thrash reports"],
  "job-failed": ["error helm-job-failed broken"],
};

describe("recordings of the real controller", () => {
  test.concurrent.each(files)("%s gives its truth", async (file) => {
    const truth = TRUTH[file.split("/")[1]] ?? [];
    const report = await offline("diagnose", load(file));
    expect(brief(report)).toEqual(truth);
    expect(report.code).toBe(truth.some((line) => line.startsWith("error")) ? 1 : 0);
  });

  test.concurrent.each(files.filter((file) => !/edited|unmanaged/.test(file)))(
    "%s: each recomputed hash is the controller's",
    async (file) => {
      const items = load(file);
      const charts = items.filter(({ kind }) => kind === "HelmChart");
      const expected = charts.map(
        ({ status }) => find(items, "Job", status.jobName).spec.template.metadata.annotations[HASH],
      );
      const { hashes, code } = await offline("hash", items);
      expect(hashes.map(({ computed }) => computed)).toEqual(expected);
      expect(hashes.map(({ verdict }) => verdict)).toEqual(charts.map(() => "match"));
      expect(code).toBe(0);
    },
  );

  test.concurrent.each([
    ["v0.15.5/secret-corrupted", "B"],
    ["v0.15.5/secret-missing", "B"],
    ["v0.15.8/secret-missing", "C"],
    ["v0.16.10/secret-missing", "D or E"],
    ["v0.17.7/secret-missing", "G"],
  ])("%s is of era %s", async (file, era) => {
    expect((await offline("diagnose", load(file))).findings[0].evidence.era).toBe(era);
  });

  test.concurrent("a rerun is planned only with --allow", async () => {
    const items = load("v0.15.5/edited-while-controller-down");
    expect(outcomes(await offline(["heal", "--dry-run"], items))).toEqual([
      "rerun skipped",
      "restore planned",
    ]);
    const allowed = await offline(["heal", "--dry-run", "--allow=rerun"], items);
    expect(outcomes(allowed)).toEqual(["rerun planned", "restore planned"]);
  });

  test.concurrent("the cure for key order is printed as exact edits", async () => {
    const [risk] = (await offline("diagnose", load("v0.15.5/thrash-1"))).findings;
    const text = JSON.stringify(risk).replaceAll("\\", "");
    expect(text).toContain(
      '{"spec":{"valuesContent":null,"repoCA":null,"repoCAConfigMap":{"name":"gateway-repo-ca"}}}',
    );
    expect(text).toContain("1.27.10");
    expect(text).toContain("uninstalls it");
  });
});

describe("what a dump leaves out is unchecked, not missing", () => {
  test.concurrent.each([
    ["v0.15.5/healthy", "Secret", "secrets"],
    ["v0.17.7/healthy", "Secret", "secrets"],
    ["v0.15.8/healthy", "HelmChartConfig", "helmchartconfigs"],
    ["v0.17.7/healthy", "HelmChartConfig", "helmchartconfigs"],
    ["v0.17.7/healthy", "Job", "jobs"],
  ])("%s without any %s", async (file, kind, what) => {
    const report = await offline("diagnose", without(load(file), kind));
    expect(brief(report)).toEqual([]);
    expect(report.unchecked.map((gap) => gap.what)).toContain(what);
    expect(report.code).toBe(2);
  });

  test.concurrent("a single chart whose Secret is rightly empty", async () => {
    const items = load("v0.15.8/healthy").filter(({ metadata }) => metadata.name.includes("plain"));
    expect(await offline("diagnose", items)).toMatchObject({ findings: [], code: 0 });
  });

  test.concurrent("a single chart with neither Secrets nor ConfigMaps", async () => {
    const report = await offline("diagnose", without(load("v0.15.5/secret-missing"), "ConfigMap"));
    expect([brief(report), report.code]).toEqual([[], 2]);
  });
});

describe("scope", () => {
  test.concurrent("a target narrows the hashes to its chart", async () => {
    const { hashes } = await offline(["hash", "helmchart/network"], load("v0.17.7/healthy"));
    expect(hashes.map(({ object }) => object.name)).toEqual(["network"]);
  });

  test.concurrent("another namespace has nothing to report", async () => {
    const elsewhere = { apiVersion: "v1", kind: "Namespace", metadata: { name: "elsewhere" } };
    expect(
      brief(await offline(["diagnose", "-n", "elsewhere"], [...load("v0.17.7/job-failed"), elsewhere])),
    ).toEqual([]);
  });
});
