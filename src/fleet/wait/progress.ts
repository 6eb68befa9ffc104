// Whether a commit has reached every cluster in scope, and what holds it back.

import { type Diagnosis, verdictsOf } from "#analysis/diagnosis.ts";
import type { Finding } from "#analysis/finding.ts";
import { describeRef, type ObjectRef, parseId } from "#kube/objects.ts";
import { count } from "#support/words.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { BUNDLE_DEPLOYMENT } from "#systems/fleet/api/resources.ts";
import { STALL_CAUSES } from "#systems/fleet/checks/stalls/causes.ts";
import { WAIT_CAUSES } from "#systems/fleet/checks/wait-causes.ts";
import { bundlesByOrigin, gitRepoOf } from "#systems/fleet/facts/state.ts";
import type { BundleFacts, FleetFacts, GitRepoFacts } from "#systems/fleet/facts/types.ts";
import type { Blocker, Reason } from "../status/status.ts";
import { type BundleStatus, reasonOf, statusOf } from "../status/status.ts";

export type Progress = {
  /** Counted in deployments. */
  targeted: number;
  current: number;
  /** The commits that the Bundles in scope are to reach. */
  commits: string[];
  /** None once the rollout is over. */
  blockers: Blocker[];
  /** The faults that no waiting will cure, and the notes on releases that only a look at them can clear. */
  fatal: Finding[];
};

const BEHIND: Reason = { cause: "bundle", message: "Fleet has yet to pass the Bundle's change on to it." };
export const UNVERIFIED = "release-unverified";

/** `commit` may be a prefix. Without it, each Bundle is to reach the newest commit that its GitRepo has seen. */
export function progressOf(diagnosis: Diagnosis, commit?: string): Progress {
  const facts = diagnosis.facts as FleetFacts;
  const verdicts = verdictsOf(diagnosis);
  const { bundles, origins } = statusOf(diagnosis, verdicts);
  const wantedBy = (bundle: BundleFacts): string | undefined =>
    commit ?? newestOf(gitRepoOf(facts, bundle)) ?? bundle.labels?.[LABEL.commit];
  const isAtCommit = (bundle: BundleFacts): boolean =>
    (bundle.labels?.[LABEL.commit] ?? "").startsWith(wantedBy(bundle) ?? "");
  const arrived = bundles.filter(({ bundle }) => isAtCommit(bundle));
  const obstacleTo = (object: ObjectRef, hasArrived: boolean): Reason | undefined => {
    const obstacle = verdicts.obstacleTo(object, hasArrived);
    if (obstacle?.state !== "unchecked") return obstacle && reasonOf(obstacle);
    const { weight, message } = obstacle.doubt ?? {};
    return message && weight !== "skipped" && weight !== "noted"
      ? { cause: weight === "essential" ? "unchecked" : UNVERIFIED, message }
      : BEHIND;
  };
  const hasArrived = Boolean(commit) && arrived.length === bundles.length;
  const ofBundles = bundles.flatMap((status) =>
    isAtCommit(status.bundle)
      ? blockersOf(status, (object) => obstacleTo(object, Boolean(commit)))
      : awaitsCommit(status, wantedBy(status.bundle)),
  );
  const ofOrigins = origins.flatMap(({ object }) => {
    const reason = obstacleTo(object, hasArrived);
    // Its Ready condition speaks of all its clusters, also of those outside the scope.
    return reason && reason !== BEHIND && reason.cause !== WAIT_CAUSES.bundles.name
      ? { object, ...reason }
      : [];
  });
  const leftBehind = facts.groups
    .flatMap((group) => (group.bundle ? [] : group.deployments))
    .flatMap(({ ref: object, cluster = "" }) => {
      const reason = diagnosis.isInScope(object) && obstacleTo(object, true);
      return reason ? { object, cluster: parseId(cluster).name, ...reason } : [];
    });
  const all = [...ofOrigins, ...ofBundles, ...leftBehind];
  const blockers = all.length > 0 ? all : emptyTargets(diagnosis);
  const targeted = bundles.reduce(
    (sum, { clusters, deployments }) => sum + (clusters.targeted ?? deployments.length),
    0,
  );
  // A Bundle and its deployments share a name.
  const blocked = new Set(blockers.map(({ object }) => object.name));
  const blocks = ({ object, holdsUp = [] }: Finding): boolean =>
    [object, ...holdsUp].some(({ name }) => blocked.has(name));
  return {
    targeted,
    current: arrived.flatMap(({ deployments }) => deployments).filter(({ isCurrent }) => isCurrent).length,
    commits: [...new Set(bundles.flatMap(({ bundle }) => wantedBy(bundle) ?? []))],
    blockers,
    fatal: blockers.every(({ cause }) => cause === UNVERIFIED)
      ? diagnosis.findings.filter(({ code }) => code === UNVERIFIED)
      : diagnosis.findings
          .filter((found) => found.severity === "error" && !found.grace && blocks(found))
          .filter((found) => isOfThisCommit(found, facts, isAtCommit, commit)),
  };
}

