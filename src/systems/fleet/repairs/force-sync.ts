// A forced sync acts on the GitRepo, so it is planned and gated once, by what it does to every Bundle of that.

import type { Finding } from "#analysis/finding.ts";
import { reveal } from "#analysis/sensitive.ts";
import { mayPatch } from "#kube/access.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { idOf, refOf } from "#kube/objects.ts";
import type { Hold, Plan } from "#repair/plan.ts";
import { blocked, repairFor } from "#repair/plan.ts";
import type { Write } from "#repair/write.ts";
import { patch } from "#repair/write.ts";
import { groupsOf } from "#support/collections.ts";
import { LABEL } from "../api/labels.ts";
import { GIT_REPO } from "../api/resources.ts";
import type { FleetEvidence } from "../facts/state.ts";
import { gitRepoOf, groupsOfSameRepo, isComplete } from "../facts/state.ts";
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
  effect: valuesEffect,
};

/** `findings` are those on Bundles that call for a sync. */
export function planSyncs(evidence: FleetEvidence, findings: Finding[]): Plan[] {
  const bundles = new Map(evidence.facts.groups.map(({ key, bundle }) => [key, bundle]));
  const bundleOf = ({ key }: Finding): BundleFacts => bundles.get(key) as BundleFacts;
  return groupsOf(findings, (finding) => repoRefOf(bundleOf(finding))).map((ofRepo) =>
    planSync(evidence, bundleOf(ofRepo[0]), ofRepo),
  );
}

function repoRefOf({ ref, labels }: BundleFacts): ObjectRef {
  return refOf(GIT_REPO.kind, { namespace: ref.namespace, name: labels?.[LABEL.repo] ?? "" });
}

function planSync(evidence: FleetEvidence, bundle: BundleFacts, findings: Finding[]): Plan {
  const { facts, settings } = evidence;
  const about = repoRefOf(bundle);
  const repo = gitRepoOf(facts, bundle);
  const groups = groupsOfSameRepo(facts, bundle);
  const contexts = groups.flatMap((group) => contextOf(evidence, group) ?? []);
  const hold = holdOf(facts, bundle, groups);
  const summary = `Force a sync of GitRepo ${about.name}, which also redeploys all of its Bundles.`;
  const repairs = findings.map((finding, index) => {
    // One write serves them all.
    const writes = (): Write[] => (repo && index === 0 ? forceSync(repo) : []);
    return repairFor(finding, { action: FORCE_SYNC, summary, hold, writes }, settings);
  });
  const head = `Fleet applies the branch as it is now${describeUnapplied(repo, groups)}. A Bundle whose path is gone from it is deleted, and so uninstalled.`;
  const deployments = groups.flatMap((group) => group.deployments);
  return {
    about,
    repairs,
    effects: [
      head,
      ...contexts.flatMap(syncEffectsOf),
      ...(contexts[0] ? dependentsOf(contexts[0], deployments) : []),
    ],
  };
}

function describeUnapplied(repo: GitRepoFacts | undefined, groups: BundleGroup[]): string {
  const newest = repo?.polledCommit || repo?.commit;
  const isApplied = groups.every(({ bundle }) => bundle?.labels?.[LABEL.commit] === newest);
  return newest && !isApplied
    ? `, with commit ${newest.slice(0, 8)}, which has not reached all its Bundles`
    : "";
}

function holdOf(facts: FleetFacts, bundle: BundleFacts, groups: BundleGroup[]): Hold | undefined {
  const repo = gitRepoOf(facts, bundle);
  if (!groups.every((group) => isComplete(facts, group))) return UNREAD;
  // A dump's plan is only a preview.
  if (!repo && !facts.isDump) return blocked("the GitRepo was not found");
  if ((repo?.forceSyncGeneration ?? 0) > (bundle.forceSyncGeneration ?? 0))
    return blocked("a forced sync is already under way");
  for (const group of groups)
    for (const deployment of group.deployments.filter(({ isTarget }) => isTarget !== false)) {
      const hold = conflictHold(facts, deployment);
      const where = `Bundle ${group.ref.name} on ${clusterOf(group, deployment) ?? idOf(deployment.ref)}`;
      if (hold) return { ...hold, reason: `it would upgrade ${where}, where ${hold.reason}` };
    }
  return undefined;
}

function forceSync({ sensitive, forceSyncGeneration }: GitRepoFacts): Write[] {
  return [patch(GIT_REPO, reveal(sensitive), { spec: { forceSyncGeneration: forceSyncGeneration + 1 } })];
}
