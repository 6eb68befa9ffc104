// What an operator has to read: one line when all is well, and nothing wider than a terminal.

import { expect, test } from "bun:test";
import { estate } from "../support/fleet.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";

test("a healthy run is one line, and -o wide has what was folded into it", async () => {
  const stdin = listOf(estate("shop", { clusters: 200 }).objects());
  expect((await runHere(["-f-"], { stdin })).stdout).toMatch(/^No faults among .*; releases not read\.\n$/);
  expect((await runHere(["-f-", "-owide"], { stdin })).stdout).toContain("Not checked: ");
});

test.each([
  [(index: number) => index < 20, "20 Clusters: all with region=north"],
  [(index: number) => index < 19, "19 Clusters: all with region=north but c20"],
  [() => true, "40 Clusters: all in scope"],
  [(index: number) => index % 2 === 0, "20 Clusters: c1, c11, c13 and 17 more"],
])("silent clusters %# are named by what selects them", async (isSilent, text) => {
  const parts = estate("shop", { clusters: 40 });
  for (const [index, { metadata, status }] of parts.clusters.entries()) {
    metadata.labels.region = index < 20 ? "north" : "south";
    status.agent.lastSeen = isSilent(index) ? "2026-12-25T08:00:00Z" : "2026-12-25T12:00:00Z";
  }
  expect(
    (await runHere(["-f-", "--now=2026-12-25T12:00:00Z"], { stdin: listOf(parts.objects()) })).stdout,
  ).toContain(text);
});

test("status gives each source with what it follows", async () => {
  const objects = recording("accept-and-diff/two-sites-offline.json");
  const repo = objects.find(({ kind }) => kind === "GitRepo");
  const [source] = (await onDump(objects, "status")).sources;
  expect(source).toMatchObject({
    kind: "GitRepo",
    name: "shop",
    branch: "main",
    revision: null,
    commit: repo.status.commit,
    polledAt: repo.status.lastPollingTriggered,
  });
  repo.spec.revision = "v1.2.0";
  expect((await runHere(["status", "-f-"], { stdin: listOf(objects) })).stdout).toMatch(
    /shop +pin v1\.2\.0 +76f75e6a +\d+s ago/,
  );
});

const DUMPS = [...new Bun.Glob("**/*.json").scanSync(fixture("."))].filter((path) =>
  /^(fleet\/v0.16.1|reported-symptoms|reported-cures)\/(?!expected)/.test(path),
);

test.each([["diagnose"], ["status"], ["hash"], ["heal", "--dry-run"]])(
  "only commands overrun 100 columns in %s",
  async (...args) => {
    expect(DUMPS.length).toBeGreaterThan(30);
    for (const path of DUMPS) {
      // As long as real names get.
      const stdin = (await Bun.file(fixture(path)).text()).replaceAll(
        "fleet-default",
        `fleet-${"long".repeat(12)}`,
      );
      const { stdout } = await runHere([...args, "-f-", "--stuck-after=0s"], { stdin });
      expect(
        stdout.split("\n").filter((line) => line.length > 100 && !/^ +(\w+ +)?(kubectl|helm) /.test(line)),
      ).toEqual([]);
    }
  },
);
