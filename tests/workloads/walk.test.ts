// The walk from a deployment to its containers, on a real API server that holds a recorded estate.

import { beforeAll, expect, test } from "bun:test";
import { scratchFolder } from "../support/binary.ts";
import { describeOnTwoClusters } from "../support/cluster.ts";
import { installFleetCrds } from "../support/fleet-crds.ts";
import { onDump, runHere } from "../support/in-process.ts";
import { load, recording } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";
import { downstreamFile, kubeconfigOf, saved } from "../support/releases.ts";

const PLANTED = "made-up-heron5";
const causesIn = ({ findings }) =>
  findings.map(({ object, evidence }) => `${object.name} ${evidence.cause}`).sort();

/** The downstream cluster, with a value in every place where a Pod or its Events can hold one. */
function planted() {
  const objects = recording("workloads/edge-1.json");
  for (const { kind, spec, status } of objects.filter((one) => one.spec)) {
    for (const container of (kind === "Pod" ? spec : spec.template?.spec)?.containers ?? [])
      Object.assign(container, {
        args: [PLANTED],
        env: [{ name: "PASSWORD", value: PLANTED }],
        readinessProbe: { exec: { command: ["check", PLANTED] } },
      });
    for (const { state, lastState } of status?.containerStatuses ?? [])
      for (const one of [state.terminated, state.waiting, lastState?.terminated].filter(Boolean))
        one.message = `${one.message ?? ""} ${PLANTED}`;
  }
  for (const event of objects.filter(({ kind }) => kind === "Event")) event.message += ` ${PLANTED}`;
  return objects;
}

const MANAGEMENT = saved({ apiVersion: "v1", kind: "List", items: recording("workloads/management.json") });
const FILES = ["-f", MANAGEMENT, downstreamFile(planted())];

test.each([
  ["diagnose"],
  ["diagnose", "-owide"],
  ["diagnose", "-ojson"],
  ["diagnose", "-omarkdown"],
  ["status", "-ojson"],
  ["inspect", "bundle/till"],
  ["snapshot"],
])("no planted value reaches %s %s", async (...args) => {
  const { stdout, stderr } = await runHere([...args.filter((one) => typeof one === "string"), ...FILES]);
  expect(stdout).toContain("till");
  expect(stdout + stderr).not.toContain(PLANTED);
});

test("--show-messages gives a container's own words", async () => {
  expect((await runHere(["bundle/till", ...FILES, "--show-messages"])).stdout).toContain(PLANTED);
});

test("a snapshot keeps the causes", async () => {
  const path = `${scratchFolder()}/snapshot.json`;
  await Bun.write(path, (await runHere(["snapshot", ...FILES])).stdout);
  const [direct, kept] = await Promise.all(
    [FILES, ["-f", path]].map(
      async (files) => (await runHere([...files, "--stuck-after=0s", "-ojson"])).json,
    ),
  );
  expect(causesIn(direct)).toContain("till crash");
  expect(kept.findings.map(({ message }) => message)).toEqual(direct.findings.map(({ message }) => message));
});

describeOnTwoClusters("the walk", (management, edge) => {
  beforeAll(async () => {
    await installFleetCrds(management);
    await load(management, recording("workloads/management.json"));
    await load(edge, [
      {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "fleet-agent", namespace: "cattle-fleet-system" },
        data: { config: '{"clientID":"id-edge-1"}' },
      },
    ]);
    const objects = planted().filter(
      ({ kind, metadata }) => metadata.namespace === "apps" && !["Event", "Job", "Service"].includes(kind),
    );
    await load(
      edge,
      objects.filter(({ kind }) => kind === "ServiceAccount"),
    );
    await load(
      edge,
      objects.filter(({ kind }) => kind !== "ServiceAccount"),
    );
  }, 120_000);

  async function diagnose(bundle: string, handle?: ApiProxy["handle"], ...flags: string[]) {
    using proxy = new ApiProxy(edge);
    proxy.handle = handle ?? proxy.handle;
    const contexts = { management: { on: management }, edge: { on: edge, cluster: { server: proxy.url } } };
    const args = [
      `bundle/${bundle}`,
      "--downstream-context=edge-1=edge",
      "--stuck-after=0s",
      "-ojson",
      ...flags,
    ];
    const { json } = await runHere(args, { env: { KUBECONFIG: saved(kubeconfigOf(contexts)) } });
    return { json, paths: proxy.seen.map(({ path }) => decodeURIComponent(path)) };
  }

  test("finds what it finds in a dump, with selectors, and without an application's log", async () => {
    const { json, paths } = await diagnose("till");
    const dumped = await onDump(
      recording("workloads/management.json"),
      "bundle/till",
      FILES[2],
      "--stuck-after=0s",
    );
    expect(causesIn(json)).toEqual(expect.arrayContaining(causesIn(dumped)));
    const lists = paths.filter((path) => /\/(pods|events|replicasets)\b/.test(path));
    expect(lists).not.toBeEmpty();
    for (const path of lists) expect(path).toMatch(/\/namespaces\/apps\/\w+\?.*Selector=/);
  });

  test("says which right it lacks, and still reports the deployment", async () => {
    const { json } = await diagnose("till", (exchange) =>
      exchange.path.includes("/pods") ? exchange.fail(403) : exchange.pass(),
    );
    expect(json.findings.map(({ code }) => code)).toContain("deployment-not-ready");
    expect(causesIn(json)).not.toContain("till crash");
    expect(json.unchecked.map(({ what }) => what).join()).toContain("pods");
  });

  test("is not taken for a deployment that is well", async () => {
    const clusters = "/apis/fleet.cattle.io/v1alpha1/namespaces/fleet-default/clusters";
    await management.call("PATCH", `${clusters}/edge-1/status`, {
      status: { agent: { lastSeen: new Date().toISOString().replace(/\.\d+/, "") } },
    });
    const { json, paths } = await diagnose("shop");
    expect(json.summary.releases.verified).toBe(1);
    expect(paths.filter((path) => /apis\/apps|pods|events/.test(path))).toEqual([]);
  });
});
