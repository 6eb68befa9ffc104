// What stands between each object in scope and the end of a wait.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import type { VerdictTable } from "#analysis/verdict.ts";
import { type ObjectRef, parseId } from "#kube/objects.ts";
import { count } from "#support/words.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { BUNDLE_DEPLOYMENT } from "#systems/fleet/api/resources.ts";
import { WAIT_CAUSES } from "#systems/fleet/checks/wait-causes.ts";
import { gitRepoOf } from "#systems/fleet/facts/state.ts";
import type { BundleFacts, FleetFacts, GitRepoFacts } from "#systems/fleet/facts/types.ts";
import {
  type Blocker,
  type BundleStatus,
  type Reason,
  reasonOf,
  type SourceStatus,
} from "../status/status.ts";
import { type AwaitedCommit, newestCommitOf } from "./awaited-commit.ts";

export type Obstacle = Blocker & { isAccepted?: boolean };

export type BundleProgress = {
  obstacles: Obstacle[];
  /** The namespaces of the clusters on which nothing stands in the way. */
  ready: string[];
  /** How many clusters are to get the commit, without the accepted ones. */
  expected: number;
};

export const UNVERIFIED = "release-unverified";
export const PENDING = "pending";
const BEHIND: Reason = { cause: "bundle", message: "Fleet has yet to pass the Bundle's change on to it." };

export function isAtCommit(facts: FleetFacts, bundle: BundleFacts, commit?: AwaitedCommit): boolean {
  const repo = gitRepoOf(facts, bundle);
  return commit ? commit.isIn(bundle.labels?.[LABEL.commit], repo) : !behindRepo(bundle, repo);
}

function behindRepo({ labels }: BundleFacts, repo: GitRepoFacts | undefined): Reason | undefined {
  const [own, newest] = [labels?.[LABEL.commit], newestCommitOf(repo)];
  if (!newest || own?.startsWith(newest)) return undefined;
  const at = own ? `is at commit ${own.slice(0, 8)}` : "has no commit label";
  return { cause: "other-commit", message: `The Bundle ${at}, and not at ${newest.slice(0, 8)}.` };
}

export class Obstacles {
  private readonly facts: FleetFacts;

  constructor(
    private readonly diagnosis: Diagnosis,
    private readonly verdicts: VerdictTable,
    private readonly commit?: AwaitedCommit,
  ) {
    this.facts = diagnosis.facts as FleetFacts;
  }

  ofBundle({ bundle, clusters, deployments, undeployed, isWhole }: BundleStatus): BundleProgress {
    const { commit } = this;
    const repo = gitRepoOf(this.facts, bundle);
    const lacking = commit ? commit.obstacleAt(bundle, repo, this.diagnosis.now) : behindRepo(bundle, repo);
    if (lacking) return { obstacles: [{ object: bundle.ref, ...lacking }], ready: [], expected: 0 };

    const obstacles: Obstacle[] = deployments.flatMap(({ object, cluster }) => {
      const reason = this.to(object, Boolean(commit));
      return reason ? { object, cluster, ...reason } : [];
    });
    const blocked = new Set(obstacles.map(({ object }) => object));
    const ready = deployments.flatMap(({ object }) => (blocked.has(object) ? [] : (object.namespace ?? "")));
    const missing = Math.max(undeployed.length, (clusters.targeted ?? 0) - deployments.length);
    const expected = ready.length + missing + obstacles.filter(({ isAccepted }) => !isAccepted).length;
    const own = this.to(bundle.ref, Boolean(commit));
    // Behind accepted deployments, the Bundle's own wait only sums them up.
    const isOnlySum = obstacles.length > 0 && own?.cause === WAIT_CAUSES.deployments.name;
    if (missing > 0) {
      const message = `Fleet has made no deployment yet for ${count(missing, "cluster")}.`;
      const reason = own && (bundle.error || own.isAccepted) ? own : { cause: PENDING, message };
      obstacles.push({ object: bundle.ref, ...reason });
    } else if (own && ready.length === expected && isWhole && !isOnlySum)
      obstacles.push({ object: bundle.ref, ...own });
    return { obstacles, ready, expected };
  }

  /** `hasArrived` says that every Bundle has the awaited commit. */
  ofSource({ object }: SourceStatus, hasArrived: boolean): Obstacle[] {
    const reason = this.to(object, hasArrived);
    // A source's Ready condition speaks of all its clusters, also of those outside the scope.
    return reason && reason !== BEHIND && reason.cause !== WAIT_CAUSES.bundles.name
      ? [{ object, ...reason }]
      : [];
  }

  /** Deployments whose Bundle is gone hold a wait back until they are gone too. */
  ofAbandoned(): Obstacle[] {
    return this.facts.groups
      .flatMap((group) => (group.bundle ? [] : group.deployments))
      .flatMap(({ ref: object, cluster = "" }) => {
        const reason = this.diagnosis.isInScope(object) && this.to(object, true);
        return reason ? { object, cluster: parseId(cluster).name, ...reason } : [];
      });
  }

  /** A target that goes to no cluster is never ready, whatever the other targets do. */
  ofEmptyTargets(): Blocker[] {
    const { scope, select } = this.diagnosis;
    return scope.targets.flatMap((target) => {
      const objects = select({ ...scope, targets: [target] });
      const [object = { kind: target.type.resource?.kind ?? "", name: target.name ?? "" }] = objects;
      return objects.some(({ kind }) => kind === BUNDLE_DEPLOYMENT.kind)
        ? []
        : { object, cause: "no-cluster-targeted", message: "Nothing is deployed to any cluster." };
    });
  }

  private to(object: ObjectRef, hasArrived: boolean): (Reason & { isAccepted?: boolean }) | undefined {
    const obstacle = this.verdicts.obstacleTo(object, hasArrived);
    if (obstacle?.state === "accepted") return { ...(reasonOf(obstacle) as Reason), isAccepted: true };
    if (obstacle?.state !== "unchecked") return obstacle && reasonOf(obstacle);
    const { weight, message } = obstacle.doubt ?? {};
    return message && weight !== "skipped" && weight !== "noted"
      ? { cause: weight === "essential" ? "unchecked" : UNVERIFIED, message }
      : BEHIND;
  }
}
