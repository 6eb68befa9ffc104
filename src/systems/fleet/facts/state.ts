// Predicates over the facts, shared by the checks and the repairs.

import type { Evidence } from "#analysis/analyzer.ts";
import { earliest, latest } from "#kube/metadata.ts";
import type { Name, ObjectRef } from "#kube/objects.ts";
import { describeRef, idOf, refOf } from "#kube/objects.ts";
import { MINUTE, SECOND } from "#support/duration.ts";
import { count } from "#support/words.ts";
import { LABEL } from "../api/labels.ts";
import { isAgentBundle } from "../api/names.ts";
import { GIT_REPO, HELM_OP } from "../api/resources.ts";
import { DEFAULT_CHECKIN_MS } from "./install.ts";
import type {
  BundleFacts,
  BundleGroup,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
  GitRepoFacts,
  LeaseFacts,
  OriginFacts,
} from "./types.ts";

export type FleetEvidence = Evidence<FleetFacts>;

/** Fleet's leader holds its Lease for 30 s by default. The margin is for clocks, and for a failover. */
const LEASE_MARGIN_MS: number = 30 * SECOND;

export type DeploymentFault =
  "options-hash-mismatch" | "options-secret-missing" | "live-values-lost" | "live-values-stale";
export type BundleFault = "bundle-values-missing" | "bundle-values-mismatch";

export function faultOf({ values }: DeploymentFacts): DeploymentFault | undefined {
  const { recordedHash, secret, proof, hasLiveValues } = values;
  if (recordedHash && secret.state === "absent") return "options-secret-missing";
  if (recordedHash && secret.state === "present" && secret.hash !== recordedHash)
    return "options-hash-mismatch";
  if (proof !== "refuted") return undefined;
  return hasLiveValues ? "live-values-stale" : "live-values-lost";
}

/** The agent refuses a Secret that is missing or does not fit, and installs from any other. */
export function mayRunWrongValues(fault: string | null | undefined): boolean {
  return fault === "live-values-lost" || fault === "live-values-stale";
}

/** The repair of its fault must leave a note, since nothing shows that the release has the right values. */
export function leavesUnverified(deployment: DeploymentFacts): boolean {
  return mayRunWrongValues(faultOf(deployment)) && deployment.running?.state !== "verified";
}

export function bundleFaultOf({ values: { recordedHash, secret } }: BundleFacts): BundleFault | undefined {
  if (!recordedHash || secret.state === "unread") return undefined;
  if (secret.state === "absent") return "bundle-values-missing";
  return secret.hash === recordedHash ? undefined : "bundle-values-mismatch";
}

export function hasUnreadSecret({ values }: DeploymentFacts | BundleFacts): boolean {
  return Boolean(values.recordedHash) && values.secret.state === "unread" && !values.secret.isSkipped;
}

/** A version 1 snapshot records this for the whole scan, and not for each Bundle. */
export function isComplete(facts: FleetFacts, group: BundleGroup): boolean {
  return group.isComplete ?? facts.isComplete;
}

/** Null where none was found, and some may not have been read. */
export function countDeployments(facts: FleetFacts, group: BundleGroup): number | null {
  return group.deployments.length || (isComplete(facts, group) ? 0 : null);
}

/** Whether the fault stops the whole Bundle. From v0.14.4 Fleet passes over a missing Secret, and says so. */
export function freezes(deployment: DeploymentFacts): boolean {
  const fault = faultOf(deployment);
  return (
    fault === "options-hash-mismatch" ||
    (fault === "options-secret-missing" && !deployment.isWaitingForValues)
  );
}

/** Whether a values fault stops the Bundle, or may do so in a Secret that was not read. */
export function mayBeFrozen({ bundle, deployments }: BundleGroup): boolean {
  if (bundle && (bundleFaultOf(bundle) || hasUnreadSecret(bundle))) return true;
  return deployments.some((deployment) => freezes(deployment) || hasUnreadSecret(deployment));
}

export function hasValuesError({ error }: BundleFacts): boolean {
  return error?.cause === "hash-mismatch" || error?.cause === "secret-missing";
}

/** As Fleet counts it against `maxUnavailable`. */
export function isUnavailable({ id, appliedId, isReady }: DeploymentFacts): boolean {
  return (appliedId ?? "") !== (id ?? "") || !isReady;
}

export function controllerOf({ lease }: BundleFacts | OriginFacts, now: number): "live" | "dead" | "unknown" {
  if (!lease || lease.state === "unread") return "unknown";
  return isLeaseExpired(lease, now) ? "dead" : "live";
}

export function isLeaseExpired(
  { renewedAt = "", durationSeconds = 0 }: Omit<LeaseFacts, "state">,
  now: number,
): boolean {
  return !(now <= Date.parse(renewedAt) + durationSeconds * SECOND + LEASE_MARGIN_MS);
}

/** A check-in may be a third of the interval late, or a minute if that is more. */
export function isAgentOffline(
  { lastSeen, checkinIntervalMs = DEFAULT_CHECKIN_MS }: Pick<ClusterFacts, "lastSeen" | "checkinIntervalMs">,
  now: number,
): boolean {
  return !(now - Date.parse(lastSeen ?? "") < checkinIntervalMs + Math.max(MINUTE, checkinIntervalMs / 3));
}

