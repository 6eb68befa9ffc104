// `preflight DIR`: makes of a Git checkout the Bundles that the jobs of its GitRepos would write.

import { join, posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Host } from "#host.ts";
import { idOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Gap } from "#store/source.ts";
import { distinctBy } from "#support/collections.ts";
import { UserError } from "#support/errors.ts";
import type { PrivateFolder } from "#support/private-folder.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { collectPolicies } from "../collect.ts";
import type { Commit } from "../commit.ts";
import type { FleetCli } from "../fleet-cli.ts";
import { cannotTell } from "../problems.ts";
import { accountOf } from "../restrictions.ts";
import { GIT_REPO_JOBS, type Job, pathsOf } from "../sources.ts";
import type { CheckoutSummary, Problem } from "../types.ts";
import { Applier, type ChartLogin } from "./apply.ts";
import { Clone, type Copy } from "./clone.ts";
import { type BundleSource, checkFleetYaml } from "./fleet-yaml.ts";
import { type Choice, chooseGitRepos } from "./git-repos.ts";

export type Checkout = Choice & {
  folder: string;
  /** The other files of this run, which may lie in the folder. */
  inputs: string[];
  login: ChartLogin;
  /** It is asked for its version while Git makes the copies. */
  cli: Promise<FleetCli>;
  host: Host;
};

export type AppliedCheckout = { commit: Commit; summary: CheckoutSummary; problems: Problem[]; gaps: Gap[] };

/** `given` has the objects of `-f`. A GitRepo there takes the place of the live one. */
export async function applyCheckout(
  collector: Collector,
  given: Commit,
  checkout: Checkout,
  scratch: PrivateFolder,
): Promise<AppliedCheckout> {
  const { host, cli, login } = checkout;
  const clone = new Clone(checkout.folder, join(scratch.path, "git"), host.env);
  const base = checkout.base === undefined ? undefined : clone.commitOf(checkout.base);
  if (checkout.base !== undefined && !base)
    throw new UserError(`--base: the clone has no commit ${checkout.base}; fetch it first`);
  const live = await liveGitRepos(collector, given, checkout.repo);
  const all = distinctBy([...live, ...given.gitRepos], ({ metadata }) => idOf(metadata));
  const { branch, chosen, others } = chooseGitRepos(all, clone, checkout, host.env);
  await Promise.all(
    [...new Set(chosen.map(({ metadata }) => metadata.namespace ?? ""))].map((one) =>
      collectPolicies(collector, one),
    ),
  );
  const applier = new Applier(cli, scratch.path, login, host.env);
  const run = (gitRepos: Job[], copy: Copy): Promise<Applied[]> =>
    applyEach(
      applier,
      gitRepos.map((one) => ({
        ...one,
        spec: { ...one.spec, serviceAccount: accountOf(collector.store, one) },
      })),
      copy,
    );
  const copy = clone.copyWorkingTree(join(scratch.path, "change"), checkout.inputs);
  const since = base ?? clone.forkFrom(branch)?.commit ?? clone.commitOf("HEAD");
  const changed = since ? clone.changedSince(since) : copy.files;
  const checked = chosen.map((gitRepo) => checkFiles(gitRepo, copy, new Set(changed)));
  const earlier = live.filter((one) => chosen.some(({ metadata }) => idOf(metadata) === idOf(one.metadata)));
  const [applied, before] = await Promise.all([
    run(chosen, copy),
    // The first fleet apply starts before the base is copied.
    base
      ? cli
          .then(() => setImmediate())
          .then(() => run(earlier, clone.copyCommit(join(scratch.path, "base"), base)))
      : undefined,
  ]);
  scratch.startRemoving();
  const failures = applied.flatMap(({ failure }) => failure ?? []);
  const isDeployed = (file: string): boolean =>
    checked.some(({ uses }) => uses.some((path) => isWithin(file, path))) ||
    applied.some((one) => deploys(one, file, copy));
  return {
    commit: {
      ...given,
      repo: undefined,
      isFromJobs: true,
      gitRepos: chosen,
      bundles: applied.flatMap(({ bundles }) => bundles),
      base: before && { gitRepos: earlier, bundles: before.flatMap(({ bundles }) => bundles) },
    },
    summary: {
      branch,
      gitRepos: chosen.map(({ metadata }) => idOf(metadata)),
      otherGitRepos: others.map(({ metadata }) => idOf(metadata)),
      undeployed: changed.filter((file) => !isDeployed(file)),
      untracked: clone.untracked.filter(isDeployed),
    },
    problems: [
      ...failures,
      ...distinctBy(
        checked.flatMap(({ problems }) => problems),
        ({ message }) => message,
      ),
      ...(before ?? []).flatMap(({ failure }) =>
        failure
          ? {
              ...failure,
              ...cannotTell(
                "what runs now, because fleet apply fails on the base. Every Bundle is shown as new",
              ),
            }
          : [],
      ),
    ],
    gaps: failures
      .filter(({ evidence }) => evidence.isLocal)
      .map(({ bundle }) => ({
        what: `GitRepo ${bundle}`,
        cause: "failed",
        reason: "a chart could not be downloaded",
        essential: true,
      })),
  };
}

