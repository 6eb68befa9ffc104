import { CONFIRM_MS } from "#analysis/confirmer.ts";
import { isEverything } from "#analysis/diagnosis.ts";
import { EarlyReads } from "#analysis/early-reads.ts";
import type { Resource } from "#kube/objects.ts";
import { skipping } from "#store/reader.ts";
import type { Clock } from "#support/clock.ts";
import type { Loader } from "#systems/system.ts";

// Diagnoses every system that is present, in a cluster or in files.

import { existsSync } from "node:fs";
import { Confirmer, type ConfirmerOptions } from "#analysis/confirmer.ts";
import { type AnalysisOptions, type Diagnosis, scopeFor, selectedIn } from "#analysis/diagnosis.ts";
import { combineProviders, type ValuesProvider } from "#analysis/values-provider.ts";
import { Collector } from "#store/collector.ts";
import type { Downstream } from "#store/downstream.ts";
import { observe } from "#store/observe.ts";
import { ClusterReader, isInstalled, type Reader } from "#store/reader.ts";
import type { Gap } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { formatAge } from "#support/duration.ts";
import type { System } from "#systems/system.ts";
import type { ConnectedCluster } from "./cluster.ts";
import { type DownstreamOptions, openDownstream } from "./downstream/index.ts";
import { requireNamespace, requireTargets } from "./require-targets.ts";
import { withRightsAdvice } from "./rights-advice.ts";

/** Left to itself, the runtime lets as much garbage pile up as there is live data. */
const COLLECT_EVERY = 1000;

/** How a use case tells its caller what is going on. */
export type Observer = {
  /** With no text, the work that was last shown is over. */
  progress(text?: string): void;
  /** Called for each object that arrives. */
  onRead(total: number): void;
  warn(message: string): void;
};

export type ScanOptions = AnalysisOptions & {
  systems: System[];
  /** More values to test against the hashes, besides those in the cluster and the journal. */
  values?: ValuesProvider;
  /** Watches this long before it diagnoses, to catch what keeps being replaced. */
  observeMs?: number;
  observer?: Observer;
  /** Told by how much a fault takes longer to confirm than most do. */
  onSlowConfirmation?(extraMs: number): void;
  /** Also reads the releases on the clusters that this one deploys to. */
  downstream?: DownstreamOptions;
  /** These are not read, on purpose. */
  skippedKinds?: Resource[];
  /** For files: the present. */
  now?: number;
  /** Otherwise a snapshot is judged by the `stuckAfterMs` that it was taken with. */
  overridesStuckAfter?: boolean;
  /** Lists from storage, and leaves the findings for the caller to confirm. */
  isSingleRead?: boolean;
};

export type Scan = Diagnosis & { system: System };
/** Its confirmer can read the same objects again. */
export type LiveScan = Scan & { confirmer: Confirmer };

type Origin = Pick<ConfirmerOptions, "server" | "provider" | "now" | "wait" | "collectGarbage"> & {
  reader: Reader;
  kind: Store["origin"];
  downstream: Downstream | undefined;
  /** For a cluster. */
  clock?: Clock;
  afterCollecting?(loader: Loader, store: Store): Promise<void>;
};

export async function scan(cluster: ConnectedCluster, options: ScanOptions): Promise<LiveScan[]> {
  const { client, host, server } = cluster;
  const { observer, observeMs = 0 } = options;
  let objects = 0;
  const onObject = (): void => {
    objects++;
    observer?.onRead(objects);
    if (objects % COLLECT_EVERY === 0) host.collectGarbage();
  };
  const reader = new ClusterReader(client, onObject, options.isSingleRead);
  const warn = (message: string): void => observer?.warn(`${message}; going on without it`);
  const journaled = existsSync(cluster.journals.path) ? await cluster.journaledValues(warn) : undefined;
  const origin: Origin = {
    reader,
    kind: "cluster",
    clock: host.clock,
    downstream: await openDownstream(options, cluster),
    server,
    provider: combineProviders(options.values, journaled),
    now: () => client.transport.serverTime(),
    collectGarbage: host.collectGarbage,
    async wait(ms) {
      observer?.progress("Confirming that the faults last");
      if (ms > CONFIRM_MS) options.onSlowConfirmation?.(ms - CONFIRM_MS);
      await host.clock.sleep(ms);
      observer?.progress();
      return true;
    },
    async afterCollecting({ sources }, store) {
      host.collectGarbage();
      if (observeMs === 0) return;
      observer?.progress(`Observing for ${formatAge(observeMs)}`);
      await observe({ client, reader, store }, sources, {
        namespace: options.scope.namespace,
        forMs: observeMs,
      });
    },
  };
  const scans = await scanSystems(origin, options).finally(() => observer?.progress());
  const { namespace } = options.scope;
  const gaps = namespace && isEmpty(scans) ? await requireNamespace(client, namespace) : [];
  return withGaps(requireTargets(await withRightsAdvice(client, scans), options), gaps);
}

export const isEmpty = (scans: Scan[]): boolean => scans.every((one) => selectedIn(one).length === 0);

export function withGaps<T extends Scan>(scans: T[], gaps: Gap[]): T[] {
  return scans.map((one) => ({ ...one, gaps: [...one.gaps, ...gaps] }));
}

export async function scanSystems(origin: Origin, options: ScanOptions): Promise<LiveScan[]> {
  const scans = options.systems.map(async (system): Promise<LiveScan[]> => {
    const { loader, analyzer } = system;
    const scope = scopeFor(system, options.scope);
    const markers = [...loader.markers, ...((origin.kind === "dump" && loader.dumpMarkers) || [])];
    if (!scope || !(await isInstalled(origin.reader, markers))) return [];
    const reader = skipping(origin.reader, options.skippedKinds);
    const collector = new Collector(reader, new Store(origin.kind), origin.downstream);
    const earlyReads =
      isEverything(scope) && !options.isSingleRead ? readingEarly(origin, collector, loader) : undefined;
    await loader.collect(collector, scope, options.settings).finally(() => earlyReads?.stop());
    await origin.afterCollecting?.(loader, collector.store);
    const confirmer = new Confirmer(analyzer, collector, { ...options, ...origin, scope, earlyReads });
    return [{ ...(options.isSingleRead ? confirmer.look() : await confirmer.diagnose()), system, confirmer }];
  });
  const all = (await Promise.all(scans)).flat();
  return options.scope.namespace ? toleratingForbiddenSystems(all) : all;
}

function readingEarly(
  { reader, clock, now }: Origin,
  collector: Collector,
  { earlySuspects }: Loader,
): EarlyReads | undefined {
  if (!clock || !earlySuspects) return undefined;
  const reads = new EarlyReads(reader, clock, CONFIRM_MS);
  collector.onListed = (source, objects): void => {
    if (source === earlySuspects.source)
      void reads.confirm(
        source,
        objects.filter((object) => earlySuspects.isSuspect(object, now())),
      );
  };
  return reads;
}

/**
 * A namespace that holds one system's objects is what `-n` meant. Lacking the right to look there for another
 * system's is then listed as unchecked, and is no failure: a workspace's owner has no say over HelmCharts.
 */
function toleratingForbiddenSystems(scans: LiveScan[]): LiveScan[] {
  const empty = scans.filter((one) => selectedIn(one).length === 0);
  const tolerated = (gap: Gap): Gap => (gap.cause === "forbidden" ? { ...gap, essential: false } : gap);
  return scans.map((one) =>
    empty.length < scans.length && empty.includes(one) && one.system.loader.markers.length > 0
      ? { ...one, gaps: one.gaps.map(tolerated) }
      : one,
  );
}
