// This says how far the deployments of each cluster and each Bundle in scope have come. The verdicts come from the one table.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import { verdictsOf } from "#analysis/diagnosis-verdicts.ts";
import type { Verdict } from "#analysis/verdict.ts";
import { causeIn, type VerdictTable, worstFirst } from "#analysis/verdict.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { idOf, parseId } from "#kube/objects.ts";
import { matchesSelector } from "#kube/selector.ts";
import { RolloutWords } from "#report/rollout-words.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { BUNDLE_DEPLOYMENT } from "#systems/fleet/api/resources.ts";
import { isHeldBackIn, isPassedOn } from "#systems/fleet/facts/progress.ts";
import { gitRepoOf, unreadDeploymentsOf } from "#systems/fleet/facts/state.ts";
import type {
  BundleFacts,
  BundleGroup,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
  GitRepoFacts,
  OriginFacts,
} from "#systems/fleet/facts/types.ts";

export type DeploymentStatus = {
  object: ObjectRef;
  bundle: string;
  /** This is the name that people know the cluster by. */
  cluster: string;
  /** The deployment runs this commit. Fleet does not record an earlier one, so that is null unless the release was read. */
  commit: string | null;
  /** It has installed the Bundle as it is now, and is ready. */
  isCurrent: boolean;
  verdict: Verdict;
};

/** A row that is not in scope is there only because some of its deployments are. */
type Row = { verdict: Verdict; isInScope: boolean };

/** Null stands for a number that could not be read. */
export type ClusterStatus = Row & {
  cluster: ClusterFacts;
  displayName: string;
  /** Its row shows this. `verdict` is that of the whole cluster, whatever the scope. */
  verdictInScope: Verdict;
  deployments: Record<Verdict["state"], number | null>;
};

export type BundleStatus = Row & {
  bundle: BundleFacts;
  commit?: string;
  clusters: Record<"targeted" | "current" | "behind" | "faulty", number | null>;
  deployments: DeploymentStatus[];
  /** These targets are in scope, and have no deployment. */
  undeployed: string[];
  /** All of its clusters are in scope. */
  isWhole: boolean;
  /** Its row shows this. It has the state of `verdict`, with the cause from a cluster in scope if one has that state. */
  verdictInScope: Verdict;
};

/** A GitRepo or a HelmOp. */
export type SourceStatus = {
  object: ObjectRef;
  branch?: string;
  /** The GitRepo is pinned to this revision. */
  revision?: string;
  commit?: string;
  chartVersion?: OriginFacts["chartVersion"];
  polledAt?: string;
  isPaused?: boolean;
  verdict: Verdict;
};

export type FleetStatus = {
  /** The image tag of Fleet's controller, if its Deployment was read. */
  release?: string;
  clusters: ClusterStatus[];
  bundles: BundleStatus[];
  sources: SourceStatus[];
  paused: { object: ObjectRef; changedAt?: string }[];
  words: RolloutWords;
};

export function byVerdict<T extends { verdict: Verdict }>(rows: T[]): T[] {
  return worstFirst(rows, ({ verdict }) => verdict.state);
}

export function statusOf(diagnosis: Diagnosis, verdicts: VerdictTable = verdictsOf(diagnosis)): FleetStatus {
  const facts = diagnosis.facts as FleetFacts;
  const { clusterSelector } = diagnosis.scope;
  const isSelected = ({ ref }: { ref: ObjectRef }): boolean => diagnosis.isInScope(ref);
  const clustersById = new Map(facts.clusters.map((one) => [idOf(one.ref), one]));
  const nameOf = (id: string): string =>
    clustersById.get(id)?.labels?.[LABEL.displayName] ?? parseId(id).name;
  const byCluster = new Map<string, DeploymentStatus[]>();
  const isPartial = diagnosis.gaps.some(({ what }) => what === BUNDLE_DEPLOYMENT.plural);

  const bundles = facts.groups.flatMap((group): BundleStatus | [] => {
    const { bundle } = group;
    const isHeldBack = isHeldBackIn(group);
    const deployments = group.deployments.filter(isSelected).map((deployment) => {
      const { ref, cluster = "" } = deployment;
      const status = {
        object: ref,
        bundle: group.ref.name,
        cluster: nameOf(cluster),
        commit: commitRunBy(deployment, Boolean(bundle && isPassedOn(bundle)) && isHeldBack(deployment)),
        ...progressOf(ref, verdicts),
      };
      byCluster.getOrInsert(cluster, []).push(status);
      return status;
    });
    if (!bundle) return [];
    const isInScope = isSelected(bundle);
    const undeployed = (bundle.undeployed ?? []).filter((id) => {
      const cluster = clustersById.get(id);
      return isInScope
        ? matchesSelector(clusterSelector ?? {}, cluster?.labels)
        : cluster && isSelected(cluster);
    });
    if (!isInScope && deployments.length + undeployed.length === 0) return [];
    const isWhole = isInScope && !clusterSelector && deployments.length === group.deployments.length;
    const verdict = verdicts.of(bundle.ref);
    return {
      bundle,
      commit: bundle.labels?.[LABEL.commit],
      clusters: countClusters({ deployments, undeployed }, isWhole ? group : undefined, isPartial),
      deployments,
      undeployed: undeployed.map(nameOf),
      isWhole,
      isInScope,
      verdict,
      verdictInScope:
        (!isWhole && deployments.find((one) => one.verdict.state === verdict.state)?.verdict) || verdict,
    };
  });

  const clusters = facts.clusters.filter((one) => isSelected(one) || byCluster.has(idOf(one.ref)));
  const origins = [...facts.gitRepos, ...facts.helmOps].filter(isSelected);
  // A GitRepo passes its pause on to its Bundles.
  const ownPauses = bundles
    .map(({ bundle }) => bundle)
    .filter((bundle) => !gitRepoOf(facts, bundle)?.isPaused);
  return {
    release: facts.release,
    words: new RolloutWords(diagnosis),
    bundles: byVerdict(bundles),
    clusters: byVerdict(
      clusters.map((cluster) => ({
        cluster,
        displayName: nameOf(idOf(cluster.ref)),
        deployments: countVerdicts(byCluster.get(idOf(cluster.ref)) ?? [], isPartial),
        isInScope: isSelected(cluster),
        verdict: verdicts.of(cluster.ref),
        verdictInScope: isSelected(cluster)
          ? verdicts.of(cluster.ref)
          : verdictWithin(cluster.ref, byCluster.get(idOf(cluster.ref)) ?? [], verdicts),
      })),
    ),
    sources: byVerdict(
      origins.map(
        ({
          ref,
          branch,
          revision,
          commit,
          chartVersion,
          polledAt,
          isPaused,
        }: OriginFacts & Partial<GitRepoFacts>) => ({
          object: ref,
          branch,
          revision,
          commit,
          chartVersion,
          polledAt,
          isPaused,
          verdict: verdicts.of(ref),
        }),
      ),
    ),
    paused: [...origins, ...ownPauses, ...clusters]
      .filter(({ isPaused }) => isPaused)
      .map(({ ref, changedAt }) => ({ object: ref, changedAt })),
  };
}

