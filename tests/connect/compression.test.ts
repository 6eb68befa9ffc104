import { expect, test } from "bun:test";
import { Transport } from "#kube/transport.ts";

test.each([
  ["a server on this machine", 1, true, [true, false]],
  ["a tunnel that ends on this machine", 40, true, [true, true]],
  ["--disable-compression", 40, false, [false, false]],
])("whether answers are compressed, for %s", async (...row) => {
  const [, answerMs, compresses, expected] = row;
  let time = 0;
  const asked = [];
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ headers }) {
      time += answerMs;
      asked.push(headers.get("accept-encoding") === "gzip");
      return Response.json({});
    },
  });
  const connection = {
    server: server.url.origin,
    compresses,
    timeoutMs: 0,
    requestOptions: async () => ({}),
  };
  const transport = new Transport(connection, { now: () => time });
  for (const path of ["/first", "/second"]) await transport.json({ method: "GET", path });
  expect(asked).toEqual(expected);
});
