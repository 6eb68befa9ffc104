// `--accept` on dumps: what an entry means, and how the file is read.

import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { endOf } from "#support/dates.ts";
import { scratchFolder } from "../support/binary.ts";
import { estate, idOf, valuesOf } from "../support/fleet.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";

const NOW = "--now=2026-12-25T16:00:00Z";
const offline = () => recording("accept-and-diff/two-sites-offline.json");

function saved(content: string | Uint8Array) {
  const path = `${scratchFolder()}/accept.yaml`;
  writeFileSync(path, content);
  return path;
}
const accepting = (...entries: object[]) =>
  `--accept=${saved(JSON.stringify(entries.map((entry) => ({ reason: "Known", until: "2099-01-01", ...entry }))))}`;
const names = ({ findings }) => findings.map(({ object }) => object.name);

test.each([
  [{ target: "cluster/edge-1" }, ["edge-2"], "matched"],
  [{ target: "clusters.fleet.cattle.io/*-2", namespace: "fleet-default" }, ["edge-1"], "matched"],
  [{ target: "cluster/edge-*", cause: "rollout-stalled" }, [], "matched"],
  [{ target: "cluster/edge-*", namespace: "fleet-local" }, ["edge-1", "edge-2"], "unmatched"],
  [{ target: "cluster/edge-*", cause: "helm-error" }, ["edge-1", "edge-2"], "unmatched"],
  [{ target: "cluster/edge" }, ["edge-1", "edge-2"], "unmatched"],
  [{ target: "cluster/edge.1" }, ["edge-1", "edge-2"], "unmatched"],
  [{ target: "cluster/*", until: "2026-12-25" }, [], "matched"],
  [{ target: "cluster/*", until: "2026-12-24" }, ["edge-1", "edge-2"], "expired"],
  // The Bundle's waits are accepted, and the silent agents behind them are not.
  [{ target: "bundle/shop-web" }, ["edge-1", "edge-2"], "matched"],
])("%j leaves the faults of %j", async (entry, left, state) => {
  const report = await onDump(offline(), NOW, accepting(entry));
  expect([names(report), report.accepted[0].state, report.exitCode]).toEqual([
    left,
    state,
    left.length > 0 ? 1 : 0,
  ]);
});

test("nothing that is accepted, or that waits on it, is sound", async () => {
  const { sources, bundles, clusters, summary } = await onDump(
    offline(),
    "status",
    NOW,
    accepting({ target: "cluster/*" }),
  );
  expect(new Set([...sources, ...bundles, ...clusters].map(({ verdict }) => verdict))).toEqual(
    new Set(["accepted"]),
  );
  expect(summary).toMatchObject({ accepted: 2, errors: 0, waiting: 0 });
});

test("a cluster is also named as Rancher shows it", async () => {
  const objects = offline();
  objects.find(({ kind }) => kind === "Cluster").metadata.labels[
    "management.cattle.io/cluster-display-name"
  ] = "Oslo";
  expect(names(await onDump(objects, NOW, accepting({ target: "cluster/Os*" })))).toEqual(["edge-2"]);
});

test("an accepted canary still counts while it holds other clusters back", async () => {
  const objects = recording("fleet/v0.16.1/stalls/partition-held.json");
  const run = (target: string) => onDump(objects, "bundle/canary", "--stuck-after=0s", accepting({ target }));
  const { findings, exitCode, summary } = await run("cluster/edge-1");
  expect([findings[0].impact, exitCode, summary.accepted]).toEqual([
    expect.stringContaining("accepted, but counts"),
    1,
    0,
  ]);
  expect((await run("bundle/canary")).findings).toEqual([]);
});

test.each([
  ["fleet/v0.16.1/secret-corrupted.json", "bundle/secret-corrupted"],
  ["fleet/v0.16.1/secret-corrupted.json", "cluster/*"],
  ["helm-controller/v0.17.7/secret-corrupted.json", "helmchart/*"],
  ["cozystack/v1.6.2/stale-hash.json", "cozystack"],
])("the fault of %s is not repaired under %s", async (path, target) => {
  const plan = async (...flags: string[]) =>
    (await onDump(recording(path), "heal", "--dry-run", ...flags)).repairs;
  expect(await plan()).not.toBeEmpty();
  expect(await plan(accepting({ target }))).toEqual([]);
});

test("a redeploy that is asked for passes over an accepted cluster", async () => {
  const objects = recording("fleet/v0.16.1/healthy.json");
  const plan = async (...flags: string[]) =>
    (await onDump(objects, "heal", "bundle/healthy-plain", "--dry-run", "--allow=redeploy", ...flags)).repairs
      .map(({ object }) => object.namespace)
      .join();
  expect(await plan()).toContain("edge-1");
  expect(await plan(accepting({ target: "cluster/edge-1" }))).not.toContain("edge-1");
});

test("an entry for something outside the scope is not called unused", async () => {
  const flag = accepting({ target: "cluster/edge-1" }, { target: "cluster/edge-2" });
  const { accepted } = await onDump(offline(), "cluster/edge-1", NOW, flag);
  expect(accepted).toMatchObject([{ target: "cluster/edge-1", state: "matched" }]);
});

test("the environment names the file, an empty flag turns that off, and a snapshot keeps the faults", async () => {
  const options = {
    stdin: listOf(offline()),
    env: { FLEETDOCTOR_ACCEPT: accepting({ target: "cluster/*" }).split("=")[1] },
  };
  expect((await runHere(["-f-", NOW], options)).code).toBe(0);
  expect((await runHere(["-f-", NOW, "--accept="], options)).code).toBe(1);
  const { stdout } = await runHere(["snapshot", "-f-", NOW], options);
  expect((await runHere(["-f-"], { stdin: stdout })).code).toBe(1);
});

