import { describe, expect, test } from "bun:test";
import { run } from "../support/binary.ts";
import { controllerAt, dataFor, estate, unrenderable } from "../support/fleet.ts";
import { onDump } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";
import { stepsOf } from "../support/real-site.ts";

// A write is planned only if all that it sets off is allowed, and can work.

describe("a redeploy", () => {
  function redeploy(release: string, edit) {
    const parts = estate("ws");
    Object.assign(parts.deployments[0].status, { release: "apps/web:3" });
    edit(parts.deployments[0]);
    const objects = [...parts.objects(), controllerAt(release)];
    return onDump(objects, "heal", "bundle/web", "--dry-run", "--allow=redeploy");
  }
  const drifted =
    (change: object) =>
    ({ status }) =>
      Object.assign(status, {
        nonModified: false,
        modifiedStatus: [{ kind: "ConfigMap", apiVersion: "v1", namespace: "apps", name: "web", ...change }],
      });

  test("of an edited object is refused from v0.15, with a rollback that keeps the fields' owner", async () => {
    expect((await redeploy("v0.15.0", drifted({ patch: "{}" }))).repairs).toMatchObject([
      {
        outcome: "skipped",
        reason: expect.stringContaining("ConfigMap apps/web was edited"),
        instead: [{ command: "helm rollback web 3 --server-side=false -n apps --kube-context c1" }, {}],
      },
    ]);
  });

  test.each([
    ["an edited object before v0.15", "v0.14.10", { patch: "{}" }],
    ["a missing object", "v0.16.1", { missing: true }],
  ])("of %s is planned", async (_, release, change) => {
    expect(stepsOf(await redeploy(release, drifted(change)))).toEqual(["redeploy planned"]);
  });

  test("is refused while a dependency is not Ready", async () => {
    const { json } = await run([
      ...["heal", "bundle/web", "--dry-run", "--allow=redeploy", "-ojson"],
      ...["-f", fixture("repair-hazards/redeploy-blocked.json")],
      `--downstream-file=edge-1=${fixture("repair-hazards/redeploy-blocked.edge-1.json")}`,
    ]);
    expect(json.repairs).toMatchObject([
      { outcome: "skipped", reason: expect.stringContaining("its dependency database is Modified") },
    ]);
  });
});

describe("a forced sync", () => {
  const plan = (allow: string, ...target: string[]) =>
    onDump(
      recording("repair-hazards/force-sync-sibling.json"),
      "heal",
      ...target,
      "--dry-run",
      `--allow=${allow}`,
    );

  test.each([[[]], [["bundle/shop-api"]]])(
    "for %j needs consent to a sibling's uninstall",
    async (target) => {
      const { repairs } = await plan("force-sync", ...target);
      expect([...new Set(repairs.map(({ reason }) => reason))]).toEqual([
        "needs --allow force-sync,uninstall",
      ]);
    },
  );

  test("names what it sets off on every Bundle of the GitRepo", async () => {
    const { repairs } = await plan("force-sync,uninstall", "bundle/shop-api");
    expect(stepsOf({ repairs })).toEqual(["force-sync planned"]);
    expect(repairs[0].effects).toContainEqual(expect.stringMatching(/uninstalls shop-db .*edge-2/));
  });
});

test.each([
  ["05:02:30", []],
  ["05:12:30", ["release-stuck"]],
])("at %s, an upgrade with an inherited modifiedAt label gives %j", async (time, codes) => {
  const { json } = await run([
    ...[
      "bd/pos-api",
      "-f",
      fixture("repair-hazards/young-upgrade.mgmt.json"),
      `--now=2026-12-30T${time}Z`,
      "-ojson",
    ],
    `--downstream-file=edge-001=${fixture("repair-hazards/young-upgrade.edge-001.json")}`,
  ]);
  expect(json.findings.map(({ code }) => code)).toEqual(codes);
});

test.each([
  ["bundle.fleet.cattle.io/web", {}, {}],
  ["helmop.fleet.cattle.io/web", { helmOpOptions: {} }, {}],
  [
    "managedchart.management.cattle.io/chart",
    {},
    { ownerReferences: [{ kind: "ManagedChart", name: "chart" }] },
  ],
])("a pause is ended on %s, which sets it", async (owner, spec, metadata) => {
  const parts = unrenderable("ws", { spec: { paused: true, ...spec } });
  Object.assign(parts.bundle.metadata, metadata);
  parts.secrets[0].data = dataFor("{}");
  const { repairs } = await onDump(parts.objects(), "heal", "--dry-run");
  expect(repairs[0].instead.at(-1).command).toStartWith(`kubectl patch ${owner} -n ws`);
});

test("the templates of one run have one limit together", async () => {
  const { json } = await run([
    ...["preflight", "-f", fixture("repair-hazards/ten-templates.json"), "-ojson"],
    ...["--against", fixture("fleet/v0.16.1/preflight/cluster-before.json")],
  ]);
  expect(json.problems).toMatchObject([{ code: "cannot-tell", message: expect.stringContaining("limit") }]);
});
