// Each cluster and each Bundle in scope, with how far its deployments have come.

import { type Diagnosis, selectedIn, verdictsOf } from "#analysis/diagnosis.ts";
import type { Verdict } from "#analysis/verdict.ts";
import { describeRef, idOf, type ObjectRef, parseId } from "#kube/objects.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { splitId } from "#systems/fleet/api/names.ts";
import { BUNDLE_DEPLOYMENT } from "#systems/fleet/api/resources.ts";
import { WAIT_CAUSES } from "#systems/fleet/checks/wait-causes.ts";
import {
  gitRepoOf,
  hasUnreadSecret,
  isDone,
  isUnavailable,
  unreadDeploymentsOf,
} from "#systems/fleet/facts/state.ts";
import type {
  BundleFacts,
  BundleGroup,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
} from "#systems/fleet/facts/types.ts";

export type DeploymentStatus = {
  object: ObjectRef;
  bundle: string;
  /** As people know it. */
  cluster: string;
  /** The commit that it runs; null where that is an earlier one, which Fleet does not record. */
  commit: string | null;
  /** It has installed the Bundle as it is now, and is ready. */
  isCurrent: boolean;
  verdict: Verdict;
};

/** Null stands for a number that could not be read. */
export type ClusterStatus = {
  cluster: ClusterFacts;
  displayName: string;
  deployments: Record<"sound" | "waiting" | "faulty" | "unchecked", number | null>;
  /** Its own, or else the worst of its deployments'. */
  verdict: Verdict;
};

export type BundleStatus = {
  bundle: BundleFacts;
  commit?: string;
  clusters: Record<"targeted" | "current" | "behind" | "faulty", number | null>;
  deployments: DeploymentStatus[];
  /** All of its clusters are in scope. */
  isWhole: boolean;
  /** On any of its clusters, in scope or not. */
  hasUnavailable: boolean;
  verdict: Verdict;
};

export type FleetStatus = {
  clusters: ClusterStatus[];
  bundles: BundleStatus[];
  /** GitRepos and HelmOps. */
  origins: { object: ObjectRef; verdict: Verdict }[];
  paused: { object: ObjectRef; changedAt?: string }[];
};

const WORST_FIRST: Verdict["state"][] = ["faulty", "waiting", "unchecked", "sound"];
const rankOf = ({ state }: Verdict): number => WORST_FIRST.indexOf(state);

export function worstFirst<T extends { verdict: Verdict }>(rows: T[]): T[] {
  return rows.toSorted((a, b) => rankOf(a.verdict) - rankOf(b.verdict));
}

/** An object that only waits for its deployments takes their verdict, which names the cause. */
function worstOf(own: Verdict, members: DeploymentStatus[]): Verdict {
  const isEcho = own.state === "waiting" && own.wait.cause === WAIT_CAUSES.deployments;
  const all = isEcho ? [...members, { verdict: own }] : [{ verdict: own }, ...members];
  return worstFirst(all)[0]?.verdict ?? own;
}

