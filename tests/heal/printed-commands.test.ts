import { expect, test } from "bun:test";
import { commandsIn, operator, shellOf } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { base64, installCrds, load, pathOf, recording } from "../support/objects.ts";
import { saved } from "../support/releases.ts";

// The printed commands whose controllers are not run here: each must at least do on a real server what it says.
describeOnCluster("a printed command", (cluster) => {
  const user = operator(cluster.kubeconfig);
  const findingsOf = async (...args: string[]) => (await user.run(...args, "-ojson")).json.findings;

  test("removes the keys that linger, and the writer's next apply works", async () => {
    const apply = (stringData: object) => {
      const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData };
      return shellOf(user, `kubectl apply -f ${saved(secret)}`).quiet();
    };
    await apply({ user: "a", colour: "green" });
    await apply({ user: "a" });
    await shellOf(user, commandsIn((await findingsOf("--all-secrets"))[0].next)[0]).quiet();
    await apply({ user: "b" });
    expect((await cluster.call("GET", "/api/v1/namespaces/default/secrets/login")).data).toEqual({
      user: base64("b"),
    });
  });

  test("starts Cozystack's controller", async () => {
    const items = recording("cozystack/v0.41.11/stale-hash.json");
    const controller = items.find(({ metadata }) => metadata.name === "cozystack-controller");
    controller.spec.replicas = 0;
    await installCrds(
      cluster,
      "cozystack.io/v1alpha1",
      [items.find(({ kind }) => kind.endsWith("Definition")).kind],
      "Cluster",
    );
    await load(cluster, items);
    await shellOf(user, commandsIn((await findingsOf("cozystack"))[0].next)[0]).quiet();
    expect((await cluster.call("GET", pathOf(controller))).spec.replicas).toBe(1);
  });
});
