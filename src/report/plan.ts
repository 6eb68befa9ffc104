import type { Repair } from "../doctor/repair.ts";
import type { Outcome, Report } from "../heal/treatment.ts";
import { describeRef, idOf } from "../kube/objects.ts";
import { count, someOf } from "../support/words.ts";
import type { Colour, Printer } from "./printer.ts";

const OUTCOME_COLOURS: Record<Outcome, Colour> = {
  planned: "cyan",
  healed: "green",
  pending: "yellow",
  skipped: "yellow",
  failed: "red",
};

const REASON_LABELS: Partial<Record<Outcome, string>> = { skipped: "Skipped", failed: "Refused" };

export function repairFields({ repair, plan, outcome, reason }: Report): object {
  const { object, code, action, source = null, summary } = repair;
  return { object, code, action, source, outcome, reason, summary, effects: plan.effects };
}

export function printPlans(printer: Printer, reports: Report[]): void {
  for (const [plan, ofPlan] of Map.groupBy(reports, (report) => report.plan)) {
    printer.line(["bold", describeRef(plan.about)]);
    for (const alike of fold(ofPlan, (report) => [report.repair.summary, report.reason])) {
      const [{ repair, outcome, reason }] = alike as [Report];
      printer.line("  ", [OUTCOME_COLOURS[outcome], repair.action], `  ${objectsOf(alike)}`);
      printer.field("", repair.summary);
      if (reason) printer.field(REASON_LABELS[outcome] ?? "Waits", reason);
    }
    for (const [index, effect] of plan.effects.entries())
      printer.field(index === 0 ? "Sets off" : "", effect);
    printer.line();
  }
}

export function printOutcomes(printer: Printer, reports: Report[]): void {
  for (const ofObject of Map.groupBy(reports, (report) => describeRef(report.plan.about)).values()) {
    for (const alike of fold(ofObject, (report) => [report.outcome, report.reason])) {
      const [{ repair, outcome, reason }] = alike as [Report];
      printer.line(
        [OUTCOME_COLOURS[outcome], outcome.toUpperCase().padEnd(8)],
        `${repair.action}  ${objectsOf(alike)}`,
      );
      if (reason) printer.field("Why", reason);
    }
    const advice = ofObject.flatMap(({ outcome, plan }) => (outcome === "healed" ? plan.afterwards : []));
    printer.steps("Note", [...new Map(advice.map((step) => [JSON.stringify(step), step])).values()]);
  }
  printer.line();
}

function fold(reports: Report[], traits: (report: Report) => unknown[]): Report[][] {
  return [
    ...Map.groupBy(reports, (report) => JSON.stringify([report.repair.action, ...traits(report)])).values(),
  ];
}

function objectsOf(alike: Report[]): string {
  const [{ object }, ...others] = alike.map((report) => report.repair) as [Repair];
  if (others.length === 0) return describeRef(object);
  return `${count(alike.length, object.kind)}: ${someOf(
    alike.map(({ repair }) => idOf(repair.object)),
    1,
  )}`;
}
