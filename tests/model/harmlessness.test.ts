// MODEL_SCHEDULES raises the number of schedules; a failure names the seed that repeats it.
import { expect, test } from "bun:test";
import { secretOf, sha256 } from "../support/fleet.ts";
import { base64, fromBase64, pathOf } from "../support/objects.ts";
import { seededRandom } from "../support/random.ts";
import { clusterOf, halvesOf, isUnavailable, RELEASES, render } from "./fleet.ts";
import { Killed, World } from "./world.ts";

const SCHEDULES = Number(process.env.MODEL_SCHEDULES ?? 2000);
const VALUES = [
  '{"n":COMMIT}',
  `{"at":"\${ .ClusterName }","n":COMMIT}`,
  `{"id":"\${ .ClusterName | sha256sum }","n":COMMIT}`,
];
const STRATEGIES = [
  undefined,
  undefined,
  { maxUnavailable: 1 },
  { partitions: [{ clusterName: "c1", maxUnavailable: 0 }, { clusterName: "c2" }, { clusterName: "c3" }] },
];

function worldOf(seed: number) {
  const random = seededRandom(seed);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  return new World(
    {
      release: pick(Object.keys(RELEASES)),
      values: pick(VALUES),
      rolloutStrategy: pick(STRATEGIES),
      clusters: 3,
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
    () => fleet.releases.delete(clusterOf(world.pick(world.deployments))),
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
  return [
    overwrite("values", '{"n":999}'),
    overwrite("stagedValues", '{"n":999}'),
    () => store.delete(secretOf(world.pick(world.deployments))),
    () => store.patch(world.pick(world.deployments), { spec: { valuesHash: null } }, "user"),
    () => world.crashController(),
    restoreOld,
  ];
}

/** Watches each of our writes and each install, and throws at the first harm. */
function guard(world: World, allow: string[], windows: Record<string, number>) {
  const { store, fleet } = world;
  const asRead = (object) => world.lastRead.get(pathOf(object));
  const deploymentOf = ({ metadata }) =>
    world.deployments.find((one) => one.metadata.namespace === metadata.namespace);
  const rightValues = (deployment) => fleet.truth.get(deployment?.spec.deploymentID) ?? "";
  /** The values that we last put in each cluster's Secret, and the ID that proved them. */
  const written = new Map();

  const checkSecret = (object, { data }) => {
    const read = asRead({ ...world.deployments[0], metadata: object.metadata });
    expect(fromBase64(data.values), "unproven values were written").toBe(rightValues(read));
    written.set(object.metadata.namespace, {
      values: rightValues(read),
      id: read.spec.deploymentID,
      wasMissing: !store.get(object),
    });
  };
  const checkHash = (deployment, { valuesHash }) => {
    const live = rightValues(deployment);
    const fitting = ["", ...fleet.truth.values()].map((staged) => sha256(live + staged));
    expect(fitting, "a hash was made to fit unproven values").toContain(valuesHash);
  };
  const checkLimit = (deployment) => {
    const { maxUnavailable } = store.get(world.bundle).spec.rolloutStrategy ?? {};
    if (!maxUnavailable || isUnavailable(deployment)) return;
    const down = world.deployments.filter(isUnavailable);
    const isOursOrSeen = (other) =>
      other.spec.deploymentID?.startsWith("fleetdoctor") || (asRead(other) && isUnavailable(asRead(other)));
    expect(down.filter(isOursOrSeen).length, "maxUnavailable was exceeded").toBeLessThan(maxUnavailable);
    if (down.length >= maxUnavailable) windows.unavailableSinceRead++;
  };
  world.onOurWrite = (object, patch) => {
    const targets = asRead(world.bundle).spec.targets.map(({ clusterName }) => clusterName);
    const doomed = world.deployments.filter((deployment) => !targets.includes(clusterOf(deployment)));
    if (!allow.includes("uninstall")) expect(doomed, "an uninstall was set off unasked").toEqual([]);
    if (object.kind === "Secret" && deploymentOf(object)) checkSecret(object, patch);
    if (patch.spec?.valuesHash) checkHash(object, patch.spec);
    if (patch.spec?.valuesHash === null)
      expect(patch.spec.deploymentID, "a hash was cleared alone").toBeString();
    if (patch.spec?.deploymentID) checkLimit(object);
  };
  fleet.onInstall = (deployment, values) => {
    const ours = written.get(deployment.metadata.namespace);
    if (values === rightValues(deployment) || values === "" || values !== ours?.values || ours.isSuperseded)
      return;
    expect(
      ours.wasMissing && fleet.release.waitsForValues,
      "our values were installed under another ID",
    ).toBe(true);
    windows.idMovedBeforeCreate++;
  };
  // A later fault, or Fleet, may put the same old values there again; that is not our doing.
  return () => {
    for (const ours of written.values()) ours.isSuperseded = true;
  };
}

async function healOrDie(world: World, allow: string[]) {
  const killedAt = world.random() < 0.3 ? 1 + Math.floor(4 * world.random()) : undefined;
  await world.heal(allow, killedAt).catch((error) => {
    if (!(error instanceof Killed)) throw error;
  });
}

async function converge(world: World) {
  world.happenings = [];
  world.store.patch(world.bundle, { spec: { paused: null } }, "user");
  for (let round = 0; round < 5; round++) {
    world.settle();
    const { found, reports } = await world.heal(["regenerate", "uninstall"]);
    if (found.length === 0) break;
    // The gates on regenerate can rule out the one repair that is left; heal says so, and a person decides.
    const isGated = reports.some(({ reason }) =>
      /rollout limits|held behind|maxUnavailable is 0|no longer a target/.test(reason),
    );
    if (isGated && reports.every(({ outcome }) => outcome === "skipped")) return "refused";
  }
  world.settle();
  for (const deployment of world.deployments) {
    // A canary that allows no unavailable cluster holds every new commit back, in the real Fleet too.
    const isHeld = world.setup.rolloutStrategy?.partitions;
    const wanted = isHeld
      ? world.fleet.truth.get(deployment.spec.deploymentID)
      : render(world.latestValues(), clusterOf(deployment));
    expect(halvesOf(world.store.get(secretOf(deployment)))[0], "the estate did not converge").toBe(wanted);
    expect(isUnavailable(deployment), "a deployment stayed unavailable").toBe(false);
  }
  return "converged";
}

async function forEachSeed(count: number, run: (world: World) => Promise<void>) {
  for (let seed = Number(process.env.MODEL_SEED ?? 0); seed < count; seed++) {
    const world = worldOf(seed);
    await run(world).catch((error) => {
      throw new Error(`seed ${seed}, ${JSON.stringify(world.setup)}: ${error.message}`, { cause: error });
    });
  }
}

test("under random faults, commits and kills, no repair does harm and the estate converges", async () => {
  const tally = { converged: 0, refused: 0, writes: 0, idMovedBeforeCreate: 0, unavailableSinceRead: 0 };
  await forEachSeed(SCHEDULES, async (world) => {
    const allow = ["regenerate"];
    const disown = guard(world, allow, tally);
    const check = world.onOurWrite;
    world.onOurWrite = (object, patch) => {
      tally.writes++;
      check(object, patch);
    };
    const damage = faults(world).map((fault) => () => {
      fault();
      disown();
    });
    world.happenings = [...everydayEvents(world), ...damage];
    for (let round = 0; round < 3; round++) {
      world.pick(damage)();
      if (world.random() < 0.4)
        world.commit(world.random() < 0.2 ? { targets: [{ clusterName: "c1" }, { clusterName: "c2" }] } : {});
      world.interleave();
      await healOrDie(world, allow);
    }
    allow.push("uninstall");
    tally[await converge(world)]++;
  });
  console.log(tally);
  expect(tally.writes).toBeGreaterThan(SCHEDULES);
  expect(tally.refused).toBeLessThan(SCHEDULES / 4);
}, 600_000);

test("a healthy estate gets no finding and no write, however busy it is", async () => {
  await forEachSeed(SCHEDULES / 2, async (world) => {
    world.happenings = everydayEvents(world);
    world.onOurWrite = (object) => expect.unreachable(`wrote to ${object.kind}`);
    for (let round = 0; round < 3; round++) {
      world.commit();
      for (let steps = 12 * world.random(); steps > 0; steps--) world.stepController();
      expect((await world.heal(["regenerate", "uninstall"])).found).toEqual([]);
    }
  });
}, 600_000);
