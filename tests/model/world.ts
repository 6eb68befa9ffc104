// One estate in which users, faults, Fleet and our real reconciler take turns at random.
import { Confirmer } from "#analysis/confirmer.ts";
import { objectPath } from "#kube/paths.ts";
import { Executor } from "#repair/executor.ts";
import { Reconciler } from "#repair/reconciler.ts";
import { Writer } from "#repair/writer.ts";
import { Collector } from "#store/collector.ts";
import { DumpReader } from "#store/dump-reader.ts";
import { Store } from "#store/store.ts";
import { TARGETS } from "#systems/fleet/facts/select.ts";
import { fleet } from "#systems/fleet/index.ts";
import { bundleHashOf, estate, idOf, liveLease, secretOf } from "../support/fleet.ts";
import { base64, pathOf } from "../support/objects.ts";
import { ApiServer } from "./api-server.ts";
import { clusterOf, FleetModel, RELEASES, render } from "./fleet.ts";

export type Setup = {
  release: keyof typeof RELEASES;
  values: string;
  clusters: number;
  rolloutStrategy?: object;
};

export class Killed extends Error {}

export class World {
  readonly store = new ApiServer();
  readonly fleet: FleetModel;
  readonly bundle;
  /** What users and faults do; each is chosen at random between two steps of anyone else. */
  happenings: (() => void)[] = [];
  /** Without a limit, a heal that waits for Fleet would never see a quiet moment. */
  happeningsLeft = Number.POSITIVE_INFINITY;
  /** Sees each of our writes just before it lands. */
  onOurWrite = (_object, _patch) => {};
  /** The version of each object that we last read. */
  readonly lastRead = new Map();
  private pass?: Generator;
  private commits = 0;

