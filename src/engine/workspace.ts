import { ClusterReader } from "#store/reader.ts";
import type { System } from "#systems/system.ts";
import type { ConnectedCluster } from "./cluster.ts";

/** The namespaces that `-n` covers besides its own, such as those of a Fleet workspace's clusters. */
export async function namespacesUnder(
  { client }: ConnectedCluster,
  systems: System[],
  name: string,
): Promise<string[]> {
  const reader = new ClusterReader(client);
  return (
    await Promise.all(systems.map(({ watcher }) => watcher?.readNamespaces?.(reader, name) ?? []))
  ).flat();
}
