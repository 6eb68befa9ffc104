// Whether a commit has reached enough clusters in scope, and what holds it back.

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
import { type Blocker, type BundleStatus, type Reason, reasonOf, statusOf } from "../status/status.ts";
import { type AwaitedCommit, REPLACED } from "./awaited-commit.ts";

export type Progress = {
  /** Counted in deployments. */
  targeted: number;
  current: number;
  /** The commits that the Bundles in scope are to reach. */
  commits: string[];
  /** None once the rollout is over. */
  blockers: Blocker[];
  /** What is accepted, or beyond `--min-ready`. */
  leftBehind: Obstacle[];
  /** The faults that no waiting will cure, and the notes on releases that only a look at them can clear. */
  fatal: Finding[];
  /** Waiting will not help. */
  isHopeless: boolean;
};

export type Obstacle = Blocker & { isAccepted?: boolean };

export type Goal = {
  /** Without it, each Bundle is to reach the newest commit that its GitRepo has seen. */
  commit?: AwaitedCommit;
  /** How many of a Bundle's clusters are enough, given how many are not accepted. */
  enoughOf?(clusters: number): number;
};

type ObstacleTo = (object: ObjectRef) => (Reason & { isAccepted?: boolean }) | undefined;

const BEHIND: Reason = { cause: "bundle", message: "Fleet has yet to pass the Bundle's change on to it." };
export const UNVERIFIED = "release-unverified";

export function progressOf(diagnosis: Diagnosis, { commit, enoughOf }: Goal = {}): Progress {
  const facts = diagnosis.facts as FleetFacts;
  const verdicts = verdictsOf(diagnosis);
  const { bundles, sources } = statusOf(diagnosis, verdicts);
  const lacking = new Map(
    bundles.map(({ bundle }) => {
      const repo = gitRepoOf(facts, bundle);
      return [bundle, commit ? commit.obstacleAt(bundle, repo, diagnosis.now) : behindRepo(bundle, repo)];
    }),
  );
  const isAtCommit = (bundle: BundleFacts): boolean =>
    commit ? commit.isIn(bundle.labels?.[LABEL.commit]) : !behindRepo(bundle, gitRepoOf(facts, bundle));
  const arrived = bundles.filter(({ bundle }) => isAtCommit(bundle));
  const obstacleTo = (object: ObjectRef, hasArrived: boolean): ReturnType<ObstacleTo> => {
    const obstacle = verdicts.obstacleTo(object, hasArrived);
    if (obstacle?.state === "accepted") return { ...(reasonOf(obstacle) as Reason), isAccepted: true };
    if (obstacle?.state !== "unchecked") return obstacle && reasonOf(obstacle);
    const { weight, message } = obstacle.doubt ?? {};
    return message && weight !== "skipped" && weight !== "noted"
      ? { cause: weight === "essential" ? "unchecked" : UNVERIFIED, message }
      : BEHIND;
  };
  const hasArrived = Boolean(commit) && arrived.length === bundles.length;
  const ofBundles = bundles.map((status) => {
    const reason = lacking.get(status.bundle);
    return reason
      ? { obstacles: [{ object: status.bundle.ref, ...reason }], isEnough: false, ready: 0 }
      : progressOfBundle(status, (object) => obstacleTo(object, Boolean(commit)), enoughOf);
  });
  const ofSources = sources.flatMap(({ object }) => {
    const reason = obstacleTo(object, hasArrived);
    // Its Ready condition speaks of all its clusters, also of those outside the scope.
    return reason && reason !== BEHIND && reason.cause !== WAIT_CAUSES.bundles.name
      ? { object, ...reason }
      : [];
  });
  const abandoned = facts.groups
    .flatMap((group) => (group.bundle ? [] : group.deployments))
    .flatMap(({ ref: object, cluster = "" }) => {
      const reason = diagnosis.isInScope(object) && obstacleTo(object, true);
      return reason ? { object, cluster: parseId(cluster).name, ...reason } : [];
    });
  const all: Obstacle[] = [...ofSources, ...ofBundles.flatMap(({ obstacles }) => obstacles), ...abandoned];
  const spare = new Set(ofBundles.flatMap(({ obstacles, isEnough }) => (isEnough ? obstacles : [])));
  // A commit that runs nowhere has not rolled out, whatever is accepted.
  const runsSomewhere = ofBundles.some(({ ready }) => ready > 0);
  const fatal = fatalAmong(
    diagnosis,
    all.filter(({ isAccepted }) => !isAccepted),
    isAtCommit,
    commit,
  );
  const isPassedOver = (one: Obstacle): boolean =>
    runsSomewhere &&
    Boolean(one.isAccepted || (spare.has(one) && fatal.every(({ code }) => code === UNVERIFIED)));
  const holding = all.filter((one) => !isPassedOver(one));
  const blockers = holding.length > 0 ? holding : emptyTargets(diagnosis);
  const wanted = bundles.flatMap(
    ({ bundle, commit: own }) =>
      (isAtCommit(bundle) ? own : (commit?.hash ?? newestOf(gitRepoOf(facts, bundle)))) ?? [],
  );
  return {
    targeted: bundles.reduce(
      (sum, { clusters, deployments }) => sum + (clusters.targeted ?? deployments.length),
      0,
    ),
    current: arrived.flatMap(({ deployments }) => deployments).filter(({ isCurrent }) => isCurrent).length,
    commits: [...new Set(wanted)],
    blockers,
    leftBehind: all.filter(isPassedOver),
    fatal: blockers.length > 0 ? fatal : [],
    isHopeless: blockers.length > 0 && (fatal.length > 0 || blockers.some(({ cause }) => cause === REPLACED)),
  };
}

