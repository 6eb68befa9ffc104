// What a plan says that it sets off, and when it refuses to outrun Fleet.
import { describe, expect, test } from "bun:test";
import { controllerAt, dataFor, estate, idOf, liveLease, unrenderable, valuesOf } from "../support/fleet.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";

const plan = async (objects, ...flags: string[]) =>
  (await onDump(objects, "heal", "--dry-run", ...flags)).repairs;
const known = (parts) => [...parts.objects(), controllerAt("v0.16.1"), liveLease()];
const field = (name: string) => recording(`fleet/plans/${name}.json`);
const withoutController = (objects) => objects.filter(({ kind }) => kind !== "Deployment");
const reasons = (repairs) => repairs.map(({ reason }) => reason ?? "runs");

const sites = (...clusters: string[]) => ({
  clusterSelector: {
    matchExpressions: [{ key: "site", operator: "In", values: clusters.map((name) => `site-${name}`) }],
  },
});
const TWO_PARTITIONS = {
  maxUnavailable: 1,
  partitions: [{ name: "staging", ...sites("c1", "c2") }, sites("c3", "c4")],
};

/** The first cluster has a new commit and does not get ready. `staged` others have it waiting. */
function failCanary({ deployments }, staged: number) {
  deployments[0].status.ready = false;
  for (const { spec } of deployments.slice(1, 1 + staged)) spec.stagedDeploymentID = idOf(valuesOf(5));
}

describe("targets are matched as the running release matches them", () => {
  test("v0.13.6 knows no display names, so it will uninstall", async () => {
    expect(await plan(field("display-name"))).toMatchObject([
      {
        outcome: "skipped",
        reason: "needs --allow uninstall",
        effects: [expect.any(String), expect.stringMatching(/uninstalls .*edge-2/)],
      },
    ]);
  });

  test.each([
    ["v0.13.7", "planned"],
    ["v0.14.1", "skipped"],
    ["v0.14.2", "planned"],
    ["v0.17.0-rc.1", "planned"],
    ["dev", "skipped"],
  ])("on %s that repair is %s", async (release, outcome) => {
    expect(await plan([...withoutController(field("display-name")), controllerAt(release)])).toMatchObject([
      { outcome },
    ]);
  });

  test("v0.13 does not split targets by the count of restrictions, and v0.16 does", async () => {
    const objects = field("restrictions-013");
    expect(await plan(objects)).toMatchObject([{ outcome: "planned" }]);
    expect(await plan([...withoutController(objects), controllerAt("v0.16.1")])).toMatchObject([
      { outcome: "skipped" },
    ]);
  });

  test.each([
    ["v0.12.5", "in no partition"],
    ["dev", "depend on Fleet's release"],
  ])("on %s a cluster without a group is not taken to be in a partition", async (release, reason) => {
    const parts = estate("ws", { clusters: 4, spec: { rolloutStrategy: TWO_PARTITIONS } });
    const [first] = await plan([...parts.objects(), controllerAt(release)], "bundle/web", "--allow=redeploy");
    expect(first).toMatchObject({ outcome: "skipped", reason: expect.stringContaining(reason) });
  });
});

describe("the plan says what it sets off", () => {
  test("a pause that was set while the Bundle was frozen does not hold a deployment with the new ID", async () => {
    const [{ effects }] = await plan(field("paused-while-frozen"));
    expect(effects).toEqual([
      expect.stringMatching(
        /^Commit 28798605 is installed at once on 1 cluster \(edge-1\).*The pause does not stop that/,
      ),
      expect.stringMatching(/waits for the Bundle to be unpaused, on 1 cluster \(edge-2\)/),
    ]);
  });

  test("clusters that are held back are named, though they carry the new commit label", async () => {
    const parts = estate("ws", { clusters: 4, spec: { rolloutStrategy: { maxUnavailable: 1 } } });
    failCanary(parts, 3);
    parts.secrets[0].data = dataFor("{}");
    expect(await plan(known(parts))).toMatchObject([
      { effects: [expect.stringMatching(/held back .* 3 clusters \(c2, c3, c4\)/)] },
    ]);
  });

  test("a waiting commit goes as far as the limits let it, new targets included", async () => {
    const parts = estate("ws", { clusters: 4, spec: { rolloutStrategy: TWO_PARTITIONS } });
    parts.bundle.status.observedGeneration = 0;
    parts.secrets[1].data = dataFor("{}");
    parts.deployments.pop();
    parts.secrets.pop();
    const [{ effects }] = await plan(known(parts));
    expect(effects).toEqual([
      "Commit c0ffee00 rolls out to 1 cluster (c1).",
      expect.stringMatching(/held back by maxUnavailable.*\(c2\)/),
      expect.stringMatching(/behind partition staging .*\(c3, c4\)/),
    ]);
  });

  test("the prompt names every cluster", async () => {
    const stdin = listOf(known(estate("ws", { clusters: 5 })));
    const { stdout } = await runHere(["heal", "bundle/web", "--allow=redeploy", "--dry-run", "-f", "-"], {
      stdin,
    });
    expect(stdout).toMatch(/Clusters +c1, c2, c3, c4, c5\n/);
  });
});

