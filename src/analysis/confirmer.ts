import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Address, Gap } from "#store/source.ts";
import { SECOND } from "#support/duration.ts";
import type { Analyzer } from "./analyzer.ts";
import { type AnalysisOptions, analyze, type Diagnosis } from "./diagnosis.ts";
import type { EarlyReads } from "./early-reads.ts";
import { CLUSTER_KEY, type Finding, findingId } from "./finding.ts";
import type { ValuesProvider } from "./values-provider.ts";

/** A controller's two writes are milliseconds apart; this leaves room for a slow API server. */
export const CONFIRM_MS: number = 2 * SECOND;
/** A fault that looks different in each of this many reads is a rollout in progress. */
const MAX_READS = 5;

/** What a decision rests on: the objects to read again, and their state. */
export type Basis = Pick<Finding, "inputs" | "fingerprint" | "confirmMs">;

/** A finding, or a repair that has no finding to vouch for it. */
export type Suspect = Basis & { id: string };

export type ConfirmerOptions = AnalysisOptions & {
  provider: ValuesProvider;
  now(): number;
  collectGarbage?(): void;
  earlyReads?: EarlyReads;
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

  /**
   * `reread` names objects that are known to have changed, such as those we have just written. `othersIn` gives what
   * else is to be confirmed by the same reads.
   */
  async diagnose(
    reread: Address[] = [],
    othersIn: (view: Diagnosis) => Suspect[] = () => [],
  ): Promise<Diagnosis> {
    const suspectsIn = (view: Diagnosis): Suspect[] => [...view.findings.map(suspectOf), ...othersIn(view)];
    await this.collector.refresh(reread);
    this.seenOnce.clear();
    let view = this.look();
    let present = suspectsIn(view);
    for (let reads = 0; reads < MAX_READS; reads++) {
      const suspects = present.filter((suspect) => !this.isConfirmed(suspect));
      if (suspects.length === 0 || !(await this.waitOut(suspects))) break;
      await this.collector.refresh(suspects.flatMap(({ inputs }) => inputs));
      this.readAt = this.options.now();
      view = this.look();
      present = suspectsIn(view);
      this.noteRead(suspects, present);
    }
    const unconfirmed = view.findings.filter((finding) => !this.isConfirmed(suspectOf(finding)));
    return {
      ...view,
      findings: view.findings.filter((finding) => this.isConfirmed(suspectOf(finding))),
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
    const diagnosis = analyze({ analyzer, facts, now: options.now(), gaps: store.gaps }, options);
    options.collectGarbage?.();
    return diagnosis;
  }

  isConfirmed({ id, inputs, fingerprint, confirmMs }: Suspect): boolean {
    const { earlyReads } = this.options;
    const wasReadEarly = (input: Address): boolean =>
      !confirmMs && earlyReads?.hasConfirmed(this.collector.store, input) === true;
    return inputs.every(wasReadEarly) || this.confirmed.get(id) === fingerprint;
  }

  private async waitOut(suspects: Suspect[]): Promise<boolean> {
    const awaiting = suspects.filter(({ id, fingerprint }) => this.seenOnce.get(id) === fingerprint);
    if (awaiting.length === 0) return true;
    const apartMs = awaiting.reduce((ms, { confirmMs = 0 }) => Math.max(ms, confirmMs), CONFIRM_MS);
    const passedMs = Math.max(0, this.options.now() - this.readAt);
    return this.options.wait(Math.max(0, apartMs - passedMs));
  }

  private noteRead(reread: Suspect[], found: Suspect[]): void {
    const fingerprints = new Map(found.map(({ id, fingerprint }) => [id, fingerprint]));
    for (const suspect of reread) {
      const { id } = suspect;
      const fingerprint = fingerprints.get(id);
      const isUnchanged = fingerprint === suspect.fingerprint && fingerprint === this.seenOnce.get(id);
      if (isUnchanged) this.confirmed.set(id, fingerprint);
      if (fingerprint === undefined) this.seenOnce.delete(id);
      else this.seenOnce.set(id, fingerprint);
    }
  }
}

function suspectOf(finding: Finding): Suspect {
  const { inputs, fingerprint, confirmMs } = finding;
  return { id: findingId(finding), inputs, fingerprint, confirmMs };
}

function stillChanging([first, ...others]: ObjectRef[]): Gap[] {
  if (!first) return [];
  const what = describeRef(first) + (others.length > 0 ? ` and ${others.length} more` : "");
  return [
    { what, reason: "different in every read, as during a rollout", cause: "changing", essential: false },
  ];
}
