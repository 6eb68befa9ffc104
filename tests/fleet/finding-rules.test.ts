// The rules behind the findings, on estates that no recording shows.
import { describe, expect, test } from "bun:test";
import {
  API,
  codesOf,
  controllerAt,
  dataFor,
  estate,
  idOf,
  liveLease,
  sha256,
  unrenderable,
  valuesOf,
} from "../support/fleet.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { base64, recording } from "../support/objects.ts";

function loseValues({ deployments, secrets }, index = 0) {
  secrets[index].data = { values: "", stagedValues: "" };
  deployments[index].spec.valuesHash = undefined;
}

function corruptBoth({ secrets }, index = 0) {
  secrets[index].data = dataFor('{"replicas":999}');
}

const plan = async (objects, ...flags: string[]) =>
  (await onDump(objects, "heal", "--dry-run", ...flags)).repairs;
const known = (parts) => [...parts.objects(), controllerAt("v0.16.1"), liveLease()];

describe("live values are accused only when our encoding is shown to be right", () => {
  const lost = (change = (_options) => {}, clusters = 1) => {
    const parts = unrenderable("ws", { clusters });
    loseValues(parts);
    change(parts.deployments[0].spec.options);
    return parts.objects();
  };

  test.each([
    ["a known release", [...lost(), controllerAt("v0.13.15")], ["live-values-lost web"]],
    ["a sibling with the same options that proves", lost(undefined, 2), ["live-values-lost web"]],
    ["an unknown release", [...lost(), controllerAt("v0.17.0")], []],
    ["no release", lost(), []],
    [
      "an unknown option",
      [...lost((options) => Object.assign(options.helm, { novelty: true }), 2), controllerAt("v0.16.1")],
      [],
    ],
    [
      "namespace labels",
      [
        ...lost((options) => Object.assign(options, { namespaceLabels: { a: "b" } })),
        controllerAt("v0.16.1"),
      ],
      [],
    ],
  ])("%s", async (_, objects, codes) => {
    expect(codesOf(await onDump(objects))).toEqual(codes);
  });

  test("an unproven ID is an unknown hash, and no mismatch", async () => {
    const { hashes, exitCode } = await onDump(lost(), "hash");
    expect(hashes.find(({ field }) => field === "deploymentID").verdict).toBe("unknown");
    expect(exitCode).toBe(0);
  });

  test("inline values of an old Fleet prove without a Secret", async () => {
    const parts = estate("ws");
    parts.secrets.length = 0;
    parts.deployments[0].spec.valuesHash = undefined;
    parts.deployments[0].spec.options.helm.values = JSON.parse(valuesOf(3));
    expect((await onDump(known(parts), "hash")).hashes.map(({ verdict }) => verdict)).toEqual([
      "match",
      "match",
    ]);
  });
});

describe("the ladder takes the first rung that proves", () => {
  test("rehash, where only the staged half is wrong", async () => {
    const parts = estate("ws");
    parts.secrets[0].data.stagedValues = base64("junk");
    expect(await plan(parts.objects())).toMatchObject([{ action: "rehash", source: "live" }]);
  });

  test("a sibling, where the Bundle has moved on", async () => {
    const parts = estate("ws", { clusters: 2, values: valuesOf(5), rendered: () => valuesOf(3) });
    corruptBoth(parts);
    expect(await plan(parts.objects())).toMatchObject([{ action: "restore", source: "sibling" }]);
  });

  test("the Bundle's values, merged and rendered, for every odd value of the rich recording", async () => {
    const objects = recording("fleet/v0.16.1/healthy.json");
    for (const { metadata, data } of objects)
      if (metadata.name === "healthy-rich" && data?.stagedValues) Object.assign(data, dataFor("{}"));
    expect(await plan(objects)).toMatchObject([
      { action: "restore", source: "bundle" },
      { action: "restore", source: "bundle" },
    ]);
  });

  test("regenerate, where nothing proves", async () => {
    const parts = unrenderable("ws");
    corruptBoth(parts);
    expect(await plan(known(parts))).toMatchObject([{ action: "regenerate", outcome: "planned" }]);
  });

  test("a Bundle's values come from its deployments, or else from a forced sync", async () => {
    expect(await plan(recording("fleet/v0.16.1/bundle-values-missing.json"))).toMatchObject([
      { action: "restore", source: "sibling" },
    ]);
    expect(await plan(recording("fleet/v0.16.1/bundle-values-stale.json"))).toMatchObject([
      { action: "force-sync", reason: "needs --allow force-sync" },
    ]);
  });
});