async function liveGitRepos(
  collector: Collector,
  { workspace: namespace, gitRepos }: Commit,
  name?: string,
): Promise<Job[]> {
  const one = name && namespace && (await collector.get(GIT_REPO_JOBS, { namespace, name }));
  const found = one ? [one] : await collector.list(GIT_REPO_JOBS, { namespace });
  const [{ gap } = {}] = collector.store.failedReads(GIT_REPO_JOBS);
  if (gap && gitRepos.length === 0)
    throw new UserError(
      `cannot read the GitRepos: ${gap.reason}${namespace ? "" : "; -n reads those of one workspace"}`,
    );
  return found;
}

type Applied = { gitRepo: Job; bundles: Bundle[]; failure?: Problem };

/** They run in turn, because each may write a chart's dependencies into the copy. */
async function applyEach(applier: Applier, gitRepos: Job[], copy: Copy): Promise<Applied[]> {
  const results: Applied[] = [];
  for (const gitRepo of gitRepos) {
    const result = await applier.apply(gitRepo, copy);
    results.push(
      Array.isArray(result) ? { gitRepo, bundles: result } : { gitRepo, bundles: [], failure: result },
    );
  }
  return results;
}

const isWithin = (file: string, folder: string): boolean =>
  folder === "." || `${file}/`.startsWith(`${folder.replace(/\/$/, "")}/`);

/** Each of a GitRepo's paths is a glob for folders. */
function isUnderPaths(gitRepo: Job, file: string): boolean {
  return pathsOf(gitRepo).some((path) => {
    const pattern = posix.join(".", path).replace(/\/$/, "");
    return (
      pattern === "." ||
      new Bun.Glob(`${pattern.replace(/\*+/g, "*").replace(/[{}!]/g, "\\$&")}/**`).match(file)
    );
  });
}

/** A Bundle does not record its folder, so a file is looked for by the end of its path. */
function deploys({ gitRepo, bundles, failure }: Applied, file: string, { files }: Copy): boolean {
  if (sourcesOf(gitRepo, [file]).some((source) => source.file === file)) return true;
  const isBundled = ({ spec }: Bundle): boolean =>
    spec.resources?.some(({ name }) => `/${file}`.endsWith(`/${name}`)) ?? false;
  return (
    isUnderPaths(gitRepo, file) &&
    (failure !== undefined ||
      file.endsWith(".fleetignore") ||
      !files.includes(file) ||
      bundles.some(isBundled))
  );
}

function sourcesOf(gitRepo: Job, files: string[]): BundleSource[] {
  const { bundles = [] } = gitRepo.spec;
  if (bundles.length > 0)
    return bundles.flatMap(({ base = "", options }) =>
      (options ? [options] : ["fleet.yaml", "fleet.yml"]).map((name) => ({
        folder: posix.join(".", base),
        file: posix.join(".", base, name),
      })),
    );
  return files
    .filter((file) => /(?:^|\/)fleet\.ya?ml$/.test(file) && isUnderPaths(gitRepo, file))
    .map((file) => ({ folder: posix.dirname(file), file }));
}

/** What a change did not touch is only a note, so that an old slip does not stop every pull request. */
function checkFiles(
  gitRepo: Job,
  { root, files }: Copy,
  changed: Set<string>,
): { problems: Problem[]; uses: string[] } {
  const results = sourcesOf(gitRepo, files).map((source) => {
    const { faults, uses } = checkFleetYaml(root, source);
    const isTouched = (code: string): boolean =>
      changed.has(source.file) ||
      (code === "path-missing" && [...changed].some((file) => uses.some((path) => isWithin(file, path))));
    const problems = faults.map(
      (fault): Problem => ({
        ...fault,
        severity: isTouched(fault.code) ? "warning" : "info",
        kind: "GitRepo",
        bundle: idOf(gitRepo.metadata),
        clusters: [],
      }),
    );
    return { problems, uses };
  });
  return { problems: results.flatMap(({ problems }) => problems), uses: results.flatMap(({ uses }) => uses) };
}
