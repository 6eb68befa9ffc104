// The watcher's memory while Bundles come and go. Each has a new name, and one in five is repaired first.

import type { ControlPlane } from "../../tests/support/control-plane.ts";
import { BINARY } from "../compile.ts";
import {
  API,
  BUNDLES,
  deploymentPath,
  nameOf,
  type Slot,
  secretPath,
  seedBundle,
  seedDeployment,
  WORKSPACE,
} from "./estate.ts";
import { corrupt } from "./healing.ts";
import { report } from "./measure.ts";
import { megabytesOf } from "./process.ts";

export const CHURN_CLUSTERS = 10;
const EVERY_MS = 2000;
/** How many Bundles are made before one is deleted again. */
const LIFETIME = 10;
const SAMPLES = 12;

export async function benchChurn(cluster: ControlPlane, minutes: number): Promise<void> {
  const watcher = cluster.spawn("watcher", [BINARY, "heal", "--watch", "--yes"]);
  const startedAt = performance.now();
  let bundle = BUNDLES;
  for (let sample = 1; sample <= SAMPLES; sample++) {
    const sizes: number[] = [];
    for (; performance.now() - startedAt < (sample * minutes * 60_000) / SAMPLES; bundle++) {
      await Promise.all([turn(cluster, bundle), Bun.sleep(EVERY_MS)]);
      sizes.push(megabytesOf(watcher.pid, "VmRSS"));
    }
    const range = [Math.min(...sizes), Math.max(...sizes)].map((size) => size.toFixed(0)).join(" to ");
    report(`minute ${(sample * minutes) / SAMPLES}, after ${bundle - BUNDLES} Bundles`, `${range} MB`);
  }
  await cluster.kill(watcher);
}

async function turn(cluster: ControlPlane, bundle: number): Promise<void> {
  await seedBundle(cluster, bundle);
  for (const slot of slotsOf(bundle)) await seedDeployment(cluster, slot, "apps");
  if (bundle % 5 === 0) await corrupt(cluster, { bundle, cluster: 0 });
  const old = bundle - LIFETIME;
  if (old < BUNDLES) return;
  for (const slot of slotsOf(old)) {
    await cluster.call("PATCH", deploymentPath(slot), { metadata: { finalizers: null } });
    for (const path of [deploymentPath(slot), secretPath(slot)]) await cluster.call("DELETE", path);
  }
  const { name } = nameOf({ bundle: old, cluster: 0 });
  await cluster.call("DELETE", `/apis/${API}/namespaces/${WORKSPACE}/bundles/${name}`);
  await cluster.call("DELETE", `/api/v1/namespaces/${WORKSPACE}/secrets/${name}`);
}

const slotsOf = (bundle: number): Slot[] =>
  Array.from({ length: CHURN_CLUSTERS }, (_, cluster) => ({ bundle, cluster }));
