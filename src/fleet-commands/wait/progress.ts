// This decides whether a commit has reached enough clusters in scope, and what holds it back.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import { verdictsOf } from "#analysis/diagnosis-verdicts.ts";
import type { Finding } from "#analysis/finding.ts";
import { idOf } from "#kube/objects.ts";
import type { RolloutWords } from "#report/rollout-words.ts";
import { count } from "#support/words.ts";
import { BUNDLE_DEPLOYMENT } from "#systems/fleet/api/resources.ts";
import { gitRepoOf } from "#systems/fleet/facts/state.ts";
import type { FleetFacts } from "#systems/fleet/facts/types.ts";
import { type Blocker, type BundleStatus, statusOf } from "../status/status.ts";
import { type AwaitedCommit, newestCommitOf, REPLACED } from "./awaited-commit.ts";
import { fatalAmong } from "./fatal.ts";
import { canPassOver, type MinReady, neededOf } from "./min-ready.ts";
import { type BundleProgress, isAtCommit, type Obstacle, Obstacles, UNVERIFIED } from "./obstacles.ts";

export type Progress = {
  /** Counted in deployments. */
  targeted: number;
  current: number;
  /** The Bundles in scope are to reach these commits. */
  commits: string[];
  /** None once the rollout is over. */
  blockers: Blocker[];
  /** These obstacles are accepted, or `--min-ready` passes over them. */
  leftBehind: Obstacle[];
  /** These are the faults that no waiting will cure, and the notes on releases that only a look at them can clear. */
  fatal: Finding[];
  /** Waiting will not help. */
  isHopeless: boolean;
  words: RolloutWords;
};

export type Goal = {
  /** Without it, each Bundle is to reach the newest commit that its GitRepo has seen. */
  commit?: AwaitedCommit;
  minReady?: MinReady;
  /** The time is up, so no agent is given more of it. */
  isLastLook?: boolean;
};

export function progressOf(diagnosis: Diagnosis, goal: Goal = {}): Progress {
  const { commit, minReady } = goal;
  const facts = diagnosis.facts as FleetFacts;
  const verdicts = verdictsOf(diagnosis);
  const { bundles, sources, words } = statusOf(diagnosis, verdicts);
  const obstacles = new Obstacles(diagnosis, verdicts, commit);

  const ofBundles = bundles.map((status) => obstacles.ofBundle(status));
  const hasArrived = Boolean(commit) && bundles.every(({ bundle }) => isAtCommit(facts, bundle, commit));
  const all = [
    ...sources.flatMap((source) => obstacles.ofSource(source, hasArrived)),
    ...ofBundles.flatMap((progress) => progress.obstacles),
    ...obstacles.ofAbandoned(),
  ];
  const unaccepted = all.filter(({ isAccepted }) => !isAccepted);
  const fatal = fatalAmong(diagnosis, unaccepted, commit);

  const ready = new Set(ofBundles.flatMap((progress) => progress.ready)).size;
  const spare = new Set(
    fatal.every(({ code }) => code === UNVERIFIED) ? spareOf(diagnosis, ofBundles, goal) : [],
  );
  // A commit that runs nowhere has not rolled out, whatever is accepted.
  const isPassedOver = (one: Obstacle): boolean => ready > 0 && Boolean(one.isAccepted || spare.has(one));
  const holding = all.filter((one) => !isPassedOver(one));
  const blockers =
    [holding, obstacles.ofEmptyTargets(), tooFew(bundles, ready, minReady)].find(
      ({ length }) => length > 0,
    ) ?? [];
  return {
    ...countsOf(facts, bundles, commit),
    blockers,
    words,
    leftBehind: all.filter(isPassedOver),
    fatal: blockers.length > 0 ? fatal : [],
    isHopeless: blockers.length > 0 && (fatal.length > 0 || blockers.some(({ cause }) => cause === REPLACED)),
  };
}

/** Gives the obstacles that `--min-ready` passes over, in the Bundles that are ready on enough clusters. */
function spareOf(diagnosis: Diagnosis, ofBundles: BundleProgress[], goal: Goal): Obstacle[] {
  const { minReady, isLastLook } = goal;
  if (!minReady) return [];
  const { groups, clusters } = diagnosis.facts as FleetFacts;
  const deployments = new Map(
    groups.flatMap((group) => group.deployments).map((one) => [idOf(one.ref), one]),
  );
  const clustersById = new Map(clusters.map((one) => [idOf(one.ref), one]));
  return ofBundles
    .filter(({ ready, expected }) => ready.length < expected && ready.length >= neededOf(minReady, expected))
    .flatMap(({ obstacles }) => obstacles)
    .filter(({ object }) => {
      const deployment = object.kind === BUNDLE_DEPLOYMENT.kind && deployments.get(idOf(object));
      const look = { now: diagnosis.now, isLastLook };
      return !deployment || canPassOver(deployment, clustersById.get(deployment.cluster ?? ""), look);
    });
}

/** A selector that has lost most of its clusters must not pass because the last one is ready. */
function tooFew([first]: BundleStatus[], ready: number, minReady: MinReady | undefined): Blocker[] {
  if (!first || !minReady || !("clusters" in minReady) || ready >= minReady.clusters) return [];
  const message = `--min-ready asks for ${count(minReady.clusters, "cluster")}, but only ${ready} can be ready. Fleet targets no more, or the others are accepted.`;
  return [{ object: first.bundle.ref, cause: "too-few-clusters", message }];
}

function countsOf(
  facts: FleetFacts,
  bundles: BundleStatus[],
  commit?: AwaitedCommit,
): Pick<Progress, "targeted" | "current" | "commits"> {
  const arrived = new Set(bundles.filter(({ bundle }) => isAtCommit(facts, bundle, commit)));
  const wanted = bundles.flatMap(
    (status) =>
      (arrived.has(status)
        ? status.commit
        : (commit?.hash ?? newestCommitOf(gitRepoOf(facts, status.bundle)))) ?? [],
  );
  return {
    targeted: bundles.reduce(
      (sum, { clusters, deployments }) => sum + (clusters.targeted ?? deployments.length),
      0,
    ),
    current: [...arrived].flatMap(({ deployments }) => deployments).filter(({ isCurrent }) => isCurrent)
      .length,
    commits: [...new Set(wanted)],
  };
}
