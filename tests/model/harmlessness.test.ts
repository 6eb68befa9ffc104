// MODEL_SCHEDULES sets the number of schedules, and MODEL_SEED the first. A failure names its seed.
import { expect, test } from "bun:test";
import { secretOf } from "../support/fleet.ts";
import { base64 } from "../support/objects.ts";
import { seededRandom } from "../support/random.ts";
import { clusterOf, halvesOf, RELEASES, render } from "./fleet.ts";
import { Invariants } from "./invariants.ts";
import { isUnavailable } from "./rollout.ts";
import { Killed, World } from "./world.ts";

const SCHEDULES = Number(process.env.MODEL_SCHEDULES ?? 2000);
const FIRST_SEED = Number(process.env.MODEL_SEED ?? 0);
const VALUES = [
  '{"n":COMMIT}',
  `{"at":"\${ .ClusterName }","n":COMMIT}`,
  `{"id":"\${ if now }\${ .ClusterName | sha256sum }\${ end }","n":COMMIT}`,
];
const sites = (...clusters: string[]) => ({
  clusterSelector: {
    matchExpressions: [{ key: "site", operator: "In", values: clusters.map((name) => `site-${name}`) }],
  },
});
const STRATEGIES = [
  undefined,
  undefined,
  { maxUnavailable: 1 },
  { maxUnavailable: 1, partitions: [sites("c1", "c2"), sites("c3", "c4")] },
  { partitions: [{ clusterName: "c1", maxUnavailable: 0 }, sites("c2", "c3", "c4")] },
];

function worldOf(seed: number) {
  const random = seededRandom(seed);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  return new World(
    {
      release: pick(Object.keys(RELEASES)),
      values: pick(VALUES),
      rolloutStrategy: pick(STRATEGIES),
      clusters: 4,
    },
    random,
  );
}

function everydayEvents(world: World) {
  const { store, bundle, fleet } = world;
  return [
    () => world.commit(),
    () => store.patch(bundle, { spec: { paused: store.get(bundle).spec.paused ? null : true } }, "user"),
    () => store.patch(bundle, { metadata: { annotations: { touched: `${store.now}` } } }, "user"),
    () => fleet.uninstall(clusterOf(world.pick(world.deployments))),
  ];
}

function faults(world: World) {
  const { store } = world;
  const overwrite = (key: string, text: string) => () => {
    const secret = store.get(secretOf(world.pick(world.deployments)));
    if (secret) store.patch(secret, { data: { [key]: base64(text) } }, "user");
  };
  const oldSecrets = world.deployments.map((deployment) => store.get(secretOf(deployment)));
  const restoreOld = () => {
    const old = world.pick(oldSecrets);
    if (!store.get(old)) store.create(old, "user");
  };
  const installDefaults = () => {
    const deployment = world.pick(world.deployments);
    store.patch(deployment, { spec: { valuesHash: null } }, "user");
    world.fleet.isQueued = true;
    world.fleet.uninstall(clusterOf(deployment));
  };
  return [
    overwrite("values", '{"n":999}'),
    overwrite("stagedValues", '{"n":999}'),
    () => store.delete(secretOf(world.pick(world.deployments))),
    () => store.patch(world.pick(world.deployments), { spec: { valuesHash: null } }, "user"),
    () => world.crashController(),
    installDefaults,
    restoreOld,
  ];
}

function disturb(world: World, damage) {
  if (world.random() < 0.7) world.store.patch(world.bundle, { spec: { paused: null } }, "user");
  world.happeningsLeft = Math.floor(4 * world.random() ** 2);
  world.pick(damage)();
  if (world.random() < 0.4)
    world.commit(world.random() < 0.2 ? { targets: [{ clusterName: "c1" }, { clusterName: "c2" }] } : {});
  if (world.random() < 0.3) world.settle();
  world.interleave();
}

async function healOrDie(world: World, allow: string[], invariants: Invariants) {
  const killedAt = world.random() < 0.3 ? 1 + Math.floor(6 * world.random()) : undefined;
  try {
    const { reports } = await world.heal(allow, { killedAt, namesBundle: world.random() < 0.3 });
    invariants.checkResults(reports);
    return reports.filter(({ repair, outcome }) => repair.action.name === "redeploy" && outcome === "healed")
      .length;
  } catch (error) {
    if (error instanceof Killed) return 0;
    throw error;
  }
}