describe("regenerate runs only if Fleet will come", () => {
  const otherError = [
    { type: "Ready", status: "False", message: "targeting error: cluster c1 in namespace ws: boom" },
  ];

  test.each([
    ["is paused", (parts) => Object.assign(parts.bundle.spec, { paused: true })],
    ["cluster is paused", (parts) => Object.assign(parts.clusters[0].spec, { paused: true })],
    ["another error", (parts) => Object.assign(parts.bundle.status, { conditions: otherError })],
    [
      "own values must be sound",
      (parts) => Object.assign(parts.bundleSecret.data, { "values.yaml": base64("{}") }),
    ],
    ["no longer a target", (parts) => Object.assign(parts.bundle.spec, { targets: [{ clusterName: "c2" }] })],
    [
      "no controller",
      (parts) => Object.assign(parts.bundle.metadata.labels, { "fleet.cattle.io/shard-ref": "blue" }),
    ],
    [
      "HelmOp",
      (parts) =>
        Object.assign(parts.bundle.spec, { helmOpOptions: {}, rolloutStrategy: { maxUnavailable: 1 } }),
    ],
    [
      "in no partition",
      (parts) =>
        Object.assign(parts.bundle.spec, { rolloutStrategy: { partitions: [{ clusterName: "c2" }] } }),
    ],
    [
      "held behind canary",
      (parts) => {
        parts.bundle.spec.rolloutStrategy = {
          partitions: [{ name: "canary", clusterName: "c2", maxUnavailable: 0 }, { clusterName: "c1" }],
        };
        parts.deployments[1].status.ready = false;
      },
    ],
  ])("not when: %s", async (reason, change) => {
    const parts = unrenderable("ws", { clusters: 2 });
    corruptBoth(parts);
    change(parts);
    const repair = (await plan(known(parts), "--allow", "regenerate,uninstall")).find(
      ({ action }) => action === "regenerate",
    );
    expect(repair).toMatchObject({ outcome: "skipped", reason: expect.stringContaining(reason) });
  });

  test("not while a sibling outside the target stays broken", async () => {
    const parts = unrenderable("ws", { clusters: 2 });
    for (const index of [0, 1]) corruptBoth(parts, index);
    expect(await plan(known(parts), "cluster/c1")).toMatchObject([
      { outcome: "skipped", reason: expect.stringContaining("would stay broken") },
    ]);
  });

  test("under a rollout limit it must be asked for, and goes in waves", async () => {
    const parts = unrenderable("ws", { clusters: 4, spec: { rolloutStrategy: { maxUnavailable: "50%" } } });
    for (const index of [0, 1, 2]) loseValues(parts, index);
    parts.deployments[3].status.ready = false;
    expect((await plan(known(parts))).map(({ reason }) => reason)).toEqual(
      Array(3).fill("needs --allow regenerate"),
    );
    const waves = (await plan(known(parts), "--allow", "regenerate")).map(({ reason }) =>
      reason?.slice(0, 12),
    );
    expect(waves).toEqual([undefined, "a later wave", "a later wave"]);
  });
});

