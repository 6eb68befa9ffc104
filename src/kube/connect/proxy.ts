// Chooses a proxy as Go does (golang.org/x/net/http/httpproxy). The npm packages for this follow curl
// instead: they obey ALL_PROXY, proxy loopback, or know no CIDR ranges.
import { BlockList, isIP } from "node:net";
import type { Env } from "#host.ts";
import { UserError } from "#support/errors.ts";
import { hostOf, parseAddress } from "./address.ts";

const NEVER_PROXIED: string[] = ["127.0.0.0/8", "::1"];
const SCHEMES: string[] = ["http:", "https:", "socks5:", "socks5h:"];

export function proxyFor(server: URL, proxyUrl: string | null | undefined, env: Env): string | undefined {
  if (proxyUrl) return checked(URL.parse(proxyUrl), "the kubeconfig's proxy-url");
  const variable = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const address = env[variable] || env[variable.toLowerCase()];
  if (!address || isExempt(server, env.NO_PROXY || env.no_proxy || "")) return undefined;
  return checked(parseAddress(address), variable);
}

function checked(url: URL | null, setting: string): string {
  if (!url?.hostname || !SCHEMES.includes(url.protocol)) {
    throw new UserError(`${setting} is not an http://, https:// or socks5:// URL`);
  }
  // Go lets the proxy resolve the server's name, which the SOCKS library calls socks5h.
  return url.href.replace(/^socks5:/, "socks5h:");
}

function isExempt(server: URL, noProxy: string): boolean {
  const host = hostOf(server);
  const port = server.port || (server.protocol === "https:" ? "443" : "80");
  const rules = [...NEVER_PROXIED, ...noProxy.split(",").map((rule) => rule.trim().toLowerCase())];
  return host === "localhost" || rules.some((rule) => rule === "*" || matches(rule, host, port));
}

function matches(rule: string, host: string, port: string): boolean {
  const [, pattern = rule, rulePort] = /^\[(.*)\]:(\d*)$/.exec(rule) ?? /^([^:]*):(\d*)$/.exec(rule) ?? [];
  if (!pattern || (rulePort && rulePort !== port)) return false;
  if (isIP(host)) return isInRange(host, pattern);
  const domain = pattern.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

/** `range` is an address, or an address and a prefix length. Anything else matches nothing. */
function isInRange(address: string, range: string): boolean {
  const [, network = "", prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const [group, bits] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (isIP(network) !== isIP(address) || Number(prefix) > bits) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(prefix ?? bits), group);
  return list.check(address, group);
}
