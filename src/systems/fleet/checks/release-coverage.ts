// How many releases were verified, and which could not be.

import type { ReleaseCount } from "#analysis/analyzer.ts";
import { idOf, type ObjectRef } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { groupsOf } from "#support/collections.ts";
import { count } from "#support/words.ts";
import { faultOf, isAgentOffline } from "../facts/state.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";

export function countReleases(
  { groups }: FleetFacts,
  isInScope: (object: ObjectRef) => boolean,
): ReleaseCount {
  const counts = { total: 0, asked: 0, verified: 0 };
  for (const { ref, running } of groups.flatMap(({ deployments }) => deployments)) {
    if (!isInScope(ref)) continue;
    counts.total++;
    if (running) counts.asked++;
    if (running?.state === "verified") counts.verified++;
  }
  return counts;
}

/** An edge cluster that is switched off is no reason to fail: its agent is reported as offline. */
export function unreadReleases(
  facts: FleetFacts,
  isInScope: (object: ObjectRef) => boolean,
  now: number,
): Gap[] {
  const unread = facts.groups.flatMap(({ deployments }) =>
    deployments.filter((one) => reasonUnread(one) && isInScope(one.ref)),
  );
  const offline = new Set(
    facts.clusters.filter((one) => one.lastSeen && isAgentOffline(one, now)).map(({ ref }) => idOf(ref)),
  );
  return groupsOf(unread, (one) => [one.cluster, reasonUnread(one)]).map((alike): Gap => {
    const [first] = alike;
    const { cluster = "", ref, running } = first;
    const others = alike.length > 1 ? ` and ${count(alike.length - 1, "other")}` : "";
    return {
      what: `release ${ref.name}${others} on ${cluster}`,
      cluster,
      cause: running?.route?.isFile ? "omitted" : "failed",
      reason: reasonUnread(first) as string,
      essential: running?.state === "unread" && !offline.has(cluster),
    };
  });
}

function reasonUnread(deployment: DeploymentFacts): string | undefined {
  const { running } = deployment;
  return running?.state === "unproven" && !faultOf(deployment)
    ? "there are no proven values to compare with"
    : running?.failure;
}
