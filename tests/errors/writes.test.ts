// Each printed kubectl command that writes is run on API servers that hold its input. It must succeed, and must write
// to the object that it is about and to no other.

import { beforeAll, expect, test } from "bun:test";
import { readdirSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { GRID } from "../cli/grid.ts";
import { commandsIn, operator, scratchFolder, shellOf } from "../support/binary.ts";
import { describeOnTwoClusters } from "../support/cluster.ts";
import type { ControlPlane } from "../support/control-plane.ts";
import { installFleetCrds } from "../support/fleet-crds.ts";
import { onDump } from "../support/in-process.ts";
import { base64, ensureNamespace, fixture, installCrds, load, pathOf } from "../support/objects.ts";
import { podTemplate } from "../support/real-repos.ts";
import { kubeconfigOf, saved } from "../support/releases.ts";
import { FLAGS, REPORTS } from "./reports.ts";

const READS = /^kubectl (?:get|describe|logs|events|wait|fleetdoctor) /;
const AGENT = "edge DELETE pods cattle-fleet-system/fleet-agent";
const NEW_LOGIN = ["POST secrets fleet-default/shop-git"];
const ONE_KEY = ["PATCH helmchartconfigs edge/gateway", "POST configmaps edge/gateway-repo-ca"];
const restart = (name: string) => `PATCH deployments cattle-fleet-system/${name}`;
const grant = (write: string, name: string) => [`${write}s ${name}`, `${write}bindings ${name}`];

/** The commands for an input may write to its findings' own objects. They must write to these others, and to no more. */
const WRITES: Record<string, string[]> = {
  "content-checksum of agent": [AGENT],
  "namespace-labels-forbidden of agent": grant("edge POST role", "apps/tenant-get-update-namespaces"),
  "source-key-missing of agent": ["edge PATCH secrets data/db-values"],
  "cluster-key-missing of bundle": ["PATCH clusters fleet-default/edge-1"],
  "none-deployed of agent": ["edge DELETE secrets apps/web.v1"],
  "immutable of agent": ["edge DELETE jobs apps/migrate"],
  "quota of agent": ["edge PATCH resourcequotas apps/objects"],
  "quota of helm-controller": ["PATCH resourcequotas kube-system/objects"],
  "forbidden of agent": grant("edge POST role", "apps/tenant-roles.rbac.authorization.k8s.io"),
  "secret-missing of agent": ["edge POST secrets data/db-values"],
  "configmap-missing of agent": ["edge POST configmaps apps/site-values"],
  "account-missing of agent": ["edge POST serviceaccounts cattle-fleet-local-system/deployer"],
  "namespace-missing of agent": ["edge POST namespaces billing"],
  "login of poll": NEW_LOGIN,
  "login-kind of poll": NEW_LOGIN,
  "ssh-key of poll": NEW_LOGIN,
  "repository-missing of poll": NEW_LOGIN,
  "certificate of job": ["PATCH secrets fleet-default/shop-charts"],
  "host-key of poll": ["PATCH secrets fleet-default/gitcredential"],

  "bundle-stuck-deleting": [
    "PATCH bundledeployments cluster-fleet-default-edge-2-a5daf75309e6/stuck-deleting",
  ],
  "no-cluster-targeted": ["PATCH gitrepos fleet-default/shop"],
  "long-pause": ["PATCH managedcharts fleet-local/platform"],
  "rollout-stalled/polling-stopped": [restart("gitjob")],
  "rollout-stalled/gitrepo-not-reconciled": [restart("gitjob")],
  "rollout-stalled/commit-not-applied": [restart("gitjob")],
  "rollout-stalled/force-sync-unapplied": [restart("gitjob")],
  "rollout-stalled/helmop-not-reconciled": [restart("helmops")],
  "rollout-stalled/content-mismatch": [AGENT],
  "rollout-stalled/agent-not-applying": [AGENT],
  "rollout-stalled/random-values": [AGENT],
  "rollout-stalled/cluster-not-imported": ["PATCH secrets fleet-default/edge-1-kubeconfig"],
  "rollout-stalled/unknown": ["POST secrets fleet-default/shop-chart-login"],
  "rollout-stalled/git-unreachable": ["POST secrets fleet-default/repo-git"],
  "rollout-stalled/template-error": ["PATCH clusters fleet-default/edge-1"],
  "namespace-missing of helm-controller": ["POST namespaces billing"],
  "deployment-not-ready/config-missing": ["edge POST secrets apps/smtp-login"],
  "deployment-not-ready/account-missing": ["edge POST serviceaccounts apps/audit-reader"],
  "deployment-not-ready/pod-refused": ["edge PATCH resourcequotas apps/team"],
  "values-not-rendered": ["PATCH clusters fleet-default/edge-1"],
  "controller-down": [restart("fleet-controller")],
  "helm-job-stuck/running": ONE_KEY,
  "helm-job-stuck/suspended": ["DELETE jobs edge/helm-install-gateway", ...ONE_KEY],
  "helm-job-stuck/no-pod": ["PATCH resourcequotas kube-system/pods"],
  "helm-job-thrash": ONE_KEY,
  "helm-job-thrash/key-order": ONE_KEY,
  "helm-job-thrash/unknown": ["PATCH helmchartconfigs kube-system/cni"],
  "helm-job-failed": ["DELETE jobs failing/helm-install-broken"],
  "helm-release-stuck": ["DELETE jobs kube-system/helm-install-ingress-crd"],
  "helm-stringdata-risk": ["PATCH helmchartconfigs b-two-3/ingress"],
  "helm-values-invalid": ["PATCH helmchartconfigs kube-system/ingress"],
  "helm-values-dotted-key": ["PATCH helmchartconfigs kube-system/ingress"],
  "config-hash-stale": ["PATCH deployments cozy-system/cozystack-controller"],

  "account-local-agent.json": ["POST serviceaccounts cattle-fleet-local-system/deployer"],
  "configmap-driver.json": ["DELETE jobs kube-system/helm-install-ingress"],
  "create-wrong-namespace.json": ["edge POST secrets data/db-values"],
  "delete-volume-claim.json": ["edge DELETE jobs apps/migrate"],
  "delete-wrong-namespace.json": ["edge DELETE configmaps data/settings"],
  "forbidden-cluster-scope.json": grant("POST clusterrole", "tenant-priorityclasses.scheduling.k8s.io"),
  "forbidden-roles.json": grant("POST role", "tenant/tenant-roles.rbac.authorization.k8s.io"),
  "namespace-labels-forbidden.json": grant("POST role", "tenant/tenant-get-update-namespaces"),
  "nested-fleet-yaml.json": ["PATCH gitrepos fleet-default/plat"],
  "rancher-import.json": ["DELETE secrets fleet-default/edge-001-kubeconfig"],
};

const core = (kind: string, namespace: string, name: string, fields = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { namespace, name },
  ...fields,
});
const record = (revision: number, status: string) => ({
  ...core("Secret", "apps", `web.v${revision}`),
  metadata: { namespace: "apps", name: `web.v${revision}`, labels: { owner: "helm", name: "web", status } },
});

