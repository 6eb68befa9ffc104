import type { HealReport } from "#engine/heal.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import type { Outcome, RepairResult } from "#repair/outcome.ts";
import type { Repair } from "#repair/plan.ts";
import { groupsOf } from "#support/collections.ts";
import { count, someOf } from "#support/words.ts";
import type { Colour, Piece, Printer } from "./printer.ts";
import type { TableStyle } from "./table.ts";

const OUTCOME_COLOURS: Record<Outcome, Colour> = {
  planned: "cyan",
  healed: "green",
  pending: "yellow",
  skipped: "yellow",
  failed: "red",
};

const REASON_LABELS: Partial<Record<Outcome, string>> = { skipped: "Skipped", failed: "Refused" };

export function repairFields(result: RepairResult, printer: Printer): object {
  const { repair, plan, outcome, reason } = result;
  const { object, cluster, code, action, source = null, summary, caveat } = repair;
  return {
    object,
    cluster,
    code,
    action: action.name,
    source,
    outcome,
    reason,
    summary,
    caveat,
    effects: plan.effects,
    instead: result.instead?.map((step) => printer.stepFields(step)),
  };
}

/** Prints the other ways, unless a finding remains, which prints them itself. */
function printInstead(printer: Printer, [first]: [RepairResult, ...RepairResult[]]): void {
  if (first.repair.code === null || first.outcome === "failed") printer.steps("Instead", first.instead ?? []);
}

export function printPlans(style: TableStyle, results: RepairResult[]): void {
  const { printer } = style;
  for (const [plan, ofPlan] of Map.groupBy(results, (result) => result.plan)) {
    printer.line(["bold", printer.name(plan.about)]);
    for (const alike of groupsOf(ofPlan, ({ repair, reason }) => [
      repair.action.name,
      repair.summary,
      reason,
    ])) {
      const [{ repair, outcome, reason }] = alike;
      printObjects(style, ["  ", [OUTCOME_COLOURS[outcome], repair.action.name]], alike);
      printer.field("", repair.summary);
      if (reason) printer.field(REASON_LABELS[outcome] ?? "Status", reason);
      printInstead(printer, alike);
    }
    for (const [index, effect] of plan.effects.entries()) printer.field(index === 0 ? "Effect" : "", effect);
    printer.line();
  }
}

export function printOutcomes(style: TableStyle, results: RepairResult[]): void {
  const { printer } = style;
  for (const ofObject of groupsOf(results, ({ plan }) => describeRef(plan.about))) {
    for (const alike of groupsOf(ofObject, ({ repair, outcome, reason }) => [
      repair.action.name,
      outcome,
      reason,
    ])) {
      const [{ repair, outcome, reason }] = alike;
      const tag: Piece = [OUTCOME_COLOURS[outcome], outcome.toUpperCase().padEnd(8)];
      printObjects(style, [tag, repair.action.name], alike);
      if (reason) printer.field("Why", reason);
      printInstead(printer, alike);
    }
  }
  printer.line();
}

/** Names every object, since this is what the user agrees to. */
function printObjects({ printer, isWide }: TableStyle, lead: Piece[], alike: RepairResult[]): void {
  const repairs = alike.map((result) => result.repair);
  const [{ object, cluster }] = repairs as [Repair];
  // The plan that asks for consent is printed before the printer knows the clusters' names.
  const isByCluster =
    !isWide && cluster && object.kind === "BundleDeployment" && !printer.clusterOf(object.namespace);
  const name = isByCluster ? `${object.kind} ${object.name} on ${cluster}` : printer.name(object);
  printer.line(...lead, `  ${repairs.length === 1 ? name : count(repairs.length, object.kind)}`);
  if (repairs.length === 1) return;
  const names = repairs.map(
    (repair) => (repair.cluster && printer.shortId(repair.cluster)) ?? idOf(repair.object),
  );
  printer.field(repairs.every(({ cluster }) => cluster) ? "Clusters" : "Where", names.sort().join(", "));
}

export function printWhatIsLeft(printer: Printer, { results, run, isRevertible }: HealReport): void {
  const unfinished = results.filter(({ isUnfinished }) => isUnfinished).length;
  if (unfinished > 0) printer.line(`Not done: ${count(unfinished, "repair")}.`);
  if (!run) printer.line("Nothing was written.");
  else if (!isRevertible) printer.line(`Journaled as run ${run}. Nothing in it can be reverted.`);
  else printUndo(printer, run, results);
}

function printUndo(printer: Printer, run: string, results: RepairResult[]): void {
  printer.verbatim("To revert: ", [
    "cyan",
    printer.commandOf({ kubectl: ["fleetdoctor", "undo", run] }) ?? "",
  ]);
  const sent = results.filter(({ wasSent }) => wasSent);
  const lasting = new Set([
    ...sent.flatMap(({ repair: { action } }) => (action.isReversible ? [] : `the ${action.name}`)),
    ...sent.flatMap(({ plan }) => (plan.releases ? `the rollout of ${plan.about.name}` : [])),
  ]);
  if (lasting.size > 0) printer.paragraph(`That does not take back ${someOf([...lasting], 6)}.`);
}
