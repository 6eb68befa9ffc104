// A chart repository on loopback. Its chart `shop` has one ConfigMap, named after the release, that shows its values.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { scratchFolder } from "./binary.ts";

export async function chartArchive(version: string, files: Record<string, string> = {}) {
  const all = {
    "Chart.yaml": `apiVersion: v2\nname: shop\nversion: ${version}\n`,
    "templates/cm.yaml":
      "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  values: {{ toJson .Values | quote }}\n",
    ...files,
  };
  const folder = scratchFolder();
  for (const [path, text] of Object.entries(all)) await Bun.write(join(folder, "shop", path), text);
  return $`tar -czf - shop`.cwd(folder).bytes();
}

export async function serveCharts({ hasTls = false } = {}) {
  const folder = scratchFolder();
  await $`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=charts -addext subjectAltName=IP:127.0.0.1`
    .cwd(folder)
    .quiet();
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => readFileSync(join(folder, name), "utf8"));
  const archives = { "1.0.0": await chartArchive("1.0.0"), "1.1.0": await chartArchive("1.1.0") };
  const entries = Object.keys(archives).map((version) => ({
    apiVersion: "v2",
    name: "shop",
    version,
    urls: [`shop-${version}.tgz`],
  }));
  const repo = {
    ca: cert,
    url: "",
    intercept: undefined as (request: Request) => Response | Promise<Response> | undefined,
    [Symbol.dispose]: () => void server.stop(true),
  };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: hasTls ? { key, cert } : undefined,
    fetch(request) {
      const version = /shop-(.*)\.tgz$/.exec(request.url)?.[1];
      return (
        repo.intercept?.(request) ??
        (version
          ? new Response(archives[version])
          : Response.json({ apiVersion: "v1", entries: { shop: entries } }))
      );
    },
  });
  repo.url = server.url.origin;
  return repo;
}
