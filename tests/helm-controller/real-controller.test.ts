import { beforeAll, describe, expect, test } from "bun:test";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { commandsIn, operator, shellOf } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
// Runs only where HELM_CONTROLLER_BINARY names a build of k3s-io/helm-controller v0.15.5.
import { cure, noteFollowed } from "../support/declared-cures.ts";
import { base64, collectionPath, ensureNamespace, pathOf } from "../support/objects.ts";
import { eventually } from "../support/wait.ts";
import { brief, outcomes } from "./dumps.ts";

const BINARY = process.env.HELM_CONTROLLER_BINARY;

const object = (apiVersion: string, kind: string, namespace: string, name: string) => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
});
const chartIn = (namespace: string, kind = "HelmChart") =>
  object("helm.cattle.io/v1", kind, namespace, "web");
const jobIn = (namespace: string) => object("batch/v1", "Job", namespace, "helm-install-web");
const secretIn = (namespace: string) => object("v1", "Secret", namespace, "chart-values-web");

describe.skipIf(!BINARY)("beside the real helm-controller v0.15.5", () => {
  describeOnCluster("with the Job controller and the garbage collector", (cluster) => {
    const read = (wanted) => cluster.call("GET", pathOf(wanted));
    const shell = (command: string) =>
      shellOf(operator(cluster.kubeconfig), command).cwd(cluster.folder).text();
    const json = async (namespace: string, ...args: string[]) =>
      (await operator(cluster.kubeconfig).run(...args, "-n", namespace, "-o", "json")).json;

    beforeAll(async () => {
      cluster.startControllers("job-controller", "garbage-collector-controller");
      cluster.spawn("helm-controller", [BINARY, `--kubeconfig=${cluster.kubeconfig}`]);
      await eventually(
        () => cluster.call("GET", "/apis/helm.cattle.io/v1/helmchartconfigs"),
        "the CRDs are installed",
      );
    }, 120_000);

    async function install(namespace: string, spec = {}, config?) {
      await ensureNamespace(cluster, namespace);
      const create = (body) => cluster.call("POST", collectionPath(body), body);
      if (config) await create({ ...chartIn(namespace, "HelmChartConfig"), spec: config });
      await create({
        ...chartIn(namespace),
        spec: { chart: "web", valuesContent: "replicas: 2\n", ...spec },
      });
      return (await eventually(() => read(jobIn(namespace)), "the Job exists")).metadata.uid;
    }

    /** Starts a pass of the controller, which draws a new order of keys. */
    const wake = (namespace: string) =>
      cluster.call("PATCH", pathOf(chartIn(namespace)), {
        metadata: { annotations: { "example.com/pass": crypto.randomUUID() } },
      });

    test.concurrent("stays quiet on a one-key chart", async () => {
      await install("one-key");
      await wake("one-key");
      expect(await json("one-key", "diagnose", "--observe=8s")).toMatchObject({
        findings: [],
        unchecked: [],
      });
      expect((await json("one-key", "hash")).hashes).toMatchObject([{ verdict: "match" }]);
    });

    test.concurrent("restores a Secret without starting a Job, and the controller adopts it", async () => {
      const job = await install("restore");
      const { data } = await read(secretIn("restore"));
      // The Job's own updates start passes, which would restore the Secret before we could.
      await eventually(async () => (await read(jobIn("restore"))).status.active, "the Job has its Pod");
      await json("restore", "diagnose", "--observe=3s");
      await cluster.call("DELETE", pathOf(secretIn("restore")));
      expect(outcomes(await json("restore", "heal", "--yes"))).toEqual(["restore healed"]);
      await wake("restore");
      const isAdopted = async () =>
        (await read(secretIn("restore"))).metadata.annotations["objectset.rio.cattle.io/applied"];
      await eventually(isAdopted, "the controller has applied the Secret");
      expect([(await read(secretIn("restore"))).data, (await read(jobIn("restore"))).metadata.uid]).toEqual([
        data,
        job,
      ]);
    });

    cure(
      "names a live thrash, and the printed edit ends it",
      ["helm-job-thrash/key-order", "helm-stringdata-risk"],
      async () => {
        await install("thrash", { repoCA: "not a certificate\n" }, { valuesContent: "logLevel: debug\n" });
        const [thrash, risk] = await eventually(async () => {
          const observed = json("thrash", "diagnose", "--observe=8s");
          // A pass may draw the same order again, and then nothing happens until the next.
          for (let pass = 0; pass < 8; pass++) await wake("thrash").then(() => Bun.sleep(1000));
          const { findings } = await observed;
          return findings[0]?.code === "helm-job-thrash" && findings;
        }, "a burst has been seen");
        expect(thrash).toMatchObject({ severity: "error", evidence: { cause: "key-order", era: "B" } });

        await writeFile(join(cluster.folder, "ca.pem"), "not a certificate\n");
        // The first is an editor, for a merge that this chart's values do not need.
        const [, moveCa, dropKeys, , abort] = commandsIn(risk.next);
        for (const command of [moveCa, dropKeys, abort]) await shell(command);
        for (const finding of [thrash, risk]) noteFollowed(finding);
        await eventually(
          async () => (await json("thrash", "hash")).hashes[0].verdict === "match",
          "the Job follows the edit",
        );
        expect(outcomes(await json("thrash", "heal", "--yes"))).toEqual(["remove-stale-key healed"]);
        await wake("thrash");
        expect(
          brief(await json("thrash", "diagnose")).filter((line) => !line.includes("helm-job-thrash")),
        ).toEqual([]);
        expect((await read(secretIn("thrash"))).data).toEqual({
          "values-10_HelmChartConfig.yaml": base64("logLevel: debug\n"),
        });
        const job = await read(jobIn("thrash"));
        await cluster.call("PATCH", pathOf(chartIn("thrash")), { spec: { version: "2.0.0" } });
        await eventually(
          async () => (await read(jobIn("thrash"))).metadata.uid !== job.metadata.uid,
          "the next change has its Job",
        );
      },
    );
  });
});
