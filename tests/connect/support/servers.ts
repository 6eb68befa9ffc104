import http from "node:http";
import https from "node:https";
import net from "node:net";
import { presenting, serving } from "./certificates.ts";

/** Listens on loopback without keeping the test process alive, and returns the port. */
export function listen(server: net.Server) {
  return new Promise<number>((resolve) =>
    server.unref().listen(0, "127.0.0.1", () => resolve((server.address() as net.AddressInfo).port)),
  );
}

/** Whatever host was asked for, the proxies lead to loopback: tests can use names that resolve nowhere. */
function tunnel(client: net.Socket, port: number, greeting: string | Uint8Array) {
  const upstream = net.connect(port, "127.0.0.1", () => {
    client.write(greeting);
    client.pipe(upstream).pipe(client);
  });
  upstream.on("error", () => client.destroy());
  client.on("error", () => upstream.destroy());
}

/** A CONNECT proxy. It notes the host and the login of each tunnel. */
export function startHttpProxy(note: (event: string) => void, { tls = false } = {}) {
  const server = tls ? https.createServer(presenting(serving)) : http.createServer();
  server.on("connect", (request, client: net.Socket) => {
    const { hostname, port } = new URL(`tcp://${request.url}`);
    const login = request.headers["proxy-authorization"]?.replace("Basic ", "");
    note(`proxy to ${hostname}${login ? ` as ${atob(login)}` : ""}`);
    tunnel(client, Number(port), "HTTP/1.1 200 OK\r\n\r\n");
  });
  return listen(server);
}

/** A SOCKS5 proxy without authentication (RFC 1928), for IPv4 addresses and names. */
export function startSocksProxy(note: (event: string) => void) {
  const server = net.createServer((client) => {
    client.once("data", () => {
      client.write(Uint8Array.of(5, 0));
      client.once("data", (request: Buffer) => {
        const isName = request[3] === 3;
        note(`socks to ${isName ? request.subarray(5, -2) : request.subarray(4, 8).join(".")}`);
        tunnel(client, request.readUInt16BE(request.length - 2), Uint8Array.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
      });
    });
  });
  return listen(server);
}
