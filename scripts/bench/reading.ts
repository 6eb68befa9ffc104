// The commands that only read.
import { join } from "node:path";
import type { ControlPlane } from "../../tests/support/control-plane.ts";
import { BINARY } from "../compile.ts";
import { findProgram } from "../control-plane-assets.ts";
import { API, LISTS, nameOf, WORKSPACE } from "./estate.ts";
import { interleaved, type Job, measure, reportAgainst, type Sample } from "./measure.ts";
import { slowLink } from "./slow-link.ts";

const ROUNDS = 5;
const ROUND_TRIP_MS = 50;

type Plain = "diagnose" | "raw lists" | "fleet monitor" | "diagnose one" | "inspect one" | "diagnose -f";
export type Scans = Record<Plain | "diagnose, far" | "raw lists, far", Sample>;

export async function benchReading(cluster: ControlPlane, fleetCli: string | undefined): Promise<Scans> {
  using link = slowLink(Number(new URL(cluster.url).port), ROUND_TRIP_MS);
  const near = { KUBECONFIG: cluster.kubeconfig, HOME: cluster.folder };
  const far = {
    ...near,
    KUBECONFIG: cluster.writeKubeconfig("far", { cluster: { server: `https://127.0.0.1:${link.port}` } }),
  };
  const rawLists = LISTS.map((path) => [findProgram("kubectl") ?? "", "get", "--raw", path]);
  const { namespace, name } = nameOf({ bundle: 2, cluster: 3 });
  const ours =
    (args: string[], env: Record<string, string> = near): Job =>
    () =>
      measure([[BINARY, ...args]], env);
  const dump = await writeDump(cluster);
  return await interleaved(ROUNDS, {
    diagnose: ours(["diagnose"]),
    "raw lists": () => measure(rawLists, near),
    "fleet monitor": fleetCli ? () => measure([[fleetCli, "monitor", "-n", WORKSPACE]], near) : undefined,
    "diagnose, far": ours(["diagnose"], far),
    "raw lists, far": () => measure(rawLists, far),
    "diagnose one": ours(["diagnose", `bundledeployment/${name}`, "-n", namespace]),
    "inspect one": ours(["inspect", `bundledeployment/${name}`, "-n", namespace]),
    "diagnose -f": ours(["diagnose", "-f", dump]),
  });
}

/** The targets hold for the large estate. */
export function judgeReading(small: Scans, large: Scans): void {
  const { diagnose, "fleet monitor": monitor } = large;
  const ratio = (a: keyof Scans, b: keyof Scans): number => large[a].seconds / large[b].seconds;
  if (monitor) reportAgainst("diagnose / fleet monitor, time", ratio("diagnose", "fleet monitor"), 1 / 5);
  if (monitor)
    reportAgainst("diagnose / fleet monitor, memory", diagnose.megabytes / monitor.megabytes, 1 / 3);
  reportAgainst("diagnose / raw lists", ratio("diagnose", "raw lists"), 1.2);
  reportAgainst("diagnose / raw lists, far", ratio("diagnose, far", "raw lists, far"), 1.5);
  for (const one of ["diagnose one", "inspect one"] as const)
    reportAgainst(`${one} / diagnose`, ratio(one, "diagnose"), 0.1);
  for (const scan of ["diagnose", "diagnose -f"] as const)
    reportAgainst(`${scan}, ten times the deployments`, large[scan].seconds / small[scan].seconds, 11);
}

async function writeDump(cluster: ControlPlane): Promise<string> {
  const paths = ["bundles", "clusters", "bundledeployments"]
    .map((plural) => `/apis/${API}/${plural}`)
    .concat("/api/v1/secrets");
  const file = join(cluster.folder, "dump.json");
  const lists = await Promise.all(
    paths.map(async (path) => (await cluster.send("GET", `${path}?resourceVersion=0`)).blob()),
  );
  await Bun.write(file, new Blob(lists));
  return file;
}

export async function benchStartUp(): Promise<void> {
  const result = await interleaved(31, {
    version: () => measure([[BINARY, "version"]]),
    "kubectl version --client": () => measure([[findProgram("kubectl") ?? "", "version", "--client"]]),
  });
  reportAgainst(
    "version / kubectl version --client",
    result.version.seconds / result["kubectl version --client"].seconds,
    1,
  );
}