describe("healing names the releases that Fleet would uninstall", () => {
  const group = {
    apiVersion: API,
    kind: "ClusterGroup",
    metadata: { name: "g", namespace: "ws", labels: { ring: "1" } },
    spec: { selector: { matchLabels: { site: "site-c1" } } },
  };
  const all = { clusterSelector: {} };

  test.each([
    ["an empty selector keeps all", { targets: [all] }, false],
    ["an empty entry keeps none", { targets: [{ name: "nothing" }] }, true],
    ["a display name", { targets: [{ clusterName: "c1" }, { clusterName: "Second" }] }, false],
    ["a group", { targets: [{ clusterGroup: "g" }] }, true],
    [
      "a group selector and a name",
      { targets: [{ clusterGroupSelector: { matchLabels: { ring: "1" } } }, { clusterName: "c2" }] },
      false,
    ],
    ["a restriction", { targets: [all], targetRestrictions: [{ clusterName: "c1" }] }, true],
    [
      "doNotDeploy",
      { targets: [{ clusterName: "c2", doNotDeploy: true }, all], targetRestrictions: [all] },
      true,
    ],
    [
      "doNotDeploy behind the first match",
      { targets: [all, { clusterName: "c2", doNotDeploy: true }, all], targetRestrictions: [all] },
      false,
    ],
    [
      "the same under AllMatches",
      {
        targets: [all, { clusterName: "c2", doNotDeploy: true }, all],
        targetRestrictions: [all],
        targetCustomizationMode: "AllMatches",
      },
      true,
    ],
  ])("%s", async (_, spec, uninstalls) => {
    const parts = estate("ws", { clusters: 2, spec });
    parts.clusters[1].metadata.labels["management.cattle.io/cluster-display-name"] = "Second";
    corruptBoth(parts);
    const [repair] = await plan([...parts.objects(), group]);
    expect([repair.outcome, repair.effects.join().includes("ws/c2")]).toEqual([
      uninstalls ? "skipped" : "planned",
      uninstalls,
    ]);
  });
});

describe("absence from a dump proves little", () => {
  const without = (path: string, test) => recording(`fleet/${path}.json`).filter((object) => !test(object));

  test("with no Secret in it, Secrets are unchecked", async () => {
    const report = await onDump(without("v0.16.1/secret-missing", ({ kind }) => kind === "Secret"));
    expect(report).toMatchObject({ findings: [], exitCode: 2 });
    expect(report.unchecked).toContainEqual(expect.objectContaining({ what: "secrets", essential: true }));
  });

  test("with only the Bundles' Secrets, options Secrets are unchecked", async () => {
    expect(await onDump(without("v0.16.1/healthy", ({ data }) => data?.stagedValues))).toMatchObject({
      findings: [],
      exitCode: 2,
    });
  });

  test("Secrets without their data are not empty Secrets", async () => {
    const objects = recording("fleet/v0.16.1/healthy.json").map(({ data: _, ...object }) => object);
    expect(await onDump(objects)).toMatchObject({ findings: [], exitCode: 2 });
  });

  test.each(["Bundle", "BundleDeployment", "Cluster", "Deployment"])(
    "a healthy dump without any %s raises no alarm",
    async (kind) => {
      expect(
        (
          await onDump(
            without("v0.16.1/healthy", (object) => object.kind === kind),
            "--stuck-after",
            "0s",
          )
        ).findings,
      ).toEqual([]);
    },
  );
});

describe("orphaned options Secrets", () => {
  test("one with another UID's owner is given to the present one", async () => {
    const parts = estate("ws");
    parts.secrets[0].metadata.ownerReferences[0].uid = "earlier";
    expect(await plan(parts.objects())).toMatchObject([
      { code: "options-secret-orphaned", action: "reown", outcome: "planned" },
    ]);
  });

  test("one without a deployment is deleted only if allowed, and a brand-new one is left alone", async () => {
    const parts = estate("ws", { clusters: 3 });
    parts.deployments.length = 1;
    parts.secrets[2].metadata.ownerReferences = undefined;
    expect(await plan(parts.objects())).toMatchObject([
      { object: { namespace: "cluster-ws-c2" }, reason: "needs --allow delete-orphan" },
    ]);
  });
});

test("a deployment that is being deleted lacks its Secret only once that has frozen the Bundle", async () => {
  const parts = estate("ws", { clusters: 2 });
  parts.secrets.shift();
  parts.deployments[0].metadata.deletionTimestamp = new Date().toISOString();
  expect((await onDump(parts.objects())).findings).toEqual([]);
  const message =
    "targeting error: failed to get options secret for bundledeployment cluster-ws-c1/web, this is likely temporary";
  parts.bundle.status.conditions = [{ type: "Ready", status: "False", message }];
  expect(codesOf(await onDump(parts.objects(), "--stuck-after=0s"))).toEqual(["options-secret-missing web"]);
});

test("a marker ID is a pending regeneration, which says what Fleet waits for", async () => {
  const parts = estate("ws", { spec: { paused: true } });
  Object.assign(parts.deployments[0].spec, {
    valuesHash: undefined,
    deploymentID: idOf(valuesOf(3), "fleetdoctor-regenerate"),
  });
  expect(await onDump(parts.objects())).toMatchObject({
    findings: [
      {
        code: "regeneration-pending",
        severity: "warning",
        repair: null,
        evidence: { waitsFor: "the Bundle to be unpaused" },
      },
    ],
    exitCode: 0,
  });
});

