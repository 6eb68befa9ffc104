// `preflight` and `render` against what Fleet's real GitRepo job and controller then do. PAIRS sets how many.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { $ } from "bun";
import pLimit from "p-limit";
import { run, scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { API, clusterNamespace } from "../support/fleet.ts";
import { ensureNamespace, fromBase64, load } from "../support/objects.ts";
import { ENV, forEachFleetRelease, RealFleet } from "../support/real-fleet.ts";
import { eventually } from "../support/wait.ts";
import { generatePair } from "./commits.ts";

const SEEDS = [...Array(Number(process.env.PAIRS ?? 40)).keys()];
const REPO = "shop";
/** A pass that fails as the last one did writes nothing, so only time shows that it has been. */
const QUIET_MS = 2500;

forEachFleetRelease((release) => {
  describeOnCluster(`plans beside the real Fleet ${release}`, (cluster) => {
    const fleet = new RealFleet(cluster, release);
    const env = { PATH: process.env.PATH, HOME: scratchFolder(), KUBECONFIG: cluster.kubeconfig };
    const list = async (path: string) => (await cluster.call("GET", path)).items;
    const seen = { create: 0, update: 0, delete: 0, stop: 0, unchanged: 0, rendered: 0 };
    beforeAll(async () => {
      await fleet.install();
      await fleet.startController();
      const metadata = { name: "known-hosts", namespace: ENV.NAMESPACE };
      await load(cluster, [
        { apiVersion: "v1", kind: "ConfigMap", metadata, data: { known_hosts: "# none" } },
      ]);
      const flags = ["gitjob", "--disable-metrics", "--listen=127.0.0.1:0"];
      cluster.spawn("gitjob", [fleet.program("fleetcontroller"), ...flags], ENV);
    }, 120_000);
    afterAll(() => console.log(release, seen));

    /** Returns the arguments of the Job that the real controller makes for the GitRepo. */
    async function createEstate(namespace: string, { clusters, gitRepo }) {
      const object = (kind: string, name: string, labels, rest) => ({
        apiVersion: API,
        kind,
        metadata: { name, namespace, labels },
        ...rest,
      });
      for (const { name } of clusters) await ensureNamespace(cluster, clusterNamespace(namespace, name));
      const source = { repo: "http://127.0.0.1:1/shop", revision: "a".repeat(40), disablePolling: true };
      await load(cluster, [
        ...clusters.map(({ name, labels, spec }) =>
          object("Cluster", name, labels, { spec, status: { namespace: clusterNamespace(namespace, name) } }),
        ),
        object("ClusterGroup", "east", {}, { spec: { selector: { matchLabels: { zone: "east" } } } }),
        object("GitRepo", REPO, gitRepo.labels, { spec: { ...source, ...gitRepo.spec } }),
      ]);
      const job = await eventually(
        async () => (await list(`/apis/batch/v1/namespaces/${namespace}/jobs`))[0],
        "there is a Job",
      );
      const { containers, volumes } = job.spec.template.spec;
      const { name } = volumes.find((volume) => volume.name === "config").configMap;
      const { binaryData } = await cluster.call("GET", `/api/v1/namespaces/${namespace}/configmaps/${name}`);
      const folder = await checkOut({ "targets.yaml": fromBase64(binaryData["targets.yaml"]) });
      const { command, args } = containers[0];
      const words = [...command, ...args];
      return words.slice(words.indexOf("apply")).map((arg) => arg.replace("/run/config", folder));
    }

    async function checkOut(files) {
      const folder = scratchFolder();
      for (const [path, text] of Object.entries(files)) await Bun.write(join(folder, path), text);
      return folder;
    }

    const fleetCli = async (args: string[], files) =>
      $`${fleet.program("fleetcli")} ${args}`
        .cwd(await checkOut(files))
        .env(env)
        .text();

    /** An apply can conflict with the controller's own writes, and a Job is then run again. */
    const runJob = (args: string[], files) =>
      eventually(() => fleetCli(args, files).then(() => true), "the Job has run");

    async function stateOf(namespace: string) {
      const [bundles, deployments] = await Promise.all([
        list(`/apis/${API}/namespaces/${namespace}/bundles`),
        list(
          `/apis/${API}/bundledeployments?resourceVersion=0&labelSelector=fleet.cattle.io/bundle-namespace=${namespace}`,
        ),
      ]);
      const stops = ({ status }) =>
        status?.conditions?.some(({ message }) => /^targeting error: cluster /.test(message)) === true;
      const nameOf = ({ metadata: { name, labels } }) =>
        `${name} ${namespace}/${labels["fleet.cattle.io/cluster"]}`;
      return {
        isDone:
          bundles.every((one) => stops(one) || one.status?.observedGeneration === one.metadata.generation) &&
          [...bundles, ...deployments].every(({ metadata }) => !metadata.deletionTimestamp),
        stopped: bundles.filter(stops).map(({ metadata }) => metadata.name),
        generations: Object.fromEntries(bundles.map(({ metadata }) => [metadata.name, metadata.generation])),
        deployments: Object.fromEntries(
          deployments.map((one) => [nameOf(one), { ...one.spec, namespace: one.metadata.namespace }]),
        ),
      };
    }

    const untilSettled = (namespace: string) =>
      eventually(async () => {
        const first = await stateOf(namespace);
        if (!first.isDone) return undefined;
        await Bun.sleep(QUIET_MS);
        return Bun.deepEquals(first, await stateOf(namespace)) && first;
      }, "Fleet has settled");

    function difference({ deployments: before }, { deployments: after, stopped }) {
      const ids = ({ deploymentID, stagedDeploymentID }) => [deploymentID, stagedDeploymentID];
      // Under a pause Fleet only stages a change.
      const isNew = (name) =>
        after[name].paused
          ? !ids(before[name]).includes(after[name].stagedDeploymentID)
          : after[name].deploymentID !== before[name].deploymentID;
      return {
        create: Object.keys(after)
          .filter((name) => !before[name])
          .sort(),
        update: Object.keys(after)
          .filter((name) => before[name] && isNew(name))
          .sort(),
        delete: Object.keys(before)
          .filter((name) => !after[name])
          .sort(),
        stop: stopped.sort(),
      };
    }

    function foretold({ bundles, deletions }) {
      const named = (field) =>
        bundles.flatMap(({ name, clusters }) => clusters[field].map((id) => `${name} ${id}`));
      const deleted = deletions.flatMap(({ name, releases }) =>
        releases.map((one) => `${name} ${one.cluster}`),
      );
      return {
        create: named("gained").sort(),
        update: named("updated").sort(),
        delete: [...named("lost"), ...deleted].sort(),
        stop: bundles
          .filter(({ stops }) => stops)
          .map(({ name }) => name)
          .sort(),
      };
    }

    /** What Fleet has staged is what `render` gives, to the byte. */
    async function expectRendered(namespace: string, { deployments }) {
      const { json } = await run(["render", "-n", namespace, "-o", "json"], { env });
      for (const { name, results } of json.bundles) {
        expect(results.filter(({ state }) => state === "cannot-tell")).toEqual([]);
        if (results.some(({ state }) => state === "failed")) continue;
        for (const one of results
          .flatMap(({ clusters }) => clusters)
          .filter(({ deployment }) => /same|staged/.test(deployment))) {
          const { namespace: own } = deployments[`${name} ${one.cluster}`];
          const response = await cluster.send("GET", `/api/v1/namespaces/${own}/secrets/${name}`);
          const staged = fromBase64((await response.json()).data?.stagedValues) || "{}";
          expect(one.sha256).toBe(Bun.SHA256.hash(staged, "hex"));
          seen.rendered++;
        }
      }
    }

    async function foretell(seed: number) {
      const namespace = `pair-${seed}`;
      const pair = generatePair(seed);
      const job = await createEstate(namespace, pair);
      await runJob(job, pair.before);
      const before = await untilSettled(namespace);
      const stdin = await fleetCli(["apply", "-o", "-", REPO, "."], pair.after);
      const { json, code } = await run(
        ["preflight", "-f", "-", "--repo", REPO, "-n", namespace, "-o", "json"],
        { env, stdin },
      );
      await runJob(job, pair.after);
      const after = await untilSettled(namespace);
      const happened = difference(before, after);
      expect(foretold(json)).toEqual(happened);
      expect(json.problems.filter((problem) => problem.code === "cannot-tell")).toEqual([]);
      if (Bun.deepEquals(pair.before, pair.after)) {
        expect([code, ...new Set(json.bundles.map(({ verdict }) => verdict))]).toEqual([0, "unchanged"]);
        seen.unchanged++;
      }
      for (const { name, verdict } of json.bundles)
        if (verdict === "unchanged") expect(after.generations[name]).toBe(before.generations[name]);
      for (const [what, names] of Object.entries(happened)) seen[what] += names.length;
      await expectRendered(namespace, after);
    }

    const limit = pLimit(8);
    test.concurrent.each(SEEDS)("pair %d", (seed) => limit(foretell, seed), 600_000);
  });
});
