// What an operator reads on an estate of 60 clusters, of which three are off.

import { expect, test } from "bun:test";
import { withAge } from "#analysis/finding.ts";
import { EXPLAINED_WORDS } from "#cli/catalogue.ts";
import { aroundAge, withRangeOfAges } from "#report/ages.ts";
import { HOUR } from "#support/duration.ts";
import { estate } from "../support/fleet.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { fixture } from "../support/objects.ts";
import { saved } from "../support/releases.ts";

const text = async (...args: string[]) =>
  (await runHere([...args, "-f", fixture("preflight/edge.json.gz")])).stdout;

test("sites that are off are one entry, with no hashed namespace and no workspace", async () => {
  const screen = await text("diagnose");
  expect(screen.match(/^ERROR.*/gm)).toEqual(["ERROR  rollout-stalled  3 Clusters"]);
  expect(screen).toContain("edge-57 (30h), edge-58 (8d), edge-60 (37d)");
  expect(screen + (await text("status"))).not.toMatch(/fleet-default[/-]/);
  expect(await text("diagnose", "-owide")).toContain("Cluster fleet-default/edge-57");
});

test("the printed entries accept the sites that have long been off, and no other", async () => {
  const [entries] = /^- target[\s\S]*?\n\n/m.exec(await text("diagnose"));
  const path = saved("");
  await Bun.write(path, entries);
  const screen = await text("diagnose", "--accept", path);
  expect(screen.match(/^ERROR.*/gm)).toEqual(["ERROR  rollout-stalled  Cluster edge-57"]);
  expect(screen).toContain("2 accepted");
  expect(screen).not.toContain("EXPIRES");
  expect(await text("diagnose", "--accept", path, "-owide")).toContain("EXPIRES");
});

test("a cluster's row has the state of the Bundle that was asked for", async () => {
  expect(await text("status", "bundle/edge-apps-pos")).toMatch(/^edge-01 .* waiting: starting$/m);
  expect(await text("status", "bundle/edge-apps-shop")).not.toContain("edge-01");
});

test("a Bundle's row has the cause from the cluster that was asked for", async () => {
  expect(await text("status", "cluster/edge-58")).toMatch(/^edge-apps-pos .* waiting: agent-offline$/m);
});

test("the Bundles that one silent site holds back are one entry", async () => {
  expect((await text("status", "cluster/edge-58")).match(/^HELD BACK.*(\n .*)*/gm)).toEqual([
    `HELD BACK  agent-offline  3 Bundles
  On        edge-58
  Which     edge-apps-pos, edge-apps-shop, edge-infra-agent
  Why       The cluster's agent has not checked in for 8d.`,
  ]);
});

test.each(["5m", "500h"])("silent sites share an entry of status, with --stuck-after %s", async (limit) => {
  expect(await text("status", "bundle/edge-apps-shop", "--stuck-after", limit)).toMatch(
    /^HELD BACK {2}agent-offline.*\n +On +edge-57, edge-58, edge-60\n +Why .* for 30h to 37d\.$/m,
  );
});

test.each(["status", "inspect"])(
  "%s names neither a hashed namespace nor a fault that is none",
  async (command) => {
    const screen = await text(command, "bundle/edge-apps-pos");
    expect(screen).toContain("starting");
    expect(screen).not.toMatch(/deployment-not-ready|cluster-fleet-default/);
  },
);

test.each([
  ["5m", "waiting: starting", "starting"],
  ["0s", "faulty: deployment-not-ready", "deployment-not-ready"],
])("with --stuck-after %s, the canary is neither held nor queued", async (limit, state, cause) => {
  const dump = fixture("fleet/v0.16.1/stalls/partition-held.json");
  const { stdout } = await runHere(["status", "bundle/canary", "-f", dump, "--stuck-after", limit]);
  expect(stdout).toMatch(new RegExp(`^edge-1 +canary .* ${state}$`, "m"));
  expect(stdout).toMatch(new RegExp(`^HELD BACK {2}${cause} .*\n +On +edge-1$`, "m"));
});

test("a Pod that cannot pull its image is not called starting, however young", async () => {
  const [management, edge] = ["", ".edge-1"].map((part) =>
    fixture(`reported-root-causes/workload-image-missing${part}.json`),
  );
  const { stdout } = await runHere([
    "status",
    "-f",
    management,
    `--downstream-file=edge-1=${edge}`,
    "--stuck-after=500h",
  ]);
  expect(stdout).toMatch(/^edge-1 .* image-missing$/m);
});

