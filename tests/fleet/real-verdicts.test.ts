// What an operator sees beside Fleet's real controller and agent, when nothing has drifted and all is not well.
import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { pathOf } from "../support/objects.ts";
import { forEachFleetRelease, RealFleet, WORKSPACE } from "../support/real-fleet.ts";
import { eventually } from "../support/wait.ts";

const APPLIES = Number(process.env.APPLIES ?? 100);

/** With no wait allowed, these show on the way to the state that a test is about. */
const PASSING = ["bundle-not-reconciled", "agent-not-applying"];

/** No controller runs Deployments here, so it gets ready only when a test says so. */
const workload = (name: string) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name, namespace: "apps" },
  spec: {
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name: "main", image: "none" }] },
    },
  },
});

forEachFleetRelease((release) => {
  describeOnCluster(`verdicts beside the real Fleet ${release}`, (cluster) => {
    const fleet = new RealFleet(cluster, release);
    const user = operator(cluster.kubeconfig);
    const values = { replicas: 1 };
    const on = (name: string) => [`bundle/${name}`, "-n", WORKSPACE, "-ojson"];
    const findingOf = (name: string, ...flags: string[]) =>
      eventually(async () => {
        const { findings } = (await user.run(...on(name), ...flags)).json;
        return findings.find(({ evidence }) => !PASSING.includes(evidence.cause));
      }, `${name} has a finding`);
    beforeAll(async () => {
      await fleet.start();
      const path = `/apis/fleet.cattle.io/v1alpha1/namespaces/${WORKSPACE}/clusters/edge-1`;
      await eventually(
        async () => (await cluster.call("GET", path)).status.agent.lastSeen,
        "the agent has checked in",
      );
    }, 180_000);

    test(`${APPLIES} healthy applies give no warning, and wait sees each one through`, async () => {
      await fleet.commit("busy", { values });
      await fleet.untilDeployed("busy", values);
      const watcher = user.start("heal", "--watch", "--dry-run", "bundle/busy");
      for (let replicas = 2; replicas < APPLIES + 2; replicas++) {
        await fleet.commit("busy", { values: { replicas } });
        if (replicas % 5 === 0) {
          expect((await user.run("wait", ...on("busy"))).code).toBe(0);
          expect(await fleet.deployedValues("busy")).toEqual({ replicas });
        } else expect((await user.run("-ojson")).json.findings).toEqual([]);
      }
      watcher.child.kill();
      expect((await watcher.finished).stderr).not.toContain(" found ");
    }, 900_000);

    test("a Deployment that is not ready is named, and wait ends once it is", async () => {
      await fleet.commit("slow", {
        values,
        files: { "chart/templates/web.yaml": JSON.stringify(workload("slow")) },
      });
      expect(await findingOf("slow", "--stuck-after=0s")).toMatchObject({
        code: "deployment-not-ready",
        message: expect.stringContaining("Deployment apps/slow"),
      });
      const waiting = user.start("wait", ...on("slow"));
      expect((await user.run("wait", ...on("slow"), "--timeout=2s")).code).toBe(1);
      const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
      const conditions = [
        { type: "Available", status: "True" },
        { type: "Progressing", status: "True", reason: "NewReplicaSetAvailable" },
      ];
      await cluster.call("PATCH", `${pathOf(workload("slow"))}/status`, {
        status: { observedGeneration: 1, ...counts, conditions },
      });
      await eventually(
        async () => (await cluster.call("GET", pathOf(fleet.deployment("slow")))).status.ready,
        "it is ready",
      );
      const readyAt = performance.now();
      expect((await waiting.finished).code).toBe(0);
      console.log(
        release,
        `wait ended ${Math.round(performance.now() - readyAt)} ms after the deployment was ready`,
      );
    });

    test("a modified ConfigMap is named, and its patch is not shown", async () => {
      await fleet.commit("edited", { values: { password: "made-up-hunter2" } });
      await fleet.untilDeployed("edited", { password: "made-up-hunter2" });
      await cluster.call("PATCH", "/api/v1/namespaces/apps/configmaps/edited", { data: { values: "{}" } });
      const finding = await findingOf("edited", "--stuck-after=0s");
      expect(finding).toMatchObject({
        code: "deployment-modified",
        message: expect.stringContaining("ConfigMap apps/edited"),
      });
      expect(JSON.stringify(finding)).not.toContain("hunter2");
    });

    test("a template error counts at once, and a commit with the same files does not erase it", async () => {
      const broken = { values: { zone: `\${ .ClusterLabels.zone }` } };
      await fleet.commit("template", broken);
      expect((await findingOf("template")).message).toContain("the key .ClusterLabels.zone is not set");
      await fleet.commit("template", { ...broken, flags: ["--commit", "0ddba11f"] });
      const { code, json } = await user.run("wait", ...on("template"));
      expect([code, json.outcome, json.findings[0].evidence.cause]).toEqual([1, "failed", "template-error"]);
    });

    test("a Helm error counts at once", async () => {
      await fleet.commit("refused", {
        values,
        files: { "chart/templates/bad.yaml": "{{ .Values.no.such }}" },
      });
      const { code, json } = await user.run("wait", ...on("refused"), "--timeout=60s");
      expect([code, json.outcome, json.findings[0].message]).toEqual([
        1,
        "failed",
        expect.stringContaining("templates/bad.yaml"),
      ]);
    });

    test("a mistyped target is named", async () => {
      await fleet.commit("nowhere", { values, clusters: ["egde-1"] });
      expect(await findingOf("nowhere")).toMatchObject({
        code: "no-cluster-targeted",
        evidence: { targets: ["clusterName egde-1"] },
      });
    });

    test("a dead agent is a warning, and a stall once something waits on it", async () => {
      const dead = { ...fleet.bundle("edge-2"), kind: "Cluster" };
      const lastSeen = new Date(Date.now() - 3 * 86_400_000).toISOString().replace(/\.\d+/, "");
      await cluster.call("PATCH", `${pathOf(dead)}/status`, { status: { agent: { lastSeen } } });
      expect((await user.run("cluster/edge-2", "-ojson")).json.findings).toMatchObject([
        { code: "agent-offline" },
      ]);
      await fleet.commit("stranded", { values, clusters: ["edge-2"] });
      expect(await findingOf("stranded")).toMatchObject({
        code: "rollout-stalled",
        object: { name: "edge-2" },
      });
    });
  });
});
