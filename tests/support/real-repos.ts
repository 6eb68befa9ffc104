// GitRepos on the whole real stack: Git server, gitjob, controller and agent.

import { afterAll, beforeAll, expect } from "bun:test";
import { parseYaml } from "#encoding/yaml.ts";
import { mergeValues } from "#systems/fleet/model/render-values.ts";
import { findingNamed, follow, untilSound } from "./cures.ts";
import { pathOf } from "./objects.ts";
import { chartFiles, WORKSPACE } from "./real-fleet.ts";
import { RealGit } from "./real-git.ts";
import type { RealSite } from "./real-site.ts";
import { eventually } from "./wait.ts";

export const manifest = (apiVersion: string, kind: string, name: string, fields = {}) =>
  JSON.stringify({ apiVersion, kind, metadata: { name }, ...fields });

export const podTemplate = (app: string, image = "none", restartPolicy = "Always") => ({
  metadata: { labels: { app } },
  spec: { containers: [{ name: "main", image }], restartPolicy },
});

export const inApps = (path: string) => `/api/v1/namespaces/apps/${path}`;

/** Starts the Git server and the garbage collector for a group of tests. */
export function withRepos(site: RealSite) {
  const { fleet, management, edge } = site;
  const git = new RealGit(fleet);
  beforeAll(async () => {
    await git.start();
    edge.startControllers("garbage-collector-controller");
  });
  afterAll(() => git.stop());

  /** A GitRepo of this name. The Bundle that the test is about is in `folder`, and its chart has these templates. */
  function repoOf(name: string, folder = "app") {
    const bundle = `${name}-${folder.replaceAll("/", "-")}`;
    const target = [`gitrepo/${name}`, "-n", WORKSPACE];
    const merge = async (file: string, setting: object) =>
      git.push(name, { [file]: JSON.stringify(mergeValues(parseYaml(await git.read(name, file)), setting)) });
    // Where the step names no file, the operator finds each Bundle's folder by its name.
    const commit = async ({ file, bundles, yaml }) => {
      const files = bundles.map((one) => `${one.slice(name.length + 1).replaceAll("-", "/")}/fleet.yaml`);
      for (const path of file ? [file] : files) await merge(path, parseYaml(yaml));
    };
    const repo = {
      bundle,
      target,
      merge: (setting: object) => merge(`${folder}/fleet.yaml`, setting),
      template: (file: string, text: string | null) =>
        git.push(name, { [`${folder}/chart/templates/${file}.yaml`]: text }),
      async create({ fleetYaml = {}, templates = {}, spec = {}, files = {} } = {}) {
        const own = Object.entries(templates).map(([file, text]) => [
          `${folder}/chart/templates/${file}.yaml`,
          text,
        ]);
        const helm = { values: { replicas: 1 }, ...fleetYaml.helm };
        await git.push(name, {
          ...chartFiles(bundle, { ...fleetYaml, helm }, `${folder}/`),
          ...Object.fromEntries(own),
          ...files,
        });
        await git.create(name, { paths: [folder], ...spec });
        return repo;
      },
      async deploy(options = {}) {
        await repo.create(options);
        await untilSound(site.user, target);
        return repo;
      },
      find: (finding: string, ...flags: string[]) => findingNamed(site.user, finding, [...target, ...flags]),
      /** The finding for an agent's error, once it has this one. */
      failingOn: (error: string) => repo.find(`rollout-stalled/helm-error:${error}`),
      /** The same finding stands while the job still runs. */
      failedJob: () =>
        eventually(async () => {
          const finding = await repo.find("rollout-stalled/commit-not-applied");
          return finding.message.includes("its job has failed") && finding;
        }, "its job has failed"),
      follow: (finding, choice = {}) =>
        follow(site.user, finding, { commit, clone: git.folderOf(name), ...choice }),
      async expectCured(values = {}) {
        await untilSound(site.user, target);
        const next = await repo.merge({ helm: { values: { replicas: 5 } } });
        const { code, stdout } = await site.user.run("wait", ...target, "--commit", next, "--timeout=90s");
        expect(code, stdout).toBe(0);
        expect(await fleet.deployedValues(bundle)).toMatchObject({ replicas: 5, ...values });
        await management.call("DELETE", pathOf(git.repo(name)));
      },
    };
    return repo;
  }
  return { git, repoOf };
}
