import { preflight } from "#fleet/preflight/index.ts";
import { formatMarkdown } from "#fleet/preflight/markdown.ts";
import { printForecast } from "#fleet/preflight/report.ts";
import type { Forecast } from "#fleet/preflight/types.ts";
import { FORMATS, gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import type { Printer } from "#report/printer.ts";
import { UserError } from "#support/errors.ts";
import { type Command, defineCommand, type OptionTable } from "../command.ts";
import { COMMIT, commitOf, fleetNamespaceOf, readObjects, withClusterOrDump } from "../commit-options.ts";
import { OUTPUT, VERDICT } from "../options.ts";
import { Output } from "../output.ts";

const OPTIONS = {
  ...COMMIT,
  "fail-on": {
    ...VERDICT["fail-on"],
    describe: "Exit 1 on error (default), warning (such as an uninstall) or never",
  },
  output: {
    ...OUTPUT.output,
    choices: [...FORMATS, "markdown"],
    describe: "table (default), wide, json, yaml or markdown",
  },
} as const satisfies OptionTable;

export const preflightCommand: Command = defineCommand({
  name: "preflight",
  summary: "Plan a commit: what changes on which cluster, and what would stop it",
  options: OPTIONS,
  examples: [
    ["preflight -f - --repo shop", "after fleet apply -o - shop . |"],
    ["preflight -f - --against dump.json", "in CI, without a cluster"],
  ],
  async run(args, host) {
    if (!args.filename) throw new UserError("preflight needs -f with the output of fleet apply -o -");
    const commit = commitOf(args, await readObjects(args.filename, host));
    const { gaps, ...plan } = await withClusterOrDump(args, host, (live) =>
      preflight(live, commit, fleetNamespaceOf(args)),
    );
    const output = new Output({ ...args, output: args.output === "markdown" ? "table" : args.output }, host);
    const showsMessages = args["show-messages"] === true;
    const print = (printer: Printer): void => {
      printForecast(printer, plan, { isWide: output.isWide, showsMessages });
      printGaps(printer, gaps);
    };
    const fields = {
      ...plan,
      problems: plan.problems.map(({ text, evidence, ...problem }) => ({
        ...problem,
        evidence: { ...evidence, message: showsMessages ? text?.open() : undefined },
      })),
      deleted: plan.deletions.map(({ name }) => name),
      unchecked: gaps.map(gapFields),
    };
    if (args.output === "markdown") host.out.write(formatMarkdown(plan, print));
    else output.result("Preflight", fields, print);
    return output.exitCode(gaps, fails(plan, args["fail-on"] ?? "error"));
  },
});

function fails({ bundles, deletions, problems }: Forecast, failOn: string): boolean {
  const hasError =
    bundles.some(({ verdict }) => verdict === "refused") ||
    problems.some(({ severity }) => severity === "error");
  const hasWarning =
    deletions.length > 0 ||
    problems.some(({ severity }) => severity === "warning") ||
    bundles.some(
      ({ labelsRemoved, overlaps, uninstalls }) =>
        labelsRemoved.length + overlaps.length + uninstalls.length > 0,
    );
  return (failOn !== "never" && hasError) || (failOn === "warning" && hasWarning);
}
