// What a GitRepo's spec says of where its files are, and of whom its job logs in to.

import { posix } from "node:path";
import { RE2JS, RE2JSException } from "re2js";
import { helmReleaseNameOf } from "../api/names.ts";
import type { GitRepo } from "../api/shapes.ts";
import type { GitRepoFacts } from "./types.ts";

export function sourceFacts(repo: GitRepo): Partial<GitRepoFacts> {
  const { spec } = repo;
  return {
    // Git takes a URL without a scheme, such as git@host:path, for SSH.
    usesSsh: /^(?:ssh:\/\/|[^/]+:(?!\/\/))/.test(spec.repo ?? "") || undefined,
    branch: spec.revision ? undefined : spec.branch || "master",
    revision: spec.revision || undefined,
    // With `bundles`, Fleet ignores the paths.
    paths: spec.bundles?.length ? undefined : spec.paths,
    fleetYamls: fleetYamlsOf(repo),
    targetNamespace: spec.targetNamespace || undefined,
    helmRepoURLRegex: spec.helmRepoURLRegex || undefined,
    isChartUrlUnmatched: isChartUrlUnmatched(repo) || undefined,
  };
}

/**
 * A Bundle does not record its folder, but its name is made from it: bundleFromDir in internal/cmd/cli/apply. A
 * name can be traced back only to a folder that the GitRepo spells out. The root is left out, because a nested
 * fleet.yaml often takes the GitRepo's name for its own.
 */
function fleetYamlsOf({ metadata, spec }: GitRepo): GitRepoFacts["fleetYamls"] {
  const folders = spec.bundles?.length
    ? spec.bundles
    : (spec.paths ?? []).filter((path) => !/[*?[]/.test(path)).map((base) => ({ base, options: "" }));
  return folders.flatMap(({ base = "", options }) => {
    const stem = options ? options.slice(0, options.length - posix.extname(options).length) : "";
    const path = posix.join(metadata.name, base, stem).replace(/\/$/, "");
    const file = posix.join(".", base, options || "fleet.yaml");
    return path === metadata.name ? [] : { bundle: helmReleaseNameOf(path), file };
  });
}

/** The URL can hold a token, so it is compared here and not kept: shouldAddAuthToRequest in internal/bundlereader. */
function isChartUrlUnmatched({ spec, status }: GitRepo): boolean {
  const failure = status.conditions?.find(({ type }) => type === "Stalled")?.message;
  const [, repo, chart] = / repo=(\S{0,2000}) chart=(\S{1,2000}) version=/.exec(failure ?? "") ?? [];
  if (!spec.helmRepoURLRegex || !chart) return false;
  try {
    return !RE2JS.compile(spec.helmRepoURLRegex)
      .matcher(repo || chart)
      .lookingAt();
  } catch (error) {
    // Fleet fails on such a pattern with an error of its own.
    if (error instanceof RE2JSException) return false;
    throw error;
  }
}
