// The facts of what Bundles come from: GitRepos and HelmOps.

import { Sensitive } from "#analysis/sensitive.ts";
import { latest } from "#kube/metadata.ts";
import { readDuration, SECOND } from "#support/duration.ts";
import { failureOf, isObserved, unmetCondition } from "../api/conditions.ts";
import { credentialsOf } from "../api/names.ts";
import { GIT_REPO, HELM_OP } from "../api/resources.ts";
import type { GitRepo, HelmOp, Origin } from "../api/shapes.ts";
import { pendingEdits } from "../model/helm-op.ts";
import { ANY_SECRETS, BUNDLES } from "../sources/management.ts";
import type { DeriveContext } from "./context.ts";
import { leaseFacts } from "./install.ts";
import { objectFacts } from "./object-facts.ts";
import type { GitRepoFacts, OriginFacts } from "./types.ts";

const DEFAULT_POLLING_MS: number = 15 * SECOND;

export function gitRepoFacts(context: DeriveContext, repo: GitRepo): GitRepoFacts {
  const { spec, status } = repo;
  const ofJob = status.conditions?.filter(({ type }) =>
    ["Accepted", "Reconciling", "Stalled"].includes(type),
  );
  // Before v0.16 a webhook's commit wins, and the polled one then stays behind until the next poll.
  const isPolled = !spec.disablePolling && status.webhookCommit !== status.commit;
  return {
    ...originFacts(context, GIT_REPO.kind, repo),
    lease: leaseFacts(context.store, context.systemNamespace, "gitops", repo),
    pollFailure: spec.disablePolling ? undefined : failureOf(status.conditions, "GitPolling"),
    commit: status.commit,
    polledCommit: isPolled || !status.commit ? status.pollingCommit : undefined,
    polledAt: spec.disablePolling ? undefined : (status.lastPollingTriggered ?? undefined),
    pollingIntervalMs: readDuration(spec.pollingInterval ?? "") || DEFAULT_POLLING_MS,
    isObserved: isObserved(repo),
    forceSyncGeneration: spec.forceSyncGeneration ?? 0,
    startedSyncGeneration: status.updateGeneration ?? 0,
    jobChangedAt: latest(...(ofJob ?? []).map((condition) => condition.lastUpdateTime)),
    // A failed poll sets Stalled too, and nothing clears it, so only this field speaks for the job.
    jobStatus: status.gitJobStatus,
    hasFailedJob: status.gitJobStatus === "Failed",
    jobFailure: failureOf(status.conditions, "Stalled", "True"),
    sensitive: new Sensitive(repo),
  };
}

export function helmOpFacts(context: DeriveContext, helmOp: HelmOp): OriginFacts {
  const bundle = context.store.get(BUNDLES, helmOp.metadata);
  const isComparable = bundle?.spec.helmOpOptions && !bundle.metadata.isInexact && !helmOp.metadata.isInexact;
  return {
    ...originFacts(context, HELM_OP.kind, helmOp),
    pendingEdits: isComparable ? pendingEdits(helmOp, bundle) : undefined,
    lease: leaseFacts(context.store, context.systemNamespace, "helmops", helmOp),
    pollFailure: failureOf(helmOp.status.conditions, "Polled"),
    polledAt: helmOp.status.lastPollingTriggered ?? undefined,
  };
}

function originFacts({ store, secrets }: DeriveContext, kind: string, origin: Origin): OriginFacts {
  const { conditions } = origin.status;
  return {
    ...objectFacts(kind, origin),
    isPaused: origin.spec.paused,
    counted: origin.status.summary?.desiredReady,
    refusal: failureOf(conditions, "Accepted"),
    unmet: unmetCondition(
      conditions?.filter(({ type }) => type !== "GitPolling" || !origin.spec.disablePolling),
    ),
    missingSecrets: credentialsOf(origin)
      .filter((name) => store.isAbsent(ANY_SECRETS, name) && secrets.wouldHoldAny(name))
      .map(({ name }) => name),
  };
}
