import type { Cause } from "#analysis/cause.ts";
import { CLUSTER_KEY, type Finding, type Step } from "#analysis/finding.ts";
import type { Explanation } from "#analysis/reasons.ts";
import { idOf, type ObjectRef } from "#kube/objects.ts";
import type { Address } from "#store/source.ts";
import { count, someOf } from "#support/words.ts";
import { DEFAULT_SYSTEM_NAMESPACE } from "../../api/names.ts";
import type { ResourceLists } from "../../api/shapes.ts";
import type { FleetFacts } from "../../facts/types.ts";

/** The root cause of a stalled rollout. */
export type Root = {
  object: ObjectRef;
  about?: ObjectRef;
  cause: Cause;
  message: string;
  /** What to say until it has lasted too long, where `message` would overstate. */
  waitMessage?: string;
  /** The oldest evidence of the cause; absent where the objects hold none. */
  since?: string;
  /** Changes whenever Fleet gets somewhere with this object. */
  progress?: string;
  /** For a cause that can pass by itself: this case of it cannot. */
  isPermanent?: boolean;
  explanation?: Explanation;
  details?: Record<string, unknown>;
  next: Step[];
  /** Set where waking the Bundle helps, to what `--allow` must then name. */
  nudge?: string[];
  inputs: Address[];
};

export type Stall = { root: Root; waiting: ObjectRef[] };

export function isPermanent(root: Root): boolean {
  return root.isPermanent === true || !root.cause.canPassByItself;
}

export function stallFinding(root: Root, holdsUp: ObjectRef[]): Finding {
  const { object, about, cause, message, since, progress, details, next, nudge, inputs } = root;
  return {
    code: "rollout-stalled",
    cause,
    severity: "error",
    object,
    about,
    message,
    impact: impactOf(holdsUp),
    evidence: { since, ...details, waiting: holdsUp },
    repair: nudge ? { action: "nudge", allow: nudge } : undefined,
    next,
    holdsUp,
    grace: isPermanent(root) ? undefined : { since, progress, message: root.waitMessage },
    upstreamMessage: root.explanation?.text,
    key: CLUSTER_KEY,
    inputs,
    fingerprint: `${cause.name} ${progress}`,
  };
}

function impactOf(waiting: ObjectRef[]): string | undefined {
  const byKind = [...Map.groupBy(waiting, ({ kind }) => kind)].map(
    ([kind, refs]) => `${count(refs.length, kind)} (${someOf([...new Set(refs.map(({ name }) => name))])})`,
  );
  return byKind.length > 0 ? `Holds up ${byKind.join(" and ")}.` : undefined;
}

export function listControllers(
  { systemNamespace = DEFAULT_SYSTEM_NAMESPACE }: FleetFacts,
  note: string,
): Step {
  return { note, kubectl: ["get", "pods,leases", "-n", systemNamespace] };
}

/** A clause that names what makes a deployment NotReady or Modified. */
export function describeResources(
  state: string,
  { nonReady = [], modified = [] }: ResourceLists = {},
): string {
  const isModified = state === "Modified";
  const names = (isModified ? modified : nonReady).map(
    ({ kind, namespace, name = "", reasons }) =>
      `${kind} ${idOf({ namespace, name })}${reasons.length > 0 ? ` (${reasons.join("; ")})` : ""}`,
  );
  return `${isModified ? "its resources were modified" : "its resources are not ready"}${names.length > 0 ? `: ${someOf(names, 5)}` : ""}`;
}
