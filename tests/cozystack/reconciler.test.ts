// A cluster has one cozystack-api, so each group has an API server of its own and runs its steps in turn.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { hasControlPlane } from "../../scripts/control-plane-assets.ts";
import { find, outcomes } from "../helm-controller/dumps.ts";
import { operator } from "../support/binary.ts";
import { ControlPlane } from "../support/control-plane.ts";
import { installCrds, load, pathOf, recording, versionsOf } from "../support/objects.ts";
import { eventually } from "../support/wait.ts";
import { HASHES } from "./known-hashes.ts";

const HASH = "cozystack.io/config-hash";

class Site {
  readonly cluster = new ControlPlane();
  readonly user = operator(this.cluster.kubeconfig);
  readonly items;
  readonly api;
  readonly definitions;

  constructor(file: string) {
    this.items = recording(`cozystack/${file}.json`);
    this.api = this.items.find(({ metadata }) => metadata.name === "cozystack-api");
    this.definitions = this.items.filter(({ kind }) => kind.endsWith("Definition"));
  }

  async start() {
    await this.cluster.start();
    await installCrds(this.cluster, "cozystack.io/v1alpha1", [this.definitions[0].kind], "Cluster");
  }

  async json(...args: string[]) {
    const result = await this.user.run(...args, "-o", "json");
    return { code: result.code, ...result.json };
  }

  /** The hash on the pod template, and how often that template has changed. */
  async template() {
    const { metadata, spec } = await this.cluster.call("GET", pathOf(this.api));
    return { hash: spec.template.metadata.annotations?.[HASH], rolls: metadata.generation - 1 };
  }

  setHash(hash: string | null) {
    return this.cluster.call("PATCH", pathOf(this.api), {
      spec: { template: { metadata: { annotations: { [HASH]: hash } } } },
    });
  }

  async nudges() {
    const live = await Promise.all(
      this.definitions.map((definition) => this.cluster.call("GET", pathOf(definition))),
    );
    return live
      .filter(({ metadata }) => metadata.annotations?.["fleetdoctor/nudged"])
      .map(({ metadata }) => metadata.name);
  }
}

describe.skipIf(!hasControlPlane())("Cozystack on an API server", () => {
  const oneShot = new Site("v1.6.2/annotation-missing");
  const watched = new Site("v0.41.11/stale-hash");
  beforeAll(() => Promise.all([oneShot.start(), watched.start()]), 120_000);
  afterAll(() => Promise.all([oneShot.cluster.stop(), watched.cluster.stop()]));

  test.concurrent("heal asks the controller first, and writes the hash only if none answers", async () => {
    const site = oneShot;
    const { cluster, items, definitions } = site;
    await load(
      cluster,
      items.filter(({ kind }) => kind === "Deployment"),
    );
    expect(await site.json("diagnose")).toMatchObject({ code: 0, findings: [], unchecked: [] });
    expect((await site.json("hash")).hashes).toMatchObject([{ computed: HASHES.D, verdict: "unknown" }]);

    await load(cluster, definitions);
    const answer = eventually(async () => (await site.nudges()).length > 0, "a definition is nudged").then(
      () => site.setHash(HASHES.A),
    );
    expect(outcomes(await site.json("heal", "cozystack", "--yes"))).toContain("nudge healed");
    await answer;
    expect(await site.template()).toEqual({ hash: HASHES.A, rolls: 1 });

    await site.setHash(HASHES.B);
    const unanswered = await site.json("heal", "--yes");
    expect([outcomes(unanswered), unanswered.code]).toEqual([["nudge healed", "rehash healed"], 0]);
    expect(await site.template()).toEqual({ hash: HASHES.A, rolls: 3 });

    const before = await versionsOf(cluster, items);
    expect(await site.json("heal", "--yes")).toMatchObject({ code: 0, repairs: [] });
    expect(await versionsOf(cluster, items)).toEqual(before);

    expect((await site.user.run("undo", "--yes")).code).toBe(0);
    expect((await site.template()).hash).toBe(HASHES.B);
    await site.setHash(HASHES.A);

    // Times in managedFields are in whole seconds.
    await Bun.sleep(1100);
    const annotations = { "release.cozystack.io/helm-install-timeout": "40m" };
    await cluster.call("PATCH", `${pathOf(definitions[0])}?fieldManager=person`, {
      metadata: { annotations },
    });
    expect(outcomes(await site.json("heal", "--yes", "--allow=restart"))).toEqual(["restart healed"]);
    expect(await site.template()).toEqual({ hash: HASHES.A, rolls: 6 });

    const metadata = { name: "api", namespace: "cozy-system", labels: { app: "cozystack-api" } };
    await load(cluster, [
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { ...metadata, name: "default" } },
      { apiVersion: "v1", kind: "Pod", metadata, spec: { containers: [{ name: "api", image: "none" }] } },
    ]);
    await Bun.sleep(1100);
    await cluster.call("PATCH", `${pathOf(definitions[0])}?fieldManager=person`, {
      metadata: { annotations: { "release.cozystack.io/helm-install-timeout": "50m" } },
    });
    const whileOldPodRuns = await site.json("heal", "--yes", "--allow=restart", "--timeout=0s");
    expect([whileOldPodRuns.code, outcomes(whileOldPodRuns)]).toEqual([1, ["restart pending"]]);
  });

  test.concurrent("watch mode rolls once for a burst, and never without need", async () => {
    const site = watched;
    const { cluster, items, api, definitions } = site;
    const lantern = find(items, definitions[0].kind, "lantern");
    const setPrefix = (prefix: string) =>
      cluster.call("PATCH", pathOf(lantern), { spec: { release: { prefix } } });
    const scaleController = (replicas: number) =>
      cluster.call("PATCH", pathOf(find(items, "Deployment")), { spec: { replicas } });
    const reaches = (hash: string) =>
      eventually(async () => (await site.template()).hash === hash, "the hash is written");
    await load(
      cluster,
      items.filter((item) => item !== api),
    );
    const { child, output, finished } = site.user.start("heal", "--watch", "--yes");
    try {
      expect(await site.json("heal", "cozystack", "--yes")).toMatchObject({
        code: 0,
        repairs: [],
        findings: [],
      });

      await scaleController(1);
      await load(cluster, [api]);
      await eventually(async () => (await site.nudges()).length > 0, "a definition is nudged");
      await site.setHash(HASHES.J);
      await scaleController(0);

      for (const prefix of [
        "a-",
        "b-",
        "c-",
        recording("cozystack/v0.41.11/healthy.json")[0].spec.release.prefix,
      ]) {
        await setPrefix(prefix);
        await Bun.sleep(500);
      }
      await reaches(HASHES.I);
      expect((await site.template()).rolls).toBe(2);

      await cluster.call("PATCH", pathOf(lantern), { metadata: { labels: { unhashed: "true" } } });
      const before = await versionsOf(cluster, items);
      // Longer than the debounce and the confirming wait together.
      await Bun.sleep(14_000);
      expect(await versionsOf(cluster, items)).toEqual(before);
    } finally {
      child.kill();
    }
    expect((await finished).code, output.stderr).toBe(0);
  });
});
