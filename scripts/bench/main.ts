// `npm run bench`: see docs/performance.md for the method and the options.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { ControlPlane } from "../../tests/support/control-plane.ts";
import { compile } from "../compile.ts";
import { HOW_TO_INSTALL, hasControlPlane, installControlPlane } from "../control-plane-assets.ts";
import { benchCheckout } from "./checkout.ts";
import { benchChurn, CHURN_CLUSTERS } from "./churn.ts";
import { benchDownstream } from "./downstream.ts";
import { BUNDLES, checkIn, seed, untilWarm } from "./estate.ts";
import { benchFiles } from "./files.ts";
import { benchHealing } from "./healing.ts";
import { benchPreflight } from "./preflight.ts";
import { benchReading, benchSick, benchStartUp, compareReading, type Scans } from "./reading.ts";
import { benchWatching } from "./watching.ts";
import { benchWorkloads } from "./workloads.ts";

const SMALL = 50;
const LARGE = 500;

const { values: options } = parseArgs({
  options: {
    "fleet-cli": { type: "string" },
    baseline: { type: "string" },
    keep: { type: "string" },
    only: {
      type: "string",
      multiple: true,
      default: [
        "start",
        "read",
        "sick",
        "files",
        "heal",
        "watch",
        "downstream",
        "workloads",
        "preflight",
        "checkout",
      ],
    },
    minutes: { type: "string", default: "60" },
    updates: { type: "string", default: "100000" },
  },
});

async function withEstate<T>(clusters: number, work: (cluster: ControlPlane) => Promise<T>): Promise<T> {
  const folder = options.keep && resolve(options.keep, `${clusters * BUNDLES}`);
  if (folder) mkdirSync(folder, { recursive: true });
  const cluster = new ControlPlane([], folder);
  try {
    await cluster.start();
    console.log(`${clusters * BUNDLES} BundleDeployments`);
    const seeded = join(cluster.folder, "seeded");
    if (!existsSync(seeded)) await seed(cluster, clusters);
    writeFileSync(seeded, "");
    await untilWarm(cluster);
    await checkIn(cluster);
    return await work(cluster);
  } finally {
    await cluster.stop({ keepsData: Boolean(folder) });
  }
}

await Promise.all([compile(), installControlPlane()]);
if (!hasControlPlane()) throw new Error(`the benchmark needs a control plane. ${HOW_TO_INSTALL}`);
console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}`);
const wants = (part: string): boolean => options.only.includes(part);
const peers = { fleetCli: options["fleet-cli"], baseline: options.baseline };
const read = (cluster: ControlPlane): Promise<Scans> => benchReading(cluster, peers);

if (wants("start")) await benchStartUp();
const small = wants("read") ? await withEstate(SMALL, read) : undefined;
if (["read", "sick", "files", "heal", "watch"].some(wants)) {
  await withEstate(LARGE, async (cluster) => {
    if (small) compareReading(small, await read(cluster));
    if (wants("sick")) await benchSick(cluster, peers);
    if (wants("files")) await benchFiles(cluster);
    if (wants("heal")) await benchHealing(cluster, LARGE);
    if (wants("watch")) await benchWatching(cluster, LARGE, Number(options.updates));
  });
}
if (wants("downstream")) await benchDownstream();
if (wants("workloads")) await benchWorkloads();
if (wants("preflight")) await benchPreflight(peers.fleetCli);
if (wants("checkout") && peers.fleetCli) await benchCheckout(peers.fleetCli);
if (wants("churn"))
  await withEstate(CHURN_CLUSTERS, (cluster) => benchChurn(cluster, Number(options.minutes)));