const GOOD = "# Shops\n- target: cluster/edge-*\n  reason: Closed\n  until: 2027-01-15\n";
const withFile = (content: string | Uint8Array) =>
  runHere(["-f-", NOW, "--accept", saved(content)], { stdin: listOf(offline()) });

test.each([
  ["Windows line ends and a byte-order mark", `\ufeff${GOOD.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${GOOD}`, "utf16le")],
  ["several documents", `---\n---\n${GOOD}---\n${GOOD}`],
  [
    "an anchor",
    `- &a { target: cluster/edge-1, reason: Closed, until: 20270115 }\n- { <<: *a, target: cluster/edge-2 }\n`,
  ],
])("a file with %s is read", async (_, content) => {
  expect(await withFile(content)).toMatchObject({ code: 0, stdout: expect.stringContaining("2 accepted") });
});

test.each([
  ["- target: cluster/a\n  until: 2027-01-15", "line 5: the entry has no reason"],
  ["- target: cluster/a\n  reason: x", "line 5: the entry has no until"],
  ["- target: cluster/a\n  reason: x\n  untill: 2027-01-15", 'line 7: unknown field "untill"'],
  [
    "- target: cluster/a\n  reason: x\n  until: 01/02/2027",
    'line 7: until "01/02/2027" could mean 2027-02-01 or 2027-01-02',
  ],
  ["- reason: x\n  target: clustr/a\n  until: 2027-01-15", 'line 6: unknown target type "clustr"'],
  [
    "- target: cluster/edge-[12]\n  reason: x\n  until: 2027-01-15",
    'line 5: "cluster/edge-[12]" is not a target',
  ],
  [
    "- target: cluster/a\n  cause: ofline\n  reason: x\n  until: 2027-01-15",
    'line 6: unknown code or cause "ofline"',
  ],
  ["- target: cluster/a\n  cause:\n  reason: x\n  until: 2027-01-15", "line 6: the entry has no cause"],
  ["- target: cluster/a\n  reason: x\n  reason: y", "duplicated mapping key at line 7"],
  ["- cluster/a", "line 5: an entry must have"],
  ["- target: cluster/a\n\treason: x", "at line 6, near a tab"],
  ["- target:\u00a0cluster/a\n  reason: x", "near a no-break space"],
])("%j is refused with its line", async (entry, reason) => {
  expect(await withFile(`${GOOD}${entry}\n`)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(reason),
  });
});

test("a file that is no list, or too large, is refused", async () => {
  expect((await withFile("# x\ntarget: cluster/a\n")).stderr).toContain("line 2: it must be a list");
  expect((await withFile(GOOD.repeat(20_000))).stderr).toContain("1 MiB");
});

test.each([
  ...[
    "2027-01-15",
    "2027-1-15",
    "2027/01/15",
    "2027.01.15",
    "20270115",
    "2027–01–15",
    "15/01/2027",
    "1/15/2027",
  ],
  ...[
    "15.1.2027",
    "15 Jan 2027",
    "15-JAN-2027",
    "January 15, 2027",
    "Jan. 15th 2027",
    "2027-01-16T00:00:00Z",
    "2027-01-16 01:00+01:00",
  ],
])("%s ends with the 15th of January", (text) => {
  expect(endOf(text)).toBe(Date.parse("2027-01-16T00:00:00Z"));
});

test.each([
  "2027-02-30",
  "15/01/27",
  "01-02-2027",
  "tomorrow",
  "2027-01",
  "2027",
  "15 Janvier 2027",
  "2027-01-15 25:00",
])("%s is not one clear date", (text) => expect(endOf(text)).toContain("write it like"));

test("a broken Secret that freezes a Bundle counts until all of its clusters are accepted", async () => {
  const frozen = () => recording("false-alarms-and-all-clears/accept-frozen-bundle.json");
  const { findings } = await onDump(frozen(), accepting({ target: "cluster/edge-1" }));
  expect(findings).toMatchObject([{ next: [{ command: expect.stringMatching(/heal .* --accept ''$/) }] }]);
  expect((await onDump(frozen(), accepting({ target: "cluster/edge-*" }))).exitCode).toBe(0);
});

test.each([
  ["2026-12-25T15:59:00Z", []],
  ["2026-12-25T15:00:00Z", ["c1"]],
])(
  "an accepted site that counts against a limit is no fault while the rollout moves: %s",
  async (movedAt, left) => {
    const parts = estate("shop", { clusters: 3, spec: { rolloutStrategy: { maxUnavailable: 2 } } });
    const [off, installing, next] = parts.deployments;
    for (const [index, { status }] of parts.clusters.entries())
      status.agent.lastSeen = index === 0 ? "2026-12-01T00:00:00Z" : "2026-12-25T16:00:00Z";
    off.status.appliedDeploymentID = idOf(valuesOf(2));
    next.spec.stagedDeploymentID = idOf(valuesOf(4));
    for (const { metadata } of [parts.bundle, ...parts.deployments])
      metadata.managedFields = [
        { manager: "fleet", time: metadata === installing.metadata ? movedAt : "2026-12-25T14:00:00Z" },
      ];
    expect(names(await onDump(parts.objects(), NOW, accepting({ target: "cluster/c1" })))).toEqual(left);
  },
);
