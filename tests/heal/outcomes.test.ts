// What heal reports, on a real API server where the test plays Fleet's part.
import { beforeAll, describe, expect, test } from "bun:test";
import { answerAsAgent } from "../support/agent.ts";
import { scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import {
  corrupt,
  dataFor,
  estate,
  installFleet,
  liveLease,
  secretOf,
  sha256,
  specFor,
  stateOf,
  valuesOf,
} from "../support/fleet.ts";
import { runHere } from "../support/in-process.ts";
import { base64, load, pathOf } from "../support/objects.ts";
import { ApiProxy, type Exchange } from "../support/proxy.ts";

describeOnCluster("the outcome of a repair", (cluster) => {
  beforeAll(async () => {
    await installFleet(cluster);
    await load(cluster, [liveLease()]);
  });

  const heal = (proxy: ApiProxy, workspace: string, ...flags: string[]) =>
    runHere(["heal", "-n", workspace, "--yes", ...flags], {
      env: { KUBECONFIG: proxy.kubeconfig, HOME: scratchFolder() },
    });
  const outcomes = ({ repairs }) => repairs.map(({ action, outcome }) => `${action} ${outcome}`);
  const isNudgeOfBundle = ({ isWrite, path }: Exchange) => isWrite && path.includes("/bundles/");

  async function loseValues(deployment) {
    await cluster.call("PATCH", pathOf(secretOf(deployment)), {
      data: { values: "", stagedValues: base64(valuesOf(3)) },
    });
    await cluster.call("PATCH", pathOf(deployment), { spec: { valuesHash: sha256(valuesOf(3)) } });
  }

  async function stageAsFleet(deployment) {
    await cluster.call("PATCH", pathOf(secretOf(deployment)), { data: dataFor(valuesOf(3)) });
    await cluster.call("PATCH", pathOf(deployment), { spec: specFor(valuesOf(3)) });
  }

  /** Fleet answers a nudge of the Bundle, and the agent one of the deployment, before we hear back. */
  function playFleet(proxy: ApiProxy, deployment, beforeInstall = async (_count: number) => {}) {
    const installs: string[] = [];
    proxy.handle = async (exchange) => {
      if (!exchange.isWrite) return exchange.pass();
      const answer = await exchange.fetch();
      if (isNudgeOfBundle(exchange)) await stageAsFleet(deployment);
      if (exchange.body.includes('nudged":"redeploy')) {
        await beforeInstall(installs.length);
        installs.push(await answerAsAgent(cluster, deployment));
      }
      answer.pipe(exchange.response.writeHead(answer.statusCode, answer.headers));
    };
    return installs;
  }

  async function lost(workspace: string) {
    const parts = estate(workspace);
    await load(cluster, parts.objects());
    await loseValues(parts.deployments[0]);
    return parts.deployments[0];
  }

  describe("a redeploy", () => {
    test("follows the swap only after Fleet's pass, and is healed once the agent has answered", async () => {
      using proxy = new ApiProxy(cluster);
      const installs = playFleet(proxy, await lost("ordered"));
      const { code, json } = await heal(proxy, "ordered", "--allow=redeploy", "-ojson");
      expect([code, outcomes(json), installs]).toEqual([
        0,
        ["restore healed", "redeploy healed"],
        [valuesOf(3)],
      ]);
      expect(proxy.writes.map(({ path }) => /\w+\/web(\/status)?(?=\?)/.exec(path)[0])).toEqual([
        "secrets/web",
        "bundles/web",
        "bundledeployments/web/status",
        "bundledeployments/web",
      ]);
      expect((await heal(proxy, "ordered", "--allow=redeploy", "-ojson")).json.repairs).toEqual([]);
    });

    test("is still owed if the values are lost again before the agent installs", async () => {
      using proxy = new ApiProxy(cluster);
      const deployment = await lost("twice");
      const installs = playFleet(
        proxy,
        deployment,
        async (count) => void (count === 0 && (await loseValues(deployment))),
      );
      const { code, json } = await heal(proxy, "twice", "--allow=redeploy", "-ojson");
      expect([code, outcomes(json), installs]).toEqual([
        0,
        ["restore healed", "redeploy healed"],
        ["", valuesOf(3)],
      ]);
    });

    test("is finished by a second heal, from any machine, if the first stopped after the swap", async () => {
      using proxy = new ApiProxy(cluster);
      const deployment = await lost("resumed");
      proxy.handle = (exchange) => (isNudgeOfBundle(exchange) ? exchange.fail(422) : exchange.pass());
      expect((await heal(proxy, "resumed", "--allow=redeploy", "--timeout=0s")).code).toBe(2);
      const installs = playFleet(proxy, deployment);
      const { code, json } = await heal(proxy, "resumed", "--allow=redeploy", "-ojson");
      expect([code, outcomes(json), installs]).toEqual([
        0,
        ["nudge healed", "redeploy healed"],
        [valuesOf(3)],
      ]);
    });

    test("that no agent answers is pending, exits 1, and offers no undo", async () => {
      using proxy = new ApiProxy(cluster);
      await load(cluster, estate("unanswered").objects());
      const { code, stdout } = await heal(proxy, "unanswered", "bundle/web", "--allow=redeploy");
      expect(code).toBe(1);
      expect(stdout).toMatch(/PENDING redeploy.*\n.*waiting for the cluster's agent/);
      expect(stdout).toContain("Nothing in it can be reverted");
      expect(stdout).not.toContain("To revert");
    });

    test("that Helm refuses has failed", async () => {
      using proxy = new ApiProxy(cluster);
      const parts = estate("refused");
      const [deployment] = parts.deployments;
      await load(cluster, parts.objects());
      const conditions = [{ type: "Installed", status: "False", message: "YAML parse error" }];
      playFleet(proxy, deployment, () =>
        cluster.call("PATCH", `${pathOf(deployment)}/status`, { status: { conditions } }),
      );
      const { code, json } = await heal(proxy, "refused", "bundle/web", "--allow=redeploy", "-ojson");
      expect([code, outcomes(json)]).toEqual([2, ["redeploy failed"]]);
    });
  });

  describe("a nudge", () => {
    async function unobserved(workspace: string) {
      const parts = estate(workspace);
      parts.bundle.status.observedGeneration = 0;
      await load(cluster, parts.objects());
      return parts;
    }

    test("does not restart the wait that it was meant to end", async () => {
      using proxy = new ApiProxy(cluster);
      await unobserved("useless");
      await Bun.sleep(4000);
      const flags = ["--stuck-after=3s", "--timeout=0s", "-ojson"];
      const { code, json } = await heal(proxy, "useless", ...flags);
      expect([code, outcomes(json)]).toEqual([1, ["nudge pending"]]);
      const [{ evidence, next }] = json.findings;
      expect(evidence.since < evidence.nudgedAt).toBe(true);
      expect(next[0].command).toContain("kubectl logs");
    });

    test.each([409, 500, 422])("that the server keeps answering with %d has failed", async (status) => {
      using proxy = new ApiProxy(cluster);
      await unobserved(`nudge-${status}`);
      proxy.handle = (exchange) => (exchange.isWrite ? exchange.fail(status) : exchange.pass());
      const { code, json } = await heal(proxy, `nudge-${status}`, "--stuck-after=0s", "-ojson");
      expect([code, outcomes(json)]).toEqual([2, ["nudge failed"]]);
    });
  });

  describe("a read that fails", () => {
    test("blocks the repairs of its own Bundle, and of no other", async () => {
      using proxy = new ApiProxy(cluster);
      const [web, blog] = ["web", "blog"].map((name) => estate("gap", { name, clusters: 2 }));
      await load(cluster, [...web.objects(), ...blog.objects().filter(({ kind }) => kind !== "Cluster")]);
      for (const deployment of [...web.deployments, blog.deployments[0]]) await corrupt(cluster, deployment);
      proxy.handle = (exchange) =>
        exchange.path === pathOf(web.secrets[1]) ? exchange.fail(500) : exchange.pass();
      const { code, json } = await heal(proxy, "gap", "-ojson");
      expect([code, json.repairs.map(({ object, outcome }) => `${object.name} ${outcome}`)]).toEqual([
        2,
        ["blog healed", "web skipped"],
      ]);
    });

    test("is no gap once a later one succeeds", async () => {
      using proxy = new ApiProxy(cluster);
      const parts = estate("blip");
      await load(cluster, parts.objects());
      await corrupt(cluster, parts.deployments[0]);
      let failures = 3;
      proxy.handle = (exchange) =>
        proxy.writes.length > 0 && exchange.path === pathOf(parts.secrets[0]) && failures-- > 0
          ? exchange.fail(500)
          : exchange.pass();
      const { code, json } = await heal(proxy, "blip", "-ojson");
      expect([failures < 0, code, outcomes(json), json.unchecked]).toEqual([true, 0, ["restore healed"], []]);
    });
  });

  describe("Retry-After on a 503", () => {
    test("is obeyed for reads and for writes", async () => {
      using proxy = new ApiProxy(cluster);
      const parts = estate("patient");
      await load(cluster, parts.objects());
      await corrupt(cluster, parts.deployments[0]);
      const timesSeen = ({ method, path }) =>
        proxy.seen.filter((other) => other.method === method && other.path === path).length;
      proxy.handle = (exchange) =>
        timesSeen(exchange) <= 7 ? exchange.fail(503, { "retry-after": "1" }) : exchange.pass();
      const { code, json } = await heal(proxy, "patient", "-ojson");
      expect([code, outcomes(json)]).toEqual([0, ["restore healed"]]);
    });

    test("does not hide a write that landed: undo still takes it back", async () => {
      using proxy = new ApiProxy(cluster);
      const parts = estate("landed");
      await load(cluster, parts.objects());
      await corrupt(cluster, parts.deployments[0]);
      proxy.handle = async (exchange) => {
        if (!exchange.isWrite || proxy.writes.length > 1) return exchange.pass();
        (await exchange.fetch()).resume();
        exchange.fail(504, { "retry-after": "1" });
      };
      const env = { KUBECONFIG: proxy.kubeconfig, HOME: scratchFolder() };
      await runHere(["heal", "-n", "landed", "--yes"], { env });
      await runHere(["undo", "--yes"], { env });
      expect((await stateOf(cluster, parts.deployments[0])).live).toBe("replicas: 999");
    });
  });

  test("a list whose continue token has expired is read again in one piece", async () => {
    using proxy = new ApiProxy(cluster);
    const parts = estate("paged", { clusters: 2 });
    await load(cluster, parts.objects());
    proxy.handle = (exchange) => {
      if (exchange.path.includes("continue=")) return exchange.fail(410);
      if (!/\/clusters\?.*resourceVersion=0/.test(exchange.path)) return exchange.pass();
      const firstPage = { metadata: { resourceVersion: "1", continue: "token" }, items: [parts.clusters[0]] };
      return exchange.response.end(JSON.stringify(firstPage));
    };
    const { code, json } = await heal(proxy, "paged", "-ojson");
    expect([code, json.summary.checked.Cluster]).toEqual([0, 2]);
    expect(proxy.seen.some(({ path }) => path.includes("continue="))).toBe(true);
  });
});
