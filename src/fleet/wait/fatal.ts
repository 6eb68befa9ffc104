// The faults that end a wait at once, because no waiting will cure them.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import type { Finding } from "#analysis/finding.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { STALL_CAUSES } from "#systems/fleet/checks/stalls/causes.ts";
import { bundlesByOrigin } from "#systems/fleet/facts/state.ts";
import type { FleetFacts } from "#systems/fleet/facts/types.ts";
import type { Blocker } from "../status/status.ts";
import { type AwaitedCommit, newestCommitOf } from "./awaited-commit.ts";
import { isAtCommit, UNVERIFIED } from "./obstacles.ts";

export function fatalAmong(diagnosis: Diagnosis, obstacles: Blocker[], commit?: AwaitedCommit): Finding[] {
  const { facts, findings } = diagnosis;
  if (obstacles.length > 0 && obstacles.every(({ cause }) => cause === UNVERIFIED))
    return findings.filter(({ code }) => code === UNVERIFIED);
  // A Bundle and its deployments share a name.
  const blocked = new Set(obstacles.map(({ object }) => object.name));
  const blocks = ({ object, holdsUp = [] }: Finding): boolean =>
    [object, ...holdsUp].some(({ name }) => blocked.has(name));
  return findings
    .filter((found) => found.severity === "error" && !found.grace && blocks(found))
    .filter((found) => isOfThisCommit(found, facts as FleetFacts, commit));
}

/** An error that an earlier commit left behind may be just what the awaited one fixes. */
function isOfThisCommit(
  { code, cause, object }: Finding,
  facts: FleetFacts,
  commit?: AwaitedCommit,
): boolean {
  if (code !== "rollout-stalled") return true;
  const isIt = ({ ref }: { ref: ObjectRef }): boolean => describeRef(ref) === describeRef(object);
  const repo = facts.gitRepos.find(isIt);
  if (repo && cause === STALL_CAUSES["commit-not-applied"])
    return commit
      ? commit.isIn(repo.commit, repo)
      : (repo.commit ?? "").startsWith(newestCommitOf(repo) ?? "");
  if (repo) return !commit || !bundlesByOrigin(facts)(repo).every((one) => isAtCommit(facts, one, commit));
  const group = facts.groups.find((one) => isIt(one) || one.deployments.some(isIt));
  if (!group?.bundle) return true;
  const { error, changedAt = "" } = group.deployments.find(isIt) ?? {};
  const isOlderThanSpec = error && !error.isFinal && (error.since ?? "") < changedAt;
  return isAtCommit(facts, group.bundle, commit) && !isOlderThanSpec && (!error || group.bundle.isObserved);
}