async function converge(world: World, allow: string[]) {
  world.happenings = [];
  world.store.patch(world.bundle, { spec: { paused: null } }, "user");
  world.fleet.broken.clear();
  for (let round = 0; round < 6; round++) {
    world.settle();
    const { found, reports } = await world.heal(allow, { namesBundle: true });
    if (found.every(({ severity }) => severity === "info") && round > 0) break;
    // The gates on regenerate can rule out the one repair that is left; heal says so, and a person decides.
    const isGated = reports.some(
      ({ repair, reason }) =>
        repair.action.name === "regenerate" &&
        /rollout limits|held behind|maxUnavailable is 0|no longer a target/.test(reason),
    );
    const isStuck = reports.every(({ repair, outcome }) => outcome === "skipped" || repair.code === null);
    if (isGated && isStuck) return "refused";
  }
  world.settle();
  for (const deployment of world.deployments) {
    // A canary that allows no unavailable cluster holds every new commit back, in the real Fleet too.
    const isHeld = world.setup.rolloutStrategy?.partitions?.[0].maxUnavailable === 0;
    const wanted = isHeld
      ? world.fleet.truth.get(deployment.spec.deploymentID)
      : render(world.latestValues(), clusterOf(deployment));
    expect(halvesOf(world.store.get(secretOf(deployment)))[0], "the estate did not converge").toBe(wanted);
    expect(isUnavailable(deployment), "a deployment stayed unavailable").toBe(false);
  }
  return "converged";
}

async function forEachSeed(count: number, run: (world: World) => Promise<void>) {
  for (let seed = FIRST_SEED; seed < FIRST_SEED + count; seed++) {
    const world = worldOf(seed);
    await run(world).catch((error) => {
      throw new Error(`seed ${seed}, ${JSON.stringify(world.setup)}: ${error.message}`, { cause: error });
    });
  }
}

test("under random faults, commits and kills, no repair does harm and the estate converges", async () => {
  const tally = { converged: 0, refused: 0, writes: 0, redeploys: 0 };
  const races = { idMovedBeforeCreate: 0, unavailableSinceRead: 0, commitSinceRead: 0 };
  await forEachSeed(SCHEDULES, async (world) => {
    const allow = world.random() < 0.5 ? ["regenerate"] : ["regenerate", "redeploy"];
    const invariants = new Invariants(world, allow, races);
    const damage = faults(world).map((fault) => () => {
      fault();
      invariants.noteFault();
    });
    world.happenings = [...everydayEvents(world), ...damage];
    if (world.random() < 0.3) {
      world.commit({}, true);
      world.settle();
    }
    for (let round = 0; round < 3; round++) {
      disturb(world, damage);
      tally.redeploys += await healOrDie(world, allow, invariants);
    }
    allow.push("uninstall");
    tally[await converge(world, allow)]++;
    tally.writes += invariants.writes;
  });
  console.log(tally, races);
  if (SCHEDULES < 100) return;
  expect(tally.writes).toBeGreaterThan(SCHEDULES);
  expect(tally.redeploys).toBeGreaterThan(SCHEDULES / 10);
  expect(tally.refused).toBeLessThan(SCHEDULES / 3);
  // Commits and faults come far more often here than in life, so this is an upper bound on the real rate.
  for (const [race, times] of Object.entries(races)) expect(times, race).toBeLessThan(SCHEDULES / 50);
}, 600_000);

test("a healthy estate gets no finding and no write, however busy it is", async () => {
  let heals = 0;
  await forEachSeed(Math.ceil(SCHEDULES / 2), async (world) => {
    world.happenings = everydayEvents(world);
    // A conflict between Fleet's own controller and agent tears a write, which is a real fault.
    world.fleet.hasConflicts = false;
    world.onOurWrite = (object) => expect.unreachable(`wrote to ${object.kind}`);
    for (let round = 0; round < 3; round++, heals++) {
      world.commit();
      for (let steps = 24 * world.random(); steps > 0; steps--) world.stepController();
      const { found } = await world.heal(["regenerate", "uninstall", "redeploy"]);
      // Some of the generated strategies really let no commit through.
      expect(found.filter(({ cause }) => cause?.name !== "max-unavailable-zero")).toEqual([]);
    }
  });
  expect(heals).toBeGreaterThanOrEqual(SCHEDULES);
}, 600_000);
