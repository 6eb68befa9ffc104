import { beforeAll, expect, test } from "bun:test";
import { operator, run } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import type { ControlPlane } from "../support/control-plane.ts";
import { estate, installFleet, stateOf } from "../support/fleet.ts";
import { load, versionsOf } from "../support/objects.ts";
import { tokenOf, untilAllowed } from "../support/rbac.ts";

/** A user with the role that `manifests` prints, and a Bundle that needs what `damage` makes it need. */
async function scene(
  cluster: ControlPlane,
  name: string,
  { keepsRule = (_rule) => true, damage = (parts) => parts.secrets.pop() } = {},
) {
  const { items } = (await run(["manifests", "--role=heal", "-n", name, "-ojson"])).json;
  const role = items.find(({ kind }) => kind === "ClusterRole");
  role.rules = role.rules.filter(keepsRule);
  const parts = estate(name);
  damage(parts);
  await load(cluster, [...items, ...parts.objects()]);
  await untilAllowed(cluster, `system:serviceaccount:${name}:fleetdoctor-heal`, {
    verb: "create",
    resource: "secrets",
  });
  const user = { token: await tokenOf(cluster, name, "fleetdoctor-heal") };
  const before = await versionsOf(cluster, parts.objects());
  const { code, stderr } = await operator(cluster.writeKubeconfig(name, { user })).run(
    "heal",
    "-n",
    name,
    "--yes",
  );
  const isUntouched = Bun.deepEquals(before, await versionsOf(cluster, parts.objects()));
  return { code, stderr, isUntouched, isSound: (await stateOf(cluster, parts.deployments[0])).isSound };
}

const withoutFinalizers = { keepsRule: ({ resources }) => !resources[0].endsWith("/finalizers") };

describeOnCluster(
  "under OwnerReferencesPermissionEnforcement",
  (cluster) => {
    beforeAll(() => installFleet(cluster));

    test.concurrent("the printed role can create a Secret", async () => {
      expect(await scene(cluster, "whole")).toMatchObject({ code: 0, isSound: true });
    });

    test.concurrent("a role without the owner's finalizers is refused before the first write", async () => {
      const stderr = expect.stringContaining("you may not update bundledeployments/finalizers");
      expect(await scene(cluster, "older", withoutFinalizers)).toMatchObject({
        code: 2,
        stderr,
        isUntouched: true,
      });
    });

    test.concurrent("so is a change of owner without the right to delete", async () => {
      const damage = ({ secrets }) =>
        Object.assign(secrets[0].metadata.ownerReferences[0], { uid: "earlier" });
      const stderr = expect.stringContaining("you may not delete secrets");
      expect(await scene(cluster, "reown", { damage })).toMatchObject({ code: 2, stderr, isUntouched: true });
    });
  },
  ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"],
);

describeOnCluster("without that admission plugin", (cluster) => {
  test("a role without the owner's finalizers is enough", async () => {
    await installFleet(cluster);
    expect(await scene(cluster, "older", withoutFinalizers)).toMatchObject({ code: 0, isSound: true });
  });
});
