import { bundlePrefixOf } from "../api/names.ts";
import type { GitRepoFacts } from "./types.ts";

/** The paths of a GitRepo that have no Bundle. With no Bundle at all, it is every path. */
export function pathsWithoutBundle({ ref, paths, bundleNames }: GitRepoFacts): string[] {
  const own = paths?.length ? paths : ["."];
  if (bundleNames?.length === 0) return own;
  const hasName = (path: string, name: string): boolean => name.startsWith(bundlePrefixOf(ref.name, path));
  // A fleet.yaml can give its Bundle any name, and a pattern can stand for any path.
  const isCertain =
    bundleNames?.every((name) => own.some((path) => hasName(path, name))) &&
    !own.some((path) => /[*?[]/.test(path));
  return isCertain ? own.filter((path) => !bundleNames?.some((name) => hasName(path, name))) : [];
}
