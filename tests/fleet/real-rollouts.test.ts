// Redeploys and rollout limits beside Fleet's real controller and agents. REDEPLOYS sets how many run in a row.
import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { secretOf, stateOf } from "../support/fleet.ts";
import { pathOf } from "../support/objects.ts";
import { forEachFleetRelease, RealFleet, WORKSPACE } from "../support/real-fleet.ts";
import { eventually } from "../support/wait.ts";

const REDEPLOYS = Number(process.env.REDEPLOYS ?? 30);
const RING = ["ring-1", "ring-2", "ring-3", "ring-4"];

/** No controller runs Deployments here, so a release with this one never gets ready. */
const UNREADY_IF_BROKEN = `{{ if .Values.isBroken }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  selector: {matchLabels: {app: broken}}
  template:
    metadata: {labels: {app: broken}}
    spec: {containers: [{name: main, image: none}]}
{{ end }}
`;

const sites = (...clusters: string[]) => ({
  clusterSelector: {
    matchExpressions: [{ key: "site", operator: "In", values: clusters.map((name) => `site-of-${name}`) }],
  },
});

forEachFleetRelease((release) => {
  describeOnCluster(`redeploys beside the real Fleet ${release}`, (cluster) => {
    const fleet = new RealFleet(cluster, release);
    const values = { replicas: 3 };
    beforeAll(() => fleet.start(), 120_000);

    test.each([
      ["with a target", "named", ["bundle/named"]],
      ["without a target", "unnamed", []],
    ])(
      "%s, the right values are installed by the time heal exits",
      async (_, name, target) => {
        await fleet.commit(name, { values });
        await fleet.untilDeployed(name, values);
        for (let run = 0; run < REDEPLOYS; run++) {
          await fleet.installDefaults(name);
          const { code, json } = await operator(cluster.kubeconfig).run(
            "heal",
            ...target,
            "--allow=redeploy",
            "--yes",
            "-ojson",
          );
          const installed = await fleet.deployedValues(name);
          const outcomes = json.repairs.map(({ action, outcome }) => `${action} ${outcome}`);
          expect({ run, code, outcomes, installed }).toEqual({
            run,
            code: 0,
            outcomes: ["restore healed", "redeploy healed"],
            installed: values,
          });
        }
      },
      REDEPLOYS * 60_000,
    );
  });

  describeOnCluster(`rollout limits beside the real Fleet ${release}`, (cluster) => {
    const fleet = new RealFleet(cluster, release);
    const user = operator(cluster.kubeconfig);
    const heal = (name: string, ...flags: string[]) =>
      user.run("heal", `bundle/${name}`, "-n", WORKSPACE, "--yes", "-ojson", ...flags);
    const outcomes = ({ repairs }) =>
      Object.fromEntries(repairs.map(({ cluster: on, outcome }) => [on, outcome]));
    const states = (name: string) =>
      Promise.all(RING.map((on) => stateOf(cluster, fleet.deployment(name, on))));
    const versions = (name: string) =>
      Promise.all(RING.map(async (on) => (await fleet.deployedValues(name, on)).version));
    const untilVersions = (name: string, wanted: number[]) =>
      eventually(async () => Bun.deepEquals(await versions(name), wanted), `${name} runs ${wanted}`);

    const commit = (name: string, values: object, fleetYaml: object) =>
      fleet.commit(name, {
        values,
        clusters: RING,
        files: { "chart/templates/deployment.yaml": UNREADY_IF_BROKEN },
        fleetYaml: {
          ...fleetYaml,
          targetCustomizations: RING.map((on) => ({
            name: `own-${on}`,
            clusterName: on,
            defaultNamespace: on,
          })),
        },
      });

    async function rollOut(name: string, fleetYaml: object, more = {}) {
      await commit(name, { version: 1, ...more }, fleetYaml);
      await untilVersions(name, [1, 1, 1, 1]);
      await fleet.untilReady(name);
    }

    async function failCanary(name: string, fleetYaml: object, more = {}) {
      await rollOut(name, fleetYaml, more);
      await commit(name, { version: 2, isBroken: true, ...more }, fleetYaml);
      await untilVersions(name, [2, 1, 1, 1]);
      // A pass that is still under way would undo the damage that the test is about to do.
      await Bun.sleep(3000);
    }

    beforeAll(async () => {
      await fleet.start();
      for (const on of RING) await fleet.addCluster(on);
      for (const on of RING) await fleet.startAgent(on);
    }, 120_000);

    test("a redeploy goes in waves, and never has more unavailable than the Bundle allows", async () => {
      await rollOut("waves", { rolloutStrategy: { maxUnavailable: 1 } });
      const before = await states("waves");
      const healing = heal("waves", "--allow=redeploy");
      let most = 0;
      while (!(await Promise.race([healing, Bun.sleep(20)]))) {
        const { items } = await cluster.call(
          "GET",
          "/apis/fleet.cattle.io/v1alpha1/bundledeployments?fieldSelector=metadata.name=waves",
        );
        most = Math.max(most, items.filter(({ status }) => !status.appliedDeploymentID).length);
      }
      const { code, json } = await healing;
      expect([code, Object.values(outcomes(json)), most]).toEqual([0, RING.map(() => "healed"), 1]);
      for (const [index, { status }] of (await states("waves")).entries())
        expect(status.release).not.toBe(before[index].status.release);
    });

    test("a redeploy behind a failed canary releases the commit nowhere", async () => {
      await failCanary("canary", { rolloutStrategy: { maxUnavailable: 1 } });
      const { code, json } = await heal("canary", "--allow=redeploy");
      expect([code, outcomes(json)]).toEqual([
        1,
        { "ring-1": "healed", "ring-2": "skipped", "ring-3": "skipped", "ring-4": "skipped" },
      ]);
      await Bun.sleep(3000);
      expect(await versions("canary")).toEqual([2, 1, 1, 1]);
    });

    test("a paused Bundle is not redeployed, and keeps to its limit on unpause", async () => {
      const rolloutStrategy = { maxUnavailable: 1 };
      await rollOut("paused", { rolloutStrategy });
      await commit("paused", { version: 2, isBroken: true }, { rolloutStrategy, paused: true });
      await eventually(
        async () => (await states("paused")).every(({ spec }) => spec.paused),
        "the pause has arrived",
      );
      expect(await heal("paused", "--allow=redeploy")).toMatchObject({ code: 1, json: { run: null } });
      await cluster.call("PATCH", pathOf(fleet.bundle("paused")), { spec: { paused: false } });
      await untilVersions("paused", [2, 1, 1, 1]);
      await Bun.sleep(3000);
      expect(await versions("paused")).toEqual([2, 1, 1, 1]);
    });

    test("regenerate stays out of a held partition", async () => {
      const partitions = [
        { name: "staging", ...sites("ring-1", "ring-2") },
        { name: "production", ...sites("ring-3", "ring-4") },
      ];
      const unrenderable = { id: `x\${ if now }\${ .ClusterName | sha256sum | trunc 8 }\${ end }` };
      await failCanary("held", { rolloutStrategy: { maxUnavailable: 1, partitions } }, unrenderable);
      const production = fleet.deployment("held", "ring-4");
      const { deploymentID } = (await stateOf(cluster, production)).spec;
      await cluster.call("DELETE", pathOf(secretOf(production)));
      const { code, json } = await heal("held", "--allow=regenerate");
      expect([code, json.repairs]).toMatchObject([
        1,
        [{ action: "regenerate", outcome: "skipped", reason: "its partition is held behind staging" }],
      ]);
      expect((await stateOf(cluster, production)).spec.deploymentID).toBe(deploymentID);
    });

    test("a redeploy on a cluster with no agent stays pending", async () => {
      await fleet.commit("agentless", { values: { version: 1 }, clusters: ["edge-2"] });
      const deployment = fleet.deployment("agentless", "edge-2");
      const { spec } = await eventually(() => stateOf(cluster, deployment), "Fleet has made the deployment");
      await cluster.call("PATCH", `${pathOf(deployment)}/status`, {
        status: { appliedDeploymentID: spec.deploymentID, ready: true },
      });
      const { code, json } = await heal("agentless", "--allow=redeploy", "--timeout=5s");
      expect([code, outcomes(json)]).toEqual([1, { "edge-2": "pending" }]);
    });

    test("a nudge that does not help stays pending, and the stall is still reported", async () => {
      await rollOut("silent", {});
      // v0.13 has no downstreamResources. There the same silent retry follows from a missing OCI Secret.
      if (Bun.semver.order(release, "0.14.0") < 0)
        await cluster.call("PATCH", pathOf(fleet.bundle("silent")), { spec: { contentsId: "missing" } });
      else
        await commit(
          "silent",
          { version: 2 },
          { downstreamResources: [{ kind: "Secret", name: "missing" }] },
        );
      await Bun.sleep(9000);
      const { code, json } = await heal("silent", "--stuck-after=8s", "--timeout=4s");
      expect([code, json.repairs]).toMatchObject([1, [{ action: "nudge", outcome: "pending" }]]);
      const after = await user.run("bundle/silent", "--stuck-after=8s", "-ojson");
      expect(after.json.findings.map(({ evidence }) => evidence.cause)).toContain("bundle-not-reconciled");
      expect((await versions("silent")).at(-1)).toBe(1);
    });
  });
});
