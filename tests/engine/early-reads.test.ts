// Silent clusters are confirmed while the big lists arrive.

import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { estate, installFleet } from "../support/fleet.ts";
import { load, pathOf } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";

describeOnCluster("twelve silent agents behind a slow list", (cluster) => {
  const parts = estate("slow", { clusters: 12 });
  for (const { status } of parts.clusters) status.agent.lastSeen = "2026-01-01T00:00:00Z";
  beforeAll(async () => {
    await installFleet(cluster);
    await load(cluster, parts.objects());
  });

  test("are confirmed by two lists, apart from one that checks in between them", async () => {
    using proxy = new ApiProxy(cluster);
    const secondList = Promise.withResolvers();
    let freshLists = 0;
    proxy.handle = async ({ path, pass }) => {
      if (/\/bundledeployments\?/.test(path)) await secondList.promise.then(() => Bun.sleep(1000));
      if (!/\/clusters\?limit/.test(path) || ++freshLists !== 2) return pass();
      const status = { agent: { lastSeen: new Date().toISOString().replace(/\.\d+/, "") } };
      await cluster.call("PATCH", `${pathOf(parts.clusters[0])}/status`, { status });
      secondList.resolve();
      return pass();
    };
    const { findings } = (await operator(proxy.kubeconfig).run("-ojson")).json;
    const byName = proxy.seen.flatMap(({ path }) => /\/clusters\/(\w+)$/.exec(path)?.[1] ?? []);
    expect([findings.length, byName]).toEqual([11, ["c1"]]);
  });
});
