import { Cluster } from "#engine/cluster.ts";
import type { Input } from "#input/input.ts";
import { Collector } from "#store/collector.ts";
import { DumpReader } from "#store/dump-reader.ts";
import { ClusterReader } from "#store/reader.ts";
import type { Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { BUNDLE } from "#systems/fleet/api/resources.ts";
import { applyNamespaceFlag, collectController, NAMESPACE_FLAG } from "#systems/fleet/read/install.ts";

export function requireRead(store: Store, source: Source): void {
  const { gap } = store.failedReads(source).find((read) => read.gap.essential) ?? {};
  if (gap) throw new UserError(`cannot read the live ${source.resource.kind}s: ${gap.reason}`);
}

export async function collectorOf(live: Cluster | Input, fleetNamespace?: string): Promise<Collector> {
  const collector = await openCollector(live);
  await collectController(
    collector,
    applyNamespaceFlag(collector, { options: { [NAMESPACE_FLAG]: fleetNamespace } }),
  );
  return collector;
}

async function openCollector(live: Cluster | Input): Promise<Collector> {
  if (live instanceof Cluster) {
    const reader = new ClusterReader(live.client);
    if (!(await reader.serves(BUNDLE))) throw new UserError("Fleet is not installed in this cluster");
    return new Collector(reader, new Store("cluster"));
  }
  if (live.snapshots.length > 0)
    throw new UserError("a snapshot holds no bundled files and no templates; give a kubectl or fleet dump");
  return new Collector(new DumpReader(live.objects, live.hasOnlySomeSecrets), new Store("dump"));
}
