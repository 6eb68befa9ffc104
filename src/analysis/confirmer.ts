import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Address, Gap } from "#store/source.ts";
import { SECOND } from "#support/duration.ts";
import type { Analyzer } from "./analyzer.ts";
import { type AnalysisOptions, analyze, type Diagnosis } from "./diagnosis.ts";
import { CLUSTER_KEY, type Finding, findingId } from "./finding.ts";
import type { ValuesProvider } from "./values-provider.ts";

/** A controller's two writes are milliseconds apart; this leaves room for a slow API server. */
export const CONFIRM_MS: number = 2 * SECOND;
/** A fault that looks different in each of this many reads is a rollout in progress. */
const MAX_READS = 5;

export type ConfirmerOptions = AnalysisOptions & {
  provider: ValuesProvider;
  now(): number;
  collectGarbage?(): void;
  /** Passes the time between two confirming reads. False to stop instead. */
  wait(ms: number): Promise<boolean>;
};

/**
 * Diagnoses one system, or one key of it. A list or a cache may be stale, so a finding counts only once
 * two fresh reads, a wait apart, show the same fault. All findings share each wait.
 */
export class Confirmer {
  /** The fingerprint with which each finding was seen in the latest fresh read. */
  private readonly seenOnce: Map<string, string> = new Map();
  private readonly confirmed: Map<string, string> = new Map();
  /** When the latest fresh read ended. */
  private readAt = 0;

  constructor(
    readonly analyzer: Analyzer,
    readonly collector: Collector,
    private readonly options: ConfirmerOptions,
  ) {}

  /** `reread` names objects that are known to have changed, such as those we have just written. */
  async diagnose(reread: Address[] = []): Promise<Diagnosis> {
    await this.collector.refresh(reread);
    this.seenOnce.clear();
    let view = this.look();
    for (let reads = 0; reads < MAX_READS; reads++) {
      const suspects = view.findings.filter((finding) => !this.isConfirmed(finding));
      if (suspects.length === 0 || !(await this.waitOut(suspects))) break;
      await this.collector.refresh(suspects.flatMap((finding) => finding.inputs));
      this.readAt = this.options.now();
      view = this.look();
      this.noteRead(suspects, view.findings);
    }
    const unconfirmed = view.findings.filter((finding) => !this.isConfirmed(finding));
    return {
      ...view,
      findings: view.findings.filter((finding) => this.isConfirmed(finding)),
      unconfirmed,
      gaps: [...view.gaps, ...stillChanging(unconfirmed.map((finding) => finding.object))],
    };
  }

  /** What the store shows as it stands, with nothing confirmed. */
  look(): Diagnosis {
    const { analyzer, options } = this;
    const { key } = options;
    const { store } = this.collector;
    const facts = analyzer.derive(store, options.provider, key === CLUSTER_KEY ? undefined : key);
    options.collectGarbage?.();
    return analyze({ analyzer, facts, now: options.now(), gaps: store.gaps }, options);
  }

  private isConfirmed(finding: Finding): boolean {
    return finding.inputs.length === 0 || this.confirmed.get(findingId(finding)) === finding.fingerprint;
  }

  private async waitOut(suspects: Finding[]): Promise<boolean> {
    const awaiting = suspects.filter(
      (finding) => this.seenOnce.get(findingId(finding)) === finding.fingerprint,
    );
    if (awaiting.length === 0) return true;
    const apartMs = awaiting.reduce((ms, { confirmMs = 0 }) => Math.max(ms, confirmMs), CONFIRM_MS);
    const passedMs = Math.max(0, this.options.now() - this.readAt);
    return this.options.wait(Math.max(0, apartMs - passedMs));
  }

  private noteRead(reread: Finding[], found: Finding[]): void {
    const fingerprints = new Map(found.map((finding) => [findingId(finding), finding.fingerprint]));
    for (const suspect of reread) {
      const id = findingId(suspect);
      const fingerprint = fingerprints.get(id);
      const isUnchanged = fingerprint === suspect.fingerprint && fingerprint === this.seenOnce.get(id);
      if (isUnchanged) this.confirmed.set(id, fingerprint);
      if (fingerprint === undefined) this.seenOnce.delete(id);
      else this.seenOnce.set(id, fingerprint);
    }
  }
}

function stillChanging([first, ...others]: ObjectRef[]): Gap[] {
  if (!first) return [];
  const what = describeRef(first) + (others.length > 0 ? ` and ${others.length} more` : "");
  return [
    { what, reason: "different in every read, as during a rollout", cause: "changing", essential: false },
  ];
}
