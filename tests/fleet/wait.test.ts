// `wait`, `status` and the cluster targets on an API server, with this file in the part of Fleet.
import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { API, estate, installFleet } from "../support/fleet.ts";
import { load, pathOf } from "../support/objects.ts";
import { userWith } from "../support/rbac.ts";

const [OLD, NEW] = ["c0ffee00", "0ddba11f"];
const COMMIT = "fleet.cattle.io/commit";

describeOnCluster("a rollout", (cluster) => {
  const user = operator(cluster.kubeconfig);
  const setStatus = (object, status: object) => cluster.call("PATCH", `${pathOf(object)}/status`, { status });
  const label = (object, labels: object) => cluster.call("PATCH", pathOf(object), { metadata: { labels } });
  const wait = (workspace: string, ...args: string[]) => user.run("wait", "-n", workspace, "-ojson", ...args);
  beforeAll(() => installFleet(cluster));

  async function deployed(workspace: string) {
    const parts = estate(workspace, { clusters: 3 });
    parts.bundle.status.summary = { desiredReady: 3, ready: 3 };
    await load(cluster, parts.objects());
    return parts;
  }

  test.concurrent("is over once the last cluster has the commit and is ready", async () => {
    const { bundle, deployments } = await deployed("ends");
    await setStatus(deployments[2], { ready: false });
    const waiting = user.start("wait", "bundle/web", "-n", "ends", "--commit", NEW);
    for (const object of [bundle, ...deployments]) await label(object, { [COMMIT]: NEW });
    const early = await wait("ends", "bundle/web", "--commit", NEW, "--timeout=1s");
    expect([early.code, waiting.child.exitCode]).toEqual([1, null]);
    expect(early.json).toMatchObject({
      outcome: "timed-out",
      deployments: { targeted: 3, current: 2 },
      heldBack: [{ cluster: "c3", cause: "deployment-not-ready" }],
    });
    await setStatus(deployments[2], { ready: true });
    expect(await waiting.finished).toMatchObject({
      code: 0,
      stdout: `Ready: 3 of 3 deployments ready at commit ${NEW}; releases not read.\n`,
    });
  });

  test.concurrent("is not over while a cluster has the earlier commit, or no deployment", async () => {
    const { bundle, deployments } = await deployed("lags");
    const heldBack = async (...args: string[]) =>
      (await wait("lags", "bundle/web", "--timeout=0s", ...args)).json.heldBack;
    expect(await heldBack("--commit", NEW)).toMatchObject([{ cause: "other-commit" }]);
    for (const object of [bundle, ...deployments.slice(1)]) await label(object, { [COMMIT]: NEW });
    expect(await heldBack()).toMatchObject([{ cluster: "c1" }]);
    await cluster.call("DELETE", pathOf(deployments[0]));
    expect(await heldBack()).toMatchObject([{ cause: "pending" }]);
  });

  test.concurrent("is not over between two partitions, when every deployment looks done", async () => {
    const { bundle } = await deployed("between");
    const partitions = [{ summary: {} }, { summary: { waitApplied: 2 } }];
    await setStatus(bundle, { unavailablePartitions: 1, partitions, summary: { ready: 1 } });
    for (const target of ["bundle/web", "cluster/c3"])
      expect(await wait("between", target, "--timeout=0s")).toMatchObject({ code: 1, stderr: "" });
  });

  test.concurrent("of a GitRepo is for the newest commit that it has seen", async () => {
    await deployed("polled");
    const status = { commit: OLD, pollingCommit: NEW, observedGeneration: 1 };
    const repo = {
      apiVersion: API,
      kind: "GitRepo",
      metadata: { name: "repo", namespace: "polled" },
      spec: {},
      status,
    };
    await load(cluster, [repo]);
    expect((await wait("polled", "gitrepo/repo", "--timeout=0s")).json).toMatchObject({
      outcome: "timed-out",
      commits: [NEW],
    });
    await setStatus(repo, { pollingCommit: OLD });
    expect((await wait("polled", "gitrepo/repo", "--timeout=0s")).code).toBe(0);
  });

  test.concurrent("fails at once on an error of this commit, and not on one of the commit before", async () => {
    const { bundle } = await deployed("fails");
    const message =
      'targeting error: cluster c2 in namespace fails: at <.ClusterLabels.zone>: map has no entry for key "zone"';
    await setStatus(bundle, { conditions: [{ type: "Ready", status: "False", message }] });
    const { code, json } = await wait("fails", "bundle/web", "--timeout=1h");
    expect([code, json.outcome, json.findings[0].message]).toEqual([
      1,
      "failed",
      expect.stringContaining("key .ClusterLabels.zone"),
    ]);
    expect((await wait("fails", "bundle/web", "--commit", NEW, "--timeout=1s")).json.outcome).toBe(
      "timed-out",
    );
  });

  test.concurrent("that cannot be read is not called ready", async () => {
    const { clusters } = await deployed("unread");
    const rights = Object.fromEntries(
      ["unread", ...clusters.map(({ status }) => status.namespace)].map((name) => [name, ["get", "list"]]),
    );
    const reader = operator(await userWith(cluster, "no-secrets", rights, ["fleet.cattle.io"]));
    const { code, stderr } = await reader.run("wait", "bundle/web", "-n", "unread");
    expect([code, stderr]).toEqual([2, expect.stringContaining("could not check secrets")]);
  });

  test.concurrent("can be narrowed to clusters by display name, group or labels", async () => {
    const { clusters, deployments } = await deployed("some");
    await label(clusters[0], { "management.cattle.io/cluster-display-name": "Oslo", ring: "canary" });
    await label(clusters[1], { ring: "canary" });
    const spec = { selector: { matchExpressions: [{ key: "ring", operator: "DoesNotExist" }] } };
    await load(cluster, [
      { apiVersion: API, kind: "ClusterGroup", metadata: { name: "rest", namespace: "some" }, spec },
    ]);
    await setStatus(deployments[2], { ready: false });
    const rows = async (...args: string[]) =>
      (await user.run("status", "-n", "some", "-ojson", ...args)).json.clusters.map(
        ({ displayName, deployments: { sound, waiting } }) => [displayName, sound, waiting],
      );
    expect(await rows("cluster/Oslo")).toEqual([["Oslo", 1, 0]]);
    expect(await rows("clustergroup/rest")).toEqual([["c3", 0, 1]]);
    expect((await rows("--cluster-selector=ring=canary")).sort()).toEqual([
      ["Oslo", 1, 0],
      ["c2", 1, 0],
    ]);
    expect((await wait("some", "bundle/web", "--cluster-selector=ring=canary", "--timeout=0s")).code).toBe(0);
    expect((await wait("some", "bundle/web", "--cluster-selector=ring=typo", "--timeout=0s")).code).toBe(1);
    expect((await user.run("status", "--cluster-selector=ring=typo")).code).toBe(2);
  });

  test.concurrent.each([
    [["-n", "fleet-defualt"], "namespace fleet-defualt not found"],
    [["heal", "--watch", "--yes", "-n", "fleet-defualt"], "namespace fleet-defualt not found"],
    [["--fleet-namespace=default"], "no Deployment fleet-controller in default"],
    [["wait", "helmchart/web"], "not one of its kinds"],
    [["wait", "bundle/web", "--commit=main"], "not a commit hash"],
    [["--now=2026-01-02T03:04:05Z"], "--now needs -f"],
  ])("%j is refused", async (args, reason) => {
    expect(await user.run(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(reason) });
  });
});
