// States that the real controller and agent were brought into, one for each cause.
import { expect, test } from "bun:test";
import { jobNameOf } from "#systems/fleet/api/names.ts";
import { run } from "../support/binary.ts";
import { codesOf, dataFor } from "../support/fleet.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";

const path = (name: string) => `fleet/v0.16.1/stalls/${name}.json`;
const outline = ({ findings }) =>
  findings.map(({ code, object, evidence }) => [
    code,
    `${object.kind} ${object.name}`,
    evidence.cause,
    evidence.waiting?.map(({ name }) => name),
  ]);
const stalled = (root: string, cause: string, waiting: string[] = []) => [
  ["rollout-stalled", root, cause, waiting],
];

/** In every recording the agent of edge-2 is long silent, which only one of them is about. */
const OTHER_AGENT = "--ignore=agent-offline=cluster/edge-2";
const diagnose = (objects, ...args: string[]) => onDump(objects, ...args, OTHER_AGENT);
/** Waiting cures none of these, or their cause was old already. */
const AT_ONCE = ["agent-offline", "template-error", "helm-error-chain"];

/** The dump as it would be ten minutes later, with nothing changed but the controller's Lease. */
function later(name: string) {
  const objects = recording(path(name));
  const { spec } = objects.find(({ kind }) => kind === "Lease");
  spec.renewTime = new Date(Date.parse(spec.renewTime) + 600_000).toISOString();
  return objects;
}

const find = (objects, kind: string, name: string) =>
  objects.find((object) => object.kind === kind && object.metadata.name === name);

const CASES = [
  ["agent-offline", stalled("Cluster edge-2", "agent-offline", ["off-a", "off-b", "off-c"])],
  ["agent-not-applying", stalled("Cluster edge-1", "agent-not-applying", ["no-content"])],
  ["no-controller", stalled("Bundle sharded", "no-controller", ["edge-1"])],
  ["content-missing", stalled("Bundle no-content", "content-missing", ["no-content"])],
  ["template-error", stalled("Bundle template", "template-error", ["template"])],
  ["helm-error-chain", stalled("BundleDeployment broken", "helm-error", ["middle", "top"])],
  ["dependency-not-ready", stalled("BundleDeployment unready", "dependency-not-ready", ["after-unready"])],
  ["dependency-missing", stalled("BundleDeployment lonely", "dependency-missing")],
  ["dependency-cycle", stalled("BundleDeployment egg", "dependency-cycle", ["hen"])],
  ["partition-held", stalled("BundleDeployment canary", "partition-held", ["edge-2"])],
  ["bundle-gone", stalled("BundleDeployment gone", "bundle-gone")],
  ["cluster-gone", stalled("BundleDeployment off-a", "cluster-gone")],
  ["commit-not-applied", stalled("GitRepo repo", "commit-not-applied", ["repo"])],
  ["git-unreachable", stalled("GitRepo repo", "git-unreachable", ["repo"])],
  ["gitrepo-not-reconciled", stalled("GitRepo repo", "gitrepo-not-reconciled", ["repo"])],
  ["force-sync-unapplied", stalled("GitRepo repo", "force-sync-unapplied", ["repo"])],
  ["labels-out-of-sync", [["labels-out-of-sync", "BundleDeployment relabelled", undefined, undefined]]],
  ["paused", []],
  ["lock-rolled-back", []],
];

test.each(CASES)("%s has one root, once waiting cannot explain it", async (name, findings) => {
  const atFirst = (await run(["-f", fixture(path(name)), "-o", "json", OTHER_AGENT])).json;
  expect(outline(atFirst)).toEqual(AT_ONCE.includes(name) ? findings : []);
  const { json, stdout } = await run(["-f", "-", "-o", "json", OTHER_AGENT], { stdin: listOf(later(name)) });
  expect(outline(json)).toEqual(findings);
  expect(stdout).not.toContain("hunter2");
  const { stdout: snapshot } = await runHere(["snapshot", "-f", "-"], { stdin: listOf(later(name)) });
  expect((await runHere(["-f", "-", "-o", "json", OTHER_AGENT], { stdin: snapshot })).json).toEqual(json);
});

// Both releases that were run roll a locked release back by themselves, so this message is put in by hand.
test("a Helm lock is named as such", async () => {
  const objects = later("agent-not-applying");
  const message = "another operation (install/upgrade/rollback) is in progress";
  find(objects, "BundleDeployment", "no-content").status.conditions = [
    { type: "Deployed", status: "False", message },
  ];
  expect(outline(await diagnose(objects))).toEqual(stalled("BundleDeployment no-content", "helm-lock"));
});

test("a schedule is no fault", async () => {
  const objects = later("agent-offline");
  for (const { kind, spec } of objects) if (kind === "BundleDeployment") spec.offSchedule = true;
  expect((await diagnose(objects)).findings).toEqual([]);
});

