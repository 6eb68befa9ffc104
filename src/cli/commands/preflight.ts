import { describeFailures, failuresOf } from "#fleet/preflight/failures.ts";
import { preflight } from "#fleet/preflight/index.ts";
import { formatMarkdown } from "#fleet/preflight/markdown.ts";
import { FleetCli } from "#fleet/preflight/objects/fleet-cli.ts";
import { printForecast, summarize } from "#fleet/preflight/report.ts";
import { gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import type { Printer } from "#report/printer.ts";
import { UserError } from "#support/errors.ts";
import { type Command, defineCommand, type OptionTable } from "../command.ts";
import { COMMIT, commitOf, fleetNamespaceOf, readObjects, withClusterOrDump } from "../commit-options.ts";
import { MARKDOWN_OUTPUT, VALUE, VERDICT } from "../options.ts";
import { Output } from "../output.ts";

const OPTIONS = {
  ...COMMIT,
  filename: {
    ...COMMIT.filename,
    describe: "Bundles from fleet apply -o -, or a GitRepo, HelmOp, Cluster or ClusterGroup",
  },
  "fleet-cli": { ...VALUE, describe: "Fleet's CLI, which renders the objects (default: fleet on PATH)" },
  "no-objects": { type: "boolean", describe: "Plan without rendering the objects" },
  "show-values": {
    type: "boolean",
    describe: "Print old and new values, and each object's diff; they may be secret",
  },
  "fail-on": {
    ...VERDICT["fail-on"],
    describe: "Exit 1 on error (default), warning (such as an uninstall) or never",
  },
  ...MARKDOWN_OUTPUT,
} as const satisfies OptionTable;

export const preflightCommand: Command = defineCommand({
  name: "preflight",
  summary: "Plan a commit: what changes on which cluster, and what would stop it",
  options: OPTIONS,
  examples: [
    ["preflight -f - --repo shop", "after fleet apply -o - shop . |"],
    ["preflight -f - --against dump.json", "in CI, without a cluster"],
    ["preflight -f cluster.yaml", "what a new label would change"],
  ],
  async run(args, host) {
    if (!args.filename) throw new UserError("preflight needs -f with the output of fleet apply -o -");
    const commit = commitOf(args, await readObjects(args.filename, host));
    const cli = args["no-objects"]
      ? "--no-objects"
      : ((await FleetCli.find(args["fleet-cli"], host.env)) ??
        "Fleet's CLI is not on PATH; give --fleet-cli");
    const options = {
      fleetNamespace: fleetNamespaceOf(args),
      showsValues: args["show-values"] === true,
      cli,
    };
    const { gaps, clusterSets, ...plan } = await withClusterOrDump(args, host, (live) =>
      preflight(live, commit, options),
    );
    const output = new Output({ ...args, output: args.output === "markdown" ? "table" : args.output }, host);
    const showsMessages = args["show-messages"] === true;
    const failures = failuresOf(plan, args["fail-on"] ?? "error");
    const print = (printer: Printer): void => {
      printer.clusterSets = clusterSets;
      printForecast(printer, plan, { isWide: output.isWide, showsMessages });
      printGaps(printer, gaps);
      printer.paragraph(summarize(plan));
      if (failures.length > 0) printer.line(["red", describeFailures(failures)]);
    };
    const fields = {
      ...plan,
      problems: plan.problems.map(({ text, evidence, ...problem }) => ({
        ...problem,
        evidence: { ...evidence, message: showsMessages ? text?.open() : undefined },
      })),
      deleted: plan.deletions.map(({ name }) => name),
      failures,
      unchecked: gaps.map(gapFields),
    };
    if (args.output === "markdown") host.out.write(formatMarkdown(plan, failures, print));
    else output.result("Preflight", fields, print);
    return output.exitCode(gaps, failures.length > 0);
  },
});
