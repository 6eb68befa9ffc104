// Fleet's real controller on one API server, and its real agent on a second. Needs Helm 4 on PATH.
import { beforeAll, expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseYaml } from "#encoding/yaml.ts";
import { commandsIn, type operator, scratchFolder } from "../support/binary.ts";
import { follow } from "../support/cures.ts";
import { cure, noteFollowed } from "../support/declared-cures.ts";
import { dataFor, secretOf, sha256, stateOf } from "../support/fleet.ts";
import { load, pathOf } from "../support/objects.ts";
import { ENV } from "../support/real-fleet.ts";
import { causesIn, describeBesideRealFleet, stepsOf } from "../support/real-site.ts";
import { eventually } from "../support/wait.ts";

const APPLIES = Number(process.env.APPLIES ?? 100);
const REDEPLOYS = Number(process.env.REDEPLOYS ?? 30);

const configMap = (name: string, data = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "apps" },
  data,
});

/** The chart that `RealFleet.commit` makes, in a folder. */
function chartFolder(name: string) {
  const folder = scratchFolder();
  mkdirSync(join(folder, "templates"));
  writeFileSync(join(folder, "Chart.yaml"), `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`);
  const template = `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  values: {{ toJson .Values | quote }}\n`;
  writeFileSync(join(folder, "templates/cm.yaml"), template);
  return folder;
}

