import type { HashRow } from "#analysis/view.ts";
import { describeRef } from "#kube/objects.ts";
import type { Printer } from "./printer.ts";
import { shortHash } from "./tree.ts";

/** Object names are long, so each heads its rows instead of taking a column. */
export function printHashes(printer: Printer, hashes: HashRow[], isWide: boolean): void {
  if (hashes.length === 0) printer.line("No hashes in scope.");
  const shown = (hash: string | null): string => (isWide ? (hash ?? "-") : shortHash(hash).padEnd(12));
  for (const [object, rows] of Map.groupBy(hashes, (row) => describeRef(row.object))) {
    printer.line(["bold", object]);
    for (const { field, recorded, computed, verdict, candidates, note } of rows) {
      const recomputed = candidates && !computed ? candidates.map(shown).join(" or ") : shown(computed);
      const colour = ({ match: "green", mismatch: "red", unknown: "yellow" } as const)[verdict];
      printer.line(
        `  ${field.padEnd(13)}`,
        [colour, verdict.padEnd(10)],
        `recorded ${shown(recorded)}  recomputed ${recomputed}`,
      );
      if (note) printer.paragraph(note, " ".repeat(15));
    }
  }
}
