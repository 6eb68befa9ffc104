// Each kind of repair, cut off and disturbed at each of its writes, on a real API server.
import { beforeAll, describe, expect, test } from "bun:test";
import { installReleases } from "../helm-controller/dumps.ts";
import { operator, scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import {
  codesOf,
  corrupt,
  dataFor,
  estate,
  installFleet,
  liveLease,
  secretOf,
  specFor,
  stateOf,
  valuesOf,
} from "../support/fleet.ts";
import { runHere } from "../support/in-process.ts";
import { installCrds, load, pathOf, versionsOf } from "../support/objects.ts";
import { ApiProxy, type Exchange } from "../support/proxy.ts";
import { REPAIRS } from "./repairs.ts";

/** What each disturbance does to the chosen write. After a cut, the process gets nothing more through. */
const DISTURBANCES = {
  "cut-before": ({ response }: Exchange) => response.destroy(),
  "cut-after": async ({ fetch, response }: Exchange) => (await fetch()).resume() && response.destroy(),
  "lost-reply": async ({ fetch, response }: Exchange) => (await fetch()).resume() && response.destroy(),
  "409": ({ fail }: Exchange) => fail(409),
  "429": ({ fail }: Exchange) => fail(429, { "retry-after": "1" }),
  "500": ({ fail }: Exchange) => fail(500),
};

describeOnCluster("healing through a faulty proxy", (cluster) => {
  beforeAll(async () => {
    await installFleet(cluster);
    await installCrds(cluster, "helm.cattle.io/v1", ["HelmChart", "HelmChartConfig"]);
    await load(cluster, [liveLease()]);
  });

  /** The contents that repairs write, without the marks that any write leaves. */
  async function contentsOf(objects) {
    const read = async (object) => {
      const response = await cluster.send("GET", pathOf(object));
      const { kind, spec, data, status, metadata } = await response.json();
      return (
        response.ok && {
          // The server stamps each Job with its own UID.
          spec: kind === "Job" ? undefined : spec,
          data,
          applied: status?.appliedDeploymentID,
          isOwnerStale: metadata.ownerReferences?.[0].uid === "earlier",
        }
      );
    };
    return Promise.all(objects.map(read));
  }

  async function scene({ make, flags = [] }, workspace: string, proxy: ApiProxy) {
    const { objects, absent } = make(workspace);
    await load(cluster, objects);
    await installReleases(cluster, objects);
    const env = { KUBECONFIG: proxy.kubeconfig, HOME: scratchFolder() };
    const watched = [...objects, ...absent];
    const heal = () =>
      runHere(["heal", "-n", workspace, "--yes", "--timeout=0s", "-o", "json", ...flags], { env });
    return { env, heal, contents: () => contentsOf(watched), bundle: objects[0] };
  }

  describe.each(Object.entries(REPAIRS))("%s", (name, repair) => {
    const undisturbed = {};
    beforeAll(async () => {
      using proxy = new ApiProxy(cluster);
      const { heal, contents } = await scene(repair, name, proxy);
      const before = await contents();
      const left = codesOf((await heal()).json);
      Object.assign(undisturbed, { before, left, wanted: await contents(), writes: proxy.writes });
    });

    test("undisturbed, every write is guarded and ours", () => {
      const { before, left, wanted, writes } = undisturbed;
      expect(left).toEqual(repair.left ?? []);
      expect(wanted).not.toEqual(before);
      expect(writes).toHaveLength(repair.writes);
      for (const { method, path, body } of writes) {
        if (method !== "DELETE") expect(path).toContain("fieldManager=fleetdoctor");
        if (method !== "POST") expect(body).toMatch(/"resourceVersion":"\d+"/);
      }
    });

    const cases = Object.keys(DISTURBANCES).flatMap((kind) =>
      Array.from({ length: repair.writes }, (_, index) => [kind, index + 1]),
    );
    test.concurrent.each(cases)(
      "%s at write %d: a second heal finishes the job, and undo takes it back",
      async (kind, nth) => {
        using proxy = new ApiProxy(cluster);
        const { env, heal, contents } = await scene(repair, `${name}-${kind}-${nth}`, proxy);
        const [before, { wanted }] = [await contents(), undisturbed];
        proxy.handle = (exchange) => {
          if (exchange.isWrite && proxy.writes.length === nth) return DISTURBANCES[kind](exchange);
          return kind.startsWith("cut") && proxy.writes.length >= nth
            ? exchange.response.destroy()
            : exchange.pass();
        };
        await heal();
        expect(proxy.writes.length).toBeGreaterThanOrEqual(nth);
        proxy.handle = (exchange) => exchange.pass();
        expect(codesOf((await heal()).json)).toEqual(repair.left ?? []);
        // Fleet clears this flag by itself once the Secret is there.
        const unflagged = (objects) => JSON.stringify(objects).replace(/,"waitingForValues":true/, "");
        expect(unflagged(await contents())).toBe(unflagged(wanted));

        const written = proxy.writes.length;
        await heal();
        expect(proxy.writes).toHaveLength(written);

        for (const { run } of (await runHere(["undo", "--list", "-o", "json"], { env })).json.runs) {
          expect((await runHere(["undo", run, "--yes"], { env })).code).toBe(0);
        }
        expect(await contents()).toEqual(repair.isFinal ? wanted : before);
      },
    );
  });

  test("killed before it woke a frozen Bundle, the next heal wakes it, from any machine", async () => {
    using proxy = new ApiProxy(cluster);
    const { bundle } = await scene(REPAIRS.restore, "killed", proxy);
    const first = operator(proxy.kubeconfig).start("heal", "-n", "killed", "--yes");
    proxy.handle = (exchange) =>
      exchange.isWrite && exchange.path.includes("/bundles/") ? first.child.kill("SIGKILL") : exchange.pass();
    await first.finished;
    const { json } = await operator(cluster.kubeconfig).run(
      "heal",
      "-n",
      "killed",
      "--yes",
      "--timeout=0s",
      "-o",
      "json",
    );
    // No controller answers here.
    expect(json).toMatchObject({ repairs: [{ action: "nudge", outcome: "pending" }], findings: [] });
    expect((await cluster.call("GET", pathOf(bundle))).metadata.annotations).toContainKey(
      "fleetdoctor/nudged",
    );
  });

  describe("a list that is not the whole truth", () => {
    const isSecretList = ({ path }: Exchange) => path.includes("bundle-deployment");
    const bodyOf = async ({ fetch }: Exchange) => Buffer.concat(await Array.fromAsync(await fetch()));
    const parts = estate("lists", { clusters: 3 });
    beforeAll(() => load(cluster, parts.objects()));

    test.each([
      ["ends early", async (exchange) => exchange.response.end((await bodyOf(exchange)).slice(0, -40)), 2],
      [
        "breaks off",
        async (exchange) =>
          exchange.response.write((await bodyOf(exchange)).slice(0, 200), () => exchange.response.destroy()),
        2,
      ],
      ["is empty", (exchange) => exchange.response.end(), 2],
      ["is a login page", (exchange) => exchange.response.end("<html>Sign in</html>"), 2],
      ["is a proxy's 404", (exchange) => exchange.fail(404), 2],
      ["fails", (exchange) => exchange.fail(500), 2],
      [
        "is stale, and lacks its items",
        (exchange) =>
          exchange.response.end(JSON.stringify({ metadata: { resourceVersion: "1" }, items: [] })),
        0,
      ],
    ])("one that %s never becomes a missing Secret", async (_, answer, code) => {
      using proxy = new ApiProxy(cluster);
      proxy.handle = (exchange) => (isSecretList(exchange) ? answer(exchange) : exchange.pass());
      const result = await runHere(["heal", "-n", "lists", "--yes", "-o", "json"], {
        env: { KUBECONFIG: proxy.kubeconfig },
      });
      expect([result.code, result.json.findings, proxy.writes]).toEqual([code, [], []]);
    });
  });

  test("a commit that lands just before our write is not overwritten", async () => {
    using proxy = new ApiProxy(cluster);
    const { heal } = await scene(REPAIRS.restore, "overtaken", proxy);
    const [deployment] = estate("overtaken").deployments;
    proxy.handle = async (exchange) => {
      if (exchange.isWrite && proxy.writes.length === 1) {
        await cluster.call("PATCH", pathOf(secretOf(deployment)), { data: dataFor(valuesOf(5)) });
        await cluster.call("PATCH", pathOf(deployment), { spec: specFor(valuesOf(5)) });
      }
      await exchange.pass();
    };
    expect((await heal()).json.repairs).toMatchObject([{ outcome: "skipped" }]);
    expect(await stateOf(cluster, deployment)).toMatchObject({ live: valuesOf(5), isSound: true });
  });

  test("a mismatch that is gone at the second read is no finding", async () => {
    using proxy = new ApiProxy(cluster);
    const parts = estate("passing");
    await load(cluster, parts.objects());
    const [deployment] = parts.deployments;
    await cluster.call("PATCH", pathOf(secretOf(deployment)), { data: dataFor(valuesOf(5)) });
    const reads = () => proxy.seen.filter(({ path }) => path === pathOf(deployment)).length;
    proxy.handle = async (exchange) => {
      if (exchange.path === pathOf(deployment) && reads() === 2)
        await cluster.call("PATCH", pathOf(deployment), { spec: specFor(valuesOf(5)) });
      await exchange.pass();
    };
    const { json } = await runHere(["heal", "-n", "passing", "--yes", "-o", "json"], {
      env: { KUBECONFIG: proxy.kubeconfig },
    });
    expect([reads(), json.findings, proxy.writes]).toEqual([2, [], []]);
  });

  test("undo reverts a deployment and its Secret together, or not at all", async () => {
    using proxy = new ApiProxy(cluster);
    const { env, heal, contents } = await scene(REPAIRS["restore-both"], "together", proxy);
    await heal();
    const healed = await contents();
    proxy.handle = (exchange) =>
      exchange.isWrite && exchange.path.includes("/secrets/") ? exchange.fail(422) : exchange.pass();
    expect((await runHere(["undo", "--yes", "-o", "json"], { env })).json.reverts).toMatchObject([
      { outcome: "failed" },
    ]);
    expect(await contents()).toEqual(healed);
  });

  test("two heals at once leave it right, and a third writes nothing", async () => {
    const parts = estate("twins", { clusters: 6 });
    await load(cluster, parts.objects());
    for (const deployment of parts.deployments) await corrupt(cluster, deployment);
    const results = await Promise.all(
      [1, 2].map(() => operator(cluster.kubeconfig).run("heal", "-n", "twins", "--yes")),
    );
    expect(results.map(({ code }) => code)).toEqual([0, 0]);
    for (const deployment of parts.deployments)
      expect(await stateOf(cluster, deployment)).toMatchObject({ live: valuesOf(3), isSound: true });
    const settled = await versionsOf(cluster, parts.objects());
    await operator(cluster.kubeconfig).run("heal", "-n", "twins", "--yes");
    expect(await versionsOf(cluster, parts.objects())).toEqual(settled);
  });
});
