import { expect, test } from "bun:test";
import { ConnectedCluster } from "#engine/cluster.ts";
import { SECRET } from "#kube/objects.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { testHost } from "../support/in-process.ts";
import { base64, ensureNamespace } from "../support/objects.ts";

describeOnCluster("a list", (cluster) => {
  async function list(kubeconfig: string, namespace: string) {
    using opened = await ConnectedCluster.connect({ kubeconfig }, testHost().host);
    const options = { reduce: (object) => object, consistent: true };
    return (await opened.client.list(SECRET, { namespace, isBulk: true }, options)).items;
  }

  test("keeps the server's words when it is refused", async () => {
    const kubeconfig = cluster.writeKubeconfig("nobody", { user: { token: cluster.token, as: "nobody" } });
    await expect(list(kubeconfig, "many")).rejects.toThrow('User "nobody" cannot list resource "secrets"');
  });

  test("is read page by page, and gives the objects that the server has", async () => {
    const path = "/api/v1/namespaces/many/secrets";
    const annotations = { note: '\ufeffnaïve 😀 },{"metadata":{' };
    const data = { empty: "", binary: "AP/+", long: base64("y".repeat(3000)) };
    await ensureNamespace(cluster, "many");
    for (let index = 0; index < 501; index++)
      await cluster.call("POST", path, { metadata: { name: `s${index}`, annotations }, data });
    const items = await list(cluster.kubeconfig, "many");
    expect(items).toHaveLength(501);
    expect(items).toEqual((await cluster.call("GET", path)).items);
  });
});
