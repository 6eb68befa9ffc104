import type { Acceptance } from "#analysis/accepted.ts";
import type { TargetType } from "#analysis/analyzer.ts";
import type { Diagnosis } from "#analysis/diagnosis.ts";
import { verdictsOf } from "#analysis/diagnosis-verdicts.ts";
import { type Finding, findingId } from "#analysis/finding.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { effectsIn, type RepairResult } from "#repair/outcome.ts";
import { repairId } from "#repair/plan.ts";
import type { Gap } from "#store/source.ts";
import type { Logger } from "./logger.ts";
import type { Fault, Metrics } from "./metrics.ts";

type Labels = Pick<Finding, "code" | "severity"> & { workspace: string; cause: string };
type Open = Map<string, Pick<Finding, "object" | "cluster"> & { labels: Labels; fault: Fault }>;
type Naming = { targetTypes: TargetType[]; workspaceOf(object: ObjectRef): string | undefined };

/** Knows what is open under each key, so that each finding and each refusal is logged once, not at every pass. */
export class FindingTracker {
  private readonly open: Map<string, Open> = new Map();
  private readonly reported: Map<string, Set<string>> = new Map();
  private readonly pending: Map<string, RepairResult[]> = new Map();
  private readonly accepted: Map<string, { findings: Set<string>; entries: Acceptance[] }> = new Map();
  private unreachable: Set<string> = new Set();

  constructor(
    private readonly log: Logger,
    private readonly metrics: Metrics,
    private readonly naming: Naming,
  ) {}

  get faults(): Fault[] {
    const all = [...this.open.values()].flatMap((open) => Array.from(open.values(), ({ fault }) => fault));
    return all.filter(({ severity }) => severity !== "info");
  }

  get acceptedCount(): number {
    return this.accepted.values().reduce((sum, { findings }) => sum + findings.size, 0);
  }

  get entriesInUse(): Acceptance[] {
    return [...this.accepted.values()].flatMap(({ entries }) => entries);
  }

  /** Records a key's present findings, and returns those that have gone. */
  update(key: string, diagnosis: Diagnosis): Pick<Finding, "object">[] {
    const { findings: confirmed, unconfirmed } = diagnosis;
    const open: Open = this.open.get(key) ?? new Map();
    for (const finding of confirmed) this.note(finding, open, diagnosis);
    const accepted = this.noteAccepted(key, diagnosis);
    const present = new Set([...confirmed, ...unconfirmed].map(findingId));
    const absent = [...open].filter(([id]) => !present.has(id));
    // A fault on a cluster that has become unreachable has not gone.
    const verdicts = absent.some(([, { cluster }]) => cluster) ? verdictsOf(diagnosis) : undefined;
    const gone = absent.filter(
      ([id, { object, cluster }]) =>
        !cluster || accepted.has(id) || verdicts?.doubtAbout(object)?.what !== "releases",
    );
    for (const [id, { labels, object }] of gone) {
      open.delete(id);
      this.count(labels, -1);
      if (!accepted.has(id)) this.log.write("info", "resolved", { object, code: labels.code });
    }
    if (open.size > 0) this.open.set(key, open);
    else this.open.delete(key);
    return gone.map(([, finding]) => finding);
  }

  noteUnreachable(gaps: Gap[]): void {
    const present = new Map(
      gaps.flatMap(({ cluster, reason }) => (cluster ? [[`${cluster} ${reason}`, { cluster, reason }]] : [])),
    );
    for (const [id, fields] of present)
      if (!this.unreachable.has(id))
        this.log.write("warning", "not checked", { resource: "releases", ...fields });
    this.unreachable = new Set(present.keys());
  }

  /** Logs and returns the results that are news: those that were sent, and those that differ from the last pass's. */
  report(key: string, results: RepairResult[]): RepairResult[] {
    const idOf = ({ repair, outcome, reason }: RepairResult): string =>
      `${repairId(repair)} ${outcome} ${reason}`;
    const news = results.filter((result) => result.wasSent || !this.reported.get(key)?.has(idOf(result)));
    if (results.length > 0) this.reported.set(key, new Set(results.map(idOf)));
    else this.reported.delete(key);
    const sent = new Set(results.filter(({ wasSent }) => wasSent).map(({ repair }) => repairId(repair)));
    this.setPending(key, [
      ...(this.pending.get(key) ?? []).filter(({ repair }) => !sent.has(repairId(repair))),
      ...results.filter(({ wasSent, outcome }) => wasSent && outcome === "pending"),
    ]);
    for (const result of news) this.logRepair(result);
    return news;
  }

