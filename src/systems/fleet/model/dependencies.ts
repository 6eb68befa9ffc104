// What a deployment's dependsOn asks for: checkDependency in internal/cmd/agent/deployer/deployer.go.

import type { Name } from "#kube/objects.ts";
import { matchesSelector } from "#kube/selector.ts";
import { exported, LABEL } from "../api/labels.ts";
import type { Dependency } from "../api/shapes.ts";

type Labels = Record<string, string> | undefined;

/** The agent passes over an entry that has neither a name nor a selector. */
export function dependenciesIn({ dependsOn = [] }: { dependsOn?: Dependency[] }): Dependency[] {
  return dependsOn.filter(({ name, selector }) => name || selector);
}

/** A deployment, or one that Fleet would make. */
export type Dependent = { labels?: Labels; dependsOn?: Dependency[] };

/** The labels that Fleet gives a Bundle's deployment on this cluster. */
export function deploymentLabels(bundle: Name & { labels?: Labels }, cluster: Name): Labels {
  return {
    ...exported(bundle.labels, ["fleet.cattle.io/"]),
    [LABEL.bundle]: bundle.name,
    [LABEL.workspace]: bundle.namespace ?? "",
    [LABEL.cluster]: cluster.name,
    [LABEL.clusterWorkspace]: cluster.namespace ?? "",
    [LABEL.managed]: "true",
  };
}

/** Each entry of its dependsOn, with the deployments of its cluster that the entry means. */
export function resolveDependencies<T extends Dependent>(
  dependent: Dependent,
  onCluster: T[],
): { dependency: Dependency; meant: T[] }[] {
  return dependenciesIn(dependent).map((dependency) => ({
    dependency,
    meant: candidatesFor(dependency, onCluster).filter(({ labels }) =>
      isMeantBy(dependency, dependent.labels, labels),
    ),
  }));
}

const byName: WeakMap<Dependent[], Map<string | undefined, Dependent[]>> = new WeakMap();

function candidatesFor<T extends Dependent>({ name }: Dependency, onCluster: T[]): T[] {
  if (!name) return onCluster;
  const index = byName.getOrInsertComputed(onCluster, () =>
    Map.groupBy(onCluster, ({ labels }) => labels?.[LABEL.bundle]),
  );
  return (index.get(name) ?? []) as T[];
}

/** The shortest way from a deployment back to itself, over dependencies that each wait for the next. */
export function cycleThrough<T extends Dependent>(start: T, onCluster: T[]): T[] | undefined {
  const routes = new Map([[start, [start]]]);
  for (const [one, route] of routes) {
    // A deployment that waits for its own dependencies is in one of these states, so accepting one breaks a cycle.
    const awaited = resolveDependencies(one, onCluster)
      .filter(
        ({ dependency }) => !["WaitApplied", "ErrApplied"].some((state) => acceptsState(dependency, state)),
      )
      .flatMap(({ meant }) => meant);
    if (awaited.includes(start)) return route;
    for (const next of awaited) routes.getOrInsert(next, [...route, next]);
  }
  return undefined;
}

/** Both sets of labels are those of deployments on one cluster. A name means a Bundle of the same workspace. */
function isMeantBy({ name, selector = {} }: Dependency, dependent: Labels, other: Labels = {}): boolean {
  const hasName = other[LABEL.bundle] === name && other[LABEL.workspace] === dependent?.[LABEL.workspace];
  return (!name || hasName) && matchesSelector(selector, other);
}

export function acceptsState({ acceptedStates }: Dependency, state: string): boolean {
  return (acceptedStates?.length ? acceptedStates : ["Ready"]).includes(state);
}
