// The cures that restart or replace a Pod. Fleet imports the cluster and installs its agent, as it does under Rancher.

import { afterAll, beforeAll, expect } from "bun:test";
import { readFileSync } from "node:fs";
import { operator } from "../support/binary.ts";
import { serveCharts } from "../support/chart-repo.ts";
import { describeOnTwoClusters } from "../support/cluster.ts";
import { findingNamed, follow, untilSound } from "../support/cures.ts";
import { cure } from "../support/declared-cures.ts";
import { API, liveLease } from "../support/fleet.ts";
import { base64, ensureNamespace, fromBase64, load, pathOf } from "../support/objects.ts";
import { Pods } from "../support/pods.ts";
import { chartFiles, ENV, forEachFleetRelease, RealFleet, WORKSPACE } from "../support/real-fleet.ts";
import { RealGit } from "../support/real-git.ts";
import { kubeconfigOf, saved } from "../support/releases.ts";
import { eventually } from "../support/wait.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 1);
const SYSTEM = ENV.NAMESPACE;
const CLUSTER = { apiVersion: API, kind: "Cluster", metadata: { name: "edge-1", namespace: WORKSPACE } };
const ON_CLUSTER = ["cluster/edge-1", "-n", WORKSPACE];
const ON_REPO = ["gitrepo/shop", "-n", WORKSPACE];
const HOUR_AGO = () => new Date(Date.now() - 3_600_000).toISOString().replace(/\.\d+/, "");

const CONTROLLER_ENV = Object.entries({
  EXPERIMENTAL_HELM_OPS: "true",
  FLEET_AGENT_ELECTION_LEASE_DURATION: "30s",
  FLEET_AGENT_ELECTION_RENEW_DEADLINE: "25s",
  FLEET_AGENT_ELECTION_RETRY_PERIOD: "2s",
}).map(([name, value]) => ({ name, value }));

function deploymentOf(app: string, ...args: string[]) {
  const container = { name: app, image: "none", command: ["fleetcontroller", ...args], env: CONTROLLER_ENV };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: app, namespace: SYSTEM },
    spec: {
      selector: { matchLabels: { app } },
      template: {
        metadata: { labels: { app } },
        spec: { containers: [container] },
      },
    },
  };
}

