import { expect, test } from "bun:test";
import { Controller } from "#controller/controller.ts";
import { ApiError } from "#kube/errors.ts";
import { FakeClock, FakeServer, settle, thing } from "./support.ts";

/** Each reconcile takes a second of the fake clock, and fails for the key `bad`. */
async function started(names: string[], options = {}, listError?: Error) {
  const clock = new FakeClock();
  const server = Object.assign(new FakeServer(clock), {
    items: names.map((name) => thing(name, "1")),
    listError,
  });
  const runs = [];
  const controller = new Controller({
    clock,
    workers: 2,
    syncDeadlineMs: 60_000,
    async reconcile(key) {
      runs.push({ key, at: clock.time });
      await clock.sleep(1000);
      if (key === "bad") throw new Error("boom");
    },
    onError() {},
    ...options,
  });
  controller.watch(server.informer(), ({ metadata }) => [metadata.name]);
  const stop = new AbortController();
  const state = { outcome: undefined };
  controller.run(stop.signal).then(
    () => Object.assign(state, { outcome: "ended" }),
    ({ message }) => Object.assign(state, { outcome: message }),
  );
  await settle();
  const timesOf = (key: string) => runs.filter((run) => run.key === key).map(({ at }) => at);
  return { clock, server, controller, timesOf, stop, state };
}

test("merges duplicates of a waiting key", async () => {
  const { server, clock, timesOf } = await started(["a", "b"]);
  for (const version of ["2", "3", "4"]) await server.send("MODIFIED", thing("c", version));
  await clock.advance(10_000);
  expect(timesOf("c")).toEqual([1000]);
});

test("never runs a key twice at once, and runs it again if it was added meanwhile", async () => {
  const { server, clock, timesOf } = await started(["a"]);
  for (const version of ["2", "3"]) await server.send("MODIFIED", thing("a", version));
  await clock.advance(10_000);
  expect(timesOf("a")).toEqual([0, 1000]);
});

test("retries a failed key with growing delay, without holding up the others", async () => {
  const { server, clock, timesOf } = await started(["bad"], { workers: 1 });
  await clock.advance(1100);
  await server.send("ADDED", thing("good", "2"));
  await clock.advance(60_000);
  const gaps = timesOf("bad")
    .map((at, index, all) => at - all[index - 1])
    .slice(2);
  expect(timesOf("good")).toEqual([1100]);
  expect(gaps.length).toBeGreaterThan(3);
  expect(gaps.every((gap, index) => index === 0 || gap > gaps[index - 1])).toBe(true);
});

test("an unchanged resourceVersion starts no reconcile, and a deletion does", async () => {
  const { server, clock, timesOf } = await started(["a"]);
  await clock.advance(2000);
  await server.send("MODIFIED", thing("a", "1"));
  await clock.advance(2000);
  await server.send("DELETED", thing("a", "1"));
  expect(timesOf("a")).toEqual([0, 4000]);
});

test("debounces a burst into one reconcile, after the last change", async () => {
  const { server, clock, timesOf } = await started([], { delayMs: 5000, debounces: true });
  for (const version of ["2", "3", "4"]) {
    await server.send("MODIFIED", thing("a", version));
    await clock.advance(3000);
  }
  await clock.advance(20_000);
  expect(timesOf("a")).toEqual([11_000]);
});

test("reconciles every key again at each resync", async () => {
  const { clock, timesOf } = await started(["a"], {
    resyncMs: (objects) => objects * 10_000,
    periodicKeys: ["all"],
  });
  await clock.advance(25_000);
  expect([timesOf("a"), timesOf("all")]).toEqual(Array(2).fill([0, 10_000, 20_000]));
});

test("hasSynced waits for the caches, and for one reconcile of every listed object", async () => {
  const { server, clock, controller } = await started(["a", "b", "c"], {}, new ApiError(503, "starting"));
  expect(controller.hasSynced).toBe(false);
  server.listError = undefined;
  await clock.advance(2500);
  expect([server.watches.length, controller.hasSynced]).toEqual([1, false]);
  await clock.advance(500);
  expect(controller.hasSynced).toBe(true);
});

test("an informer that never syncs makes run fail at its deadline, and name the kind", async () => {
  const { clock, state } = await started([], {}, new ApiError(403, "forbidden"));
  await clock.advance(59_999);
  expect(state.outcome).toBeUndefined();
  await clock.advance(1);
  expect([state.outcome, clock.sleepers.size]).toEqual(["could not list things within 60s: forbidden", 0]);
});

test("shutdown finishes the work in hand, starts no more, and leaves no timer or watch", async () => {
  const { server, clock, stop, state, timesOf } = await started(["bad", "b", "c"], {
    resyncMs: (objects) => objects * 10_000,
    delayMs: 5000,
  });
  await server.send("ADDED", thing("d", "2"));
  stop.abort();
  await clock.advance(999);
  expect(state.outcome).toBeUndefined();
  await clock.advance(1);
  expect([state.outcome, timesOf("c"), clock.sleepers.size, server.openWatches]).toEqual(["ended", [], 0, 0]);
});

test("notices a restore once, also where the probed kind has listed again before the probe", async () => {
  const restores = [];
  const { server, clock } = await started(["a"], { onRestore: (versions) => restores.push(versions) });
  await clock.advance(2000);
  await server.send("MODIFIED", thing("a", "500"));
  server.version = "20";
  await server.fail(new ApiError(410, "too old resource version"));
  await clock.advance(40_000);
  expect(restores).toEqual([{ was: 500, now: 20 }]);
});

test("distrusts a cache that is ahead of etcd until it is filled anew, also once etcd has caught up", async () => {
  const restores = [];
  const { server, clock, controller } = await started(["a"], { onRestore: (one) => restores.push(one) });
  const isCurrent = async () => {
    await clock.advance(45_000);
    return controller.informers.every((informer) => informer.isCurrent);
  };
  await server.send("MODIFIED", thing("a", "500"));
  server.storedVersion = "20";
  expect(await isCurrent()).toBe(false);
  [server.version, server.storedVersion] = ["600", "600"];
  expect(await isCurrent()).toBe(false);
  [server.version, server.storedVersion] = ["30", "30"];
  expect(await isCurrent()).toBe(true);
  expect(restores).toEqual([{ was: 500, now: undefined }]);
});
