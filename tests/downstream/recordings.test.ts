// Releases in files: the recordings of the real agent, and edits of them.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { run } from "../support/binary.ts";
import { codesOf, controllerAt, valuesOf } from "../support/fleet.ts";
import { listOf, onDump, runHere, withoutFileFlags } from "../support/in-process.ts";
import { base64, fixture } from "../support/objects.ts";
import { recordedReleases } from "../support/recorded-releases.ts";
import { downstreamFile, packed, recordOf, saved } from "../support/releases.ts";

const FILES = [
  "-f",
  fixture("releases/management.json"),
  "--downstream-file",
  `edge-1=${fixture("releases/downstream.json")}`,
];
const NOW = "--stuck-after=0s";

/** Runs a command on one Bundle, after `edit` has changed the recordings. */
function after(edit, name: string, ...args: string[]) {
  const recorded = recordedReleases();
  edit(recorded);
  const command = args[0] === "heal" ? [args.shift() as string, "--dry-run"] : [];
  return onDump(
    recorded.management,
    ...command,
    `bundle/${name}`,
    downstreamFile(recorded.downstream),
    ...args,
  );
}
const asRecorded = () => {};
const causesOf = ({ findings }) => findings.map(({ code, evidence }) => evidence.cause ?? code);
const reasonsOf = ({ unchecked }) => unchecked.filter(({ cluster }) => cluster).map(({ reason }) => reason);
const commandsOf = ({ findings: [{ next }] }) => next.flatMap(({ command }) => command ?? []);

test("the recordings give exactly their answers", async () => {
  const { findings, args } = JSON.parse(readFileSync(fixture("releases/expected.json"), "utf8"))[
    "management.json"
  ];
  const { code, json } = await run(["diagnose", ...FILES, ...args, "-ojson"]);
  expect(codesOf(json).sort()).toEqual(findings.map((one) => `${one.code} ${one.name}`).sort());
  expect([code, json.summary.releases]).toEqual([1, { total: 15, asked: 15, verified: 7 }]);
});

test.each([
  ["defaults-running", "error", "no-values", ["password", "replicas"]],
  ["old-values-running", "error", "other-values", ["replicas"]],
  ["values-removed", "error", "values-removed", ["password", "replicas"]],
  ["values-from-changed", "warning", "values-from-changed", ["port"]],
  ["upgraded-by-hand", "error", "changed-outside-fleet", ["replicas"]],
  ["rolled-back-by-hand", "error", "changed-outside-fleet", ["replicas"]],
])("%s has its cause and its paths", async (name, severity, cause, paths) => {
  const { findings } = await after(asRecorded, name);
  expect(findings).toMatchObject([{ severity, cluster: "fleet-default/edge-1", evidence: { cause, paths } }]);
});

test("consequences are evidence, and no finding of their own", async () => {
  const [byHand, failed] = await Promise.all(
    ["upgraded-by-hand", "upgrade-failed"].map((name) => after(asRecorded, name, NOW)),
  );
  expect(byHand.findings).toMatchObject([
    { evidence: { modified: expect.stringContaining("ConfigMap apps/upgraded-by-hand") } },
  ]);
  expect(failed.findings).toMatchObject([
    { code: "rollout-stalled", evidence: { newestRevision: "12 (failed)" } },
  ]);
});

test("without the flag, the summary says that no release was verified", async () => {
  const { stdout } = await runHere(["-f", fixture("releases/management.json"), "bundle/defaults-running"]);
  expect(stdout).toContain("releases not read");
});

test("a snapshot gives the same findings, and no output has a value unless it is asked for", async () => {
  const snapshot = await runHere(["snapshot", ...FILES, NOW]);
  const [live, later] = await Promise.all([
    runHere([...FILES, NOW, "-ojson"]),
    runHere(["-f", saved(snapshot.json), NOW, "-ojson"]),
  ]);
  expect(withoutFileFlags(later)).toEqual(withoutFileFlags(live));
  const others = await Promise.all(
    [
      ["-owide"],
      ["status", "-ojson"],
      ["inspect", "cluster/edge-1", "-owide"],
      ["heal", "--dry-run", "-ojson"],
    ].map((args) => runHere([...args, ...FILES])),
  );
  for (const { stdout, stderr } of [snapshot, live, ...others])
    for (const secret of ["hunter2", "zebra9", base64(valuesOf(3)).slice(0, 40), "H4sI"])
      expect(stdout + stderr).not.toContain(secret);
  expect(
    (await runHere(["inspect", "bundle/healthy-values-from", "--show-values", ...FILES])).stdout,
  ).toContain("zebra9");
});

