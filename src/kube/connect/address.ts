import { UserError } from "#support/errors.ts";

/** Go's tools take an address without a scheme to be plain HTTP. */
export function parseAddress(address: string): URL | null {
  return URL.parse(address.includes("://") ? address : `http://${address}`);
}

/** Messages leave the address out, since it may hold a password. */
export function serverUrl(address: string): URL {
  const url = parseAddress(address);
  if (!url || !["https:", "http:"].includes(url.protocol)) {
    throw new UserError("the server's address is not an https:// or http:// URL");
  }
  if (url.username || url.password) {
    throw new UserError("the server's address holds a login; give it as username and password instead");
  }
  return url;
}

/** The host's name or IP address, without the brackets of IPv6. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}
