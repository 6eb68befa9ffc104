// Users whose rights end at one workspace, or short of Secrets.
import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import {
  clusterObject,
  codesOf,
  corrupt,
  deploymentObjects,
  estate,
  installFleet,
  liveLease,
  relocated,
  stateOf,
  valuesOf,
} from "../support/fleet.ts";
import { collectionPath, installCrds, load, pathOf } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";
import { tokenOf, untilAllowed, userWith } from "../support/rbac.ts";
import { eventually } from "../support/wait.ts";
import { startWatcher } from "../support/watcher.ts";

describeOnCluster("limited rights", (cluster) => {
  const READ = ["get", "list", "watch"];
  const flat = (text: string) => text.replace(/\s+/g, " ");
  const untilSound = (deployment) =>
    eventually(async () => (await stateOf(cluster, deployment)).isSound, "it is repaired");

  /** Applies what `manifests` prints, and gives the account's kubeconfig and its Deployment's flags. */
  async function install(...flags: string[]) {
    const { json } = await operator(cluster.kubeconfig).run(
      "manifests",
      "-n",
      "default",
      "--image=x",
      "-o",
      "json",
      ...flags,
    );
    for (const object of json.items)
      expect([201, 409]).toContain((await cluster.send("POST", collectionPath(object), object)).status);
    const [{ metadata }] = json.items;
    const last = json.items.findLast(({ roleRef }) => roleRef?.kind === "ClusterRole");
    const right = {
      verb: "list",
      group: "fleet.cattle.io",
      resource: "bundles",
      namespace: last.metadata.namespace,
    };
    await untilAllowed(cluster, `system:serviceaccount:default:${metadata.name}`, right);
    const token = await tokenOf(cluster, "default", metadata.name);
    const { args } = json.items.at(-1).spec.template.spec.containers[0];
    return {
      items: json.items,
      kubeconfig: cluster.writeKubeconfig(metadata.name, { user: { token } }),
      flags: args.slice(2).filter((arg) => !arg.startsWith("--metrics")),
    };
  }

  beforeAll(async () => {
    await installFleet(cluster);
    await installCrds(cluster, "helm.cattle.io/v1", ["HelmChart", "HelmChartConfig"]);
  });

  test.concurrent("a workspace's watcher repairs there, and follows clusters as they come and go", async () => {
    const parts = estate("team");
    await load(cluster, parts.objects());
    const { items, kubeconfig, flags } = await install("--role=heal", "--workspace=team");
    expect(items.map(({ kind }) => kind)).not.toContain("ClusterRoleBinding");
    using watcher = startWatcher(kubeconfig, ...flags);
    await watcher.untilSynced();
    const untilReadiness = (status: number) =>
      eventually(async () => (await watcher.get("/readyz")).status === status, `/readyz says ${status}`);
    await corrupt(cluster, parts.deployments[0]);
    await untilSound(parts.deployments[0]);
    expect(watcher.output.stderr).not.toContain("forbidden");

    const joining = clusterObject("team", "c2");
    const { deployment, secret } = deploymentObjects(parts.bundle, "c2", valuesOf(3));
    await load(cluster, [deployment, secret, joining]);
    await untilReadiness(503);
    await eventually(
      () => watcher.log("watch failed; retrying").some(({ namespace }) => namespace === "cluster-team-c2"),
      "it says why",
    );
    // The unread cluster is a target, so what a repair would set off there is not known.
    await corrupt(cluster, parts.deployments[0]);
    await eventually(
      () => watcher.log("repair").some(({ outcome }) => outcome === "skipped"),
      "it holds back",
    );
    await install("--role=heal", "--workspace=team");
    await corrupt(cluster, deployment);
    await untilSound(deployment);
    await untilSound(parts.deployments[0]);
    await untilReadiness(200);

    await load(cluster, [clusterObject("team", "c3")]);
    await untilReadiness(503);
    await cluster.call("DELETE", pathOf(clusterObject("team", "c3")));
    await untilReadiness(200);
  });

  test.concurrent.each([
    ["reader", READ, READ, ["-n", "reader"], "create secrets in reader"],
    ["nowrite", ["*"], READ, ["-n", "nowrite"], "in cluster-nowrite-c1"],
    ["nowatch", ["get", "list"], READ, ["-n", "nowatch"], "you may not watch bundles in nowatch"],
    ["unnamed", ["*"], ["*"], [], "name it with -n"],
  ])("the watcher does not start for the user %s", async (...row) => {
    const [name, atHome, onCluster, flags, message] = row;
    await load(cluster, estate(name).objects());
    const kubeconfig = await userWith(cluster, name, { [name]: atHome, [`cluster-${name}-c1`]: onCluster });
    using watcher = startWatcher(kubeconfig, "--yes", ...flags);
    const { code, stderr } = await watcher.finished;
    expect([code, flat(stderr)]).toEqual([2, expect.stringContaining(message)]);
  });

  test.concurrent("the heal role is for the systems that are installed, and writes no ConfigMap unasked", async () => {
    const rulesOf = async (...flags: string[]) => {
      const { json } = await operator(cluster.kubeconfig).run("manifests", "--role=heal", "-ojson", ...flags);
      const rules = json.items.flatMap(({ rules = [] }) => rules);
      return rules.flatMap(({ resources, verbs }) => verbs.map((verb) => `${verb} ${resources}`));
    };
    const rules = await rulesOf();
    expect(rules).toEqual(expect.arrayContaining(["patch bundles", "list helmcharts"]));
    expect(rules.join("\n")).not.toMatch(
      /(create|patch) configmaps|applicationdefinitions|patch deployments/,
    );
    expect(await rulesOf("--system=helm-controller")).toContain("patch configmaps");
  });

  test.concurrent("a forbidden list that would work with -n is said once", async () => {
    await load(cluster, estate("own").objects());
    await userWith(cluster, "owner", { own: READ, "cluster-own-c1": READ });
    const inContext = (namespace) =>
      operator(
        cluster.writeKubeconfig(`owner-${namespace}`, {
          user: { token: cluster.token, as: "owner" },
          context: { namespace },
        }),
      );
    const { code, stdout } = await inContext("own").run();
    expect([code, stdout.split("\n").length < 10, stdout.match(/add -n own/g)]).toEqual([
      2,
      true,
      ["add -n own"],
    ]);
    expect(flat((await inContext("own").run("bundle/web")).stderr)).toContain("add -n own");
    expect((await inContext("elsewhere").run()).stdout).not.toContain("add -n");
    expect((await inContext("own").run("-n", "own")).code).toBe(0);
  });

  test("a viewer without Secrets checks all the rest, and can exit 0", async () => {
    await load(cluster, [
      liveLease(),
      ...estate("viewed").objects(),
      ...relocated("v0.16.1/torn-write.json", "frozen"),
    ]);
    const { items, kubeconfig, flags } = await install("--without-secrets", "--system=fleet");
    expect(JSON.stringify(items[1].rules)).not.toContain("secrets");
    const viewer = operator(kubeconfig);
    expect(await viewer.run("-n", "viewed")).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("--without-secrets"),
    });
    const { code, stdout } = await viewer.run("-n", "viewed", "--without-secrets");
    expect([code, flat(stdout)]).toEqual([
      0,
      expect.stringMatching(/No faults among .* as far as can be told without Secrets/),
    ]);
    expect((await viewer.run("wait", "bundle/web", "-n", "viewed", "--without-secrets")).code).toBe(0);

    const frozen = await viewer.run("-n", "frozen", "--without-secrets", "--stuck-after=0s", "-o", "json");
    expect([frozen.code, codesOf(frozen.json)]).toEqual([
      1,
      expect.arrayContaining([expect.stringMatching(/^rollout-stalled torn-write/)]),
    ]);

    using watcher = startWatcher(kubeconfig, ...flags, "--stuck-after=0s");
    await watcher.untilSynced();
    expect(watcher.log("found")).toContainEqual(
      expect.objectContaining({ workspace: "frozen", cause: "bundle-error" }),
    );
    expect(watcher.log("not checked")).toMatchObject([
      { system: "helm-controller" },
      { resource: "secrets" },
    ]);
  });

  test("--without-secrets asks for no Secret, and makes no repair", async () => {
    using proxy = new ApiProxy(cluster);
    const user = operator(proxy.kubeconfig);
    expect((await user.run("--without-secrets", "-o", "json")).json.summary.checked.Bundle).toBeGreaterThan(
      0,
    );
    expect(proxy.seen.filter(({ path }) => path.includes("/secrets"))).toEqual([]);
    expect(await user.run("heal", "--without-secrets", "--yes")).toMatchObject({ code: 2, stdout: "" });
  });
});
