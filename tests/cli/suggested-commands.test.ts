import { expect, test } from "bun:test";
import { runHere } from "../support/in-process.ts";
import { fixture } from "../support/objects.ts";

// A suggested command keeps each flag that changes its result.
async function commandsFor(path: string, ...flags: string[]) {
  const { json } = await runHere(["-f", fixture(path), "-ojson", ...flags]);
  return json.findings.flatMap(({ next }) => next.flatMap(({ command }) => command ?? []));
}

test.each([
  ["fleet/v0.16.1/secret-corrupted.json", "--fleet-namespace cattle-fleet-system"],
  ["fleet/v0.16.1/secret-corrupted.json", "--stuck-after 1h"],
  ["fleet/v0.16.1/secret-corrupted.json", "--ignore agent-offline"],
  ["fleet/v0.16.1/secret-corrupted.json", "--context prod"],
  ["cozystack/v1.6.2/stale-hash.json", "--cozystack-hash annotations"],
])("the heal for %s keeps %s", async (path, flag) => {
  expect(await commandsFor(path, ...flag.split(" "))).toContainEqual(
    expect.stringMatching(`^kubectl fleetdoctor heal .* ${flag}`),
  );
});

test("a heal is for the cluster, and a further look is for the same file", async () => {
  expect((await commandsFor("fleet/v0.16.1/secret-corrupted.json")).join()).not.toContain(" -f ");
  expect(await commandsFor("repair-hazards/password-with-template.json")).toContainEqual(
    expect.stringMatching(/^kubectl fleetdoctor render .* -f \S+password-with-template.json/),
  );
});
