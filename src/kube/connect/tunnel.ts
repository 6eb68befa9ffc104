// Adapts hpagent, which is client-node's agent for an HTTP proxy, to work where Go's does.
import type { Agent, RequestOptions } from "node:https";
import { isIP, isIPv6 } from "node:net";
import { hostOf } from "./address.ts";

/** Returns a function that gives up the tunnels still being opened, which `agent.destroy()` overlooks. */
export function adaptTunnel(agent: Agent, proxy: URL, tls: RequestOptions): () => void {
  const { protocol, port, username, password } = proxy;
  const hostname = hostOf(proxy);
  // Go checks an https:// proxy by the cluster's CA too.
  const toProxy = { hostname, ca: tls.ca, rejectUnauthorized: tls.rejectUnauthorized ?? true };
  // hpagent sends this name as SNI, where an IP address is forbidden.
  Object.assign(agent, {
    proxy: { protocol, port, username, password, hostname: isIP(hostname) ? "" : hostname },
  });

  const opening = new Set<AbortController>();
  const open = agent.createConnection.bind(agent);
  agent.createConnection = (options, done): ReturnType<typeof open> => {
    const attempt = new AbortController();
    opening.add(attempt);
    Object.assign(agent, { proxyRequestOptions: { ...toProxy, signal: attempt.signal } });
    const host = isIPv6(options.host ?? "") ? `[${options.host}]` : options.host;
    return open({ ...options, host }, (error, socket) => {
      opening.delete(attempt);
      done?.(error && new Error(`the proxy at ${proxy.host} failed: ${error.message}`), socket);
    });
  };
  return (): void => {
    for (const attempt of opening) attempt.abort();
  };
}
