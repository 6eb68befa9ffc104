import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A TCP relay on loopback that holds every chunk for half the round trip. It does not limit bandwidth. */
export function slowLink(toPort: number, roundTripMs: number): { port: number } & Disposable {
  const relay = (from: Socket, to: Socket): void => {
    from.setNoDelay().on("error", () => to.destroy());
    from.on("data", (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2));
    from.on("end", () => setTimeout(() => to.end(), roundTripMs / 2));
  };
  const server = createServer((client) => {
    const upstream = connect(toPort, "127.0.0.1");
    relay(client, upstream);
    relay(upstream, client);
  }).listen(0, "127.0.0.1");
  return { port: (server.address() as AddressInfo).port, [Symbol.dispose]: (): void => void server.close() };
}