  constructor(
    readonly setup: Setup,
    readonly random: () => number,
  ) {
    const { clusters, rolloutStrategy, release } = setup;
    const targets = Array.from({ length: clusters }, (_, index) => ({ clusterName: `c${index + 1}` }));
    const parts = estate("ws", { clusters, values: this.valuesAt(0), spec: { targets, rolloutStrategy } });
    const controller = {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "fleet-controller", namespace: "cattle-fleet-system" },
      spec: { template: { spec: { containers: [{ image: `rancher/fleet:${release}` }] } } },
    };
    this.bundle = parts.bundle;
    this.fleet = new FleetModel(this.store, parts.bundle, RELEASES[release]);
    for (const object of [parts.bundle, parts.bundleSecret, ...parts.clusters, controller, liveLease()])
      this.store.create(object, "user");
    this.store.patch(liveLease(), { spec: { renewTime: "2100-01-01T00:00:00Z" } }, "user");
    this.settle();
  }

  get deployments() {
    return this.store.all("BundleDeployment");
  }

  pick = <T>(choices: T[]) => choices[Math.floor(this.random() * choices.length)];
  valuesAt = (commit: number) => this.setup.values.replace("COMMIT", `${3 + 2 * commit}`);
  latestValues = () => this.valuesAt(this.commits);

  /** The releases of a broken commit install, and never get ready. */
  commit(spec = {}, isBroken = false) {
    const values = this.valuesAt(++this.commits);
    for (const deployment of isBroken ? this.deployments : [])
      this.fleet.broken.add(idOf(render(values, clusterOf(deployment))));
    this.store.patch(this.bundle, { spec: { valuesHash: bundleHashOf(values), ...spec } }, "fleetcli");
    this.store.patch(secretOf(this.bundle), { data: { "values.yaml": base64(values) } }, "fleetcli");
  }

  stepController(hasTimePassed = this.random() < 0.2) {
    const { isQueued, isRequeued } = this.fleet;
    if (!this.pass && (isQueued || (isRequeued && hasTimePassed))) this.pass = this.fleet.pass();
    if (this.pass?.next().done) this.pass = undefined;
  }

  finishPass() {
    while (this.pass) this.stepController();
  }

  /** The controller dies between two of its writes, and starts again. */
  crashController() {
    this.pass = undefined;
    this.fleet.isQueued = true;
  }

  /** Lets Fleet do all that it can do. */
  settle() {
    for (let round = 0; round < 6 * this.setup.clusters; round++) {
      this.stepController(true);
      this.finishPass();
      for (const deployment of this.deployments) this.fleet.stepAgent(deployment);
    }
  }

  /** A few steps by others: mostly none or one, sometimes enough for two whole passes. */
  interleave() {
    for (let steps = Math.floor(40 * this.random() ** 6); steps > 0; steps--) {
      const roll = this.random();
      if (roll < 0.7) this.stepController();
      else if (roll < 0.96) this.fleet.stepAgent(this.pick(this.deployments));
      else if (this.happeningsLeft-- > 0) this.pick(this.happenings)?.();
    }
  }

  /** One `heal --yes`, of everything or of the Bundle by name. It is killed before its write number `killedAt`. */
  async heal(allow: string[], { killedAt = Number.POSITIVE_INFINITY, namesBundle = false } = {}) {
    const clock = {
      now: () => this.store.now,
      // Seconds are long enough for a controller that is alive to finish the write in hand.
      sleep: async (ms: number) => {
        this.store.now += ms;
        this.interleave();
        this.stepController();
        this.finishPass();
        for (const deployment of this.deployments) if (this.random() < 0.7) this.fleet.stepAgent(deployment);
      },
    };
    const collector = new Collector(this.reader(), new Store("cluster"));
    const asked = {
      scope: { targets: namesBundle ? [{ type: TARGETS.bundle, name: "web" }] : [] },
      settings: { stuckAfterMs: 1e12, allow: new Set(allow), options: {} },
      server: "model",
    };
    const wait = (ms: number) => clock.sleep(ms).then(() => true);
    await fleet.loader.collect(collector, { targets: [] }, asked.settings);
    const confirmer = new Confirmer(fleet.analyzer, collector, {
      ...asked,
      provider: () => [],
      now: clock.now,
      wait,
    });
    const diagnosis = await confirmer.diagnose();
    const executor = new Executor({ writer: new Writer(this.client(killedAt)) });
    const reconciler = new Reconciler(confirmer, diagnosis, {
      repairer: fleet.repairer,
      executor,
      clock,
      timeoutMs: 40_000,
    });
    const reports = await reconciler.run();
    return { found: diagnosis.findings, reports, left: reconciler.diagnosis.findings };
  }

  private reader() {
    return {
      serves: async () => true,
      now: () => this.store.now,
      list: (source, query) => {
        this.interleave();
        const objects = this.store.all(source.resource.kind);
        for (const object of objects) this.lastRead.set(pathOf(object), object);
        return new DumpReader(objects).list(source, query);
      },
      get: async (source, name) => {
        const object = this.read(source.resource, name);
        this.lastRead.set(objectPath(source.resource, name), object);
        return object && source.slim(object);
      },
    };
  }

  private read(resource, name) {
    this.interleave();
    return this.store.objects.get(objectPath(resource, name));
  }

  private client(killedAt: number) {
    let writes = 0;
    return {
      transport: { connection: { server: "model" }, serverTime: () => this.store.now },
      get: async (resource, name) => this.read(resource, name),
      write: async ({ method, path, body }) => {
        this.interleave();
        if (++writes >= killedAt) throw new Killed();
        if (method === "POST") {
          if (!this.store.get(body)) this.onOurWrite(body, body);
          return this.store.create(body, "fleetdoctor");
        }
        const object =
          this.store.objects.get(path.replace(/(\/status)?\?.*/, "")) ??
          secretOf({ metadata: { name: "gone" } });
        const { resourceVersion = object.metadata.resourceVersion } = body.metadata;
        if (this.store.get(object) && resourceVersion === object.metadata.resourceVersion)
          this.onOurWrite(object, body);
        return this.store.patch(object, body, "fleetdoctor");
      },
    };
  }
}
