// What became of a repair. It is `healed` only once its effect has been seen in the cluster.
import type { Diagnosis } from "#analysis/diagnosis.ts";
import { type Finding, findingId } from "#analysis/finding.ts";
import type { WriteResult } from "./executor.ts";
import { type Effect, type Plan, type Repair, runsOnce } from "./plan.ts";

export type Outcome = "planned" | "healed" | "pending" | "skipped" | "failed";

export type RepairResult = {
  repair: Repair;
  plan: Plan;
  outcome: Outcome;
  reason?: string;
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
  hasWritten?: boolean;
  /** `unread` where its objects could not be read back. */
  effect?: Effect | "unread";
};

/** The results of repairs that have not run. */
export function plannedResults(plans: Plan[]): RepairResult[] {
  return plans.flatMap((plan) =>
    plan.repairs.map((repair): RepairResult => {
      const outcome = repair.blocked && !repair.deferred ? "skipped" : "planned";
      return { repair, plan, outcome, reason: repair.blocked };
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
  const { instead = repair.instead } = typeof attempt.effect === "object" ? attempt.effect : {};
  return {
    repair: { ...repair, instead },
    plan,
    ...verdict,
    wasSent,
    isUnfinished: verdict.outcome === "pending" || isLeftOut,
  };
}

type Verdict = Pick<RepairResult, "outcome" | "reason">;

function withoutSending({ repair, isPlanned, sent }: Attempt): Verdict {
  if (!isPlanned) return { outcome: "skipped", reason: "no longer needed" };
  if (repair.blocked) return { outcome: repair.deferred ? "pending" : "skipped", reason: repair.blocked };
  return sent
    ? { outcome: "skipped", reason: sent.result.reason ?? "an earlier repair failed" }
    : { outcome: "pending", reason: "its objects have not stopped changing" };
}

function afterSending(attempt: Attempt, result: WriteResult): Verdict {
  const { repair, isPlanned, hasWritten, effect } = attempt;
  if (result.state === "failed") return { outcome: "failed", reason: result.reason };
  if (typeof effect === "object") return { outcome: "failed", reason: effect.failure };
  if (effect === "unread") return { outcome: "pending", reason: "the result could not be read back" };
  if (effect === "seen" && hasWritten) return { outcome: "healed" };
  if (effect === "moot" || (!hasWritten && !isPlanned))
    return { outcome: "skipped", reason: "it changed meanwhile, and no longer needs this" };
  if (isPlanned && repair.blocked)
    return { outcome: hasWritten || repair.deferred ? "pending" : "skipped", reason: repair.blocked };
  return isPlanned && result.state !== "written"
    ? { outcome: "failed", reason: result.reason }
    : { outcome: "pending", reason: `written, and waiting for ${repair.action.awaits}` };
}
