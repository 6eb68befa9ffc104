import type { RequestOptions } from "node:https";
import type { Host } from "#host.ts";
import type { Connection } from "../connection.ts";
import { serverUrl } from "./address.ts";
import { AgentPool } from "./agents.ts";
import { ANONYMOUS, credentialSource } from "./credentials.ts";
import { loadKubeconfig } from "./kubeconfig.ts";
import { Login } from "./login.ts";
import type { ConfigOverrides } from "./overrides.ts";
import { chooseTarget, podTarget, type Target } from "./target.ts";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The server and user that kubectl would choose. Sends nothing and runs no plugin until the first request. */
export function connect(
  overrides: ConfigOverrides,
  host: Host,
  serviceAccountFolder: string = SERVICE_ACCOUNT,
): Connection {
  const target = chooseTarget(
    loadKubeconfig(overrides, host),
    overrides,
    podTarget(host.env, serviceAccountFolder),
  );
  return connectTo(target, host, overrides.timeoutMs);
}

export function connectTo(target: Target, host: Host, timeoutMs: number = 0): Connection {
  const server = serverUrl(target.cluster.server ?? "");
  const agents = new AgentPool(server, target, host.env);
  // No credential travels unencrypted.
  const source = server.protocol === "https:" ? credentialSource(target, host) : ANONYMOUS;
  const login = new Login(source, agents, host.clock);
  return {
    server: server.origin + server.pathname.replace(/\/+$/, ""),
    context: target.context,
    namespace: target.namespace || undefined,
    timeoutMs,
    deadline: host.deadline,
    compresses: !target.cluster["disable-compression"],
    requestOptions: (): Promise<RequestOptions> => login.options(),
    refused: (options: RequestOptions): boolean => login.refused(options),
    close: (): void => agents.close(),
  };
}

/** For shell completion. Throws, as `connect` does, if a kubeconfig is malformed. */
export function contextNames(overrides: ConfigOverrides, host: Host): string[] {
  return [...loadKubeconfig(overrides, host).contexts.keys()].sort();
}
