// A day with 200 clusters, beside Fleet's real controllers: the morning check, a gated commit, an incident and its
// ticket. One cluster has the real agent, this file answers for most others, and some are off. SCREENS=1 prints all.

import { afterAll, beforeAll, expect, test } from "bun:test";
import pLimit from "p-limit";
import { run, scratchFolder } from "../support/binary.ts";
import { API } from "../support/fleet.ts";
import { pathOf } from "../support/objects.ts";
import { chartFiles, WORKSPACE } from "../support/real-fleet.ts";
import { RealGit } from "../support/real-git.ts";
import { describeBesideRealFleet } from "../support/real-site.ts";

const NAMES = Array.from({ length: 200 }, (_, index) => `edge-${index + 1}`);
const CLOSED = ["edge-2", "edge-3", "edge-4"];
const NORTH = NAMES.slice(-12);

describeBesideRealFleet("a day", (site) => {
  const { fleet, management } = site;
  const git = new RealGit(fleet);
  const folder = scratchFolder();
  const offline = new Set(CLOSED);
  const cluster = (name: string) => ({
    apiVersion: API,
    kind: "Cluster",
    metadata: { name, namespace: WORKSPACE },
  });
  const seen = (name: string, hoursAgo: number) =>
    management.call("PATCH", `${pathOf(cluster(name))}/status`, {
      status: {
        agent: { lastSeen: new Date(Date.now() - hoursAgo * 3_600_000).toISOString().replace(/\.\d+/, "") },
      },
    });
  let isOver = false;
  let agents: Promise<void>;

  async function answerAsAgents() {
    for (; !isOver; await Bun.sleep(1000)) {
      const { items } = await management.call("GET", `/apis/${API}/bundledeployments`);
      await pLimit(4).map(items, ({ metadata, spec, status, ...type }) => {
        const name = metadata.labels["fleet.cattle.io/cluster"];
        if (name === "edge-1" || offline.has(name) || status?.appliedDeploymentID === spec.deploymentID)
          return;
        const applied = { appliedDeploymentID: spec.deploymentID, ready: true, nonModified: true };
        return management.send("PATCH", `${pathOf({ ...type, metadata })}/status`, { status: applied });
      });
    }
  }

  beforeAll(async () => {
    await pLimit(4).map(NAMES.slice(2), (name) => fleet.addCluster(name));
    await pLimit(4).map(NAMES, async (name) => {
      await management.call("PATCH", pathOf(cluster(name)), {
        metadata: { labels: { region: NORTH.includes(name) ? "north" : "south" } },
      });
      await seen(name, offline.has(name) ? 72 : 0);
    });
    await git.start();
    agents = answerAsAgents();
  }, 300_000);
  afterAll(async () => {
    isOver = true;
    await Promise.all([agents, git.stop()]);
  });

  async function screen(...args: string[]) {
    const result = await run(args, {
      env: { ...site.user.env, FLEETDOCTOR_ACCEPT: `${folder}/accept.yaml` },
      cwd: git.folderOf("shop"),
    });
    if (process.env.SCREENS)
      console.log(
        `$ ${args.join(" ")}\n${result.stderr}${result.stdout.slice(0, 5000)}exit ${result.code}\n`,
      );
    return result;
  }
  const push = (replicas: number) =>
    git.push("shop", chartFiles("shop-web", { helm: { values: { replicas } } }, "web/"));
  const gate = (commit: string, ...flags: string[]) =>
    screen("wait", "gitrepo/shop", "-n", WORKSPACE, "--commit", commit, "--timeout=4m", ...flags);

  test("is one that an operator can follow", async () => {
    await Bun.write(
      `${folder}/accept.yaml`,
      CLOSED.map(
        (name) =>
          `- { target: cluster/${name}, cause: agent-offline, reason: Closed for a refit, until: 1 Jan 2099 }\n`,
      ).join(""),
    );
    const first = await push(1);
    await git.create("shop", { paths: ["web"], targets: [{ clusterSelector: {} }] });
    expect(await gate(first)).toMatchObject({ code: 0, stdout: expect.stringContaining("197 of 200") });

    const morning = await screen("status");
    expect([morning.code, morning.stdout]).toEqual([0, expect.stringMatching(/GitRepo shop +master/)]);
    expect((await screen("diagnose")).stdout).toContain("3 accepted");
    await Bun.write(`${folder}/morning.json`, (await site.user.run("snapshot", "--with-values")).stdout);

    const [mine, later] = [await push(2), await push(3)];
    expect(await gate(mine)).toMatchObject({ code: 0, stdout: expect.stringContaining(later.slice(0, 8)) });

    for (const name of NORTH) await seen(offline.add(name) && name, 1);
    const last = await push(4);
    expect(await gate(last, "--min-ready=90%")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^LEFT BEHIND.*\n +On +12 clusters: all with region=north/),
    });
    expect((await gate(last, "--cluster-selector=region=south")).code).toBe(0);
    expect(await screen("diagnose")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("12 Clusters: all with region=north"),
    });
    await screen("status");

    const ticket = await screen("diff", `${folder}/morning.json`, "-o", "markdown");
    expect(ticket.stdout).toMatch(
      /cluster-silent \| 12 Clusters: all with region=north(.|\n)*values changed at replicas/,
    );
    await screen("diff", `${folder}/morning.json`);

    await management.call("PATCH", pathOf(cluster("edge-1")), { spec: { paused: true } });
    await gate(await push(5), "--min-ready=100");
    const lagging = await screen("status", "cluster/edge-1", "-n", WORKSPACE, "--downstream");
    expect(lagging.stdout).toMatch(new RegExp(`edge-1 +shop-web +${last.slice(0, 8)}`));
  }, 900_000);
});
