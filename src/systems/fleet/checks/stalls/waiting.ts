import { latest } from "#store/metadata.ts";
import type { BundleGroup, DeploymentFacts } from "../../facts/types.ts";

export type DeploymentInGroup = { deployment: DeploymentFacts; group: BundleGroup };

/** The agent has something to do for it. A pause or a schedule is the user's wish. */
export function isBehind(deployment: DeploymentFacts): boolean {
  const { id, appliedId, error, isForcedSyncDue } = deployment;
  return (
    Boolean(id) &&
    !isHeldOnPurpose(deployment) &&
    (id !== appliedId || Boolean(error) || Boolean(isForcedSyncDue))
  );
}

export function isHeldOnPurpose({ isPaused, isOffSchedule, deletingSince }: DeploymentFacts): boolean {
  return Boolean(isPaused || isOffSchedule || deletingSince);
}

/** When the present wait began, or later: the estimate never makes a wait look longer than it is. */
export function waitingSince({ deployment, group }: DeploymentInGroup): string | undefined {
  const { changedAt, repairedAt, reportedAt, error, id, appliedId, lastWrite, values } = deployment;
  // An agent that retries keeps rewriting the status, so then only the last change of the spec counts.
  const isRetrying = error && id !== appliedId && lastWrite;
  const activity = isRetrying ? undefined : (error?.since ?? reportedAt);
  return latest(changedAt ?? group.bundle?.reportedAt, repairedAt, values.secret.repairedAt, activity);
}
