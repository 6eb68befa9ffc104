// The facts of what Bundles come from: GitRepos and HelmOps.

import type { MaskContext } from "#analysis/errors/mask.ts";
import { Sensitive } from "#analysis/sensitive.ts";
import { latest } from "#kube/metadata.ts";
import { idOf, refOf } from "#kube/objects.ts";
import { RETRIED_ANNOTATION } from "#repair/write.ts";
import { readDuration, SECOND } from "#support/duration.ts";
import { walksOf } from "#workloads/stored.ts";
import { failureOf, isObserved, unmetCondition } from "../api/conditions.ts";
import { credentialsOf, jobNameOf } from "../api/names.ts";
import { GIT_REPO, HELM_OP } from "../api/resources.ts";
import type { GitRepo, HelmOp, Origin } from "../api/shapes.ts";
import { pendingEdits } from "../model/helm-op.ts";
import { targetingOf, targetsOf } from "../model/targeting.ts";
import { ANY_SECRETS, BUNDLES, REPO_BUNDLES } from "../sources/management.ts";
import type { DeriveContext } from "./context.ts";
import { laterStatusWrite } from "./deployment.ts";
import { sourceFacts } from "./git-source.ts";
import { leaseFacts } from "./install.ts";
import { listersOf } from "./listers.ts";
import { contextOfOrigin } from "./mask-context.ts";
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
  const maskContext = (): MaskContext => contextOfOrigin(context.store, repo);
  const wasRetried = repo.metadata.annotations?.[RETRIED_ANNOTATION] === retriedStateOf(repo);
  return {
    ...originFacts(context, GIT_REPO.kind, repo),
    lease: leaseFacts(context.store, context.systemNamespace, "gitops", repo),
    pollFailure: spec.disablePolling ? undefined : failureOf(status.conditions, "GitPolling", maskContext),
    ...sourceFacts(repo),
    bundleNames: bundleNamesOf(context, repo),
    // A forced sync fetches the branch's head, which is never older than a commit that was announced before it.
    webhook: wasRetried ? undefined : lostWebhookOf(repo),
    wasRetried: wasRetried || undefined,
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
    jobName: jobNameOf(repo),
    job: walksOf(context.store, refOf(GIT_REPO.kind, repo.metadata))?.[0],
    hasFailedJob: status.gitJobStatus === "Failed",
    jobFailure: failureOf(status.conditions, "Stalled", maskContext),
    sensitive: new Sensitive(repo),
  };
}

export function helmOpFacts(context: DeriveContext, helmOp: HelmOp): OriginFacts {
  const bundle = context.store.get(BUNDLES, helmOp.metadata);
  const isComparable = bundle?.spec.helmOpOptions && !bundle.metadata.isInexact && !helmOp.metadata.isInexact;
  return {
    ...originFacts(context, HELM_OP.kind, helmOp),
    chartVersion: {
      wanted: String(helmOp.spec.helm?.version ?? ""),
      chosen: helmOp.status.version || undefined,
    },
    pendingEdits: isComparable ? pendingEdits(helmOp, bundle) : undefined,
    lease: leaseFacts(context.store, context.systemNamespace, "helmops", helmOp),
    pollFailure: failureOf(helmOp.status.conditions, "Polled", () => contextOfOrigin(context.store, helmOp)),
    polledAt: helmOp.status.lastPollingTriggered ?? undefined,
  };
}

function originFacts({ store, secrets }: DeriveContext, kind: string, origin: Origin): OriginFacts {
  const { conditions } = origin.status;
  const { clientSecretName, helmSecretName, helmSecretNameForPaths } = origin.spec;
  const maskContext = (): MaskContext => contextOfOrigin(store, origin);
  return {
    ...objectFacts(kind, origin),
    isPaused: origin.spec.paused,
    counted: origin.status.summary?.desiredReady,
    refusal: failureOf(conditions, "Accepted", maskContext),
    gitSecret: clientSecretName || undefined,
    helmSecret: helmSecretName || undefined,
    helmSecretForPaths: helmSecretNameForPaths || undefined,
    unmet: unmetCondition(
      conditions?.filter(({ type }) => type !== "GitPolling" || !origin.spec.disablePolling),
      maskContext,
    ),
    missingSecrets: credentialsOf(origin)
      .filter((name) => store.isAbsent(ANY_SECRETS, name) && secrets.wouldHoldAny(name))
      .map(({ name }) => name),
  };
}

/** What a forced sync is tried once for. */
export function retriedStateOf({ status }: GitRepo): string {
  return status.webhookCommit && status.webhookCommit !== status.commit
    ? status.webhookCommit
    : (status.commit ?? "");
}

/** With polling on, the next poll makes up for it. Before v0.15.3 only the status's last write dates a webhook. */
function lostWebhookOf({ metadata, spec, status }: GitRepo): GitRepoFacts["webhook"] {
  const { webhookCommit: commit, lastWebhookTime } = status;
  if (!spec.disablePolling || spec.revision || !commit || commit === status.commit) return undefined;
  return { commit, since: lastWebhookTime ?? metadata.managedFields?.reduce(laterStatusWrite, undefined) };
}

/** Undefined unless all of them were looked for. */
function bundleNamesOf(context: DeriveContext, repo: GitRepo): string[] | undefined {
  const { store } = context;
  const { metadata } = repo;
  const listed = store.get(REPO_BUNDLES, metadata);
  if (listed) return listed.names;
  // A dump of Fleet's kinds has no Bundle at all once the only one is gone.
  const wereListed =
    store.wasListed(BUNDLES, metadata.namespace) || (store.origin === "dump" && hasTarget(context, repo));
  const own = store.group(BUNDLES, idOf(metadata));
  return wereListed ? own.map((bundle) => bundle.metadata.name) : undefined;
}

/** A GitRepo that targets no cluster counts no deployment either, whether or not it has Bundles. */
function hasTarget({ store, members }: DeriveContext, repo: GitRepo): boolean {
  const bundle = { metadata: repo.metadata, spec: { targets: targetsOf(repo) }, status: {} };
  const isTarget = targetingOf(listersOf(store), bundle);
  return members.values().some((member) => isTarget(member) === true);
}
