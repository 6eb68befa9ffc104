import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import {
  base64,
  collectionPath,
  fromBase64,
  installCrds,
  load,
  pathOf,
  versionsOf,
} from "../support/objects.ts";
import { eventually } from "../support/wait.ts";
import { brief, find, installReleases, outcomes, recorded } from "./dumps.ts";

describeOnCluster("helm-controller on an API server", (cluster) => {
  const read = (object) => cluster.call("GET", pathOf(object));
  let reportWithoutSystems: { code: number; json: unknown };

  beforeAll(async () => {
    reportWithoutSystems = await operator(cluster.kubeconfig).run("diagnose", "-o", "json");
    await installCrds(cluster, "helm.cattle.io/v1", ["HelmChart", "HelmChartConfig"]);
  });

  async function scenario(file: string, namespace: string, change = (items) => items) {
    const items = change(recorded(file, namespace));
    await load(cluster, items);
    await installReleases(cluster, items);
    const user = operator(cluster.kubeconfig);
    const json = async (...args: string[]) => {
      const result = await user.run(...args, "-n", namespace, "-o", "json");
      return { code: result.code, ...result.json };
    };
    const secret = (chart: string) => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace, name: `chart-values-${chart}` },
    });
    return { items, user, json, secret };
  }

  test.concurrent("a cluster with none of the systems gives a clean report", () => {
    expect(reportWithoutSystems.json).toMatchObject({ findings: [], unchecked: [] });
    expect(reportWithoutSystems.code).toBe(0);
  });

  test.concurrent("so does one with only healthy charts", async () => {
    const { json } = await scenario("v0.17.7/healthy", "healthy");
    expect(await json("diagnose")).toMatchObject({ code: 0, findings: [], unchecked: [] });
    expect((await json("hash")).hashes.map(({ verdict }) => verdict)).toEqual(["match", "match", "match"]);
  });

  test.concurrent.each([
    ["v0.15.5/secret-corrupted", "restore", "web", ["values-01_HelmChart.yaml"]],
    [
      "v0.15.8/secret-missing",
      "restore",
      "web",
      ["values-01_HelmChart.yaml", "values-10_HelmChartConfig.yaml"],
    ],
    ["v0.17.7/secret-missing", "restore", "web", ["HelmChartConfigValuesContent", "HelmChartValuesContent"]],
    ["v0.15.5/stale-key", "remove-stale-key", "metrics", ["values-01_HelmChart.yaml"]],
  ])("%s: %s touches only the Secret, once, and undo takes it back", async (file, action, chart, keys) => {
    const { items, user, json, secret } = await scenario(file, file.replace(/\W/g, "-"));
    const others = items.filter(({ metadata }) => metadata.name !== `chart-values-${chart}`);
    const untouched = await versionsOf(cluster, others);

    const healed = await json("heal", "--yes");
    expect([outcomes(healed), brief(healed), healed.code]).toEqual([[`${action} healed`], [], 0]);
    const { data, metadata } = await read(secret(chart));
    expect(Object.keys(data)).toEqual(keys);
    expect(Object.values(data)).toContain(base64(find(items, "HelmChart").spec.valuesContent));
    expect(metadata.ownerReferences).toMatchObject([{ kind: "HelmChart", name: chart }]);

    expect(outcomes(await json("heal", "--yes"))).toEqual([]);
    expect(await versionsOf(cluster, [secret(chart), ...others])).toEqual([
      metadata.resourceVersion,
      ...untouched,
    ]);

    expect((await user.run("undo", "--yes")).code).toBe(0);
    const after = await (await cluster.send("GET", pathOf(secret(chart)))).json();
    expect(after.data).toEqual(find(items, "Secret", `chart-values-${chart}`)?.data);
  });

  test.concurrent("a damaged key and a stale one are both repaired in one run", async () => {
    const { json, secret, items } = await scenario("v0.15.5/stale-key", "both");
    await cluster.call("PATCH", pathOf(secret("metrics")), {
      data: { "values-01_HelmChart.yaml": base64("x: 1") },
    });
    expect(outcomes(await json("heal", "--yes"))).toEqual(["remove-stale-key healed", "restore healed"]);
    const expected = base64(find(items, "HelmChart").spec.valuesContent);
    expect((await read(secret("metrics"))).data).toEqual({ "values-01_HelmChart.yaml": expected });
  });

  test.concurrent("lost keys of spec.values come back with the same meaning", async () => {
    const { json, secret, items } = await scenario("v0.17.3/healthy", "values");
    await cluster.call("DELETE", pathOf(secret("dashboard")));
    const healed = await json("heal", "--yes");
    expect([outcomes(healed), brief(healed)]).toEqual([["restore healed"], []]);
    const { data, type } = await read(secret("dashboard"));
    expect(type).toBe("helmcharts.helm.cattle.io/values");
    expect(Bun.YAML.parse(fromBase64(data.HelmChartValues))).toEqual(
      find(items, "HelmChart", "dashboard").spec.values,
    );
    expect(brief(await json("diagnose"))).toEqual([]);
  });

  test.concurrent("era A's ConfigMap is restored as plain text", async () => {
    const { json, items, secret } = await scenario("v0.15.5/secret-missing", "era-a", (recordedItems) => {
      find(recordedItems, "Job").spec.template.spec.volumes[0] = {
        name: "values",
        configMap: { name: "chart-values-web" },
      };
      return recordedItems;
    });
    expect(outcomes(await json("heal", "--yes"))).toEqual(["restore healed"]);
    const { data } = await read({ ...secret("web"), kind: "ConfigMap" });
    expect(data).toEqual({ "values-01_HelmChart.yaml": find(items, "HelmChart").spec.valuesContent });
  });

  test.concurrent("rerun annotates the chart, and leaves its spec and its Job alone", async () => {
    const { json, items } = await scenario("v0.17.7/values-secret-edited-while-controller-down", "rerun");
    const [chart, job] = [find(items, "HelmChart"), find(items, "Job")];
    const jobVersion = await versionsOf(cluster, [job]);
    const report = await json("heal", "--yes", "--allow=rerun", "--timeout=1s");
    expect([outcomes(report), report.code]).toEqual([["rerun pending"], 1]);
    const { metadata, spec } = await read(chart);
    expect([metadata.annotations["fleetdoctor/nudged"], spec]).toEqual([expect.any(String), chart.spec]);
    expect(await versionsOf(cluster, [job])).toEqual(jobVersion);
  });

  test.concurrent.each([
    [
      "unmanaged",
      (chart) =>
        cluster.call("PATCH", pathOf(chart), {
          metadata: { annotations: { "helmcharts.helm.cattle.io/unmanaged": "" } },
        }),
    ],
    ["uninstalling", (chart) => cluster.call("DELETE", pathOf(chart))],
  ])("an %s chart is left alone, damaged Secret and all", async (namespace, withdraw) => {
    const { json, items } = await scenario("v0.17.7/secret-corrupted", namespace);
    await withdraw(find(items, "HelmChart"));
    const before = await versionsOf(cluster, items);
    expect(await json("heal", "--yes")).toMatchObject({ code: 0, repairs: [], findings: [] });
    expect(await versionsOf(cluster, items)).toEqual(before);
  });

  /** Replaces the Job once a second, as a thrashing controller would, until `isDone`. */
  async function thrashUntil(job, isDone: () => boolean) {
    const { name, namespace, labels } = job.metadata;
    await eventually(async () => {
      await cluster.call("DELETE", `${pathOf(job)}?propagationPolicy=Background`);
      await cluster.call("POST", collectionPath(job), {
        ...job,
        metadata: { name, namespace, labels },
        status: {},
      });
      await Bun.sleep(900);
      return isDone();
    }, "the thrash has been seen");
  }

  test.concurrent("--observe sees a Job being replaced", async () => {
    const { user, items } = await scenario("v0.15.5/thrash-1", "observed");
    const { child, finished } = user.start("diagnose", "-n", "observed", "--observe=5s", "-o", "json");
    await thrashUntil(find(items, "Job"), () => child.exitCode !== null);
    expect(brief((await finished).json)).toEqual([
      "error helm-job-thrash gateway",
      "warning helm-stringdata-risk gateway",
    ]);
  });

  test.concurrent("watch mode repairs each fault as it comes, and names a thrash", async () => {
    const { user, items, secret } = await scenario("v0.15.8/healthy", "watched");
    const sound = (await read(secret("dashboard"))).data;
    const isSound = async () => Bun.deepEquals((await read(secret("dashboard"))).data, sound);
    const { child, output, finished } = user.start("heal", "--watch", "--yes", "-n", "watched");
    try {
      await cluster.call("PATCH", pathOf(secret("dashboard")), {
        data: { "values-99.yaml": base64("stale: true") },
      });
      await eventually(isSound, "the stale key is removed");
      await cluster.call("DELETE", pathOf(secret("dashboard")));
      await eventually(isSound, "the Secret is restored");
      await thrashUntil(find(items, "Job", "helm-install-plain"), () =>
        (output.stdout + output.stderr).includes("helm-job-thrash"),
      );
    } finally {
      child.kill();
    }
    expect((await finished).code).toBe(0);
  });
});
