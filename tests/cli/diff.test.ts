import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { scratchFolder } from "../support/binary.ts";
import { clusterObject, dataFor, deploymentObjects, estate, specFor, valuesOf } from "../support/fleet.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";

const at = (time: string) => `2026-12-25T${time}:00Z`;

function saved(content: string) {
  const path = `${scratchFolder()}/state.json`;
  writeFileSync(path, content);
  return path;
}

/** Twelve clusters whose agents have just checked in, as `edit` leaves them. */
function state(time: string, edit = (_): unknown[] | undefined => undefined) {
  const parts = estate("shop", { clusters: 12 });
  for (const [index, { metadata, status }] of parts.clusters.entries()) {
    status.agent.lastSeen = at(time);
    metadata.labels.region = index < 5 ? "north" : "south";
  }
  return saved(listOf(edit(parts) ?? parts.objects()));
}
const written = ({ metadata }, time: string) => {
  metadata.managedFields = [
    { manager: "someone", operation: "Update", time: at(time), fieldsV1: { "f:spec": {} } },
  ];
};
const snapshotOf = async (path: string, ...args: string[]) =>
  saved((await runHere(["snapshot", "-f", path, ...args])).stdout);
const diff = (...args: string[]) => runHere(["diff", ...args]);
const typesIn = async (...args: string[]) =>
  (await diff(...args, "-ojson")).json.changes.map(
    ({ type, object, cluster }) => `${type} ${cluster ?? object.name}`,
  );

const morning = () => state("08:00");
const evening = () =>
  state("18:00", (parts) => {
    const { bundle, clusters, deployments, secrets } = parts;
    for (const { metadata } of [bundle, ...deployments])
      metadata.labels["fleet.cattle.io/commit"] = "0ddba11f";
    written(bundle, "12:00");
    Object.assign(deployments[5].spec, specFor(valuesOf(4)));
    deployments[5].status.appliedDeploymentID = deployments[5].spec.deploymentID;
    secrets[5].data = dataFor(valuesOf(4));
    written(deployments[5], "12:01");
    clusters[6].status.agent.lastSeen = at("09:00");
    clusters[7].metadata.labels.region = "east";
    written(clusters[7], "15:00");
    clusters[8].spec.paused = true;
    written(clusters[8], "10:00");
    const joined = clusterObject("shop", "c13");
    joined.metadata.creationTimestamp = joined.status.agent.lastSeen = at("17:59");
    for (const list of [clusters, deployments, secrets]) list.pop();
    return [...parts.objects(), joined, ...Object.values(deploymentObjects(bundle, "c13", valuesOf(3)))];
  });
const TIMELINE = [
  ...[
    "cluster-silent c7",
    "fault-appeared c7",
    "paused c9",
    "commit web",
    "values c6",
    "cluster-relabelled c8",
  ],
  ...["cluster-joined c13", "cluster-left c12", "deployment-lost c12", "deployment-gained c13"],
];

test("lists a day's changes in order of time, from dumps and from snapshots", async () => {
  const files = [morning(), evening()];
  expect(await typesIn(...files)).toEqual(TIMELINE);
  expect(await typesIn(...(await Promise.all(files.map((file) => snapshotOf(file)))))).toEqual(TIMELINE);
});

test("gives the paths of values where the inputs hold them, and never a value", async () => {
  const files = [morning(), evening()];
  const { stdout, code } = await diff(...files, "-owide");
  expect([code, stdout]).toEqual([1, expect.stringContaining("Its values changed at replicas.")]);
  expect(stdout).not.toContain("hunter2");
  expect((await diff(await snapshotOf(files[0]), files[1])).stdout).toContain("the inputs do not show where");
});

test("an outage is one row, named by what selects its clusters, and is no change once it is accepted", async () => {
  const later = state("18:00", ({ clusters }) => {
    for (const { status } of clusters.slice(0, 5)) status.agent.lastSeen = at("09:00");
  });
  expect((await diff(morning(), later, "-omarkdown")).stdout).toContain(
    "| 2026-12-25 09:00:00 (9h ago) | cluster-silent | 5 Clusters: all with region=north | Its agent fell silent. |",
  );
  const file = saved(
    '[{ "target": "cluster/*", "cause": "agent-offline", "reason": "Storm", "until": "2027-01-01" }]',
  );
  expect(await diff(morning(), later, "--accept", file)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("10 accepted"),
  });
});

test("a cluster that is relabelled out of the selector has not left", async () => {
  expect(await typesIn(morning(), evening(), "--cluster-selector=site=site-c8,region=south")).toEqual([
    "cluster-relabelled c8",
  ]);
});

