// The agent installs nothing until all that a deployment depends on is ready. So a repair can be held up by
// another Bundle, and can let another Bundle go.

import { targetWords } from "#analysis/step.ts";
import type { Hold } from "#repair/plan.ts";
import { blocked } from "#repair/plan.ts";
import type { Address } from "#store/source.ts";
import { addressOf } from "#store/source.ts";
import { isDone, stateOf } from "../facts/state.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";
import { acceptsState, resolveDependencies } from "../model/dependencies.ts";
import { BUNDLE_DEPLOYMENTS } from "../sources/management.ts";
import { waitsFor } from "./holds.ts";

const byNamespace: WeakMap<FleetFacts, Map<string | undefined, DeploymentFacts[]>> = new WeakMap();

function neighboursOf(facts: FleetFacts, { ref }: DeploymentFacts): DeploymentFacts[] {
  const index = byNamespace.getOrInsertComputed(facts, () =>
    Map.groupBy(
      facts.groups.flatMap(({ deployments }) => deployments),
      (one) => one.ref.namespace,
    ),
  );
  return index.get(ref.namespace) ?? [];
}

export function dependencyInputs(facts: FleetFacts, dependent: DeploymentFacts): Address[] {
  return resolveDependencies(dependent, neighboursOf(facts, dependent))
    .flatMap(({ meant }) => meant)
    .map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref));
}

/** Why the agent would not install it now. */
export function dependencyHold(facts: FleetFacts, dependent: DeploymentFacts): Hold | undefined {
  const outcome = "so the agent would install nothing, and the deployment would stay unavailable";
  for (const { dependency, meant } of resolveDependencies(dependent, neighboursOf(facts, dependent))) {
    if (meant.length === 0)
      return blocked(
        `its dependency ${dependency.name ?? "by selector"} was not found on its cluster, ${outcome}`,
      );
    const unready = meant.find((other) => !acceptsState(dependency, stateOf(other)));
    if (unready?.isRedeployDue && !unready.error)
      return waitsFor(`the redeploy of its dependency ${unready.ref.name}`);
    if (unready)
      return blocked(`its dependency ${unready.ref.name} is ${stateOf(unready)}, ${outcome}`, [
        {
          note: "Put the dependency right first:",
          kubectl: ["fleetdoctor", "diagnose", ...targetWords(unready.ref)],
        },
      ]);
  }
  return undefined;
}

/** The deployments of other Bundles that wait for one of these, directly or through another. */
export function waitingDependents(facts: FleetFacts, deployments: DeploymentFacts[]): DeploymentFacts[] {
  const awaited = new Set(deployments.filter((one) => !isDone(one)));
  for (const one of awaited)
    for (const other of neighboursOf(facts, one)) {
      const waits = other.id !== other.appliedId && !other.isPaused;
      if (waits && resolveDependencies(other, [one]).some(({ meant }) => meant.length > 0))
        awaited.add(other);
    }
  return [...awaited.difference(new Set(deployments))];
}