/** The downstream cluster holds what the errors name, and namesakes in other places that no command may touch. */
const ON_EDGE = [
  ...["apps", "data"].flatMap((namespace) => [
    core("ResourceQuota", namespace, "objects"),
    core("ConfigMap", namespace, "settings"),
    {
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { namespace, name: "migrate" },
      spec: { template: podTemplate("a", "none", "Never") },
    },
  ]),
  {
    ...core("Pod", "cattle-fleet-system", "fleet-agent"),
    metadata: { namespace: "cattle-fleet-system", name: "fleet-agent", labels: { app: "fleet-agent" } },
    spec: podTemplate("a").spec,
  },
  record(1, "uninstalled"),
  record(2, "deployed"),
];

const CONTROLLERS = ["gitjob", "helmops"].map((app) => ({
  ...core("Deployment", "cattle-fleet-system", app),
  apiVersion: "apps/v1",
  spec: { selector: { matchLabels: { app } }, template: podTemplate(app) },
}));

/** What an input refers to, and does not hold itself. */
const ALSO_NEEDED = {
  "source-key-missing of agent": { edge: [core("Secret", "data", "db-values")] },
  "deployment-not-ready/pod-refused": { edge: [core("ResourceQuota", "apps", "team")] },
  "quota of helm-controller": { management: [core("ResourceQuota", "kube-system", "objects")] },
  "certificate of job": { management: [core("Secret", "fleet-default", "shop-charts")] },
  "host-key of poll": { management: [core("Secret", "fleet-default", "gitcredential")] },
  "helm-job-stuck/no-pod": { management: [core("ResourceQuota", "kube-system", "pods")] },
  "rollout-stalled/cluster-not-imported": {
    management: [core("Secret", "fleet-default", "edge-1-kubeconfig")],
  },
  "rancher-import.json": { management: [core("Secret", "fleet-default", "edge-001-kubeconfig")] },
  "long-pause": {
    management: [
      { ...core("ManagedChart", "fleet-local", "platform"), apiVersion: "management.cattle.io/v3" },
    ],
  },
};

