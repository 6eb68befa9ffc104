// Sound, waiting or at fault: what Fleet does not call done is never sound, and a wait is as old as its cause.
import { describe, expect, test } from "bun:test";
import { explain } from "#analysis/errors/explain.ts";
import { WaitTimer } from "#analysis/wait-timer.ts";
import { codesOf, estate } from "../support/fleet.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";
import { seededRandom } from "../support/random.ts";

const NOW = "2026-12-25T16:00:00Z";
const ago = (minutes: number) =>
  new Date(Date.parse(NOW) - minutes * 60_000).toISOString().replace(".000", "");
const field = (name: string) => recording(`reported-symptoms/${name}.json`);
const find = (objects, kind: string) => objects.find((object) => object.kind === kind);
const causesOf = ({ findings }) => findings.map(({ code, evidence }) => evidence.cause ?? code);

/** One GitRepo, Bundle, deployment and Cluster, all done. */
function healthy() {
  const objects = field("polling-stopped").filter(({ metadata }) => !metadata.name.startsWith("blog"));
  find(objects, "GitRepo").status.lastPollingTriggered = NOW;
  return objects;
}

function setCondition(object, type: string, status: string, rest = {}) {
  const others = object.status.conditions.filter((condition) => condition.type !== type);
  object.status.conditions = [...others, { type, status, lastUpdateTime: ago(1), ...rest }];
}

test("what is all done has no faults, and nothing waiting", async () => {
  expect(await onDump(healthy(), "--stuck-after=0s")).toMatchObject({ findings: [], waiting: [] });
});

test("a Bundle that has never had a cluster has no summary, and is still named", async () => {
  const objects = field("no-cluster-matches");
  find(objects, "Bundle").status.summary = undefined;
  expect(codesOf(await onDump(objects))).toEqual(["no-cluster-targeted shop-web"]);
});

test("a GitRepo or a Cluster that was pasted alone is judged by its own status", async () => {
  const [ofRepo] = (await onDump([find(field("modified"), "GitRepo")])).findings;
  expect(ofRepo.message).toEndWith(
    "Cluster fleet-default/edge-1 is Modified; see deployment apps/storefront.",
  );
  expect(causesOf(await onDump([find(field("cluster-not-imported"), "Cluster")], `--now=${NOW}`))).toEqual([
    "cluster-not-imported",
  ]);
});

test.each([
  ["edge-1", ["gitrepo-bundle-missing"], 1],
  ["elsewhere", [], 2],
])(
  "in a dump without Bundles, a GitRepo for %s that counts none gives %j",
  async (clusterName, codes, exit) => {
    const objects = recording("plans/account-refused.cluster.json");
    find(objects, "GitRepo").spec.targets = [{ clusterName }];
    const report = await onDump(objects);
    expect([causesOf(report), report.exitCode]).toEqual([codes, exit]);
  },
);

describe("a dump of a deployment without its Bundle", () => {
  function alone(edit = (_secret) => {}) {
    const { deployments, secrets } = estate("ws");
    edit(secrets[0]);
    return [deployments[0], secrets[0]];
  }
  const corrupt = (secret) => Object.assign(secret.data, { values: btoa("{}") });

  test("gives no all-clear", async () => {
    expect(await onDump(alone())).toMatchObject({ exitCode: 2, summary: { unchecked: 1 } });
  });

  test("fails by its fault, and still says what it lacks", async () => {
    const { exitCode, unchecked } = await onDump(alone(corrupt));
    expect(exitCode).toBe(1);
    expect(unchecked).toContainEqual(expect.objectContaining({ what: "bundles", essential: false }));
  });

  test("gives no all-clear once that fault is ignored", async () => {
    expect((await onDump(alone(corrupt), "--ignore=options-hash-mismatch")).exitCode).toBe(2);
  });
});

test.each([
  [4812, ["deployment-modified"]],
  [3, []],
])("drift that was just seen, with the release at revision %d, gives %j", async (revision, codes) => {
  const objects = field("drift-correction-loop");
  const deployment = find(objects, "BundleDeployment");
  deployment.status.release = `apps/shop-web:${revision}`;
  setCondition(deployment, "Ready", "False", { lastUpdateTime: NOW });
  expect(causesOf(await onDump(objects))).toEqual(codes);
});