export function isDone(deployment: DeploymentFacts): boolean {
  const { error, unmet, isForcedSyncDue, isWaitingForValues, deletingSince } = deployment;
  return (
    stateOf(deployment) === "Ready" &&
    !(error || unmet || isForcedSyncDue || isWaitingForValues || deletingSince)
  );
}

/** An agent clears the applied ID of its own deployment when that is modified, in order to install it again. */
export function isAgentModified({ ref, appliedId, unready }: DeploymentFacts): boolean {
  return isAgentBundle(ref) && !appliedId && Boolean(unready?.modified?.length);
}

/** "3 clusters", or "its clusters" where none of its deployments was read. */
export function describeClusters(group: BundleGroup): string {
  const known = group.deployments.length + unreadDeploymentsOf(group);
  return known > 0 ? count(known, "cluster") : "its clusters";
}

/** How many deployments the Bundle's status counts, beyond those that we have. */
export function unreadDeploymentsOf({ bundle, deployments }: BundleGroup): number {
  const { targeted = 0, pending = 0 } = (!bundle?.deletingSince && bundle?.summary) || {};
  return Math.max(0, targeted - pending - deployments.length);
}

/** Returns a way to look up the Bundles of a GitRepo or a HelmOp. */
export function bundlesByOrigin({ groups }: FleetFacts): (origin: OriginFacts) => BundleFacts[] {
  const byOrigin = Map.groupBy(
    groups.flatMap(({ bundle }) => bundle ?? []),
    ({ ref, isHelmOp, labels }) =>
      describeRef(
        isHelmOp
          ? { ...ref, kind: HELM_OP.kind }
          : { ...ref, kind: GIT_REPO.kind, name: labels?.[LABEL.repo] ?? "" },
      ),
  );
  return ({ ref }: OriginFacts): BundleFacts[] => byOrigin.get(describeRef(ref)) ?? [];
}

/** When we last wrote one of its deployments, or a Secret. A nudge of the Bundle does not count. */
export function lastRepairOf({ bundle, deployments }: BundleGroup): string | undefined {
  return deployments.reduce(
    (time, deployment) => latest(time, deployment.repairedAt, deployment.values.secret.repairedAt),
    bundle?.values.secret.repairedAt,
  );
}

/**
 * A repair was written and the Bundle was not woken after it, as when a heal is killed in between. A repair
 * from before the Bundle's present error does not count: `fleet apply` wipes the trace of old nudges.
 */
export function awaitsNudge(group: BundleGroup): boolean {
  const { bundle } = group;
  const repairedAt = lastRepairOf(group);
  return (
    repairedAt !== undefined &&
    repairedAt > (bundle?.repairedAt ?? "") &&
    repairedAt >= (bundle?.error?.since ?? "")
  );
}

export function repoRefOf({ ref, labels }: BundleFacts): ObjectRef {
  return refOf(GIT_REPO.kind, { namespace: ref.namespace, name: labels?.[LABEL.repo] ?? "" });
}

export function groupsOfRepo({ groups }: FleetFacts, { namespace, name }: Name): BundleGroup[] {
  return groups.filter(
    ({ bundle }) => bundle?.ref.namespace === namespace && bundle?.labels?.[LABEL.repo] === name,
  );
}

export function gitRepoOf(facts: FleetFacts, { ref, labels }: BundleFacts): GitRepoFacts | undefined {
  const id = idOf({ namespace: ref.namespace, name: labels?.[LABEL.repo] ?? "" });
  return facts.gitRepos.find((repo) => idOf(repo.ref) === id);
}

/** GetDeploymentState in internal/cmd/controller/summary. */
export function stateOf({
  id = "",
  stagedId = "",
  appliedId = "",
  error,
  isReady,
  isModified,
}: DeploymentFacts): string {
  if (appliedId !== id) return error ? "ErrApplied" : "WaitApplied";
  if (!isReady) return "NotReady";
  if (id !== stagedId) return "OutOfSync";
  return isModified ? "Modified" : "Ready";
}

export type DeploymentInGroup = { deployment: DeploymentFacts; group: BundleGroup };

/** The agent has something to do for it. A pause or a schedule is the user's wish. */
export function isBehind(deployment: DeploymentFacts): boolean {
  const { id, appliedId, error, isForcedSyncDue } = deployment;
  return (
    Boolean(id) &&
    !isHeldOnPurpose(deployment) &&
    !isAgentModified(deployment) &&
    (id !== appliedId || Boolean(error) || Boolean(isForcedSyncDue))
  );
}

export function isHeldOnPurpose({ isPaused, isOffSchedule, deletingSince }: DeploymentFacts): boolean {
  return Boolean(isPaused || isOffSchedule || deletingSince);
}

/** When the present wait began, or later: the estimate never makes a wait look longer than it is. */
export function waitingSince({ deployment, group }: DeploymentInGroup): string | undefined {
  const { changedAt, repairedAt, reportedAt, error, id, appliedId, lastWrite, values } = deployment;
  const changed = changedAt ?? group.bundle?.reportedAt;
  // A new commit moves the spec's time and a new message the condition's, so the older of the two counts.
  const failingSince = error && earliest(error.since, id !== appliedId && lastWrite ? changedAt : undefined);
  return latest(failingSince ?? latest(changed, reportedAt), repairedAt, values.secret.repairedAt);
}
