// Watch mode: idle cost, time from fault to repair, and memory through many updates. Reads /proc, so Linux only.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import type { ControlPlane } from "../../tests/support/control-plane.ts";
import { eventually } from "../../tests/support/wait.ts";
import { BINARY } from "../compile.ts";
import { BUNDLES, deploymentPath, revisionOf, type Slot, secretPath } from "./estate.ts";
import { corrupt } from "./healing.ts";
import { percentile, report, reportNumber } from "./measure.ts";
import { cpuSecondsOf, megabytesOf } from "./process.ts";

/** Long enough to hold one of the watcher's periodic passes. */
const IDLE_SECONDS = 305;
const FAULTS = 200;
const FAULT_INTERVAL_MS = 200;

export async function benchWatching(cluster: ControlPlane, clusters: number, updates: number): Promise<void> {
  const watcher = cluster.spawn("watcher", [BINARY, "heal", "--watch", "--yes"]);
  const log = (): string => readFileSync(join(cluster.folder, "watcher.log"), "utf8");
  await eventually(() => log().includes("synced"), "the watcher has synced", 120_000);
  // The runtime goes on compiling and collecting for a while after the first list.
  await Bun.sleep(30_000);
  const busyBefore = cpuSecondsOf(watcher.pid);
  await Bun.sleep(IDLE_SECONDS * 1000);
  reportNumber("idle, % of a core", (100 * (cpuSecondsOf(watcher.pid) - busyBefore)) / IDLE_SECONDS);

  const latencies = await Promise.all(
    Array.from({ length: FAULTS }, (_, index) =>
      timeRepair(cluster, { bundle: index % BUNDLES, cluster: index % clusters }, index),
    ),
  );
  report("fault to repair, median", `${percentile(latencies, 0.5).toFixed(2)} s`);
  reportNumber("fault to repair, 99th percentile, s", percentile(latencies, 0.99));

  await Bun.sleep(2000);
  const repairs = (): number => log().split(" repair ").length;
  const repairsBefore = repairs();
  const sizes = await sizesThrough(updates, watcher.pid, (index) => update(cluster, clusters, index));
  report(`MB at each tenth of ${updates} updates`, sizes.map((size) => size.toFixed(0)).join(" "));
  reportNumber("peak MB", megabytesOf(watcher.pid, "VmHWM"));
  reportNumber("repairs during those updates", repairs() - repairsBefore);
  await cluster.kill(watcher);
}

/** Corrupts every second Secret and deletes the others. */
async function timeRepair(cluster: ControlPlane, slot: Slot, turn: number): Promise<number> {
  await Bun.sleep(turn * FAULT_INTERVAL_MS);
  const { data } = await cluster.call("GET", secretPath(slot));
  await (turn % 4 < 2 ? corrupt(cluster, slot) : cluster.call("DELETE", secretPath(slot)));
  const brokenAt = performance.now();
  await eventually(
    async () => (await cluster.call("GET", secretPath(slot))).data.values === data.values,
    "it is repaired",
  );
  return (performance.now() - brokenAt) / 1000;
}

/** Fleet's two writes, so two updates. It is paused because no agent runs here, and it would otherwise stall. */
async function update(cluster: ControlPlane, clusters: number, step: number): Promise<void> {
  const slot = { bundle: Math.floor(step / clusters) % BUNDLES, cluster: step % clusters };
  const { data, spec } = revisionOf(slot, Math.floor(step / clusters) + process.pid);
  await cluster.call("PATCH", secretPath(slot), { data });
  await cluster.call("PATCH", deploymentPath(slot), { spec: { ...spec, paused: true } });
}

async function sizesThrough(
  updates: number,
  pid: number,
  step: (index: number) => Promise<void>,
): Promise<number[]> {
  const sizes = [megabytesOf(pid, "VmRSS")];
  const stepsInTenth = updates / 20;
  for (let tenth = 0; tenth < 10; tenth++) {
    await pLimit(8).map(Array(stepsInTenth).keys(), (index) => step(tenth * stepsInTenth + index));
    sizes.push(megabytesOf(pid, "VmRSS"));
  }
  return sizes;
}
