// The parts of a kubeconfig that decide a connection. Unknown fields are dropped, as kubectl drops them.
import * as v from "valibot";

const text = v.nullish(v.string());
const flag = v.nullish(v.boolean());
const texts = v.nullish(v.array(v.string()));

const exec = v.object({
  apiVersion: text,
  command: text,
  args: texts,
  env: v.nullish(v.array(v.object({ name: v.string(), value: text }))),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: flag,
});

const cluster = v.object({
  server: text,
  "tls-server-name": text,
  "insecure-skip-tls-verify": flag,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "proxy-url": text,
  "disable-compression": flag,
  extensions: v.nullish(v.array(v.object({ name: text, extension: v.optional(v.unknown()) }))),
});

const user = v.object({
  token: text,
  tokenFile: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  username: text,
  password: text,
  as: text,
  "as-uid": text,
  "as-groups": texts,
  "as-user-extra": v.nullish(v.record(v.string(), v.array(v.string()))),
  "auth-provider": v.nullish(v.object({ name: text, config: v.nullish(v.record(v.string(), text)) })),
  exec: v.nullish(exec),
});

const context = v.object({ cluster: text, user: text, namespace: text });

const name = v.nullish(v.string(), "");

export const KUBECONFIG_SCHEMA = v.object({
  kind: v.nullish(v.picklist(["Config", ""])),
  "current-context": text,
  clusters: v.nullish(v.array(v.object({ name, cluster: v.nullish(cluster, {}) })), []),
  users: v.nullish(v.array(v.object({ name, user: v.nullish(user, {}) })), []),
  contexts: v.nullish(v.array(v.object({ name, context: v.nullish(context, {}) })), []),
});

export type KubeconfigFile = v.InferOutput<typeof KUBECONFIG_SCHEMA>;
export type KubeconfigCluster = v.InferOutput<typeof cluster>;
export type User = v.InferOutput<typeof user>;
export type Context = v.InferOutput<typeof context>;
export type ExecConfig = v.InferOutput<typeof exec>;
