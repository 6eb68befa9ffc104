import { gapsOf, hashesOf } from "#analysis/diagnosis.ts";
import type { HashRow } from "#analysis/finding.ts";
import { survey } from "#engine/scan.ts";
import { describeRef } from "#kube/objects.ts";
import { gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import type { Printer } from "#report/printer.ts";
import { shortHash } from "#report/tree.ts";
import { type Command, defineCommand } from "../command.ts";
import { EXAMINE, OUTPUT } from "../options.ts";
import { Output } from "../output.ts";

export const hash: Command = defineCommand({
  name: "hash",
  words: "[TARGET...]",
  summary: "Show each recorded hash beside the recomputed one",
  options: { ...EXAMINE, ...OUTPUT },
  examples: [
    ["hash bundle/web -n fleet-default", "one Bundle; exit 1 on a mismatch"],
    ["hash cozystack -o wide", "with whole hashes"],
  ],
  async run(args, host) {
    const diagnoses = await survey(args, host);
    const hashes = diagnoses.flatMap(hashesOf);
    const gaps = gapsOf(diagnoses);
    const output = new Output(args, host);
    output.result(
      "Hashes",
      () => ({ hashes, unchecked: gaps.map(gapFields) }),
      (printer) => {
        printHashes(printer, hashes, output.isWide);
        printGaps(
          printer,
          gaps.filter((gap) => gap.essential),
        );
      },
    );
    return output.exitCode(
      gaps,
      hashes.some((row) => row.verdict === "mismatch"),
    );
  },
});

/** Object names are long, so each heads its rows instead of taking a column. */
function printHashes(printer: Printer, hashes: HashRow[], isWide: boolean): void {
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
