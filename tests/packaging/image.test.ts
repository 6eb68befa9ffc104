// Builds the image, and runs it as the Deployment of `manifests` would. It needs buildah, and root for its mounts.
import { expect, test } from "bun:test";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { ROOT } from "../../scripts/compile.ts";
import { writeRootfs } from "../../scripts/rootfs.ts";
import { operator, run, scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { corrupt, estate, installFleet, stateOf } from "../support/fleet.ts";
import { collectionPath, load } from "../support/objects.ts";
import { tokenOf, untilAllowed } from "../support/rbac.ts";
import { eventually, freePort } from "../support/wait.ts";

if (!Bun.which("buildah") || process.getuid?.() !== 0)
  test.todo("the image is tested only by root, with buildah");
else
  describeOnCluster("the image", (cluster) => {
    test("repairs as its own user, with a service account's files alone", async () => {
      const folder = scratchFolder();
      const [rootfs, account] = ["rootfs", "account"].map((name) => join(folder, name));
      const buildah = [
        "buildah",
        "--storage-driver=vfs",
        `--root=${folder}/storage`,
        `--runroot=${folder}/run`,
      ];
      await writeRootfs(rootfs);
      await $`${buildah} build --isolation=chroot -f ${ROOT}/scripts/Containerfile -t fleetdoctor ${rootfs}`.quiet();
      const container = (await $`${buildah} from --pull-never fleetdoctor`.text()).trim();
      const { Entrypoint, User } = (await $`${buildah} inspect ${container}`.json()).OCIv1.config;
      expect(User).toBe("65532:65532");

      const parts = estate("contained");
      await installFleet(cluster);
      await load(cluster, parts.objects());
      const { items } = (
        await run(["manifests", "--role=heal", "--image=fleetdoctor", "-n", "default", "-o", "json"])
      ).json;
      for (const object of items) await cluster.call("POST", collectionPath(object), object);
      await untilAllowed(cluster, "system:serviceaccount:default:fleetdoctor-heal", {
        verb: "list",
        resource: "secrets",
      });
      mkdirSync(account);
      writeFileSync(join(account, "token"), await tokenOf(cluster, "default", "fleetdoctor-heal"));
      cpSync(cluster.caFile, join(account, "ca.crt"));

      const [{ args }] = items.at(-1).spec.template.spec.containers;
      const port = freePort();
      const watcher = cluster.spawn("watcher", [
        ...[...buildah, "run", "--isolation=chroot"],

        "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
        `--env=KUBERNETES_SERVICE_PORT=${new URL(cluster.url).port}`,
        `--volume=${account}:/var/run/secrets/kubernetes.io/serviceaccount:ro`,

        ...[container, "--", ...Entrypoint, ...args, `--metrics-address=127.0.0.1:${port}`],
      ]);
      const log = () => readFileSync(join(cluster.folder, "watcher.log"), "utf8");
      await eventually(
        async () => watcher.exitCode !== null || (await fetch(`http://127.0.0.1:${port}/readyz`)).ok,
        "it is ready",
      );
      expect(log()).toContain('"synced"');
      await corrupt(cluster, parts.deployments[0]);
      await eventually(async () => (await stateOf(cluster, parts.deployments[0])).isSound, "it has repaired");
      expect((await operator(cluster.kubeconfig).run("undo", "--list", "-ojson")).json.runs).toHaveLength(1);
      watcher.kill("SIGTERM");
      await watcher.exited;
    });
  });
