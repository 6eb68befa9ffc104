// Following one broken Bundle to its containers on 200 clusters, beside the same requests sent bare.

import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Agent, get } from "node:https";
import { finished } from "node:stream/promises";
import pLimit from "p-limit";
import { ControlPlane } from "../../tests/support/control-plane.ts";
import { load, recording } from "../../tests/support/objects.ts";
import { ApiProxy } from "../../tests/support/proxy.ts";
import { kubeconfigOf, saved, uidOf } from "../../tests/support/releases.ts";
import { BINARY } from "../compile.ts";
import { recordFor } from "./downstream.ts";
import { checkIn, clusterName, deploymentPath, nameOf, seed } from "./estate.ts";
import { replay } from "./healing.ts";
import { interleaved, measure, report, reportNumber, type Sample } from "./measure.ts";

const CLUSTERS = 200;

/** Gives the cluster a Deployment whose container crashes, in the cluster's own namespace. */
async function breakOn(management: ControlPlane, edge: ControlPlane, cluster: number): Promise<void> {
  const [slot, namespace] = [{ bundle: 0, cluster }, clusterName(cluster)];
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default", namespace } };
  await load(edge, [account, recordFor(slot)]);
  for (const kind of ["Deployment", "ReplicaSet", "Pod"]) {
    const object = CRASHING.find((one: { kind: string }) => one.kind === kind);
    const metadata = { ...object.metadata, namespace, ownerReferences: undefined };
    await load(edge, [{ ...object, metadata }]);
  }
  const summary = { state: "updating", transitioning: true, message: ["Available: 0/1"] };
  const nonReadyStatus = [{ apiVersion: "apps/v1", kind: "Deployment", namespace, name: "till", summary }];
  const conditions = [{ type: "Ready", status: "False", lastUpdateTime: "2026-01-01T00:00:00Z" }];
  await management.call("PATCH", `${deploymentPath(slot)}/status`, {
    status: { ready: false, nonReadyStatus, conditions },
  });
}

const CRASHING = recording("workloads/edge-1.json").filter(({ metadata }: { metadata: { name: string } }) =>
  metadata.name.startsWith("till"),
);

export async function benchWorkloads(): Promise<void> {
  const [management, edge] = [new ControlPlane(), new ControlPlane()];
  try {
    await Promise.all([management.start(), edge.start()]);
    await seed(management, CLUSTERS, await uidOf(edge), 1);
    await checkIn(management);
    await pLimit(8).map(Array(CLUSTERS).keys(), (cluster) => breakOn(management, edge, cluster));
    await compare(management, edge);
  } finally {
    await Promise.all([management.stop(), edge.stop()]);
  }
}

async function compare(management: ControlPlane, edge: ControlPlane): Promise<void> {
  const envOf = (ofManagement: string, ofEdge: string): Record<string, string> => {
    const downstream = Array.from({ length: CLUSTERS }, (_, index) => [
      clusterName(index),
      { on: edge, cluster: { server: ofEdge } },
    ]);
    const first = { management: { on: management, cluster: { server: ofManagement } } };
    const KUBECONFIG = saved(kubeconfigOf({ ...first, ...Object.fromEntries(downstream) }));
    return { KUBECONFIG, HOME: management.folder };
  };
  const diagnose = (...target: string[]): string[] => [
    BINARY,
    "diagnose",
    ...target,
    "--downstream",
    "-ojson",
  ];
  const { namespace, name } = nameOf({ bundle: 0, cluster: 0 });
  using toManagement = new ApiProxy(management);
  using toEdge = new ApiProxy(edge);
  const recorded = Bun.spawn(diagnose(`bundle/${name}`), { env: envOf(toManagement.url, toEdge.url) });
  const { findings } = (await new Response(recorded.stdout).json()) as { findings: { message: string }[] };
  report("crashes named", `${findings.filter(({ message }) => message.includes("code 78")).length}`);
  report(
    "requests, of which downstream",
    `${toManagement.seen.length + toEdge.seen.length}, ${toEdge.seen.length}`,
  );
  const env = envOf(management.url, edge.url);
  const bare = async (): Promise<Sample> => {
    const parts = [await replay(management, toManagement.seen), await visitBare(edge, toEdge.seen)];
    return { seconds: parts.reduce((sum, { seconds }) => sum + seconds, 0), megabytes: 0 };
  };
  const result = await interleaved(5, {
    "one broken Bundle": () => measure([diagnose(`bundle/${name}`)], env, 1),
    "its requests, bare": bare,
    "one broken deployment": () => measure([diagnose(`bd/${name}`, "-n", namespace)], env, 1),
  });
  reportNumber(
    "Bundle / bare requests",
    result["one broken Bundle"].seconds / result["its requests, bare"].seconds,
  );
}

/** Each cluster needs a connection of its own. Its share of the requests goes over that, eight clusters at a time. */
async function visitBare(edge: ControlPlane, requests: ApiProxy["seen"]): Promise<Sample> {
  const [ca, headers] = [readFileSync(edge.caFile), { authorization: `Bearer ${edge.token}` }];
  const startedAt = performance.now();
  await pLimit(8).map(Map.groupBy(requests, (_, index) => index % CLUSTERS).values(), async (share) => {
    const agent = new Agent({ keepAlive: true, ca });
    for (const { path } of share) {
      const answer = await new Promise<IncomingMessage>((resolve, reject) =>
        get(edge.url + path, { agent, headers }, resolve).on("error", reject),
      );
      await finished(answer.resume());
    }
    agent.destroy();
  });
  return { seconds: (performance.now() - startedAt) / 1000, megabytes: 0 };
}
