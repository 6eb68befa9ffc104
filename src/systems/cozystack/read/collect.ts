import type { OwnersOf, TargetType } from "#analysis/analyzer.ts";
import { isInScope, type Scope } from "#analysis/analyzer.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { idOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Source } from "#store/source.ts";
import { apiOf, type Facts } from "../facts/derive.ts";
import { helmReleaseFacts } from "../facts/helm-releases.ts";
import { dependenciesOf, HELM_RELEASE, HELM_RELEASES } from "../sources/helm-releases.ts";
import * as sources from "../sources/index.ts";

const WORKLOADS: Source[] = Object.values(sources.API_WORKLOADS);
/** A change to one of these needs no reconcile: the findings on HelmReleases take minutes, and the resync has them. */
const DETAILS: Source[] = [sources.API_PODS, HELM_RELEASES];

export const TARGETS = {
  all: { name: sources.KEY },
  helmRelease: { name: "helmrelease", aliases: ["hr"], resource: HELM_RELEASE },
} satisfies Record<string, TargetType>;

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
  if (scope.namespace && scope.namespace !== sources.NAMESPACE)
    return collectReleases(collector, scope.namespace);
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

/** A namespace's own, and those in other namespaces that they wait for. */
async function collectReleases(collector: Collector, namespace: string): Promise<void> {
  if (!(await collector.reader.serves(HELM_RELEASE))) return;
  const { store } = collector;
  const asked = new Set<string>();
  for (let next = await collector.list(HELM_RELEASES, { namespace }); next.length > 0; ) {
    const waiting = next.filter((release) => helmReleaseFacts(release).trouble);
    const names = waiting
      .flatMap(dependenciesOf)
      .filter((name) => !store.get(HELM_RELEASES, name) && !asked.has(idOf(name)));
    for (const name of names) asked.add(idOf(name));
    next = (await Promise.all(names.map((name) => collector.get(HELM_RELEASES, name)))).filter(
      (one) => one !== undefined,
    );
  }
}

export function select(facts: Facts, scope: Scope): ObjectRef[] {
  const hasApi = scope.targets.length === 0 || scope.targets.some(({ type }) => type === TARGETS.all);
  const releases = (facts.helmReleases ?? []).filter(({ object, labels }) =>
    isInScope({ ...object, labels }, scope),
  );
  return [
    ...(hasApi && isInScope({ ...sources.API, labels: facts.workload?.labels }, scope) ? [apiOf(facts)] : []),
    ...releases.map(({ object }) => object),
  ];
}

export function ownersIn(): OwnersOf {
  const whole = { kind: TARGETS.all.name, name: TARGETS.all.name };
  return (object: ObjectRef): ObjectRef[] => [object, whole];
}
