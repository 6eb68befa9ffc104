// Whether a commit has reached every cluster in scope, and what holds it back.

import { type Diagnosis, selectedIn } from "#analysis/diagnosis.ts";
import type { Finding } from "#analysis/finding.ts";
import { causeOf } from "#analysis/finding.ts";
import type { Verdict } from "#analysis/verdict.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { count } from "#support/words.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { STALL_CAUSES } from "#systems/fleet/checks/stalls/causes.ts";
import { bundlesByOrigin, gitRepoOf, isBundleDone } from "#systems/fleet/facts/state.ts";
import type { BundleFacts, FleetFacts, GitRepoFacts } from "#systems/fleet/facts/types.ts";
import { type BundleStatus, statusOf } from "../status/status.ts";

export type Blocker = { object: ObjectRef; cluster?: string; cause: string; message: string };

export type Progress = {
  /** Counted in deployments. */
  targeted: number;
  current: number;
  /** The commits that the Bundles in scope are to reach. */
  commits: string[];
  /** None once the rollout is over. */
  blockers: Blocker[];
  /** The faults that no waiting will cure. */
  fatal: Finding[];
};

export function reasonOf(verdict: Verdict): Pick<Blocker, "cause" | "message"> | undefined {
  if (verdict.state === "waiting") return { cause: verdict.wait.cause.name, message: verdict.wait.message };
  if (verdict.state !== "faulty") return undefined;
  return { cause: causeOf(verdict.finding).name, message: verdict.finding.message };
}

/** `commit` may be a prefix. Without it, each Bundle is to reach the newest commit that its GitRepo has seen. */
export function progressOf(diagnosis: Diagnosis, commit?: string): Progress {
  const facts = diagnosis.facts as FleetFacts;
  const { bundles, origins } = statusOf(diagnosis);
  const wantedBy = (bundle: BundleFacts): string | undefined =>
    commit ?? newestOf(gitRepoOf(facts, bundle)) ?? bundle.labels?.[LABEL.commit];
  const isAtCommit = (bundle: BundleFacts): boolean =>
    (bundle.labels?.[LABEL.commit] ?? "").startsWith(wantedBy(bundle) ?? "");
  const arrived = bundles.filter(({ bundle }) => isAtCommit(bundle));
  const blockers = [
    ...origins.flatMap(({ object, verdict }) => {
      const reason = reasonOf(verdict);
      const mayHideCommit = !commit || arrived.length < bundles.length;
      const { holdsBackWait } =
        (verdict.state === "waiting" && verdict.wait.cause) ||
        (verdict.state === "faulty" && causeOf(verdict.finding)) ||
        {};
      const isBlocking =
        holdsBackWait === "always" || (holdsBackWait === "until-commit-arrives" && mayHideCommit);
      return reason && isBlocking ? { object, ...reason } : [];
    }),
    ...bundles.flatMap((status) =>
      isAtCommit(status.bundle) ? blockersOf(status) : awaitsCommit(status, wantedBy(status.bundle)),
    ),
  ];
  const targeted = bundles.reduce(
    (sum, { clusters, deployments }) => sum + (clusters.targeted ?? deployments.length),
    0,
  );
  const [first] = [...bundles.map(({ bundle }) => bundle.ref), ...origins.map(({ object }) => object)];
  const nothing = {
    object: first ?? (selectedIn(diagnosis)[0] as ObjectRef),
    cause: "no-cluster-targeted",
    message: "Nothing is deployed to any cluster.",
  };
  // A Bundle and its deployments share a name.
  const blocked = new Set(blockers.map(({ object }) => object.name));
  const blocks = ({ object, holdsUp = [] }: Finding): boolean =>
    [object, ...holdsUp].some(({ name }) => blocked.has(name));
  return {
    targeted,
    current: arrived.flatMap(({ deployments }) => deployments).filter(({ isCurrent }) => isCurrent).length,
    commits: [...new Set(bundles.flatMap(({ bundle }) => wantedBy(bundle) ?? []))],
    blockers: targeted === 0 && blockers.length === 0 ? [nothing] : blockers,
    fatal: diagnosis.findings
      .filter((found) => found.severity === "error" && !found.grace && blocks(found))
      .filter((found) => isOfThisCommit(found, facts, isAtCommit, commit)),
  };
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

function blockersOf({
  bundle,
  clusters,
  deployments,
  verdict,
  isWhole,
  hasUnavailable,
}: BundleStatus): Blocker[] {
  const behind = { cause: "bundle", message: "Fleet has yet to pass the Bundle's change on to it." };
  const ofDeployments = deployments
    .filter(({ isCurrent }) => !isCurrent)
    .map(({ object, cluster, verdict: own }) => ({
      object,
      cluster,
      ...(reasonOf(own) ?? reasonOf(verdict) ?? behind),
    }));
  const missing = (clusters.targeted ?? 0) - deployments.length;
  if (missing > 0)
    return [
      ...ofDeployments,
      {
        object: bundle.ref,
        cause: "pending",
        message: `Fleet has made no deployment yet for ${count(missing, "cluster")}.`,
      },
    ];
  if (ofDeployments.length > 0) return ofDeployments;
  // Between two partitions every deployment looks done, and only the Bundle's status shows that more is to come.
  const isOver = isWhole ? isBundleDone(bundle) : !bundle.holdsPartitions || hasUnavailable;
  return isOver ? [] : [{ object: bundle.ref, ...(reasonOf(verdict) ?? behind) }];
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
