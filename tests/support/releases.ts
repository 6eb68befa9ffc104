// Helm's release records, and the kubeconfigs that lead to them.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { scratchFolder } from "./binary.ts";
import type { ControlPlane } from "./control-plane.ts";
import { base64, fromBase64 } from "./objects.ts";

export const packed = (body: unknown) => base64(gzipSync(JSON.stringify(body)).toString("base64"));
export const unpacked = ({ data }: { data: { release: string } }) =>
  JSON.parse(gunzipSync(Buffer.from(fromBase64(data.release), "base64")).toString());

/** A revision as Fleet's agent installs it. `values` is JSON text. */
export function recordOf(
  name: string,
  values: string,
  { revision = 1, status = "deployed", namespace = "apps", ...more }: Record<string, unknown> = {},
) {
  const annotations = { "fleet.cattle.io/bundle-id": name, "fleet.cattle.io/commit": "c0ffee00" };
  const body = {
    name,
    info: { status, description: "Install complete" },
    chart: { metadata: { name, version: "1.0.0", annotations } },
    config: values ? JSON.parse(values) : undefined,
    ...more,
  };
  return {
    apiVersion: "v1",
    kind: "Secret",
    type: "helm.sh/release.v1",
    metadata: {
      name: `sh.helm.release.v1.${name}.v${revision}`,
      namespace: `${namespace}`,
      labels: { owner: "helm", name, status: `${status}`, version: `${revision}` },
    },
    data: { release: packed(body) },
  };
}

export function saved(contents: unknown, name = "file.json") {
  const path = join(scratchFolder(), name);
  writeFileSync(path, JSON.stringify(contents));
  return path;
}

export const downstreamFile = (items: unknown[]) =>
  `--downstream-file=edge-1=${saved({ apiVersion: "v1", kind: "List", items })}`;

type Context = { on: ControlPlane; cluster?: object; user?: object };

/** A kubeconfig with these contexts. The first is the current one. */
export function kubeconfigOf(contexts: Record<string, Context>) {
  const entries = Object.entries(contexts);
  const ca = ({ caFile }: ControlPlane) => readFileSync(caFile).toString("base64");
  return {
    apiVersion: "v1",
    kind: "Config",
    "current-context": entries[0]?.[0],
    clusters: entries.map(([name, { on, cluster }]) => ({
      name,
      cluster: { server: on.url, "certificate-authority-data": ca(on), ...cluster },
    })),
    users: entries.map(([name, { on, user }]) => ({ name, user: user ?? { token: on.token } })),
    contexts: entries.map(([name]) => ({ name, context: { cluster: name, user: name } })),
  };
}

export const uidOf = async (cluster: ControlPlane) =>
  (await cluster.call("GET", "/api/v1/namespaces/kube-system")).metadata.uid;

/** Accepts connections, and never answers. */
export function silentServer() {
  const listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  return { server: `https://127.0.0.1:${listener.port}`, [Symbol.dispose]: () => listener.stop(true) };
}
