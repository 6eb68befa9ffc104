import { readFileSync } from "node:fs";
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { Agent, createServer, request } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { ControlPlane } from "./control-plane.ts";

export type Exchange = {
  method: string;
  path: string;
  body: string;
  /** Changes the cluster: neither a read nor a question about rights. */
  isWrite: boolean;
  /** What will be sent on. */
  headers: IncomingHttpHeaders;
  response: ServerResponse;
  /** Sends the request on, and gives the server's answer without passing it to the client. */
  fetch(): Promise<IncomingMessage>;
  /** Sends the request on, and streams the answer back. */
  pass(): Promise<void>;
  /** Answers in the server's place. */
  fail(status: number, headers?: Record<string, string>): void;
};

/** Stands between the plugin and a test's API server, to record requests and to inject faults. */
export class ApiProxy {
  readonly seen: Pick<Exchange, "method" | "path" | "body" | "isWrite">[] = [];
  handle: (exchange: Exchange) => unknown = (exchange) => exchange.pass();
  readonly url: string;
  readonly kubeconfig: string;
  private readonly agent: Agent;
  private readonly server: ReturnType<typeof createServer>;

  constructor(private readonly cluster: ControlPlane) {
    const cert = readFileSync(cluster.caFile);
    this.agent = new Agent({ keepAlive: true, ca: cert });
    const key = readFileSync(join(cluster.folder, "apiserver.key"));
    this.server = createServer(
      { cert, key },
      (incoming, response) => void this.serve(incoming, response).catch(() => response.destroy()),
    );
    const { port } = this.server.listen(0, "127.0.0.1").address() as AddressInfo;
    this.url = `https://127.0.0.1:${port}`;
    this.kubeconfig = cluster.writeKubeconfig(`proxy-${port}`, { cluster: { server: this.url } });
  }

  get writes() {
    return this.seen.filter(({ isWrite }) => isWrite);
  }

  [Symbol.dispose]() {
    this.server.closeAllConnections();
    this.server.close();
    this.agent.destroy();
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse) {
    const { method = "GET", url: path = "" } = incoming;
    const bytes = Buffer.concat(await Array.fromAsync<Buffer>(incoming));
    const body = bytes.toString();
    const isWrite = method !== "GET" && !path.includes("selfsubjectaccessreviews");
    this.seen.push({ method, path, body, isWrite });
    const { host: _, "accept-encoding": __, ...headers } = incoming.headers;
    const fetch = () =>
      new Promise<IncomingMessage>((resolve, reject) => {
        request(this.cluster.url + path, { method, headers, agent: this.agent }, resolve)
          .on("error", reject)
          .end(bytes);
      });
    const pass = async () => {
      const answer = await fetch();
      response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
      response.on("close", () => answer.destroy());
    };
    const fail = (code: number, extra = {}) =>
      void response
        .writeHead(code, extra)
        .end(JSON.stringify({ kind: "Status", code, message: `injected ${code}` }));
    await this.handle({ method, path, body, isWrite, headers, response, fetch, pass, fail });
  }
}
