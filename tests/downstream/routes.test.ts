// Reaching a downstream cluster, with a real API server on each side.
import { beforeAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { operator, scratchFolder } from "../support/binary.ts";
import { describeOnTwoClusters } from "../support/cluster.ts";
import { codesOf, estate, installFleet, valuesOf } from "../support/fleet.ts";
import { runHere } from "../support/in-process.ts";
import { base64, load } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";
import { rancherBefore } from "../support/rancher.ts";
import { tokenOf, untilAllowed, userWith } from "../support/rbac.ts";
import { kubeconfigOf, recordOf, saved, silentServer, uidOf } from "../support/releases.ts";
import { freePort } from "../support/wait.ts";

describeOnTwoClusters("routes to downstream clusters", (management, edge) => {
  /** Each cluster of the estate is `edge`, unless `edit` changes that. Its release there has other values. */
  async function given(workspace: string, edit?, clusters = 1) {
    const parts = estate(workspace, { clusters });
    for (const { spec } of parts.clusters) Object.assign(spec, { clientID: await uidOf(edge) });
    for (const { status } of parts.deployments) Object.assign(status, { release: "apps/web:1" });
    edit?.(parts.clusters[0], parts);
    await load(management, parts.objects());
  }

  /** In this process, where the wait that confirms a finding takes no time. */
  async function diagnose(workspace: string, contexts: object, ...flags: string[]) {
    const KUBECONFIG = saved(kubeconfigOf({ management: { on: management }, ...contexts }));
    const { code, json } = await runHere(["-n", workspace, "-ojson", ...flags], {
      env: { KUBECONFIG, PATH: process.env.PATH },
    });
    const reasons = json.unchecked.filter(({ cluster }) => cluster).map(({ reason }) => reason);
    return {
      code,
      json,
      reasons,
      routes: json.findings.map(({ evidence }) => evidence.route).filter(Boolean),
    };
  }

  /** A login plugin that leaves a trace. */
  function tracedLogin() {
    const trace = join(scratchFolder(), "ran");
    const exec = { apiVersion: "client.authentication.k8s.io/v1beta1", command: "touch", args: [trace] };
    return { user: { exec }, hasRun: () => existsSync(trace) };
  }

  const refused = () => ({ on: edge, cluster: { server: `https://127.0.0.1:${freePort()}` } });
  const serverOf = async (proxy: ApiProxy) =>
    (await Bun.file(proxy.kubeconfig).json()).clusters[0].cluster.server;

  beforeAll(async () => {
    await installFleet(management);
    for (const cluster of [management, edge]) await load(cluster, [recordOf("web", valuesOf(9))]);
  });

  test("a context is matched by name or display name, no other is contacted, and nothing is written", async () => {
    const labels = { "management.cattle.io/cluster-display-name": "shop" };
    await given("named", ({ metadata }) => Object.assign(metadata, { labels }), 2);
    using proxy = new ApiProxy(edge);
    const login = tracedLogin();
    const contexts = {
      shop: { on: edge },
      c2: { on: edge, cluster: { server: await serverOf(proxy) } },
      c22: { on: edge, user: login.user },
    };
    const { routes } = await diagnose("named", contexts, "--downstream");
    expect([routes, login.hasRun(), proxy.writes]).toEqual([["context shop", "context c2"], false, []]);
    expect(proxy.seen.filter(({ path }) => path.includes("sh.helm.release"))).toHaveLength(1);
  });

  test("only the clusters in scope, or given a route, are contacted", async () => {
    await given("scoped", undefined, 2);
    const login = tracedLogin();
    const contexts = { c1: { on: edge }, c2: { on: edge, user: login.user } };
    const scoped = await diagnose("scoped", contexts, "cluster/c1", "--downstream");
    const named = await diagnose("scoped", contexts, "--downstream-context=c1=c1");
    expect([scoped.routes, named.routes, login.hasRun()]).toEqual([["context c1"], ["context c1"], false]);
    expect([named.code, named.json.summary.releases]).toEqual([1, { total: 2, asked: 1, verified: 0 }]);
    expect(named.json.findings[0].next[0].command).toEndWith("--allow redeploy --downstream-context c1=c1");
  });

  test("the local cluster is the management cluster", async () => {
    const clientID = await uidOf(management);
    await given("fleet-local", (cluster, { deployments: [{ metadata }] }) => {
      cluster.spec.clientID = clientID;
      cluster.metadata.name = "local";
      metadata.labels["fleet.cattle.io/cluster"] = "local";
    });
    expect((await diagnose("fleet-local", {}, "--downstream")).routes).toEqual(["the management cluster"]);
  });

  test.each([["--downstream"], ["--downstream-context=c1=c1"]])(
    "with %s, another cluster is unchecked and never at fault",
    async (flag) => {
      const workspace = `other-${flag.length}`;
      await given(workspace);
      const { code, json, reasons } = await diagnose(workspace, { c1: { on: management } }, flag);
      expect([code, json.findings, reasons]).toEqual([2, [], [expect.stringContaining("another cluster")]]);
    },
  );

  test("the agent's own clientID counts before the UID of kube-system", async () => {
    const metadata = { name: "fleet-agent", namespace: "own-agent" };
    await load(edge, [
      { apiVersion: "v1", kind: "ConfigMap", metadata, data: { config: '{"clientID":"own"}' } },
    ]);
    await given(
      "own",
      ({ spec }, { clusters }) => {
        spec.clientID = "own";
        for (const { status } of clusters) status.agent.namespace = "own-agent";
      },
      2,
    );
    const { routes, reasons } = await diagnose("own", { c1: { on: edge }, c2: { on: edge } }, "--downstream");
    expect([routes, reasons]).toEqual([["context c1"], [expect.stringContaining("another cluster")]]);
  });

  test.each([
    ["by Fleet, in the Cluster's namespace", { kubeConfigSecret: "c1", agentNamespace: "ours" }, "ours"],
    ["by Fleet, in Fleet's own namespace", { kubeConfigSecret: "c1" }, "cattle-fleet-system"],
    ["by hand, in a namespace that nothing names", {}, undefined],
  ])("an agent that has never checked in, installed %s", async (how, fields, namespace) => {
    const workspace = `never-${how.length}`;
    await given(workspace, ({ spec, status }, { deployments }) => {
      Object.assign(spec, fields);
      deployments[0].status = {};
      status.agent = {};
    });
    const { json } = await diagnose(workspace, { c1: { on: edge } }, "--downstream", "--stuck-after=0s");
    const { message } = json.findings.find(({ object }) => object.kind === "Cluster");
    expect(/Deployment (\S+)\/fleet-agent does not exist/.exec(message)?.[1]).toBe(namespace);
  });

  test("only a route that the user named goes without a check that cannot be made", async () => {
    await given("blind");
    await userWith(edge, "tenant", { apps: ["get", "list"] });
    const contexts = { c1: { on: edge, user: { token: edge.token, as: "tenant" } } };
    expect((await diagnose("blind", contexts, "--downstream")).reasons).toEqual([
      expect.stringContaining("identity cannot be checked"),
    ]);
    expect((await diagnose("blind", contexts, "--downstream-context=c1=c1")).routes).toEqual(["context c1"]);
  });

  test("the role that manifests prints is enough, and cannot write", async () => {
    await given("role");
    const { items } = (await runHere(["manifests", "--role=downstream", "-ojson"])).json;
    await load(edge, items);
    await untilAllowed(edge, "system:serviceaccount:fleetdoctor:fleetdoctor-downstream", {
      verb: "list",
      resource: "secrets",
    });
    const user = { token: await tokenOf(edge, "fleetdoctor", "fleetdoctor-downstream") };
    expect((await diagnose("role", { c1: { on: edge, user } }, "--downstream")).routes).toEqual([
      "context c1",
    ]);
    expect(new Set(items.flatMap(({ rules = [] }) => rules.flatMap(({ verbs }) => verbs)))).toEqual(
      new Set(["get", "list"]),
    );
  });

  test("Rancher's proxy, as a stand-in serves it, comes after a context that leads elsewhere", async () => {
    await given("rancher", ({ metadata }) =>
      Object.assign(metadata.labels, { "management.cattle.io/cluster-name": "c-m-1" }),
    );
    using rancher = rancherBefore({ local: management, "c-m-1": edge });
    const { routes } = await diagnose(
      "rancher",
      { management: rancher.context(), c1: { on: management } },
      "--downstream",
    );
    expect(routes).toEqual(["Rancher's proxy"]);
  });

  async function withSecret(workspace: string, context: object) {
    await given(workspace, ({ spec }) => Object.assign(spec, { kubeConfigSecret: "kubeconfig" }));
    const data = { value: base64(JSON.stringify(kubeconfigOf({ fleet: { on: edge, ...context } }))) };
    await load(management, [
      { apiVersion: "v1", kind: "Secret", metadata: { name: "kubeconfig", namespace: workspace }, data },
    ]);
  }

  test("Fleet's kubeconfig Secret is used only when asked for", async () => {
    await withSecret("secret", {});
    expect((await diagnose("secret", {}, "--downstream=secret")).routes).toEqual([
      "Secret secret/kubeconfig",
    ]);
    expect((await diagnose("secret", {}, "--downstream")).reasons).toEqual([
      expect.stringContaining("no context has its name"),
    ]);
  });

  test("the server that a Secret names gets nothing of the operator's", async () => {
    using proxy = new ApiProxy(edge);
    const sent = [];
    proxy.handle = ({ headers, fail }) => {
      sent.push(headers.authorization, headers["impersonate-user"]);
      fail(401);
    };
    await withSecret("anonymous", { cluster: { server: await serverOf(proxy) }, user: {} });
    await diagnose(
      "anonymous",
      {},
      "--downstream=secret",
      `--token=${management.token}`,
      "--as=admin",
      "--as-group=system:masters",
    );
    expect(sent).toEqual([undefined, undefined]);
  });

  const login = tracedLogin();
  test.each([
    ["exec", () => ({ user: login.user })],
    ["auth-provider", () => ({ user: { "auth-provider": { name: "oidc" } } })],
    ["tokenFile", () => ({ user: { tokenFile: saved("token") } })],
    ["client-certificate", () => ({ user: { "client-certificate": edge.caFile } })],
    ["client-key", () => ({ user: { "client-key": edge.caFile } })],
    ["certificate-authority", () => ({ cluster: { "certificate-authority": edge.caFile } })],
    ["server", () => ({ cluster: { server: edge.url.replace("https", "http") } })],
  ])("a kubeconfig from a Secret is refused for its %s", async (field, context) => {
    const workspace = field.toLowerCase();
    await withSecret(workspace, context());
    const { code, reasons } = await diagnose(workspace, {}, "--downstream=secret");
    expect([code, reasons, login.hasRun()]).toEqual([
      2,
      [expect.stringMatching(`refused, since (its )?${field} `)],
      false,
    ]);
  });

  test("silent clusters hold up no other, and are listed", async () => {
    await given("silent", undefined, 20);
    using silent = silentServer();
    const contexts = Object.fromEntries(
      Array.from({ length: 19 }, (_, index) => [
        `c${index + 1}`,
        { on: edge, cluster: { server: silent.server } },
      ]),
    );
    const user = operator(
      saved(kubeconfigOf({ management: { on: management }, ...contexts, c20: { on: edge } })),
    );
    const { code, json } = await user.run("-n", "silent", "--downstream", "--request-timeout=4s", "-ojson");
    expect([code, codesOf(json)]).toEqual([2, ["release-values-differ web"]]);
    expect(json.unchecked.filter(({ reason }) => reason.includes("timed out"))).toHaveLength(19);
  });

  test("an unreachable cluster whose agent is offline too leaves the exit code alone", async () => {
    await given("offline", ({ status }) => Object.assign(status.agent, { lastSeen: "2020-01-01T00:00:00Z" }));
    const { code, json, reasons } = await diagnose("offline", { c1: refused() }, "--downstream");
    expect([code, codesOf(json), reasons]).toEqual([
      0,
      ["agent-offline c1"],
      [expect.stringContaining("cannot reach")],
    ]);
  });

  test("a cluster that breaks off, or asks for a long wait, is unchecked", async () => {
    await given("broken");
    using proxy = new ApiProxy(edge);
    const contexts = { c1: { on: edge, cluster: { server: await serverOf(proxy) } } };
    for (const misbehave of [
      ({ response }) => response.destroy(),
      ({ fail }) => fail(503, { "retry-after": "3600" }),
    ]) {
      proxy.handle = (exchange) =>
        exchange.path.includes("sh.helm") ? misbehave(exchange) : exchange.pass();
      const { code, json, reasons } = await diagnose("broken", contexts, "--downstream");
      expect([code, json.findings, reasons.length]).toEqual([2, [], 1]);
    }
  });

  test("status shows an unread cluster as unchecked, and wait ends on it with 2", async () => {
    await given("unread");
    const user = operator(saved(kubeconfigOf({ management: { on: management }, c1: refused() })));
    const [status, wait] = await Promise.all(
      ["status", "wait"].map((verb) =>
        user.run(verb, "bundle/web", "-n", "unread", "--downstream", "-ojson"),
      ),
    );
    expect([status.json.clusters[0].verdict, wait.code, wait.json.outcome]).toEqual([
      "unchecked",
      2,
      "unchecked",
    ]);
  });

  test("progress is shown by cluster", async () => {
    await given("progress", undefined, 2);
    const KUBECONFIG = saved(
      kubeconfigOf({ management: { on: management }, c1: { on: edge }, c2: { on: edge } }),
    );
    const { stderr } = await runHere(["-n", "progress", "--downstream"], {
      env: { KUBECONFIG },
      isTerminal: true,
    });
    expect(stderr).toMatch(/Read 1 of 2 clusters; waiting for c[12]/);
  });
});
