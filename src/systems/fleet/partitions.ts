// A rollout strategy's limits: internal/cmd/controller/target/rollout.go and status.go.
import type { Limit, RolloutStrategy } from "./objects.ts";
import { type Member, matches } from "./targeting.ts";

const AUTO_PARTITION_THRESHOLD = 200;

export type Partition = { name: string; maxUnavailable: number; clusters: string[] };
export type RolloutLimits = {
  maxUnavailable: number;
  maxUnavailablePartitions: number;
  partitions: Partition[];
};

/** Undefined under the default strategy, which can hold nothing back. */
export function rolloutLimits(
  strategy: RolloutStrategy | undefined,
  targets: () => Member[],
): RolloutLimits | undefined {
  if (strategy?.maxUnavailable === undefined && !strategy?.partitions?.length) return undefined;
  const members = targets().sort((a, b) => (a.cluster.metadata.name < b.cluster.metadata.name ? -1 : 1));
  const partition = (name: string, inside: Member[], own?: Limit): Partition => ({
    name,
    maxUnavailable: limit(inside.length, own ?? strategy.maxUnavailable ?? "100%"),
    clusters: inside.map(({ id }) => id),
  });
  const partitions = strategy.partitions?.length
    ? strategy.partitions.map((entry) =>
        partition(
          entry.name ?? "",
          members.filter((member) => matches(entry, member)),
          entry.maxUnavailable,
        ),
      )
    : autoPartitions(strategy, members).map((inside, index) =>
        partition(`automatic partition ${index + 1}`, inside),
      );
  return {
    maxUnavailable: limit(members.length, strategy.maxUnavailable ?? "100%"),
    maxUnavailablePartitions: limit(partitions.length, strategy.maxUnavailablePartitions ?? 0),
    partitions,
  };
}

function autoPartitions(strategy: RolloutStrategy, members: Member[]): Member[][] {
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