describe("valuesFrom", () => {
  const withSite =
    (text?: string) =>
    ({ configMap }) => {
      configMap("values-from-changed-site").data = text === undefined ? {} : { "values.yaml": text };
    };

  test.each([
    ["port: 01"],
    ["---\nport: 1\n---\nport: 2\n"],
    ["port: 2\r\nport: 1.0\r\n"],
    ['\uFEFF{"port": 1}'],
  ])("%j is read as the agent reads it", async (text) => {
    expect((await after(withSite(text), "values-from-changed")).summary.releases.verified).toBe(1);
  });

  test.each([
    [undefined, "has no key values.yaml"],
    ["", "is empty"],
    ["port: [", "is not valid YAML"],
    ["- 1", "is not a YAML map"],
  ])("%j is a warning that no redeploy is offered for", async (text, problem) => {
    const { findings } = await after(withSite(text), "values-from-changed");
    expect(findings).toMatchObject([
      { severity: "warning", repair: null, next: [{ note: expect.stringContaining(problem) }] },
    ]);
  });

  test("a key that the source has lost is its change too", async () => {
    expect(causesOf(await after(withSite("# none\n---\nport: 1"), "values-from-changed"))).toEqual([
      "values-from-changed",
    ]);
  });

  test.each([
    ["no-values", { port: 1 }],
    ["other-values", { password: "made-up-hunter2", port: 1 }],
  ])("a source does not excuse %s", async (cause, config) => {
    const edit = (recorded) => {
      withSite("port: 1")(recorded);
      recorded.editRecord("values-from-changed", 1, (body) => Object.assign(body, { config }));
    };
    expect(causesOf(await after(edit, "values-from-changed"))).toEqual([cause]);
  });

  test("a source that the file lacks leaves the release unchecked", async () => {
    const report = await after(
      ({ remove }) => remove(({ metadata }) => metadata.name.endsWith("-site")),
      "values-from-changed",
    );
    expect([report.exitCode, report.findings, reasonsOf(report)]).toEqual([
      2,
      [],
      [expect.stringContaining("is not in the file")],
    ]);
  });
});

describe("a newest revision that is not deployed", () => {
  const withRevision =
    (status: string, ageSeconds: number) =>
    ({ downstream }) => {
      const record = recordOf("healthy", "{}", { revision: 2, status });
      const modifiedAt = `${Date.parse("2026-12-26T08:54:07Z") / 1000 - ageSeconds}`;
      Object.assign(record.metadata.labels, { modifiedAt });
      downstream.push(record);
    };

  test("is a wait while it is young", async () => {
    const { findings, waiting, exitCode } = await after(withRevision("pending-upgrade", 10), "healthy");
    expect([exitCode, findings, waiting.map(({ cause }) => cause)]).toEqual([0, [], ["pending-upgrade"]]);
  });

  test.each([
    ["pending-upgrade", expect.stringMatching(/heal bd\/healthy .* --allow redeploy$/)],
    ["failed", "helm rollback healthy 1 --server-side=false -n apps --kube-context edge-1"],
    ["uninstalling", "helm uninstall healthy --no-hooks -n apps --kube-context edge-1"],
  ])("is stuck once it has long been %s", async (status, command) => {
    const report = await after(withRevision(status, 600), "healthy");
    expect([codesOf(report), commandsOf(report)[0]]).toEqual([["release-stuck healthy"], command]);
  });

  test("is a missing release if only its history is left", async () => {
    const report = await after(withRevision("uninstalled", 0), "healthy");
    expect([codesOf(report), commandsOf(report)[0]]).toEqual([
      ["release-missing healthy"],
      "helm uninstall healthy -n apps --kube-context edge-1",
    ]);
  });
});

