import type { Scope, System } from "#analysis/analyzer.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { matchesSelector } from "#kube/selector.ts";
import type { Collector } from "#store/collector.ts";
import type { Gap, Source } from "#store/source.ts";
import { CATALOGUE } from "./checks/catalogue.ts";
import { check, KEY } from "./checks/index.ts";
import { VARIANTS } from "./facts/config-hash.ts";
import { definitionSourceOf, derive, type Facts } from "./facts/derive.ts";
import { QUIET_MS, VARIANT_FLAG } from "./facts/verdict.ts";
import {
  API,
  API_PODS,
  API_WORKLOADS,
  CONTROLLER,
  CONTROLLER_WORKLOAD,
  DEFINITIONS,
  HELM_RELEASES,
  NAMESPACE,
} from "./read/sources.ts";
import { ACTIONS } from "./repairs/actions.ts";
import { plan } from "./repairs/plan.ts";
import { apiOf, hashes, inspect } from "./view/inspect.ts";

const WORKLOADS: Source[] = Object.values(API_WORKLOADS);
/** They refine a finding or a repair, and a change to them calls for neither. */
const CONTEXT: Source[] = [API_PODS, HELM_RELEASES];

export const cozystack: System<Facts> = {
  name: "cozystack",
  markers: DEFINITIONS.map(({ resource }) => resource),
  sources: [...DEFINITIONS, ...WORKLOADS, CONTROLLER_WORKLOAD, ...CONTEXT],
  actions: ACTIONS,
  targetTypes: [{ name: KEY }],
  catalogue: CATALOGUE,
  flags: {
    [VARIANT_FLAG]: {
      type: "string",
      choices: VARIANTS,
      describe: "What Cozystack's controller hashes, where its image tag does not tell",
    },
  },
  collect,
  derive,
  select,
  check,
  gaps,
  hashes,
  inspect,
  plan,
  keysOf: (source: Source): string[] => (CONTEXT.includes(source) ? [] : [KEY]),
  debounceMs: QUIET_MS,
};

function coversNamespace({ namespace }: Scope): boolean {
  return !namespace || namespace === NAMESPACE;
}

async function collect(collector: Collector, scope: Scope): Promise<void> {
  if (!coversNamespace(scope)) return;
  // Of each pair of kinds a dump has only one, and the other is no omission.
  const read = async (source: Source, request: () => Promise<unknown>): Promise<void> => {
    if (collector.store.origin === "cluster" || (await collector.reader.serves(source.resource)))
      await request();
  };
  await Promise.all([
    ...[...DEFINITIONS, ...CONTEXT].map((source) => read(source, () => collector.list(source))),
    ...WORKLOADS.map((source) => read(source, () => collector.get(source, API))),
    collector.get(CONTROLLER_WORKLOAD, CONTROLLER),
  ]);
}

function select(facts: Facts, scope: Scope): ObjectRef[] {
  return coversNamespace(scope) && matchesSelector(scope.selector ?? {}, facts.workload?.labels)
    ? [apiOf(facts)]
    : [];
}

function gaps({ origin, layout, hashes: computed, workload }: Facts): Gap[] {
  if (origin !== "dump" || !workload || !layout || computed) return [];
  return [{ what: definitionSourceOf(layout).what, reason: "not in the input", essential: true }];
}
