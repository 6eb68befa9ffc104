// What a `fleet apply` of some Bundles would do to a cluster, or to a dump of one.

import type { Input } from "#input/input.ts";
import { requireShapes } from "#input/shapes.ts";
import { groupOf } from "#kube/objects.ts";
import { Collector } from "#store/collector.ts";
import { DumpReader } from "#store/dump-reader.ts";
import { ClusterReader, type Reader } from "#store/reader.ts";
import type { Gap } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { BUNDLE, type Bundle, LABEL } from "#systems/fleet/objects.ts";
import {
  collectForPreflight,
  type Forecast,
  forecast,
  WHOLE_BUNDLES,
} from "#systems/fleet/preflight/forecast.ts";
import { SOURCES } from "#systems/fleet/read/sources.ts";
import { Cluster } from "./cluster.ts";

/** Where `fleet apply` puts Bundles when it is given no namespace. */
const DEFAULT_WORKSPACE = "fleet-local";

export function bundlesIn({ objects }: Input, namespace: string = DEFAULT_WORKSPACE): Bundle[] {
  const bundles = objects.filter(
    ({ kind, apiVersion = "" }) => kind === BUNDLE.kind && groupOf(apiVersion) === groupOf(BUNDLE.apiVersion),
  );
  if (bundles.length === 0)
    throw new UserError("the input holds no Bundle; give it the output of fleet apply -o -");
  requireShapes(bundles, [WHOLE_BUNDLES]);
  return bundles.map((bundle) =>
    WHOLE_BUNDLES.slim({ ...bundle, metadata: { namespace, ...bundle.metadata } }),
  );
}

/** `repo` is the name given to `fleet apply`, where the Bundles do not carry it as a label. */
export async function preflight(
  live: Cluster | Input,
  incoming: Bundle[],
  repo?: string,
): Promise<Forecast & { gaps: Gap[] }> {
  const store = new Store(live instanceof Cluster ? "cluster" : "dump");
  await collectForPreflight(new Collector(await readerOf(live), store), incoming);
  // Without the live Bundles, every one would read as new.
  const { gap } = store.failedReads(WHOLE_BUNDLES)[0] ?? {};
  if (gap?.essential) throw new UserError(`cannot read the live Bundles: ${gap.reason}`);
  const knowsRepo = repo || incoming.some(({ metadata }) => metadata.labels?.[LABEL.repo]);
  const reason = `the Bundles have no ${LABEL.repo} label; pass --repo NAME`;
  const deletions: Gap[] = knowsRepo
    ? []
    : [{ what: "deletions", cause: "omitted", reason, essential: false }];
  return { ...forecast(store, incoming, repo), gaps: [...store.gaps, ...deletions] };
}

async function readerOf(live: Cluster | Input): Promise<Reader> {
  if (live instanceof Cluster) {
    const reader = new ClusterReader(live.client);
    if (!(await reader.serves(BUNDLE))) throw new UserError("Fleet is not installed in this cluster");
    return reader;
  }
  if (live.snapshots.length > 0)
    throw new UserError("a snapshot holds no bundled files; give --against a kubectl or fleet dump");
  requireShapes(live.objects, SOURCES);
  return new DumpReader(live.objects);
}
