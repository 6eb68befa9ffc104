import { type Finding, findingId } from "../doctor/finding.ts";
import { repairId } from "../doctor/repair.ts";
import type { Report } from "../heal/treatment.ts";
import type { Log } from "./log.ts";
import type { Metrics } from "./metrics.ts";

type Open = { findings: Map<string, Pick<Finding, "code" | "severity" | "object">>; reported: Set<string> };

/** Knows what is open under each key, so that each finding and each refusal is logged once, not at every pass. */
export class Ledger {
  private readonly open: Map<string, Open> = new Map();

  constructor(
    private readonly log: Log,
    private readonly metrics: Metrics,
  ) {}

  /** Records a key's present findings, and returns those that have gone. */
  update(key: string, confirmed: Finding[], unconfirmed: Finding[]): Pick<Finding, "object">[] {
    const open = this.open.get(key) ?? { findings: new Map(), reported: new Set<string>() };
    for (const finding of confirmed.filter((one) => !open.findings.has(findingId(one)))) {
      const { code, severity, object, message } = finding;
      open.findings.set(findingId(finding), { code, severity, object });
      this.metrics.findings.inc({ code, severity });
      this.log.write(severity, "found", { object, code, why: message });
    }
    const present = new Set([...confirmed, ...unconfirmed].map(findingId));
    const gone = [...open.findings].filter(([id]) => !present.has(id));
    for (const [id, { code, severity, object }] of gone) {
      open.findings.delete(id);
      this.metrics.findings.dec({ code, severity });
      this.log.write("info", "resolved", { object, code });
    }
    if (open.findings.size > 0) this.open.set(key, open);
    else this.open.delete(key);
    return gone.map(([, finding]) => finding);
  }

  /** Returns false for a repair that did not run, for a reason that has been reported before. */
  report(key: string, { repair, outcome, reason, plan }: Report, hasRun: boolean): boolean {
    const { reported } = this.open.get(key) ?? {};
    const id = `${repairId(repair)} ${reason}`;
    if (!hasRun && reported?.has(id)) return false;
    reported?.add(id);
    const { object, code, action, source } = repair;
    const level = ({ failed: "error", skipped: "warning" } as const)[outcome as string] ?? "info";
    this.metrics.repairs.inc({ action, outcome });
    this.log.write(level, "repair", {
      object,
      code,
      action,
      source,
      outcome,
      reason,
      effects: plan.effects.join(" ") || undefined,
    });
    return true;
  }
}
