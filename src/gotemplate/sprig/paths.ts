import { posix } from "node:path";
import { cannotTell, fail } from "../errors.ts";
import type { Bytes } from "../go/strings.ts";
import { formatUrl, hostnameOf, normalizeUserinfo, parseUrl } from "../go/url.ts";
import { spend } from "../limits.ts";
import { type Functions, func, MAP } from "../signature.ts";
import { Dict } from "../values.ts";

const base = func(["string"], (path) => (path ? posix.basename(path) || "/" : "."));
const dir = func(["string"], (path) => cleanPath(path.slice(0, path.lastIndexOf("/") + 1)));
const clean = func(["string"], cleanPath);
const ext = func(["string"], (path) =>
  path.lastIndexOf(".") > path.lastIndexOf("/") ? path.slice(path.lastIndexOf(".")) : "",
);
const isAbs = func(["string"], (path) => path.startsWith("/"));

export const PATHS: Functions = {
  base,
  dir,
  clean,
  ext,
  isAbs,
  // As on Linux.
  osBase: base,
  osDir: dir,
  osClean: clean,
  osExt: ext,
  osIsAbs: isAbs,
  urlParse: func(["string"], (text) => {
    const url = parseUrl(text);
    return new Dict(new Map(Object.entries({ ...url, hostname: hostnameOf(url) })));
  }),
  urlJoin: func([MAP], ({ entries }) => {
    const part = (name: string): Bytes => {
      const value = entries.has(name) ? entries.get(name) : "";
      return typeof value === "string" ? value : fail(`the ${name} must be a string`);
    };
    return formatUrl({
      scheme: part("scheme"),
      opaque: part("opaque"),
      userinfo: /[/?#]/.test(part("userinfo"))
        ? cannotTell("it joins a URL whose user has /, ? or #")
        : normalizeUserinfo(part("userinfo")),
      host: part("host"),
      path: part("path"),
      query: part("query"),
      fragment: part("fragment"),
    });
  }),
};

function cleanPath(path: Bytes): Bytes {
  spend(path.length / 4);
  return posix.normalize(path).replace(/(?<=.)\/$/s, "");
}
