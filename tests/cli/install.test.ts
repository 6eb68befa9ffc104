// Nothing is assumed about the install: not where Fleet runs, nor that a role was applied again after an upgrade.

import { beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { controllerAt, estate, liveLease } from "../support/fleet.ts";
import { installFleetCrds } from "../support/fleet-crds.ts";
import { fixture, installCrds, load, recording } from "../support/objects.ts";
import { untilAllowed } from "../support/rbac.ts";

describeOnCluster("under the read role of the first release", (cluster) => {
  const run = async (...args: string[]) => {
    const kubeconfig = cluster.writeKubeconfig("reader", { user: { token: cluster.token, as: "reader" } });
    return operator(kubeconfig).run(...args, "-ojson");
  };

  beforeAll(async () => {
    const role = JSON.parse(readFileSync(fixture("released-read-role.json"), "utf8"));
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: role.kind, name: role.metadata.name };
    const binding = {
      ...role,
      kind: "ClusterRoleBinding",
      rules: undefined,
      roleRef,
      subjects: [{ kind: "User", name: "reader" }],
    };
    await load(cluster, [role, binding]);
    await untilAllowed(cluster, "reader", { verb: "list", resource: "secrets" });
    await installFleetCrds(cluster);
    await installCrds(cluster, "helm.cattle.io/v1", ["HelmChart", "HelmChartConfig"]);
  });

  test("Fleet is found in another namespace, with its Lease and its check-in interval", async () => {
    const elsewhere = (object) => ({ ...object, metadata: { ...object.metadata, namespace: "gitops" } });
    const config = {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "fleet-controller" },
      data: { config: '{"agentCheckinInterval": "1m"}' },
    };
    const parts = estate("moved");
    parts.bundle.status.observedGeneration = 0;
    parts.clusters[0].status.agent.lastSeen = new Date(Date.now() - 180_000).toISOString();
    await load(cluster, [
      ...[controllerAt("v0.16.1"), liveLease(), config].map(elsewhere),
      ...parts.objects(),
    ]);
    for (const flags of [[], ["--fleet-namespace=gitops"]]) {
      const { findings, unchecked } = (await run("-n", "moved", "--stuck-after=0s", ...flags)).json;
      expect(findings).toMatchObject([
        { evidence: { cause: "bundle-not-reconciled" } },
        { code: "agent-offline" },
      ]);
      expect(unchecked).toEqual([]);
    }
  });

  test("Pods are unchecked, and leave the exit code alone", async () => {
    const objects = recording("reported-symptoms/pod-unschedulable.json").filter(
      ({ kind }) => !["Pod", "Node", "Lease"].includes(kind),
    );
    const { spec } = objects.find(({ kind }) => kind === "Job");
    spec.manualSelector = true;
    await load(cluster, objects);
    const { code, json } = await run("helmchart/ingress");
    expect(json).toMatchObject({
      unchecked: [{ what: "pods", essential: false }],
      waiting: [{ cause: "running" }],
    });
    expect(code).toBe(0);
  });
});
