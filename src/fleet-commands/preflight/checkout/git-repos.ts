// Which GitRepos follow a clone, and which of them a change is for.

import type { Env } from "#host.ts";
import { idOf } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { someOf } from "#support/words.ts";
import type { Job } from "../sources.ts";
import type { Clone } from "./clone.ts";

/** The variables in which GitHub Actions and GitLab CI name a pull request's target. */
const TARGET_VARIABLES: string[] = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"];

export type Choice = { repo?: string; branch?: string; base?: string };

/** The host and the path, which are the same over SSH and HTTPS. Azure DevOps and Bitbucket add words to only one. */
export function repositoryOf(url: string): string {
  const [, host = "", path = url] =
    /^[a-z+]+:\/\/(?:[^/]*@)?(\[[^\]]*\]|[^/:]*)(?::\d*)?(.*)$/i.exec(url) ??
    /^(?:[^/]*@)?([^/:]{2,}):(.*)$/.exec(url) ??
    [];
  const bare = path
    .replace(/^\/*(?:scm\/|v3\/)?/, "")
    .replace("/_git/", "/")
    .replace(/(?:\.git)?\/*$/, "");
  return `${host.replace(/^(?:ssh|altssh|www)\./, "")}/${bare}`.toLowerCase();
}

const branchOf = ({ spec }: Job): string => spec.branch || "master";

export function chooseGitRepos(
  all: Job[],
  clone: Clone,
  choice: Choice,
  env: Env,
): { branch: string; chosen: Job[]; others: Job[] } {
  const remotes = new Set(clone.remotes().map(repositoryOf));
  const following = all.filter(({ metadata, spec }) =>
    choice.repo ? metadata.name === choice.repo : remotes.has(repositoryOf(spec.repo ?? "")),
  );
  const [first] = following;
  if (!first)
    throw new UserError(
      choice.repo
        ? `GitRepo ${choice.repo} was not found; check --repo and -n, or add a new GitRepo's manifest with -f`
        : `no GitRepo follows ${remotes.size > 0 ? someOf([...remotes]) : "this clone, which has no remote"}; name one with --repo`,
    );
  if (choice.repo) return { branch: choice.branch ?? branchOf(first), chosen: following, others: [] };
  // A commit does not reach a GitRepo that is pinned to a revision.
  const moving = following.filter(({ spec }) => !spec.revision);
  const branch = targetBranch([...new Set(moving.map(branchOf))], clone, choice, env) ?? branchOf(first);
  const chosen = moving
    .filter((one) => branchOf(one) === branch)
    .sort((a, b) => idOf(a.metadata).localeCompare(idOf(b.metadata)));
  return { branch, chosen, others: following.filter((one) => !chosen.includes(one)) };
}

function targetBranch(
  followed: string[],
  clone: Clone,
  { branch, base }: Choice,
  env: Env,
): string | undefined {
  const ofBase = base && base !== "HEAD" && clone.branchOf(base);
  const named =
    branch ??
    TARGET_VARIABLES.map((name) => env[name]).find(Boolean) ??
    [ofBase, clone.branch].find((one) => one && followed.includes(one));
  if (named || followed.length < 2) return named || followed[0];
  const [nearest, next] = followed
    .map((name) => ({ name, distance: clone.forkFrom(name)?.distance ?? Number.POSITIVE_INFINITY }))
    .sort((a, b) => a.distance - b.distance);
  if (nearest && nearest.distance !== next?.distance) return nearest.name;
  throw new UserError(
    `its GitRepos follow the branches ${someOf(followed, 10)}; say with --branch which one the change is for`,
  );
}
