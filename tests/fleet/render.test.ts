import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../support/binary.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";

const healthy = () => recording("fleet/v0.16.1/healthy.json");
const named = (objects, kind: string, name: string) =>
  objects.find((one) => one.kind === kind && one.metadata.name === name);

describe("render", () => {
  const resultsOf = async (objects, ...args: string[]) =>
    (await onDump(objects, "render", ...args)).bundles[0].results;

  test("says where each value of one cluster comes from", async () => {
    const [{ clusters, values, customizations, valuesFrom }, ...others] = await resultsOf(
      healthy(),
      "bundle/healthy-rich",
      "cluster/edge-3",
    );
    expect(others).toEqual([]);
    expect(clusters).toMatchObject([{ cluster: "fleet-default/edge-3", deployment: "same" }]);
    expect([customizations, valuesFrom]).toEqual([["big"], ["ConfigMap extra"]]);
    expect(Object.fromEntries(values.map(({ path, ...origin }) => [path, origin]))).toMatchObject({
      "nested.keep": { customization: null, via: "literal" },
      "nested.size": { customization: "big", via: "literal" },
      old: { via: "label" },
      site: { via: "template", at: "helm.values.site" },
      zone: { via: "template", at: "helm.templateValues.zone" },
    });
  });

  test("prints values only when asked", async () => {
    const [{ values }] = await resultsOf(healthy(), "bundle/healthy-plain", "--show-values");
    const { value } = values.find(({ path }) => path === "password");
    for (const format of ["table", "wide", "json"]) {
      const { stdout } = await runHere(["render", "-f", fixture("fleet/v0.16.1/healthy.json"), "-o", format]);
      expect(stdout).toContain("password");
      expect(stdout).not.toContain(value);
    }
  });

  test("cannot tell where it does not reproduce the deployment's ID", async () => {
    const objects = healthy();
    const { labels } = named(objects, "Cluster", "edge-3").metadata;
    labels.site = "elsewhere";
    expect(await resultsOf(objects, "bundle/healthy-rich", "cluster/edge-3")).toMatchObject([
      { state: "cannot-tell", values: [], reason: expect.stringContaining("does not reproduce") },
    ]);
  });

  test("cannot tell without the Bundle's values", async () => {
    const objects = healthy().filter(({ kind }) => kind !== "Secret");
    expect(await resultsOf(objects, "bundle/healthy-plain")).toMatchObject([{ state: "cannot-tell" }]);
  });

  test.each([
    ["bundle/nope", "bundle/nope not found"],
    ["cluster/nope", "cluster/nope not found"],
    ["bd/healthy-plain", "name a Bundle, a cluster or both"],
    ["--repo=shop", "--repo needs -f with the output of fleet apply"],
  ])("refuses %s", async (word, message) => {
    const { code, stderr } = await runHere(["render", word, "-f", fixture("fleet/v0.16.1/healthy.json")]);
    expect([code, stderr.replace(/\s+/g, " ")]).toEqual([2, expect.stringContaining(message)]);
  });
});

