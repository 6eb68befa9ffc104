import { join } from "node:path";
import type { ControlPlane } from "./control-plane.ts";

/**
 * A stand-in for Rancher v2.15.0's proxy, with `clusters` by their IDs. `tokens` gives each token its user, and
 * the cluster that it is scoped to, if any.
 */
export function rancherBefore(
  clusters: Record<string, ControlPlane>,
  tokens: Record<string, { as?: string; scope?: string }> = { "rancher-token": {} },
) {
  const { local } = clusters;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    tls: { cert: Bun.file(local.caFile), key: Bun.file(join(local.folder, "apiserver.key")) },
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const [, id = "local", path] = /^(?:\/k8s\/clusters\/([^/]+))?(.*)/.exec(pathname);
      const user = tokens[request.headers.get("authorization")?.replace("Bearer ", "")];
      if (!user || (user.scope ?? id) !== id) return new Response("", { status: 401 });
      // Its router knows these two only with the slash, and the redirect loses the prefix.
      if (id === "local" && ["/api", "/apis"].includes(path))
        return new Response("", { status: 307, headers: { location: `${path}/${search}` } });
      const target = clusters[id];
      const answer = await fetch(target.url + path + search, {
        method: request.method,
        headers: {
          accept: request.headers.get("accept"),
          "content-type": request.headers.get("content-type") ?? "",
          authorization: `Bearer ${target.token}`,
          ...(user.as && { "impersonate-user": user.as }),
        },
        body: request.method === "GET" ? undefined : await request.text(),
        signal: request.signal,
        tls: { ca: Bun.file(target.caFile) },
      });
      return new Response(answer.body, {
        status: answer.status,
        headers: { "content-type": answer.headers.get("content-type") },
      });
    },
    error: () => new Response("", { status: 502 }),
  });
  return {
    /** As `kubeconfigOf` takes it. */
    context: (token = "rancher-token") => ({
      on: local,
      cluster: { server: `${server.url}k8s/clusters/local` },
      user: { token },
    }),
    [Symbol.dispose]: () => void server.stop(true),
  };
}
