import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Address, Gap } from "#store/source.ts";
import { SECOND } from "#support/duration.ts";
import type { Recall, System } from "./analyzer.ts";
import { type Case, type Diagnosis, judge } from "./diagnosis.ts";
import { ESTATE, type Finding, findingId } from "./finding.ts";

/** A controller's two writes are milliseconds apart; this leaves room for a slow API server. */
export const CONFIRM_MS: number = 2 * SECOND;
/** A fault that looks different in each of this many reads is a rollout in motion. */
const MAX_READS = 5;

export type Circumstances = Case & {
  recall: Recall;
  now(): number;
  /** Passes the time between two confirming reads. False if the examination should end instead. */
  wait(ms: number): Promise<boolean>;
};

/**
 * Diagnoses one system, or one key of it. What a list or a cache shows is only a suspicion: a finding
 * counts once two fresh reads, a wait apart, show the same fault. All suspicions share each wait.
 */
export class Examination {
  /** The signature with which each finding was seen in the latest fresh read. */
  private readonly sighted: Map<string, string> = new Map();
  private readonly confirmed: Map<string, string> = new Map();
  /** When the latest fresh read ended. */
  private readAt = 0;

  constructor(
    readonly system: System,
    readonly collector: Collector,
    private readonly circumstances: Circumstances,
    private readonly key?: string,
  ) {}

  /** `reread` names objects that are known to have changed, such as those we have just written. */
  async diagnose(reread: Address[] = []): Promise<Diagnosis> {
    await this.collector.refresh(reread);
    this.sighted.clear();
    let view = this.look();
    for (let reads = 0; reads < MAX_READS; reads++) {
      const suspects = view.findings.filter((finding) => !this.isConfirmed(finding));
      if (suspects.length === 0 || !(await this.waitOut(suspects))) break;
      await this.collector.refresh(suspects.flatMap((finding) => finding.basis));
      this.readAt = this.circumstances.now();
      view = this.look();
      this.noteSightings(suspects, view.findings);
    }
    const unconfirmed = view.findings.filter((finding) => !this.isConfirmed(finding));
    return {
      ...view,
      findings: view.findings.filter((finding) => this.isConfirmed(finding)),
      unconfirmed,
      gaps: [...view.gaps, ...stillChanging(unconfirmed.map((finding) => finding.object))],
    };
  }

  /** What the snapshot shows as it stands, with nothing confirmed. */
  look(): Diagnosis {
    const { system, key, circumstances } = this;
    const { snapshot } = this.collector;
    const facts = system.derive(snapshot, circumstances.recall, key === ESTATE ? undefined : key);
    const view = judge({ system, facts, now: circumstances.now(), gaps: snapshot.gaps }, circumstances);
    return key === undefined
      ? view
      : { ...view, key, findings: view.findings.filter((found) => found.key === key) };
  }

  private isConfirmed(finding: Finding): boolean {
    return finding.basis.length === 0 || this.confirmed.get(findingId(finding)) === finding.signature;
  }

  private async waitOut(suspects: Finding[]): Promise<boolean> {
    const seenOnce = suspects.filter((finding) => this.sighted.get(findingId(finding)) === finding.signature);
    if (seenOnce.length === 0) return true;
    const apartMs = seenOnce.reduce((ms, { confirmMs = 0 }) => Math.max(ms, confirmMs), CONFIRM_MS);
    const passedMs = Math.max(0, this.circumstances.now() - this.readAt);
    return this.circumstances.wait(Math.max(0, apartMs - passedMs));
  }

  private noteSightings(reread: Finding[], found: Finding[]): void {
    const signatures = new Map(found.map((finding) => [findingId(finding), finding.signature]));
    for (const suspect of reread) {
      const id = findingId(suspect);
      const signature = signatures.get(id);
      const isUnchanged = signature === suspect.signature && signature === this.sighted.get(id);
      if (isUnchanged) this.confirmed.set(id, signature);
      if (signature === undefined) this.sighted.delete(id);
      else this.sighted.set(id, signature);
    }
  }
}

function stillChanging([first, ...others]: ObjectRef[]): Gap[] {
  if (!first) return [];
  const what = describeRef(first) + (others.length > 0 ? ` and ${others.length} more` : "");
  return [{ what, reason: "different in every read, as during a rollout", essential: false }];
}