describe("who changed it", () => {
  test("a rollback by hand stays one after drift correction has reported it", async () => {
    const edit = ({ deployment }) =>
      Object.assign(deployment("rolled-back-by-hand").status, { release: "apps/rolled-back-by-hand:3" });
    expect(causesOf(await after(edit, "rolled-back-by-hand"))).toEqual(["changed-outside-fleet"]);
  });

  test("drift correction of wrong values is Fleet's own", async () => {
    const edit = ({ editRecord }) =>
      editRecord("healthy-drift-corrected", 2, (body) => Object.assign(body, { config: undefined }));
    expect(causesOf(await after(edit, "healthy-drift-corrected"))).toEqual(["no-values"]);
  });

  test("a release that another Bundle installs too is not fought over", async () => {
    const edit = ({ editRecord }) =>
      editRecord("old-values-running", 2, ({ chart }) =>
        Object.assign(chart.metadata.annotations, { "fleet.cattle.io/bundle-id": "other" }),
      );
    const { repairs } = await after(edit, "old-values-running", "heal", "--allow=redeploy");
    expect(repairs).toMatchObject([
      { outcome: "skipped", reason: "BundleDeployment other has the same release" },
    ]);
  });

  test.each([
    [
      "v0.16.1",
      "skipped",
      "helm rollback upgraded-by-hand 1 --server-side=false -n apps --kube-context edge-1",
    ],
    ["v0.14.10", "planned", undefined],
  ])(
    "a server-side apply by hand is not redeployed where the agent has Helm 4: %s",
    async (release, outcome, command) => {
      const edit = ({ editRecord, remove, management }) => {
        editRecord("upgraded-by-hand", 2, (body) => Object.assign(body, { apply_method: "ssa" }));
        remove(({ kind }) => kind === "Deployment");
        management.push(controllerAt(release));
      };
      const report = await after(edit, "upgraded-by-hand", "heal", "--allow=redeploy");
      expect([report.repairs[0].outcome, commandsOf(report).find((one) => one.startsWith("helm"))]).toEqual([
        outcome,
        command,
      ]);
    },
  );

  test("values left over in a Bundle of plain manifests do nothing", async () => {
    const edit = ({ editRecord }) =>
      editRecord("values-removed", 2, ({ chart }) =>
        Object.assign(chart, {
          templates: [],
          metadata: { ...chart.metadata, version: "v0.0.0+git-dee36ace772e" },
        }),
      );
    expect((await after(edit, "values-removed")).findings).toEqual([]);
  });
});

describe("what cannot be judged is unchecked", () => {
  const withBody =
    (release: string) =>
    ({ record }) =>
      Object.assign(record("healthy").data, { release });
  const nested = (levels: number) => (levels === 0 ? 1 : { a: nested(levels - 1) });
  const bomb = () => base64(gzipSync(Buffer.alloc(65 * 1024 ** 2)).toString("base64"));

  test.each([
    ["not gzipped JSON", () => withBody(base64("made-up-hunter2"))],
    ["not a Helm release", () => withBody(packed([]))],
    ["more than 64 MiB", () => withBody(bomb())],
    ["deeper than 200 levels", () => withBody(packed({ info: {}, chart: {}, config: nested(300) }))],
    [
      "older than the revision",
      () =>
        ({ deployment }) =>
          Object.assign(deployment("healthy").status, { release: "apps/healthy:7" }),
    ],
    [
      "newer than the revision",
      () =>
        ({ downstream }) =>
          downstream.push(recordOf("healthy", '{"a":1}', { revision: 2 })),
    ],
    [
      "does not hold their records",
      () =>
        ({ remove }) =>
          remove(
            ({ metadata }) => metadata.namespace === "apps" && metadata.labels?.name !== "healthy-upgraded",
          ),
    ],
    [
      "does not hold their records",
      () =>
        ({ downstream }) =>
          downstream.map(({ metadata }) => Object.assign(metadata, { namespace: "other" })),
    ],
    [
      "does not hold their records",
      () =>
        ({ remove, downstream }) => {
          remove(
            ({ metadata: { labels } }) => labels?.owner === "helm" && labels.name !== "healthy-upgraded",
          );
          const metadata = { namespace: "apps", name: "extra-values" };
          downstream.push({ apiVersion: "v1", kind: "Secret", metadata, data: {} });
        },
    ],
    [
      "another cluster",
      () =>
        ({ cluster, downstream }) => {
          cluster.spec.clientID = "ours";
          const metadata = { name: "fleet-agent", namespace: "cattle-fleet-system" };
          downstream.push({
            apiVersion: "v1",
            kind: "ConfigMap",
            metadata,
            data: { config: '{"clientID":"theirs"}' },
          });
        },
    ],
  ])("%s", async (reason, edit) => {
    const report = await after(edit(), "healthy");
    expect([report.exitCode, report.findings, reasonsOf(report)]).toEqual([
      2,
      [],
      [expect.stringContaining(reason)],
    ]);
  });

  test("a file that cannot show its identity is taken at the user's word", async () => {
    const report = await after(({ cluster }) => Object.assign(cluster.spec, { clientID: "ours" }), "healthy");
    expect([report.exitCode, report.summary.releases.verified]).toEqual([0, 1]);
  });
});