describe("a redeploy", () => {
  const redeploys = (parts) => plan(known(parts), "bundle/web", "--allow=redeploy");

  test.each([
    [
      "is staged",
      ({ deployments }) => Object.assign(deployments[0].spec, { stagedDeploymentID: idOf(valuesOf(5)) }),
    ],
    ["paused", ({ bundle }) => Object.assign(bundle.spec, { paused: true })],
    ["paused", ({ clusters }) => Object.assign(clusters[0].spec, { paused: true })],
    ["paused", ({ deployments }) => Object.assign(deployments[0].spec, { paused: true })],
    ["off schedule", ({ deployments }) => Object.assign(deployments[0].spec, { offSchedule: true })],
    [
      "agent is offline",
      ({ clusters }) => Object.assign(clusters[0].status.agent, { lastSeen: "2020-01-01T00:00:00Z" }),
    ],
  ])("is refused with the reason: %s", async (reason, change) => {
    const parts = estate("ws", { clusters: 2, spec: { rolloutStrategy: { maxUnavailable: 1 } } });
    change(parts);
    expect((await redeploys(parts))[0]).toMatchObject({
      outcome: "skipped",
      reason: expect.stringContaining(reason),
    });
  });

  test("goes in waves within the Bundle's limit", async () => {
    const parts = estate("ws", { clusters: 4, spec: { rolloutStrategy: { maxUnavailable: 2 } } });
    const later = expect.stringContaining("a later wave");
    expect(reasons(await redeploys(parts))).toEqual(["runs", "runs", later, later]);
  });
});

describe("regenerate", () => {
  async function regeneration(rolloutStrategy: object, change) {
    const parts = unrenderable("ws", { clusters: 4, spec: { rolloutStrategy } });
    change(parts);
    parts.secrets.pop();
    parts.deployments[3].spec.waitingForValues = true;
    return (await plan(known(parts), "--allow=regenerate"))[0];
  }

  test("stays out of a partition that is held by one failed and one outdated deployment", async () => {
    expect(await regeneration(TWO_PARTITIONS, (parts) => failCanary(parts, 1))).toMatchObject({
      outcome: "skipped",
      reason: "its partition is held behind staging",
    });
  });

  test("does not let a cluster jump the queue for a waiting commit", async () => {
    const { reason } = await regeneration({ maxUnavailable: 1 }, ({ bundle }) =>
      Object.assign(bundle.status, { observedGeneration: 0 }),
    );
    expect(reason).toContain("Fleet has not reached this cluster yet");
  });

  test("runs where nothing is waiting", async () => {
    expect(reasons([await regeneration(TWO_PARTITIONS, () => {})])).toEqual(["runs"]);
  });
});

test("a redeploy that was cut off is finished even behind a staged change, which it holds back", async () => {
  const parts = estate("ws", { clusters: 2, spec: { rolloutStrategy: { maxUnavailable: 1 } } });
  for (const { spec, status } of parts.deployments) {
    spec.stagedDeploymentID = idOf(valuesOf(5));
    status.release = "apps/web:1";
  }
  parts.deployments[1].status.appliedDeploymentID = undefined;
  expect(await plan(known(parts), "--allow=redeploy")).toMatchObject([
    { cluster: "c2", action: "redeploy", outcome: "planned" },
  ]);
});
