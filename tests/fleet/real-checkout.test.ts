// `preflight DIR` beside Fleet's real gitjob controller, its jobs and its agent. PAIRS sets how many repositories.

import { afterAll, beforeAll, expect, test } from "bun:test";
import { cpSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { run, scratchFolder } from "../support/binary.ts";
import { serveCharts } from "../support/chart-repo.ts";
import { describeOnTwoClusters } from "../support/cluster.ts";
import { API } from "../support/fleet.ts";
import { ensureNamespace, installCrds, pathOf } from "../support/objects.ts";
import { forEachFleetRelease, RealFleet, WORKSPACE } from "../support/real-fleet.ts";
import { RealGit } from "../support/real-git.ts";
import { kubeconfigOf, saved, uidOf } from "../support/releases.ts";
import { eventually } from "../support/wait.ts";
import { generatePair } from "./commits.ts";

const SEEDS = [...Array(Number(process.env.PAIRS ?? 12)).keys()];

/** It has a folder for each chart, and in that a Bundle's folder for each commit, in the order of their names. */
const { PUBLIC_CHARTS } = process.env;

const SETTINGS = [
  {},
  { paths: ["web"], paused: true },
  { paths: ["w*", "db/"], forceSyncGeneration: 3 },
  { bundles: [{ base: "web" }, { base: "web", options: "other.yaml" }], deleteNamespace: true },
  { paths: ["./web"], correctDrift: { enabled: true, force: true, keepFailHistory: true } },
  { paths: ["web", "plain"] },
];
const MORE_FILES = {
  "web/other.yaml": "defaultNamespace: other\nlabels: {tier: other}\n",
  "web/.fleetignore": "*.md\n",
  "web/notes.md": "Not bundled.\n",
  "plain/Cm.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain}\n",
};

const object = (apiVersion: string, kind: string, name: string, fields = {}) =>
  JSON.stringify({ apiVersion, kind, metadata: { name }, ...fields });
const configMap = (namespace: string, name: string) =>
  object("v1", "ConfigMap", name, { metadata: { namespace, name } });
const deployment = (container = {}, app = "web") =>
  object("apps/v1", "Deployment", "web", {
    spec: {
      selector: { matchLabels: { app } },
      template: {
        metadata: { labels: { app } },
        spec: { containers: [{ name: "main", image: "web:1", ...container }] },
      },
    },
  });
const WIDGET_CRD = object(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
  "widgets.brought.example.com",
  {
    spec: {
      group: "brought.example.com",
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: [
        { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } },
      ],
    },
  },
);
const budget = (apiVersion: string) =>
  object(apiVersion, "PodDisruptionBudget", "web", { spec: { minAvailable: 1 } });
const OTHER_BUNDLE = { "other/fleet.yaml": "paused: true\n", "other/cm.yaml": configMap("apps", "other") };
const CHOOSING = `{{ if .Capabilities.APIVersions.Has "policy/v1beta1" }}${budget("policy/v1beta1")}{{ else }}${budget("policy/v1")}{{ end }}`;

