import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Metadata } from "#kube/objects.ts";
import type { ControlPlane } from "./control-plane.ts";
import { eventually } from "./wait.ts";

type Addressable = { apiVersion: string; kind: string; metadata: Metadata; spec?: object; status?: object };

export const fixture = (path: string) => join(import.meta.dir, "../fixtures", path);

/** The objects of a recorded List. */
export const recording = (path: string) => JSON.parse(readFileSync(fixture(path), "utf8")).items;

export const jsonLines = (path: string) =>
  readFileSync(fixture(path), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

export const base64 = (text: string) => Buffer.from(text).toString("base64");
export const fromBase64 = (text = "") => Buffer.from(text, "base64").toString();

const pluralOf = (kind: string) => `${kind.toLowerCase().replace(/y$/, "ie")}s`;

export function collectionPath({ apiVersion, kind, metadata }: Addressable) {
  const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  const namespace = metadata?.namespace ? `/namespaces/${metadata.namespace}` : "";
  return `${root}${namespace}/${pluralOf(kind)}`;
}

export const pathOf = (object: Addressable) => `${collectionPath(object)}/${object.metadata.name}`;

/** Installs CRDs that accept any fields. */
export async function installCrds(
  cluster: ControlPlane,
  apiVersion: string,
  kinds: string[],
  scope = "Namespaced",
) {
  const [group, version] = apiVersion.split("/");
  for (const kind of kinds) {
    const plural = pluralOf(kind);
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    await cluster.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        scope,
        names: { kind, plural },
        versions: [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }],
      },
    });
  }
  for (const kind of kinds) {
    const path = `/apis/${apiVersion}/${pluralOf(kind)}?resourceVersion=0`;
    await eventually(async () => (await cluster.send("GET", path)).ok, `${kind} is served`);
  }
}

export async function ensureNamespace(cluster: ControlPlane, name: string) {
  await cluster.send("POST", "/api/v1/namespaces", { metadata: { name } });
}

/** Creates recorded objects with their status, pointing owner references at the new UIDs. */
export async function load(cluster: ControlPlane, objects: Addressable[]) {
  const newUids = new Map();
  const isOwned = (object: Addressable) => Number(Boolean(object.metadata.ownerReferences));
  for (const object of objects.toSorted((a, b) => isOwned(a) - isOwned(b))) {
    const { uid, resourceVersion, managedFields, deletionTimestamp, ...metadata } = structuredClone(
      object.metadata,
    );
    for (const owner of metadata.ownerReferences ?? []) owner.uid = newUids.get(owner.uid) ?? owner.uid;
    if (metadata.namespace) await ensureNamespace(cluster, metadata.namespace);
    const created = await cluster.call("POST", collectionPath(object), { ...object, metadata });
    newUids.set(uid, created.metadata.uid);
    if (object.status) await cluster.call("PATCH", `${pathOf(object)}/status`, { status: object.status });
    if (deletionTimestamp) await cluster.call("DELETE", pathOf(object));
  }
}

/** The current `resourceVersion` of each object, or null where it is absent: equal lists mean no write. */
export function versionsOf(cluster: ControlPlane, objects: Addressable[]) {
  return Promise.all(
    objects.map(async (object) => {
      const response = await cluster.send("GET", pathOf(object));
      return response.ok ? JSON.parse(await response.text()).metadata.resourceVersion : null;
    }),
  );
}