test("a plan names the cluster, and -o wide its namespace", async () => {
  const args = ["heal", "--dry-run", "-f", fixture("fleet/v0.16.1/secret-corrupted.json")];
  expect((await runHere(args)).stdout).toContain("restore  BundleDeployment secret-corrupted on edge-1\n");
  expect((await runHere([...args, "-owide"])).stdout).toContain(
    "restore  BundleDeployment cluster-fleet-default-edge-1-",
  );
});

/** Each of two deployments is not ready, and its agent reports this. */
async function unready(messages: string[], resource: object, ...flags: string[]) {
  const parts = estate("ws", { clusters: 2 });
  for (const [index, { status }] of parts.deployments.entries()) {
    const message = messages[index];
    status.ready = false;
    status.nonReadyStatus = [{ ...resource, summary: { state: "in-progress", message: [message] } }];
    status.conditions = [{ type: "Ready", status: "False", message, lastUpdateTime: "2026-01-01T00:00:00Z" }];
  }
  return (await runHere(["-f-", "--stuck-after=0s", ...flags], { stdin: listOf(parts.objects()) })).stdout;
}

test("a downstream object that is named like one of Fleet's keeps its namespace", async () => {
  const resource = {
    apiVersion: "cluster.x-k8s.io/v1beta1",
    kind: "Cluster",
    namespace: "ws",
    name: "tenant",
  };
  expect(await unready(["", ""], resource)).toContain("Cluster ws/tenant");
});

test("a controller's own message is quoted as it is", async () => {
  const resource = { apiVersion: "apps/v1", kind: "Deployment", namespace: "apps", name: "web" };
  const message = "Bundle ws/web is late";
  expect(await unready([message, message], resource, "--show-messages")).toContain(message);
});

test("only an age that the check has marked is folded", () => {
  const [short, long] = [3, 40].map((hours) =>
    withAge("Silent for ", hours * HOUR, ". Its log says: down for 5m."),
  );
  expect(withRangeOfAges([long, short])).toBe("Silent for 3h to 40h. Its log says: down for 5m.");
  expect(aroundAge({ message: "waited for 5m" })).not.toEqual(aroundAge({ message: "waited for 9m" }));
});

test.each([
  ["helm-controller/v0.15.5/stale-key.json", "helmchart/metrics", "as in helm-controller v0.14.0 to v0.15.5"],
  ["cozystack/v1.6.2/stale-hash.json", "cozystack", "as in Cozystack from v1.6.0"],
])("inspect of %s gives releases, and no label of our own", async (path, target, releases) => {
  const { stdout } = await runHere(["inspect", target, "-f", fixture(path), "-owide"]);
  expect(stdout).toContain(releases);
  expect(stdout).not.toMatch(/\b(era|layout)\b/);
});

test("help leaves out what a command has no use for", async () => {
  expect((await runHere(["explain", "--help"])).stdout).not.toContain("--kubeconfig");
  expect((await runHere(["wait", "--help"])).stdout).not.toMatch(/helmchart|cozystack/);
  expect((await runHere(["heal", "--help", "-owide"])).stdout).toMatch(/--journal +With --watch/);
});

test("explain describes each code, cause and error", async () => {
  expect(EXPLAINED_WORDS).toEqual(expect.arrayContaining(["starting", "pending-upgrade", "webhook-down"]));
  for (const word of EXPLAINED_WORDS)
    expect((await runHere(["explain", word])).stdout, word).toMatch(/Means +\w/);
});

test("-o wide names the steps of a healthy rollout, and the short report says how to see more", async () => {
  const of = async (name: string, ...flags: string[]) =>
    (await runHere(["-f", fixture(`reported-symptoms/${name}.json`), ...flags])).stdout;
  const wide = await of("healthy-young-rollout", "-owide");
  expect(wide).toMatch(/^WAITING {2}installing {2}Cluster/m);
  expect(wide).not.toContain("agent-not-applying");
  expect(await of("healthy-young-rollout")).toContain("--stuck-after 0s shows what to do");
  expect(await of("healthy-paused")).not.toContain("--stuck-after 0s");
});

test.each(["waiting", "unchecked", "YOUNG"])("explain knows the state %s", async (word) => {
  const { code, stdout } = await runHere(["explain", word]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("This says how an object stands.")]);
});
