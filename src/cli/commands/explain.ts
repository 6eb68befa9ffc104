import type { CatalogueEntry } from "#analysis/finding.ts";
import type { Printer } from "#report/printer.ts";
import { UserError } from "#support/errors.ts";
import { CATALOGUE, CODES_AND_CAUSES, OPT_INS } from "#systems/index.ts";
import { type Command, defineCommand } from "../command.ts";
import { OUTPUT } from "../options.ts";
import { Output } from "../output.ts";
import { unknown } from "../suggest.ts";

export const explain: Command = defineCommand({
  name: "explain",
  words: "[CODE|CAUSE]",
  summary: "Describe a finding code or a cause, or list all codes",
  options: OUTPUT,
  examples: [
    ["explain", "every code"],
    ["explain live-values-lost", "one, with its repair"],
    ["explain helm-error", "one cause of rollout-stalled"],
  ],
  async run(args, host) {
    const [word, ...others] = args.words;
    if (others.length > 0) throw new UserError("explain takes one code");
    const entry = word === undefined ? undefined : entryFor(word);
    new Output(args, host).result(
      "Catalogue",
      { codes: (entry ? [entry] : CATALOGUE).map(entryFields) },
      (printer) => (entry ? printEntry(printer, entry, word) : printList(printer)),
    );
    return 0;
  },
});

/** A cause gives its code's entry, without the other causes. */
function entryFor(word: string): CatalogueEntry {
  for (const entry of CATALOGUE) {
    if (entry.code === word) return entry;
    const causes = Object.entries(entry.causes ?? {}).filter(([cause]) => cause === word);
    if (causes.length > 0) return { ...entry, causes: Object.fromEntries(causes) };
  }
  throw unknown("finding code or cause", word, CODES_AND_CAUSES, "explain");
}

function entryFields({ causes, ...entry }: CatalogueEntry): object {
  const fields = Object.values(causes ?? {}).map(({ name, object, summary, cure, untested }) => [
    name,
    { object, summary, repair: cure, untested },
  ]);
  return { ...entry, causes: causes && Object.fromEntries(fields) };
}

function printList(printer: Printer): void {
  const width = Math.max(...CATALOGUE.map(({ code }) => code.length)) + 2;
  for (const { code, summary } of CATALOGUE) printer.paragraph(summary, code.padEnd(width));
  printer.line();
  printer.line(["bold", "What heal --allow can name:"]);
  for (const [action, risk] of Object.entries(OPT_INS)) printer.paragraph(risk, action.padEnd(width));
}

function printEntry(printer: Printer, entry: CatalogueEntry, word: string = ""): void {
  const cause = entry.causes?.[word];
  printer.line(["bold", word], cause ? `  (a cause of ${entry.code})` : "");
  printer.field("Means", (cause ?? entry).summary);
  printer.field("Severity", entry.severity);
  printer.field("Object", (cause ?? entry).object);
  if (!cause) printer.field("Details", entry.details);
  printer.field("Repair", cause?.cure ?? entry.repair);
  const { untested } = cause ?? entry;
  if (untested) printer.field("Not run", untested);
  if (!cause && entry.causes) printer.field("Causes", Object.keys(entry.causes).join(", "));
}
