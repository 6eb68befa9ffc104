// `dependsOn` that no cluster's agent could ever satisfy: checkDependency in internal/cmd/agent/deployer.

import { parseId } from "#kube/objects.ts";
import { formatSelector } from "#kube/selector.ts";
import { groupsOf } from "#support/collections.ts";
import type { Dependency } from "#systems/fleet/api/shapes.ts";
import { cycleThrough, deploymentLabels, resolveDependencies } from "#systems/fleet/model/dependencies.ts";
import type { Problem } from "./types.ts";

/** A Bundle, with the clusters that have a deployment of it. */
export type Placement = {
  id: string;
  labels?: Record<string, string>;
  dependsOn: Dependency[];
  clusters: Set<string>;
};

type Fault = Pick<Problem, "code" | "bundle" | "message" | "evidence">;

export function dependencyProblems(placements: Placement[]): Problem[] {
  const clusters = new Set(
    placements.flatMap((placement) => (placement.dependsOn.length > 0 ? [...placement.clusters] : [])),
  );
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
  const all = placements.map((placement) => ({
    ...placement,
    labels: deploymentLabels({ ...parseId(placement.id), labels: placement.labels }, parseId(cluster)),
  }));
  const present = all.filter(({ clusters }) => clusters.has(cluster));
  const unmet = present.flatMap((dependent) =>
    resolveDependencies(dependent, all)
      .filter(({ meant }) => !meant.some(({ clusters }) => clusters.has(cluster)))
      .map(({ dependency, meant }) => missing(dependent, dependency, meant.length > 0)),
  );
  return [...unmet, ...present.flatMap((start) => cycleFault(cycleThrough(start, present)))];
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

function cycleFault([start, ...others]: Placement[] = []): Fault | [] {
  if (!start) return [];
  const cycle = [start, ...others, start].map(({ id }) => id);
  const message = `Its dependencies form a cycle, in which each waits for the next: ${cycle.map((id) => parseId(id).name).join(" -> ")}.`;
  return { code: "dependency-cycle", bundle: start.id, message, evidence: { cycle } };
}
