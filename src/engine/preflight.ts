// What Fleet would make of some Bundles, in a cluster or in a dump of one.

import type { Scope } from "#analysis/analyzer.ts";
import type { Input } from "#input/input.ts";
import { typeOf } from "#kube/objects.ts";
import { Collector } from "#store/collector.ts";
import { DumpReader } from "#store/dump-reader.ts";
import { ClusterReader } from "#store/reader.ts";
import type { Gap, Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { BUNDLE, type Bundle, CLUSTER, LABEL } from "#systems/fleet/objects.ts";
import { type Commit, collectForCommit, WHOLE_BUNDLES } from "#systems/fleet/preflight/collect.ts";
import { forecast } from "#systems/fleet/preflight/forecast.ts";
import { DEFAULT_WORKSPACE } from "#systems/fleet/preflight/job.ts";
import type { Forecast } from "#systems/fleet/preflight/types.ts";
import { applyNamespaceFlag, collectController, NAMESPACE_FLAG } from "#systems/fleet/read/install.ts";
import { BUNDLES, CLUSTERS } from "#systems/fleet/read/sources.ts";
import { collectLive } from "#systems/fleet/render/collect.ts";
import { type BundleRendering, renderBundles } from "#systems/fleet/render/render.ts";
import { Cluster } from "./cluster.ts";

export function bundlesIn({ objects }: Input, namespace: string = DEFAULT_WORKSPACE): Bundle[] {
  const bundles = objects.filter((object) => typeOf(object) === typeOf(BUNDLE));
  if (bundles.length === 0)
    throw new UserError("the input holds no Bundle; give it the output of fleet apply -o -");
  return bundles.map((bundle) =>
    WHOLE_BUNDLES.slim({ ...bundle, metadata: { namespace, ...bundle.metadata } }),
  );
}

/** The output of `fleet apply` never holds Clusters. */
export function isDump({ objects, snapshots }: Input): boolean {
  return snapshots.length > 0 || objects.some((object) => typeOf(object) === typeOf(CLUSTER));
}

export async function preflight(
  live: Cluster | Input,
  commit: Commit,
  fleetNamespace?: string,
): Promise<Forecast & { gaps: Gap[] }> {
  const collector = await collectorOf(live, fleetNamespace);
  const { store } = collector;
  const { bundles, gaps } = await collectForCommit(collector, commit);
  // Without the live Bundles, every one would read as new.
  requireRead(store, WHOLE_BUNDLES);
  const reason = `the Bundles have no ${LABEL.repo} label; pass --repo NAME`;
  const deletions: Gap[] = bundles.some(({ metadata }) => metadata.labels?.[LABEL.repo])
    ? []
    : [{ what: "deletions", cause: "omitted", reason, essential: false }];
  return { ...forecast(store, bundles), gaps: [...store.gaps, ...gaps, ...deletions] };
}

export type RenderOptions = {
  scope: Scope;
  /** Without it, the live Bundles are rendered. */
  commit?: Commit;
  showsValues: boolean;
  fleetNamespace?: string;
};

export async function render(
  live: Cluster | Input,
  { scope, commit, showsValues, fleetNamespace }: RenderOptions,
): Promise<{ bundles: BundleRendering[]; gaps: Gap[] }> {
  const collector = await collectorOf(live, fleetNamespace);
  const { store } = collector;
  const incoming = commit && (await collectForCommit(collector, commit));
  if (!incoming) await collectLive(collector, scope);
  for (const source of [BUNDLES, WHOLE_BUNDLES, CLUSTERS]) requireRead(store, source);
  if (store.origin === "dump" && !(await collector.reader.serves(CLUSTER)))
    throw new UserError("the dump holds no Cluster, so there is nothing to render for");
  const bundles = renderBundles(store, { scope, incoming: incoming?.bundles, showsValues });
  return { bundles, gaps: [...store.gaps, ...(incoming?.gaps ?? [])] };
}

function requireRead(store: Store, source: Source): void {
  const { gap } = store.failedReads(source).find((read) => read.gap.essential) ?? {};
  if (gap) throw new UserError(`cannot read the live ${source.resource.kind}s: ${gap.reason}`);
}

async function collectorOf(live: Cluster | Input, fleetNamespace?: string): Promise<Collector> {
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
