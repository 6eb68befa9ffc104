// The object that a printed command writes to. No part of it has a default: a wrong guess could hit a healthy object.

import { groupOf, type Name, type Resource } from "#kube/objects.ts";
import type { Parts } from "./errors/record.ts";

declare const isKnown: unique symbol;

/** An empty group is the core group, and an empty namespace is the cluster scope. Only this file can make one. */
export type StepTarget = {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  /** A label selector, which then stands in the place of the name. */
  selector?: string;
  readonly [isKnown]: true;
};

/** For an object that was read, or that a field of one refers to. */
export function targetOf({ apiVersion, kind }: Resource, { namespace = "", name }: Name): StepTarget {
  return { group: groupOf(apiVersion), kind, namespace, name } as StepTarget;
}

/** For the objects that a controller is known to label, in a namespace that was read. */
export function targetsLabelled(resource: Resource, namespace: string, selector: string): StepTarget {
  return { ...targetOf(resource, { namespace, name: "" }), selector };
}

/**
 * For what an error or an agent's status names. It is undefined unless every part is given. Those texts are trusted
 * less than the API server, so a part that kubectl could take for a flag or for a second object counts as not given.
 */
export function targetFrom({ group, kind, namespace, name }: Parts): StepTarget | undefined {
  const isWhole =
    /^(?:[a-z\d][a-z\d.-]*)?$/.test(group ?? "?") &&
    /^[A-Za-z][A-Za-z\d]*$/.test(kind ?? "") &&
    /^(?:[a-z\d][a-z\d-]*)?$/.test(namespace ?? "?") &&
    /^[^-/,][^/,]*$/.test(name ?? "");
  return isWhole ? ({ group, kind, namespace, name } as StepTarget) : undefined;
}

/** The type as kubectl takes it, such as `job.batch`. Several API groups can have a kind of one name. */
export function typeWordOf({ group, kind = "" }: Parts | StepTarget): string {
  return [kind.toLowerCase(), group].filter(Boolean).join(".");
}

export function wordsOfTarget(target: StepTarget, verb: string): string[] {
  const { kind, namespace, name, selector } = target;
  const scope = namespace ? ["-n", namespace] : [];
  // `kubectl create` has a command of its own for each of the built-in kinds that we print it for.
  if (verb === "create")
    return [kind.toLowerCase(), ...(kind === "Secret" ? ["generic"] : []), name, ...scope];
  return selector
    ? [typeWordOf({ group: target.group, kind: `${kind}s` }), "-l", selector, ...scope]
    : [`${typeWordOf(target)}/${name}`, ...scope];
}
