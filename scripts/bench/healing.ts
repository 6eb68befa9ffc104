// One-shot heal of 500 broken deployments, beside the same requests sent bare.
import pLimit from "p-limit";
import { toBase64 } from "#encoding/digest.ts";
import type { ControlPlane } from "../../tests/support/control-plane.ts";
import { ApiProxy } from "../../tests/support/proxy.ts";
import { BINARY } from "../compile.ts";
import { BUNDLES, type Slot, secretPath } from "./estate.ts";
import { interleaved, measure, report, reportNumber, type Sample } from "./measure.ts";

const BROKEN = 500;

export const corrupt = (cluster: ControlPlane, slot: Slot): Promise<unknown> =>
  cluster.call("PATCH", secretPath(slot), { data: { values: toBase64("replicas: 999") } });

export async function benchHealing(cluster: ControlPlane, clusters: number): Promise<void> {
  const slots = Array.from(
    { length: BROKEN },
    (_, index): Slot => ({ bundle: index % BUNDLES, cluster: Math.floor((index * clusters) / BROKEN) }),
  );
  const afterBreaking = async (job: () => Promise<Sample>): Promise<Sample> => {
    await pLimit(8).map(slots, (slot) => corrupt(cluster, slot));
    return job();
  };
  const heal = (kubeconfig: string): Promise<Sample> =>
    measure([[BINARY, "heal", "--yes"]], { KUBECONFIG: kubeconfig, HOME: cluster.folder });
  using proxy = new ApiProxy(cluster);
  await afterBreaking(() => heal(proxy.kubeconfig));
  report("requests, of which writes", `${proxy.seen.length}, ${proxy.writes.length}`);
  reportNumber(
    "nudges for each Bundle",
    proxy.writes.filter(({ path }) => path.includes("/bundles/")).length / BUNDLES,
  );
  const result = await interleaved(3, {
    heal: () => afterBreaking(() => heal(cluster.kubeconfig)),
    "the same requests, bare": () => afterBreaking(() => replay(cluster, proxy.seen)),
  });
  reportNumber("heal / bare requests", result.heal.seconds / result["the same requests, bare"].seconds);
}

/** Eight at a time, unparsed and without waits. Versions are dropped, and nudges made new, so that each write lands. */
export async function replay(cluster: ControlPlane, requests: ApiProxy["seen"]): Promise<Sample> {
  const stamp = new Date().toISOString();
  const startedAt = performance.now();
  await pLimit(8).map(requests, async ({ method, path, body }) => {
    const fresh = body.replace(/,?"resourceVersion":"\d+"/, "").replace(/\d{4}-[\d-]+T[\d:.]+Z/, stamp);
    const response = await cluster.send(method, path, fresh ? JSON.parse(fresh) : undefined);
    if (method !== "GET" && !response.ok) throw new Error(`${method} ${path}: ${response.status}`);
    await response.body?.pipeTo(new WritableStream());
  });
  return { seconds: (performance.now() - startedAt) / 1000, megabytes: 0 };
}
