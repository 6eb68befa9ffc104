import { expect, test } from "bun:test";
import { ApiError, NetworkError } from "#kube/errors.ts";
import { FakeClock, FakeServer, settle, thing } from "./support.ts";

async function started(items = [thing("a", "1")], options = {}) {
  const clock = new FakeClock();
  const server = Object.assign(new FakeServer(clock), { items, version: "5" });
  const informer = server.informer(options);
  const changes = [];
  informer.onChange(({ previous, current }) =>
    changes.push(`${previous?.metadata.name ?? ""}>${current?.metadata.name ?? ""}`),
  );
  void informer.run(new AbortController().signal);
  await settle();
  return { clock, server, informer, changes };
}

test("lists, then watches from that version for 5 to 10 minutes", async () => {
  const { server, changes } = await started();
  await server.send("ADDED", thing("b", "6"));
  expect(server.watches).toEqual([{ at: 0, resourceVersion: "5", timeoutSeconds: 450 }]);
  expect(changes).toEqual([">a", ">b"]);
});

test("resumes from the last bookmark after a clean close, without listing", async () => {
  const { server, changes } = await started();
  await server.send("BOOKMARK", { metadata: { resourceVersion: "9" } });
  await server.close();
  expect(server.watches.map(({ resourceVersion }) => resourceVersion)).toEqual(["5", "9"]);
  expect([server.lists.length, changes]).toEqual([1, [">a"]]);
});

test("lists again after 410, from storage, and delivers what it missed", async () => {
  const { server, clock, changes } = await started([
    thing("kept", "1"),
    thing("deleted", "2"),
    thing("replaced", "3"),
  ]);
  server.items = [thing("kept", "1"), thing("replaced", "8", { uid: "new" })];
  await server.fail(new ApiError(410, "too old"));
  await clock.advance(2000);
  expect(server.lists.map(({ consistent }) => consistent)).toEqual([false, true]);
  expect(changes.slice(3)).toEqual(["replaced>", ">replaced", "deleted>"]);
});

test("obeys Retry-After", async () => {
  const { server, clock } = await started();
  await server.fail(new ApiError(429, "slow down", 7000));
  await clock.advance(10_000);
  expect(server.watches.map(({ at }) => at)).toEqual([0, 7000]);
});

async function delaysWith(random: () => number) {
  const { server, clock } = await started([], { random });
  const delays = [];
  for (let failures = 0; failures < 8; failures++) {
    const failedAt = clock.time;
    await server.fail(new NetworkError("down"));
    await clock.advance(30_000);
    delays.push(Math.round(server.watches.at(-1).at - failedAt));
  }
  return delays;
}

test("backs off from 0.8 s to 30 s, with jitter", async () => {
  expect(await delaysWith(() => 0)).toEqual([800, 1600, 3200, 6400, 12_800, 20_000, 20_000, 20_000]);
  expect(await delaysWith(() => 1)).toEqual([1200, 2400, 4800, 9600, 19_200, 30_000, 30_000, 30_000]);
});

test("does not spin on a server that closes each watch at once", async () => {
  const { server } = await started();
  await server.close();
  expect(server.watches).toHaveLength(1);
});

test("notices a silent connection, and not a quiet one with bookmarks", async () => {
  const reasons = [];
  const { server, clock } = await started([], { onRestart: (reason) => reasons.push(reason) });
  await clock.advance(70_000);
  await server.send("BOOKMARK", { metadata: { resourceVersion: "6" } });
  await clock.advance(79_000);
  expect(reasons).toEqual([]);
  await clock.advance(1000);
  expect([reasons, server.watches.length, server.openWatches]).toEqual([["silent"], 2, 1]);
});

test("lists again when the server has moved on, and a new connection is silent too", async () => {
  const { server, clock } = await started();
  server.version = "6";
  await clock.advance(80_000);
  expect(server.lists).toHaveLength(1);
  await clock.advance(80_000);
  expect(server.lists).toHaveLength(2);
});

test.each(["5", "4"])(
  "stays current without a list while the server's cache rests at %s",
  async (version) => {
    const { server, clock, informer } = await started();
    server.version = version;
    await clock.advance(24 * 60_000 + 30_000);
    expect([server.lists.length, informer.isCurrent, informer.lastContact]).toEqual([1, true, 24 * 60_000]);
    await clock.advance(60_000);
    expect(server.lists).toHaveLength(2);
  },
);

test("takes silence for no contact when the server does not tell its version", async () => {
  const { server, clock, informer } = await started();
  server.listError = new NetworkError("down");
  await clock.advance(170_000);
  expect([server.lists.length > 1, informer.isCurrent, informer.lastContact]).toEqual([true, false, 0]);
});

test("lists again after an outage, and sees other contents under an old version", async () => {
  const { server, clock, changes } = await started();
  server.items = [thing("a", "1", { labels: { written: "after the restore" } })];
  for (const lists of [1, 2]) {
    await server.fail(new NetworkError("down"));
    await clock.advance(5000);
    expect(server.lists).toHaveLength(lists);
  }
  expect(changes).toEqual([">a", "a>a"]);
});

test("is not current while it owes a list, or has heard nothing for long", async () => {
  const { server, clock, informer } = await started();
  expect(informer.isCurrent).toBe(true);
  server.listError = new NetworkError("down");
  informer.relist();
  await clock.advance(1000);
  expect(informer.isCurrent).toBe(false);
  server.listError = undefined;
  await clock.advance(5000);
  expect(informer.isCurrent).toBe(true);
  server.listError = new NetworkError("down");
  await clock.advance(170_000);
  expect(informer.isCurrent).toBe(false);
});
