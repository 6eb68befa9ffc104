import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Address, Place } from "#store/source.ts";
import { formatAge } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";
import type { Cause, WaitCause } from "./cause.ts";
import type { Sensitive } from "./sensitive.ts";
import type { Step } from "./step.ts";

export const SEVERITIES = ["error", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** This is the key of findings that need a view of everything, such as one offline cluster behind many Bundles. */
export const CLUSTER_KEY = "*";

/** An object that its controller does not call done, and that is not at fault. `since` is absent where unknown. */
export type Wait = Place & {
  object: ObjectRef;
  key: string;
  cause: WaitCause;
  /** This is the code of the finding that the object waits on, or that the wait will become. */
  code?: string;
  since?: string;
  message: string;
};

/** Makes a finding count only once its cause has lasted for `--stuck-after`. Until then its object is waiting. */
export type Grace = {
  /** The oldest evidence of the cause; absent where the objects hold none. */
  since?: string;
  /** Changes when the controller makes progress, which starts the wait again. */
  progress?: string;
  /** A check sets this for work that is expected to take longer than `--stuck-after`. */
  atLeastMs?: number;
  /** This replaces the finding's message while it is only a wait. */
  message?: string;
  /** An error or a cause has been read, so the wait is shown like a finding, marked as young. */
  isCauseKnown?: boolean;
};

/** An age that a message gives, and the index in the message at which it stands. */
export type Age = { ms: number; at: number };
export type AgedMessage = { message: string; age?: Age };

/** Builds a message around an age. Text may be added to the message's end later, but not to its start. */
export function withAge(before: string, ms: number, after: string): AgedMessage {
  return { message: before + formatAge(ms) + after, age: { ms, at: before.length } };
}

/** No text here may hold a value, or quote a controller's message that could. */
export type Finding = Place & {
  code: string;
  /** Only a code with several causes has this. The scan copies its name to `evidence.cause`. */
  cause?: Cause;
  severity: Severity;
  object: ObjectRef;
  /** The API server that holds `object` and `inputs`. The scan sets it; files have none. */
  server?: string;
  /** The downstream cluster whose release it is about. */
  cluster?: string;
  /** This says what broke and why. Findings with the same code, message and `about` fold into one table entry. */
  message: string;
  /** Findings whose messages differ only in this age fold into one entry too. `withAge` makes it. */
  age?: Age;
  /** This says what the fault holds up, or what else follows from it. */
  impact?: string;
  evidence: Record<string, unknown>;
  /** `allow` lists what `--allow` must name before it runs. Watch mode does not repeat one that `wasTried`. */
  repair?: { action: string; allow: string[]; wasTried?: boolean };
  next: Step[];
  /** It is accepted, and counts only for what it holds up. */
  isAccepted?: boolean;
  /** A folded entry is headed with this object, such as the Bundle. The default is `object`. */
  about?: ObjectRef;
  /** Objects that wait on this one. A target among them shows the finding, but does not repair it. */
  holdsUp?: ObjectRef[];
  /**
   * What the fault keeps from other objects, where that is not `holdsUp`. To accept the fault, these must be accepted
   * too. They can be more, if it would stop their next change, or fewer, while their rollout still moves.
   */
  stops?: ObjectRef[];
  /** A fault that waiting cannot cure has no grace. */
  grace?: Grace;
  /** This says since when the Pods have shown a cause that a slow start does not explain. `wait` gives up on that early. */
  brokenSince?: string;
  /** An entry for the `--accept` file, as YAML, where the problem looks like one to live with. */
  acceptEntry?: string;
  /** The controller's own words. `--show-messages` copies them to `evidence.message`. */
  upstreamMessage?: Sensitive<string>;

  /** This names the unit that is checked and repaired together, such as a Bundle, or `CLUSTER_KEY`. */
  key: string;
  /** The finding and its repair rest on these objects. They are read afresh before it counts. */
  inputs: Address[];
  /** Two reads give the same fingerprint only if both saw the same fault, and not two passing states of a rollout. */
  fingerprint: string;
  /** The fault must last this long. A check sets it where the controller takes longer than the usual wait to act. */
  confirmMs?: number;
};

/** The ID is unique within one cluster. A repair has the ID of the finding that it repairs. */
export function findingId({ code, object }: { code: string | null; object: ObjectRef }): string {
  return `${code} ${describeRef(object)}`;
}

export function causeOf({ code, cause, severity }: Finding): WaitCause {
  return cause ?? { name: code, holdsBackWait: severity === "error" ? "always" : "never" };
}

export function bySeverity(a: Finding, b: Finding): number {
  const [first, second] = [findingId(a), findingId(b)];
  return SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || (first < second ? -1 : 1);
}

/** Gives a sentence such as "Holds up 2 BundleDeployments (web)." */
export function describeHeldUp(waiting: ObjectRef[]): string | undefined {
  return waiting.length > 0 ? `Holds up ${listHeldUp(waiting)}.` : undefined;
}

export function listHeldUp(waiting: ObjectRef[]): string {
  const byKind = [...Map.groupBy(waiting, ({ kind }) => kind)].map(
    ([kind, refs]) => `${count(refs.length, kind)} (${someOf([...new Set(refs.map(({ name }) => name))])})`,
  );
  return byKind.join(" and ");
}

/** One entry of the catalogue, which feeds `explain`, `--ignore`, completion and the findings page. */
export type CatalogueEntry = {
  code: string;
  /** This is in words, since some severities depend on the case. */
  severity: string;
  object: string;
  summary: string;
  /** This says how the fault comes about, and what it does. */
  details: string;
  repair: string;
  /** If no test has run the cure beside the real controller, this says why. */
  untested?: string;
  causes?: Record<string, Cause>;
};
