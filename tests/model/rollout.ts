// Which deployments one pass of Fleet's stages and promotes. It shares no code with the plugin's own forecast.
import { matchesSelector } from "#kube/selector.ts";

export const isUnavailable = ({ spec, status }) =>
  status?.appliedDeploymentID !== spec.deploymentID || !status?.ready;

const isIn = ({ clusterName, clusterSelector = {} }, cluster: string) =>
  (clusterName ?? cluster) === cluster && matchesSelector(clusterSelector, { site: `site-${cluster}` });

/** Each target has a `cluster`, its deployment's `spec` and `status`, and the `wantedId` of the Bundle as it is. */
export function promote({ paused, rolloutStrategy = {} }, targets) {
  const { maxUnavailable = targets.length, partitions = [{}] } = rolloutStrategy;
  const [staged, promoted] = [new Set<string>(), new Set<string>()];
  const statuses = [];
  let unavailable = targets.filter(isUnavailable).length;
  for (const partition of partitions) {
    const members = targets.filter(({ cluster }) => isIn(partition, cluster));
    const limit = partition.maxUnavailable ?? maxUnavailable;
    let inPartition = members.filter(isUnavailable).length;
    for (const { cluster } of members) staged.add(cluster);
    for (const target of members.filter(({ spec, wantedId }) => !paused && spec.deploymentID !== wantedId)) {
      const cost = Number(!isUnavailable(target));
      if (cost > 0 && Math.min(maxUnavailable - unavailable, limit - inPartition) <= 0) continue;
      promoted.add(target.cluster);
      unavailable += cost;
      inPartition += cost;
    }
    const lagging = members.filter(
      (target) => isUnavailable(target) || target.spec.deploymentID !== target.wantedId,
    );
    statuses.push({ maxUnavailable: limit, unavailable: lagging.length });
    if (lagging.length > limit)
      return { staged, promoted, status: { unavailablePartitions: 1, partitions: statuses } };
  }
  return { staged, promoted, status: { unavailablePartitions: null, partitions: statuses } };
}
