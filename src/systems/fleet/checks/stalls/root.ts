import type { Cause } from "#analysis/cause.ts";
import { type Explanation, errorNamesIn } from "#analysis/errors/explain.ts";
import { type Age, CLUSTER_KEY, describeHeldUp, type Finding } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { idOf, type ObjectRef } from "#kube/objects.ts";
import type { Address } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import type { Walk } from "#workloads/types.ts";
import { describeWalk, evidenceOf, messagesIn } from "#workloads/words.ts";
import type { ResourceLists } from "../../api/shapes.ts";

/** The root cause of a stalled rollout. */
export type Root = {
  object: ObjectRef;
  about?: ObjectRef;
  cause: Cause;
  message: string;
  age?: Age;
  /** Where `message` would overstate, this is said until the wait has lasted too long. */
  waitMessage?: string;
  /** The oldest evidence of the cause; absent where the objects hold none. */
  since?: string;
  /** Changes whenever Fleet gets somewhere with this object. */
  progress?: string;
  /** The cause can usually pass by itself, but this case of it cannot. */
  isPermanent?: boolean;
  explanation?: Explanation;
  /** These workloads were followed to their containers. `message` has their words already. */
  walks?: Walk[];
  brokenSince?: string;
  acceptEntry?: string;
  /** The cause is certain, even without an error or a walk. */
  isCauseKnown?: boolean;
  details?: Record<string, unknown>;
  next: Step[];
  repair?: Finding["repair"];
  /** After an error, this says whether Fleet tries again by itself. */
  isRetried?: boolean;
  inputs: Address[];
};

/** `movedAt` is set where `waiting` only wait for their turn: it says when their rollout last moved on. */
export type Stall = { root: Root; waiting: ObjectRef[]; movedAt?: string };

export function isPermanent(root: Root): boolean {
  return root.isPermanent === true || !root.cause.canPassByItself;
}

export function stallFinding(root: Root, holdsUp: ObjectRef[]): Finding {
  const { object, about, cause, message, since, progress, details, next, repair, inputs, isRetried } = root;
  const { explanation, walks = [], brokenSince, acceptEntry } = root;
  const isCauseKnown =
    root.isCauseKnown ||
    Boolean(errorNamesIn(explanation) ?? explanation?.masked) ||
    walks.some(({ trouble, log }) => trouble ?? log);
  const retry = isRetried ? " Fleet tries again by itself." : " Fleet does not try again.";
  return {
    code: "rollout-stalled",
    cause,
    severity: "error",
    object,
    about,
    message: isRetried === undefined ? message : message + retry,
    age: root.age,
    impact: describeHeldUp(holdsUp),
    evidence: {
      since,
      ...details,
      errors: errorNamesIn(explanation),
      workloads: walks.length > 0 ? walks.map(evidenceOf) : undefined,
      retried: isRetried,
      waiting: holdsUp,
    },
    repair,
    next,
    holdsUp,
    grace: isPermanent(root) ? undefined : { since, progress, message: root.waitMessage, isCauseKnown },
    brokenSince,
    acceptEntry,
    upstreamMessage: messagesIn(walks, explanation?.text),
    key: CLUSTER_KEY,
    inputs,
    fingerprint: `${cause.name} ${progress}`,
  };
}

/** Gives a clause that names what makes a deployment NotReady or Modified. */
export function describeResources(
  state: string,
  { nonReady = [], modified = [] }: ResourceLists = {},
): string {
  const isModified = state === "Modified";
  const names = (isModified ? modified : nonReady).map(
    ({ kind, namespace, name = "", reasons, pointers }) => {
      const details = pointers?.length ? `modified at ${someOf(pointers, 5)}` : reasons.join("; ");
      return `${kind} ${idOf({ namespace, name })}${details && ` (${details})`}`;
    },
  );
  return `${isModified ? "its resources differ from the release" : "its resources are not ready"}${names.length > 0 ? `: ${someOf(names, 5)}` : ""}`;
}

/** Adds what a walk has found to a root's message. */
export function withWalk<T extends Pick<Root, "message" | "walks">>(root: T, walk: Walk | undefined): T {
  const words = walk && describeWalk(walk);
  return walk && words ? { ...root, message: `${root.message} ${words}`, walks: [walk] } : root;
}