forEachFleetRelease((release) =>
  describeOnTwoClusters(`Pods beside the real Fleet ${release}`, (management, edge) => {
    const fleet = new RealFleet(management, release, edge);
    const git = new RealGit(fleet);
    const [controllers, agents] = [new Pods(management, fleet), new Pods(edge, fleet)];
    let user: ReturnType<typeof operator>;
    let replicas = 0;

    beforeAll(async () => {
      await fleet.install();
      await ensureNamespace(edge, "apps");
      const config = {
        agentTLSMode: "strict",
        apiServerURL: management.url,
        apiServerCA: base64(readFileSync(management.caFile, "utf8")),
      };
      await management.call("PATCH", `/api/v1/namespaces/${SYSTEM}/configmaps/fleet-controller`, {
        data: { config: JSON.stringify(config) },
      });
      await management.call("PATCH", pathOf(deploymentOf("fleet-controller")), { spec: { replicas: 0 } });
      await fleet.startController();
      await git.startJobs();
      await load(management, [
        deploymentOf("agentmanagement", "agentmanagement", "--disable-bootstrap"),
        deploymentOf("gitjob", "gitjob", "--disable-metrics", "--listen=127.0.0.1:0"),
        deploymentOf("helmops", "helmops", "--disable-metrics"),
      ]);
      for (const pods of [controllers, agents]) pods.start();
      user = operator(saved(kubeconfigOf({ management: { on: management }, "edge-1": { on: edge } })));
    }, 120_000);
    afterAll(() => Promise.all([git.stop(), controllers.stop(), agents.stop()]));

    // A file changes too, since v0.13 can purge a Content that a new ID still uses.
    const commit = () =>
      git.push("shop", {
        ...chartFiles("shop-app", { helm: { values: { replicas: ++replicas } } }, "app/"),
        "app/chart/templates/note.yaml": `# ${replicas}`,
      });
    const patchStatus = (object, status: object) =>
      management.call("PATCH", `${pathOf(object)}/status`, { status });

    async function expectNextCommit() {
      const { code, stdout } = await user.run("wait", ...ON_REPO, "--commit", await commit(), "--timeout=2m");
      expect(code, stdout).toBe(0);
      expect(await fleet.deployedValues("shop-app")).toEqual({ replicas });
      await untilSound(user, ON_CLUSTER);
    }

    cure(
      "a cluster is imported once its Secret is made, and then given a kubeconfig that works",
      ["rollout-stalled/cluster-not-imported"],
      async () => {
        await load(management, [{ ...CLUSTER, spec: { kubeConfigSecret: "edge-1" } }]);
        const refused = saved(kubeconfigOf({ edge: { on: edge, user: { token: "expired" } } }));
        await follow(user, await findingNamed(user, "rollout-stalled/cluster-not-imported", ON_CLUSTER), {
          only: /create secret/,
          fill: { KUBECONFIG: refused },
        });
        const finding = await eventually(async () => {
          const found = await findingNamed(user, "rollout-stalled/cluster-not-imported", ON_CLUSTER);
          return found.next[0].command.includes("patch") && found;
        }, "the kubeconfig is refused");
        const fill = { BASE64_OF_KUBECONFIG: base64(JSON.stringify(kubeconfigOf({ edge: { on: edge } }))) };
        await follow(user, finding, { only: /patch/, fill });
        await commit();
        await git.create("shop", { paths: ["app"] });
        await expectNextCommit();
      },
    );

    cure("an agent that hangs is restarted", ["rollout-stalled/agent-offline"], async () => {
      for (let round = 0; round < ROUNDS; round++) {
        agents.freeze("fleet-agent");
        await patchStatus(CLUSTER, { agent: { lastSeen: HOUR_AGO() } });
        await findingNamed(user, "agent-offline", ON_CLUSTER);
        await commit();
        await follow(user, await findingNamed(user, "rollout-stalled/agent-offline", ON_CLUSTER), {
          only: /app=/,
        });
        await expectNextCommit();
      }
    });

    cure(
      "an agent that hangs between two check-ins is restarted",
      ["rollout-stalled/agent-not-applying"],
      async () => {
        agents.freeze("fleet-agent");
        await commit();
        await follow(user, await findingNamed(user, "rollout-stalled/agent-not-applying", ON_CLUSTER), {
          only: /app=/,
        });
        await expectNextCommit();
      },
    );

    cure(
      "an agent whose login is refused is replaced, and no release is touched",
      ["agent-offline"],
      async () => {
        const path = `/api/v1/namespaces/${SYSTEM}/secrets/fleet-agent`;
        for (let round = 0; round < ROUNDS; round++) {
          const before = await fleet.releaseRecords("shop-app");
          agents.freeze("fleet-agent");
          const login = fromBase64((await edge.call("GET", path)).data.kubeconfig);
          await edge.call("PATCH", path, {
            stringData: { kubeconfig: login.replace(/token: \S+/, "token: expired") },
          });
          await patchStatus(CLUSTER, { agent: { lastSeen: HOUR_AGO() } });
          await follow(user, await findingNamed(user, "agent-offline", ON_CLUSTER));
          await untilSound(user, ON_CLUSTER, { limitMs: 180_000 });
          expect(fromBase64((await edge.call("GET", path)).data.kubeconfig)).not.toContain("expired");
          expect(await fleet.releaseRecords("shop-app")).toEqual(before);
          await expectNextCommit();
        }
      },
    );

    const editRepo = (spec: object) => management.call("PATCH", pathOf(git.repo("shop")), { spec });

    cure("a controller that polls no more is restarted", ["rollout-stalled/polling-stopped"], async () => {
      controllers.freeze("gitjob");
      await patchStatus(git.repo("shop"), { lastPollingTriggered: HOUR_AGO() });
      await follow(user, await findingNamed(user, "rollout-stalled/polling-stopped", ON_REPO));
      await expectNextCommit();
    });

    cure(
      "a controller that does not take up an edit is restarted",
      ["rollout-stalled/gitrepo-not-reconciled"],
      async () => {
        controllers.freeze("gitjob");
        await editRepo({ pollingInterval: "2s" });
        await follow(user, await findingNamed(user, "rollout-stalled/gitrepo-not-reconciled", ON_REPO));
        await expectNextCommit();
      },
    );

    cure(
      "a controller that does not start a forced sync is restarted",
      ["rollout-stalled/force-sync-unapplied"],
      async () => {
        controllers.freeze("gitjob");
        await editRepo({ forceSyncGeneration: 1 });
        await follow(user, await findingNamed(user, "rollout-stalled/force-sync-unapplied", ON_REPO));
        await expectNextCommit();
      },
    );

    cure(
      "a controller that does not take up a HelmOp is restarted",
      ["rollout-stalled/helmop-not-reconciled"],
      async () => {
        using charts = await serveCharts();
        const target = ["helmop/metrics", "-n", WORKSPACE];
        const helmOp = {
          apiVersion: API,
          kind: "HelmOp",
          metadata: { name: "metrics", namespace: WORKSPACE },
        };
        const helm = { repo: charts.url, chart: "shop", version: "1.0.0", values: { replicas: 1 } };
        controllers.freeze("helmops");
        const spec = { helm, defaultNamespace: "apps", targets: [{ clusterName: "edge-1" }] };
        await load(management, [{ ...helmOp, spec }]);
        await follow(user, await findingNamed(user, "rollout-stalled/helmop-not-reconciled", target));
        await untilSound(user, target);
        await management.call("PATCH", pathOf(helmOp), { spec: { helm: { values: { replicas: 5 } } } });
        expect((await user.run("wait", ...target, "--timeout=2m")).code).toBe(0);
        expect(await fleet.deployedValues("metrics")).toEqual({ replicas: 5 });
      },
    );

    cure("a controller that hangs while nothing waits for it is restarted", ["controller-down"], async () => {
      const deployment = deploymentOf("fleet-controller", "--disable-metrics");
      const lease = pathOf(liveLease());
      await fleet.stopController();
      await management.call("DELETE", lease);
      await management.call("DELETE", pathOf(deployment));
      await load(management, [deployment]);
      await eventually(async () => (await management.send("GET", lease)).ok, "the Pod leads");
      await untilSound(user, ON_REPO);
      controllers.freeze("fleet-controller");
      await management.call("PATCH", lease, { spec: { renewTime: HOUR_AGO().replace("Z", ".000000Z") } });
      await follow(user, await findingNamed(user, "controller-down", ON_REPO));
      await expectNextCommit();
    });
  }),
);