/** Each has the files of the first commit, those of the second, and the code that stops the second, if any. */
const COMMITS = {
  "another image": [{}, { "templates/web.yaml": deployment({ image: "web:2" }) }],
  "another kind of probe": [
    { "templates/web.yaml": deployment({ livenessProbe: { httpGet: { port: 80 } } }) },
    { "templates/web.yaml": deployment({ livenessProbe: { tcpSocket: { port: 80 } } }) },
  ],
  "an API version that the chart chooses": [{}, { "templates/budget.yaml": CHOOSING }],
  "a namespace that the release brings": [
    {},
    {
      "templates/ns.yaml": object("v1", "Namespace", "brought"),
      "templates/cm.yaml": configMap("brought", "a"),
    },
  ],
  "a CRD that a first install brings": [
    null,
    {
      "crds/widget.yaml": WIDGET_CRD,
      "templates/widget.yaml": object("brought.example.com/v1", "Widget", "a"),
    },
  ],
  "a guard for a CRD that the cluster has": [
    {},
    {
      "templates/guard.yaml":
        '{{ if not (.Capabilities.APIVersions.Has "served.example.com/v1/Gadget") }}{{ fail "no" }}{{ end }}',
    },
  ],
  "a stray file among the CRDs": [
    null,
    { "crds/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n" },
    "kind-not-served",
  ],
  "a removed API": [{}, { "templates/budget.yaml": budget("policy/v1beta1") }, "kind-not-served"],
  "an absent CRD": [
    {},
    { "templates/w.yaml": object("absent.example.com/v1", "Widget", "a") },
    "kind-not-served",
  ],
  "an amount with a wrong unit": [
    {},
    { "templates/web.yaml": deployment({ resources: { limits: { memory: "512MB" } } }) },
    "object-refused",
  ],
  "a field of a wrong type": [
    {},
    { "templates/web.yaml": deployment({ ports: [{ containerPort: "http" }] }) },
    "object-refused",
  ],
  "another selector": [{}, { "templates/web.yaml": deployment({}, "other") }, "immutable-field"],
  "a namespace that nothing brings": [
    {},
    { "templates/cm.yaml": configMap("absent", "a") },
    "object-refused",
  ],
  "an object that exists, at an upgrade": [{}, { "templates/cm.yaml": configMap("apps", "taken") }],
  "an object that exists, at an install": [
    null,
    { "templates/cm.yaml": configMap("apps", "by-hand") },
    "not-owned",
  ],
  "a chart for an older Kubernetes": [
    {},
    { "Chart.yaml": "apiVersion: v2\nname: web\nversion: 2.0.0\nkubeVersion: <1.34.0-0\n" },
    "render-failed",
  ],
};