test("an agent's error counts before its first check-in", async () => {
  const objects = field("helm-lock");
  find(objects, "Cluster").status.agent.lastSeen = null;
  expect(causesOf(await onDump(objects))).toContain("helm-lock");
});

describe("an object that Fleet does not call done", () => {
  const TYPES = [
    "Ready",
    "Deployed",
    "Installed",
    "Monitored",
    "Accepted",
    "GitPolling",
    "Imported",
    "Unheard",
  ];
  const MESSAGES = ["", "made-up-secret", "NotReady(1) [Cluster a/b]", "dependent bundle(s) are not ready"];
  const EDITS = {
    BundleDeployment: [
      ({ status }) => Object.assign(status, { ready: false }),
      ({ status }) => Object.assign(status, { nonModified: false }),
      ({ status }) => Object.assign(status, { appliedDeploymentID: "s-0:0" }),
      (object) => Object.assign(object, { status: { conditions: [] } }),
    ],
    Bundle: [
      ({ metadata }) => metadata.generation++,
      ({ status }) => Object.assign(status.summary, { ready: 0, pending: 1 }),
    ],
    GitRepo: [
      ({ metadata }) => metadata.generation++,
      ({ status }) => Object.assign(status, { gitJobStatus: "InProgress" }),
      ({ status }) => Object.assign(status, { pollingCommit: "0123abcd" }),
    ],
    Cluster: [({ status }) => Object.assign(status.agent, { lastSeen: null })],
  };

  /** A healthy set, in which the objects of `kinds` are given a status that is not done. */
  function generated(seed: number) {
    const random = seededRandom(seed);
    const pick = <T>(items: T[]) => items[Math.floor(random() * items.length)];
    const objects = healthy();
    const kinds = Object.keys(EDITS).filter(() => random() < 0.4);
    for (const kind of kinds) {
      const object = find(objects, kind);
      const condition = { message: pick(MESSAGES), lastUpdateTime: pick([ago(1), ago(60), undefined]) };
      if (random() < 0.5) pick(EDITS[kind])(object);
      else if (random() < 0.1) object.metadata.deletionTimestamp = ago(1);
      // Their Ready only sums up the deployments, and lags behind them.
      else
        setCondition(
          object,
          pick(TYPES.slice(kind === "BundleDeployment" ? 0 : 1)),
          pick(["False", "Unknown"]),
          condition,
        );
    }
    return { objects, kinds };
  }

  test("is never sound, whatever its status, and a finding follows", async () => {
    for (let seed = 0; seed < 300; seed++) {
      const { objects, kinds } = generated(seed);
      const report = await onDump(objects);
      const named = [...report.findings, ...report.waiting].map(({ object }) => object.kind);
      expect({ seed, sound: kinds.filter((kind) => !named.includes(kind)) }).toEqual({ seed, sound: [] });
      expect(JSON.stringify(report)).not.toContain("made-up-");
      // In a dump a Cluster's Ready may speak of deployments that were left out, and so only ever waits.
      if (kinds.every((kind) => kind === "Cluster")) continue;
      const { findings } = await onDump(objects, "--stuck-after=0s");
      expect({ seed, hasFinding: findings.length > 0 }).toEqual({ seed, hasFinding: true });
    }
  });

  test("waits first, and leaves the exit code alone", async () => {
    const objects = healthy();
    setCondition(find(objects, "BundleDeployment"), "Unheard", "False");
    const early = await onDump(objects, "--fail-on=warning");
    expect(early).toMatchObject({ exitCode: 0, summary: { waiting: 2 } });
    expect(early.waiting).toContainEqual(expect.objectContaining({ cause: "unknown", since: ago(1) }));
    const late = await onDump(objects, `--now=${ago(-5)}`);
    expect([late.exitCode, causesOf(late)]).toEqual([1, ["unknown"]]);
  });

  test("is not folded into the healthy ones by inspect", async () => {
    const objects = recording("fleet/v0.16.1/stalls/agent-offline.json");
    const extra = structuredClone(objects.filter(({ metadata }) => metadata.name === "off-a"));
    const input = listOf([...objects, ...JSON.parse(JSON.stringify(extra).replaceAll("off-a", "off-d"))]);
    const { stdout } = await runHere(["inspect", "cluster/edge-2", "-f", "-"], { stdin: input });
    expect(stdout).not.toContain("healthy");
    expect(stdout.match(/\[waiting: agent-offline\]/g)).toHaveLength(4);
  });
});

