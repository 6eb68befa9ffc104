import { afterAll, beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { corrupt, estate, installFleet, stateOf } from "../support/fleet.ts";
import { load } from "../support/objects.ts";
import { rancherBefore } from "../support/rancher.ts";
import { userWith } from "../support/rbac.ts";
import { kubeconfigOf, saved } from "../support/releases.ts";
import { eventually } from "../support/wait.ts";
import { startWatcher } from "../support/watcher.ts";

// The kubeconfig that Rancher gives out, against a stand-in that routes as Rancher does.
describeOnCluster("through Rancher's proxy", (cluster) => {
  const tokens = { "rancher-token": {}, member: { as: "member" }, scoped: { scope: "c-m-1" } };
  const parts = estate("fleet-default");
  let rancher: ReturnType<typeof rancherBefore>;
  const kubeconfigFor = (token?: string) => saved(kubeconfigOf({ local: rancher.context(token) }));

  beforeAll(async () => {
    rancher = rancherBefore({ local: cluster }, tokens);
    await installFleet(cluster);
    await load(cluster, parts.objects());
  });
  afterAll(() => rancher[Symbol.dispose]());

  test("the stand-in redirects a bare /api", async () => {
    const response = await fetch(`${rancher.context().cluster.server}/api`, {
      headers: { authorization: "Bearer rancher-token" },
      redirect: "manual",
      tls: { ca: Bun.file(cluster.caFile) },
    });
    expect([response.status, response.headers.get("location")]).toEqual([307, "/api/"]);
  });

  test.each([
    ["diagnose"],
    ["diagnose --contexts local"],
    ["status"],
    ["wait bundle/web"],
    ["inspect bundle/web"],
    ["hash"],
    ["render bundle/web"],
    ["snapshot"],
    ["manifests --workspace fleet-default"],
    ["undo --list"],
  ])("%s works", async (command) => {
    const result = await operator(kubeconfigFor()).run(...command.split(" "));
    expect(result).toMatchObject({ code: 0, stderr: "" });
  });

  test("preflight and completion work", async () => {
    const user = operator(kubeconfigFor());
    expect((await user.run("preflight", "-f", saved(parts.bundle), "-ojson")).json.bundles).toMatchObject([
      { verdict: "unchanged" },
    ]);
    expect((await user.run("__complete", "diagnose", "bundle/")).stdout).toContain("bundle/web");
  });

  test("heal, undo and the watcher work", async () => {
    const user = operator(kubeconfigFor());
    const isSound = async () => (await stateOf(cluster, parts.deployments[0])).isSound;
    await corrupt(cluster, parts.deployments[0]);
    expect([(await user.run("heal", "--yes")).code, await isSound()]).toEqual([0, true]);
    expect([(await user.run("undo", "--yes")).code, await isSound()]).toEqual([0, false]);
    using watcher = startWatcher(kubeconfigFor(), "--yes");
    await watcher.untilSynced();
    await eventually(isSound, "the watcher has repaired it");
  });

  test("a workspace's member is told what Rancher's roles lack", async () => {
    await userWith(cluster, "member", { "fleet-default": ["get", "list"] }, ["fleet.cattle.io"]);
    const { code, stdout } = await operator(kubeconfigFor("member")).run("-n", "fleet-default");
    expect([code, stdout.replace(/\s+/g, " ")]).toEqual([
      2,
      expect.stringMatching(
        /fleetworkspace-admin, grant no BundleDeployments and no Secrets.*--workspace fleet-default/,
      ),
    ]);
  });

  test("a token for another cluster is named as a cause of the 401", async () => {
    expect(await operator(kubeconfigFor("scoped")).run()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("No Scope"),
    });
  });
});
