import { type Diagnosis, plansFor } from "../doctor/diagnosis.ts";
import type { Examination } from "../doctor/examination.ts";
import { type Finding, findingId } from "../doctor/finding.ts";
import { type Plan, type Repair, repairId } from "../doctor/repair.ts";
import { describeRef } from "../kube/objects.ts";
import type { Address } from "../snapshot/source.ts";
import type { Clock } from "../support/clock.ts";
import { SECOND } from "../support/duration.ts";
import { allFinished } from "../support/promises.ts";
import type { Executor, Result } from "./executor.ts";

/** More tries than this would be a fight with another writer. */
const MAX_TRIES = 5;
const FIRST_POLL_MS = 250;
const LONGEST_POLL_MS: number = 4 * SECOND;

export type Outcome = "planned" | "healed" | "pending" | "skipped" | "failed";
export type Report = { repair: Repair; plan: Plan; outcome: Outcome; reason?: string };

/** The reports of repairs that have not run. */
export function plannedReports(plans: Plan[]): Report[] {
  return plans.flatMap((plan) =>
    plan.repairs.map((repair): Report => {
      const outcome = repair.blocked && !repair.deferred ? "skipped" : "planned";
      return { repair, plan, outcome, reason: repair.blocked };
    }),
  );
}

export type TreatmentOptions = {
  executor: Executor;
  clock: Clock;
  /** How long to wait for a sound state, once the first writes are out. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** Why a repair may not run, such as that the user has not seen it. */
  veto?(repair: Repair): string | undefined;
};

/** What became of one repair over the rounds. */
type Course = {
  repair: Repair;
  plan: Plan;
  finding?: Finding;
  tries: number;
  result?: Result;
  hasWritten?: boolean;
};

/**
 * The reconciler behind `heal` and `heal --watch`: plan, write, read again, and decide anew from what is
 * there, until it is sound or the time is up. A stale patch is never sent twice.
 */
export class Treatment {
  private readonly courses: Map<string, Course> = new Map();
  private readonly initialIds: Set<string>;
  private readonly wasFullyRead: boolean;

  constructor(
    private readonly examination: Examination,
    public diagnosis: Diagnosis,
    private readonly options: TreatmentOptions,
  ) {
    this.initialIds = new Set(diagnosis.findings.map(findingId));
    this.wasFullyRead = isFullyRead(diagnosis);
  }

  /** `isDated` says that time has passed since the diagnosis, as at a prompt. */
  async run(isDated: boolean = false): Promise<Report[]> {
    const { clock, timeoutMs, signal } = this.options;
    const due = this.replan();
    const stale = due.flatMap((course) => (isDated ? basisOf(course) : (course.repair.basis ?? [])));
    if (stale.length > 0) this.diagnosis = await this.examination.diagnose(stale);
    let open = await this.write(stale.length > 0 ? this.replan() : due);
    const deadline = clock.now() + timeoutMs;
    for (let pollMs = FIRST_POLL_MS; open.length > 0; pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS)) {
      await clock.sleep(Math.min(pollMs, Math.max(FIRST_POLL_MS, deadline - clock.now())), signal);
      this.diagnosis = await this.examination.diagnose(open.flatMap(basisOf));
      if (signal?.aborted) break;
      const sent = await this.write(this.replan());
      const awaited = clock.now() < deadline ? this.awaited() : [];
      open = [...new Set([...sent, ...awaited])];
    }
    return this.reports();
  }

  /** Plans from the latest diagnosis, and returns the repairs that are due now. */
  private replan(): Course[] {
    const findings = new Map(this.diagnosis.findings.map((finding) => [findingId(finding), finding]));
    return plansFor(this.diagnosis).flatMap((plan) =>
      plan.repairs.flatMap((planned) => {
        const repair = { ...planned, blocked: planned.blocked ?? this.options.veto?.(planned) };
        const finding = findings.get(findingId({ code: repair.code ?? "", object: repair.object }));
        const earlier = this.courses.get(repairId(repair));
        if (earlier?.result && (repair.blocked || !isWorthRetrying(earlier, finding))) return [];
        const course = { ...earlier, repair, plan, finding, tries: earlier?.tries ?? 0 };
        this.courses.set(repairId(repair), course);
        return repair.blocked ? [] : [course];
      }),
    );
  }

  private async write(due: Course[]): Promise<Course[]> {
    const writes = [...Map.groupBy(due, (course) => course.plan)].map(async ([plan, courses]) => {
      const results = await this.options.executor.apply(
        plan,
        courses.map((course) => course.repair),
      );
      for (const course of courses) {
        course.tries++;
        course.result = results.get(course.repair);
        course.hasWritten ||= course.result?.state === "written" || course.result?.state === "uncertain";
      }
    });
    await allFinished(writes);
    return due;
  }

  /** The repairs whose effect is still to come. */
  private awaited(): Course[] {
    const remains = this.remainingFaults();
    return [...this.courses.values()].filter(
      (course) =>
        remains(course) && (course.result ? course.result.state === "written" : course.repair.deferred),
    );
  }

  /** Tells whether a repair's object still has its fault, or one that has taken its place. */
  private remainingFaults(): (course: Course) => boolean {
    const { findings, unconfirmed } = this.diagnosis;
    const byObject = Map.groupBy([...findings, ...unconfirmed], (finding) => describeRef(finding.object));
    return ({ repair, finding }: Course): boolean =>
      (byObject.get(describeRef(repair.object)) ?? []).some(
        (found) =>
          found.code === repair.code ||
          (found.key === finding?.key && !this.initialIds.has(findingId(found))),
      );
  }

  private reports(): Report[] {
    const remains = this.remainingFaults();
    const isBlind = this.wasFullyRead && !isFullyRead(this.diagnosis);
    return [...this.courses.values()].map((course) => {
      const { repair, plan } = course;
      return { repair, plan, ...verdictOn(course, remains(course), isBlind) };
    });
  }
}

function verdictOn(course: Course, remains: boolean, isBlind: boolean): Pick<Report, "outcome" | "reason"> {
  const { repair, result, hasWritten } = course;
  if (!result) {
    const outcome = repair.deferred && remains ? "pending" : "skipped";
    return { outcome, reason: repair.blocked ?? "no longer needed" };
  }
  if (result.state === "unsent")
    return { outcome: "skipped", reason: result.reason ?? "an earlier repair failed" };
  const hasFailed = result.state === "failed" || (result.state !== "written" && (remains || !repair.code));
  if (hasFailed) return { outcome: "failed", reason: result.reason };
  if (isBlind) return { outcome: "pending", reason: "the result could not be read back" };
  if (remains) return { outcome: "pending", reason: "written, and not yet taken up by the controller" };
  return hasWritten
    ? { outcome: "healed" }
    : { outcome: "skipped", reason: "it changed meanwhile, and no longer needs this" };
}

function isWorthRetrying(earlier: Course, finding: Finding | undefined): boolean {
  const state = earlier.result?.state;
  if (earlier.tries >= MAX_TRIES || state === "failed") return false;
  return state !== "written" || (finding !== undefined && finding.signature !== earlier.finding?.signature);
}

function basisOf({ repair, finding }: Course): Address[] {
  return [...(finding?.basis ?? []), ...(repair.basis ?? [])];
}

function isFullyRead({ gaps }: Diagnosis): boolean {
  return !gaps.some((gap) => gap.essential);
}
