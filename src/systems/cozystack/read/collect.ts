import { isInScope, type Scope } from "#analysis/analyzer.ts";
import type { ObjectRef } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Source } from "#store/source.ts";
import { apiOf, type Facts } from "../facts/derive.ts";
import * as sources from "../sources/index.ts";

const WORKLOADS: Source[] = Object.values(sources.API_WORKLOADS);
/** These only add detail to a finding or a repair, so a change to one needs no reconcile. */
const DETAILS: Source[] = [sources.API_PODS, sources.HELM_RELEASES];

export const SOURCES: Source[] = [
  ...sources.DEFINITIONS,
  ...WORKLOADS,
  sources.CONTROLLER_WORKLOAD,
  ...DETAILS,
];

export function keysOf(source: Source): string[] {
  return DETAILS.includes(source) ? [] : [sources.KEY];
}

export async function collect(collector: Collector, scope: Scope): Promise<void> {
  if (scope.namespace && scope.namespace !== sources.NAMESPACE) return;
  // Of each pair of kinds a dump has only one, and the other is no omission.
  const read = async (source: Source, request: () => Promise<unknown>): Promise<void> => {
    if (collector.store.origin === "cluster" || (await collector.reader.serves(source.resource)))
      await request();
  };
  await Promise.all([
    ...[...sources.DEFINITIONS, ...DETAILS].map((source) => read(source, () => collector.list(source))),
    ...WORKLOADS.map((source) => read(source, () => collector.get(source, sources.API))),
    collector.get(sources.CONTROLLER_WORKLOAD, sources.CONTROLLER),
  ]);
}

export function select(facts: Facts, scope: Scope): ObjectRef[] {
  return isInScope({ ...sources.API, labels: facts.workload?.labels }, scope) ? [apiOf(facts)] : [];
}
