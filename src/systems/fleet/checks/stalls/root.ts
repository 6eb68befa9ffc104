import { type Step, targetWords } from "#analysis/finding.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { latest } from "#store/metadata.ts";
import type { Address } from "#store/source.ts";
import type { BundleGroup, DeploymentFacts } from "../../facts/types.ts";
import { SYSTEM_NAMESPACE } from "../../objects.ts";
import type { StallCause } from "./causes.ts";

/** The root cause of a stalled rollout. */
export type Root = {
  object: ObjectRef;
  about?: ObjectRef;
  cause: StallCause;
  message: string;
  since?: string;
  details?: Record<string, unknown>;
  next: Step[];
  /** Set where waking the Bundle helps, to what `--allow` must then name. */
  nudge?: string[];
  inputs: Address[];
};

export type Stall = { root: Root; waiting: ObjectRef[] };

/** Fleet's own words can quote values, so the user is shown the way to them instead. */
export function readConditions(
  ref: ObjectRef,
  note: string = "Fleet's message, which may quote values:",
): Step {
  const target = targetWords(ref, `${ref.kind.toLowerCase()}.fleet.cattle.io`);
  return { note, kubectl: ["get", ...target, "-o", "jsonpath={.status.conditions}"] };
}

export function listControllers(note: string): Step {
  return { note, kubectl: ["get", "pods,leases", "-n", SYSTEM_NAMESPACE] };
}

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
