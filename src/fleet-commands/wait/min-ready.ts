// What `--min-ready` may pass over: clusters that have not taken the commit, and never one that it has broken.

import { SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { isAgentOffline, isHeldOnPurpose } from "#systems/fleet/facts/state.ts";
import type { ClusterFacts, DeploymentFacts } from "#systems/fleet/facts/types.ts";

/** An agent that is online takes a change within seconds. To pass before that would not show what the commit does. */
const TAKE_UP_MS: number = 15 * SECOND;

export type MinReady = { clusters: number } | { percent: number };

export function parseMinReady(text: string): MinReady {
  const [, digits, percent] = /^(\d+(?:\.\d+(?= ?%))?) ?(%?)$/.exec(text) ?? [];
  const amount = Number(digits);
  if (!(amount > 0) || (percent && amount > 100))
    throw new UserError(
      `--min-ready: "${text}" is not a number of clusters or a percentage; write it like 190 or 95%`,
    );
  return percent ? { percent: amount } : { clusters: amount };
}

/** How many of one Bundle's clusters must be ready. A Bundle that has fewer than N needs all of its own. */
export function neededOf(minReady: MinReady, clusters: number): number {
  // In floating point, 7% of 100 is a little over 7.
  const needed =
    "clusters" in minReady ? minReady.clusters : Math.ceil((clusters * minReady.percent) / 100 - 1e-9) || 1;
  return Math.min(clusters, needed);
}

export function canPassOver(
  deployment: DeploymentFacts,
  cluster: ClusterFacts | undefined,
  { now, isLastLook }: { now: number; isLastLook?: boolean },
): boolean {
  const { id, stagedId, appliedId, isReady, error, changedAt } = deployment;
  if (!id || id !== stagedId) return true;
  if (id === appliedId) return Boolean(isReady) && !error;
  // The error of an agent that is offline or held is from an earlier commit.
  if (isHeldOnPurpose(deployment) || (cluster && isAgentOffline(cluster, now))) return true;
  const isAboutToTakeIt = !isLastLook && now - Date.parse(changedAt ?? "") < TAKE_UP_MS;
  return !error && !isAboutToTakeIt;
}
