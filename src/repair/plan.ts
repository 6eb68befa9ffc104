import type { Finding, Step } from "#analysis/finding.ts";
import type { JsonMap } from "#encoding/json.ts";
import { describeRef, type KubeObject, type ObjectRef, type Resource } from "#kube/objects.ts";
import type { Address } from "#store/source.ts";

export const NUDGE_ANNOTATION = "fleetdoctor/nudged";

/**
 * A write, as data. `object` is the object as it was just read: it gives the `resourceVersion` guard and
 * the old state for the journal, so it must hold every field that the patch sets.
 */
export type Write = Patch | { verb: "create" | "delete"; resource: Resource; object: KubeObject };

export type Patch = {
  verb: "patch";
  resource: Resource;
  object: KubeObject;
  /** A JSON merge patch: `null` removes a field. */
  patch: JsonMap;
  subresource?: "status";
  /** Also sets an annotation that wakes the object's controller, with this reason. `undo` leaves it. */
  nudge?: string;
};

export function patch(resource: Resource, object: KubeObject, changes: JsonMap): Patch {
  return { verb: "patch", resource, object, patch: changes };
}

export function nudge(resource: Resource, object: KubeObject, reason: string): Patch {
  return { ...patch(resource, object, {}), nudge: reason };
}

export type Right = { resource: Resource; subresource?: string; verbs: string[] };

/** Whether the cluster shows that a repair has worked. It is `moot` once its object is gone. */
export type Effect = "seen" | "awaited" | "moot" | { failure: string };

/** One kind of repair. Help, RBAC, the journal and the outcome all follow from this record. */
export type Action<Facts = unknown> = {
  name: string;
  /** What it risks. An action that has one runs only if `--allow` names it. */
  risk?: string;
  rights: Right[];
  /** False where writing the old state back would not take the effect back, so that `undo` skips it. */
  isReversible: boolean;
  /** What a pending repair waits for. */
  awaits: string;
  /** A repair is never healed while its finding remains. This looks for what else must show. */
  effect?(facts: Facts, repair: Repair): Effect;
};

export type Repair = {
  object: ObjectRef;
  /** The downstream cluster that it is for. */
  cluster?: string;
  /** The finding that it repairs; null for one that was asked for without a finding. */
  code: string | null;
  action: Action;
  /** Where the proven values come from. */
  source?: string;
  /** What it does. Repairs of one plan with the same summary fold into one line. */
  summary: string;
  /** Why it will not run. */
  blocked?: string;
  /** Blocked only by something that should pass, such as an earlier wave, so worth waiting for. */
  deferred?: boolean;
  /** Runs only once the plan's other repairs have been written. */
  last?: boolean;
  /** For a repair without a finding: the objects to read afresh before it runs. */
  inputs?: Address[];
  /** For a repair without a finding: their state. It runs once two fresh reads, 2 s apart, show the same. */
  fingerprint?: string;
  /** In order. A function, because a plan made from a snapshot file has no values to write. */
  writes(): Write[];
};

/** Why a repair does not run now. */
export type Hold = Pick<Repair, "blocked" | "deferred">;

export function repairId({ action, object }: Repair): string {
  return `${action.name} ${describeRef(object)}`;
}

export function seenIf(isSeen: boolean | undefined): Effect {
  return isSeen ? "seen" : "awaited";
}

/** What a system is asked to repair. */
export type PlanRequest = {
  /** Confirmed, and in scope. */
  findings: Finding[];
  /** The objects that get an action which needs no finding, if it is allowed: those of explicit targets. */
  requested: ObjectRef[];
  isInScope(object: ObjectRef): boolean;
  /** In watch mode, the key that is being reconciled. */
  key?: string;
};

/** The repairs of one key. */
export type Plan = {
  about: ObjectRef;
  repairs: Repair[];
  /** What running them sets off. */
  effects: string[];
  /** The change that they let roll out, such as "Commit 28798605". `undo` does not take it back. */
  releases?: string;
  /** Advice for afterwards. */
  afterwards: Step[];
  /** Sent once, after the repairs, such as one nudge for a Bundle of 500 deployments. */
  closing?(): Write[];
};

/** The reason to block a repair for want of `--allow`, if there is one. */
export function lacksPermission(needed: string[], allowed: ReadonlySet<string>): string | undefined {
  return needed.every((action) => allowed.has(action)) ? undefined : `needs --allow ${needed.join(",")}`;
}