  /** Logs and returns the pending repairs of earlier passes that have since worked, or failed. */
  settlePending(key: string, diagnosis: Diagnosis): RepairResult[] {
    const pending = this.pending.get(key);
    if (!pending) return [];
    const effectOf = effectsIn(diagnosis);
    const ended = pending.flatMap((result): RepairResult[] => {
      const effect = effectOf(result.repair);
      if (typeof effect === "object") return [{ ...result, outcome: "failed", reason: effect.failure }];
      return effect === "seen" ? [{ ...result, outcome: "healed", reason: undefined }] : [];
    });
    this.setPending(
      key,
      pending.filter(({ repair }) => effectOf(repair) === "awaited"),
    );
    for (const result of ended) this.logRepair(result);
    return ended;
  }

  /**
   * Returns the IDs of the key's accepted findings. One that still counts, for what it holds up, is not among them. So
   * it is logged as accepted again once it stops counting, which takes its error back.
   */
  private noteAccepted(key: string, { accepted, findings: counted, unconfirmed }: Diagnosis): Set<string> {
    const earlier = this.accepted.get(key)?.findings;
    const counting = new Set([...counted, ...unconfirmed].map(findingId));
    const findings = new Set<string>();
    for (const { entry, findings: matched } of accepted)
      for (const finding of matched.filter((one) => !counting.has(findingId(one)))) {
        const { object, code, cause } = finding;
        const id = findingId(finding);
        if (!earlier?.has(id) && !findings.has(id))
          this.log.write("info", "accepted", {
            object,
            code,
            cause: cause?.name,
            reason: entry.reason,
            until: entry.until,
          });
        findings.add(id);
      }
    const entries = accepted.flatMap(({ entry, findings, waits }) =>
      findings.length + waits.length > 0 ? entry : [],
    );
    if (entries.length > 0) this.accepted.set(key, { findings, entries });
    else this.accepted.delete(key);
    return findings;
  }

  /** As it is typed after `diagnose`; empty for an object that no target means. */
  private targetOf(owners: ObjectRef[]): string {
    const targets = owners.flatMap(({ kind, name }) => {
      const type = this.naming.targetTypes.find((one) => (one.resource?.kind ?? one.name) === kind);
      return type ? (type.resource ? `${type.name}/${name}` : type.name) : [];
    });
    return targets[0] ?? "";
  }

  /** A finding whose cause or severity has changed is news again. */
  private note(finding: Finding, open: Open, { ownersOf, now }: Diagnosis): void {
    const { code, severity, object, cluster, message, next } = finding;
    const cause = finding.cause?.name ?? "";
    const known = open.get(findingId(finding))?.labels;
    if (known?.cause === cause && known.severity === severity) return;
    const workspace = this.naming.workspaceOf(object);
    const labels = { workspace: this.metrics.workspaceLabel(workspace), code, cause, severity };
    const fault = {
      ...labels,
      namespace: workspace ?? object.namespace ?? "",
      target: this.targetOf(ownersOf(object)),
      foundAt: now,
    };
    open.set(findingId(finding), { object, cluster, labels, fault });
    if (known) this.count(known, -1);
    this.count(labels, 1);
    this.log.write(severity, "found", {
      object,
      workspace,
      code,
      cause: cause || undefined,
      why: message,
      next,
    });
  }

  private count(labels: Labels, change: number): void {
    this.metrics.findings.inc({ code: labels.code, severity: labels.severity }, change);
    this.metrics.workspaceFindings.inc(labels, change);
  }

  private setPending(key: string, results: RepairResult[]): void {
    if (results.length > 0) this.pending.set(key, results);
    else this.pending.delete(key);
  }

  private logRepair({ repair, outcome, reason, plan }: RepairResult): void {
    const { object, code, source, caveat } = repair;
    const action = repair.action.name;
    const level = ({ failed: "error", skipped: "warning" } as const)[outcome as string] ?? "info";
    this.metrics.repairs.inc({ action, outcome });
    const effects = plan.effects.join(" ") || undefined;
    this.log.write(level, "repair", { object, code, action, source, outcome, reason, effects, caveat });
  }
}