describe("a wait's age", () => {
  const justCommitted = (objects) => {
    for (const kind of ["Bundle", "BundleDeployment"])
      find(objects, kind).metadata.managedFields = [{ manager: "fleetcli", time: NOW }];
    return objects;
  };

  test.each([
    ["helm-lock", "helm-lock"],
    ["not-ready", "deployment-not-ready"],
    ["cluster-not-imported", "cluster-not-imported"],
  ])("of %s is not reset by a commit", async (name, cause) => {
    expect(causesOf(await onDump(justCommitted(field(name))))).toEqual([cause]);
  });

  test("is unknown where every poll rewords the error", async () => {
    const objects = healthy();
    setCondition(find(objects, "GitRepo"), "GitPolling", "False", {
      lastUpdateTime: NOW,
      message: "port 50312: connection reset",
    });
    const { findings, waiting } = await onDump(objects);
    expect(findings).toEqual([]);
    expect(waiting).toContainEqual(expect.objectContaining({ cause: "git-unreachable", since: null }));
  });

  test("is measured by a process that keeps looking, until there is progress or an end", () => {
    const timer = new WaitTimer();
    const look = (minutesAgo: number, ...graces) => {
      const findings = graces.map((grace) => ({
        code: "c",
        object: { kind: "K", name: "n" },
        evidence: {},
        grace,
      }));
      return timer.measure(findings, Date.parse(ago(minutesAgo)))[0]?.grace.since;
    };
    expect([look(9, {}), look(8, { since: ago(8) }), look(7, { since: ago(20) }), look(6, {})]).toEqual(
      [9, 9, 20, 20].map(ago),
    );
    expect([look(5, { progress: "next" }), look(4), look(3, { progress: "next" })]).toEqual([
      ago(5),
      undefined,
      ago(3),
    ]);
  });

  test("of a Cozystack hash follows --now, since a dump's clock never leaves the quiet period", async () => {
    const objects = recording("cozystack/v1.6.2/stale-hash.json");
    const { metadata } = find(objects, "ApplicationDefinition");
    metadata.managedFields = [{ manager: "kubectl", time: "2027-01-01T00:00:00Z" }];
    const controller = objects.find((object) => object.metadata.name === "cozystack-controller");
    controller.spec.replicas = 1;
    controller.status = {
      availableReplicas: 1,
    };
    expect(await onDump(objects)).toMatchObject({ findings: [], waiting: [{ cause: "config-hash-stale" }] });
    expect(causesOf(await onDump(objects, "--now=2027-01-01T00:01:00Z"))).toEqual(["config-hash-stale"]);
  });
});

describe("a controller's message", () => {
  test.each([
    ['failed to get values: secrets "db-login" not found', "Secret db-login is missing"],
    [
      'executing "values" at <.ClusterLabels.zone>: map has no entry for key "zone"',
      "the key .ClusterLabels.zone is not set",
    ],
    [
      "execution error at (shop/templates/cm.yaml:4:7): made-up-secret",
      "in shop/templates/cm.yaml:4; the chart stops with its own message",
    ],
    ["shop/templates/cm.yaml:1:10\n  executing at <.Values.no.such>", "in shop/templates/cm.yaml:1"],
    ['no matches for kind "Widget" in version "example.com/v1"', "the cluster has no kind Widget"],
    [
      'Back-off pulling image "registry.example/web:1.2"',
      "the image registry.example/web:1.2 cannot be pulled",
    ],
    ["1 node(s) had untolerated taint {dedicated: made-up-secret}", "the taint dedicated is not tolerated"],
    ["0/3 nodes are available: 3 Insufficient memory.", "no node has enough memory"],
  ])("%s gives its names alone", (message, reason) => {
    expect(explain(message).reasons.join("; ")).toBe(reason);
  });

  test("is shown under --show-messages", async () => {
    const [hidden] = (await onDump(field("modified"))).findings;
    expect(hidden.evidence.message).toBeUndefined();
    const [shown] = (await onDump(field("modified"), "--show-messages")).findings;
    expect(shown.evidence.message).toContain("made-up-zebra9");
    expect(shown.next).toEqual(hidden.next);
  });

  test("of one failed poll does not make a failed job", async () => {
    const objects = field("gitrepo-no-job");
    setCondition(find(objects, "GitRepo"), "Stalled", "True");
    expect((await onDump(objects, "--stuck-after=0s")).findings[0].message).not.toContain("failed");
  });
});