const dumpIn = (name: string) => async () => {
  const bytes = await Bun.file(fixture(`printed-commands/${name}`)).bytes();
  return JSON.parse(Buffer.from(name.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString()).items;
};

const INPUTS = [
  ...REPORTS.map(({ title, objects }) => ({ title, objects, flags: FLAGS })),
  ...Object.entries(GRID).map(([title, [objects]]) => ({ title, objects, flags: ["--all-secrets"] })),
  ...readdirSync(fixture("printed-commands"))
    .filter((name) => name.endsWith(".json") && name !== "expected.json")
    .map((title) => ({ title, objects: dumpIn(title), flags: [] })),
];

describeOnTwoClusters("a printed command that writes", (management, edge) => {
  const folder = scratchFolder();
  let user: ReturnType<typeof operator>;

  beforeAll(async () => {
    await installFleetCrds(management);
    await installCrds(management, "helm.cattle.io/v1", ["HelmChart", "HelmChartConfig"]);
    await installCrds(management, "helm.toolkit.fluxcd.io/v2", ["HelmRelease"]);
    await installCrds(management, "management.cattle.io/v3", ["ManagedChart"]);
    // These have the names of kinds above, so a command without the API group could reach the wrong one.
    await installCrds(management, "a.example.com/v1", ["Cluster", "HelmChart", "Bundle"]);
    for (const name of ["tenant", "cattle-fleet-system", "cattle-fleet-local-system"])
      for (const cluster of [management, edge]) await ensureNamespace(cluster, name);
    await edge.call("POST", "/api/v1/namespaces/cattle-fleet-system/serviceaccounts", {
      metadata: { name: "default" },
    });
    user = operator(saved(kubeconfigOf({ management: { on: management }, edge: { on: edge } })));
    for (const file of ["FILE", "VALUES_FILE", "KUBECONFIG", "KEY_FILE", "CA_FILE", "ca.pem"])
      writeFileSync(`${folder}/${file}`, "a: b\n");
    writeFileSync(
      `${folder}/editor`,
      "#!/bin/sh\nsed -i 's/^metadata:$/&\\n  generateName: edited/' \"$1\"\n",
      { mode: 0o755 },
    );
  }, 120_000);

  /** A dump can hold objects that no server takes as they are, such as a Pod without its account. */
  async function hold(cluster: ControlPlane, objects, held: [ControlPlane, string][]) {
    for (const object of objects.filter(({ kind }) => kind !== "Namespace")) {
      const metadata = { ...object.metadata, ownerReferences: undefined, deletionTimestamp: undefined };
      held.push([cluster, pathOf(object)]);
      const spec =
        object.kind === "Job" && object.spec.selector
          ? { ...object.spec, manualSelector: true }
          : object.spec;
      await load(cluster, [{ ...object, metadata, spec }]).catch(() => {});
    }
  }

  /** Runs the command, and gives each write that kubectl has sent. */
  async function writesOf(command: string, commit: string, held: [ControlPlane, string][]) {
    const filled = command
      .replace(/--context \S+/, "--context edge")
      .replace(/BASE64_OF_\w+/g, base64("a"))
      .replace("NEW_COMMIT", commit);
    const env = { ...user.env, KUBE_EDITOR: `${folder}/editor` };
    const flags = command.startsWith("kubectl delete") ? "-v=6 --wait=false" : "-v=6";
    const { exitCode, stdout, stderr } = await shellOf({ env }, `${filled} ${flags}`)
      .cwd(folder)
      .nothrow()
      .quiet();
    expect(exitCode, `${command}\n${stderr.toString().replace(/^I\d.*\n/gm, "")}`).toBe(0);
    const requests = [...stderr.toString().matchAll(/verb="(POST|PUT|PATCH|DELETE)" url="([^"]+)"/g)];
    expect(requests, command).toHaveLength(1);
    expect(stdout.toString(), command).not.toContain("no change");
    return requests.map(([, method, address]) => {
      const { origin, pathname } = new URL(address);
      const path =
        method === "POST"
          ? `${pathname}/${/\/(\S+) created/.exec(stdout.toString())[1]}`
          : pathname.replace(/\/scale$/, "");
      held.push([origin === edge.url ? edge : management, path]);
      const [, namespace = "", plural, name] = /(?:\/namespaces\/([^/]+))?\/([^/]+)\/([^/]+)$/.exec(path);
      expect(path).not.toContain("example.com");
      return `${origin === edge.url ? "edge " : ""}${method} ${plural} ${namespace && `${namespace}/`}${name}`;
    });
  }

  async function writesOfAll(commands: Set<string>, objects, also = {}) {
    const [written, held] = [[], []];
    try {
      await hold(management, [...objects, ...CONTROLLERS, ...(also.management ?? [])], held);
      await hold(edge, [...ON_EDGE, ...(also.edge ?? [])], held);
      const commit = objects.find(({ kind }) => kind === "GitRepo")?.status?.commit ?? "";
      for (const command of commands) written.push(...(await writesOf(command, commit, held)));
      return written;
    } finally {
      // No controller here would finish the deletion of a namespace.
      for (const [cluster, path] of held.filter(([, one]) => !/\/namespaces\/[^/]+$/.test(one))) {
        await cluster.send("DELETE", `${path}?propagationPolicy=Background`);
        await cluster.send("PATCH", path, { metadata: { finalizers: null } });
      }
    }
  }

  test("is expected only of inputs that exist", () => {
    expect(INPUTS.map(({ title }) => title)).toEqual(
      expect.arrayContaining([...Object.keys(WRITES), ...Object.keys(ALSO_NEEDED)]),
    );
  });

  test.each(INPUTS)("for $title", async ({ title, objects: make, flags }) => {
    const objects = await make();
    const { findings } = await onDump(objects, "--stuck-after=0s", ...flags, ...(objects.flags ?? []));
    const commands = new Set(
      findings
        .flatMap(({ next }) => commandsIn(next))
        .filter((one) => one.startsWith("kubectl ") && !READS.test(one)),
    );
    const written = commands.size > 0 ? await writesOfAll(commands, objects, ALSO_NEEDED[title]) : [];
    const own = findings.map(
      ({ object }) => `${object.kind.toLowerCase()}s ${object.namespace}/${object.name}`,
    );
    expect(written.filter((write) => !own.includes(write.replace(/^[A-Z]+ /, "")))).toEqual(
      WRITES[title] ?? [],
    );
  });
});
