// The use cases, called as a library: no command line is involved.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { findingsOf } from "#analysis/results.ts";
import { ConnectedCluster } from "#engine/cluster.ts";
import { heal, plannedIn } from "#engine/heal.ts";
import { scan } from "#engine/scan.ts";
import { refOf } from "#kube/objects.ts";
import { Executor } from "#repair/executor.ts";
import { Writer } from "#repair/writer.ts";
import { addressOf } from "#store/source.ts";
import { SYSTEMS } from "#systems/index.ts";
import type { System } from "#systems/system.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { ControlPlane } from "../support/control-plane.ts";
import { corrupt, estate, installFleet, stateOf, valuesOf } from "../support/fleet.ts";
import { testHost } from "../support/in-process.ts";
import { load } from "../support/objects.ts";

const optionsFor = (namespace: string, systems = SYSTEMS) => ({
  systems,
  scope: { namespace, targets: [] },
  settings: { stuckAfterMs: 300_000, allow: new Set<string>(), options: {} },
  timeoutMs: 60_000,
});

const connect = ({ kubeconfig }: ControlPlane) => ConnectedCluster.connect({ kubeconfig }, testHost().host);

async function breakOn(server: ControlPlane, workspace: string) {
  const { objects, deployments } = estate(workspace);
  await load(server, objects());
  await corrupt(server, deployments[0]);
  return () => stateOf(server, deployments[0]);
}

const CONFIG_MAPS = {
  what: "configmaps",
  resource: { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" },
  slim: (object) => object,
};

/** All that a new system with one check has to declare. */
const emptyConfigMaps: System<{ namespace: string; name: string }[]> = {
  name: "empty",
  loader: {
    markers: [CONFIG_MAPS.resource],
    sources: [CONFIG_MAPS],
    collect: (collector, { namespace }) => collector.list(CONFIG_MAPS, { namespace }),
  },
  analyzer: {
    catalogue: [],
    assess: () => [],
    derive: (store) => store.list(CONFIG_MAPS).flatMap(({ data, metadata }) => (data ? [] : [metadata])),
    select: (names) => names.map((name) => refOf("ConfigMap", name)),
    check: ({ facts }) =>
      facts.map((name) => ({
        code: "configmap-empty",
        severity: "warning",
        object: refOf("ConfigMap", name),
        message: "It has no data.",
        evidence: {},
        repair: null,
        next: [],
        key: name.name,
        inputs: [addressOf(CONFIG_MAPS, name)],
        fingerprint: "",
      })),
  },
};

describeOnCluster("the engine", (server) => {
  const other = new ControlPlane();
  beforeAll(async () => {
    await other.start();
    await Promise.all([server, other].map(installFleet));
  }, 120_000);
  afterAll(() => other.stop());

  test("scans and heals", async () => {
    const state = await breakOn(server, "healed");
    using cluster = await connect(server);
    const found = findingsOf(await scan(cluster, optionsFor("healed")));
    expect(found.map(({ code }) => code)).toEqual(["options-hash-mismatch"]);

    const { results, scans, run } = await heal(cluster, optionsFor("healed"));
    expect(results.map(({ outcome }) => outcome)).toEqual(["healed"]);
    expect(findingsOf(scans)).toEqual([]);
    expect(cluster.journals.read(run)?.entries).toHaveLength(1);
    expect(await state()).toMatchObject({ isSound: true, live: valuesOf(3) });
  });

  test("runs a system that has only a loader and an analyzer", async () => {
    const configMap = (name: string, data?: object) => ({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name, namespace: "fourth" },
      data,
    });
    await load(server, [configMap("empty"), configMap("full", { key: "value" })]);
    using cluster = await connect(server);
    const { scans, results } = await heal(cluster, optionsFor("fourth", [...SYSTEMS, emptyConfigMaps]));
    expect(findingsOf(scans)).toMatchObject([{ code: "configmap-empty", object: { name: "empty" } }]);
    expect(results).toEqual([]);
  });

  test("keeps two clusters apart, although their objects have the same names", async () => {
    const [, otherState] = await Promise.all([breakOn(server, "twins"), breakOn(other, "twins")]);
    using first = await connect(server);
    using second = await connect(other);
    const [ofFirst, ofSecond] = await Promise.all(
      [first, second].map((one) => scan(one, optionsFor("twins"))),
    );
    const servers = findingsOf([...ofFirst, ...ofSecond]).map((finding) => finding.server);
    expect(servers.sort()).toEqual([server.url, other.url].sort());

    const [{ plan, repair }] = plannedIn(ofFirst);
    const executor = new Executor({ writer: new Writer(second.client) });
    await expect(executor.apply(plan, [repair])).rejects.toThrow("made for another cluster");
    expect(await otherState()).toMatchObject({ isSound: false });
  });
});
