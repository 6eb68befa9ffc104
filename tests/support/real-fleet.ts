// Fleet's own controller, agent and CLI, run against a test control plane.

import { describe } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { $ } from "bun";
import { findProgram } from "../../scripts/control-plane-assets.ts";
import { scratchFolder } from "./binary.ts";
import type { ControlPlane } from "./control-plane.ts";
import { API, clusterNamespace, LEASE_NAME, stateOf } from "./fleet.ts";
import { installFleetCrds } from "./fleet-crds.ts";
import { base64, ensureNamespace, load, pathOf, recording } from "./objects.ts";
import { eventually } from "./wait.ts";

const SYSTEM = "cattle-fleet-system";
export const WORKSPACE = "fleet-default";

/** FLEET_BINARIES holds one folder for each release, with fleetcontroller, fleetagent, fleetcli and, optionally, crds.yaml. */
const ROOT = process.env.FLEET_BINARIES ?? "";
const RELEASES = ROOT
  ? readdirSync(ROOT).filter((name) => existsSync(join(ROOT, name, "fleetcontroller")))
  : [];

/** Declares the tests once for each release. Without any, they are declared once, so that each counts as skipped. */
export function forEachFleetRelease(tests: (release: string) => void) {
  for (const release of RELEASES) tests(release);
  if (RELEASES.length === 0) describe.skip("without FLEET_BINARIES", () => tests("v0.16.1"));
}

export const ENV = {
  NAMESPACE: SYSTEM,
  CATTLE_ELECTION_LEASE_DURATION: "30s",
  CATTLE_ELECTION_RENEW_DEADLINE: "25s",
  CATTLE_ELECTION_RETRY_PERIOD: "2s",
  EXPERIMENTAL_COPY_RESOURCES_DOWNSTREAM: "true",
  FLEET_AGENT_PPROF_DISABLED: "true",
  FLEET_METRICS_BIND_ADDRESS: "0",
  FLEET_HEALTHPROBE_BIND_ADDRESS: "0",
  FLEET_AGENT_METRICS_BIND_ADDRESS: "0",
  FLEET_AGENT_PROBE_BIND_ADDRESS: "0",
};

type Commit = {
  values?: object;
  fleetYaml?: object;
  files?: Record<string, string>;
  clusters?: string[];
  flags?: string[];
};

