// `wait` as a pipeline's gate: sites that are off, and commits that overtake each other.

import { beforeAll, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { $ } from "bun";
import { operator, scratchFolder, start } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import {
  API,
  bundleObjects,
  corrupt,
  dataFor,
  estate,
  installFleet,
  specFor,
  valuesOf,
} from "../support/fleet.ts";
import { load, pathOf } from "../support/objects.ts";
import { eventually } from "../support/wait.ts";

describeOnCluster("a gate", (cluster) => {
  const user = operator(cluster.kubeconfig);
  const waitIn = (cwd: string, workspace: string, ...args: string[]) =>
    start(["wait", "bundle/web", "-n", workspace, ...args], { env: user.env, cwd });
  const wait = (workspace: string, ...args: string[]) =>
    waitIn(scratchFolder(), workspace, "--timeout=0s", ...args).finished;
  const [full, shallow] = [scratchFolder(), scratchFolder()];
  const commits = { first: "", mine: "", later: "" };

  beforeAll(async () => {
    await installFleet(cluster);
    await $`git init -q -b main ${full}`;
    for (const name of Object.keys(commits)) {
      await $`git -C ${full} -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m ${name}`;
      commits[name] = (await $`git -C ${full} rev-parse HEAD`.text()).trim();
      if (name === "mine") await $`git clone -q --depth=1 file://${full} ${shallow}`;
    }
  });

  /** Ten clusters, of which the first `offline` have missed the last change. */
  async function deployed(workspace: string, offline = 0, commit = "c0ffee00") {
    const parts = estate(workspace, { clusters: 10 });
    for (const { metadata } of [parts.bundle, ...parts.deployments])
      metadata.labels["fleet.cattle.io/commit"] = commit;
    for (let index = 0; index < offline; index++) {
      parts.clusters[index].status.agent.lastSeen = "2026-01-01T00:00:00Z";
      parts.deployments[index].status.appliedDeploymentID = specFor(valuesOf(2)).deploymentID;
    }
    await load(cluster, parts.objects());
    return parts;
  }
  const moveTo = async ({ bundle, deployments }, commit: string) => {
    for (const object of [bundle, ...deployments])
      await cluster.call("PATCH", pathOf(object), {
        metadata: { labels: { "fleet.cattle.io/commit": commit } },
      });
  };
  function accepting(...targets: string[]) {
    const path = `${scratchFolder()}/accept.yaml`;
    writeFileSync(
      path,
      JSON.stringify(
        targets.map((target) => ({ target, cause: "agent-offline", reason: "Off", until: "2099-01-01" })),
      ),
    );
    return `--accept=${path}`;
  }

  test("passes over accepted clusters, names them, and over no other", async () => {
    await deployed("accepts", 2);
    expect(await wait("accepts", accepting("cluster/c1", "cluster/c2"))).toMatchObject({
      code: 0,
      stdout:
        "Left behind, as accepted: c1, c2\nReady: 8 of 10 deployments ready at commit c0ffee00; 2 left behind; releases not read.\n",
    });
    expect((await wait("accepts", accepting("cluster/c1"), "-ojson")).json).toMatchObject({
      outcome: "timed-out",
      heldBack: [{ cluster: "c2" }],
      leftBehind: [{ cluster: "c1", accepted: true }],
    });
  });

  test("waits for the deployments that Fleet has yet to make, beside accepted ones", async () => {
    const { deployments, secrets } = await deployed("unmade", 1);
    for (const object of [deployments[9], secrets[9]]) await cluster.call("DELETE", pathOf(object));
    const flag = accepting("cluster/c1");
    expect((await wait("unmade", flag, "-ojson")).json.heldBack).toMatchObject([{ cause: "pending" }]);
    expect((await user.run("status", "-n", "unmade", flag, "-ojson")).json.bundles[0].verdict).toBe(
      "waiting",
    );
  });

  test("is not ready where everything is accepted, and so nothing runs the commit", async () => {
    await deployed("nowhere", 10);
    expect((await wait("nowhere", accepting("cluster/*"), "--min-ready=1")).code).toBe(1);
  });

  test("takes a number or a share of the clusters that are not accepted", async () => {
    await deployed("enough", 2);
    const cases = [
      ["8"],
      ["80%"],
      ["88%", accepting("cluster/c1")],
      ["9"],
      ["81%"],
      ["500"],
      ["0"],
      ["101%"],
      ["1.5"],
    ];
    const codes = [];
    for (const [amount, ...flags] of cases)
      codes.push((await wait("enough", `--min-ready=${amount}`, ...flags)).code);
    expect(codes).toEqual([0, 0, 0, 1, 1, 1, 2, 2, 2]);
    expect((await wait("enough", "--min-ready=8")).stdout).toMatch(
      /LEFT BEHIND {2}agent-offline.*\n +On +c1\b/,
    );
  });

  test("never passes over a cluster that took the commit and is not ready", async () => {
    const { deployments } = await deployed("took", 1);
    const setStatus = (status) => cluster.call("PATCH", `${pathOf(deployments[9])}/status`, { status });
    await setStatus({ ready: false });
    expect((await wait("took", "--min-ready=50%", "-ojson")).json).toMatchObject({
      outcome: "timed-out",
      heldBack: [{ cluster: "c10" }],
      leftBehind: [{ cluster: "c1" }],
    });
    const conditions = [{ type: "Deployed", status: "False", message: "context deadline exceeded" }];
    await setStatus({ appliedDeploymentID: specFor(valuesOf(2)).deploymentID, conditions });
    expect((await wait("took", "--min-ready=50%", "-ojson")).json.heldBack).toMatchObject([
      { cluster: "c10" },
    ]);
  });

  test("gives an agent that is online time to take the commit, and so sees it break", async () => {
    const { deployments } = await deployed("taking");
    const setStatus = (status) => cluster.call("PATCH", `${pathOf(deployments[9])}/status`, { status });
    await setStatus({ appliedDeploymentID: specFor(valuesOf(2)).deploymentID });
    expect((await wait("taking", "--min-ready=90%")).code).toBe(0);
    const waiting = waitIn(scratchFolder(), "taking", "--min-ready=90%", "--timeout=5s");
    await eventually(() => waiting.output.stderr.includes("9 of 10"), "it has looked");
    await setStatus({ appliedDeploymentID: deployments[9].spec.deploymentID, ready: false });
    expect((await waiting.finished).code).toBe(1);
  });

  test("does not pass with fewer clusters than the number that was asked for", async () => {
    await deployed("few");
    expect((await wait("few", "--min-ready=10")).code).toBe(0);
    expect((await wait("few", "--min-ready=190", "-ojson")).json).toMatchObject({
      outcome: "timed-out",
      heldBack: [{ cause: "too-few-clusters" }],
    });
  });

  test("fails on a fault that waiting cannot cure, although enough are ready", async () => {
    await corrupt(cluster, (await deployed("broken")).deployments[0]);
    expect((await wait("broken", "--min-ready=5", "--timeout=1h", "-ojson")).json.outcome).toBe("failed");
  });

  test("is not passed by one Bundle while another goes to no cluster", async () => {
    await deployed("aimless");
    const { bundle, secret } = bundleObjects("aimless", "other", valuesOf(1), {
      targets: [{ clusterName: "typo" }],
    });
    await load(cluster, [bundle, secret]);
    expect((await wait("aimless", "bundle/other", "-ojson")).json.heldBack).toMatchObject([
      { cause: "no-cluster-targeted" },
    ]);
  });

  test.each([["cluster/c2"], ["--cluster-selector=site=site-c2"]])(
    "on %s waits for a Bundle that failed before it made a deployment",
    async (scope) => {
      const workspace = `unmade-${scope.length}`;
      await deployed(workspace);
      const { bundle, secret } = bundleObjects(workspace, "other", valuesOf(1));
      const message = `targeting error: cluster c1 in namespace ${workspace}: at <.ClusterLabels.zone>: map has no entry for key "zone"`;
      bundle.status.conditions = [{ type: "Ready", status: "False", message }];
      await load(cluster, [bundle, secret]);
      expect((await user.run("wait", scope, "-n", workspace, "-ojson")).json.outcome).toBe("failed");
    },
  );

  test("does not pass after lost values were healed, since the release may still lack them", async () => {
    const { deployments, secrets } = await deployed("healed");
    await cluster.call("PATCH", pathOf(secrets[0]), { data: dataFor("") });
    await cluster.call("PATCH", pathOf(deployments[0]), { spec: { valuesHash: specFor("").valuesHash } });
    expect((await user.run("heal", "-n", "healed", "--yes", "-ojson")).json.repairs).toMatchObject([
      { outcome: "healed" },
    ]);
    expect((await wait("healed", "-ojson")).json.heldBack).toMatchObject([{ cause: "release-unverified" }]);
  });

  test("takes a later commit that contains mine", async () => {
    await deployed("later", 0, commits.later);
    const { code, stdout } = await waitIn(full, "later", "--commit", commits.mine).finished;
    expect([code, stdout]).toEqual([
      0,
      expect.stringContaining(`${commits.later.slice(0, 8)}, which contains ${commits.mine.slice(0, 8)}`),
    ]);
  });

  const repoAt = (namespace: string, status: object) => ({
    apiVersion: API,
    kind: "GitRepo",
    metadata: { name: "repo", namespace },
    spec: { branch: "main" },
    status: { observedGeneration: 1, ...status },
  });

  test.each([["with"], ["without"]])(
    "does not take a later commit that a forced push took off the branch, %s a GitRepo",
    async (has) => {
      const [remote, clone, workspace] = [scratchFolder(), scratchFolder(), `forced-${has}`];
      await $`git clone -q --bare ${full} ${remote} && git clone -q ${remote} ${clone}`;
      const parts = await deployed(workspace, 0, commits.later);
      if (has === "with") await load(cluster, [repoAt(workspace, { commit: commits.later })]);
      const outcome = async () =>
        (await waitIn(clone, workspace, "--commit", commits.mine, "--timeout=0s", "-ojson").finished).json;
      expect((await outcome()).outcome).toBe("ready");
      await $`git -C ${clone} push -q origin HEAD:feature +${commits.mine}:main`;
      expect(await outcome()).toMatchObject({
        outcome: "timed-out",
        heldBack: [{ cause: "other-commit", message: expect.stringContaining("still on the branch") }],
      });
      await moveTo(parts, commits.mine);
      if (has === "with")
        await cluster.call("PATCH", `${pathOf(repoAt(workspace, {}))}/status`, {
          status: { commit: commits.mine },
        });
      expect((await outcome()).outcome).toBe("ready");
    },
  );

  test("does not take a later commit once Fleet has seen the branch go back, whatever the clone shows", async () => {
    await deployed("back", 0, commits.later);
    await load(cluster, [repoAt("back", { commit: commits.later, pollingCommit: commits.mine })]);
    expect((await waitIn(full, "back", "--commit", commits.mine, "--timeout=0s").finished).code).toBe(1);
  });

  test("ends although git hangs", async () => {
    await deployed("hangs", 0, commits.later);
    const bin = scratchFolder();
    writeFileSync(`${bin}/git`, "#!/bin/sh\nexec /bin/sleep 600\n", { mode: 0o755 });
    const args = ["wait", "bundle/web", "-n", "hangs", "--commit", commits.mine, "--timeout=0s"];
    expect((await start(args, { env: { ...user.env, PATH: bin }, cwd: full }).finished).code).toBe(1);
  });

  test.each([["full"], ["shallow"], ["no"]])(
    "waits on from an earlier commit with %s clone, and logs its progress",
    async (clone) => {
      const parts = await deployed(`earlier-${clone}`, 0, commits.first);
      const waiting = waitIn(
        { full, shallow }[clone] ?? scratchFolder(),
        `earlier-${clone}`,
        "--commit",
        commits.mine,
      );
      await eventually(() => waiting.output.stderr.includes("0 of 10 deployments ready"), "it has looked");
      await moveTo(parts, commits.mine);
      expect((await waiting.finished).code).toBe(0);
    },
  );

  test("ends at once on a commit that a full clone does not have", async () => {
    await deployed("foreign", 0, "f".repeat(40));
    const { json } = await waitIn(full, "foreign", "--commit", commits.mine, "--timeout=1h", "-ojson")
      .finished;
    expect(json).toMatchObject({ outcome: "failed", heldBack: [{ cause: "commit-replaced" }] });
  });

  test("ends once mine is replaced, with no clone to ask", async () => {
    const parts = await deployed("replaced", 1, commits.mine);
    const waiting = waitIn(scratchFolder(), "replaced", "--commit", commits.mine, "--timeout=1h");
    await eventually(() => waiting.output.stderr.includes("9 of 10"), "it has looked");
    await moveTo(parts, commits.later);
    expect(await waiting.finished).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("commit-replaced"),
    });
  });

  test("lets a poll decide where a shallow clone cannot", async () => {
    await deployed("polls", 0, commits.later);
    const polled = (offsetMs: number) => new Date(Date.now() + offsetMs).toISOString().replace(/\.\d+/, "");
    const repo = repoAt("polls", { commit: commits.later, lastPollingTriggered: polled(0) });
    await load(cluster, [repo]);
    const waiting = waitIn(shallow, "polls", "--commit", commits.mine, "--timeout=1h", "-ojson");
    await eventually(
      () => waiting.output.stderr.replace(/\s+/g, " ").includes("which is the later"),
      "it has said so",
    );
    await cluster.call("PATCH", `${pathOf(repo)}/status`, {
      status: { lastPollingTriggered: polled(15_000) },
    });
    expect((await waiting.finished).json.outcome).toBe("failed");
  });
});
