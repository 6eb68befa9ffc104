import type { Confirmer, Suspect } from "#analysis/confirmer.ts";
import type { Diagnosis } from "#analysis/diagnosis.ts";
import { findingId } from "#analysis/finding.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Address } from "#store/source.ts";
import type { Clock } from "#support/clock.ts";
import { SECOND } from "#support/duration.ts";
import { allFinished } from "#support/promises.ts";
import type { Executor } from "./executor.ts";
import { type Attempt, effectsIn, type RepairResult, resultOf } from "./outcome.ts";
import {
  type Hold,
  holdOn,
  isReady,
  plansFor,
  READY,
  type Repair,
  type Repairer,
  repairId,
  requestedIn,
  runsOnce,
} from "./plan.ts";

/** More tries than this would be a fight with another writer. */
const MAX_TRIES = 5;
/** Past the timeout, a repair whose objects keep changing is given up after this many tries to confirm it. */
const MAX_DOUBTS = 2;
const FIRST_POLL_MS = 250;
const LONGEST_POLL_MS: number = 2 * SECOND;

export type ReconcilerOptions = {
  repairer: Repairer | undefined;
  executor: Executor;
  clock: Clock;
  /** How long to wait for effects. It starts again with each new repair, such as the next wave's. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** Why a repair may not run, such as that the user has not seen it. */
  veto?(repair: Repair): Hold | undefined;
};

/**
 * The loop behind `heal` and `heal --watch`: plan, write, read again, and decide anew from what is there,
 * until every effect has been seen or the time is up. A stale patch is never sent twice.
 */
export class Reconciler {
  private readonly attempts: Map<string, Attempt> = new Map();

  /** The objects whose repair runs once. Each stays here until that repair's effect is seen. */
  private readonly requested: Map<string, ObjectRef>;
  private deadline = 0;

  constructor(
    private readonly confirmer: Confirmer,
    public diagnosis: Diagnosis,
    private readonly options: ReconcilerOptions,
  ) {
    this.requested = new Map(requestedIn(diagnosis).map((object) => [describeRef(object), object]));
  }

  /** `isDated` says that time has passed since the diagnosis, as at a prompt. */
  async run(isDated: boolean = false): Promise<RepairResult[]> {
    const { clock, signal, timeoutMs } = this.options;
    this.replan();
    await this.reread([...this.attempts.values()].filter((attempt) => isDated || attempt.repair.basis));
    this.deadline = clock.now() + timeoutMs;
    let pollMs = FIRST_POLL_MS;
    do {
      const sent = await this.write([...this.attempts.values()].filter((attempt) => this.isDue(attempt)));
      const open = [...this.attempts.values()].filter((attempt) => sent.has(attempt) || this.isOpen(attempt));
      if (open.length === 0) break;
      pollMs = sent.size > 0 ? FIRST_POLL_MS : Math.min(2 * pollMs, LONGEST_POLL_MS);
      await clock.sleep(pollMs, signal);
      await this.reread(open);
    } while (!signal?.aborted);
    return [...this.attempts.values()].map(resultOf);
  }

  private async reread(attempts: Attempt[]): Promise<void> {
    if (attempts.length === 0) return;
    this.diagnosis = await this.confirmer.diagnose(attempts.flatMap(inputsOf), (view) =>
      this.toConfirmIn(view),
    );
    this.noteEffects();
    this.replan();
    for (const attempt of attempts) if (isRunnable(attempt) && !this.isDue(attempt)) attempt.doubts++;
  }

  /** The repairs that run once, and that would be sent from this view. */
  private toConfirmIn(view: Diagnosis): Suspect[] {
    return plansFor(this.options.repairer, view, [...this.requested.values()])
      .flatMap(({ repairs }) => repairs.filter(isReady))
      .flatMap((repair) => suspectOf(repair) ?? [])
      .filter(({ id, fingerprint }) => this.attempts.get(id)?.sent?.fingerprint !== fingerprint);
  }

