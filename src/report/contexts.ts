// `status --contexts`: a row for each context.

import { findingsOf, gapsOf, uncheckedIn, waitsOf } from "#analysis/results.ts";
import type { Verdict } from "#analysis/verdict.ts";
import { isFault } from "#analysis/verdict.ts";
import type { ContextScan } from "#engine/contexts.ts";
import { acceptanceStatuses, countAccepted } from "./accepted.ts";
import { countBySeverity } from "./summary.ts";
import type { TableStyle } from "./table.ts";
import { printTable } from "./table.ts";

/** A context that could not be read comes before one that only waits. */
const WORST_FIRST: Verdict["state"][] = ["faulty", "ignored", "unchecked", "waiting", "accepted", "sound"];

/** Null stands for a number that could not be read. */
export type ContextStatus = Record<"errors" | "warnings" | "waiting", number | null> & {
  name: string;
  verdict: Verdict["state"];
};

export function contextStatusOf({ context: name, scans, gap }: ContextScan): ContextStatus {
  if (gap) return { name, verdict: "unchecked", errors: null, warnings: null, waiting: null };
  const { errors, warnings } = countBySeverity(findingsOf(scans));
  const waiting = waitsOf(scans).length;
  const holds = {
    faulty: errors + warnings > 0,
    ignored: scans.some(({ ignored }) => ignored.some(isFault)),
    unchecked:
      gapsOf(scans).some(({ essential, cause }) => essential || cause === "skipped") ||
      scans.flatMap(uncheckedIn).length > 0,
    waiting: waiting > 0,
    accepted: countAccepted(acceptanceStatuses(scans)) > 0,
    sound: true,
  };
  return { name, verdict: WORST_FIRST.find((state) => holds[state]) ?? "sound", errors, warnings, waiting };
}

export function printContexts(style: TableStyle, contexts: ContextStatus[]): void {
  const rows = contexts
    .toSorted((a, b) => WORST_FIRST.indexOf(a.verdict) - WORST_FIRST.indexOf(b.verdict))
    .map(({ name, verdict, errors, warnings, waiting }) => ({
      state: verdict,
      cells: [name, ...[errors, warnings, waiting].map((amount) => `${amount ?? "?"}`), verdict],
    }));
  printTable(style, "context", ["CONTEXT", "ERRORS", "WARNINGS", "WAITING", "STATE"], rows);
}