/** A chart whose one ConfigMap shows the values that were really deployed, with its fleet.yaml. */
export function chartFiles(name: string, fleetYaml, folder = "") {
  return {
    [`${folder}fleet.yaml`]: JSON.stringify({
      defaultNamespace: "apps",
      ...fleetYaml,
      helm: { chart: "chart", ...fleetYaml.helm },
    }),
    [`${folder}chart/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
    [`${folder}chart/templates/cm.yaml`]: `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  values: {{ toJson .Values | quote }}\n`,
  };
}

/** Cluster edge-1 has an agent, which installs into `downstream`; edge-2 has none. */
export class RealFleet {
  agent?: Bun.Subprocess;
  private controller?: Bun.Subprocess;

  constructor(
    readonly cluster: ControlPlane,
    readonly release: string,
    readonly downstream = cluster,
  ) {}

  program = (name: string) => join(ROOT, this.release, name);
  bundle = (name: string) => ({ apiVersion: API, kind: "Bundle", metadata: { name, namespace: WORKSPACE } });
  deployment = (name: string, on = "edge-1") => ({
    apiVersion: API,
    kind: "BundleDeployment",
    metadata: { name, namespace: clusterNamespace(WORKSPACE, on) },
  });
  kubectl = (...args: string[]) =>
    $`${findProgram("kubectl")} --kubeconfig ${this.cluster.kubeconfig} --cache-dir ${this.cluster.folder} ${args}`.text();

  async start() {
    await this.install();
    for (const name of ["edge-1", "edge-2"]) await this.addCluster(name);
    await this.startController();
    this.agent = await this.startAgent("edge-1", SYSTEM);
  }

  async addCluster(name: string) {
    const namespace = clusterNamespace(WORKSPACE, name);
    await ensureNamespace(this.cluster, namespace);
    const metadata = { name, namespace: WORKSPACE, labels: { site: `site-of-${name}` } };
    const spec = { templateValues: { db: { host: "db.example", port: 5432 }, flag: "yes" } };
    await load(this.cluster, [{ apiVersion: API, kind: "Cluster", metadata, spec, status: { namespace } }]);
  }

  /** Agents that share a server need a namespace each, and so do the releases that they install. */
  async startAgent(clusterName: string, namespace = `agent-${clusterName}`) {
    const { cluster } = this;
    const deploymentNamespace = clusterNamespace(WORKSPACE, clusterName);
    const path = cluster.writeKubeconfig(`agent-${clusterName}`, {
      context: { namespace: deploymentNamespace },
    });
    const stringData = {
      kubeconfig: readFileSync(path, "utf8"),
      clusterName,
      clusterNamespace: WORKSPACE,
      deploymentNamespace,
    };
    const metadata = { name: "fleet-agent", namespace };
    await load(this.downstream, [
      { apiVersion: "v1", kind: "Secret", metadata, stringData },
      { apiVersion: "v1", kind: "ConfigMap", metadata, data: { config: "{}" } },
    ]);
    return this.downstream.spawn(`fleetagent-${clusterName}`, [this.program("fleetagent")], {
      ...ENV,
      NAMESPACE: namespace,
    });
  }

  async install() {
    const { cluster } = this;
    if (existsSync(this.program("crds.yaml"))) await this.kubectl("create", "-f", this.program("crds.yaml"));
    else
      await installFleetCrds(cluster, [
        "ClusterRegistration",
        "ClusterRegistrationToken",
        "GitRepoRestriction",
        "ImageScan",
        "Policy",
        "Schedule",
      ]);
    await this.kubectl("wait", "--for=condition=Established", "crd", "--all");
    for (const name of [SYSTEM, WORKSPACE, "apps"]) await ensureNamespace(cluster, name);
    await cluster.call("POST", `/api/v1/namespaces/${SYSTEM}/configmaps`, {
      metadata: { name: "fleet-controller" },
      data: { config: "{}" },
    });
    const deployment = recording("fleet/v0.16.1/healthy.json").find(({ kind }) => kind === "Deployment");
    deployment.spec.template.spec.containers[0].image = `rancher/fleet:${this.release}`;
    await load(cluster, [deployment]);
  }

  async startController() {
    const lease = `/apis/coordination.k8s.io/v1/namespaces/${SYSTEM}/leases/${LEASE_NAME}`;
    await this.cluster.send("DELETE", lease);
    this.controller = this.cluster.spawn(
      "fleetcontroller",
      [this.program("fleetcontroller"), "--disable-metrics"],
      ENV,
    );
    await eventually(async () => (await this.cluster.send("GET", lease)).ok, "the controller leads");
  }

  async stopController() {
    if (this.controller) await this.cluster.kill(this.controller);
  }

  /** `fleet apply` of such a chart, or without `values` of just the files. */
  async commit(name: string, { values, fleetYaml, files, clusters = ["edge-1"], flags = [] }: Commit) {
    const folder = scratchFolder();
    const targets = clusters.map((clusterName) => ({ name: clusterName, clusterName }));
    const chart = chartFiles(name, { ...fleetYaml, helm: { values, ...fleetYaml?.helm } });
    for (const [path, text] of Object.entries(values ? { ...chart, ...files } : (files ?? {}))) {
      mkdirSync(dirname(join(folder, "repo", path)), { recursive: true });
      writeFileSync(join(folder, "repo", path), text);
    }
    writeFileSync(join(folder, "targets.json"), JSON.stringify({ targets, targetRestrictions: targets }));
    const commit = Bun.SHA1.hash(JSON.stringify([values, fleetYaml, files]), "hex");
    const label = `fleet.cattle.io/repo-name=${name}`;
    // On a busy machine, the controller's write to the Bundle can come between apply's read and its write.
    const retries = { FLEET_APPLY_CONFLICT_RETRIES: "5" };
    return $`${this.program("fleetcli")} apply -n ${WORKSPACE} --targets-file ../targets.json --label ${label} --commit ${commit} ${flags} ${name} .`
      .cwd(join(folder, "repo"))
      .env({ PATH: process.env.PATH, HOME: folder, KUBECONFIG: this.cluster.kubeconfig, ...retries })
      .text();
  }

  async deployedValues(name: string, namespace = "apps") {
    const { data } = await this.downstream.call("GET", `/api/v1/namespaces/${namespace}/configmaps/${name}`);
    const { global: _, ...values } = JSON.parse(data.values);
    return values;
  }

  async untilDeployed(name: string, values: object) {
    await eventually(
      async () => Bun.deepEquals(await this.deployedValues(name), values),
      `${name} runs ${JSON.stringify(values)}`,
    );
    await this.untilReady(name);
  }

  untilReady(name: string) {
    return eventually(async () => {
      const { metadata, status } = await this.cluster.call("GET", pathOf(this.bundle(name)));
      return (
        status.observedGeneration === metadata.generation &&
        status.conditions.every((condition) => condition.status === "True")
      );
    }, `Bundle ${name} is Ready`);
  }

  async releaseRecords(name: string) {
    const { items } = await this.downstream.call(
      "GET",
      `/api/v1/namespaces/apps/secrets?labelSelector=owner%3Dhelm,name%3D${name}`,
    );
    return items.map(({ metadata }) => metadata.name);
  }

  /** The agent starts to watch a kind 5 s after an install, and never learns of a deletion before that. */
  untilWatching = () => Bun.sleep(7000);

  async deleteByHand(path: string) {
    await this.untilWatching();
    await this.downstream.call("DELETE", path);
  }

  touch(object) {
    return this.cluster.call("PATCH", pathOf(object), {
      metadata: { annotations: { "example.com/touched": base64(`${performance.now()}`) } },
    });
  }

  /** Clears the hash, and lets Fleet empty the live values. */
  async loseValues(name: string) {
    await eventually(async () => {
      const { isSound, live } = await stateOf(this.cluster, this.deployment(name));
      // A pass that is under way puts the hash back, so this may take more than one try.
      if (isSound && live !== "") {
        await this.cluster.call("PATCH", pathOf(this.deployment(name)), { spec: { valuesHash: null } });
        await this.touch(this.bundle(name));
      }
      return isSound && live === "";
    }, "Fleet has emptied the values");
  }

  async installDefaults(name: string) {
    await this.loseValues(name);
    // An agent that finds one record left upgrades instead, and Helm then reuses that revision's values.
    await eventually(
      async () => {
        await this.reinstall(name);
        return Bun.deepEquals(await this.deployedValues(name), {});
      },
      `${name} runs the chart's defaults`,
      120_000,
    );
    await this.untilReady(name);
  }

  deleteRecords(name: string) {
    return this.downstream.call(
      "DELETE",
      `/api/v1/namespaces/apps/secrets?labelSelector=owner%3Dhelm,name%3D${name}`,
    );
  }

  /** Removes the release behind the agent's back. The agent sees its ConfigMap go, and installs again from the Secret. */
  async reinstall(name: string) {
    const configMap = `/api/v1/namespaces/apps/configmaps/${name}`;
    await this.untilWatching();
    await this.deleteRecords(name);
    await this.downstream.call("DELETE", configMap);
    await eventually(
      async () => (await this.downstream.send("GET", configMap)).ok,
      `${name} is installed again`,
    );
  }
}
