// A rollout strategy's limits: internal/cmd/controller/target/rollout.go and status.go.

import type { Bundle, Limit, RolloutStrategy } from "../api/shapes.ts";
import type { Listers } from "./listers.ts";
import { type Matcher, type MemberCluster, matchersOf, namesGroups, targetingOf } from "./targeting.ts";

const AUTO_PARTITION_THRESHOLD = 200;

export type Partition = { name: string; maxUnavailable: number; clusters: string[] };
export type RolloutLimits = {
  maxUnavailable: number;
  maxUnavailablePartitions: number;
  partitions: Partition[];
  /** The clusters in them depend on something that was not read, such as the release. */
  isUncertain?: boolean;
  /** How many partitions Fleet's last pass got to, if it stopped at one. It staged nothing in the rest. */
  reached?: number;
};

/** Undefined under the default strategy, which can hold nothing back. */
export function rolloutLimits(
  listers: Listers,
  bundle: Bundle,
  clusters: Iterable<MemberCluster>,
): RolloutLimits | undefined {
  const strategy = bundle.spec.rolloutStrategy;
  if (strategy?.maxUnavailable === undefined && !strategy?.partitions?.length) return undefined;
  const byTargeting = Map.groupBy(clusters, targetingOf(listers, bundle));
  const members = (byTargeting.get(true) ?? []).sort((a, b) =>
    a.cluster.metadata.name < b.cluster.metadata.name ? -1 : 1,
  );
  const [partitions = [], ...others] = matchersOf(listers, bundle).map((matcher) =>
    partitionsOf(strategy, members, matcher),
  );
  const lacksGroups =
    strategy.partitions?.some(namesGroups) &&
    members.some(({ cluster }) => !listers.hasAllClusterGroups(cluster.metadata.namespace ?? ""));
  return {
    maxUnavailable: limit(members.length, strategy.maxUnavailable ?? "100%"),
    maxUnavailablePartitions: limit(partitions.length, strategy.maxUnavailablePartitions ?? 0),
    partitions,
    isUncertain:
      lacksGroups || byTargeting.has(undefined) || others.some((other) => !Bun.deepEquals(other, partitions)),
    reached: partitionsReached(bundle),
  };
}

function partitionsOf(strategy: RolloutStrategy, members: MemberCluster[], matcher: Matcher): Partition[] {
  const partition = (name: string, inside: MemberCluster[], own?: Limit): Partition => ({
    name,
    maxUnavailable: limit(inside.length, own ?? strategy.maxUnavailable ?? "100%"),
    clusters: inside.map(({ id }) => id),
  });
  if (!strategy.partitions?.length)
    return autoPartitions(strategy, members).map((inside, index) =>
      partition(`automatic partition ${index + 1}`, inside),
    );
  return strategy.partitions.map((entry) =>
    partition(
      entry.name ?? "",
      members.filter((member) => matcher.isInPartition(entry, member)),
      entry.maxUnavailable,
    ),
  );
}

function partitionsReached({ status }: Bundle): number | undefined {
  const over = (status.partitions ?? []).flatMap(({ unavailable = 0, maxUnavailable = 0 }, index) =>
    unavailable > maxUnavailable ? index + 1 : [],
  );
  return over[status.maxUnavailablePartitions ?? 0];
}

function autoPartitions(strategy: RolloutStrategy, members: MemberCluster[]): MemberCluster[][] {
  const { autoPartitionSize = "25%", autoPartitionThreshold = AUTO_PARTITION_THRESHOLD } = strategy;
  const size = limit(members.length, autoPartitionSize);
  if (size <= 0 || autoPartitionThreshold <= 0 || members.length < autoPartitionThreshold) return [members];
  return [...Map.groupBy(members, (_, index) => Math.floor(index / size)).values()];
}

/** A number stands as it is; a percentage rounds down, but to no less than one. */
function limit(total: number, value: Limit): number {
  if (total <= 0) return 1;
  const amount = Number.parseFloat(String(value)) || 0;
  const wanted = String(value).endsWith("%") ? Math.max(1, Math.floor((total * amount) / 100)) : amount;
  return Math.max(0, Math.min(total, wanted));
}
