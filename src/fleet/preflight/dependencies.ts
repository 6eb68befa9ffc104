// `dependsOn` that no cluster's agent could ever satisfy: checkDependency in internal/cmd/agent/deployer.
import { parseId } from "#kube/objects.ts";
import { formatSelector, matchesSelector } from "#kube/selector.ts";
import { groupsOf } from "#support/collections.ts";
import { exported, LABEL } from "#systems/fleet/api/labels.ts";
import type { Dependency } from "#systems/fleet/api/shapes.ts";
import type { Problem } from "./types.ts";

/** The states of a deployment that waits for its own dependencies. Accepting one breaks a cycle. */
const WAITING_STATES: string[] = ["WaitApplied", "ErrApplied"];

/** A Bundle, with the clusters that have a deployment of it. */
export type Placement = {
  id: string;
  labels?: Record<string, string>;
  dependsOn: Dependency[];
  clusters: Set<string>;
};

type Fault = Pick<Problem, "code" | "bundle" | "message" | "evidence">;

export function dependencyProblems(placements: Placement[]): Problem[] {
  if (placements.every(({ dependsOn }) => dependsOn.length === 0)) return [];
  const clusters = new Set(placements.flatMap((placement) => [...placement.clusters]));
  const faults = [...clusters]
    .sort()
    .flatMap((cluster) => faultsOn(cluster, placements).map((fault) => ({ cluster, fault })));
  return groupsOf(faults, ({ fault }) => [fault.bundle, fault.message]).map((alike) => ({
    ...alike[0].fault,
    severity: "error",
    clusters: [...new Set(alike.map(({ cluster }) => cluster))],
  }));
}

function faultsOn(cluster: string, placements: Placement[]): Fault[] {
  const present = placements.filter(({ clusters }) => clusters.has(cluster));
  const edges = new Map<Placement, Placement[]>();
  const faults: Fault[] = [];
  for (const dependent of present) {
    for (const dependency of dependent.dependsOn.filter(({ name, selector }) => name || selector)) {
      const meets = (other: Placement): boolean => satisfies(other, dependency, dependent, cluster);
      const found = present.filter(meets);
      if (found.length === 0) faults.push(missing(dependent, dependency, placements.some(meets)));
      if (!dependency.acceptedStates?.some((state) => WAITING_STATES.includes(state)))
        edges.getOrInsert(dependent, []).push(...found);
    }
  }
  return [...faults, ...[...edges.keys()].flatMap((start) => cycleThrough(start, edges))];
}

/** A name means a Bundle of the same workspace. A selector sees the labels of the deployments. */
function satisfies(
  other: Placement,
  { name, selector }: Dependency,
  dependent: Placement,
  cluster: string,
): boolean {
  if (name && other.id !== `${parseId(dependent.id).namespace}/${name}`) return false;
  if (!selector) return true;
  const [bundle, target] = [parseId(other.id), parseId(cluster)];
  return matchesSelector(selector, {
    ...exported(other.labels, ["fleet.cattle.io/"]),
    [LABEL.bundle]: bundle.name,
    [LABEL.workspace]: bundle.namespace ?? "",
    [LABEL.cluster]: target.name,
    [LABEL.clusterWorkspace]: target.namespace ?? "",
    [LABEL.managed]: "true",
  });
}

function missing({ id }: Placement, { name, selector }: Dependency, existsElsewhere: boolean): Fault {
  const labels = selector && formatSelector(selector);
  const wanted = [name ? `Bundle ${name}` : "a Bundle", labels && `labelled ${labels}`]
    .filter(Boolean)
    .join(" ");
  return {
    code: "dependency-missing",
    bundle: id,
    message: `It depends on ${wanted}, which ${existsElsewhere ? "does not go to these clusters" : "does not exist"}. Their agents will install nothing for it.`,
    evidence: { dependency: name ?? null, selector: labels ?? null },
  };
}

/** The shortest way from a Bundle back to itself. */
function cycleThrough(start: Placement, edges: Map<Placement, Placement[]>): Fault | [] {
  const routes = new Map([[start, [start.id]]]);
  for (const [placement, route] of routes) {
    for (const next of edges.get(placement) ?? []) {
      const longer = [...route, next.id];
      if (!routes.has(next)) routes.set(next, longer);
      if (next !== start) continue;
      const message = `Its dependencies form a cycle, in which each waits for the next: ${longer.map((id) => parseId(id).name).join(" -> ")}.`;
      return { code: "dependency-cycle", bundle: start.id, message, evidence: { cycle: longer } };
    }
  }
  return [];
}
