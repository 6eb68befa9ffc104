// The commands that only read.

import { DAY } from "#support/duration.ts";
import type { ControlPlane } from "../../tests/support/control-plane.ts";
import { BINARY } from "../compile.ts";
import { findProgram } from "../control-plane-assets.ts";
import { checkIn, clusterName, LISTS, nameOf, WORKSPACE } from "./estate.ts";
import { interleaved, type Job, measure, percentile, reportNumber, type Sample } from "./measure.ts";
import { cpuSecondsOf } from "./process.ts";
import { slowLink } from "./slow-link.ts";

const ROUNDS = 11;
const ROUND_TRIP_MS = 50;

/** Paths of programs to measure too. */
type Peers = { fleetCli?: string; baseline?: string };
type Name =
  | "diagnose"
  | "baseline"
  | "raw lists"
  | "raw deployments"
  | "fleet monitor"
  | "diagnose, far"
  | "raw lists, far";
export type Scans = Record<Name | "render" | "diagnose one" | "inspect one" | "diagnose a cluster", Sample>;

export async function benchReading(cluster: ControlPlane, { fleetCli, baseline }: Peers): Promise<Scans> {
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
  const serverSeconds: number[] = [];
  const serverCpu = (): number => cpuSecondsOf(cluster.apiServer?.pid ?? 0);
  const scans = await interleaved(ROUNDS, {
    async diagnose(): Promise<Sample> {
      const before = serverCpu();
      const sample = await ours(["diagnose"])();
      serverSeconds.push(serverCpu() - before);
      return sample;
    },
    baseline: baseline ? () => measure([[baseline, "diagnose"]], near) : undefined,
    "raw lists": () => measure(rawLists, near),
    "raw deployments": () => measure(rawLists.slice(0, 1), near),
    "fleet monitor": fleetCli ? () => measure([[fleetCli, "monitor", "-n", WORKSPACE]], near) : undefined,
    "diagnose, far": ours(["diagnose"], far),
    "raw lists, far": () => measure(rawLists, far),
    render: ours(["render", "-o", "json"]),
    "diagnose a cluster": ours(["diagnose", `cluster/${clusterName(3)}`, "-n", WORKSPACE]),
    "diagnose one": ours(["diagnose", `bundledeployment/${name}`, "-n", namespace]),
    "inspect one": ours(["inspect", `bundledeployment/${name}`, "-n", namespace]),
  });
  reportNumber("the API server's CPU seconds for one diagnose", percentile(serverSeconds, 0.5));
  return scans;
}

/** Every agent has been silent for a day, so each cluster has a finding to confirm. */
export async function benchSick(cluster: ControlPlane, { fleetCli, baseline }: Peers): Promise<void> {
  const env = { KUBECONFIG: cluster.kubeconfig, HOME: cluster.folder };
  await checkIn(cluster, -DAY);
  const diagnose =
    (binary: string): Job =>
    () =>
      measure([[binary, "diagnose", "--fail-on=warning"]], env, 1);
  const result = await interleaved(ROUNDS, {
    "diagnose, all agents silent": diagnose(BINARY),
    baseline: baseline ? diagnose(baseline) : undefined,
    "fleet monitor": fleetCli ? () => measure([[fleetCli, "monitor", "-n", WORKSPACE]], env) : undefined,
  });
  if (fleetCli)
    reportNumber(
      "fleet monitor / diagnose",
      result["fleet monitor"].seconds / result["diagnose, all agents silent"].seconds,
    );
  await checkIn(cluster);
}

export function compareReading(small: Scans, large: Scans): void {
  const ratio = (a: keyof Scans, b: keyof Scans): void => {
    if (large[a] && large[b]) reportNumber(`${a} / ${b}`, large[a].seconds / large[b].seconds);
  };
  ratio("fleet monitor", "diagnose");
  // No program that reads every deployment can beat the peer by more than this.
  ratio("fleet monitor", "raw deployments");
  ratio("diagnose", "baseline");
  ratio("diagnose", "raw lists");
  ratio("diagnose, far", "raw lists, far");
  ratio("render", "diagnose");
  ratio("diagnose a cluster", "diagnose");
  reportNumber("diagnose, ten times the deployments", large.diagnose.seconds / small.diagnose.seconds);
}

export async function benchStartUp(): Promise<void> {
  const result = await interleaved(31, {
    version: () => measure([[BINARY, "version"]]),
    "kubectl version --client": () => measure([[findProgram("kubectl") ?? "", "version", "--client"]]),
  });
  reportNumber(
    "version / kubectl version --client",
    result.version.seconds / result["kubectl version --client"].seconds,
  );
}