/** A cluster that is shown for some of its deployments has its own state or theirs, and not that of its others. */
function verdictWithin(cluster: ObjectRef, deployments: DeploymentStatus[], verdicts: VerdictTable): Verdict {
  const own = verdicts.own(cluster);
  const isOwn = own.state !== "sound" && own.state !== "unchecked" && reasonOf(own)?.cause !== "deployments";
  const troubled = byVerdict(deployments.filter(({ verdict }) => verdict.state !== "sound"));
  return isOwn ? own : (troubled[0]?.verdict ?? deployments[0]?.verdict ?? own);
}

/** A deployment that is held back has the new commit label already. */
function commitRunBy(
  { id, stagedId, appliedId, error, labels, running }: DeploymentFacts,
  isHeldBack: boolean,
): string | null {
  return (
    (id && id === appliedId && id === stagedId && !error && !isHeldBack && labels?.[LABEL.commit]) ||
    running?.commit ||
    null
  );
}

function progressOf(
  object: ObjectRef,
  verdicts: VerdictTable,
): Pick<DeploymentStatus, "isCurrent" | "verdict"> {
  const verdict = verdicts.of(object);
  const isBroken =
    ("finding" in verdict && verdict.finding.severity === "error") ||
    (verdict.state === "accepted" && verdict.wait.cause.holdsBackWait === "always");
  return { isCurrent: verdicts.isDone(object) && !isBroken, verdict };
}

function countVerdicts(deployments: DeploymentStatus[], isPartial: boolean): ClusterStatus["deployments"] {
  const countOf = (state: Verdict["state"]): number | null =>
    deployments.filter(({ verdict }) => verdict.state === state).length || (isPartial ? null : 0);
  return {
    sound: countOf("sound"),
    waiting: countOf("waiting"),
    faulty: countOf("faulty"),
    unchecked: countOf("unchecked"),
    ignored: countOf("ignored"),
    accepted: countOf("accepted"),
  };
}

/** With the `whole` group, Fleet's own count of its targets is used too. */
function countClusters(
  { deployments, undeployed }: { deployments: DeploymentStatus[]; undeployed: string[] },
  whole: BundleGroup | undefined,
  isPartial: boolean,
): BundleStatus["clusters"] {
  const counted = whole?.bundle?.summary?.targeted;
  if (isPartial && (!whole || counted === undefined || unreadDeploymentsOf(whole) > 0))
    return { targeted: counted ?? null, current: null, behind: null, faulty: null };
  const targeted = Math.max(counted ?? 0, deployments.length + undeployed.length);
  const faulty = deployments.filter(({ verdict }) => "finding" in verdict).length;
  const current = deployments.filter(({ isCurrent, verdict }) => isCurrent && !("finding" in verdict)).length;
  return { targeted, current, behind: targeted - current - faulty, faulty };
}

export type Reason = { cause: string; message: string };

export function reasonOf(verdict: Verdict): Reason | undefined {
  const found = causeIn(verdict);
  return found && { cause: found.cause.name, message: found.message };
}

/** A blocker holds one deployment, Bundle or GitRepo back. */
export type Blocker = Reason & { object: ObjectRef; cluster?: string };
