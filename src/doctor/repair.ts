import type { JsonMap } from "../encoding/json.ts";
import { describeRef, type KubeObject, type ObjectRef, type Resource } from "../kube/objects.ts";
import type { Address } from "../snapshot/source.ts";
import type { Step } from "./finding.ts";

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
  /** Setting the old value again would set off more than it takes back, so `undo` skips it. */
  irreversible?: boolean;
};

export function patch(resource: Resource, object: KubeObject, changes: JsonMap): Patch {
  return { verb: "patch", resource, object, patch: changes };
}

export function nudge(resource: Resource, object: KubeObject, reason: string): Patch {
  return { ...patch(resource, object, {}), nudge: reason };
}

export type Repair = {
  object: ObjectRef;
  /** The finding that it repairs; null for one that was asked for without a finding. */
  code: string | null;
  action: string;
  /** Where the proven values come from. */
  source?: string;
  /** What it does. Repairs of one plan with the same summary fold into one line. */
  summary: string;
  /** Why it will not run. */
  blocked?: string;
  /** Blocked only until earlier repairs have taken effect, so worth waiting for. */
  deferred?: boolean;
  /** Runs only once the plan's other repairs have been written. */
  last?: boolean;
  /** For a repair without a finding: the objects to read afresh before it runs. */
  basis?: Address[];
  /** In order. A function, because a plan made from a snapshot file has no values to write. */
  writes(): Write[];
};

export function repairId({ action, object }: Repair): string {
  return `${action} ${describeRef(object)}`;
}

/** The repairs of one key. */
export type Plan = {
  about: ObjectRef;
  repairs: Repair[];
  /** What running them sets off. */
  effects: string[];
  /** Advice for afterwards. */
  afterwards: Step[];
  /** Sent once, after the repairs, such as one nudge for a Bundle of 500 deployments. */
  closing?(): Write[];
};

/** The reason to block a repair for want of `--allow`, if there is one. */
export function lacksPermission(needed: string[], allowed: ReadonlySet<string>): string | undefined {
  return needed.every((action) => allowed.has(action)) ? undefined : `needs --allow ${needed.join(",")}`;
}
