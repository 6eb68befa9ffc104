// Chooses one cluster and one user, by the rules of client-go's tools/clientcmd/client_config.go.
import { existsSync } from "node:fs";
import { isIPv6 } from "node:net";
import { join } from "node:path";
import type { ConnectionFlags } from "#cli/connection-options.ts";
import type { Env } from "#host.ts";
import { UserError } from "#support/errors.ts";
import { quoted } from "./files.ts";
import type { Kubeconfig } from "./kubeconfig.ts";
import type { Cluster, User } from "./schema.ts";

export type Target = { context?: string; cluster: Cluster; user: User };

/** The Pod's own service account, if this is a Pod that has one. */
export function podTarget(env: Env, folder: string): Target | undefined {
  const { KUBERNETES_SERVICE_HOST: address, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, ca] = [join(folder, "token"), join(folder, "ca.crt")];
  if (!address || !port || !existsSync(tokenFile)) return undefined;
  const server = `https://${isIPv6(address) ? `[${address}]` : address}:${port}`;
  return { cluster: { server, "certificate-authority": ca }, user: { tokenFile } };
}

export function chooseTarget(config: Kubeconfig, flags: ConnectionFlags, pod?: Target): Target {
  const configured = configuredTarget(config, flags);
  if (configured.cluster.server || flags.server) return withFlags(configured, flags);
  if (pod) return withFlags(flags.token ? { ...pod, user: {} } : pod, flags);
  if (config.contexts.size > 0 && !configured.context) {
    throw new UserError("the kubeconfig has no current-context; choose one with --context");
  }
  throw new UserError(
    `no cluster is configured in ${config.paths.map(quoted).join(", ") || "KUBECONFIG"}; ` +
      "set KUBECONFIG, or pass --kubeconfig or --server",
  );
}

function configuredTarget(config: Kubeconfig, flags: ConnectionFlags): Target {
  const contextName = flags.context || config.currentContext;
  // kubectl overlooks a dangling current-context when flags name the server.
  const mayDangle = !flags.context && Boolean(flags.server || flags.cluster);
  const context = mayDangle
    ? config.contexts.get(contextName ?? "")
    : lookUp(config.contexts, "context", contextName);
  const clusterName = flags.cluster || context?.cluster;
  const cluster = lookUp(config.clusters, "cluster", flags.cluster) ?? config.clusters.get(clusterName ?? "");
  if (clusterName && !cluster?.server && !flags.server) {
    throw new UserError(`the kubeconfig gives no server for cluster ${quoted(clusterName)}`);
  }
  const user = lookUp(config.users, "user", flags.user) ?? config.users.get(context?.user ?? "");
  return { context: context && contextName, cluster: cluster ?? {}, user: user ?? {} };
}

function lookUp<T>(entries: Map<string, T>, kind: string, name: string | undefined): T | undefined {
  if (!name) return undefined;
  if (!entries.has(name)) throw new UserError(`the kubeconfig has no ${kind} named ${quoted(name)}`);
  return entries.get(name);
}

function withFlags({ context, cluster, user }: Target, flags: ConnectionFlags): Target {
  return { context, cluster: clusterWithFlags(cluster, flags), user: userWithFlags(user, flags) };
}

function clusterWithFlags(configured: Cluster, flags: ConnectionFlags): Cluster {
  const cluster = { ...configured, server: flags.server || configured.server };
  if (flags.server || flags["tls-server-name"]) cluster["tls-server-name"] = flags["tls-server-name"];
  if (flags["certificate-authority"] || flags["insecure-skip-tls-verify"]) {
    cluster["certificate-authority"] = flags["certificate-authority"];
    cluster["certificate-authority-data"] = undefined;
    cluster["insecure-skip-tls-verify"] = flags["insecure-skip-tls-verify"];
  }
  cluster["disable-compression"] ||= flags["disable-compression"];
  return cluster;
}

function userWithFlags(configured: User, flags: ConnectionFlags): User {
  const user = { ...configured };
  for (const field of ["token", "username", "password", "as", "as-uid"] as const) {
    user[field] = flags[field] || user[field];
  }
  for (const field of ["client-certificate", "client-key"] as const) {
    if (flags[field]) Object.assign(user, { [field]: flags[field], [`${field}-data`]: undefined });
  }
  if (flags["as-group"]?.length) user["as-groups"] = flags["as-group"];
  user["as-user-extra"] = { ...user["as-user-extra"], ...parseExtras(flags["as-user-extra"] ?? []) };
  return user;
}

function parseExtras(pairs: string[]): Record<string, string[]> {
  const extras = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw new UserError(`--as-user-extra: write KEY=VALUE, not ${quoted(pair)}`);
    extras.set(key, [...(extras.get(key) ?? []), value]);
  }
  return Object.fromEntries(extras);
}
