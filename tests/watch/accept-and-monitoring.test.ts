// The watcher on an estate in daily use: accepted problems, rollouts, admission policies, and a real Prometheus.

import { beforeAll, expect, test } from "bun:test";
import { renameSync, writeFileSync } from "node:fs";
import { MAX_NAMED_FAULTS, Metrics } from "#engine/watch/metrics.ts";
import { run, scratchFolder, shellOf } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { corrupt, estate, installFleet, stateOf } from "../support/fleet.ts";
import { load, pathOf } from "../support/objects.ts";
import { eventually, freePort } from "../support/wait.ts";
import { startWatcher } from "../support/watcher.ts";

test("past the cap, errors keep their names and the rest are counted without one", async () => {
  const fault = (target: string, severity: string) => ({
    workspace: "w",
    namespace: "w",
    code: "c",
    cause: "",
    target,
    severity,
    foundAt: 0,
  });
  const faults = () => [
    ...Array.from({ length: MAX_NAMED_FAULTS + 9 }, (_, index) => fault(`cluster/${index}`, "warning")),
    fault("bundle/new", "error"),
  ];
  const { registry } = new Metrics({
    faults,
    accepted: () => 0,
    queueDepths: () => [],
    lastContacts: () => [],
  });
  const series = (await registry.metrics()).match(/^fleetdoctor_faults\{.*/gm);
  expect(series).toHaveLength(MAX_NAMED_FAULTS + 1);
  expect([series[0], series.at(-1)]).toEqual([
    expect.stringContaining("bundle/new"),
    expect.stringMatching(/target="".* 10$/),
  ]);
});

describeOnCluster("a watcher in daily use", (cluster) => {
  beforeAll(() => installFleet(cluster));
  const patch = (object, body: object, subresource = "") =>
    cluster.call("PATCH", pathOf(object) + subresource, body);
  const silence = (object) =>
    patch(object, { status: { agent: { lastSeen: "2026-01-01T00:00:00Z" } } }, "/status");

  async function watched(workspace: string, ...flags: string[]) {
    const parts = estate(workspace, { clusters: 3 });
    await load(cluster, parts.objects());
    const watcher = startWatcher(cluster.kubeconfig, "-n", workspace, ...flags);
    await watcher.untilSynced();
    const until = (message: string, times = 1) =>
      eventually(() => watcher.log(message)[times - 1], `it logs ${message}`, 100_000);
    return { ...parts, ...watcher, until };
  }

  /** It is replaced as the kubelet does, and not rewritten. */
  function acceptFile(text: string) {
    const path = `${scratchFolder()}/accept.yaml`;
    const write = (next: string) => {
      writeFileSync(`${path}.new`, next);
      renameSync(`${path}.new`, path);
    };
    write(text);
    return { flag: `--accept=${path}`, write };
  }
  const entry = (target: string, until = "2099-01-01") =>
    `- { target: ${target}, reason: Known, until: "${until}" }\n`;

  test.concurrent("repairs nothing that is accepted, keeps the last good file, and repairs once the entry goes", async () => {
    const file = acceptFile(entry("bundle/web"));
    using watcher = await watched("accepts", "--yes", file.flag);
    await corrupt(cluster, watcher.deployments[0]);
    expect(await watcher.until("accepted")).toMatchObject({ code: "options-hash-mismatch", reason: "Known" });
    file.write("- target: cluster/c1\n");
    expect((await watcher.until("accepted problems not reloaded; keeping the last ones")).reason).toContain(
      "line 1",
    );
    const page = await watcher.metrics();
    for (const line of ["fleetdoctor_accepted_findings 1", "fleetdoctor_accept_file_broken 1"])
      expect(page).toContain(line);
    expect([watcher.log("found"), (await stateOf(cluster, watcher.deployments[0])).isSound]).toEqual([
      [],
      false,
    ]);
    file.write("");
    expect(await watcher.until("repair")).toMatchObject({ outcome: "healed" });
  });

  test.concurrent("takes an error back once the accepted problem holds nothing else up", async () => {
    const file = acceptFile(entry("cluster/c1"));
    using watcher = await watched("takes-back", "--dry-run", file.flag);
    await corrupt(cluster, watcher.deployments[0]);
    expect(await watcher.until("found")).toMatchObject({ code: "options-hash-mismatch" });
    expect(watcher.log("accepted")).toEqual([]);
    for (const object of watcher.deployments.slice(1)) await cluster.call("DELETE", pathOf(object));
    for (const object of watcher.clusters.slice(1)) await cluster.call("DELETE", pathOf(object));
    await patch(watcher.bundle, { metadata: { annotations: { touched: "now" } } });
    expect(await watcher.until("accepted")).toMatchObject({ code: "options-hash-mismatch" });
    expect(await watcher.metrics()).not.toContain("fleetdoctor_faults{");
  });

  test.concurrent("tells of entries that expire or match nothing", async () => {
    const file = acceptFile(entry("cluster/c9"));
    using watcher = await watched("expires", "--dry-run", file.flag);
    file.write(entry("cluster/c9") + entry("bundle/web", new Date(Date.now() + 15_000).toISOString()));
    await watcher.until("accepted problems reloaded");
    await corrupt(cluster, watcher.deployments[0]);
    await watcher.until("accepted");
    expect(await watcher.until("acceptance expired")).toMatchObject({ target: "bundle/web", line: 2 });
    await watcher.until("found");
    expect(await watcher.until("acceptance matches nothing")).toMatchObject({ target: "cluster/c9" });
  });

  test.concurrent("logs a commit's start, and its end with whom it left behind", async () => {
    using watcher = await watched("rolls", "--dry-run", acceptFile(entry("cluster/c3")).flag);
    const { bundle, deployments } = watcher;
    const commit = { metadata: { labels: { "fleet.cattle.io/commit": "0ddba11f" } } };
    for (const object of [bundle, deployments[0]]) await patch(object, commit);
    expect(await watcher.until("rollout started")).toMatchObject({
      object: { kind: "GitRepo", name: "repo" },
      commit: "0ddba11f",
    });
    expect(watcher.log("rollout finished")).toEqual([]);
    await patch(deployments[1], commit);
    expect(await watcher.until("rollout finished")).toMatchObject({ commit: "0ddba11f", leftBehind: "c3" });
    expect(watcher.log("rollout started")).toHaveLength(1);
  });

  test.concurrent("says that an admission policy refuses a repair, and blames no other writer", async () => {
    using watcher = await watched("policed", "--yes");
    const policy = (kind: string, spec: object) => ({
      metadata: { name: "no-doctor" },
      apiVersion: "admissionregistration.k8s.io/v1",
      kind,
      spec,
    });
    const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["secrets"] };
    const { namespace } = watcher.secrets[0].metadata;
    const expression = `request.namespace != '${namespace}' || request.options.fieldManager != 'fleetdoctor'`;
    const base = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
    await cluster.call(
      "POST",
      `${base}ies`,
      policy("ValidatingAdmissionPolicy", {
        failurePolicy: "Ignore",
        matchConstraints: { resourceRules: [rule] },
        validations: [{ expression }],
      }),
    );
    await cluster.call(
      "POST",
      `${base}ybindings`,
      policy("ValidatingAdmissionPolicyBinding", { policyName: "no-doctor", validationActions: ["Deny"] }),
    );
    const probe = `${pathOf(watcher.secrets[0])}?fieldManager=fleetdoctor&dryRun=All`;
    await eventually(async () => !(await cluster.send("PATCH", probe, {})).ok, "the policy is in force");
    await corrupt(cluster, watcher.deployments[0]);
    const { reason } = await eventually(
      () => watcher.log("repair").find(({ outcome }) => outcome === "skipped"),
      "it pauses",
      100_000,
    );
    expect(reason).toMatch(/an admission policy refused the write.*'no-doctor'/);
    expect(await watcher.metrics()).toContain("fleetdoctor_backoffs_total 0");
  });

  test.concurrent.skipIf(!Bun.which("prometheus") && process.env.CI !== "true")(
    "has Prometheus page for each dead site, with a command that shows it",
    async () => {
      const file = acceptFile("");
      using watcher = await watched("paged", "--dry-run", file.flag);
      const [folder, port] = [scratchFolder(), freePort()];
      // Only the rules' patience is cut.
      writeFileSync(
        `${folder}/rules.yaml`,
        (await run(["manifests", "--alerts"])).stdout.replace(/for: \w+/g, "for: 1s"),
      );
      const targets = [`127.0.0.1:${watcher.log("watching")[0].metricsPort}`];
      const config = {
        global: { scrape_interval: "1s", evaluation_interval: "1s" },
        rule_files: ["rules.yaml"],
        scrape_configs: [{ job_name: "watcher", static_configs: [{ targets }] }],
      };
      writeFileSync(`${folder}/config.yaml`, JSON.stringify(config));
      const prometheus = cluster.spawn("prometheus", [
        "prometheus",
        `--config.file=${folder}/config.yaml`,
        `--storage.tsdb.path=${folder}/data`,
        `--web.listen-address=127.0.0.1:${port}`,
      ]);
      const untilFiring = (...wanted: string[]) =>
        eventually(async () => {
          const { data } = await (await fetch(`http://127.0.0.1:${port}/api/v1/alerts`)).json();
          const firing = data.alerts.filter(({ state }) => state === "firing");
          return Bun.deepEquals(firing.map(({ labels }) => labels.target).sort(), wanted) && firing;
        }, `alerts fire for ${wanted}`);
      // A change of the file starts a pass at once, where a silent agent alone waits for the next.
      await silence(watcher.clusters[0]);
      file.write("# one\n");
      await untilFiring("cluster/c1");
      await silence(watcher.clusters[1]);
      file.write("# two\n");
      await untilFiring("cluster/c1", "cluster/c2");
      file.write(entry("cluster/c1"));
      const [{ annotations }] = await untilFiring("cluster/c2");
      expect(annotations.command).toBe("kubectl fleetdoctor diagnose cluster/c2 -n paged");
      expect(await shellOf(watcher.user, annotations.command).nothrow().text()).toContain("agent-offline");
      await cluster.kill(prometheus);
    },
  );

  test.concurrent("is installed with its flags, its file and a way to be scraped", async () => {
    const flags = [
      "manifests",
      "--image=example.com/doctor",
      "--stuck-after=7m",
      "--downstream=secret",
      acceptFile(entry("cluster/c1")).flag,
      "-ojson",
    ];
    const { items } = (await run(flags)).json;
    await load(
      cluster,
      items.filter(({ kind }) => ["Namespace", "ConfigMap", "Deployment"].includes(kind)),
    );
    const { metadata, spec } = items.find(({ kind }) => kind === "Deployment").spec.template;
    const [{ args, volumeMounts, ports }] = spec.containers;
    const configMap = items.find(
      (one) => one.kind === "ConfigMap" && one.metadata.name === spec.volumes[0].configMap.name,
    );
    const accept = `--accept=${volumeMounts[0].mountPath}/${Object.keys(configMap.data)}`;
    expect(args).toEqual(expect.arrayContaining([accept, "--stuck-after=7m", "--downstream=secret"]));
    expect(metadata.annotations).toEqual({
      "prometheus.io/scrape": "true",
      "prometheus.io/port": `${ports[0].containerPort}`,
    });
    const [monitor, rule] = (await run([...flags, "--prometheus-operator"])).json.items.slice(-2);
    expect(monitor.spec).toEqual({
      selector: { matchLabels: metadata.labels },
      podMetricsEndpoints: [{ port: ports[0].name }],
    });
    const { stdout } = await run(["manifests", "--alerts", "-ojson"]);
    const ofOwnNamespace = '(fleetdoctor_backoffs_total{namespace=\\"fleetdoctor\\"})';
    expect(rule.spec).toEqual(JSON.parse(stdout.replace("(fleetdoctor_backoffs_total)", ofOwnNamespace)));
  });
});
