// A forced sync acts on the GitRepo, so it is planned and gated once, by what it does to every Bundle of that.

import { because } from "#analysis/errors/explain.ts";
import type { Finding } from "#analysis/finding.ts";
import { reveal } from "#analysis/sensitive.ts";
import { mayPatch } from "#kube/access.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { idOf } from "#kube/objects.ts";
import type { Effect, Hold, Plan, Repair } from "#repair/plan.ts";
import { blocked, repairFor, seenIf } from "#repair/plan.ts";
import type { Write } from "#repair/write.ts";
import { patch, RETRIED_ANNOTATION } from "#repair/write.ts";
import { groupsOf } from "#support/collections.ts";
import { LABEL } from "../api/labels.ts";
import { GIT_REPO } from "../api/resources.ts";
import { syncInputs } from "../facts/inputs.ts";
import { pathsWithoutBundle } from "../facts/missing-bundles.ts";
import { retriedStateOf } from "../facts/origins.ts";
import type { FleetEvidence } from "../facts/state.ts";
import { groupsOfRepo, isComplete, repoRefOf } from "../facts/state.ts";
import type { BundleFacts, BundleGroup, FleetFacts, GitRepoFacts } from "../facts/types.ts";
import type { FleetAction } from "./action.ts";
import { valuesEffect } from "./action.ts";
import { clusterOf, contextOf } from "./context.ts";
import { dependentsOf, syncEffectsOf } from "./effects.ts";
import { conflictHold, UNREAD } from "./holds.ts";

export const FORCE_SYNC: FleetAction = {
  name: "force-sync",
  risk: "Apply a GitRepo again, which redeploys all of its Bundles.",
  rights: [mayPatch(GIT_REPO)],
  isReversible: false,
  awaits: "the GitRepo's job to apply the Bundle again",
  effect: (facts, repair) =>
    repair.object.kind === GIT_REPO.kind ? jobEffect(facts, repair) : valuesEffect(facts, repair),
};

function jobEffect(facts: FleetFacts, { object }: Repair): Effect {
  const repo = facts.gitRepos.find(({ ref }) => idOf(ref) === idOf(object));
  if (!repo) return "moot";
  const {
    isObserved,
    forceSyncGeneration,
    startedSyncGeneration,
    jobStatus,
    jobChangedAt = "",
    repairedAt = "",
  } = repo;
  if (!isObserved || startedSyncGeneration !== forceSyncGeneration) return "awaited";
  if (jobStatus === "Failed" && jobChangedAt >= repairedAt)
    return { failure: because("the job has failed again", repo.jobFailure).slice(0, -1) };
  if (jobStatus !== "Current" || isSyncUnderWay(facts, repo)) return "awaited";
  return seenIf(pathsWithoutBundle(repo).length === 0);
}

function isSyncUnderWay(facts: FleetFacts, repo: GitRepoFacts): boolean {
  const { ref, forceSyncGeneration, startedSyncGeneration, hasFailedJob } = repo;
  const lags = ({ bundle }: BundleGroup): boolean => (bundle?.forceSyncGeneration ?? 0) < forceSyncGeneration;
  return hasFailedJob ? startedSyncGeneration !== forceSyncGeneration : groupsOfRepo(facts, ref).some(lags);
}

/** `findings` are those on Bundles and GitRepos that call for a sync. */
export function planSyncs(evidence: FleetEvidence, findings: Finding[]): Plan[] {
  const bundles = new Map(evidence.facts.groups.map(({ key, bundle }) => [key, bundle]));
  const repoOf = ({ object }: Finding): ObjectRef =>
    object.kind === GIT_REPO.kind ? object : repoRefOf(bundles.get(idOf(object)) as BundleFacts);
  return groupsOf(findings, (finding) => idOf(repoOf(finding))).map((ofRepo) =>
    planSync(evidence, repoOf(ofRepo[0]), ofRepo),
  );
}

function planSync(evidence: FleetEvidence, about: ObjectRef, findings: Finding[]): Plan {
  const { facts, settings } = evidence;
  const repo = facts.gitRepos.find(({ ref }) => idOf(ref) === idOf(about));
  const groups = groupsOfRepo(facts, about);
  const contexts = groups.flatMap((group) => contextOf(evidence, group) ?? []);
  const hold = holdOf(facts, repo, groups);
  const summary = `Force a sync of GitRepo ${about.name}, which also redeploys all of its Bundles.`;
  const repairs = findings.map((finding, index) => {
    // One write serves them all.
    const writes = (): Write[] => (repo && index === 0 ? forceSync(repo) : []);
    // A job that fails again leaves the same finding, so its end is looked for in the GitRepo.
    const basis =
      finding.object.kind === GIT_REPO.kind
        ? { inputs: syncInputs(facts, about), fingerprint: "" }
        : undefined;
    return repairFor(finding, { action: FORCE_SYNC, summary, hold, writes, basis }, settings);
  });
  const head = `Fleet applies the branch as it is now${describeUnapplied(repo, groups)}. A Bundle whose path is gone from it is deleted, and so uninstalled.`;
  const deployments = groups.flatMap((group) => group.deployments);
  return {
    about,
    repairs,
    effects: [
      head,
      ...(repo ? pathsWithoutBundle(repo) : []).map(
        (path) => `What Git has under ${path} is installed on every cluster that the GitRepo targets.`,
      ),
      ...contexts.flatMap(syncEffectsOf),
      ...(contexts[0] ? dependentsOf(contexts[0], deployments) : []),
    ],
  };
}

function describeUnapplied(repo: GitRepoFacts | undefined, groups: BundleGroup[]): string {
  const newest = repo?.webhook?.commit || repo?.polledCommit || repo?.commit;
  const isApplied = groups.every(({ bundle }) => bundle?.labels?.[LABEL.commit] === newest);
  return newest && !isApplied
    ? `, with commit ${newest.slice(0, 8)}, which has not reached all its Bundles`
    : "";
}

function holdOf(facts: FleetFacts, repo: GitRepoFacts | undefined, groups: BundleGroup[]): Hold | undefined {
  if (!groups.every((group) => isComplete(facts, group))) return UNREAD;
  // A dump's plan is only a preview.
  if (!repo && !facts.isDump) return blocked("the GitRepo was not found");
  if (repo && isSyncUnderWay(facts, repo)) return blocked("a forced sync is already under way");
  for (const group of groups)
    for (const deployment of group.deployments.filter(({ isTarget }) => isTarget !== false)) {
      const hold = conflictHold(facts, deployment);
      const where = `Bundle ${group.ref.name} on ${clusterOf(group, deployment) ?? idOf(deployment.ref)}`;
      if (hold) return { ...hold, reason: `it would upgrade ${where}, where ${hold.reason}` };
    }
  return undefined;
}

function forceSync({ sensitive, forceSyncGeneration }: GitRepoFacts): Write[] {
  const repo = reveal(sensitive);
  const metadata = { annotations: { [RETRIED_ANNOTATION]: retriedStateOf(repo) } };
  return [patch(GIT_REPO, repo, { metadata, spec: { forceSyncGeneration: forceSyncGeneration + 1 } })];
}