function fatalAmong(
  { facts, findings }: Diagnosis,
  obstacles: Blocker[],
  isAtCommit: (bundle: BundleFacts) => boolean,
  commit?: AwaitedCommit,
): Finding[] {
  if (obstacles.length > 0 && obstacles.every(({ cause }) => cause === UNVERIFIED))
    return findings.filter(({ code }) => code === UNVERIFIED);
  // A Bundle and its deployments share a name.
  const blocked = new Set(obstacles.map(({ object }) => object.name));
  const blocks = ({ object, holdsUp = [] }: Finding): boolean =>
    [object, ...holdsUp].some(({ name }) => blocked.has(name));
  return findings
    .filter((found) => found.severity === "error" && !found.grace && blocks(found))
    .filter((found) => isOfThisCommit(found, facts as FleetFacts, isAtCommit, commit));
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

function behindRepo({ labels }: BundleFacts, repo: GitRepoFacts | undefined): Reason | undefined {
  const [own, newest] = [labels?.[LABEL.commit], newestOf(repo)];
  if (!newest || own?.startsWith(newest)) return undefined;
  const at = own ? `is at commit ${own.slice(0, 8)}` : "has no commit label";
  return { cause: "other-commit", message: `The Bundle ${at}, and not at ${newest.slice(0, 8)}.` };
}

function progressOfBundle(
  { bundle, clusters, deployments, undeployed, isWhole }: BundleStatus,
  obstacleTo: ObstacleTo,
  enoughOf: Goal["enoughOf"],
): { obstacles: Obstacle[]; ready: number; isEnough: boolean } {
  const obstacles: Obstacle[] = deployments.flatMap(({ object, cluster }) => {
    const reason = obstacleTo(object);
    return reason ? { object, cluster, ...reason } : [];
  });
  const ready = deployments.length - obstacles.length;
  const missing = Math.max(undeployed.length, (clusters.targeted ?? 0) - deployments.length);
  const expected = ready + missing + obstacles.filter(({ isAccepted }) => !isAccepted).length;
  const own = obstacleTo(bundle.ref);
  const pending = {
    cause: "pending",
    message: `Fleet has made no deployment yet for ${count(missing, "cluster")}.`,
  };
  // Behind accepted deployments, the Bundle's own wait only sums them up.
  const isOwnShown =
    ready === expected && isWhole && !(obstacles.length > 0 && own?.cause === WAIT_CAUSES.deployments.name);
  if (missing > 0)
    obstacles.push({ object: bundle.ref, ...((bundle.error || own?.isAccepted) && own ? own : pending) });
  else if (own && isOwnShown) obstacles.push({ object: bundle.ref, ...own });
  return {
    obstacles,
    ready,
    isEnough: enoughOf !== undefined && ready < expected && ready >= enoughOf(expected),
  };
}

/** An error that an earlier commit left behind may be just what the awaited one fixes. */
function isOfThisCommit(
  { code, cause, object }: Finding,
  facts: FleetFacts,
  isAtCommit: (bundle: BundleFacts) => boolean,
  commit?: AwaitedCommit,
): boolean {
  if (code !== "rollout-stalled") return true;
  const isIt = ({ ref }: { ref: ObjectRef }): boolean => describeRef(ref) === describeRef(object);
  const repo = facts.gitRepos.find(isIt);
  if (repo && cause === STALL_CAUSES["commit-not-applied"])
    return commit ? commit.isIn(repo.commit) : (repo.commit ?? "").startsWith(newestOf(repo) ?? "");
  if (repo) return !commit || !bundlesByOrigin(facts)(repo).every(isAtCommit);
  const group = facts.groups.find((one) => isIt(one) || one.deployments.some(isIt));
  const { error, changedAt = "" } = group?.deployments.find(isIt) ?? {};
  const isOlderThanSpec = error && !error.isFinal && (error.since ?? "") < changedAt;
  return (
    !group?.bundle || (isAtCommit(group.bundle) && !isOlderThanSpec && (!error || group.bundle.isObserved))
  );
}