describe("plans", () => {
  const stepsOf = ({ repairs }) =>
    repairs.map(({ action, object, outcome }) => `${outcome} ${action} ${object.name}`);

  test("only the releases that differ are redeployed, and a hotfix only for a target", async () => {
    const { json } = await runHere(["heal", "--dry-run", "--allow=redeploy", ...FILES, "-ojson"]);
    expect(stepsOf(json)).toEqual([
      "planned redeploy defaults-running",
      "planned restore live-values-lost-unharmed",
      "planned redeploy old-values-running",
      "skipped redeploy rolled-back-by-hand",
      "planned redeploy uninstalled-by-hand",
      "skipped redeploy upgraded-by-hand",
      "planned redeploy values-from-changed",
    ]);
    const { repairs } = await after(asRecorded, "upgraded-by-hand", "heal", "--allow=redeploy");
    expect(repairs).toMatchObject([
      { outcome: "planned", summary: expect.stringMatching(/discards revision 2.* at replicas/) },
    ]);
  });

  test.each([
    ["healthy", ["--allow=redeploy"], []],
    ["values-removed", ["--allow=redeploy"], ["skipped redeploy values-removed"]],
    ["defaults-running", [], ["skipped redeploy defaults-running"]],
  ])("%s with %j", async (name, flags, steps) => {
    expect(stepsOf(await after(asRecorded, name, "heal", ...flags))).toEqual(steps);
  });

  test.each(["healthy", "healthy-values-from"])(
    "the lost Secrets of %s are tried against its release",
    async (name) => {
      const edit = (recorded) => {
        recorded.remove(({ kind, metadata }) => kind === "Secret" && metadata.name === name);
        // A source that replaces a value hides it. One that only adds keys does not.
        recorded.configMap("healthy-values-from-site").data["values.yaml"] =
          "port: 1\nflag: yes\noctal: 8\nbig: 1\ndb: {host: a}";
        recorded.editRecord("healthy-values-from", 1, ({ config }) => Object.assign(config, { replicas: 3 }));
      };
      const { repairs } = await after(edit, name, "heal");
      expect(repairs).toContainEqual(
        expect.objectContaining({ code: "options-secret-missing", action: "restore", source: "release" }),
      );
    },
  );
});

test.each([
  [["--downstream"], "a dump cannot be compared with live clusters"],
  [["--downstream-file=edge-1"], "write CLUSTER=FILE"],
  [[`--downstream-file=edge-9=${fixture("releases/downstream.json")}`], "Fleet has no such cluster"],
  [["--downstream-file=edge-1=a", "--downstream-file=edge-1=b"], "more than one route"],
  [[`--downstream-file=edge-1=${fixture("formats/snapshot-v1.json")}`], "is a snapshot"],
  [["--contexts=*"], "--filename is for one"],
])("%j is refused", async (flags, message) => {
  const { code, stderr } = await runHere(["-f", "-", ...flags], {
    stdin: listOf(recordedReleases().management),
  });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});
