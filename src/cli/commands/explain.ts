import type { CatalogueEntry } from "../../doctor/finding.ts";
import type { Printer } from "../../report/printer.ts";
import { UserError } from "../../support/errors.ts";
import { CATALOGUE, OPT_INS } from "../../systems/index.ts";
import { type Command, defineCommand } from "../command.ts";
import { OUTPUT } from "../options.ts";
import { Output } from "../output.ts";
import { unknown } from "../suggest.ts";

export const explain: Command = defineCommand({
  name: "explain",
  words: "[CODE]",
  summary: "Describe a finding code, or list them all",
  options: OUTPUT,
  examples: [
    ["explain", "every code"],
    ["explain live-values-lost", "one, with its repair"],
  ],
  async run(args, host) {
    const [code, ...others] = args.words;
    if (others.length > 0) throw new UserError("explain takes one code");
    const codes = CATALOGUE.filter((entry) => code === undefined || entry.code === code);
    const [first] = codes;
    if (!first)
      throw unknown(
        "finding code",
        code ?? "",
        CATALOGUE.map((entry) => entry.code),
        "explain",
      );
    new Output(args, host).result(
      "Catalogue",
      () => ({ codes }),
      (printer) => (code === undefined ? printList(printer) : printEntry(printer, first)),
    );
    return 0;
  },
});

function printList(printer: Printer): void {
  const width = Math.max(...CATALOGUE.map(({ code }) => code.length)) + 2;
  for (const { code, summary } of CATALOGUE) printer.paragraph(summary, code.padEnd(width));
  printer.line();
  printer.line(["bold", "What heal --allow can name:"]);
  for (const [action, risk] of Object.entries(OPT_INS)) printer.paragraph(risk, action.padEnd(width));
}

function printEntry(printer: Printer, entry: CatalogueEntry): void {
  printer.line(["bold", entry.code]);
  printer.field("Means", entry.summary);
  printer.field("Severity", entry.severity);
  printer.field("Object", entry.object);
  printer.field("Details", entry.details);
  printer.field("Repair", entry.repair);
}
