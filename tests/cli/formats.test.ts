// Files that a release has written must open in every later one.
import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { commandsIn, operator, run } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { codesOf, estate, installFleet, stateOf, valuesOf } from "../support/fleet.ts";
import { fixture, load, pathOf } from "../support/objects.ts";

const SNAPSHOT = fixture("formats/snapshot-v1.json");

test("a version 1 snapshot gives the findings, hashes, plan and trees of all three systems", async () => {
  const json = async (...args: string[]) => (await run([...args, "-f", SNAPSHOT, "-o", "json"])).json;
  expect(codesOf(await json("diagnose"))).toEqual([
    "config-hash-stale cozystack-api",
    "helm-values-secret-drift web",
    "options-hash-mismatch secret-corrupted",
    "agent-offline edge-2",
  ]);
  expect((await json("diagnose")).unchecked).toContainEqual({
    what: "pods",
    reason: "not in a version 1 snapshot",
    essential: false,
  });
  expect((await json("diagnose", "bundle/canary", "--stuck-after=0s")).findings).toMatchObject([
    { evidence: { cause: "partition-held" } },
  ]);
  expect(
    (await json("hash")).hashes.filter(({ verdict }) => verdict === "mismatch").map(({ field }) => field),
  ).toEqual(["valuesHash", "deploymentID", "config-hash"]);
  expect((await json("heal", "--dry-run")).repairs.map(({ action }) => action)).toEqual([
    "restore",
    "restore",
    "rehash",
  ]);
  expect((await json("inspect", "bundle/secret-corrupted", "helmchart/web", "cozystack")).trees).toHaveLength(
    3,
  );
});

test("a version 1 snapshot with values gives them back", async () => {
  const { stdout } = await run([
    "inspect",
    "bd/live-values-lost",
    "--show-values",
    "-f",
    fixture("formats/snapshot-v1-with-values.json"),
  ]);
  expect(stdout).toContain(`stagedValues  ${valuesOf(3)}`);
});

test("a version 2 snapshot keeps the causes, and its --stuck-after", async () => {
  const report = async (...flags: string[]) =>
    (await run(["-f", fixture("formats/snapshot-v2.json"), "-ojson", ...flags])).json;
  expect((await report()).findings).toMatchObject([
    { code: "helm-job-stuck", message: expect.stringContaining("CriticalAddonsOnly") },
    { code: "rollout-stalled", evidence: { cause: "not-accepted" } },
  ]);
  expect((await report()).waiting).toContainEqual(expect.objectContaining({ cause: "deployment-not-ready" }));
  expect(codesOf(await report("--stuck-after=5m"))).toContain("deployment-not-ready shop-web");
});

test("a version 3 snapshot keeps its scope", async () => {
  const { findings, summary } = (await run(["-f", fixture("formats/snapshot-v3.json"), "-ojson"])).json;
  expect([codesOf({ findings }), summary.checked]).toEqual([
    ["rollout-stalled edge-1"],
    { BundleDeployment: 1, Cluster: 1 },
  ]);
});

test("a version 3 snapshot keeps its errors, and no command takes an object from its mixed-up parts", async () => {
  const { findings } = (await run(["-f", fixture("formats/snapshot-v3-errors.json"), "-ojson"])).json;
  const byName = Object.fromEntries(findings.map((one) => [one.object.name, one]));
  expect(
    [byName.db, byName.claims, byName.vf].map(({ evidence }) => [evidence.cause, evidence.errors]),
  ).toEqual([
    ["helm-error", ["immutable"]],
    ["helm-lock", ["lock"]],
    ["helm-error", ["secret-missing"]],
  ]);
  expect(JSON.stringify(findings)).not.toMatch(/kubectl (delete|create)|uninstall/);
});

test("a version 4 snapshot keeps each error with its own object", async () => {
  const { findings } = (await run(["-f", fixture("formats/snapshot-v4.json"), "-ojson"])).json;
  expect(findings.flatMap(({ next }) => commandsIn(next))).toEqual(
    expect.arrayContaining([
      "kubectl delete job.batch/migrate -n apps --context edge-1",
      "kubectl create secret generic db-values -n data --from-file=prod.yaml=VALUES_FILE --context edge-1",
    ]),
  );
});

for (const version of [1, 2, 3])
  describeOnCluster(`a version ${version} journal`, (cluster) => {
    test("is undone", async () => {
      const parts = estate("released", { clusters: 2 });
      await installFleet(cluster);
      await load(cluster, parts.objects());
      const uidOf = async (change) =>
        (await cluster.call("GET", pathOf({ ...change.resource, metadata: change }))).metadata.uid;
      // Only the server and the UIDs are this run's own.
      const [header, ...entries] = readFileSync(fixture(`formats/journal-v${version}.jsonl`), "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      for (const change of entries.flatMap(({ changes = [] }) => changes).filter(({ uid }) => uid))
        change.uid = await uidOf(change);
      for (const line of entries.filter(({ created }) => created))
        line.uid = await uidOf(entries.find(({ entry }) => entry === line.created).changes[line.change]);
      if (header.clusterUid)
        header.clusterUid = (await cluster.call("GET", "/api/v1/namespaces/kube-system")).metadata.uid;
      const user = operator(cluster.kubeconfig);
      const folder = join(user.env.HOME, ".local/state/fleetdoctor");
      mkdirSync(folder, { recursive: true });
      writeFileSync(
        join(folder, `${header.run}.jsonl`),
        [{ ...header, server: cluster.url }, ...entries].map((line) => `${JSON.stringify(line)}\n`).join(""),
      );

      expect((await user.run("undo", "--yes")).code).toBe(0);
      const states = await Promise.all(parts.deployments.map((deployment) => stateOf(cluster, deployment)));
      expect(states).toMatchObject([{ live: "{}" }, { secret: undefined }]);
    });
  });
