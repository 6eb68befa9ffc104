// The cures that pass close to data. Each is followed as printed, and every volume claim must then be the same object.

import { expect } from "bun:test";
import { commandsIn } from "../support/binary.ts";
import { findingNamed, untilSound } from "../support/cures.ts";
import { cure } from "../support/declared-cures.ts";
import { finishJob } from "../support/jobs.ts";
import { ensureNamespace, load, pathOf } from "../support/objects.ts";
import { chartFiles } from "../support/real-fleet.ts";
import { inApps, manifest, podTemplate, withRepos } from "../support/real-repos.ts";
import { describeBesideRealFleet } from "../support/real-site.ts";
import { packed, unpacked } from "../support/releases.ts";
import { eventually } from "../support/wait.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 1);

const claim = (name: string, { storage = "2Gi", mode = "ReadWriteOnce", annotations = {} } = {}) =>
  manifest("v1", "PersistentVolumeClaim", name, {
    metadata: { name, annotations },
    spec: { accessModes: [mode], volumeName: name, resources: { requests: { storage } } },
  });
const job = (name: string, image: string) =>
  manifest("batch/v1", "Job", name, { spec: { template: podTemplate(name, image, "Never") } });

describeBesideRealFleet("cures that keep data", (site) => {
  const { fleet, management, edge } = site;
  const { git, repoOf } = withRepos(site);

  /** Binds the claim as a provisioner would. The result checks that it has not been deleted since. */
  async function bind(name: string) {
    const path = inApps(`persistentvolumeclaims/${name}`);
    const status = { phase: "Bound", capacity: { storage: "2Gi" } };
    const { metadata } = await eventually(
      () => edge.call("PATCH", `${path}/status`, { status }),
      `${name} exists`,
    );
    return async () => {
      const { uid, deletionTimestamp } = (await edge.call("GET", path)).metadata;
      expect({ uid, deletionTimestamp }).toEqual({ uid: metadata.uid, deletionTimestamp: undefined });
    };
  }

  const finishing = (name: string, image: string) =>
    eventually(async () => {
      const found = await edge.call("GET", `/apis/batch/v1/namespaces/apps/jobs/${name}`);
      if (found.spec.template.spec.containers[0].image !== image) return false;
      await finishJob(edge, found);
      return true;
    }, `Job ${name} runs ${image}`);

  const inRounds = (body: (round: number) => Promise<unknown>) => async () => {
    for (let round = 0; round < ROUNDS; round++) await body(round);
  };

  cure(
    "a changed Job beside a smaller claim is reverted, and then the Job alone is deleted",
    ["rollout-stalled/helm-error:immutable"],
    inRounds(async (round) => {
      const name = `migrate${round}`;
      const repo = await repoOf(name).create({ templates: { claim: claim(name), job: job(name, "v1") } });
      const expectKept = await bind(name);
      await finishing(name, "v1");
      await untilSound(site.user, repo.target);
      await git.push(name, {
        "app/chart/templates/claim.yaml": claim(name, { storage: "1Gi" }),
        "app/chart/templates/job.yaml": job(name, "v2"),
      });
      const both = await repo.failingOn("immutable");
      expect(both.message).toMatch(new RegExp(`PersistentVolumeClaim (apps/)?${name}.*Job (apps/)?${name}`));
      expect(commandsIn(both.next).filter((command) => command.includes(" delete "))).toEqual([
        `kubectl delete job.batch/${name} -n apps --context edge-1`,
      ]);
      await repo.follow(both, { only: /^git/ });
      await untilSound(site.user, repo.target);
      await repo.template("job", job(name, "v3"));
      await repo.follow(await repo.failingOn("immutable"), { only: / delete / });
      await finishing(name, "v3");
      await untilSound(site.user, repo.target);
      await expectKept();
      await repo.expectCured();
    }),
  );

  cure(
    "an immutable object in another namespace is deleted there, and its namesake stays",
    ["rollout-stalled/helm-error:immutable"],
    async () => {
      const frozen = (mode: string) =>
        manifest("v1", "ConfigMap", "twin", {
          metadata: { name: "twin", namespace: "data" },
          immutable: true,
          data: { mode },
        });
      await ensureNamespace(edge, "data");
      const { metadata } = await edge.call("POST", inApps("configmaps"), { metadata: { name: "twin" } });
      const repo = await repoOf("twins").deploy({ templates: { frozen: frozen("a") } });
      await repo.template("frozen", frozen("b"));
      await repo.follow(await repo.failingOn("immutable"), { only: / delete / });
      await repo.expectCured();
      expect((await edge.call("GET", inApps("configmaps/twin"))).metadata.uid).toBe(metadata.uid);
    },
  );

  // The agent rolls a lock back by itself, so it is stopped, and the test writes the pending revision and the error.
  cure(
    "a lock after a final error is rolled back, and nothing is uninstalled",
    ["rollout-stalled/helm-lock:lock"],
    inRounds(async (round) => {
      const name = `locked${round}`;
      const repo = await repoOf(name).create({ templates: { claim: claim(name) } });
      const expectKept = await bind(name);
      await untilSound(site.user, repo.target);
      await repo.template("claim", claim(name, { mode: "ReadWriteMany" }));
      const final = await repo.failingOn("immutable");
      expect(commandsIn(final.next).join()).not.toContain("delete");
      const path = pathOf(fleet.deployment(repo.bundle));
      expect((await management.call("GET", path)).status.release).toBeUndefined();
      fleet.agent.kill("SIGSTOP");
      try {
        await repo.follow(final, { only: /^git/ });
        const { status } = await eventually(async () => {
          const deployment = await management.call("GET", path);
          return deployment.spec.deploymentID !== deployment.status.appliedDeploymentID && deployment;
        }, "the revert has arrived");
        const records = await Promise.all(
          (await fleet.releaseRecords(repo.bundle)).map((one) => edge.call("GET", inApps(`secrets/${one}`))),
        );
        const deployed = records.find(({ metadata }) => metadata.labels.status === "deployed");
        const body = unpacked(deployed);
        const [version, pending] = [
          Math.max(...records.map(({ metadata }) => metadata.labels.version)) + 1,
          "pending-upgrade",
        ];
        const labels = { ...deployed.metadata.labels, version: `${version}`, status: pending };
        await load(edge, [
          {
            ...deployed,
            metadata: { name: `sh.helm.release.v1.${repo.bundle}.v${version}`, namespace: "apps", labels },
            data: { release: packed({ ...body, version, info: { ...body.info, status: pending } }) },
          },
        ]);
        const lock = {
          status: "False",
          message: "another operation (install/upgrade/rollback) is in progress",
        };
        const conditions = status.conditions.map((one) =>
          one.type === "Deployed" ? { ...one, ...lock } : one,
        );
        await management.call("PATCH", `${path}/status`, { status: { conditions } });
        const finding = await repo.find("rollout-stalled/helm-lock");
        expect(JSON.stringify(finding.next)).not.toContain("uninstall");
        await repo.follow(finding, { fill: { REVISION: deployed.metadata.labels.version } });
      } finally {
        fleet.agent.kill("SIGCONT");
      }
      await untilSound(site.user, repo.target);
      await expectKept();
      await repo.expectCured();
    }),
  );

  /** The Bundle `old` holds a claim, and the Bundle `new` of the same GitRepo is refused for it. */
  async function overlapping(name: string) {
    const [giver, taker] = [repoOf(name, "old"), repoOf(name, "new")];
    await giver.create({ templates: { claim: claim(name) }, spec: { paths: ["*"] } });
    const expectKept = await bind(name);
    await untilSound(site.user, giver.target);
    await git.push(name, {
      ...chartFiles(taker.bundle, { helm: { values: { replicas: 1 } } }, "new/"),
      "new/chart/templates/claim.yaml": claim(name),
    });
    return {
      giver,
      taker,
      expectKept,
      finding: await findingNamed(site.user, "resource-overlap", taker.target),
    };
  }

  cure(
    "a whole Bundle gives way to another, and its claim stays",
    ["resource-overlap"],
    inRounds(async (round) => {
      const name = `moved${round}`;
      const { giver, taker, finding, expectKept } = await overlapping(name);
      await giver.follow(finding, { only: /keepResources|wait/ });
      const files = [
        "fleet.yaml",
        "chart/Chart.yaml",
        "chart/templates/cm.yaml",
        "chart/templates/claim.yaml",
      ];
      await git.push(name, Object.fromEntries(files.map((file) => [`old/${file}`, null])));
      await eventually(
        async () => (await fleet.releaseRecords(giver.bundle)).length === 0,
        "the old release is gone",
      );
      await taker.follow(finding, { only: /takeOwnership/ });
      await untilSound(site.user, taker.target);
      await expectKept();
      await taker.expectCured();
    }),
  );

  cure(
    "one claim moves to another Bundle",
    ["resource-overlap"],
    inRounds(async (round) => {
      const name = `handed${round}`;
      const { giver, taker, finding, expectKept } = await overlapping(name);
      const [key, value] = /annotation (\S+): (\w+), in the files of Bundle \S+-old/
        .exec(finding.next[0].note)
        .slice(1);
      await giver.template("claim", claim(name, { annotations: { [key]: value } }));
      await giver.follow(finding, { only: /wait/ });
      await giver.template("claim", null);
      await taker.follow(finding, { only: /takeOwnership/ });
      await untilSound(site.user, taker.target);
      await expectKept();
      await taker.expectCured();
    }),
  );

  for (const [index, paths] of [["apps"], ["apps/*"], []].entries())
    cure(
      `with the paths [${paths}], targetNamespace goes and no sibling moves`,
      ["rollout-stalled/helm-error:cluster-scoped"],
      inRounds(async (round) => {
        const name = `nested${index}x${round}`;
        const repo = await repoOf(name, "apps/web").create({
          fleetYaml: { defaultNamespace: "other" },
          templates: { role: manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name) },
          files: {
            "apps/db/fleet.yaml": JSON.stringify({ namespace: "other" }),
            "apps/db/claim.yaml": claim(name),
          },
          spec: { paths, targetNamespace: "apps" },
        });
        const expectKept = await bind(name);
        const finding = await repo.failingOn("cluster-scoped");
        expect(finding.next.flatMap(({ edit }) => edit?.file ?? [])).toEqual([]);
        await repo.follow(finding);
        await untilSound(site.user, repo.target);
        const { status } = await management.call("GET", pathOf(fleet.deployment(`${name}-apps-db`)));
        expect(status.release).toStartWith("apps/");
        await expectKept();
        await repo.expectCured();
      }),
    );

  cure(
    "a claim that a release has let go of loses its label, and is not deleted",
    ["deployment-modified"],
    async () => {
      const kept = claim("left", { annotations: { "helm.sh/resource-policy": "keep" } });
      const repo = await repoOf("left").create({ templates: { kept, other: claim("other") } });
      const expectKept = await bind("left");
      await bind("other");
      await untilSound(site.user, repo.target);
      await repo.template("kept", null);
      await repo.follow(await repo.find("deployment-modified"));
      await untilSound(site.user, repo.target);
      await expectKept();
      await repo.expectCured();
    },
  );
});
