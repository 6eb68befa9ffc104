// What an operator reads on an estate of 60 clusters, of which three are off.

import { expect, test } from "bun:test";
import { ALL_CODES } from "#cli/catalogue.ts";
import { runHere } from "../support/in-process.ts";
import { fixture } from "../support/objects.ts";
import { saved } from "../support/releases.ts";

const text = async (...args: string[]) =>
  (await runHere([...args, "-f", fixture("preflight/edge.json.gz")])).stdout;

test("sites that are off are one entry, with no hashed namespace and no workspace", async () => {
  const screen = await text("diagnose");
  expect(screen.match(/^ERROR.*/gm)).toEqual(["ERROR  rollout-stalled  3 Clusters"]);
  expect(screen).toContain("edge-57 (30h), edge-58 (8d), edge-60 (37d)");
  expect(screen + (await text("status"))).not.toMatch(/fleet-default[/-]/);
  expect(await text("diagnose", "-owide")).toContain("Cluster fleet-default/edge-57");
});

test("the printed entries accept the sites that have long been off, and no other", async () => {
  const [entries] = /^- target[\s\S]*?\n\n/m.exec(await text("diagnose"));
  const path = saved("");
  await Bun.write(path, entries);
  const screen = await text("diagnose", "--accept", path);
  expect(screen.match(/^ERROR.*/gm)).toEqual(["ERROR  rollout-stalled  Cluster edge-57"]);
  expect(screen).toContain("2 accepted");
  expect(screen).not.toContain("EXPIRES");
  expect(await text("diagnose", "--accept", path, "-owide")).toContain("EXPIRES");
});

test("a cluster's row has the state of the Bundle that was asked for", async () => {
  expect(await text("status", "bundle/edge-apps-pos")).toMatch(/^edge-01 .* waiting: starting$/m);
  expect(await text("status", "bundle/edge-apps-shop")).not.toContain("edge-01");
});

test("explain describes each code and cause", async () => {
  for (const word of ALL_CODES) expect((await runHere(["explain", word])).stdout, word).toMatch(/Means +\w/);
});