export function statusOf(diagnosis: Diagnosis): FleetStatus {
  const facts = diagnosis.facts as FleetFacts;
  const verdictOf = verdictsOf([diagnosis]);
  const selected = new Set(selectedIn(diagnosis).map(describeRef));
  const isSelected = ({ ref }: { ref: ObjectRef }): boolean => selected.has(describeRef(ref));
  const names = new Map(
    facts.clusters.map((one) => [idOf(one.ref), one.labels?.[LABEL.displayName] ?? one.ref.name]),
  );
  const byCluster = new Map<string | undefined, DeploymentStatus[]>();
  const isPartial = diagnosis.gaps.some(({ what }) => what === BUNDLE_DEPLOYMENT.plural);
  const bundles = facts.groups.flatMap((group) => {
    const deployments = group.deployments.filter(isSelected).map((deployment) => {
      const { cluster = "" } = deployment;
      const status = deploymentStatus(
        group,
        deployment,
        verdictOf(deployment.ref),
        names.get(cluster) ?? parseId(cluster).name,
      );
      byCluster.getOrInsertComputed(cluster, () => []).push(status);
      return status;
    });
    const { bundle } = group;
    if (!bundle || (!isSelected(bundle) && deployments.length === 0)) return [];
    const isWhole = isSelected(bundle) && !diagnosis.scope.clusterSelector;
    const own: Verdict = isSelected(bundle) ? verdictOf(bundle.ref) : { state: "sound" };
    const clusters = countClusters(deployments, isWhole ? group : undefined, isPartial);
    return {
      bundle,
      commit: bundle.labels?.[LABEL.commit],
      clusters,
      deployments,
      isWhole,
      hasUnavailable: group.deployments.some(isUnavailable),
      verdict: worstOf(own, deployments),
    };
  });
  const clusters = facts.clusters.filter((one) => isSelected(one) || byCluster.has(idOf(one.ref)));
  const origins = [...facts.gitRepos, ...facts.helmOps].filter(isSelected);
  // A GitRepo passes its pause on to its Bundles.
  const ownPauses = bundles
    .map(({ bundle }) => bundle)
    .filter((bundle) => !gitRepoOf(facts, bundle)?.isPaused);
  return {
    bundles: worstFirst(bundles),
    clusters: worstFirst(
      clusters.map((cluster) => {
        const deployments = byCluster.get(idOf(cluster.ref)) ?? [];
        const displayName = names.get(idOf(cluster.ref)) ?? cluster.ref.name;
        return {
          cluster,
          displayName,
          deployments: countVerdicts(deployments, isPartial),
          verdict: worstOf(verdictOf(cluster.ref), deployments),
        };
      }),
    ),
    origins: origins.map(({ ref }) => ({ object: ref, verdict: verdictOf(ref) })),
    paused: [...origins, ...ownPauses, ...clusters]
      .filter(({ isPaused }) => isPaused)
      .map(({ ref, changedAt }) => ({ object: ref, changedAt })),
  };
}

function deploymentStatus(
  { ref, bundle }: BundleGroup,
  deployment: DeploymentFacts,
  verdict: Verdict,
  cluster: string,
): DeploymentStatus {
  const { id = "", stagedId, appliedId, labels } = deployment;
  const commit = labels?.[LABEL.commit];
  const isOfBundle = bundle?.isObserved === true && !bundle.error && commit === bundle.labels?.[LABEL.commit];
  // Fleet gives a held deployment the new commit label too, so only the IDs tell what it runs.
  const isHeld =
    id !== stagedId || (isOfBundle && bundle.content !== undefined && splitId(id).content !== bundle.content);
  const mayBeHeld = verdict.state === "waiting" && bundle?.holdsPartitions;
  const isInstalled = id !== "" && id === appliedId && !deployment.error && !isHeld && !mayBeHeld;
  const isBroken = verdict.state === "faulty" && verdict.finding.severity === "error";
  const release = deployment.running?.state;
  const isInDoubt =
    (verdict.state === "unchecked" && hasUnreadSecret(deployment)) ||
    release === "unsettled" ||
    release === "unapplied";
  return {
    object: deployment.ref,
    bundle: ref.name,
    cluster,
    commit: (isInstalled && commit) || null,
    isCurrent: isInstalled && isOfBundle && isDone(deployment) && !isBroken && !isInDoubt,
    verdict,
  };
}

function countVerdicts(deployments: DeploymentStatus[], isPartial: boolean): ClusterStatus["deployments"] {
  const countOf = (state: Verdict["state"]): number | null =>
    deployments.filter(({ verdict }) => verdict.state === state).length || (isPartial ? null : 0);
  return {
    sound: countOf("sound"),
    waiting: countOf("waiting"),
    faulty: countOf("faulty"),
    unchecked: countOf("unchecked"),
  };
}

/** With the `whole` group, the targets that have no deployment yet count too. */
function countClusters(
  deployments: DeploymentStatus[],
  whole: BundleGroup | undefined,
  isPartial: boolean,
): BundleStatus["clusters"] {
  const counted = whole?.bundle?.summary?.targeted;
  if (isPartial && (!whole || counted === undefined || unreadDeploymentsOf(whole) > 0))
    return { targeted: counted ?? null, current: null, behind: null, faulty: null };
  const targeted = Math.max(counted ?? 0, deployments.length);
  const faulty = deployments.filter(({ verdict }) => verdict.state === "faulty").length;
  const current = deployments.filter(
    ({ isCurrent, verdict }) => isCurrent && verdict.state !== "faulty",
  ).length;
  return { targeted, current, behind: targeted - current - faulty, faulty };
}
