// Go's net/url. JavaScript's `URL` will not do: it normalises, and knows no relative references.
import { isIPv6 } from "node:net";
import { cannotTell, fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { type Bytes, hex } from "./strings.ts";

export type Url = Record<"scheme" | "opaque" | "userinfo" | "host" | "path" | "query" | "fragment", Bytes>;

/** What must be escaped in each part of a URL. */
const RESERVED = {
  query: /[^\w.~-]/g,
  userinfo: /[^\w.~$&+,;=-]/g,
  host: /[^\w.~!$&'()*+,;=:[\]<>"-]/g,
  path: /[^\w.~$&+,/:;=@-]/g,
  fragment: /[^\w.~$&+,/:;=?@!()*-]/g,
} as const;

const PARTS =
  /^(?:(?<scheme>[a-zA-Z][a-zA-Z\d+.-]*):)?(?<rest>[^?#]*)(?:\?(?<query>[^#]*))?(?:#(?<fragment>.*))?$/s;

export function escapeUrl(text: Bytes, part: keyof typeof RESERVED): Bytes {
  spend(text.length / 4);
  return text.replace(RESERVED[part], (byte) => `%${hex(byte.charCodeAt(0), 2).toUpperCase()}`);
}

function unescapeUrl(text: Bytes): Bytes {
  return text.replace(/%([\da-f]{2})?/gi, (_, digits?: string) =>
    digits ? String.fromCharCode(Number(`0x${digits}`)) : fail("invalid URL escape"),
  );
}

export function parseUrl(text: Bytes): Url {
  if (/^[^#]*[^ -~\x80-\xff]/.test(text)) fail("invalid control character in URL");
  const { scheme = "", rest = "", query = "", fragment = "" } = PARTS.exec(text)?.groups ?? {};
  const url = {
    scheme: scheme.toLowerCase(),
    opaque: "",
    userinfo: "",
    host: "",
    path: "",
    query,
    fragment: unescapeUrl(fragment),
  };
  if (scheme && !rest.startsWith("/")) return { ...url, opaque: rest };
  if (/^[^/]*:/.test(rest)) fail("first path segment in URL cannot contain colon");
  if (!rest.startsWith("//") || (!scheme && rest.startsWith("///")))
    return { ...url, path: unescapeUrl(rest) };
  const [, userinfo = "", host = "", path = ""] = /^\/\/(?:([^/]*)@)?([^/]*)(.*)$/s.exec(rest) ?? [];
  return { ...url, userinfo: normalizeUserinfo(userinfo), host: checkedHost(host), path: unescapeUrl(path) };
}

function checkedHost(host: Bytes): Bytes {
  const [, address] = /^\[([\da-fA-F:.]+)\](?::\d*)?$/.exec(host) ?? [];
  if (address && isIPv6(address)) return host;
  if (/[[%]|:.*:/.test(host)) cannotTell("it parses a URL with a host that releases of Go read differently");
  if (/:\d*\D/.test(host)) fail("invalid port after host");
  return /[ \\^`{|}]/.test(host) ? fail("invalid character in host name") : host;
}

export function normalizeUserinfo(userinfo: Bytes): Bytes {
  if (/[^\w.:~!$&'()*+,;=%@-]/.test(userinfo)) fail("invalid userinfo");
  const [name = "", ...password] = userinfo.split(":");
  const parts = password.length > 0 ? [name, password.join(":")] : [name];
  return parts.map((part) => escapeUrl(unescapeUrl(part), "userinfo")).join(":");
}

export function hostnameOf({ host }: Url): Bytes {
  return host.replace(/:\d*$/, "").replace(/^\[(.*)\]$/, "$1");
}

export function formatUrl(url: Url): Bytes {
  const { scheme, opaque, query, fragment } = url;
  return [
    scheme && `${scheme}:`,
    opaque || formatHierarchy(url),
    query && `?${query}`,
    fragment && `#${escapeUrl(fragment, "fragment")}`,
  ].join("");
}

function formatHierarchy({ scheme, userinfo, host, path }: Url): Bytes {
  const escaped = path === "*" ? path : escapeUrl(path, "path");
  if (!scheme && !host && !userinfo) return /^[^/]*:/.test(escaped) ? `./${escaped}` : escaped;
  if (!host && !path && !userinfo) return "";
  const slash = host && /^[^/]/.test(escaped) ? "/" : "";
  return `//${userinfo && `${userinfo}@`}${escapeUrl(host, "host")}${slash}${escaped}`;
}
