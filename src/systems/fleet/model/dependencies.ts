// What a deployment's dependsOn asks for: checkDependency in internal/cmd/agent/deployer/deployer.go.

import { matchesSelector } from "#kube/selector.ts";
import { LABEL } from "../api/labels.ts";
import type { Dependency } from "../api/shapes.ts";

type Labels = Record<string, string> | undefined;

/** The agent passes over an entry that has neither a name nor a selector. */
export function dependenciesIn({ dependsOn = [] }: { dependsOn?: Dependency[] }): Dependency[] {
  return dependsOn.filter(({ name, selector }) => name || selector);
}

/** Both sets of labels are those of deployments on one cluster. A name means a Bundle of the same workspace. */
export function isMeantBy(
  { name, selector = {} }: Dependency,
  dependent: Labels,
  other: Labels = {},
): boolean {
  const hasName = other[LABEL.bundle] === name && other[LABEL.workspace] === dependent?.[LABEL.workspace];
  return (!name || hasName) && matchesSelector(selector, other);
}

export function acceptsState({ acceptedStates }: Dependency, state: string): boolean {
  return (acceptedStates?.length ? acceptedStates : ["Ready"]).includes(state);
}
