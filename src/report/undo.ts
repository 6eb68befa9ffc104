import type { RunSummary } from "#engine/undo.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { RevertResult } from "#repair/undo.ts";
import { someOf } from "#support/words.ts";
import type { Printer } from "./printer.ts";

export function printRuns(printer: Printer, runs: RunSummary[]): void {
  const rows = runs.map(({ run, repairs, actions, objects, undone }) => [
    run,
    `${repairs}`,
    actions.join(", "),
    undone ? { wholly: "yes", partly: "partly" }[undone.extent] : "no",
    describeObjects(objects),
  ]);
  if (rows.length > 0) printer.table(["RUN", "REPAIRS", "ACTIONS", "UNDONE", "OBJECTS"], rows);
  else printer.line("No heal of this cluster is journaled.");
}

/** A Bundle's deployments share its name, so they fold into one. */
function describeObjects(objects: ObjectRef[]): string {
  const byName = Map.groupBy(objects, ({ kind, name }) => `${kind} ${name}`);
  return someOf([...byName].map(([name, alike]) => (alike.length > 1 ? `${name} (${alike.length})` : name)));
}

export function printReverts(printer: Printer, reverts: RevertResult[]): void {
  for (const { object, action, outcome, reason } of reverts) {
    printer.line(["bold", outcome.toUpperCase().padEnd(10)], `${action}  ${describeRef(object)}`);
    if (reason) printer.field("Why", reason);
  }
}
