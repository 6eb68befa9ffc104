// Which GitRepo the output of `fleet apply` is for, and whether its job would make the same Bundles.

import { idOf, type Name } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { someOf } from "#support/words.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { GIT_REPO } from "#systems/fleet/api/resources.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import type { Commit } from "./commit.ts";
import { DEFAULT_WORKSPACE } from "./job.ts";
import { GIT_REPO_JOBS, type Job, pathsOf, WHOLE_BUNDLES } from "./sources.ts";

/** Fleet cuts a name at 53 characters, and ends it in a hash. */
const SURE_LENGTH = 45;

const isUnder = (name: string, prefix: string): boolean =>
  `${name}-`.startsWith(`${prefix}-`.slice(0, SURE_LENGTH));

/** `fleet apply` names each Bundle after its first argument, which for a job is the GitRepo's name. */
export async function ownerOf(
  collector: Collector,
  { bundles, workspace }: Commit,
): Promise<Name | undefined> {
  const isLabelled = bundles.some(({ metadata }) => metadata.labels?.[LABEL.repo]);
  if (isLabelled || !(await collector.reader.serves(GIT_REPO))) return undefined;
  const own = bundles[0]?.metadata.namespace;
  const namespace = own === DEFAULT_WORKSPACE ? workspace : own;
  const gitRepos = await collector.list(GIT_REPO_JOBS, { namespace }, { ifForbidden: async () => [] });
  const named = gitRepos.filter(({ metadata }) =>
    bundles.some((one) => isUnder(one.metadata.name, metadata.name)),
  );
  const fitting = named.filter((gitRepo) => bundles.some((one) => fits(one, gitRepo)));
  const [only, ...others] = fitting.length > 0 ? fitting : named;
  if (others.length > 0)
    throw new UserError(
      `the Bundles could be from GitRepo ${someOf(named.map(({ metadata }) => idOf(metadata)))}; name one with --repo and -n`,
    );
  return only?.metadata;
}

function fits({ metadata }: Bundle, gitRepo: Job): boolean {
  return pathsOf(gitRepo).some((path) => {
    const fixed = path.replace(/[^/]*[*?[].*/s, "");
    const words = `${gitRepo.metadata.name}/${fixed}`.toLowerCase().match(/[a-z\d]+/g) ?? [];
    return isUnder(metadata.name.replace(/[^a-z\d]+/g, "-"), words.join("-"));
  });
}

/** Bundles from other paths would read as new, and the GitRepo's own as deleted. A fleet.yaml can give any other name. */
export function requireFittingPaths(store: Store, bundles: Bundle[], repo: string): void {
  const gitRepo = bundles[0] && store.get(GIT_REPO_JOBS, { ...bundles[0].metadata, name: repo });
  const strays = bundles.filter(
    (one) =>
      gitRepo &&
      isUnder(one.metadata.name, repo) &&
      !store.get(WHOLE_BUNDLES, one.metadata) &&
      !fits(one, gitRepo),
  );
  if (!gitRepo || strays.length === 0) return;
  throw new UserError(
    `Bundle ${someOf(strays.map(({ metadata }) => metadata.name))} is not from the paths of GitRepo ${repo}, which are ${someOf(pathsOf(gitRepo), 10)}. Give fleet apply those paths, or run preflight on the checkout's folder`,
  );
}
