// Predicates over the facts, shared by the checks and the repairs.

import type { Evidence } from "#analysis/analyzer.ts";
import { latest } from "#kube/metadata.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import { type Address, addressOf } from "#store/source.ts";
import { MINUTE, SECOND } from "#support/duration.ts";
import { count } from "#support/words.ts";
import { exported, GIT_REPO, HELM_OP, LABEL, parseId } from "../objects.ts";
import { RELEASES } from "../read/downstream/sources.ts";
import * as sources from "../read/sources.ts";
import { DEFAULT_CHECKIN_MS } from "./install.ts";
import type {
  BundleFacts,
  BundleGroup,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
  GitRepoFacts,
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

/** None of the Bundle's objects could need a repair, or depend on deployments that were not read. */
export function isSettled({ bundle, deployments }: BundleGroup): boolean {
  if (
    !bundle?.isObserved ||
    bundle.error ||
    bundle.deletingSince ||
    bundle.holdsPartitions ||
    bundleFaultOf(bundle)
  )
    return false;
  const isUpToDate = (deployment: DeploymentFacts): boolean =>
    !faultOf(deployment) && deployment.id === deployment.stagedId && deployment.id === deployment.appliedId;
  return deployments.every(isUpToDate) && labelDrift(bundle, deployments).length === 0;
}

/** A healthy rollout needs no look at other Bundles, and watch mode sees many of those. */
export function mayNeedRepair({ bundle, deployments }: BundleGroup): boolean {
  if (bundle && (bundle.error || bundleFaultOf(bundle))) return true;
  return deployments.some(
    (one) =>
      faultOf(one) ||
      one.isRedeployOwed ||
      (one.release && !one.appliedId) ||
      one.running?.state === "differs" ||
      one.running?.state === "missing",
  );
}

export function controllerOf({ lease }: BundleFacts | OriginFacts, now: number): "live" | "dead" | "unknown" {
  if (!lease || lease.state === "unread") return "unknown";
  const expiry = Date.parse(lease.renewedAt ?? "") + (lease.durationSeconds ?? 0) * SECOND + LEASE_MARGIN_MS;
  return now <= expiry ? "live" : "dead";
}

/** A check-in may be a third of the interval late, or a minute if that is more. */
export function isAgentOffline(
  { lastSeen, checkinIntervalMs = DEFAULT_CHECKIN_MS }: ClusterFacts,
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

export function isBundleDone({ isObserved, error, unmet, deletingSince, summary }: BundleFacts): boolean {
  return isObserved && !(error || unmet || deletingSince) && (!summary || summary.ready >= summary.targeted);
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

/** The deployments that Fleet's next complete pass deletes, or may: that uninstalls their releases. */
export function untargetedDeployments({ bundle, deployments }: BundleGroup): DeploymentFacts[] {
  const hasPassed = bundle?.isObserved && !bundle.error && !bundleFaultOf(bundle);
  return deployments.filter(({ isTarget, isOffSchedule, deletingSince }) => {
    if (!bundle || deletingSince || isOffSchedule) return false;
    // Where we cannot tell whether the cluster is a target: Fleet's last pass over this Bundle kept it.
    return isTarget === false || (isTarget === undefined && !hasPassed);
  });
}

/** What `--allow` must name before anything wakes this Bundle. */
export function uninstallConsent(group: BundleGroup): string[] {
  return untargetedDeployments(group).length > 0 ? ["uninstall"] : [];
}

/** The Bundle's own group, and those of the other Bundles of its GitRepo. */
export function groupsOfSameRepo({ groups }: FleetFacts, { ref, labels }: BundleFacts): BundleGroup[] {
  return groups.filter(
    ({ bundle }) =>
      bundle?.ref.namespace === ref.namespace && bundle?.labels?.[LABEL.repo] === labels?.[LABEL.repo],
  );
}

/** What `--allow` must name before the Bundle's GitRepo is synced, which wakes every Bundle of it. */
export function syncConsent(facts: FleetFacts, bundle: BundleFacts): string[] {
  return ["force-sync", ...new Set(groupsOfSameRepo(facts, bundle).flatMap(uninstallConsent))];
}

export function gitRepoOf(facts: FleetFacts, { ref, labels }: BundleFacts): GitRepoFacts | undefined {
  const id = idOf({ namespace: ref.namespace, name: labels?.[LABEL.repo] ?? "" });
  return facts.gitRepos.find((repo) => idOf(repo.ref) === id);
}

export function deploymentInputs({ ref, running }: DeploymentFacts): Address[] {
  const release = running ? [addressOf(RELEASES, ref)] : [];
  return [addressOf(sources.BUNDLE_DEPLOYMENTS, ref), addressOf(sources.OPTIONS_SECRETS, ref), ...release];
}

export function clusterInputs({ cluster, labels }: DeploymentFacts): Address[] {
  if (!cluster) return [];
  const { namespace = "", name } = parseId(cluster);
  const mapped =
    namespace === labels?.[LABEL.workspace] ? [] : [addressOf(sources.NAMESPACES, { name: namespace })];
  return [{ ...addressOf(sources.CLUSTERS, { namespace, name }), essential: false }, ...mapped];
}

export function bundleInputs({ ref, bundle }: BundleGroup): Address[] {
  if (!ref.namespace) return [];
  const secret = bundle?.values.recordedHash ? [addressOf(sources.VALUES_SECRETS, ref)] : [];
  return [addressOf(sources.BUNDLES, ref), ...secret, ...(bundle ? leaseInputs(bundle) : [])];
}

export function leaseInputs({ lease }: BundleFacts | OriginFacts): Address[] {
  return lease?.name ? [addressOf(sources.LEASES, lease.name)] : [];
}

/** Labels that Fleet gives each deployment itself. */
const OWN_LABELS: Set<string> = new Set([
  LABEL.bundle,
  LABEL.workspace,
  LABEL.cluster,
  LABEL.clusterWorkspace,
  LABEL.content,
  LABEL.managed,
]);

/** The deployments whose labels are not their Bundle's, each with the keys that differ. */
export function labelDrift(
  bundle: BundleFacts,
  deployments: DeploymentFacts[],
): [DeploymentFacts, string[]][] {
  const wanted = exported(bundle.labels, ["fleet.cattle.io/"]);
  const wantedKeys = Object.keys(wanted).filter((key) => !OWN_LABELS.has(key));
  const differences = ({ labels = {} }: DeploymentFacts): string[] => {
    const keys = wantedKeys.filter((key) => labels[key] !== wanted[key]);
    for (const key in labels) if (!key.includes("cattle.io/") && !Object.hasOwn(wanted, key)) keys.push(key);
    return keys;
  };
  return deployments
    .filter(
      (deployment) =>
        deployment.isTarget !== false && !deployment.deletingSince && differences(deployment).length > 0,
    )
    .map((deployment) => [deployment, differences(deployment).sort()]);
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
