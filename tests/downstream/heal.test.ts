// Repairs that look at the release, with a real API server on each side. The tests play the agent.
import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnTwoClusters } from "../support/cluster.ts";
import {
  codesOf,
  dataFor,
  estate,
  installFleet,
  liveLease,
  secretOf,
  sha256,
  stateOf,
  valuesOf,
} from "../support/fleet.ts";
import { load, pathOf, versionsOf } from "../support/objects.ts";
import { kubeconfigOf, recordOf, saved, uidOf } from "../support/releases.ts";
import { eventually } from "../support/wait.ts";

const BY_HAND = { chart: { metadata: { version: "1.0.0" } } };

describeOnTwoClusters("repairs with --downstream", (management, edge) => {
  /** `running` has each cluster's values. They share a server, so each release has a namespace of its own. */
  async function given(
    workspace: string,
    running: string[],
    { parts = estate(workspace, { clusters: running.length }), record = {} } = {},
  ) {
    const namespaceOf = (index: number) => `${workspace}-${index}`;
    for (const { spec } of parts.clusters) Object.assign(spec, { clientID: await uidOf(edge) });
    for (const [index, { status }] of parts.deployments.entries())
      Object.assign(status, { release: `${namespaceOf(index)}/web:1` });
    await load(management, parts.objects());
    await load(
      edge,
      running.map((values, index) => recordOf("web", values, { namespace: namespaceOf(index), ...record })),
    );
    const user = operator(
      saved(kubeconfigOf({ management: { on: management }, c1: { on: edge }, c2: { on: edge } })),
    );
    const scope = ["-n", workspace, "-ojson"];
    return {
      ...parts,
      run: (...args: string[]) => user.run(...args, ...scope),
      heal: (...args: string[]) => user.start("heal", "--yes", "--downstream", ...args, ...scope),
      watch(...args: string[]) {
        const { child, output } = user.start("heal", "--watch", "--yes", ...args, ...scope);
        const log = () =>
          output.stderr
            .split("\n")
            .slice(0, -1)
            .map((line) => JSON.parse(line));
        const until = (wanted: object) =>
          eventually(() => log().find((line) => Bun.deepMatch(wanted, line)), JSON.stringify(wanted));
        return { until, log, [Symbol.dispose]: () => child.kill("SIGKILL") };
      },
      async install(index: number, values: string, revisionStatus = "deployed") {
        const deployment = parts.deployments[index];
        await eventually(
          async () => !(await stateOf(management, deployment)).status.appliedDeploymentID,
          "it is asked for",
        );
        await load(edge, [
          recordOf("web", values, { namespace: namespaceOf(index), revision: 2, status: revisionStatus }),
        ]);
        const status = {
          appliedDeploymentID: deployment.spec.deploymentID,
          release: `${namespaceOf(index)}/web:2`,
        };
        await management.call("PATCH", `${pathOf(deployment)}/status`, { status });
      },
    };
  }

  async function makeStale(deployment) {
    await management.call("PATCH", pathOf(secretOf(deployment)), { data: dataFor(valuesOf(1)) });
    await management.call("PATCH", pathOf(deployment), {
      spec: { valuesHash: sha256(valuesOf(1).repeat(2)) },
    });
  }

  const stepsOf = ({ repairs }) =>
    repairs.map(({ action, cluster, outcome }) => `${action} ${cluster} ${outcome}`);

  beforeAll(async () => {
    await installFleet(management);
    await load(management, [liveLease()]);
  });

  test.concurrent("a lost Secret comes back from the cluster that runs it", async () => {
    const values = '{"id":"4f1c"}';
    const parts = estate("lost", { values: `{"id":"\${ randAlphaNum 4 }"}`, rendered: () => values });
    const { heal, deployments } = await given("lost", [values], { parts });
    await management.call("DELETE", pathOf(secretOf(deployments[0])));
    const { code, json } = await heal().finished;
    expect([code, json.repairs, (await stateOf(management, deployments[0])).live]).toMatchObject([
      0,
      [{ source: "release", outcome: "healed" }],
      values,
    ]);
  });

  test.concurrent("a redeploy touches only the release that differs, and a second heal writes nothing", async () => {
    const { heal, install, deployments } = await given("exact", [valuesOf(3), ""]);
    const before = await versionsOf(management, [deployments[0]]);
    const healing = heal("bundle/web", "--allow=redeploy");
    await install(1, valuesOf(3));
    const { code, json } = await healing.finished;
    expect([code, stepsOf(json), json.repairs[0].code]).toEqual([
      0,
      ["redeploy c2 healed"],
      "release-values-differ",
    ]);
    expect(await versionsOf(management, [deployments[0]])).toEqual(before);
    expect((await heal("bundle/web", "--allow=redeploy").finished).json).toMatchObject({
      run: null,
      repairs: [],
    });
  });

  test.concurrent("an install that brings the wrong values again is not healed", async () => {
    const { heal, install } = await given("wrong", [""]);
    const healing = heal("--allow=redeploy");
    await install(0, valuesOf(1));
    const { code, json } = await healing.finished;
    expect([code, stepsOf(json)]).toEqual([2, ["redeploy c1 failed"]]);
  });

  test.concurrent("an answer that the release does not bear out stays pending", async () => {
    const { heal, install } = await given("unseen", [""]);
    const healing = heal("--allow=redeploy", "--timeout=5s");
    await install(0, valuesOf(3), "pending-upgrade");
    const { code, json } = await healing.finished;
    expect([code, stepsOf(json)]).toEqual([1, ["redeploy c1 pending"]]);
  });

  test.concurrent("a heal that was killed between its two writes is finished by the next", async () => {
    const {
      heal,
      install,
      deployments: [deployment],
    } = await given("killed", [""]);
    await management.call("PATCH", `${pathOf(deployment)}/status`, { status: { appliedDeploymentID: null } });
    const healing = heal("--allow=redeploy");
    await eventually(
      async () => (await stateOf(management, deployment)).metadata.annotations,
      "the agent is woken",
    );
    await install(0, valuesOf(3));
    expect(stepsOf((await healing.finished).json)).toEqual(["redeploy c1 healed"]);
  });

  test.concurrent("a cluster that is not read is not redeployed", async () => {
    const { run } = await given("unread", [valuesOf(3), "", ""]);
    const flags = ["heal", "bundle/web", "--dry-run", "--allow=redeploy"];
    expect(stepsOf((await run(...flags, "--downstream")).json)).toEqual([
      "redeploy c2 planned",
      "redeploy c3 skipped",
    ]);
    expect(stepsOf((await run(...flags, "--downstream-context=c1=c1")).json)).toEqual([]);
  });

  test.concurrent("a hotfix is left alone without a target, and by the watcher", async () => {
    const { heal, watch, deployments } = await given("hotfix", [valuesOf(9)], { record: BY_HAND });
    const before = await versionsOf(management, deployments);
    for (const flags of [[], ["--cluster-selector=site"]])
      expect(stepsOf((await heal("--allow=redeploy", ...flags).finished).json)).toEqual([
        "redeploy c1 skipped",
      ]);
    using watcher = watch("bundle/web", "--downstream", "--allow=redeploy");
    await watcher.until({ message: "repair", outcome: "skipped" });
    expect(await versionsOf(management, deployments)).toEqual(before);
  });

  test.concurrent("the watcher redeploys a release that differs, and logs a cluster that it cannot read", async () => {
    const { watch, install } = await given("watched", ["", valuesOf(3), ""]);
    using watcher = watch("--downstream", "--allow=redeploy");
    await install(0, valuesOf(3));
    await watcher.until({ message: "repair", action: "redeploy", outcome: "healed" });
    await watcher.until({ message: "not checked", cluster: "watched/c3" });
    expect(watcher.log().filter(({ level, message }) => level === "error" && message !== "found")).toEqual(
      [],
    );
  });

  test.concurrent("a repair without --downstream leaves a note, until the release is verified", async () => {
    const { run, heal, watch, deployments } = await given("noted", [valuesOf(3)]);
    await makeStale(deployments[0]);
    {
      using watcher = watch();
      expect((await watcher.until({ message: "repair", outcome: "healed" })).caveat).toContain(
        "not verified",
      );
      const events = `/api/v1/namespaces/${deployments[0].metadata.namespace}/events`;
      expect(
        (await eventually(async () => (await management.call("GET", events)).items[0], "there is an Event"))
          .message,
      ).toContain("not verified");
    }
    const [blind, seeing] = [await run("--fail-on=warning"), await run("--downstream")];
    expect([blind.code, codesOf(blind.json), codesOf(seeing.json)]).toEqual([
      0,
      ["release-unverified web"],
      [],
    ]);
    expect(stepsOf((await heal().finished).json)).toEqual(["mark-verified c1 healed"]);
    expect((await run()).json.findings).toEqual([]);
  });

  test.concurrent("a repair beside an unharmed release needs no redeploy, and leaves no note", async () => {
    const { run, heal, deployments } = await given("unharmed", [valuesOf(3)]);
    await makeStale(deployments[0]);
    expect(stepsOf((await heal("--allow=redeploy").finished).json)).toEqual(["restore c1 healed"]);
    expect((await run()).json.findings).toEqual([]);
  });

  test.concurrent("wait ends on a release that differs, and waits out one in mid-upgrade", async () => {
    const { run } = await given("waited", [valuesOf(3), ""]);
    const differing = await run("wait", "bundle/web", "--downstream");
    expect([differing.code, differing.json.outcome]).toEqual([1, "failed"]);
    const pending = recordOf("web", valuesOf(3), {
      namespace: "waited-0",
      revision: 2,
      status: "pending-upgrade",
    });
    await load(edge, [pending]);
    const early = await run("wait", "cluster/c1", "--downstream", "--timeout=1s");
    expect([early.code, early.json.findings, early.json.heldBack[0].cause]).toEqual([
      1,
      [],
      "pending-upgrade",
    ]);
    await edge.call("PATCH", pathOf(pending), { metadata: { labels: { status: "deployed" } } });
    expect((await run("wait", "cluster/c1", "--downstream")).code).toBe(0);
  });
});
