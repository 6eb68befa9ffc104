import type { Scope } from "#analysis/analyzer.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { matchesSelector } from "#kube/selector.ts";
import type { Collector } from "#store/collector.ts";
import type { Source } from "#store/source.ts";
import type { Facts } from "../facts/derive.ts";
import { apiOf } from "../facts/derive.ts";
import {
  API,
  API_PODS,
  API_WORKLOADS,
  CONTROLLER,
  CONTROLLER_WORKLOAD,
  DEFINITIONS,
  HELM_RELEASES,
  KEY,
  NAMESPACE,
} from "./sources.ts";

const WORKLOADS: Source[] = Object.values(API_WORKLOADS);
/** They refine a finding or a repair, and a change to them calls for neither. */
const DETAILS: Source[] = [API_PODS, HELM_RELEASES];

export const SOURCES: Source[] = [...DEFINITIONS, ...WORKLOADS, CONTROLLER_WORKLOAD, ...DETAILS];

export function keysOf(source: Source): string[] {
  return DETAILS.includes(source) ? [] : [KEY];
}

function coversNamespace({ namespace }: Scope): boolean {
  return !namespace || namespace === NAMESPACE;
}

export async function collect(collector: Collector, scope: Scope): Promise<void> {
  if (!coversNamespace(scope)) return;
  // Of each pair of kinds a dump has only one, and the other is no omission.
  const read = async (source: Source, request: () => Promise<unknown>): Promise<void> => {
    if (collector.store.origin === "cluster" || (await collector.reader.serves(source.resource)))
      await request();
  };
  await Promise.all([
    ...[...DEFINITIONS, ...DETAILS].map((source) => read(source, () => collector.list(source))),
    ...WORKLOADS.map((source) => read(source, () => collector.get(source, API))),
    collector.get(CONTROLLER_WORKLOAD, CONTROLLER),
  ]);
}

export function select(facts: Facts, scope: Scope): ObjectRef[] {
  return coversNamespace(scope) && matchesSelector(scope.selector ?? {}, facts.workload?.labels)
    ? [apiOf(facts)]
    : [];
}
