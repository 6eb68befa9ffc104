import { ClusterReader } from "#store/reader.ts";
import { CLUSTERS } from "#systems/fleet/read/sources.ts";
import type { Cluster } from "./cluster.ts";
import { requireNamespace } from "./require-targets.ts";

/** The namespaces in which Fleet keeps the deployments of a workspace's clusters. */
export async function clusterNamespacesOf({ client }: Cluster, workspace: string): Promise<string[]> {
  await requireNamespace(client, workspace);
  const clusters = await new ClusterReader(client).list(CLUSTERS, { namespace: workspace }, true);
  return clusters.flatMap(({ status }) => status.namespace || []).sort();
}