forEachFleetRelease((release) =>
  describeOnTwoClusters(`a checkout beside the real Fleet ${release}`, (management, edge) => {
    const fleet = new RealFleet(management, release, edge);
    const git = new RealGit(fleet);
    const env = { PATH: process.env.PATH, HOME: scratchFolder(), KUBECONFIG: "" };

    beforeAll(async () => {
      await ensureNamespace(edge, "apps");
      for (const name of ["by-hand", "taken"])
        await edge.call("POST", "/api/v1/namespaces/apps/configmaps", { metadata: { name } });
      await installCrds(edge, "served.example.com/v1", ["Gadget"]);
      await fleet.start();
      await git.start();
      await management.call("PATCH", `/apis/${API}/namespaces/${WORKSPACE}/clusters/edge-1`, {
        spec: { clientID: await uidOf(edge) },
      });
      env.KUBECONFIG = saved(kubeconfigOf({ management: { on: management }, "edge-1": { on: edge } }));
    }, 120_000);
    afterAll(() => git.stop());

    /** A clone with these uncommitted changes. Its remote is the GitRepo's, over SSH. */
    async function cloneOf(name: string, files: Record<string, string | null> = {}) {
      const folder = scratchFolder();
      await $`git clone -q ${git.folderOf(name)} . && git remote set-url origin git@127.0.0.1:${name}.git`.cwd(
        folder,
      );
      for (const [path, text] of Object.entries(files))
        if (text === null) rmSync(join(folder, path));
        else await Bun.write(join(folder, path), text);
      return folder;
    }

    async function plan(folder: string, ...flags: string[]) {
      const result = await run(
        ["preflight", folder, "--fleet-cli", fleet.program("fleetcli"), "-ojson", ...flags],
        { env },
      );
      expect(result.stdout, result.stderr).not.toBeEmpty();
      return result;
    }

    /** Waits for the job, and gives what it wrote. */
    function bundlesAt(name: string, commit: string) {
      return eventually(async () => {
        const path = `/apis/${API}/namespaces/${WORKSPACE}`;
        const { status } = await management.call("GET", pathOf(git.repo(name)));
        const jobs = await management.call("GET", `/apis/batch/v1/namespaces/${WORKSPACE}/jobs`);
        const { items } = await management.call(
          "GET",
          `${path}/bundles?labelSelector=fleet.cattle.io/repo-name=${name}`,
        );
        const isDone =
          status.commit === commit &&
          !jobs.items.some((job) => job.metadata.name.startsWith(`${name}-`) && !job.status.succeeded);
        const areCurrent =
          items.length > 0 &&
          items.every(({ metadata }) => metadata.labels["fleet.cattle.io/commit"] === commit);
        return (
          isDone &&
          areCurrent &&
          Object.fromEntries(
            items.map(({ metadata, spec }) => [
              metadata.name,
              { spec, labels: { ...metadata.labels, "fleet.cattle.io/commit": "" } },
            ]),
          )
        );
      }, `the job of ${name} has run`);
    }

    const verdictsIn = ({ bundles, deleted }) =>
      Object.fromEntries([
        ...bundles.map(({ name, verdict }) => [name, verdict]),
        ...deleted.map((name) => [name, "delete"]),
      ]);

    test.each(SEEDS)(
      "repository %d gives the job's Bundles",
      async (seed) => {
        const name = `r${seed}`;
        const { gitRepo, before, after } = generatePair(seed);
        const first = await git.push(name, { ...MORE_FILES, ...before });
        await git.create(
          name,
          { ...gitRepo.spec, targets: [{ clusterName: "edge-2" }], ...SETTINGS[seed % SETTINGS.length] },
          gitRepo.labels,
        );
        const written = await bundlesAt(name, first);
        const same = await plan(await cloneOf(name), "--no-objects");
        expect(verdictsIn(same.json)).toEqual(
          Object.fromEntries(Object.keys(written).map((one) => [one, "unchanged"])),
        );

        const changes = { ...Object.fromEntries(Object.keys(before).map((path) => [path, null])), ...after };
        const folder = await cloneOf(name, changes);
        const plans = [await plan(folder, "--no-objects"), await plan(folder, "--no-objects", "--base=HEAD")];
        const next = await bundlesAt(name, await git.push(name, changes));
        const happened = Object.keys({ ...written, ...next }).map((one) => {
          if (!written[one] || !next[one]) return [one, next[one] ? "create" : "delete"];
          return [one, Bun.deepEquals(written[one], next[one]) ? "unchanged" : "update"];
        });
        for (const { json } of plans) expect(verdictsIn(json)).toEqual(Object.fromEntries(happened));
        await management.call("DELETE", pathOf(git.repo(name)));
      },
      240_000,
    );

    /** Whether the agent installs the commit. */
    function installs(name: string, commit: string, patienceMs = 0) {
      const startedAt = performance.now();
      return eventually(async () => {
        const { metadata, spec, status } = await management.call(
          "GET",
          pathOf(fleet.deployment(`${name}-app`)),
        );
        if (metadata.labels["fleet.cattle.io/commit"] !== commit) return false;
        // The condition of the commit before stands until the agent has tried this one.
        const hasFailed =
          status.conditions.some(
            (one) => ["Deployed", "Installed"].includes(one.type) && one.status === "False",
          ) && performance.now() - startedAt > patienceMs;
        return hasFailed
          ? "fails"
          : status.appliedDeploymentID === spec.deploymentID &&
              status.conditions.every((one) => one.type === "Ready" || one.status === "True") &&
              status.resources &&
              "installs";
      }, `the agent has tried ${name}`);
    }

    async function compareWithAgent(name: string, [first, second, code]) {
      const inApp = (files) =>
        Object.fromEntries(Object.entries(files).map(([path, text]) => [`app/${path}`, text]));
      const chart = {
        "fleet.yaml": `defaultNamespace: ${name}\n`,
        "Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        "templates/web.yaml": deployment(),
      };
      const commit = await git.push(name, first ? inApp({ ...chart, ...first }) : OTHER_BUNDLE);
      await git.create(name);
      await bundlesAt(name, commit);
      if (first) expect(await installs(name, commit)).toBe("installs");
      const changes = inApp({ ...chart, ...first, ...second });
      const planned = await plan(await cloneOf(name, changes), "--downstream", "--dry-run=server");
      const errors = planned.json.problems.filter(({ severity }) => severity === "error");
      expect([planned.code, ...errors.map((one) => one.code)], planned.stdout).toEqual(
        code ? [1, code] : [0],
      );
      expect(await installs(name, await git.push(name, changes))).toBe(code ? "fails" : "installs");
      await management.call("DELETE", pathOf(git.repo(name)));
    }

    for (const [index, [title, commits]] of Object.entries(COMMITS).entries())
      test(
        `--dry-run=server agrees with the agent on ${title}`,
        () => compareWithAgent(`c${index}`, commits),
        240_000,
      );

    async function followChart(name: string) {
      const put = (from: string, clone: string) => {
        rmSync(join(clone, "app"), { recursive: true, force: true });
        cpSync(join(PUBLIC_CHARTS, name, from), join(clone, "app"), { recursive: true });
        // A file changes too, since v0.13 can purge a Content that a new ID still uses.
        writeFileSync(join(clone, "app/commit.txt"), from);
      };
      const first = await git.push(name, OTHER_BUNDLE);
      await git.create(name);
      await bundlesAt(name, first);
      const outcomes = [];
      for (const commit of readdirSync(join(PUBLIC_CHARTS, name)).sort()) {
        const folder = await cloneOf(name);
        for (const clone of [folder, git.folderOf(name)]) put(commit, clone);
        const { code, json } = await plan(folder, "--downstream", "--dry-run=server");
        const agent = await installs(
          name,
          await git.push(name, {}),
          outcomes.at(-1)?.agent === "fails" ? 25_000 : 0,
        );
        outcomes.push({
          commit,
          code,
          agent,
          problems: json.problems.map((one) => `${one.severity} ${one.code}: ${one.message}`),
        });
        console.log(name, JSON.stringify(outcomes.at(-1)));
      }
      expect(outcomes.filter(({ code, agent }) => code !== (agent === "fails" ? 1 : 0))).toEqual([]);
    }

    for (const name of PUBLIC_CHARTS ? readdirSync(PUBLIC_CHARTS) : [])
      test(
        `--dry-run=server agrees with the agent on the public chart ${name}`,
        () => followChart(name),
        900_000,
      );

    test("a cluster that cannot be asked leaves the plan incomplete, unless its agent is offline too", async () => {
      const commit = await git.push("away", { "cm.yaml": configMap("apps", "away") });
      await git.create("away", { targets: [{ clusterName: "edge-2" }] });
      await bundlesAt("away", commit);
      const folder = await cloneOf("away", { "cm.yaml": configMap("apps", "renamed") });
      const codeWith = async (lastSeen: string | null) => {
        const path = `/apis/${API}/namespaces/${WORKSPACE}/clusters/edge-2/status`;
        await management.call("PATCH", path, { status: { agent: { lastSeen } } });
        return (await plan(folder, "--downstream")).code;
      };
      expect([await codeWith("2026-01-01T00:00:00Z"), await codeWith(null)]).toEqual([0, 2]);
    }, 240_000);

    test("a chart repository gets the user's login only where the GitRepo's pattern allows it", async () => {
      using charts = await serveCharts();
      const logins = [];
      charts.intercept = (request) => void logins.push(request.headers.get("authorization"));
      const fleetYaml = JSON.stringify({ helm: { repo: charts.url, chart: "shop", version: "1.0.0" } });
      await git.push("login", { "fleet.yaml": fleetYaml });
      await git.create("login", { paused: true });
      const folder = await cloneOf("login");
      const loginsWith = async (helmRepoURLRegex: string) => {
        await management.call("PATCH", pathOf(git.repo("login")), { spec: { helmRepoURLRegex } });
        logins.length = 0;
        const args = ["preflight", folder, "--fleet-cli", fleet.program("fleetcli"), "--no-objects"];
        expect(
          (await run(args, { env: { ...env, HELM_USERNAME: "ci", HELM_PASSWORD: "made-up" } })).code,
        ).toBe(0);
        return [...new Set(logins.filter(Boolean))];
      };
      expect(await loginsWith("")).toEqual([]);
      expect(await loginsWith("https://charts\\.example\\.com")).toEqual([]);
      expect(await loginsWith("http://127\\.0\\.0\\.1")).toEqual([`Basic ${btoa("ci:made-up")}`]);
    }, 240_000);
  }),
);
