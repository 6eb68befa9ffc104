import { expect, test } from "bun:test";
import { describeOnCluster } from "../support/cluster.ts";
import { estate, installFleet, stateOf } from "../support/fleet.ts";
import { load, pathOf } from "../support/objects.ts";
import { eventually } from "../support/wait.ts";
import { startWatcher } from "../support/watcher.ts";

for (const restartsServer of [true, false]) {
  describeOnCluster(
    `etcd is restored, ${restartsServer ? "with" : "without"} a restart of the API server`,
    (cluster) => {
      test("the watcher is ready only while it can watch, and restores a Secret that is deleted afterwards", async () => {
        const { deployments, secrets, bundle, objects } = estate("restored");
        await installFleet(cluster);
        await load(cluster, objects());
        const restore = await cluster.backUpEtcd();
        using watcher = startWatcher(cluster.kubeconfig, "--yes");
        await watcher.untilSynced();
        for (let write = 0; write < 200; write++)
          for (const object of [bundle, secrets[0]])
            await cluster.call("PATCH", pathOf(object), { metadata: { annotations: { write: `${write}` } } });
        const contact = async () =>
          Number(
            /last_contact_timestamp_seconds\{resource="secrets"\} (\S+)/.exec(await watcher.metrics())[1],
          );
        const before = await contact();

        if (restartsServer) await cluster.killApiServer();
        await restore();
        if (restartsServer) await cluster.startApiServer();
        await eventually(async () => (await cluster.send("DELETE", pathOf(secrets[0]))).ok, "it is deleted");

        if (!restartsServer) {
          await eventually(async () => !(await watcher.get("/readyz")).ok, "it is not ready");
          await eventually(() => watcher.output.stderr.includes("restart the API server"), "it says why");
          expect(await contact()).toBeLessThan(before + 10);
          await cluster.killApiServer();
          await cluster.startApiServer();
        }
        await eventually(
          async () => (await stateOf(cluster, deployments[0])).isSound,
          "the Secret is back",
          100_000,
        );
        expect(watcher.log("found")).toMatchObject([{ code: "options-secret-missing" }]);
        await eventually(async () => (await watcher.get("/readyz")).ok, "it is ready again");
        expect(await contact()).toBeGreaterThan(before);
      }, 240_000);
    },
  );
}
