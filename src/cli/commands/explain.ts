import type { CatalogueEntry } from "#analysis/finding.ts";
import type { Printer } from "#report/printer.ts";
import { UserError } from "#support/errors.ts";
import { CATALOGUE, OPT_INS } from "#systems/index.ts";
import {
  ERROR_ENTRIES,
  EXPLAINED_WORDS,
  PLAN_ENTRIES,
  REVISION_ENTRIES,
  VERDICT_ENTRIES,
  WAIT_ENTRIES,
} from "../catalogue.ts";
import { type Command, defineCommand } from "../command.ts";
import { OUTPUT } from "../options.ts";
import { Output } from "../output.ts";
import { unknown } from "../suggest.ts";

export const explain: Command = defineCommand({
  name: "explain",
  words: "[CODE|CAUSE]",
  summary: "Say what a code, a cause, an error or a verdict means, and what cures it",
  options: OUTPUT,
  isOffline: true,
  examples: [
    ["explain", "list every code"],
    ["explain live-values-lost", "describe one code, with its cure"],
    ["explain helm-error", "describe one cause of rollout-stalled"],
  ],
  async run(args, host) {
    // The screens print some of these words in capitals.
    const [word, ...others] = args.words.map((one) => one.toLowerCase());
    if (others.length > 0) throw new UserError("explain takes one code");
    const entries = word === undefined ? undefined : entriesFor(word);
    const fields = entries
      ? { codes: entries.map(entryFields) }
      : { codes: CATALOGUE.map(entryFields), waitCauses: WAIT_ENTRIES, planCodes: PLAN_ENTRIES };
    new Output(args, host).result("Catalogue", fields, (printer) => {
      if (!entries) printList(printer);
      for (const [index, entry] of entries?.entries() ?? []) {
        if (index > 0) printer.line();
        printEntry(printer, entry, word);
      }
    });
    return 0;
  },
});

/** A cause gives its code's entry, without the other causes. A plan uses some of the same words as a finding. */
function entriesFor(word: string): CatalogueEntry[] {
  const entries = [
    ...VERDICT_ENTRIES,
    ...CATALOGUE,
    ...REVISION_ENTRIES,
    ...WAIT_ENTRIES,
    ...PLAN_ENTRIES,
  ].flatMap((entry) => {
    if (entry.code === word) return entry;
    const causes = Object.entries(entry.causes ?? {}).filter(([cause]) => cause === word);
    return causes.length > 0 ? { ...entry, causes: Object.fromEntries(causes) } : [];
  });
  // An error that is named like a cause means the same, and the cause says more.
  if (entries.length === 0) entries.push(...ERROR_ENTRIES.filter(({ code }) => code === word));
  if (entries.length === 0) throw unknown("finding code or cause", word, EXPLAINED_WORDS, "explain");
  return entries;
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
  for (const [title, entries] of Object.entries({
    "Why something waits:": WAIT_ENTRIES,
    "What preflight reports:": PLAN_ENTRIES,
  })) {
    printer.line(["bold", title]);
    for (const { code, summary } of entries) printer.paragraph(summary, code.padEnd(width));
    printer.line();
  }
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
  printer.field("Cure", cause?.cure ?? entry.repair);
  const { untested } = cause ?? entry;
  if (untested) printer.field("Not run", untested);
  if (!cause && entry.causes)
    printer.field("Causes", `${Object.keys(entry.causes).join(", ")}. explain CAUSE gives the cure of each.`);
}
