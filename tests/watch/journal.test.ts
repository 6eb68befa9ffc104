import { beforeAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { operator, run } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { corrupt, estate, installFleet, stateOf, unrenderable } from "../support/fleet.ts";
import { base64, load, pathOf } from "../support/objects.ts";
import { tokenOf, untilAllowed } from "../support/rbac.ts";
import { eventually } from "../support/wait.ts";
import { startWatcher } from "../support/watcher.ts";

// The watcher of `manifests` keeps its journal in the cluster, since its Pod has no disk that lasts.
describeOnCluster("the journal in Secrets", (cluster) => {
  const journalsIn = async (namespace: string) =>
    (
      await cluster.call(
        "GET",
        `/api/v1/namespaces/${namespace}/secrets?fieldSelector=type%3Dfleetdoctor%2Fjournal`,
      )
    ).items;
  let kubeconfig: string;
  let flags: string[];

  beforeAll(async () => {
    await installFleet(cluster);
    const { items } = (await run(["manifests", "--role=heal", "--system=fleet", "--image=x", "-ojson"])).json;
    await load(cluster, items);
    await untilAllowed(cluster, "system:serviceaccount:fleetdoctor:fleetdoctor-heal", {
      verb: "create",
      resource: "secrets",
    });
    const token = await tokenOf(cluster, "fleetdoctor", "fleetdoctor-heal");
    kubeconfig = cluster.writeKubeconfig("watcher", { user: { token } });
    flags = items
      .at(-1)
      .spec.template.spec.containers[0].args.slice(2)
      .filter((arg) => !arg.startsWith("--metrics"));
  });

  /** A watcher that repairs the first deployment, and is then killed. */
  async function repairOnce({ bundle, deployments }, fault = () => corrupt(cluster, deployments[0])) {
    await fault();
    using watcher = startWatcher(kubeconfig, ...flags, "-n", bundle.metadata.namespace);
    return await eventually(
      () => watcher.log("repair").find(({ outcome }) => outcome === "healed"),
      "it is healed",
    );
  }

  test.concurrent("outlasts the watcher, beside the values, and is undone from another machine", async () => {
    const parts = estate("kept");
    await load(cluster, parts.objects());
    await repairOnce(parts);
    expect(await journalsIn("cluster-kept-c1")).toMatchObject([
      { metadata: { ownerReferences: [{ kind: "BundleDeployment", name: "web" }] } },
    ]);
    expect(await journalsIn("fleetdoctor")).toEqual([]);

    const user = operator(cluster.kubeconfig);
    expect((await user.run("undo", "-n", "kept", "--yes")).code).toBe(0);
    expect((await stateOf(cluster, parts.deployments[0])).live).toBe("replicas: 999");
    expect((await user.run("undo", "--list", "-n", "kept", "-ojson")).json.runs).toMatchObject([
      { undone: { extent: "wholly" } },
    ]);
  });

  test.concurrent.each([[4], [300_000], [480_000]])(
    "keeps three repairs with %d bytes of values beside a second watcher",
    async (bytes) => {
      const workspace = `twice-${bytes}`;
      const values = JSON.stringify({ blob: randomBytes(Math.ceil(bytes * 0.75)).toString("base64") });
      const parts = estate(workspace, { values });
      await load(cluster, parts.objects());
      using first = startWatcher(kubeconfig, ...flags, "-n", workspace);
      using second = startWatcher(kubeconfig, ...flags, "-n", workspace);
      await Promise.all([first.untilSynced(), second.untilSynced()]);
      for (let round = 1; round <= 3; round++) {
        await cluster.call("PATCH", pathOf(parts.secrets[0]), {
          data: { values: base64(`round: ${round}`) },
        });
        await eventually(
          async () => (await stateOf(cluster, parts.deployments[0])).isSound,
          "it is repaired",
        );
      }
      const user = operator(cluster.kubeconfig);
      const restores = async () =>
        (await user.run("undo", "--list", "-n", workspace, "-ojson")).json.runs.reduce(
          (sum, { repairs }) => sum + repairs,
          0,
        );
      await eventually(async () => (await restores()) === 3, "three repairs are listed");
    },
  );

  test.concurrent("undoes a run that repaired one object three times, back to before the last repair", async () => {
    const parts = estate("thrice");
    await load(cluster, parts.objects());
    {
      using watcher = startWatcher(kubeconfig, ...flags, "-n", "thrice");
      await watcher.untilSynced();
      for (let round = 1; round <= 3; round++) {
        await cluster.call("PATCH", pathOf(parts.secrets[0]), {
          data: { values: base64(`round: ${round}`) },
        });
        await eventually(
          () => watcher.log("repair").filter(({ outcome }) => outcome === "healed").length === round,
          "it is healed",
        );
      }
    }
    const { code, json } = await operator(cluster.kubeconfig).run("undo", "-n", "thrice", "--yes", "-ojson");
    expect([code, json.reverts.map(({ outcome }) => outcome)]).toEqual([
      0,
      ["reverted", "unchanged", "unchanged"],
    ]);
    expect((await stateOf(cluster, parts.deployments[0])).live).toBe("round: 3");
  });

  test.concurrent("lends its values to the next watcher", async () => {
    const parts = unrenderable("lent");
    await load(cluster, parts.objects());
    await repairOnce(parts);
    const lose = () => cluster.call("DELETE", pathOf(parts.secrets[0]));
    expect((await repairOnce(parts, lose)).source).toBe("journal");
  });

  test.concurrent("cannot send undo to another namespace", async () => {
    const parts = estate("victim");
    await load(cluster, parts.objects());
    await repairOnce(parts);
    const [{ type, data }] = await journalsIn("cluster-victim-c1");
    await load(cluster, [
      { apiVersion: "v1", kind: "Secret", metadata: { name: "copy", namespace: "other" }, type, data },
    ]);
    expect(await operator(cluster.kubeconfig).run("undo", "-n", "other", "--yes")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no repair in its namespace writes"),
    });
  });
});
