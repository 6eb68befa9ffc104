// Agents that fell silent together have one cause, and what their clusters share points to it.

import { type AgedMessage, withAge } from "#analysis/finding.ts";
import { groupsOf } from "#support/collections.ts";
import { count, someOf } from "#support/words.ts";
import { DEFAULT_CHECKIN_MS } from "../../facts/install.ts";
import { sharedLabels } from "../../facts/shared-labels.ts";
import { isAgentOffline } from "../../facts/state.ts";
import type { ClusterFacts, FleetFacts } from "../../facts/types.ts";

export type Outage = { size: number; words: AgedMessage };

const outages: WeakMap<FleetFacts, Map<ClusterFacts, Outage>> = new WeakMap();

export function outageOf(facts: FleetFacts, now: number, cluster: ClusterFacts): Outage | undefined {
  const find = (): Map<ClusterFacts, Outage> =>
    new Map(
      groupsOf(facts.clusters, ({ ref }) => ref.namespace).flatMap((ofWorkspace) =>
        outagesAmong(ofWorkspace, now),
      ),
    );
  return outages.getOrInsertComputed(facts, find).get(cluster);
}

/** Agents check in at different times, so those that are cut off at once were last seen up to an interval apart. */
function outagesAmong(clusters: ClusterFacts[], now: number): [ClusterFacts, Outage][] {
  const seenAt = ({ lastSeen = "" }: ClusterFacts): number => Date.parse(lastSeen);
  const silent = clusters
    .filter((one) => one.lastSeen && isAgentOffline(one, now))
    .sort((a, b) => seenAt(b) - seenAt(a));
  const groups: [ClusterFacts, ...ClusterFacts[]][] = [];
  for (const cluster of silent) {
    const group = groups.at(-1);
    const isSame =
      group && seenAt(group[0]) - seenAt(cluster) <= (cluster.checkinIntervalMs ?? DEFAULT_CHECKIN_MS);
    if (isSame) group.push(cluster);
    else groups.push([cluster]);
  }
  return groups
    .filter(({ length }) => length > 1)
    .flatMap((group) => {
      const words = withAge(
        `${count(group.length, "agent")} fell silent together `,
        now - seenAt(group[0]),
        ` ago. ${describeShared(group, clusters)}`,
      );
      const outage = { size: group.length, words };
      return group.map((cluster): [ClusterFacts, Outage] => [cluster, outage]);
    });
}

function describeShared(silent: ClusterFacts[], all: ClusterFacts[]): string {
  if (silent.length === all.length)
    return "That is every cluster that was read, so look first at the management cluster's address and certificate.";
  const shared = sharedLabels(silent, all);
  return shared.length > 0 ? `Their clusters all have ${someOf(shared)}.` : "Their clusters share no label.";
}