test("a rollout held up by a hash fault is that fault alone", async () => {
  const objects = later("helm-error-chain");
  objects.find(({ metadata, data }) => metadata.name === "broken" && data?.stagedValues).data = dataFor("{}");
  expect(codesOf(await diagnose(objects))).toEqual(["options-hash-mismatch broken"]);
});

test("a target that waits shows its root, and heal leaves what is outside the target alone", async () => {
  expect(codesOf(await diagnose(later("helm-error-chain"), "diagnose", "bundle/top"))).toEqual([
    "rollout-stalled broken",
  ]);
  const plan = async (target: string) =>
    (await diagnose(later("content-missing"), "heal", "--dry-run", target)).repairs;
  expect([await plan("cluster/edge-1"), await plan("bundle/no-content")]).toMatchObject([
    [],
    [{ action: "nudge" }],
  ]);
});

test("without managed fields, a fresh change to an old Bundle does not look overdue", async () => {
  const objects = later("no-controller").map((object) => ({
    ...object,
    metadata: { ...object.metadata, managedFields: undefined },
  }));
  find(objects, "Bundle", "sharded").metadata.generation = 2;
  expect((await diagnose(objects)).findings).toEqual([]);
});

test("a Bundle that will not go names the finalizer and the object at the root, and offers no removal", async () => {
  const { findings } = await diagnose(recording("fleet/v0.16.1/stuck-deleting.json"), "--stuck-after=0s");
  expect(findings).toMatchObject([
    {
      repair: null,
      evidence: {
        heldAt: { kind: "BundleDeployment" },
        finalizer: expect.not.stringContaining("fleet.cattle.io"),
      },
    },
  ]);
});

test.each([
  ["was repaired after the agent's last report", "2026-12-25T23:00:00Z", ["nudge"]],
  ["has had a report since its repair, which wakes Fleet", "2026-01-01T00:00:00Z", []],
])("a Bundle that counts a Ready deployment as WaitApplied, and %s", async (...row) => {
  const [, time, actions] = row;
  const objects = recording("fleet/v0.16.1/healthy.json");
  const { metadata, status } = objects.find(
    (one) => one.kind === "Bundle" && one.metadata.name === "healthy-plain",
  );
  metadata.managedFields.push({ manager: "fleetdoctor", time });
  status.summary.nonReadyResources = [{ name: "fleet-default/edge-1", bundleState: "WaitApplied" }];
  const { repairs } = await onDump(objects, "heal", "bundle/healthy-plain", "--dry-run");
  expect(repairs.map(({ action }) => action)).toEqual(actions);
});

// The names are those that Fleet's own functions give.
test.each([
  ["shop", "shop-73a11"],
  ["a".repeat(60), `${"a".repeat(57)}-725fd`],
  [`${"a".repeat(56)}-bcd`, `${"a".repeat(56)}-d21153`],
])("the job of GitRepo %s is %s", (name, job) => {
  const repo = {
    metadata: { name },
    spec: { repo: "https://git.example.com/shop" },
    status: { commit: "abc" },
  };
  expect(jobNameOf(repo)).toBe(job);
});

test.each([
  ["https://git.example.com/shop", "authentication required", "--type=kubernetes.io/basic-auth"],
  ["git@git.example.com:shop", "ssh: unable to authenticate", "--type=kubernetes.io/ssh-auth"],
  ["ssh://git.example.com:2222/shop", "SSH private key file is required", "--from-file=ssh-privatekey="],
  ["git@git.example.com:shop", "knownhosts: key is unknown", "patch secret/gitcredential"],
])("for %s, %j is cured with %s", async (repo, message, words) => {
  const objects = recording("reported-cures/git-job-not-retried.json");
  const { spec, status } = objects.find(({ kind }) => kind === "GitRepo");
  spec.repo = repo;
  status.conditions.find(({ type }) => type === "Stalled").message = message;
  expect((await onDump(objects)).findings[0].next[0].command).toContain(words);
});

test("random values are the cause of a Content that their new ID has purged", async () => {
  const objects = recording("object-verdicts/random-values.json");
  const deployment = objects.find(({ kind }) => kind === "BundleDeployment");
  Object.assign(deployment.metadata, { generation: 3 });
  const message = `content.fleet.cattle.io "${deployment.spec.deploymentID.split(":")[0]}" not found`;
  deployment.status = { conditions: [{ type: "Deployed", status: "False", message }] };
  const { findings } = await onDump(objects, "--stuck-after=0s");
  expect(findings.map(({ evidence }) => evidence.cause)).toEqual(["random-values"]);
  expect((await onDump(objects, "--stuck-after=1h")).findings).toEqual([]);
});

test("a job that was never made for want of a Secret is cured with that Secret, and a sync", async () => {
  const [{ next }] = (await onDump(recording("reported-symptoms/gitrepo-no-job.json"))).findings;
  expect(next.map(({ command }) => command)).toEqual([
    expect.stringContaining("create secret generic shop-chart-login"),
    expect.stringContaining("--allow force-sync"),
  ]);
});
