import type { RequestOptions } from "node:https";
import type { ConnectionFlags } from "#cli/connection-options.ts";
import type { Host } from "#host.ts";
import { parseDuration } from "#support/duration.ts";
import type { Connection } from "../connection.ts";
import { serverUrl } from "./address.ts";
import { AgentPool } from "./agents.ts";
import { ANONYMOUS, credentialSource } from "./credentials.ts";
import { loadKubeconfig } from "./kubeconfig.ts";
import { Login } from "./login.ts";
import { chooseTarget, podTarget } from "./target.ts";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The server and user that kubectl would choose. Sends nothing and runs no plugin until the first request. */
export function connect(
  flags: ConnectionFlags,
  host: Host,
  serviceAccountFolder: string = SERVICE_ACCOUNT,
): Connection {
  const timeoutMs = parseDuration(flags["request-timeout"] || "0", "--request-timeout");
  const target = chooseTarget(loadKubeconfig(flags, host), flags, podTarget(host.env, serviceAccountFolder));
  const server = serverUrl(target.cluster.server ?? "");
  const agents = new AgentPool(server, target, host.env);
  // No credential travels unencrypted.
  const source = server.protocol === "https:" ? credentialSource(target, host) : ANONYMOUS;
  const login = new Login(source, agents, host.clock);
  return {
    server: server.origin + server.pathname.replace(/\/+$/, ""),
    context: target.context,
    timeoutMs,
    compresses: !target.cluster["disable-compression"],
    requestOptions: (): Promise<RequestOptions> => login.options(),
    refused: (options: RequestOptions): boolean => login.refused(options),
    close: (): void => agents.close(),
  };
}

/** For shell completion. Throws, as `connect` does, if a kubeconfig is malformed. */
export function contextNames(flags: ConnectionFlags, host: Host): string[] {
  return [...loadKubeconfig(flags, host).contexts.keys()].sort();
}
