import { idOf } from "#kube/objects.ts";
import type { Action, Draft, Effect, Repair } from "#repair/plan.ts";
import { seenIf } from "#repair/plan.ts";
import { bundleFaultOf, faultOf } from "../facts/state.ts";
import type { BundleFacts, BundleGroup, DeploymentFacts, FleetFacts } from "../facts/types.ts";

type Located = { group: BundleGroup; deployment?: DeploymentFacts };

const indexes: WeakMap<FleetFacts, Map<string, Located>> = new WeakMap();

/** A Bundle and its deployments share a name, and never a namespace. */
export function locate(facts: FleetFacts, { object }: Repair): Located | undefined {
  const entriesOf = (group: BundleGroup): [string, Located][] => [
    [group.key, { group }],
    ...group.deployments.map((deployment): [string, Located] => [
      idOf(deployment.ref),
      { group, deployment },
    ]),
  ];
  return indexes.getOrInsertComputed(facts, () => new Map(facts.groups.flatMap(entriesOf))).get(idOf(object));
}

export function onDeployment(
  effect: (deployment: DeploymentFacts, group: BundleGroup, repair: Repair) => Effect,
): FleetAction["effect"] {
  return (facts: FleetFacts, repair: Repair): Effect => {
    const { group, deployment } = locate(facts, repair) ?? {};
    return group && deployment ? effect(deployment, group, repair) : "moot";
  };
}

/** A deployment that Fleet has since deleted no longer freezes the Bundle either. */
export function valuesEffect(facts: FleetFacts, repair: Repair): Effect {
  const { group, deployment } = locate(facts, repair) ?? {};
  return seenIf(deployment ? !faultOf(deployment) : !(group?.bundle && bundleFaultOf(group.bundle)));
}

/** An action that follows from one finding says here what it writes. The others are planned for a whole Bundle. */
export type FleetAction = Action<FleetFacts> & {
  /** Fleet must be woken after it, and then rolls out whatever has been waiting. */
  wakesBundle?: boolean;
  forDeployment?(deployment: DeploymentFacts): Draft;
  forBundle?(bundle: BundleFacts): Draft;
};
