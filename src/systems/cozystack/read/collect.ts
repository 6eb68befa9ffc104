import type { OwnersOf, TargetType } from "#analysis/analyzer.ts";
import { isInScope, type Scope, type Settings } from "#analysis/analyzer.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { idOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Source } from "#store/source.ts";
import { LOGS, WALK_SOURCES } from "#workloads/sources.ts";
import { apiOf, type Facts, hasApi } from "../facts/derive.ts";
import { helmReleaseFacts } from "../facts/helm-releases.ts";
import type { PackageFacts } from "../facts/packages.ts";
import { dependenciesOf, HELM_RELEASE, HELM_RELEASES } from "../sources/helm-releases.ts";
import * as sources from "../sources/index.ts";
import { PACKAGE, PACKAGES } from "../sources/packages.ts";
import { collectWalks } from "./walks.ts";

const WORKLOADS: Source[] = Object.values(sources.API_WORKLOADS);
/** A change to one of these needs no reconcile: the findings on HelmReleases and Packages take minutes, and the resync has them. */
const DETAILS: Source[] = [sources.API_PODS, HELM_RELEASES, PACKAGES];

export const TARGETS = {
  all: { name: sources.KEY },
  helmRelease: { name: "helmrelease", aliases: ["hr"], resource: HELM_RELEASE },
  package: { name: "package", resource: PACKAGE },
} satisfies Record<string, TargetType>;

export const SOURCES: Source[] = [
  ...sources.DEFINITIONS,
  ...WORKLOADS,
  sources.CONTROLLER_WORKLOAD,
  ...DETAILS,
  // No log of the machinery is read here, and an application's only with the user's own rights.
  ...WALK_SOURCES.filter((source) => source !== LOGS),
];

export function keysOf(source: Source): string[] {
  return DETAILS.includes(source) ? [] : [sources.KEY];
}

export async function collect(collector: Collector, scope: Scope, settings: Settings): Promise<void> {
  await collectObjects(collector, scope);
  await collectWalks(collector, settings);
}

/** Only the pass over everything reports on HelmReleases. */
export async function prepare(
  collector: Collector,
  key: string,
  { settings }: { settings: Settings },
): Promise<void> {
  if (key === CLUSTER_KEY) await collectWalks(collector, settings);
}

async function collectObjects(collector: Collector, scope: Scope): Promise<void> {
  if (scope.namespace && scope.namespace !== sources.NAMESPACE)
    return collectReleases(collector, scope.namespace);
  // Of each pair of kinds a dump has only one, and the other is no omission.
  const read = async (source: Source, request: () => Promise<unknown>): Promise<void> => {
    if (collector.store.origin === "cluster" || (await collector.reader.serves(source.resource)))
      await request();
  };
  // Packages came with v1.0, which also renamed the definitions.
  const hasPackages =
    !(await collector.reader.serves(sources.RESOURCE_DEFINITIONS.resource)) ||
    (await collector.reader.serves(PACKAGE));
  await Promise.all([
    ...[...sources.DEFINITIONS, sources.API_PODS].map((source) => read(source, () => collector.list(source))),
    collector.list(HELM_RELEASES),
    hasPackages && collector.list(PACKAGES),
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
  const scopeOf = (wanted?: TargetType): Scope | undefined => {
    const targets = scope.targets.filter(({ type }) => type === wanted || type === TARGETS.all);
    return targets.length > 0 || scope.targets.length === 0 ? { ...scope, targets } : undefined;
  };
  const among = (
    type: TargetType | undefined,
    objects: Pick<PackageFacts, "object" | "labels">[] = [],
  ): ObjectRef[] => {
    const own = scopeOf(type);
    // A Package has no namespace, and counts as part of Cozystack's own.
    return objects
      .filter(
        ({ object, labels }) => own && isInScope({ namespace: sources.NAMESPACE, ...object, labels }, own),
      )
      .map(({ object }) => object);
  };
  return [
    ...among(undefined, hasApi(facts) ? [{ object: apiOf(facts), labels: facts.workload?.labels }] : []),
    ...among(TARGETS.package, facts.packages),
    ...among(TARGETS.helmRelease, facts.helmReleases),
  ];
}

export function ownersIn(): OwnersOf {
  const whole = { kind: TARGETS.all.name, name: TARGETS.all.name };
  return (object: ObjectRef): ObjectRef[] => [object, whole];
}
