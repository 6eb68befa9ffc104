// The one table of verdicts. An object is unchecked until a check vouches for it, and no scope changes that.

import type { ObjectRef } from "#kube/objects.ts";
import { describeRef } from "#kube/objects.ts";
import type { Evidence } from "./analyzer.ts";
import type { Finding, Wait } from "./finding.ts";
import { causeOf } from "./finding.ts";
import { hasWaited, isFinding, waitOf } from "./grace.ts";

/** Why a check cannot vouch for an object in which it found nothing wrong. */
export type Doubt = {
  /** What was not read or not proven, as a gap would name it. */
  what: string;
  message: string;
  /** `essential` makes the exit code 2. `skipped` was the user's choice. */
  weight: "essential" | "holds-back-wait" | "noted" | "skipped";
  /** What is lacking are other objects, and no check of this one was left out. That only rules out an all-clear. */
  isAboutOthers?: boolean;
};

/** What a check has seen of one object. */
export type Assessment = {
  object: ObjectRef;
  /** Its controller has finished with it, and nothing is on its way to it. */
  isDone: boolean;
  doubt?: Doubt;
  /** It is sound only if all of these are, as a Bundle's deployments. */
  parts?: ObjectRef[];
  /** More of them are yet to be made. */
  lacksParts?: boolean;
};

export type Verdict =
  | { state: "sound" }
  | { state: "unchecked"; doubt?: Doubt }
  | { state: "waiting"; wait: Wait }
  | { state: "faulty" | "ignored"; finding: Finding }
  | { state: "accepted"; wait: Wait };

/** All that the checks gave, in or out of scope. */
export type Judgement = {
  /** Those that are due. */
  findings: Finding[];
  /** Those that are not due yet, and whose cause is known. Each is among the waits too. */
  young: Finding[];
  /** An object can have several. The first is the one that is shown. */
  waits: Wait[];
};

const WORST_FIRST: Verdict["state"][] = ["faulty", "ignored", "waiting", "unchecked", "accepted", "sound"];
const SOUND: Verdict = { state: "sound" };

export function worstFirst<T>(rows: T[], stateOf: (row: T) => Verdict["state"]): T[] {
  return rows.toSorted((a, b) => WORST_FIRST.indexOf(stateOf(a)) - WORST_FIRST.indexOf(stateOf(b)));
}

export const isFault = ({ severity }: Finding): boolean => severity !== "info";

/** Keeps the findings that are due. The others, and all that any of them holds up, are waiting. */
export function judge(results: (Finding | Wait)[], evidence: Evidence<unknown>): Judgement {
  const isDue = ({ grace }: Finding): boolean => !grace || hasWaited(evidence, grace.since, grace.atLeastMs);
  const all = results.filter(isFinding);
  // Hundreds of findings can share one list of what they hold up.
  const holders = Map.groupBy(all, ({ holdsUp }) => holdsUp);
  return {
    findings: all.filter(isDue),
    young: all.filter((finding) => finding.grace?.isCauseKnown && !isDue(finding)),
    waits: [
      ...all.filter((finding) => !isDue(finding)).map(waitOf),
      ...[...holders.values()].flatMap(([first]) => heldUpBy(first as Finding)),
      ...results.filter((result): result is Wait => !isFinding(result)),
    ],
  };
}

function heldUpBy(finding: Finding): Wait[] {
  const wait = waitOf(finding);
  const message = `Held up by ${describeRef(finding.object)}. ${wait.message}`;
  return (finding.holdsUp ?? []).map((object) => ({ ...wait, object, message }));
}

export function causeIn(verdict: Verdict): Pick<Wait, "cause" | "message"> | undefined {
  if ("wait" in verdict) return verdict.wait;
  return "finding" in verdict
    ? { cause: causeOf(verdict.finding), message: verdict.finding.message }
    : undefined;
}

function isSum(verdict: Verdict): verdict is Verdict & { wait: Wait } {
  return "wait" in verdict && verdict.wait.cause.holdsBackWait === "never" && !verdict.wait.code;
}

export class VerdictTable {
  /** Worst first. */
  private readonly troubles: Map<string, Verdict[]>;
  private readonly assessments: Map<string, Assessment>;
  private readonly hasAccepted: boolean;

  constructor(troubles: Verdict[], assessments: Assessment[]) {
    this.troubles = Map.groupBy(
      worstFirst(troubles, ({ state }) => state),
      (verdict) =>
        describeRef(("wait" in verdict ? verdict.wait : (verdict as { finding: Finding }).finding).object),
    );
    this.hasAccepted = troubles.some(({ state }) => state === "accepted");
    this.assessments = new Map(assessments.map((one) => [describeRef(one.object), one]));
  }

  /** The worst of its own and its parts'. */
  of(object: ObjectRef): Verdict {
    const own = this.own(object);
    const parts = this.assessments.get(describeRef(object))?.parts?.map((part) => this.of(part)) ?? [];
    // A wait that only sums up the parts gives way to the part that names the cause.
    const all = isSum(own) ? [...parts, own] : [own, ...parts];
    return (
      worstFirst(
        all.filter(({ state }) => state !== "sound"),
        ({ state }) => state,
      )[0] ?? SOUND
    );
  }

  own(object: ObjectRef): Verdict {
    const id = describeRef(object);
    const { isDone, doubt, parts = [], lacksParts } = this.assessments.get(id) ?? {};
    const [trouble] = this.troubles.get(id) ?? [];
    if (!trouble) return isDone && !doubt ? SOUND : { state: "unchecked", doubt };
    if (!this.hasAccepted || !isSum(trouble) || lacksParts) return trouble;
    const troubled = parts.map((part) => this.of(part)).filter(({ state }) => state !== "sound");
    return troubled.length > 0 && troubled.every(({ state }) => state === "accepted")
      ? { ...trouble, state: "accepted" }
      : trouble;
  }

  isDone(object: ObjectRef): boolean {
    return this.assessments.get(describeRef(object))?.isDone === true;
  }

  doubtAbout(object: ObjectRef): Doubt | undefined {
    return this.assessments.get(describeRef(object))?.doubt;
  }

  /** Why `wait` may not pass the object itself. `hasArrived` says that the awaited commit is known to be here. */
  obstacleTo(object: ObjectRef, hasArrived: boolean): Verdict | undefined {
    const holding = this.troubles.get(describeRef(object))?.find((verdict) => {
      const { holdsBackWait } = causeIn(verdict)?.cause ?? {};
      return holdsBackWait === "always" || (holdsBackWait === "until-commit-arrives" && !hasArrived);
    });
    if (holding || !this.isDone(object)) return holding ?? this.own(object);
    const doubt = this.doubtAbout(object);
    return doubt?.weight === "essential" || doubt?.weight === "holds-back-wait"
      ? { state: "unchecked", doubt }
      : undefined;
  }
}
