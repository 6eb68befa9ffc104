import { beforeAll, expect, test } from "bun:test";
import { operator, run } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { corrupt, dataFor, secretOf, sha256, specFor, stateOf, valuesOf } from "../support/fleet.ts";
import { pathOf } from "../support/objects.ts";
import { forEachFleetRelease, RealFleet, WORKSPACE } from "../support/real-fleet.ts";
import { eventually } from "../support/wait.ts";

const plain = (replicas: number) => ({
  written: JSON.parse(valuesOf(replicas)),
  deployed: JSON.parse(valuesOf(replicas)),
});
const beyondUs = (replicas: number) => ({
  written: { replicas, id: `\${ if now }x\${ .ClusterName | sha256sum | trunc 8 }\${ end }` },
  deployed: { replicas, id: `x${sha256("edge-1").slice(0, 8)}` },
});

forEachFleetRelease((release) => {
  describeOnCluster(`beside the real Fleet ${release}`, (cluster) => {
    const fleet = new RealFleet(cluster, release);
    const user = operator(cluster.kubeconfig);
    const patch = (object, body) => cluster.call("PATCH", pathOf(object), body);
    const deleteSecret = (deployment) => cluster.call("DELETE", pathOf(secretOf(deployment)));
    beforeAll(() => fleet.start(), 120_000);

    /** The first of Fleet's two writes landed, and the second did not. */
    async function tear(deployment) {
      const [id] = (await stateOf(cluster, deployment)).spec.deploymentID.split(":");
      const { deploymentID, valuesHash } = specFor(valuesOf(5));
      const newId = deploymentID.replace(/^.*:/, `${id}:`);
      const writesSecretFirst = Bun.semver.order(release, "0.14.0") > 0;
      if (writesSecretFirst) await patch(secretOf(deployment), { data: dataFor(valuesOf(5)) });
      else await patch(deployment, { spec: { deploymentID: newId, stagedDeploymentID: newId, valuesHash } });
    }

    const FAULTS = [
      { name: "corrupted", damage: (deployment) => corrupt(cluster, deployment) },
      {
        name: "corrupted-new-commit",
        damage: (deployment) => corrupt(cluster, deployment),
        isCommitted: true,
      },
      { name: "hash-cleared", damage: (deployment) => patch(deployment, { spec: { valuesHash: null } }) },
      { name: "deleted", damage: deleteSecret },
      { name: "deleted-new-commit", damage: deleteSecret, isCommitted: true },
      { name: "deleted-templated", damage: deleteSecret, values: beyondUs, action: "regenerate" },
      { name: "deleted-templated-new-commit", damage: deleteSecret, values: beyondUs, isCommitted: true },
      { name: "torn", damage: tear, isCommitted: true },
    ];

    test.concurrent.each(FAULTS)(
      "heal --yes cures $name",
      async ({ name, damage, isCommitted, action, values = plain }) => {
        await fleet.commit(name, { values: values(3).written });
        await fleet.untilDeployed(name, values(3).deployed);
        const records = await fleet.releaseRecords(name);
        await damage(fleet.deployment(name));
        if (isCommitted) await fleet.commit(name, { values: values(5).written });
        else await fleet.touch(fleet.bundle(name));
        const wanted = values(isCommitted ? 5 : 3).deployed;

        const healed = await user.run("heal", `bundle/${name}`, "-n", WORKSPACE, "--yes", "-o", "json");
        console.log(
          release,
          name,
          healed.json.repairs.map((repair) => `${repair.code}: ${repair.action} ${repair.outcome}`),
        );
        expect(healed.json.findings.filter(({ code }) => code !== "release-unverified")).toEqual([]);
        expect(healed.code).toBe(0);
        if (action) expect(healed.json.repairs[0]).toMatchObject({ action, outcome: "healed" });
        await fleet.untilDeployed(name, wanted);
        expect(await stateOf(cluster, fleet.deployment(name))).toMatchObject({ isSound: true });
        if (!isCommitted) expect(await fleet.releaseRecords(name)).toEqual(records);

        await fleet.reinstall(name);
        await fleet.untilDeployed(name, wanted);
        await fleet.commit(name, { values: values(7).written });
        await fleet.untilDeployed(name, values(7).deployed);
      },
    );

    test("a regenerate that gives the agent nothing to report still leaves the Bundle Ready", async () => {
      await fleet.commit("quiet", { values: beyondUs(3).written });
      await fleet.untilDeployed("quiet", beyondUs(3).deployed);
      for (let round = 0; round < 5; round++) {
        await deleteSecret(fleet.deployment("quiet"));
        await fleet.touch(fleet.bundle("quiet"));
        const { code, stdout } = await user.run("heal", "bundle/quiet", "--yes");
        expect(code, stdout).toBe(0);
        await fleet.untilReady("quiet");
      }
    });

    test("our rendering gives Fleet's bytes", async () => {
      const values = {
        site: `\${ .ClusterLabels.site | upper }`,
        old: "global.fleet.clusterLabels.site",
        db: {
          url: `postgres://\${ .ClusterValues.db.host }:\${ .ClusterValues.db.port }`,
          port: `\${ .ClusterValues.db.port }`,
          size: "s",
        },
        quoted: `\${ index .ClusterValues "db" "port" | quote }`,
        flag: `\${ .ClusterValues.flag }`,
        tier: `\${ get .ClusterLabels "tier" | default "BRONZE" | lower }`,
      };
      const targetCustomizations = [
        { name: "big", clusterName: "edge-1", helm: { values: { db: { size: "xl" } } } },
      ];
      await fleet.commit("rendered", {
        values,
        fleetYaml: { targetCustomizations, helm: { templateValues: { zone: `name: \${ .ClusterName }` } } },
      });
      await fleet.untilReady("rendered");
      const { live } = await stateOf(cluster, fleet.deployment("rendered"));
      await deleteSecret(fleet.deployment("rendered"));
      const { json } = await user.run("heal", "bundle/rendered", "--yes", "-o", "json");
      expect(json.repairs).toMatchObject([{ action: "restore", source: "bundle", outcome: "healed" }]);
      expect((await stateOf(cluster, fleet.deployment("rendered"))).live).toBe(live);
    });

    test("--allow redeploy replaces defaults that were already deployed", async () => {
      await fleet.commit("defaults", { values: plain(3).written });
      await fleet.untilDeployed("defaults", plain(3).deployed);
      await fleet.installDefaults("defaults");
      expect((await user.run("heal", "bundle/defaults", "--yes")).stdout).toContain("--allow redeploy");
      expect(await fleet.deployedValues("defaults")).toEqual({});
      expect((await user.run("heal", "bundle/defaults", "--yes", "--allow", "redeploy")).code).toBe(0);
      await fleet.untilDeployed("defaults", plain(3).deployed);
    });

    test.each([
      ["plain", []],
      ["compressed", ["--compress"]],
    ])("preflight foretells the overwrites of a %s rename", async (kind, flags) => {
      const name = `moved-${kind}`;
      const at = (folder: string) => ({
        [`${folder}/fleet.yaml`]: "defaultNamespace: apps\nhelm: {takeOwnership: true}\n",
        [`${folder}/cm.yaml`]: `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`,
      });
      const foretell = async () => {
        const stdin = await fleet.commit(name, { files: at("new"), flags: [...flags, "-o", "-"] });
        return (await run(["preflight", "-f", "-", "-o", "json"], { env: user.env, stdin })).json;
      };
      await fleet.commit(name, { files: at("old"), flags });
      await fleet.untilReady(`${name}-old`);
      const {
        bundles: [foretold],
        deleted,
      } = await foretell();
      await fleet.commit(name, { files: at("new"), flags });
      const { overwrites = [] } = (await cluster.call("GET", pathOf(fleet.bundle(`${name}-new`)))).spec;
      console.log(release, kind, overwrites);
      expect([foretold.overwrites, deleted]).toEqual([overwrites, [`${name}-old`]]);
      expect(foretold.overlaps).toHaveLength(1 - overwrites.length);
      expect((await foretell()).bundles).toMatchObject([{ verdict: "unchanged" }]);
    });

    test("a nudge brings labels back in line", async () => {
      await fleet.commit("labelled", { values: plain(3).written });
      await fleet.untilDeployed("labelled", plain(3).deployed);
      await Bun.sleep(3000);
      await patch(fleet.deployment("labelled"), { metadata: { labels: { tier: "old" } } });
      const { json } = await user.run("heal", "bundle/labelled", "--stuck-after=0s", "--yes", "-o", "json");
      expect(json).toMatchObject({
        repairs: [{ code: "labels-out-of-sync", action: "nudge", outcome: "healed" }],
        findings: [],
      });
    });

    test("a Bundle's deleted values Secret is restored, and the next commit arrives", async () => {
      await fleet.commit("unvalued", { values: plain(3).written });
      await fleet.untilDeployed("unvalued", plain(3).deployed);
      await deleteSecret(fleet.bundle("unvalued"));
      const { json } = await user.run("heal", "bundle/unvalued", "--yes", "-o", "json");
      expect(json).toMatchObject({
        repairs: [{ code: "bundle-values-missing", outcome: "healed" }],
        findings: [],
      });
      await fleet.commit("unvalued", { values: plain(5).written });
      await fleet.untilDeployed("unvalued", plain(5).deployed);
    });

    test("watch mode ends with the right live values, whatever Fleet does meanwhile", async () => {
      const deployment = fleet.deployment("raced");
      await fleet.commit("raced", { values: beyondUs(3).written });
      await fleet.untilDeployed("raced", beyondUs(3).deployed);
      const { live } = await stateOf(cluster, deployment);
      const watcher = user.start("heal", "--watch", "--yes");
      try {
        await eventually(() => /synced\s+system=fleet/.test(watcher.output.stderr), "the watcher has synced");
        // Each delay lets Fleet's self-heal, where it has one, meet another step of our repair.
        for (const delayMs of [0, 2200]) {
          await corrupt(cluster, deployment);
          await Bun.sleep(delayMs);
          await fleet.touch(fleet.bundle("raced"));
          await Bun.sleep(12_000);
          await eventually(
            async () => (await stateOf(cluster, deployment)).live === live,
            "the values are back",
          );
        }
        await fleet.reinstall("raced");
        await fleet.untilDeployed("raced", beyondUs(3).deployed);
        expect(await stateOf(cluster, deployment)).toMatchObject({ live, isSound: true });
      } finally {
        watcher.child.kill();
        console.log((await watcher.finished).stderr);
      }
    });
  });
});
