// What it takes to render Bundles: every cluster that they can reach, and their deployments.

import type { Query } from "#kube/client.ts";
import type { KubeObject } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import { addressOf, type Source } from "#store/source.ts";
import { ScopedLoader } from "#systems/fleet/read/scoped-loader.ts";
import { CLUSTER_GROUPS, CLUSTERS, MAPPINGS, NAMESPACES } from "#systems/fleet/sources/management.ts";

export function workspacesOf(objects: KubeObject[]): string[] {
  return [...new Set(objects.map(({ metadata }) => metadata.namespace ?? ""))];
}

/** `query` narrows the deployments. Without one, no deployment is read. */
export async function collectTargets(
  collector: Collector,
  workspaces: string[],
  query: Query | undefined,
): Promise<void> {
  const { store } = collector;
  const loader = new ScopedLoader(collector, undefined);
  await Promise.all(
    workspaces.flatMap((name) => [loader.workspace(name), query && loader.deploymentsOf(name, query)]),
  );
  if (workspaces.every((name) => store.group(MAPPINGS, name).length === 0)) return;
  // A mapping can send a Bundle to any workspace.
  await Promise.all(
    [CLUSTERS, CLUSTER_GROUPS].map((source: Source) => collector.list(source, {}, { essential: false })),
  );
  await collector.refresh(store.groupKeys(CLUSTERS).map((name) => addressOf(NAMESPACES, { name })));
}
