// What became of a repair. It is `healed` only once its effect has been seen in the cluster.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import { type Finding, findingId } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import type { WriteResult } from "./executor.ts";
import type { Hold } from "./plan.ts";
import { type Effect, holdOn, isComing, type Plan, type Repair, runsOnce } from "./plan.ts";

export type Outcome = "planned" | "healed" | "pending" | "skipped" | "failed";

export type RepairResult = {
  repair: Repair;
  plan: Plan;
  outcome: Outcome;
  reason?: string;
  /** What else would help, where it was skipped or has failed. */
  instead?: Step[];
  /** Writes were sent for it, whatever came of them. */
  wasSent?: boolean;
  /** It is still to be done, and no error finding need say so. */
  isUnfinished?: boolean;
};

/** One repair, over all the rounds of a run. */
export type Attempt = {
  /** As it was last planned. */
  repair: Repair;
  plan: Plan;
  finding?: Finding;
  /** False once the latest plan does without it. */
  isPlanned: boolean;
  /** As it was last sent, with the state of its objects at the time. */
  sent?: { repair: Repair; plan: Plan; fingerprint?: string; result: WriteResult };
  tries: number;
  /** How often its basis has failed to be confirmed. */
  doubts: number;
  hasWritten?: boolean;
  /** `unread` where its objects could not be read back. */
  effect?: Effect | "unread";
};

/** The results of repairs that have not run. */
export function plannedResults(plans: Plan[]): RepairResult[] {
  return plans.flatMap((plan) =>
    plan.repairs.map((repair): RepairResult => {
      const hold = holdOn(repair);
      return {
        repair,
        plan,
        ...(hold && verdictOn(hold)),
        outcome: isComing(repair) ? "planned" : "skipped",
      };
    }),
  );
}

/** Gives the effect of a repair that was written, as far as this diagnosis shows it. */
export function effectsIn({ findings, unconfirmed, facts }: Diagnosis): (repair: Repair) => Effect {
  const open = new Set([...findings, ...unconfirmed].map(findingId));
  return (repair: Repair): Effect =>
    !runsOnce(repair) && open.has(findingId(repair))
      ? "awaited"
      : (repair.action.effect?.(facts, repair) ?? "seen");
}

export function resultOf(attempt: Attempt): RepairResult {
  const { sent, isPlanned } = attempt;
  const { repair, plan } = sent ?? attempt;
  const wasSent = sent !== undefined && (attempt.hasWritten || sent.result.state !== "unsent");
  const verdict = wasSent ? afterSending(attempt, sent.result) : withoutSending(attempt);
  const isLeftOut = verdict.outcome === "skipped" && repair.code === null && isPlanned;
  return { repair, plan, ...verdict, wasSent, isUnfinished: verdict.outcome === "pending" || isLeftOut };
}

type Ending = Pick<RepairResult, "outcome" | "reason" | "instead">;

function verdictOn(hold: Hold): Ending {
  const instead = hold.type === "blocked" ? hold.instead : undefined;
  return { outcome: hold.type === "deferred" ? "pending" : "skipped", reason: hold.reason, instead };
}

function withoutSending({ repair, isPlanned, sent }: Attempt): Ending {
  if (!isPlanned) return { outcome: "skipped", reason: "no longer needed" };
  const hold = holdOn(repair);
  if (hold) return verdictOn(hold);
  return sent
    ? { outcome: "skipped", reason: sent.result.reason ?? "an earlier repair failed" }
    : { outcome: "pending", reason: "its objects have not stopped changing" };
}

function afterSending(attempt: Attempt, result: WriteResult): Ending {
  const { repair, isPlanned, hasWritten, effect } = attempt;
  if (result.state === "failed") return { outcome: "failed", reason: result.reason };
  if (typeof effect === "object")
    return { outcome: "failed", reason: effect.failure, instead: effect.instead };
  if (effect === "unread") return { outcome: "pending", reason: "the result could not be read back" };
  if (effect === "seen" && hasWritten) return { outcome: "healed" };
  if (effect === "moot" || (!hasWritten && !isPlanned))
    return { outcome: "skipped", reason: "it changed meanwhile, and no longer needs this" };
  const hold = isPlanned && holdOn(repair);
  if (hold) return hasWritten ? { outcome: "pending", reason: hold.reason } : verdictOn(hold);
  return isPlanned && result.state !== "written"
    ? { outcome: "failed", reason: result.reason }
    : { outcome: "pending", reason: `written, and waiting for ${repair.action.awaits}` };
}
