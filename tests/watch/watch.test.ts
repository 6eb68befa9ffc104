import { beforeAll, expect, test } from "bun:test";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { answerAsAgent } from "../support/agent.ts";
import { operator, scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import {
  corrupt,
  dataFor,
  estate,
  installFleet,
  secretOf,
  specFor,
  stateOf,
  unrenderable,
  valuesOf,
} from "../support/fleet.ts";
import { collectionPath, load, pathOf } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";
import { tokenOf, untilAllowed } from "../support/rbac.ts";
import { eventually } from "../support/wait.ts";
import { startWatcher } from "../support/watcher.ts";

describeOnCluster("heal --watch", (cluster) => {
  const launch = (workspace: string, { kubeconfig = cluster.kubeconfig, flags = ["--yes"] } = {}) =>
    startWatcher(kubeconfig, "-n", workspace, ...flags);

  async function guarded(parts, options = {}) {
    await load(cluster, parts.objects());
    const watcher = launch(parts.bundle.metadata.namespace, options);
    await watcher.untilSynced();
    return watcher;
  }

  const untilSound = (deployment, live = valuesOf(3)) =>
    eventually(async () => {
      const state = await stateOf(cluster, deployment);
      return state.isSound && state.live === live;
    }, "the values are right");

  beforeAll(() => installFleet(cluster));

  test.concurrent("measures a Git outage itself, whose start the objects do not hold", async () => {
    const parts = estate("outage");
    const status = { observedGeneration: 1, conditions: [{ type: "GitPolling", status: "False" }] };
    await load(cluster, [
      {
        apiVersion: parts.bundle.apiVersion,
        kind: "GitRepo",
        metadata: { name: "repo", namespace: "outage" },
        spec: {},
        status,
      },
    ]);
    using watcher = await guarded(parts, { flags: ["--dry-run", "--stuck-after=30s"] });
    expect((await watcher.user.run("-n", "outage", "-ojson", "--stuck-after=30s")).json.findings).toEqual([]);
    await eventually(() => watcher.log("found").length > 0, "its second periodic pass has found it", 110_000);
    expect(watcher.log("found")).toMatchObject([{ code: "rollout-stalled", object: { kind: "GitRepo" } }]);
  });

  test.concurrent("heals a corrupted Secret, tells of it everywhere but the values, and drains on SIGTERM", async () => {
    const parts = estate("corrupted");
    using watcher = await guarded(parts);
    await corrupt(cluster, parts.deployments[0]);
    await untilSound(parts.deployments[0]);
    await eventually(() => watcher.log("resolved").length > 0, "it has logged the result");
    const { items: events } = await cluster.call("GET", "/api/v1/namespaces/cluster-corrupted-c1/events");
    const { uid } = (await stateOf(cluster, parts.deployments[0])).metadata;
    expect(events).toMatchObject([
      { reason: "Repaired", involvedObject: { kind: "BundleDeployment", name: "web", uid } },
    ]);
    const metrics = await watcher.metrics();
    expect(metrics).toContain('fleetdoctor_repairs_total{action="restore",outcome="healed"} 1');
    expect(metrics).toContain('fleetdoctor_findings{code="options-hash-mismatch",severity="error"} 0');
    expect(metrics).toContain('fleetdoctor_queue_depth{system="fleet"}');
    expect(metrics).toContain("fleetdoctor_reconcile_duration_seconds_count");
    expect((await watcher.get("/healthz")).status).toBe(200);
    watcher.child.kill("SIGTERM");
    const { code, stderr } = await watcher.finished;
    expect(code).toBe(0);
    expect(stderr + metrics + JSON.stringify(events)).not.toContain("hunter2");
    expect((await watcher.user.run("undo", "--yes", "-o", "json")).json.reverts).toMatchObject([
      { outcome: "reverted" },
    ]);
  });

  test.concurrent("restores a deleted Secret that no other source could", async () => {
    const parts = unrenderable("remembered");
    using watcher = await guarded(parts);
    const { live } = await stateOf(cluster, parts.deployments[0]);
    await cluster.call("DELETE", pathOf(parts.secrets[0]));
    await untilSound(parts.deployments[0], live);
    expect(await eventually(() => watcher.log("repair")[0], "it has logged the repair")).toMatchObject({
      source: "watch",
    });
  });

  test.concurrent("with a target and --allow redeploy, redeploys only what had lost its values", async () => {
    const parts = estate("targeted", { clusters: 2 });
    using watcher = await guarded(parts, { flags: ["bundle/web", "--yes", "--allow=redeploy"] });
    await cluster.call("PATCH", pathOf(parts.deployments[0]), { spec: { valuesHash: null } });
    await eventually(() => watcher.log("resolved").length > 0, "it has finished");
    const states = await Promise.all(parts.deployments.map((deployment) => stateOf(cluster, deployment)));
    expect(states.map(({ status }) => "appliedDeploymentID" in status)).toEqual([false, true]);
  });

  test.concurrent("calls a redeploy healed only once the agent has answered", async () => {
    const parts = estate("answered");
    const [deployment] = parts.deployments;
    using watcher = await guarded(parts, { flags: ["--yes", "--allow=redeploy"] });
    const redeploys = () =>
      watcher.log("repair").flatMap(({ action, outcome }) => (action === "redeploy" ? outcome : []));
    await cluster.call("PATCH", pathOf(secretOf(deployment)), { data: dataFor("{}") });
    await cluster.call("PATCH", pathOf(deployment), { spec: { valuesHash: specFor("{}").valuesHash } });
    await eventually(() => redeploys().includes("pending"), "the redeploy is sent");
    expect(redeploys()).not.toContain("healed");
    expect(await answerAsAgent(cluster, deployment)).toBe(valuesOf(3));
    await eventually(() => redeploys().includes("healed"), "the answer is seen");
  });

  test.concurrent("--dry-run=server reports a repair that the server would refuse", async () => {
    const parts = estate("immutable");
    Object.assign(parts.secrets[0], { immutable: true, data: dataFor("{}") });
    using watcher = await guarded(parts, { flags: ["--dry-run=server"] });
    expect(watcher.log("repair")).toMatchObject([
      { outcome: "failed", reason: expect.stringContaining("immutable") },
    ]);
  });

  test.concurrent("renews a token that is no longer accepted", async () => {
    using proxy = new ApiProxy(cluster);
    const tokenFile = join(scratchFolder(), "token");
    writeFileSync(tokenFile, cluster.token);
    const { server } = JSON.parse(readFileSync(proxy.kubeconfig, "utf8")).clusters[0].cluster;
    const parts = estate("renewed");
    using _watcher = await guarded(parts, {
      kubeconfig: cluster.writeKubeconfig("renewed", { cluster: { server }, user: { tokenFile } }),
    });
    writeFileSync(tokenFile, "fresh");
    proxy.handle = ({ headers, pass, fail }) =>
      headers.authorization === "Bearer fresh"
        ? Object.assign(headers, { authorization: `Bearer ${cluster.token}` }) && pass()
        : fail(401);
    await corrupt(cluster, parts.deployments[0]);
    expect(await untilSound(parts.deployments[0])).toBe(true);
  });

  test.concurrent("two watchers at once converge", async () => {
    const parts = estate("pair", { clusters: 4 });
    using first = await guarded(parts);
    using second = launch("pair");
    await second.untilSynced();
    await Promise.all(
      parts.deployments.map((deployment, index) =>
        index % 2 ? corrupt(cluster, deployment) : cluster.call("DELETE", pathOf(secretOf(deployment))),
      ),
    );
    for (const deployment of parts.deployments) await untilSound(deployment);
    await eventually(
      () => [first, second].every(({ log }) => log("found").length === log("resolved").length),
      "both have finished",
    );
    expect(
      [first, second].flatMap(({ log }) => log("repair")).filter(({ outcome }) => outcome === "failed"),
    ).toEqual([]);
  });

  test.concurrent("backs off from an object that breaks again and again, and says so once", async () => {
    const parts = estate("fought");
    using watcher = await guarded(parts);
    for (let round = 1; round <= 5; round++) {
      await corrupt(cluster, parts.deployments[0]);
      await eventually(() => watcher.log("resolved").length === round, "it has repaired it");
    }
    await corrupt(cluster, parts.deployments[0]);
    await eventually(
      async () => (await watcher.metrics()).includes("fleetdoctor_backoffs_total 1"),
      "it has backed off",
    );
    const reconciles = async () => Number(/duration_seconds_count.* (\d+)/.exec(await watcher.metrics())[1]);
    const before = await reconciles();
    await eventually(
      async () =>
        (await cluster.call("PATCH", pathOf(parts.bundle), {
          metadata: { annotations: { n: `${performance.now()}` } },
        })) && (await reconciles()) > before + 1,
      "it has looked again",
    );
    expect(watcher.log("repair").slice(5)).toMatchObject([
      { outcome: "skipped", reason: expect.stringContaining("again and again") },
    ]);
    expect([watcher.log("found").length, (await stateOf(cluster, parts.deployments[0])).isSound]).toEqual([
      6,
      false,
    ]);
  });

  test.concurrent("stops repairing while its journal cannot be written", async () => {
    const parts = estate("unjournaled");
    using watcher = await guarded(parts);
    const folder = join(watcher.user.env.HOME, ".local/state/fleetdoctor");
    renameSync(folder, `${folder}.away`);
    writeFileSync(folder, "");
    await corrupt(cluster, parts.deployments[0]);
    await eventually(() => watcher.output.stderr.includes("cannot write the journal"), "it has said why");
    expect((await stateOf(cluster, parts.deployments[0])).isSound).toBe(false);
    renameSync(folder, `${folder}.file`);
    mkdirSync(folder);
    await untilSound(parts.deployments[0]);
  });

  test.concurrent.each([
    ["a stalled connection", "silent", () => {}],
    [
      "an expired version",
      "expired",
      (response) =>
        response.end('{"type":"ERROR","object":{"kind":"Status","code":410,"message":"too old"}}\n'),
    ],
  ])("survives %s, and heals what broke meanwhile", async (_, reason, disturb) => {
    using proxy = new ApiProxy(cluster);
    const held = [];
    proxy.handle = (exchange) =>
      held.length === 0 && /secrets.*bundle-deployment.*watch=true/.test(exchange.path)
        ? held.push(exchange.response)
        : exchange.pass();
    const parts = estate(reason);
    using watcher = await guarded(parts, {
      kubeconfig: proxy.kubeconfig,
      flags: ["--yes", `--watch-silence=${reason === "silent" ? "4s" : "80s"}`],
    });
    await cluster.call("DELETE", pathOf(parts.secrets[0]));
    disturb(await eventually(() => held[0], "the watch is open"));
    await untilSound(parts.deployments[0]);
    expect(await watcher.metrics()).toContain(
      `fleetdoctor_watch_restarts_total{resource="secrets",reason="${reason}"}`,
    );
  });

  test.concurrent("does not take a quiet kind for a broken watch", async () => {
    using proxy = new ApiProxy(cluster);
    const flags = ["--yes", "--watch-silence=1s"];
    using _ = await guarded(estate("quiet"), { kubeconfig: proxy.kubeconfig, flags });
    const requests = () => proxy.seen.map(({ path }) => path).filter((path) => /\/helmops\?/.test(path));
    await eventually(
      () => requests().filter((path) => path.includes("watch=true")).length > 4,
      "it has reconnected",
    );
    expect(requests().filter((path) => !/watch=true|fieldSelector|limit=1$/.test(path))).toHaveLength(1);
  });

  test.concurrent("the first signal finishes the repair in hand, and a second ends it at once", async () => {
    using proxy = new ApiProxy(cluster);
    const held = [];
    proxy.handle = (exchange) =>
      exchange.isWrite && exchange.path.includes("/secrets/") ? held.push(exchange) : exchange.pass();
    const [drained, killed] = [estate("drained"), estate("killed")];
    using patient = await guarded(drained, { kubeconfig: proxy.kubeconfig });
    using hasty = await guarded(killed, { kubeconfig: proxy.kubeconfig });
    for (const { secrets, deployments } of [drained, killed]) {
      await cluster.call("PATCH", pathOf(secrets[0]), { data: dataFor("{}") });
      await cluster.call("PATCH", pathOf(deployments[0]), { spec: { valuesHash: "0" } });
    }
    await eventually(() => held.length === 2, "both are in the middle of a repair");
    for (const { child } of [patient, hasty]) child.kill("SIGINT");
    await eventually(
      () => [patient, hasty].every(({ log }) => log("draining").length > 0),
      "both have the signal",
    );
    hasty.child.kill("SIGTERM");
    expect((await hasty.finished).code).toBe(143);
    await held.find(({ path }) => path.includes("drained")).pass();
    expect([(await patient.finished).code, (await stateOf(cluster, drained.deployments[0])).isSound]).toEqual(
      [0, true],
    );
  });

  test.concurrent("is not ready before it has synced, and fails at its deadline naming the kind", async () => {
    using proxy = new ApiProxy(cluster);
    proxy.handle = (exchange) =>
      exchange.path.includes("/bundledeployments") ? exchange.fail(403) : exchange.pass();
    using watcher = launch("default", { kubeconfig: proxy.kubeconfig, flags: ["--yes", "--timeout=8s"] });
    expect((await eventually(() => watcher.get("/readyz"), "it listens")).status).toBe(503);
    expect(await watcher.finished).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("could not list bundledeployments within 8s"),
    });
  });

  test.concurrent.each(["read", "heal"])(
    "runs under the %s role of `manifests`, with no right missing",
    async (role) => {
      const { items } = (
        await operator("").run(
          "manifests",
          "--role",
          role,
          "--image",
          "example/fleetdoctor",
          "-n",
          "default",
          "-o",
          "json",
        )
      ).json;
      for (const object of items) await cluster.call("POST", collectionPath(object), object);
      await untilAllowed(cluster, `system:serviceaccount:default:fleetdoctor-${role}`, {
        verb: "list",
        resource: "secrets",
      });
      const kubeconfig = cluster.writeKubeconfig(role, {
        user: { token: await tokenOf(cluster, "default", `fleetdoctor-${role}`) },
      });
      const parts = estate(`role-${role}`);
      const flags = items
        .at(-1)
        .spec.template.spec.containers[0].args.filter((arg) => /^--(yes|dry-run)$/.test(arg));
      using watcher = await guarded(parts, { kubeconfig, flags });
      await cluster.call("DELETE", pathOf(parts.secrets[0]));
      const { outcome } = await eventually(() => watcher.log("repair")[0], "it has decided");
      expect(outcome).toBe(role === "heal" ? "healed" : "planned");
      expect(
        (await watcher.user.run("diagnose", "-o", "json")).json.unchecked.filter(({ reason }) =>
          reason.includes("forbidden"),
        ),
      ).toEqual([]);
      expect(watcher.output.stderr).not.toContain("forbidden");
      if (role === "read")
        expect((await watcher.user.run("heal", "-n", "role-read", "--yes")).stderr).toContain("you may not");
    },
  );

  test("1,000 healthy two-step updates, in both orders, cause no write and no finding", async () => {
    using proxy = new ApiProxy(cluster);
    const parts = estate("busy", { clusters: 10 });
    using watcher = await guarded(parts, { kubeconfig: proxy.kubeconfig });
    await pLimit(10).map(parts.deployments, async (deployment, index) => {
      for (let update = 0; update < 100; update++) {
        // Only two versions, so that two reads may well catch the same pair of hashes.
        const values = valuesOf(update % 2);
        const steps = [
          () => cluster.call("PATCH", pathOf(secretOf(deployment)), { data: dataFor(values) }),
          () => cluster.call("PATCH", pathOf(deployment), { spec: specFor(values) }),
        ];
        for (const step of index % 2 ? steps : steps.reverse()) await step();
      }
    });
    expect([proxy.writes, watcher.log("found")]).toEqual([[], []]);
    await corrupt(cluster, parts.deployments[0]);
    await untilSound(parts.deployments[0], valuesOf(1));
    expect(watcher.log("found")).toHaveLength(1);
  });

  test("survives a kill and restart of the API server, and heals what broke meanwhile", async () => {
    const parts = estate("restarted");
    using watcher = await guarded(parts);
    await cluster.killApiServer();
    await eventually(() => watcher.log("watch failed; retrying").length > 0, "it has noticed");
    // Stopped, it cannot reconnect before the damage is done.
    watcher.child.kill("SIGSTOP");
    await cluster.startApiServer();
    await corrupt(cluster, parts.deployments[0]);
    watcher.child.kill("SIGCONT");
    expect(await untilSound(parts.deployments[0])).toBe(true);
  });
});

describeOnCluster("heal --watch, with nothing installed", (cluster) => {
  test("picks up a CRD that is installed after the start", async () => {
    const { child, output } = operator(cluster.kubeconfig).start(
      "heal",
      "--watch",
      "--yes",
      "--metrics-address=127.0.0.1:0",
    );
    try {
      const [, port] = await eventually(() => /metricsPort=(\d+)/.exec(output.stderr), "it listens");
      await eventually(async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).ok, "it is ready");
      await installFleet(cluster);
      const parts = estate("late");
      await load(cluster, parts.objects());
      await corrupt(cluster, parts.deployments[0]);
      const isRestored = async () => (await stateOf(cluster, parts.deployments[0])).live === valuesOf(3);
      expect(await eventually(isRestored, "the values are right")).toBe(true);
    } finally {
      child.kill("SIGKILL");
    }
  });
});
