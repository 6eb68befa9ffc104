// Files of several clusters are judged one cluster at a time, and a dump's time is not a fast agent's.

import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "../support/binary.ts";
import { codesOf } from "../support/fleet.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";

const [prod, staging] = ["prod", "staging"].map(
  (name) => () => recording(`false-alarms-and-all-clears/two-fleets/${name}.json`),
);

function folderOf(files: Record<string, string>) {
  const folder = scratchFolder();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}
const byKind = (prefix: string, objects) =>
  Object.fromEntries(
    Array.from(
      Map.groupBy(objects, ({ kind }) => kind),
      ([kind, some]) => [`${prefix}/${kind}.json`, listOf(some)],
    ),
  );
const snapshotOf = async (objects) =>
  (await runHere(["snapshot", "-f", "-"], { stdin: listOf(objects) })).stdout;

test.each([
  [
    "a file each",
    async () => ({ "prod.json": listOf(prod()), "staging.json": listOf(staging()) }),
    /prod.json$/,
  ],
  ["a folder each", async () => ({ ...byKind("prod", prod()), ...byKind("staging", staging()) }), /prod$/],
  ["one file", async () => ({ "all.json": listOf(prod()) + listOf(staging()) }), /all.json \(list 1\)$/],
  [
    "snapshots",
    async () => ({ "prod.json": await snapshotOf(prod()), "staging.json": await snapshotOf(staging()) }),
    /prod.json$/,
  ],
])("two clusters in %s give the faults that each gives alone", async (_, files, file) => {
  const { code, json } = await runHere(["-f", folderOf(await files()), "-ojson"]);
  expect([code, codesOf(json)]).toEqual([1, codesOf(await onDump(prod()))]);
  expect(json.findings[0].file).toMatch(file);
});

test("a series of one cluster stays a series beside another cluster", async () => {
  const mended = [
    ...prod(),
    ...staging().filter(({ kind, metadata }) => kind === "Secret" && metadata.name === "series"),
  ];
  const later = mended
    .filter(
      (one, index) =>
        mended.findIndex(
          (other) =>
            other.kind === one.kind &&
            Bun.deepEquals(
              [other.metadata.name, other.metadata.namespace],
              [one.metadata.name, one.metadata.namespace],
            ),
        ) === index,
    )
    .map(({ metadata, ...object }) => ({
      ...object,
      metadata: {
        ...metadata,
        ownerReferences: undefined,
        uid: object.kind === "Secret" ? undefined : metadata.uid,
        resourceVersion: "9000",
      },
    }));
  const folder = folderOf({ "1.json": listOf(prod()), "2.json": listOf(staging()), "3.json": listOf(later) });
  const { json } = await runHere(["status", "-f", folder, "-ojson"]);
  expect(json.controllers).toMatchObject([
    { release: "v0.16.1", file: expect.stringMatching(/1.json and 1 more$/) },
    { release: "v0.16.1", file: expect.stringMatching(/2.json$/) },
  ]);
  expect(codesOf(json)).not.toContain("options-secret-missing series");
});

test.each([["snapshot"], ["hash"], ["heal --dry-run"]])(
  "%s refuses two clusters, and names them",
  async (command) => {
    const folder = folderOf({ "prod.json": listOf(prod()), "staging.json": listOf(staging()) });
    expect(await runHere([...command.split(" "), "-f", folder])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/holds 2 clusters[\s\S]*prod.json/),
    });
  },
);

const fastClock = () => recording("false-alarms-and-all-clears/one-fast-clock.json");
const clusterIn = (objects, name: string) =>
  objects.find(({ kind, metadata }) => kind === "Cluster" && metadata.name === name);

test("a fast clock does not move the present, also not through its deployments' conditions", async () => {
  const objects = fastClock();
  const { namespace } = clusterIn(objects, "edge-1").status;
  const { status } = objects.find(
    ({ kind, metadata }) => kind === "BundleDeployment" && metadata.namespace === namespace,
  );
  status.conditions = [{ type: "Ready", status: "True", lastUpdateTime: "2026-12-26T01:00:00Z" }];
  expect(await onDump(objects)).toMatchObject({ findings: [], waiting: [] });
});

test("agents that agree with each other are believed, when polling has stopped", async () => {
  const objects = fastClock();
  clusterIn(objects, "edge-2").status.agent.lastSeen = "2026-12-26T00:55:00Z";
  expect((await onDump(objects)).findings).toMatchObject([{ evidence: { cause: "polling-stopped" } }]);
});

test("the newest agent is believed where the cluster itself has no heartbeat", async () => {
  const objects = fastClock().filter(({ kind }) => kind !== "GitRepo");
  expect(codesOf(await onDump(objects))).toEqual(["agent-offline edge-2"]);
});
