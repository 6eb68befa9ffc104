import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { dirname } from "node:path";
import { commandsIn } from "../support/binary.ts";
import { follow } from "../support/cures.ts";
// Each command that we print and that writes is run as printed, and the next commit must then arrive.
import { cure, noteFollowed } from "../support/declared-cures.ts";
import { secretOf, stateOf } from "../support/fleet.ts";
import { load, pathOf } from "../support/objects.ts";
import { chartFiles, WORKSPACE } from "../support/real-fleet.ts";
import { RealGit } from "../support/real-git.ts";
import { causesIn, describeBesideRealFleet, stepsOf } from "../support/real-site.ts";
import { packed, unpacked } from "../support/releases.ts";
import { eventually } from "../support/wait.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 1);
/** Helm 4 is the one on PATH. */
const HELMS = [4, 3];

describeBesideRealFleet("printed commands", (site) => {
  const { fleet, management, edge, shell, on } = site;
  const diagnose = async (name: string) => (await site.user.run(...on(name), "--stuck-after=0s")).json;
  const heal = async (name: string, allow: string, ...flags: string[]) =>
    (await site.user.run("heal", ...on(name), `--allow=${allow}`, "--yes", ...flags)).json;
  const configMap = (name: string) => `/api/v1/namespaces/apps/configmaps/${name}`;
  const editByHand = (name: string) =>
    edge.call("PATCH", `${configMap(name)}?fieldManager=kubectl-edit`, {
      data: { values: '{"replicas":9}' },
    });
  const untilStatus = (name: string, holds) =>
    eventually(
      async () => holds((await stateOf(management, fleet.deployment(name))).status),
      `the agent has looked at ${name}`,
    );

  async function deploy(name: string, replicas = 1, commit = {}) {
    await fleet.commit(name, { values: { replicas }, ...commit });
    await fleet.untilDeployed(name, { replicas });
  }

  async function expectNextCommit(name: string) {
    await deploy(name, 5);
    await site.expectVerified(name);
  }

  /** For Helm 3, as the note says: without the flag that it lacks. */
  const runWithHelm = (version: number, command: string) =>
    version === 4 || !command.startsWith("helm ")
      ? shell(command.replace(/^kubectl fleetdoctor heal/, "$& --yes"))
      : shell(
          command.replace(" --server-side=false", "").replace("helm", `${dirname(process.env.HELM3)}/helm`),
        );

  /** Leaves the release as a `helm` that was killed does. */
  async function interrupt(name: string, status: string, revision: number) {
    const path = `/api/v1/namespaces/apps/secrets/sh.helm.release.v1.${name}.v1`;
    const first = await edge.call("GET", path);
    const body = unpacked(first);
    const labels = { ...first.metadata.labels, version: `${revision}`, status };
    const data = { release: packed({ ...body, version: revision, info: { ...body.info, status } }) };
    const metadata = { name: `sh.helm.release.v1.${name}.v${revision}`, namespace: "apps", labels };
    await (revision === 1
      ? edge.call("PATCH", path, { metadata, data })
      : load(edge, [{ ...first, metadata, data }]));
  }

  for (const helm of HELMS)
    describe.skipIf(helm === 3 && !process.env.HELM3)(`with Helm ${helm}`, () => {
      for (const [status, revision] of [
        ["pending-upgrade", 2],
        ["failed", 2],
        ["uninstalling", 1],
      ])
        cure(`a release that stays ${status}`, ["release-stuck"], async () => {
          const name = `${status}-${helm}`;
          await deploy(name);
          // An agent that is still at work on it would put it right.
          await Bun.sleep(3000);
          await interrupt(name, status, revision);
          const report = await diagnose(name);
          expect(causesIn(report)).toEqual([`release-stuck ${status}`]);
          for (const command of commandsIn(report.findings[0].next)) await runWithHelm(helm, command);
          noteFollowed(report.findings[0]);
          await site.expectVerified(name);
          await expectNextCommit(name);
        });

      cure("a release that was uninstalled with --keep-history", ["release-missing"], async () => {
        const name = `kept-${helm}`;
        await deploy(name);
        await Bun.sleep(3000);
        await runWithHelm(helm, `helm uninstall ${name} --keep-history -n apps --kube-context edge-1`);
        const report = await diagnose(name);
        expect(causesIn(report)).toEqual(["release-missing"]);
        for (const command of commandsIn(report.findings[0].next)) await runWithHelm(helm, command);
        noteFollowed(report.findings[0]);
        await expectNextCommit(name);
      });

      test(
        "an edited object is redeployed only where that cannot conflict",
        async () => {
          for (let round = 0; round < ROUNDS; round++) {
            const name = `edited-${helm}-${round}`;
            await deploy(name);
            await editByHand(name);
            await untilStatus(name, ({ modifiedStatus }) => modifiedStatus);
            const report = (
              await site.user.run("heal", `bundle/${name}`, "--allow=redeploy", "--yes", "-ojson")
            ).json;
            expect(stepsOf(report)).toEqual([site.hasHelm4 ? "redeploy skipped" : "redeploy healed"]);
            for (const command of commandsIn(report.repairs[0].instead ?? []))
              await runWithHelm(helm, command);
            expect(await fleet.deployedValues(name)).toEqual({ replicas: 1 });
            await expectNextCommit(name);
          }
        },
        ROUNDS * 120_000,
      );
    });

  test.if(site.hasHelm4)(
    "a redeploy that meets a hidden edit has failed, and its way out ends the loop",
    async () => {
      const ignored = {
        apiVersion: "v1",
        kind: "ConfigMap",
        namespace: "apps",
        name: "hidden",
        jsonPointers: ["/data"],
      };
      await deploy("hidden", 1, { fleetYaml: { diff: { comparePatches: [ignored] } } });
      await editByHand("hidden");
      // The release must differ, or there is nothing to redeploy.
      const path = "/api/v1/namespaces/apps/secrets/sh.helm.release.v1.hidden.v1";
      await edge.call("PATCH", path, {
        data: { release: packed({ ...unpacked(await edge.call("GET", path)), config: {} }) },
      });
      const report = await heal("hidden", "redeploy");
      expect(report.repairs).toMatchObject([
        { outcome: "failed", reason: expect.stringContaining("kubectl-edit") },
      ]);
      for (const command of commandsIn(report.repairs[0].instead)) await shell(command);
      await expectNextCommit("hidden");
    },
  );

  test(
    "a redeploy is refused while its dependency is Modified, and works afterwards",
    async () => {
      await deploy("database");
      await deploy("dependent", 1, { fleetYaml: { dependsOn: [{ name: "database" }] } });
      const redeploy = async () =>
        (await site.user.run("heal", "bundle/dependent", "--allow=redeploy", "--yes", "-ojson")).json;
      for (let round = 0; round < ROUNDS; round++) {
        await fleet.deleteByHand(configMap("database"));
        await untilStatus("database", ({ modifiedStatus }) => modifiedStatus);
        expect((await redeploy()).repairs).toMatchObject([
          { outcome: "skipped", reason: expect.stringContaining("its dependency database is") },
        ]);
        expect(
          (await stateOf(management, fleet.deployment("dependent"))).status.appliedDeploymentID,
        ).toBeString();
        await site.user.run("heal", "bundle/database", "--allow=redeploy", "--yes");
        await fleet.untilReady("database");
        expect(stepsOf(await redeploy())).toEqual(["redeploy healed"]);
      }
    },
    ROUNDS * 120_000,
  );

  cure("a deployment that its Bundle left behind is deleted", ["rollout-stalled/bundle-gone"], async () => {
    await deploy("left");
    await fleet.stopController();
    await management.call("PATCH", pathOf(fleet.bundle("left")), { metadata: { finalizers: null } });
    await management.call("DELETE", pathOf(fleet.bundle("left")));
    await fleet.startController();
    const report = (await site.user.run("bd/left", "--stuck-after=0s", "-ojson")).json;
    expect(causesIn(report)).toEqual(["rollout-stalled bundle-gone"]);
    await follow(site.user, report.findings[0]);
    await expectNextCommit("left");
  });

  describe("of a GitRepo", () => {
    const git = new RealGit(fleet);
    beforeAll(() => git.start());
    afterAll(() => git.stop());

    test("a pause is ended on the GitRepo, and stays ended", async () => {
      const values = { id: `\${ uuidv4 | len }` };
      await git.push("held", chartFiles("held-app", { helm: { values } }, "app/"));
      await git.create("held", { paths: ["app"] });
      await fleet.untilDeployed("held-app", { id: 36 });
      await management.call("PATCH", pathOf(git.repo("held")), { spec: { paused: true } });
      await eventually(
        async () => (await stateOf(management, fleet.deployment("held-app"))).spec.paused,
        "it is paused",
      );
      await Bun.sleep(3000);
      await management.call("DELETE", pathOf(secretOf(fleet.deployment("held-app"))));

      const healAll = async () => (await site.user.run("heal", "gitrepo/held", "--yes", "-ojson")).json;
      const unpause = commandsIn((await healAll()).repairs[0].instead).at(-1);
      expect(unpause).toStartWith("kubectl patch gitrepo.fleet.cattle.io/held");
      await shell(unpause);
      await eventually(
        async () => !(await management.call("GET", pathOf(fleet.bundle("held-app")))).spec.paused,
        "it is unpaused",
      );
      expect(stepsOf(await healAll())).toContain("regenerate healed");
      await git.push("held", chartFiles("held-app", { helm: { values: { replicas: 5 } } }, "app/"));
      await fleet.untilDeployed("held-app", { replicas: 5 });
    });

    test(
      "a forced sync needs consent to the uninstall that it sets off on another Bundle",
      async () => {
        for (let round = 0; round < ROUNDS; round++) {
          const repo = `shop${round}`;
          const [api, db] = [`${repo}-api`, `${repo}-db`];
          const helm = { values: { site: `\${ .ClusterName }` } };
          const [one, both] = [["edge-1"], ["edge-1", "edge-2"]].map((names) =>
            names.map((clusterName) => ({ name: clusterName, clusterName })),
          );
          await git.push(repo, {
            ...chartFiles(api, { helm }, "api/"),
            ...chartFiles(db, { helm, overrideTargets: both }, "db/"),
          });
          await git.create(repo, { paths: ["api", "db"] });
          const onSecond = async () =>
            (await management.send("GET", pathOf(fleet.deployment(db, "edge-2")))).ok;
          await fleet.untilDeployed(api, { site: "edge-1" });
          await eventually(async () => (await onSecond()) && fleet.deployedValues(db), "db is deployed");
          // The edit starts one more Job, which must be over before the Secrets go.
          await management.call("PATCH", pathOf(git.repo(repo)), { spec: { pollingInterval: "1h" } });
          await Bun.sleep(6000);
          for (const name of [api, db]) await management.call("DELETE", pathOf(secretOf(fleet.bundle(name))));
          // As if `fleet apply` had stopped after writing the Bundle of a commit that drops edge-2.
          await git.push(repo, chartFiles(db, { helm, overrideTargets: one }, "db/"));
          await management.call("PATCH", pathOf(fleet.bundle(db)), {
            spec: { targets: one, targetRestrictions: one },
          });

          const sync = async (allow: string) =>
            (await site.user.run("heal", `bundle/${api}`, `--allow=${allow}`, "--yes", "-ojson")).json;
          expect([stepsOf(await sync("force-sync")), await onSecond()]).toEqual([
            ["force-sync skipped"],
            true,
          ]);
          const allowed = await sync("force-sync,uninstall");
          expect([stepsOf(allowed), allowed.repairs[0].effects]).toEqual([
            ["force-sync healed"],
            expect.arrayContaining([expect.stringContaining(`uninstalls ${db} from 1 cluster`)]),
          ]);
          await eventually(async () => !(await onSecond()), "Fleet has done as the plan said");
          await git.push(repo, chartFiles(api, { helm: { values: { replicas: 5 } } }, "api/"));
          await management.call("PATCH", pathOf(git.repo(repo)), { spec: { pollingInterval: "1s" } });
          await fleet.untilDeployed(api, { replicas: 5 });
        }
      },
      ROUNDS * 120_000,
    );
  });

  test("what manifests prints is applied by kubectl", async () => {
    for (const flags of [
      "--role heal --system fleet --image x",
      `--role heal --workspace ${WORKSPACE} --image x`,
    ])
      expect(await shell(`kubectl fleetdoctor manifests ${flags} | kubectl apply -f -`)).toContain(
        "deployment.apps/",
      );
    expect(
      await shell("kubectl fleetdoctor manifests --role downstream | kubectl --context edge-1 apply -f -"),
    ).toContain("created");
    await expectNextCommit("after-manifests");
  });
});
