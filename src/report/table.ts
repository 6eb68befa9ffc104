import type { Verdict } from "#analysis/verdict.ts";
import { count } from "#support/words.ts";
import type { Printer } from "./printer.ts";

/** A table of up to this many rows is shown whole. In a longer one the sound rows fold into a line. */
export const SHORT_TABLE = 10;

/** With two tables, that is a screen or two. */
export const MOST_ROWS = 20;

export type TableStyle = { printer: Printer; isWide: boolean };

/** `rows` come worst first. */
export function printTable(
  { printer, isWide, mostUnfolded = SHORT_TABLE }: TableStyle & { mostUnfolded?: number },
  noun: string,
  header: string[],
  rows: { state: Verdict["state"]; cells: string[] }[],
): void {
  if (rows.length === 0) return;
  const troubled = rows.filter(({ state }) => state !== "sound");
  const shown = isWide || rows.length <= mostUnfolded ? rows : troubled.slice(0, MOST_ROWS);
  if (shown.length > 0)
    printer.table(
      header,
      shown.map(({ cells }) => cells),
    );
  const folded = Map.groupBy(rows.slice(shown.length), ({ state }) => state);
  const counts = [...folded].map(([state, alike]) => count(alike.length, `${state} ${noun}`));
  if (counts.length > 0)
    printer.line(["dim", `${shown.length > 0 ? "and " : ""}${counts.join(", ")} (-o wide shows them)`]);
  printer.line();
}
