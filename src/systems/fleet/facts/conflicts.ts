// From v0.15 the agent upgrades with Helm 4's server-side apply. That fails on a field that another manager has
// changed, and the agent then tries again for ever.

import { errorNamed } from "#analysis/errors/explain.ts";
import { someOf } from "#support/words.ts";
import { describeResource } from "../api/names.ts";
import { FleetVersion } from "../versions.ts";
import type { DeploymentFacts, FleetFacts } from "./types.ts";

/** The agent lists no more modified resources than this. */
const MOST_LISTED = 10;

/** Where Fleet's release or the Helm release is not known, it may. */
export function mayApplyServerSide(
  { release }: FleetFacts,
  { replacesObjects, running }: DeploymentFacts,
): boolean {
  return (
    FleetVersion.of(release).does("appliesServerSide") !== false &&
    !replacesObjects &&
    running?.isServerSide !== false
  );
}

/** What someone else has written, on which the agent's next upgrade would fail. Undefined if there is nothing. */
export function conflictingEdit(facts: FleetFacts, deployment: DeploymentFacts): string | undefined {
  if (!mayApplyServerSide(facts, deployment)) return undefined;
  const { unready, running } = deployment;
  if (running?.difference?.mayConflict) return "the release was changed with server-side apply";
  if (errorNamed(running?.attempt, "conflict")) return running?.attempt?.reasons?.[0];
  const { modified = [] } = unready ?? {};
  const edited = modified.filter(({ reasons }) => !reasons.includes("missing") && !reasons.includes("extra"));
  if (edited.length > 0)
    return `${someOf(edited.map(describeResource))} ${edited.length > 1 ? "were" : "was"} edited on the cluster`;
  return modified.length >= MOST_LISTED ? "more of its objects differ than Fleet lists" : undefined;
}