test("a Bundle's old error is an unfinished repair only if the repair came after it", async () => {
  const withRepairAt = (time: string) => {
    const parts = estate("ws");
    const message = "targeting error: hash mismatch between secret and bundledeployment";
    parts.bundle.status.conditions = [
      { type: "Ready", status: "False", message, lastUpdateTime: "2100-01-01T00:00:10Z" },
    ];
    parts.deployments[0].metadata.managedFields = [{ manager: "fleetdoctor", time }];
    parts.clusters[0].status.agent.lastSeen = time;
    return onDump(parts.objects());
  };
  expect(codesOf(await withRepairAt("2100-01-01T00:00:05Z"))).toEqual([]);
  expect(codesOf(await withRepairAt("2100-01-01T00:00:15Z"))).toEqual(["rollout-stalled web"]);
});

test("a Bundle that a sibling keeps frozen is not promised a rollout", async () => {
  const parts = estate("ws", { clusters: 2 });
  for (const index of [0, 1]) corruptBoth(parts, index);
  expect(await plan(parts.objects(), "cluster/c1")).toMatchObject([
    { outcome: "planned", effects: [expect.stringContaining("stays frozen by cluster-ws-c2/web")] },
  ]);
});

test("redeploy is refused for values that are not proven", async () => {
  const parts = unrenderable("ws", { clusters: 2 });
  parts.deployments[0].spec.options.namespaceLabels = { a: "b" };
  parts.deployments[0].spec.deploymentID = `s-0123abcd:${sha256("unknown")}`;
  const repairs = await plan(parts.objects(), "bundle/web", "--allow", "redeploy");
  expect(repairs.map(({ outcome }) => outcome)).toEqual(["skipped", "planned"]);
});

describe("500 deployments", () => {
  const table = (parts, ...args: string[]) =>
    runHere([...args, "-f", "-"], { stdin: listOf(parts.objects()) });

  test("that are healthy fold into one line of the tree", async () => {
    const parts = estate("ws", { clusters: 500 });
    corruptBoth(parts, 7);
    const { stdout } = await table(parts, "inspect", "bundle/web");
    expect(stdout).toContain("499 healthy BundleDeployments");
    expect(stdout).toMatch(/live ≠ Bundle +password, replicas/);
    expect(stdout.split("\n").length).toBeLessThan(40);
  });

  test("with one cause are one entry, and 500 findings", async () => {
    const parts = estate("ws", { clusters: 500 });
    for (const index of parts.secrets.keys()) corruptBoth(parts, index);
    const { stdout } = await table(parts, "diagnose");
    expect(stdout.match(/^ERROR/gm)).toHaveLength(1);
    expect(stdout).toContain("500 clusters: all in scope");
    expect((await onDump(parts.objects())).findings).toHaveLength(500);
  });
});

describe("just after Fleet's self-heal", () => {
  test("a cleared hash is named, since the Secret is not empty yet", async () => {
    const parts = estate("ws");
    parts.deployments[0].spec.valuesHash = undefined;
    const { findings } = await onDump(known(parts));
    expect(findings).toMatchObject([
      { code: "live-values-lost", message: expect.stringContaining("The deployment has no valuesHash") },
    ]);
  });

  test("only a lasting error is said not to be retried", async () => {
    const parts = estate("ws");
    const message = "targeting error: hash mismatch between secret and bundledeployment";
    const lastUpdateTime = "2026-01-02T03:00:00Z";
    parts.bundle.status = {
      ...parts.bundle.status,
      conditions: [{ type: "Ready", status: "False", message, lastUpdateTime }],
    };
    const young = await onDump(parts.objects(), "--now=2026-01-02T03:00:05Z");
    expect(young.waiting).toContainEqual(
      expect.objectContaining({
        cause: "stale-error",
        message: expect.stringMatching(/^The Bundle's status.*yet to look/),
      }),
    );
    const old = await onDump(parts.objects(), "--now=2026-01-02T03:10:00Z");
    expect(old.findings).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining("does not retry") }),
    );
  });
});