test("what only one side covers has neither come nor gone", async () => {
  const whole = morning();
  const part = await snapshotOf(whole, "cluster/c1");
  for (const pair of [
    [whole, part],
    [part, whole],
  ])
    expect(await diff(...pair)).toMatchObject({ code: 0, stdout: expect.stringContaining("Not compared") });
});

test("a fault is not gone because its Secret was left out", async () => {
  const objects = recording("fleet/v0.16.1/secret-corrupted.json");
  const files = [objects, objects.filter(({ kind }) => kind !== "Secret")].map((some) => saved(listOf(some)));
  const { code, json } = await diff(...files, "-ojson");
  expect([code, json.changes]).toEqual([2, []]);
});

test.each(["snapshot-v1", "snapshot-v1-with-values", "snapshot-v2"])("%s is an input", async (name) => {
  const path = fixture(`formats/${name}.json`);
  expect((await diff(path, path, "-ojson")).json.changes).toEqual([]);
  expect(await typesIn(path, morning())).toContain("cluster-joined c1");
});

test("a cluster's text stays text in Markdown", async () => {
  const later = state("18:00", ({ clusters }) => {
    clusters[0].metadata.labels.region = "@team <b>|[x](https://example.com) `a`";
  });
  expect((await diff(morning(), later, "-omarkdown")).stdout).toContain(
    "region north → `@team` `<b>\\|[x](https://example.com)` `` `a`. `` |",
  );
});

test.each([
  [[], "diff takes a dump or snapshot"],
  [["-", "-"], "only one of the two"],
  [[saved(listOf([])), saved(listOf([]))], "state.json"],
])("%j is refused", async (args, reason) => {
  expect(await diff(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(reason) });
});

const pair = (name: string) =>
  ["before", "after"].map((side) => fixture(`false-alarms-and-all-clears/diff/${name}.${side}.json`));

test.each([
  ["branch", ["spec shop"]],
  ["recreated", ["recreated shop-web", "recreated edge-1"]],
  ["chart-deleted", ["deleted network"]],
  ["suspended", ["paused storage-operator"]],
])("%s is a change, in dumps and in their snapshots", async (name, types) => {
  expect(await typesIn(...pair(name))).toEqual(types);
  expect(await typesIn(...(await Promise.all(pair(name).map((path) => snapshotOf(path)))))).toEqual(types);
});

test.each([
  [
    "accept-and-diff/two-sites-offline.json",
    "GitRepo",
    { repo: "https://user:made-up-hunter2@git.example/other" },
    ["repo"],
  ],
  ["accept-and-diff/two-sites-offline.json", "GitRepo", { fieldOfANewRelease: true }, ["fieldOfANewRelease"]],
  [
    "accept-and-diff/two-sites-offline.json",
    "Cluster",
    { agentTolerations: [{ key: "edge" }] },
    ["agentTolerations"],
  ],
  ["helm-controller/v0.17.7/healthy.json", "HelmChart", { set: { password: "made-up-hunter2" } }, ["set"]],
  [
    "false-alarms-and-all-clears/release-installing.json",
    "HelmRelease",
    { values: { "made-up-hunter2": 1 } },
    ["values"],
  ],
  ["false-alarms-and-all-clears/package-not-ready.json", "Package", { variant: "drbd" }, ["variant"]],
])("in %s a %s's %j is named, and no value is", async (path, kind, spec, fields) => {
  const objects = recording(path);
  Object.assign(objects.find((one) => one.kind === kind).spec, spec);
  const later = await snapshotOf(saved(listOf(objects)));
  const { json, stdout } = await diff(fixture(path), later, "-ojson");
  expect(json.changes.filter(({ type }) => type === "spec")).toMatchObject([{ object: { kind }, fields }]);
  expect(stdout + (await Bun.file(later).text())).not.toContain("hunter2");
});

test("a snapshot without specs says that they were not compared", async () => {
  const old = fixture("formats/snapshot-v2.json");
  const { stdout, code } = await diff(old, old);
  expect([code, stdout.replace(/\s+/g, " ")]).toEqual([
    0,
    expect.stringMatching(/does not hold their spec\) Nothing differs among what was compared/),
  ]);
});

test("a Bundle's creation has its own time, and no later commit", async () => {
  const [before, later] = ["before", "later"].map((name) =>
    fixture(`false-alarms-and-all-clears/tenant-${name}.json.gz`),
  );
  const { changes } = (await diff(before, later, "-ojson")).json;
  expect(changes.find(({ object }) => object.name === "tenant-base-db")).toMatchObject({
    type: "bundle-created",
    at: "2026-12-31T21:39:51Z",
    message: "It was created, and is now at commit 1854f702.",
  });
});
