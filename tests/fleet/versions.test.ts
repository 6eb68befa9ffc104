import { expect, test } from "bun:test";
import { FleetVersion } from "#systems/fleet/versions.ts";

test.each([
  ["v0.13.14", "hasHostLookup", true],
  ["v0.13.15", "hasHostLookup", false],
  ["v0.14.0", "hasHostLookup", true],
  ["v0.14.1", "matchesDisplayName", false],
  ["v0.15.0", "matchesDisplayName", true],
  ["v0.12.0", "storesValuesInSecret", false],
  ["v0.16.0", "knowsRenamedReleases", false],
  ["v0.17.0", "knowsRenamedReleases", true],
  ["dev", "appliesServerSide", undefined],
])("a backport holds only for its line: %s %s is %p", (tag, behaviour, expected) => {
  expect(FleetVersion.of(tag).does(behaviour)).toBe(expected);
});

test("only the lines in the table are known", () => {
  expect(
    ["v0.9.3", "v0.10.0", "0.16.4-rc.1", "v0.17.0", undefined].map((tag) => FleetVersion.of(tag).isKnown),
  ).toEqual([false, true, true, false, false]);
});
