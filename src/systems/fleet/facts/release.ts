// What differs between Fleet's releases.
import type { Store } from "#store/store.ts";
import { CONTROLLER_NAME } from "../objects.ts";
import { CONTROLLER } from "../read/sources.ts";
import { systemNamespaceOf } from "./install.ts";

/** How a release matches clusters: internal/cmd/controller/target/matcher, builder.go and rollout.go. */
export type MatchRules = {
  /** `clusterName` also matches Rancher's display name. */
  matchesDisplayName: boolean;
  /** Only the last targets, one for each restriction, select clusters. The others are customizations. */
  splitsTargets: boolean;
  /** A cluster that is in no ClusterGroup can be in a manual partition. */
  partitionsUngrouped: boolean;
};

/** Newest first. */
const MATCH_RULES: [range: string, rules: MatchRules][] = [
  [">=0.16.0", { matchesDisplayName: true, splitsTargets: true, partitionsUngrouped: true }],
  ["~0.13.7 || >=0.14.2", { matchesDisplayName: true, splitsTargets: false, partitionsUngrouped: true }],
  [">=0.13.0", { matchesDisplayName: false, splitsTargets: false, partitionsUngrouped: true }],
  ["*", { matchesDisplayName: false, splitsTargets: false, partitionsUngrouped: false }],
];

/** The controller's image tag. */
export function releaseOf(store: Store): string | undefined {
  return /:([\w.-]+)(@|$)/.exec(
    store.get(CONTROLLER, { namespace: systemNamespaceOf(store), name: CONTROLLER_NAME })?.image ?? "",
  )?.[1];
}

/** Such as 0.16.1. Undefined where the tag was not read, or names no release. */
export function versionOf(store: Store): string | undefined {
  return /^v?(\d+\.\d+\.\d+)/.exec(releaseOf(store) ?? "")?.[1];
}

/** Whether the running release is in a range such as `>=0.16.0`. Undefined where it is not known. */
export function runsRelease(store: Store, range: string): boolean | undefined {
  const version = versionOf(store);
  return version ? Bun.semver.satisfies(version, range) : undefined;
}

/** The rules of the running release. Where that is unknown: those of every release, newest first. */
export function possibleMatchRules(store: Store): [MatchRules, ...MatchRules[]] {
  const known = MATCH_RULES.find(([range]) => runsRelease(store, range));
  return known ? [known[1]] : (MATCH_RULES.map(([, rules]) => rules) as [MatchRules]);
}