describe("a commit", () => {
  const EVERYWHERE = { clusterSelector: {} };
  const bundle = (name: string, spec) => ({
    apiVersion: "fleet.cattle.io/v1alpha1",
    kind: "Bundle",
    metadata: { name, namespace: "fleet-default" },
    spec: { targets: [EVERYWHERE], ...spec },
  });

  async function against(objects, bundles, ...args: string[]) {
    const dump = join(scratchFolder(), "dump.json");
    writeFileSync(dump, listOf(objects));
    return runHere([...args, "-f", "-", "--against", dump], { stdin: listOf(bundles) });
  }
  const plan = async (bundles, objects = healthy(), ...flags: string[]) => {
    const { json, code } = await against(objects, bundles, "preflight", "-o", "json", ...flags);
    return { ...json, code };
  };

  test("whose template fails names every cluster, and the key", async () => {
    const objects = healthy();
    named(objects, "Cluster", "edge-2").metadata.labels.rack = "r1";
    const bundles = [bundle("web", { helm: { values: { rack: "${ .ClusterLabels.rack }" } } })];
    const clusters = ["fleet-default/edge-1", "fleet-default/edge-3"];
    expect(await plan(bundles, objects)).toMatchObject({
      code: 1,
      bundles: [{ stops: true, clusters: { gained: [] } }],
      problems: [{ code: "template-error", clusters, evidence: { key: ".ClusterLabels.rack" } }],
    });
    const { json, code } = await against(objects, bundles, "render", "-o", "json");
    expect([code, json.bundles[0].results.map(({ state }) => state)]).toEqual([1, ["failed", "rendered"]]);
  });

  test("with a random function cannot be told, which is a warning", async () => {
    const bundles = [bundle("web", { helm: { values: { key: "${ randAlpha 5 }" } } })];
    expect(await plan(bundles)).toMatchObject({
      code: 0,
      bundles: [{ stops: null }],
      problems: [{ code: "cannot-tell" }, { code: "random-values" }],
    });
    expect((await plan(bundles, healthy(), "--fail-on=warning")).code).toBe(1);
  });

  test.each([
    [{ a: ["gone"] }, ["dependency-missing"]],
    [{ a: ["healthy-novalues"] }, ["dependency-missing"]],
    [{ a: ["b"], b: ["a"] }, ["dependency-cycle", "dependency-cycle"]],
    [{ a: ["b", "healthy-plain"], b: [] }, []],
  ])("with the dependencies %j", async (graph, codes) => {
    const bundles = Object.entries(graph).map(([name, needs]) =>
      bundle(name, { dependsOn: needs.map((one) => ({ name: one })) }),
    );
    const { problems, code } = await plan(bundles);
    expect([problems.map((problem) => problem.code), code]).toEqual([codes, Math.sign(codes.length)]);
  });

  /** The live Bundle as `fleet apply -o` would print it. */
  function again(objects, name: string) {
    const {
      metadata,
      spec: { valuesHash: _, ...spec },
    } = structuredClone(named(objects, "Bundle", name));
    const { data } = objects.find(
      (one) => one.kind === "Secret" && one.metadata.name === name && one.data["values.yaml"],
    );
    spec.helm.values = JSON.parse(atob(data["values.yaml"]));
    return { ...bundle(name, spec), metadata };
  }

  test("names the paths that change, once for clusters that change alike", async () => {
    const objects = healthy();
    const incoming = again(objects, "healthy-plain");
    expect(await plan([incoming], objects)).toMatchObject({ code: 0, bundles: [{ verdict: "unchanged" }] });
    incoming.spec.helm.values.replicas++;
    const clusters = [1, 2, 3].map((index) => `fleet-default/edge-${index}`);
    expect((await plan([incoming], objects)).bundles).toMatchObject([
      {
        clusters: { updated: clusters },
        changes: [{ clusters, values: ["replicas"], options: [], files: [] }],
      },
    ]);
  });

  test("with a new releaseName is an error where the old release owns its objects", async () => {
    const objects = healthy();
    const incoming = again(objects, "healthy-plain");
    incoming.spec.helm.releaseName = "other";
    const content = "kind: ConfigMap\nmetadata: {name: owned}\n";
    incoming.spec.resources.push({ name: "cm.yaml", content });
    const severities = async () =>
      (await plan([incoming], objects)).problems.map(({ code, severity }) => `${code} ${severity}`);
    const applied = objects.filter(
      ({ kind, metadata }) => kind === "BundleDeployment" && metadata.name === "healthy-plain",
    );
    for (const { status } of applied) status.resources = [{ kind: "Service", name: "other" }];
    expect(await severities()).toEqual(["release-changed warning"]);
    for (const { status } of applied)
      status.resources = [{ kind: "ConfigMap", name: "owned", namespace: "apps" }];
    expect(await severities()).toContain("release-changed error");
  });

  test("gives the order of its partitions", async () => {
    const partitions = [
      { name: "canary", clusterName: "edge-3" },
      { name: "rest", clusterName: "edge-1" },
    ];
    expect((await plan([bundle("web", { rolloutStrategy: { partitions } })])).bundles).toMatchObject([
      {
        partitions: [{ name: "canary", clusters: ["fleet-default/edge-3"] }, { name: "rest" }],
        clusters: { unreached: ["fleet-default/edge-2"] },
      },
    ]);
  });

  test("stays text in markdown", async () => {
    const { stdout } = await against(healthy(), [bundle("a|```<b>@all", {})], "preflight", "-o", "markdown");
    expect(stdout).toContain("| ````fleet-default/a\\|```<b>@all```` | **refused** |");
    expect(stdout).toContain("\n````text\nREFUSED");
  });
});

test("diagnose names every cluster for which a template fails", async () => {
  const objects = recording("fleet/v0.16.1/stalls/template-error.json");
  const { spec } = objects.find(({ kind }) => kind === "Bundle");
  Object.assign(spec, { targets: [{ clusterSelector: {} }], targetRestrictions: [] });
  const { findings } = await onDump(objects, "diagnose", "bundle/template");
  expect(findings[0].evidence).toMatchObject({ clusters: ["fleet-default/edge-1", "fleet-default/edge-2"] });
});

test("where nothing proves, heal says what would help, and does not offer itself", async () => {
  const objects = recording("fleet/v0.16.1/templated-secret-missing.json");
  objects.find(({ kind }) => kind === "Bundle").spec.paused = true;
  for (const { kind, metadata } of objects) if (kind === "Cluster") metadata.labels = { site: "moved" };
  const { repairs, findings } = await onDump(objects, "heal", "--dry-run");
  expect(repairs).toMatchObject([{ action: "regenerate", outcome: "skipped" }]);
  const { next } = findings.find(({ code }) => code === "options-secret-missing");
  expect(next.flatMap(({ command }) => command ?? [])).toEqual([
    expect.stringContaining("--downstream"),
    expect.stringContaining("--values-from"),
    expect.stringContaining('"paused":false'),
  ]);
});
