import { type Step, targetWords } from "#analysis/finding.ts";
import type { ObjectRef } from "#kube/objects.ts";
import type { Address } from "#store/source.ts";
import { SYSTEM_NAMESPACE } from "../../objects.ts";
import type { StallCause } from "./causes.ts";

/** The object at the bottom of a stalled rollout. */
export type Root = {
  object: ObjectRef;
  about?: ObjectRef;
  cause: StallCause;
  message: string;
  since?: string;
  details?: Record<string, unknown>;
  next: Step[];
  /** Set where waking the Bundle helps, to what `--allow` must then name. */
  nudge?: string[];
  inputs: Address[];
};

export type Stall = { root: Root; waiting: ObjectRef[] };

/** Fleet's own words can quote values, so the user is shown the way to them instead. */
export function readConditions(
  ref: ObjectRef,
  note: string = "Fleet's message, which may quote values:",
): Step {
  const target = targetWords(ref, `${ref.kind.toLowerCase()}.fleet.cattle.io`);
  return { note, kubectl: ["get", ...target, "-o", "jsonpath={.status.conditions}"] };
}

export function listControllers(note: string): Step {
  return { note, kubectl: ["get", "pods,leases", "-n", SYSTEM_NAMESPACE] };
}