/** A target that goes to no cluster is never ready, whatever the other targets do. */
function emptyTargets({ scope, select }: Diagnosis): Blocker[] {
  return scope.targets.flatMap((target) => {
    const objects = select({ ...scope, targets: [target] });
    const [object = { kind: target.type.resource?.kind ?? "", name: target.name ?? "" }] = objects;
    return objects.some(({ kind }) => kind === BUNDLE_DEPLOYMENT.kind)
      ? []
      : { object, cause: "no-cluster-targeted", message: "Nothing is deployed to any cluster." };
  });
}

function newestOf(repo: GitRepoFacts | undefined): string | undefined {
  return repo?.polledCommit || repo?.commit || undefined;
}

function awaitsCommit({ bundle, commit }: BundleStatus, wanted: string = ""): Blocker {
  const at = commit ? `is at commit ${commit.slice(0, 8)}` : "has no commit label";
  return {
    object: bundle.ref,
    cause: "other-commit",
    message: `The Bundle ${at}, and not at ${wanted.slice(0, 8)}.`,
  };
}

function blockersOf(
  { bundle, clusters, deployments, undeployed, isWhole }: BundleStatus,
  obstacleTo: (object: ObjectRef) => Reason | undefined,
): Blocker[] {
  const ofDeployments = deployments.flatMap(({ object, cluster }) => {
    const reason = obstacleTo(object);
    return reason ? { object, cluster, ...reason } : [];
  });
  const missing = Math.max(undeployed.length, (clusters.targeted ?? 0) - deployments.length);
  const own = obstacleTo(bundle.ref);
  if (missing === 0)
    return ofDeployments.length === 0 && isWhole && own ? [{ object: bundle.ref, ...own }] : ofDeployments;
  const pending = {
    cause: "pending",
    message: `Fleet has made no deployment yet for ${count(missing, "cluster")}.`,
  };
  return [...ofDeployments, { object: bundle.ref, ...(bundle.error && own ? own : pending) }];
}

/** An error that an earlier commit left behind may be just what the awaited one fixes. */
function isOfThisCommit(
  { code, cause, object }: Finding,
  facts: FleetFacts,
  isAtCommit: (bundle: BundleFacts) => boolean,
  commit?: string,
): boolean {
  if (code !== "rollout-stalled") return true;
  const isIt = ({ ref }: { ref: ObjectRef }): boolean => describeRef(ref) === describeRef(object);
  const repo = facts.gitRepos.find(isIt);
  if (repo && cause === STALL_CAUSES["commit-not-applied"])
    return (repo.commit ?? "").startsWith(commit ?? newestOf(repo) ?? "");
  if (repo) return !commit || !bundlesByOrigin(facts)(repo).every(isAtCommit);
  const group = facts.groups.find((one) => isIt(one) || one.deployments.some(isIt));
  const { error, changedAt = "" } = group?.deployments.find(isIt) ?? {};
  const isOlderThanSpec = error && !error.isFinal && (error.since ?? "") < changedAt;
  return (
    !group?.bundle || (isAtCommit(group.bundle) && !isOlderThanSpec && (!error || group.bundle.isObserved))
  );
}
