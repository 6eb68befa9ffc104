import type { MaskContext } from "#analysis/errors/mask.ts";
import { latest } from "#kube/metadata.ts";
import { idOf, type ManagedFields } from "#kube/objects.ts";
import { RETRIED_ANNOTATION } from "#repair/write.ts";
import type { Store } from "#store/store.ts";
import { type AgentError, agentErrorOf, failureOf, unmetCondition } from "../api/conditions.ts";
import { LABEL } from "../api/labels.ts";
import { clusterNameOf, contentAwaitedBy, releaseOf } from "../api/names.ts";
import { BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import type { BundleDeployment, Options } from "../api/shapes.ts";
import type { Targeting } from "../model/targeting.ts";
import { valuesReferencesOf } from "../model/values-sources.ts";
import { RELEASES } from "../sources/downstream.ts";
import { CLUSTERS, CONTENTS } from "../sources/management.ts";
import { LIVE_OBJECTS, type LiveObjects, liveStateOf } from "../sources/workloads.ts";
import type { DeriveContext } from "./context.ts";
import { contextOfDeployment } from "./mask-context.ts";
import { objectFacts, presenceOf } from "./object-facts.ts";
import { isRedeployOwed, isRedeployUnanswered } from "./redeploy-state.ts";
import { runningRelease } from "./running.ts";
import type { DeploymentFacts, InstallFacts, Presence, RunningRelease, ValuesFacts } from "./types.ts";
import { unrenderedPathsOf } from "./unrendered.ts";
import type { Pair } from "./values/assessor.ts";

export function deploymentFacts(
  context: DeriveContext,
  isTarget: Targeting | undefined,
  { deployment, secret }: Pair,
  values: ValuesFacts,
): DeploymentFacts {
  const { store, members } = context;
  const { metadata, spec, status } = deployment;
  const clusterName = clusterNameOf(deployment);
  const member = clusterName && members.get(idOf(clusterName));
  const cluster = member?.id ?? (clusterName && idOf(clusterName));
  const clusterState = member
    ? "present"
    : clusterName && store.isAbsent(CLUSTERS, clusterName)
      ? "absent"
      : "unread";
  const own = objectFacts(BUNDLE_DEPLOYMENT.kind, deployment);
  const maskContext = (): MaskContext => contextOfDeployment(store, deployment);
  const error = agentErrorOf(
    status.conditions,
    status.appliedDeploymentID === spec.deploymentID,
    maskContext,
  );
  const running = runningRelease(store.get(RELEASES, metadata), deployment, values, maskContext);
  return {
    // Spreading `own` would have the runtime regrow each of 25,000 objects three times.
    ref: own.ref,
    uid: own.uid,
    createdAt: own.createdAt,
    labels: own.labels,
    lastWrite: own.lastWrite,
    changedAt: own.changedAt,
    repairedAt: own.repairedAt,
    deletingSince: own.deletingSince,
    finalizers: own.finalizers,
    cluster,
    clusterState,
    displayName: member?.cluster.metadata.labels?.[LABEL.displayName],
    isTarget: clusterState === "absent" ? false : member && isTarget?.(member),
    generation: metadata.generation,
    id: spec.deploymentID,
    stagedId: spec.stagedDeploymentID,
    appliedId: status.appliedDeploymentID,
    isReady: status.ready,
    isModified: !status.nonModified,
    isPaused: spec.paused,
    isOffSchedule: spec.offSchedule,
    isWaitingForValues: spec.waitingForValues,
    isForcedSyncDue: (spec.options.forceSyncGeneration ?? 0) > (status.syncGeneration ?? 0),
    isRedeployDue: isRedeployUnanswered(deployment) || undefined,
    isRedeployOwed: isRedeployOwed(deployment, typeof secret === "object" ? secret : undefined) || undefined,
    reportedAt:
      metadata.managedFields?.reduce(laterStatusWrite, metadata.creationTimestamp) ??
      metadata.creationTimestamp,
    error,
    install: installFacts(deployment, error, running),
    unmet: unmetCondition(status.conditions, maskContext),
    wasRetried: wasRetried(deployment),
    unready: unreadyFacts(deployment),
    release: status.release,
    hasReleaseName: Boolean(spec.options.helm?.releaseName),
    ...helmOptionFacts(spec.options),
    content: contentState(store, deployment),
    dependsOn: spec.dependsOn,
    resources: status.resources,
    values,
    unrenderedPaths: unrenderedPathsOf(deployment, member?.cluster, values),
    running,
    live: liveObjectsOf(store, deployment),
  };
}

/** A look from before the agent's last word is of no use. */
function liveObjectsOf(store: Store, deployment: BundleDeployment): LiveObjects | undefined {
  const read = store.get(LIVE_OBJECTS, deployment.metadata);
  return read && read.readFor === liveStateOf(deployment)
    ? { workloads: read.workloads, missing: read.missing, change: read.change }
    : undefined;
}

function installFacts(
  deployment: BundleDeployment,
  error?: AgentError,
  running?: RunningRelease,
): InstallFacts | undefined {
  if (!error && !running?.attempt) return undefined;
  const { options, ociContents, helmChartOptions } = deployment.spec;
  const release = releaseOf(deployment);
  return {
    release,
    valuesFrom: valuesReferencesOf(options, release.namespace),
    timeoutSeconds: options.helm?.timeoutSeconds || undefined,
    downloadsFiles: Boolean(ociContents || helmChartOptions) || undefined,
  };
}

function wasRetried({ metadata, spec }: BundleDeployment): true | undefined {
  const retriedFor = metadata.annotations?.[RETRIED_ANNOTATION];
  return (retriedFor !== undefined && retriedFor === spec.deploymentID) || undefined;
}

function helmOptionFacts(options: Options): Partial<DeploymentFacts> {
  const { helm, correctDrift, diff, keepResources, namespace, defaultNamespace } = options;
  return {
    namespace: namespace || defaultNamespace,
    keepsResources: keepResources === true || undefined,
    replacesObjects: Boolean(helm?.force || correctDrift?.force) || undefined,
    hidesEdits: Boolean(diff?.comparePatches?.length) || undefined,
  };
}

function unreadyFacts({
  spec,
  status: { troubled, conditions },
}: BundleDeployment): DeploymentFacts["unready"] {
  return (
    troubled && { ...failureOf(conditions, "Ready"), ...troubled, correctsDrift: spec.correctDrift?.enabled }
  );
}

export function laterStatusWrite(
  since: string | undefined,
  { subresource, time }: ManagedFields,
): string | undefined {
  return subresource ? latest(since, time) : since;
}

function contentState(store: Store, deployment: BundleDeployment): Presence | "deleting" | undefined {
  const name = contentAwaitedBy(deployment);
  if (!name) return undefined;
  return store.get(CONTENTS, name)?.metadata.deletionTimestamp
    ? "deleting"
    : presenceOf(store, CONTENTS, name);
}