describeBesideRealFleet("releases", (site) => {
  const { fleet, management, edge, release, shell, on } = site;
  const values = { password: "made-up-hunter2", replicas: 3 };
  let user: ReturnType<typeof operator>;

  const helm = (words: string) => shell(`helm ${words} -n apps --kube-context edge-1`);

  async function deploy(name: string, commit = {}, running: object = commit.values ?? values) {
    await fleet.commit(name, { values, ...commit });
    await fleet.untilDeployed(name, running);
  }

  /** Runs the finding's own heal, for its report. */
  function runPrinted(finding, only: RegExp) {
    const command = commandsIn(finding.next).find((one) => only.test(one));
    noteFollowed(finding);
    return user.run(...command.split(" ").slice(2), "--yes", "-ojson");
  }

  async function expectCured(name: string, fault: string, running: object = values) {
    const report = (await user.run(...on(name))).json;
    expect(causesIn(report)).toEqual([fault]);
    const { code, json } = await runPrinted(report.findings[0], /--allow redeploy/);
    expect([code, stepsOf(json), await fleet.deployedValues(name)]).toEqual([
      0,
      ["redeploy healed"],
      running,
    ]);
    await site.expectVerified(name);
  }

  beforeAll(() => {
    user = site.user;
  });

  test("plain manifests, kustomize and an agent's own Bundle are verified", async () => {
    await fleet.commit("raw", { files: { "cm.yaml": JSON.stringify(configMap("raw")) } });
    const files = {
      "cm.yaml": JSON.stringify(configMap("overlaid")),
      "kustomization.yaml": "resources: [cm.yaml]\n",
    };
    await fleet.commit("overlaid", { files });
    // As manageagent makes it: one manifest, no labels, and a target by name.
    const resources = [{ name: "agent.yaml", content: JSON.stringify(configMap("agent")) }];
    const spec = {
      defaultNamespace: "cattle-fleet-system",
      helm: { takeOwnership: true },
      resources,
      targets: [{ clusterName: "edge-1" }],
    };
    await load(management, [{ ...fleet.bundle("fleet-agent-edge-1"), spec }]);
    for (const name of ["raw", "overlaid", "fleet-agent-edge-1"]) await site.expectVerified(name);
  });

  test("a HelmOp is verified", async () => {
    const folder = scratchFolder();
    await shell(`helm package ${chartFolder("op")} -d ${folder}`);
    using repository = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch: ({ url }) => new Response(Bun.file(join(folder, new URL(url).pathname))),
    });
    await shell(`helm repo index ${folder} --url ${repository.url}`);
    management.spawn("helmops", [fleet.program("fleetcontroller"), "helmops", "--disable-metrics"], ENV);
    const helmOptions = { repo: repository.url.origin, chart: "op", version: "1.0.0", values };
    const spec = { defaultNamespace: "apps", helm: helmOptions, targets: [{ clusterName: "edge-1" }] };
    await load(management, [{ ...fleet.bundle("op"), kind: "HelmOp", spec }]);
    await fleet.untilDeployed("op", values);
    await site.expectVerified("op");
  });

  test(`${APPLIES} healthy applies stay quiet, for diagnose and for the watcher`, async () => {
    await deploy("busy");
    const watcher = user.start("heal", "--watch", "--dry-run", "bundle/busy", "--downstream");
    let isApplying = true;
    const applying = (async () => {
      for (let replicas = 4; replicas < APPLIES + 4; replicas++) {
        await fleet.commit("busy", { values: { replicas } });
        await Bun.sleep((replicas % 5) * 200);
      }
    })().finally(() => {
      isApplying = false;
    });
    const seen = [];
    while (isApplying) seen.push(await user.run(...on("busy")));
    await applying;
    watcher.child.kill();
    console.log(`${release}: ${seen.length} runs of diagnose during the applies`);
    expect(
      seen.filter(({ code, json }) => code !== 0 || json.findings.length > 0).map(({ stdout }) => stdout),
    ).toEqual([]);
    expect((await watcher.finished).stderr).not.toMatch(/ found |ERROR/);
    await site.expectVerified("busy");
  }, 900_000);

  cure(
    `defaults-running is cured ${REDEPLOYS} times in a row`,
    ["release-values-differ/no-values"],
    async () => {
      await deploy("defaults");
      for (let run = 0; run < REDEPLOYS; run++) {
        await fleet.installDefaults("defaults");
        // Every second time the values are restored first, as by a heal that could not see the release.
        if (run % 2 === 0) {
          await user.run("heal", "bundle/defaults", "--yes");
          await expectCured("defaults", "release-values-differ no-values");
          continue;
        }
        const { code, json } = await user.run(
          "heal",
          "--downstream",
          "-l",
          "fleet.cattle.io/repo-name=defaults",
          "--allow=redeploy",
          "--yes",
          "-ojson",
        );
        expect({
          run,
          code,
          last: stepsOf(json).at(-1),
          running: await fleet.deployedValues("defaults"),
        }).toEqual({ run, code: 0, last: "redeploy healed", running: values });
      }
    },
    { limitMs: REDEPLOYS * 60_000 },
  );

  cure("old-values-running", ["release-values-differ/other-values"], async () => {
    await deploy("old");
    const deployment = fleet.deployment("old");
    const old = JSON.stringify({ replicas: 1 });
    await management.call("PATCH", pathOf(secretOf(deployment)), { data: dataFor(old) });
    await management.call("PATCH", pathOf(deployment), { spec: { valuesHash: sha256(old + old) } });
    await eventually(async () => {
      await fleet.reinstall("old");
      return (await fleet.deployedValues("old")).replicas === 1;
    }, "the old values run");
    await user.run("heal", "bundle/old", "--yes");
    await expectCured("old", "release-values-differ other-values");
  });

  cure("values-from-changed", ["release-values-differ/values-from-changed"], async () => {
    const source = configMap("site", { "values.yaml": "port: 010\nflag: yes\n" });
    await load(edge, [source]);
    const fleetYaml = { helm: { valuesFrom: [{ configMapKeyRef: { name: "site" } }] } };
    await deploy("sourced", { fleetYaml }, { ...values, port: 8, flag: true });
    await site.expectVerified("sourced");
    await edge.call("PATCH", pathOf(source), { data: { "values.yaml": "port: 2\n---\nport: 3\n" } });
    await expectCured("sourced", "release-values-differ values-from-changed", { ...values, port: 2 });
  });

  cure("upgraded-by-hand", ["release-values-differ/changed-outside-fleet"], async () => {
    await deploy("upgraded");
    await helm(`upgrade upgraded ${chartFolder("upgraded")} --set replicas=9 --server-side=false`);
    await expectCured("upgraded", "release-values-differ changed-outside-fleet");
  });

  cure("rolled-back-by-hand", ["release-values-differ/changed-outside-fleet"], async () => {
    await deploy("rolled", { values: { replicas: 1 } });
    await deploy("rolled");
    await helm("rollback rolled 1 --server-side=false");
    await expectCured("rolled", "release-values-differ changed-outside-fleet");
  });

  test("a server-side apply by hand is cured, by its way out where the agent would conflict", async () => {
    await deploy("forced");
    await helm(
      `upgrade forced ${chartFolder("forced")} --set replicas=9 --server-side=true --force-conflicts`,
    );
    const { json } = await user.run("heal", ...on("forced"), "--allow=redeploy", "--yes");
    const { hasHelm4 } = site;
    expect(stepsOf(json)).toEqual([hasHelm4 ? "redeploy skipped" : "redeploy healed"]);
    if (hasHelm4) await shell(commandsIn(json.findings[0].next)[0]);
    expect(await fleet.deployedValues("forced")).toEqual(values);
    await deploy("forced", { values: { replicas: 5 } });
    await site.expectVerified("forced");
  });

  test("a release that was uninstalled by hand comes back by itself", async () => {
    await deploy("uninstalled");
    await fleet.untilWatching();
    await helm("uninstall uninstalled");
    await fleet.untilDeployed("uninstalled", values);
    await site.expectVerified("uninstalled");
  });

  cure("a release whose records were deleted is installed again", ["release-missing"], async () => {
    await deploy("removed");
    // The agent looks at the release once more, 5 s after its watch has begun.
    await Bun.sleep(15_000);
    await fleet.deleteRecords("removed");
    await expectCured("removed", "release-missing");
  });

  cure(
    "values-removed is not redeployed, and its way out works",
    ["release-values-differ/values-removed"],
    async () => {
      await deploy("emptied");
      await fleet.commit("emptied", { values: {} });
      await eventually(async () => (await fleet.releaseRecords("emptied")).length > 1, "it is upgraded");
      await fleet.untilReady("emptied");
      const { json } = await user.run("heal", ...on("emptied"), "--allow=redeploy", "--yes");
      expect([causesIn(json), stepsOf(json)]).toEqual([
        ["release-values-differ values-removed"],
        ["redeploy skipped"],
      ]);
      await follow(user, json.findings[0], { commit: ({ yaml }) => deploy("emptied", parseYaml(yaml).helm) });
      await site.expectVerified("emptied");
    },
  );

  test("a lost Secret comes back from the release, which stays as it is", async () => {
    const random = { values: { id: `\${ uuidv4 | len }` } };
    await deploy("lost", random, { id: 36 });
    await Bun.sleep(3000);
    await management.call("DELETE", pathOf(secretOf(fleet.deployment("lost"))));
    const { code, json } = await user.run("heal", ...on("lost"), "--allow=redeploy", "--yes");
    expect([code, json.repairs]).toMatchObject([
      0,
      [{ action: "restore", source: "release", outcome: "healed" }],
    ]);
    expect([
      (await stateOf(management, fleet.deployment("lost"))).live,
      await fleet.releaseRecords("lost"),
    ]).toEqual(['{"id":36}', ["sh.helm.release.v1.lost.v1"]]);
  });

  cure(
    "clearing the note of an earlier repair changes nothing else",
    ["release-unverified"],
    async () => {
      await deploy("noted");
      for (let run = 0; run < REDEPLOYS / 3; run++) {
        await fleet.loseValues("noted");
        await user.run("heal", "bundle/noted", "--yes");
        await eventually(
          async () => (await stateOf(management, fleet.deployment("noted"))).staged,
          "Fleet has staged them",
        );
        const [note] = (await user.run("bundle/noted", "-ojson")).json.findings;
        const { code, json } = await runPrinted(note, /--downstream/);
        expect({ run, code, steps: stepsOf(json) }).toEqual({
          run,
          code: 0,
          steps: ["mark-verified healed"],
        });
        expect((await user.run("bundle/noted", "-ojson")).json.findings).toEqual([]);
      }
      expect(await fleet.releaseRecords("noted")).toHaveLength(1);
    },
    { limitMs: REDEPLOYS * 20_000 },
  );
});
