// Chooses one cluster and one user, by the rules of client-go's tools/clientcmd/client_config.go.

import { existsSync } from "node:fs";
import { isIPv6 } from "node:net";
import { join } from "node:path";
import type { Env } from "#host.ts";
import { UserError } from "#support/errors.ts";
import { quoted } from "./files.ts";
import type { Kubeconfig } from "./kubeconfig.ts";
import type { ConfigOverrides } from "./overrides.ts";
import type { KubeconfigCluster, User } from "./schema.ts";

export type Target = { context?: string; namespace?: string | null; cluster: KubeconfigCluster; user: User };

/** The Pod's own service account, if this is a Pod that has one. */
export function podTarget(env: Env, folder: string): Target | undefined {
  const { KUBERNETES_SERVICE_HOST: address, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, ca] = [join(folder, "token"), join(folder, "ca.crt")];
  if (!address || !port || !existsSync(tokenFile)) return undefined;
  const server = `https://${isIPv6(address) ? `[${address}]` : address}:${port}`;
  return { cluster: { server, "certificate-authority": ca }, user: { tokenFile } };
}

export function chooseTarget(config: Kubeconfig, overrides: ConfigOverrides, pod?: Target): Target {
  const configured = configuredTarget(config, overrides);
  if (configured.cluster.server || overrides.server) return withOverrides(configured, overrides);
  if (pod) return withOverrides(overrides.token ? { ...pod, user: {} } : pod, overrides);
  if (config.contexts.size > 0 && !configured.context) {
    throw new UserError("the kubeconfig has no current-context; choose one with --context");
  }
  throw new UserError(
    `no cluster is configured in ${config.paths.map(quoted).join(", ") || "KUBECONFIG"}; ` +
      "set KUBECONFIG, or pass --kubeconfig or --server",
  );
}

function configuredTarget(config: Kubeconfig, overrides: ConfigOverrides): Target {
  const contextName = overrides.context || config.currentContext;
  // kubectl overlooks a dangling current-context when flags name the server.
  const mayDangle = !overrides.context && Boolean(overrides.server || overrides.cluster);
  const context = mayDangle
    ? config.contexts.get(contextName ?? "")
    : lookUp(config.contexts, "context", contextName);
  const clusterName = overrides.cluster || context?.cluster;
  const cluster =
    lookUp(config.clusters, "cluster", overrides.cluster) ?? config.clusters.get(clusterName ?? "");
  if (clusterName && !cluster?.server && !overrides.server) {
    throw new UserError(`the kubeconfig gives no server for cluster ${quoted(clusterName)}`);
  }
  const user = lookUp(config.users, "user", overrides.user) ?? config.users.get(context?.user ?? "");
  return {
    context: context && contextName,
    namespace: context?.namespace,
    cluster: cluster ?? {},
    user: user ?? {},
  };
}

function lookUp<T>(entries: Map<string, T>, kind: string, name: string | undefined): T | undefined {
  if (!name) return undefined;
  if (!entries.has(name)) throw new UserError(`the kubeconfig has no ${kind} named ${quoted(name)}`);
  return entries.get(name);
}

function withOverrides({ cluster, user, ...names }: Target, overrides: ConfigOverrides): Target {
  return { ...names, cluster: overriddenCluster(cluster, overrides), user: overriddenUser(user, overrides) };
}

function overriddenCluster(configured: KubeconfigCluster, overrides: ConfigOverrides): KubeconfigCluster {
  const cluster = { ...configured, server: overrides.server || configured.server };
  if (overrides.server || overrides["tls-server-name"])
    cluster["tls-server-name"] = overrides["tls-server-name"];
  if (overrides["certificate-authority"] || overrides["insecure-skip-tls-verify"]) {
    cluster["certificate-authority"] = overrides["certificate-authority"];
    cluster["certificate-authority-data"] = undefined;
    cluster["insecure-skip-tls-verify"] = overrides["insecure-skip-tls-verify"];
  }
  cluster["disable-compression"] ||= overrides["disable-compression"];
  return cluster;
}

function overriddenUser(configured: User, overrides: ConfigOverrides): User {
  const user = { ...configured };
  for (const field of ["token", "username", "password", "as", "as-uid"] as const) {
    user[field] = overrides[field] || user[field];
  }
  for (const field of ["client-certificate", "client-key"] as const) {
    if (overrides[field]) Object.assign(user, { [field]: overrides[field], [`${field}-data`]: undefined });
  }
  if (overrides["as-group"]?.length) user["as-groups"] = overrides["as-group"];
  user["as-user-extra"] = { ...user["as-user-extra"], ...parseExtras(overrides["as-user-extra"] ?? []) };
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
