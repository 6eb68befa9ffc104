import { ConnectedCluster } from "#engine/cluster.ts";
import type { Input } from "#input/input.ts";
import type { KubeObject, Resource } from "#kube/objects.ts";
import { typeOf } from "#kube/objects.ts";
import { Collector } from "#store/collector.ts";
import { DumpReader } from "#store/dump-reader.ts";
import { ClusterReader } from "#store/reader.ts";
import type { Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER } from "#systems/fleet/api/resources.ts";
import type { GitRepo } from "#systems/fleet/api/shapes.ts";
import { applyNamespaceFlag, collectController, NAMESPACE_FLAG } from "#systems/fleet/read/install.ts";

export function requireRead(store: Store, source: Source): void {
  const { gap } = store.failedReads(source).find((read) => read.gap.essential) ?? {};
  if (gap) throw new UserError(`cannot read the live ${source.resource.kind}s: ${gap.reason}`);
}

export async function collectorOf(
  live: ConnectedCluster | Input,
  fleetNamespace?: string,
  needsBundles: boolean = true,
): Promise<Collector> {
  const collector = await openCollector(live);
  if (needsBundles && !(live instanceof ConnectedCluster)) requireBundles(live);
  await collectController(
    collector,
    applyNamespaceFlag(collector, { options: { [NAMESPACE_FLAG]: fleetNamespace } }),
  );
  return collector;
}

async function openCollector(live: ConnectedCluster | Input): Promise<Collector> {
  if (live instanceof ConnectedCluster) {
    const reader = new ClusterReader(live.client);
    if (!(await reader.serves(BUNDLE))) throw new UserError("Fleet is not installed in this cluster");
    return new Collector(reader, new Store("cluster"));
  }
  if (live.snapshots.length > 0)
    throw new UserError("a snapshot holds no bundled files and no templates; give a kubectl or fleet dump");
  return new Collector(new DumpReader(live.objects, live.hasOnlySomeSecrets), new Store("dump"));
}

/** Without them, every Bundle would read as new. */
function requireBundles({ objects, failedLists }: Input): void {
  const failed = failedLists.find(({ plural = BUNDLE.plural }) =>
    [BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER].some((kind) => kind.plural === plural),
  );
  if (failed) throw new UserError(`the dump lacks its ${failed.plural ?? "objects"}: ${failed.reason}`);
  const has = (kind: Resource): boolean => objects.some((object) => typeOf(object) === typeOf(kind));
  const isCounted = (object: KubeObject): boolean =>
    Boolean((object as Partial<GitRepo>).status?.summary?.desiredReady);
  if (!has(BUNDLE) && (has(BUNDLE_DEPLOYMENT) || objects.some(isCounted)))
    throw new UserError("the dump holds no Bundle, though Fleet has deployments; take it again with bundles");
}