  private noteEffects(): void {
    const { store } = this.confirmer.collector;
    const effectOf = effectsIn(this.diagnosis);
    const hasGaps = this.diagnosis.gaps.some((gap) => gap.essential);
    for (const attempt of this.attempts.values()) {
      const { repair, sent } = attempt;
      // A repair that runs once stays healed, whatever happens to its object later.
      if (!sent || (runsOnce(repair) && attempt.effect === "seen")) continue;
      if (hasGaps && inputsOf(attempt).some((address) => store.hasFailed(address))) attempt.effect = "unread";
      // After a write that never landed, the objects look as they do once the controller has acted.
      else if (runsOnce(repair) && sent.result.state !== "written") attempt.effect = "awaited";
      else attempt.effect = effectOf(sent.repair);
      if (runsOnce(repair) && attempt.effect === "seen") this.requested.delete(describeRef(repair.object));
    }
  }

  private replan(): void {
    const findings = new Map(this.diagnosis.findings.map((finding) => [findingId(finding), finding]));
    for (const attempt of this.attempts.values()) attempt.isPlanned = false;
    for (const plan of plansFor(this.options.repairer, this.diagnosis, [...this.requested.values()])) {
      for (const planned of plan.repairs) {
        const repair = { ...planned, state: holdOn(planned) ?? this.options.veto?.(planned) ?? READY };
        const finding = runsOnce(planned) ? undefined : findings.get(findingId(planned));
        const latest = { repair, plan, finding, isPlanned: true };
        const attempt = this.attempts.getOrInsert(repairId(planned), { ...latest, tries: 0, doubts: 0 });
        Object.assign(attempt, latest);
        if (!runsOnce(planned)) continue;
        this.requested.set(describeRef(planned.object), planned.object);
        // The cluster itself asks for it again, as when the values were lost once more.
        if (attempt.effect === "seen") attempt.effect = "awaited";
      }
    }
  }

  private isDue(attempt: Attempt): boolean {
    const suspect = suspectOf(attempt.repair);
    return isRunnable(attempt) && (!suspect || this.confirmer.isConfirmed(suspect));
  }

  /** Whether reading its objects again may move it on. */
  private isOpen(attempt: Attempt): boolean {
    const { repair, isPlanned, sent, hasWritten, effect } = attempt;
    // Confirming does not count against the timeout.
    if (isRunnable(attempt)) return this.hasTimeLeft() || attempt.doubts < MAX_DOUBTS;
    if (!this.hasTimeLeft() || sent?.result.state === "failed" || typeof effect === "object") return false;
    return (
      effect === "unread" ||
      (effect === "awaited" && hasWritten === true) ||
      (isPlanned && repair.state.type === "deferred")
    );
  }

  private hasTimeLeft(): boolean {
    return this.options.clock.now() < this.deadline;
  }

  private async write(due: Attempt[]): Promise<Set<Attempt>> {
    const { executor, clock, timeoutMs } = this.options;
    const isProgress = due.some(({ tries }) => tries === 0);
    const writes = [...Map.groupBy(due, (attempt) => attempt.plan)].map(async ([plan, attempts]) => {
      const results = await executor.apply(
        plan,
        attempts.map((attempt) => attempt.repair),
      );
      for (const attempt of attempts) {
        const result = results.get(attempt.repair) ?? { state: "unsent" };
        attempt.sent = { repair: attempt.repair, plan, fingerprint: fingerprintOf(attempt), result };
        attempt.hasWritten ||= result.state === "written" || result.state === "uncertain";
        attempt.effect = undefined;
        attempt.tries++;
      }
    });
    await allFinished(writes);
    if (isProgress) this.deadline = clock.now() + timeoutMs;
    return new Set(due);
  }
}

/** A write that went through is sent again only for another state of its objects. */
function isRunnable(attempt: Attempt): boolean {
  const { repair, isPlanned, sent, tries, effect } = attempt;
  if (!isPlanned || !isReady(repair) || tries >= MAX_TRIES || typeof effect === "object") return false;
  if (!sent) return true;
  return sent.result.state === "written"
    ? sent.fingerprint !== fingerprintOf(attempt)
    : sent.result.state !== "failed";
}

function fingerprintOf({ finding, repair }: Attempt): string | undefined {
  return finding?.fingerprint ?? repair.basis?.fingerprint;
}

function inputsOf({ repair, finding }: Attempt): Address[] {
  return [...(finding?.inputs ?? []), ...(repair.basis?.inputs ?? [])];
}

function suspectOf(repair: Repair): Suspect | undefined {
  return repair.basis && { id: repairId(repair), ...repair.basis };
}