describe("the install", () => {
  const lease = (controller: string, renewTime: string) => ({
    apiVersion: "coordination.k8s.io/v1",
    kind: "Lease",
    metadata: { name: `fleet-${controller}-leader-election-shard`, namespace: "fleet-system" },
    spec: { renewTime, leaseDurationSeconds: 30 },
  });
  const moved = () => JSON.parse(JSON.stringify(healthy()).replaceAll("cattle-fleet-system", "fleet-system"));

  test("is found in another namespace, with the Lease of each controller", async () => {
    const { findings } = await onDump([...moved(), lease("controller", NOW), lease("gitops", ago(9))]);
    expect(findings).toMatchObject([{ object: { kind: "GitRepo" }, evidence: { cause: "no-controller" } }]);
    expect(findings[0].next[0].command).toEndWith("-n fleet-system");
  });

  test.each([
    ["1m0s", 3, ["agent-offline edge-1"]],
    ["1h", 70, []],
    [undefined, 21, ["agent-offline edge-1"]],
  ])(
    "with check-ins every %s, an agent that is silent for %d minutes gives %j",
    async (agentCheckinInterval, minutes, codes) => {
      const objects = moved();
      find(objects, "Cluster").status.agent.lastSeen = ago(minutes);
      const metadata = { name: "fleet-controller", namespace: "fleet-system" };
      objects.push({
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata,
        data: { config: JSON.stringify({ agentCheckinInterval }) },
      });
      expect(codesOf(await onDump(objects, "--stuck-after=1m"))).toEqual(codes);
    },
  );
});

describe("a mistake of scope", () => {
  const all = () => recording("fleet/v0.16.1/healthy.json");

  test("a namespace that the dump does not have", async () => {
    const { code, stderr } = await runHere(["-n", "fleet-defualt", "-f", "-"], { stdin: listOf(all()) });
    expect([code, stderr]).toEqual([2, "error: namespace fleet-defualt is not in the input\n"]);
  });

  test("Bundles without their deployments", async () => {
    const report = await onDump(
      all().filter(({ kind }) => kind !== "BundleDeployment"),
      "status",
    );
    expect(report.exitCode).toBe(2);
    expect(report.unchecked).toContainEqual(
      expect.objectContaining({ what: "bundledeployments", essential: true }),
    );
    expect(report.bundles.find(({ name }) => name === "healthy-plain").clusters).toEqual({
      targeted: 3,
      current: null,
      behind: null,
      faulty: null,
    });
    expect(report.clusters[0].deployments.sound).toBeNull();
  });

  test.each([
    ["options", ({ type }) => type.includes("bundle-deployment")],
    ["values", ({ type }) => type.includes("bundle-values")],
    ["one cluster's", ({ metadata }) => metadata.namespace.includes("edge-1")],
  ])("only the %s Secrets", async (_, isKept) => {
    const report = await onDump(all().filter((object) => object.kind !== "Secret" || isKept(object)));
    expect(report).toMatchObject({ exitCode: 2, findings: [] });
  });
});

test("status fits a screen or two at 500 clusters, with the troubled ones first", async () => {
  const parts = estate("ws", { clusters: 500 });
  for (const { status } of parts.deployments.slice(400)) status.ready = false;
  const { stdout } = await runHere(["status", "-f", "-"], { stdin: listOf(parts.objects()) });
  const lines = stdout.split("\n");
  expect(lines.length).toBeLessThan(48);
  expect(lines[4]).toMatch(/^c401 .* waiting: starting$/);
  expect(stdout).toContain("and 80 waiting clusters, 400 sound clusters");
});
