import { beforeAll, expect, test } from "bun:test";
import fc from "fast-check";
import { Cluster } from "#engine/cluster.ts";
import { SECRET } from "#kube/objects.ts";
import { ACCEPT_PROTOBUF, SecretListSplitter } from "#kube/protobuf/list.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { testHost } from "../support/in-process.ts";
import { base64, ensureNamespace } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";

const asJson = (object: object) => JSON.parse(JSON.stringify(object));

describeOnCluster("Secrets as protobuf", (cluster) => {
  const PATH = "/api/v1/namespaces/few/secrets";
  let expected = [];
  let bytes: Buffer;

  async function list(kubeconfig: string, namespace: string) {
    using opened = await Cluster.connect({ kubeconfig }, testHost().host);
    return (await opened.client.list(SECRET, { namespace }, { reduce: asJson, consistent: true })).items;
  }

  function decode(pieces: Buffer[]) {
    const items = [];
    const splitter = new SecretListSplitter((secret) => items.push(asJson(secret)));
    for (const piece of pieces) splitter.push(piece);
    splitter.end();
    return items;
  }

  beforeAll(async () => {
    await ensureNamespace(cluster, "few");
    const metadata = {
      name: "rich",
      labels: { a: "", "example.com/b": "c" },
      annotations: { note: "\ufeffnaïve 😀" },
      finalizers: ["example.com/one", "example.com/two"],
      ownerReferences: [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid: "1", controller: false }],
    };
    const data = { empty: "", binary: "AP/+", ["__proto__"]: base64("x"), long: base64("y".repeat(300)) };
    await cluster.call("POST", PATH, { metadata, data, type: "example.com/rich" });
    await cluster.call("DELETE", `${PATH}/rich`);
    await cluster.call("POST", PATH, { metadata: { name: "bare" } });
    const unread = ["apiVersion", "fieldsType", "deletionGracePeriodSeconds"];
    const without = (object) =>
      Object.fromEntries(Object.entries(object).filter(([key]) => !unread.includes(key)));
    expected = (await cluster.call("GET", PATH)).items.map((secret) => ({
      ...secret,
      metadata: { ...without(secret.metadata), managedFields: secret.metadata.managedFields?.map(without) },
    }));
    bytes = Buffer.from(await (await cluster.send("GET", PATH, undefined, ACCEPT_PROTOBUF)).bytes());
  });

  test("are the objects that JSON gives", async () => {
    using proxy = new ApiProxy(cluster);
    const types = [];
    proxy.handle = async ({ fetch, response }) => {
      const answer = await fetch();
      types.push(answer.headers["content-type"]);
      answer.pipe(response.writeHead(200, answer.headers));
    };
    expect(await list(proxy.kubeconfig, "few")).toEqual(expected);
    expect(types.at(-1)).toBe("application/vnd.kubernetes.protobuf");
  });

  test("may come as JSON all the same", async () => {
    using proxy = new ApiProxy(cluster);
    proxy.handle = ({ headers, pass }) => Object.assign(headers, { accept: "application/json" }) && pass();
    expect(await list(proxy.kubeconfig, "few")).toEqual((await cluster.call("GET", PATH)).items);
  });

  test("keep the server's words when they are refused", async () => {
    const kubeconfig = cluster.writeKubeconfig("nobody", { user: { token: cluster.token, as: "nobody" } });
    expect(list(kubeconfig, "few")).rejects.toThrow('User "nobody" cannot list resource "secrets"');
  });

  test("are read page by page", async () => {
    await ensureNamespace(cluster, "many");
    for (let index = 0; index < 501; index++)
      await cluster.call("POST", "/api/v1/namespaces/many/secrets", { metadata: { name: `s${index}` } });
    expect(await list(cluster.kubeconfig, "many")).toHaveLength(501);
  });

  test("are the same wherever the chunks end", () => {
    const holds = (size: number) => {
      const starts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) => index * size);
      expect(decode(starts.map((start) => bytes.subarray(start, start + size)))).toEqual(expected);
    };
    fc.assert(fc.property(fc.integer({ min: 1, max: 300 }), holds), { seed: 1, examples: [[1]] });
  });

  test("never pass for a shorter list when they are cut", () => {
    // The envelope ends with two empty fields, of two bytes each.
    for (let length = 0; length < bytes.length - 4; length++)
      expect(() => decode([bytes.subarray(0, length)])).toThrow(SyntaxError);
  });
});
