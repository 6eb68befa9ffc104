// Packages that are not Ready, and how long a HelmRelease may take.

import { expect, test } from "bun:test";
import { codesOf } from "../support/fleet.ts";
import { onDump } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";

const packageOf = (name: string, reason?: string, needs: string[] = []) => ({
  apiVersion: "cozystack.io/v1alpha1",
  kind: "Package",
  metadata: { name, creationTimestamp: "2026-12-25T12:00:00Z" },
  spec: { variant: "drbd" },
  status: {
    conditions: reason ? [{ type: "Ready", status: reason === "Done" ? "True" : "False", reason }] : [],
    dependencies: Object.fromEntries(needs.map((other) => [other, { ready: false }])),
  },
});
const diagnose = (objects, now = "2026-12-25T16:00:00Z", ...args: string[]) =>
  onDump(objects, `--now=${now}`, ...args);

test.each([
  ["PackageSourceNotFound", "no PackageSource named storage"],
  ["VariantNotFound", "no variant named drbd"],
  ["HelmReleaseFailed", "for the reason HelmReleaseFailed"],
  [undefined, "no Ready condition"],
])("a Package with the reason %s is reported once, with those that wait for it", async (reason, words) => {
  const packages = [
    packageOf("apps", "DependenciesNotReady", ["storage"]),
    packageOf("storage", reason),
    packageOf("net", "Done"),
  ];
  expect((await diagnose(packages)).findings).toMatchObject([
    {
      object: { name: "storage" },
      message: expect.stringContaining(words),
      impact: "Holds up 1 Package (apps).",
    },
  ]);
  expect(codesOf(await diagnose(packages, undefined, "package/apps"))).toEqual(["package-not-ready storage"]);
  expect((await diagnose(packages, undefined, "package/net")).exitCode).toBe(0);
});

test("two Packages that wait for each other are one finding", async () => {
  const packages = [
    packageOf("b", "DependenciesNotReady", ["a"]),
    packageOf("a", "DependenciesNotReady", ["b"]),
  ];
  expect(codesOf(await diagnose(packages))).toEqual(["package-not-ready a"]);
});

const installing = (edit = (_release) => {}) => {
  const objects = recording("false-alarms-and-all-clears/release-installing.json");
  edit(objects.find(({ metadata }) => metadata.name === "storage"));
  return objects;
};

test("an install is a fault once its own timeout has passed", async () => {
  expect((await diagnose(installing(), "2026-12-25T14:29:00Z")).findings).toEqual([]);
  expect(codesOf(await diagnose(installing(), "2026-12-25T14:31:00Z"))).toEqual([
    "helmrelease-not-ready storage",
  ]);
  const longer = installing(({ spec }) => Object.assign(spec.install, { timeout: "1h" }));
  expect((await diagnose(longer, "2026-12-25T14:31:00Z")).findings).toEqual([]);
});

test.each([
  [undefined, []],
  [2, ["helmrelease-not-ready storage"]],
])(
  "an earlier failure counts during an attempt only while Flux still counts it: %s",
  async (failures, codes) => {
    const objects = installing(({ status }) => {
      status.failures = failures;
      status.conditions.push({
        type: "Released",
        status: "False",
        reason: "InstallFailed",
        lastTransitionTime: "2026-12-25T14:10:00Z",
      });
    });
    expect(codesOf(await diagnose(objects, "2026-12-25T14:17:00Z"))).toEqual(codes);
  },
);
