// The compiled binary as an operator meets it: scopes, rights, prompts, the journal, and what goes wrong.
import { beforeAll, describe, expect, test } from "bun:test";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { operator, run, scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import {
  API,
  clusterNamespace,
  codesOf,
  corrupt,
  dataFor,
  estate,
  installFleet,
  secretOf,
  sha256,
  specFor,
  stateOf,
  unrenderable,
  valuesOf,
} from "../support/fleet.ts";
import { runHere } from "../support/in-process.ts";
import { fixture, installCrds, load, pathOf, versionsOf } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";
import { userWith } from "../support/rbac.ts";
import { freePort } from "../support/wait.ts";

describeOnCluster("an operator", (cluster) => {
  const shop = estate("shop", { clusters: 2 });
  const blog = estate("shop", { name: "blog", clusters: 2 });
  const here = (args: string[], options = {}) =>
    runHere(args, { ...options, env: { KUBECONFIG: cluster.kubeconfig, ...options.env } });

  async function brokenEstate(workspace: string, make = estate) {
    const parts = make(workspace);
    await load(cluster, parts.objects());
    await cluster.call("PATCH", pathOf(parts.secrets[0]), { data: dataFor("{}") });
    return { ...parts, state: () => stateOf(cluster, parts.deployments[0]) };
  }

  beforeAll(async () => {
    await installFleet(cluster);
    const repo = {
      apiVersion: API,
      kind: "GitRepo",
      metadata: { name: "repo", namespace: "shop" },
      status: { observedGeneration: 1 },
    };
    await load(cluster, [
      repo,
      ...shop.objects(),
      ...blog.objects().filter(({ kind }) => kind !== "Cluster"),
    ]);
    await corrupt(cluster, shop.deployments[0]);
  });

  test.each([
    [["-n", "shop"], 1],
    [["-nshop", "-A", "-l", "fleet.cattle.io/bundle-namespace=shop"], 1],
    [["-n", "shop", "-l", "fleet.cattle.io/cluster!=c1"], 0],
    [["-n", clusterNamespace("shop", "c1")], 1],
    [["-n", clusterNamespace("shop", "c2")], 0],
    [["Bundles.fleet.cattle.io/web", "-n", "shop"], 1],
    [["bundle", "blog"], 0],
    [["bundle", "blog", "web", "-n", "shop"], 1],
    [["gitrepo/repo", "-n", "shop"], 1],
    [["bd/web", "-n", "shop"], 1],
    [["bd/web", "-n", clusterNamespace("shop", "c2")], 0],
    [["cluster/c1", "-n", "shop"], 1],
    [["cluster/c2", "-n", "shop"], 0],
    [["-n", "shop", "--ignore", "options-hash-mismatch=bd/web"], 0],
    [["-n", "shop", "--ignore", "options-hash-mismatch=bd/blog"], 1],
  ])("scope %j has %d findings", async (args, findings) => {
    const { json, code } = await here([...args, "-o", "json"]);
    expect([json.findings.length, code]).toEqual([findings, findings]);
  });

  test("asking about one deployment lists no Secrets cluster-wide, whether it is sound or not", async () => {
    using proxy = new ApiProxy(cluster);
    for (const on of ["c1", "c2"])
      await here(["inspect", "bd/web", "-n", clusterNamespace("shop", on), "--kubeconfig", proxy.kubeconfig]);
    expect(proxy.seen.some(({ path }) => path.includes("/secrets"))).toBe(true);
    expect(proxy.seen.filter(({ path }) => path.startsWith("/api/v1/secrets"))).toEqual([]);
  });

  test("a hand-made Opaque Secret is found by name", async () => {
    const parts = estate("opaque");
    for (const secret of [parts.bundleSecret, ...parts.secrets]) secret.type = "Opaque";
    await load(cluster, parts.objects());
    expect((await here(["-n", "opaque", "-o", "json"])).json.findings).toEqual([]);
  });

  test("the next command carries the flags that chose the cluster", async () => {
    const { json } = await here(["-n", "shop", "--context", "admin", "--stuck-after", "9m", "-o", "json"]);
    expect(json.findings[0].next[0].command).toBe(
      "kubectl fleetdoctor heal bundle/web -n shop --stuck-after 9m --context admin",
    );
  });

  describe("gets one clear message and exit 2", () => {
    const nowhere = () =>
      cluster.writeKubeconfig("nowhere", { cluster: { server: `https://127.0.0.1:${freePort()}` } });
    test.concurrent.each([
      ["an unreachable server", () => ["--kubeconfig", nowhere()], "cannot reach"],
      ["refused credentials", () => ["--token", "wrong"], "refused the credentials"],
      [
        "a wrong path prefix",
        () => ["--server", `${cluster.url}/k8s/clusters/nope`],
        "does not serve the Kubernetes API",
      ],
      ["a target that does not exist", () => ["bundle/nope"], "bundle/nope not found"],
      [
        "a target of a system that is not there",
        () => ["helmchart/nope"],
        "there is no helm-controller here",
      ],
      ["a name that would change the URL", () => ["bundle/../secrets"], "not a valid Kubernetes name"],
      ["heal with nobody to ask", () => ["heal"], "pass --yes"],
      ["undo with no journal", () => ["undo", "--yes"], "no heal of"],
    ])("for %s", async (_, args, message) => {
      const { code, stdout, stderr } = await operator(cluster.kubeconfig).run(...args());
      expect({ code, stdout, lines: stderr.split("\n").length }).toEqual({ code: 2, stdout: "", lines: 2 });
      expect(stderr).toContain(message);
    });
  });

  describe("with rights on one workspace and its cluster namespaces", () => {
    const rights = (workspace: string, verbs: string[], ofWorkspace = verbs) => ({
      [workspace]: ofWorkspace,
      [clusterNamespace(workspace, "c1")]: verbs,
      [clusterNamespace(workspace, "c2")]: verbs,
    });

    test("gets a full report with -n, and without it the missing right", async () => {
      const reader = operator(await userWith(cluster, "reader", rights("shop", ["get", "list"])));
      const [scoped, targeted, everywhere] = await Promise.all(
        [["-n", "shop"], ["bundle/web", "-n", "shop"], []].map((args) => reader.run(...args, "-o", "json")),
      );
      for (const { code, json } of [scoped, targeted])
        expect([code, codesOf(json)]).toEqual([1, ["options-hash-mismatch web"]]);
      expect([everywhere.code, everywhere.json.findings]).toEqual([2, []]);
      expect(everywhere.json.unchecked).toContainEqual({
        what: "secrets",
        essential: true,
        reason: expect.stringMatching(/^forbidden: .*cannot list resource "secrets"/),
      });
    });

    test("heals with -n", async () => {
      const { state } = await brokenEstate("own");
      expect(
        (
          await operator(await userWith(cluster, "healer", rights("own", ["get", "list", "patch"]))).run(
            "heal",
            "-n",
            "own",
            "--yes",
          )
        ).code,
      ).toBe(0);
      expect(await state()).toMatchObject({ live: valuesOf(3), isSound: true });
    });

    test("writes nothing if the last write would be refused", async () => {
      const parts = await brokenEstate("half");
      const before = await versionsOf(cluster, parts.objects());
      const user = operator(
        await userWith(cluster, "half", rights("half", ["get", "list", "patch"], ["get", "list"])),
      );
      const { code, stderr } = await user.run("heal", "-n", "half", "--yes");
      expect([code, stderr]).toEqual([
        2,
        "error: nothing was written, because you may not patch bundles in half\n",
      ]);
      expect(await versionsOf(cluster, parts.objects())).toEqual(before);
    });
  });

  test("on a terminal is shown the cluster and the plan, and only yes writes", async () => {
    const { state } = await brokenEstate("asked");
    const answering = (stdin: string) =>
      here(["heal", "-n", "asked"], { stdin, isTerminal: true, env: { NO_COLOR: "" } });
    for (const refusal of ["n\n", "\n", ""]) {
      const { code, stdout, stderr } = await answering(refusal);
      expect([code, (await state()).isSound]).toEqual([1, false]);
      expect(stdout).toContain(`Cluster: admin (${cluster.url})`);
      expect(stderr).toContain("Make 1 repair? [y/N]");
    }
    expect([(await answering("y\n")).code, (await state()).isSound]).toEqual([0, true]);
  });

  test("--values-from is written only if it proves, in Fleet's bytes", async () => {
    const { state } = await brokenEstate("file", unrenderable);
    const healFrom = (yaml: string) => {
      const path = join(scratchFolder(), "values.yaml");
      writeFileSync(path, yaml);
      return here(["heal", "-n", "file", "--yes", "--values-from", path, "-o", "json"]);
    };
    const wrong = await healFrom("id: wrong\n");
    expect(wrong.json.repairs).toMatchObject([{ action: "regenerate", outcome: "skipped" }]);
    expect(wrong.stderr).toContain("values.yaml is not used");
    expect((await healFrom(`\uFEFF# mine\r\nid: ${sha256("c1")}\r\n`)).json.repairs).toMatchObject([
      { source: "file", outcome: "healed" },
    ]);
    expect(await state()).toMatchObject({ live: `{"id":"${sha256("c1")}"}`, isSound: true });
  });

  describe("has a journal", () => {
    test("that only they can read, and that lends its values to a later heal", async () => {
      const parts = unrenderable("lender");
      await load(cluster, parts.objects());
      const env = { XDG_STATE_HOME: scratchFolder() };
      await corrupt(cluster, parts.deployments[0]);
      const { run: name } = (await here(["heal", "-n", "lender", "--yes", "-o", "json"], { env })).json;
      expect(statSync(join(env.XDG_STATE_HOME, "fleetdoctor", `${name}.jsonl`)).mode & 0o777).toBe(0o600);
      await cluster.call("DELETE", pathOf(parts.secrets[0]));
      expect(
        (await here(["heal", "-n", "lender", "--yes", "-o", "json"], { env })).json.repairs,
      ).toMatchObject([{ source: "journal", outcome: "healed" }]);
    });

    test("without which nothing is written", async () => {
      const { state } = await brokenEstate("unjournaled");
      const { code, stderr } = await run(["heal", "-n", "unjournaled", "--yes"], {
        env: { KUBECONFIG: cluster.kubeconfig, XDG_STATE_HOME: fixture("fleet/expected.json") },
      });
      expect([code, (await state()).isSound]).toEqual([2, false]);
      expect(stderr).toContain("cannot write the journal");
    });

    test("whose undo skips, and names, what has changed since", async () => {
      const { deployments, state } = await brokenEstate("moved");
      const env = { HOME: scratchFolder() };
      await here(["heal", "-n", "moved", "--yes"], { env });
      await cluster.call("PATCH", pathOf(deployments[0]), { spec: specFor(valuesOf(5)) });
      const { code, stdout } = await here(["undo", "--yes"], { env });
      expect([code, (await state()).live]).toEqual([1, valuesOf(3)]);
      expect(stdout).toContain("BundleDeployment cluster-moved-c1/web has changed since");
      expect(readdirSync(join(env.HOME, ".local/state/fleetdoctor"))).toHaveLength(1);
    });
  });

  test("a recreated Secret has Fleet's type and owner", async () => {
    const parts = estate("reborn");
    await load(
      cluster,
      parts.objects().filter((object) => object !== parts.secrets[0]),
    );
    await here(["heal", "-n", "reborn", "--yes"]);
    const { uid } = (await cluster.call("GET", pathOf(parts.deployments[0]))).metadata;
    expect(await cluster.call("GET", pathOf(secretOf(parts.deployments[0])))).toMatchObject({
      type: "fleet.cattle.io/bundle-deployment/v1alpha1",
      metadata: { ownerReferences: [{ kind: "BundleDeployment", uid, controller: true }] },
    });
  });

  test.each([
    [["heal", "bundle/b"], "bundle/blog\n:4\n"],
    [["inspect", "-n", "shop", "bd", ""], "blog\nweb\n:4\n"],
    [["-n", "sho"], "shop\n:4\n"],
    [["diagnose", "--context", ""], "admin\n:4\n"],
  ])("completes %j from the cluster", async (words, candidates) => {
    expect(await operator(cluster.kubeconfig).run("__complete", ...words)).toMatchObject({
      code: 0,
      stdout: candidates,
      stderr: "",
    });
  });

  test("with rights on Fleet's kinds alone gets a full report with -n, though helm-controller is installed", async () => {
    await installCrds(cluster, "helm.cattle.io/v1", ["HelmChart", "HelmChartConfig"]);
    const verbs = Object.fromEntries(
      ["shop", "cluster-shop-c1", "cluster-shop-c2"].map((name) => [name, ["get", "list"]]),
    );
    const { code, json } = await operator(
      await userWith(cluster, "narrow", verbs, ["", "fleet.cattle.io"]),
    ).run("-n", "shop", "-o", "json");
    expect([code, codesOf(json)]).toEqual([1, ["options-hash-mismatch web"]]);
    expect(json.unchecked).toContainEqual(expect.objectContaining({ what: "helmcharts", essential: false }));
  });

  test("preflight reads the live Bundles, and writes nothing", async () => {
    using proxy = new ApiProxy(cluster);
    const incoming = {
      ...shop.bundle,
      metadata: { ...shop.bundle.metadata, labels: { "fleet.cattle.io/repo-name": "repo" } },
    };
    const { json } = await run(["preflight", "-f", "-", "-o", "json"], {
      env: { KUBECONFIG: proxy.kubeconfig },
      stdin: JSON.stringify(incoming),
    });
    expect(json).toMatchObject({
      // The commit label is not lost: Fleet's job sets it anew.
      bundles: [{ verdict: "unchanged", labelsRemoved: [] }],
      deleted: ["blog"],
    });
    expect([json.deletions[0].releases.length, proxy.writes]).toEqual([2, []]);
  });
});
