// The faults that end a wait at once, because no waiting will cure them.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import type { Finding } from "#analysis/finding.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { MINUTE } from "#support/duration.ts";
import { STALL_CAUSES } from "#systems/fleet/checks/stalls/causes.ts";
import { isHeldBackIn } from "#systems/fleet/facts/progress.ts";
import { bundlesByOrigin } from "#systems/fleet/facts/state.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts } from "#systems/fleet/facts/types.ts";
import type { Blocker } from "../status/status.ts";
import { type AwaitedCommit, newestCommitOf } from "./awaited-commit.ts";
import { isAtCommit, UNVERIFIED } from "./obstacles.ts";

/** A Pod that cannot start for this long will hardly do so by itself. Pulls and restarts have had several tries. */
const BROKEN_FOR_MS: number = MINUTE;

export function fatalAmong(diagnosis: Diagnosis, obstacles: Blocker[], commit?: AwaitedCommit): Finding[] {
  const { facts, findings, young, now } = diagnosis;
  if (obstacles.length > 0 && obstacles.every(({ cause }) => cause === UNVERIFIED))
    return findings.filter(({ code }) => code === UNVERIFIED);
  // A Bundle and its deployments share a name.
  const blocked = new Set(obstacles.map(({ object }) => object.name));
  const blocks = ({ object, holdsUp = [] }: Finding): boolean =>
    [object, ...holdsUp].some(({ name }) => blocked.has(name));
  const isFatal = ({ severity, grace, brokenSince = "" }: Finding): boolean =>
    (severity === "error" && !grace) || now - Date.parse(brokenSince) >= BROKEN_FOR_MS;
  return [...findings, ...young]
    .filter((found) => isFatal(found) && blocks(found))
    .filter((found) => isOfThisCommit(found, facts as FleetFacts, commit));
}

/** An error that an earlier commit left behind may be just what the awaited one fixes. */
function isOfThisCommit(
  { code, cause, object }: Finding,
  facts: FleetFacts,
  commit?: AwaitedCommit,
): boolean {
  if (code !== "rollout-stalled" && code !== "deployment-not-ready") return true;
  const isIt = ({ ref }: { ref: ObjectRef }): boolean => describeRef(ref) === describeRef(object);
  const repo = facts.gitRepos.find(isIt);
  if (repo && cause === STALL_CAUSES["commit-not-applied"])
    return commit
      ? commit.isIn(repo.commit, repo)
      : (repo.commit ?? "").startsWith(newestCommitOf(repo) ?? "");
  if (repo) return !commit || !bundlesByOrigin(facts)(repo).every((one) => isAtCommit(facts, one, commit));
  const group = facts.groups.find((one) => isIt(one) || one.deployments.some(isIt));
  if (!group?.bundle) return true;
  const deployment = group.deployments.find(isIt);
  return isAtCommit(facts, group.bundle, commit) && (!deployment || hasTried(group, deployment));
}

/** Whether the deployment's error, or else the state of its Pods, is from the Bundle as it is now. */
function hasTried(group: BundleGroup, deployment: DeploymentFacts): boolean {
  const { error, changedAt = "", id, appliedId } = deployment;
  if (!error) return id === appliedId && !isHeldBackIn(group)(deployment);
  const isOlderThanSpec = !error.isFinal && (error.since ?? "") < changedAt;
  return !isOlderThanSpec && group.bundle?.isObserved === true;
}
