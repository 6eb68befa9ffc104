import { findingsOf } from "#analysis/results.ts";
import { blockersIn, printBlockers } from "#fleet-commands/status/blockers.ts";
import { printStatus, statusFields } from "#fleet-commands/status/report.ts";
import { statusOf } from "#fleet-commands/status/status.ts";
import { LEASE } from "#kube/objects.ts";
import { contextStatusOf, printContexts } from "#report/contexts.ts";
import { inPlace, printFindings } from "#report/findings.ts";
import { fleet } from "#systems/fleet/index.ts";
import { type Command, defineCommand } from "../command.ts";
import { CONTEXTS, DOWNSTREAM, MARKDOWN_OUTPUT, SCAN, VERDICT, withHidden } from "../options.ts";
import { Output } from "../output.ts";
import { scanEach } from "../scan-options.ts";

export const status: Command = defineCommand({
  name: "status",
  words: "[TARGET...]",
  summary: "Show each source, Bundle and cluster on one screen, the troubled ones first",
  options: withHidden(
    { ...SCAN, ...MARKDOWN_OUTPUT, ...DOWNSTREAM, ...CONTEXTS, ...VERDICT },
    "cozystack-hash",
    "all-secrets",
  ),
  examples: [
    ["status", "show every cluster and Bundle"],
    ["status gitrepo/shop -n fleet-default", "show how far its commit has come"],
    ["status --cluster-selector region=north", "show only some clusters"],
  ],
  async run(args, host) {
    const { scans, contexts } = await scanEach(args, host);
    const ofFleet = scans
      .filter(({ system }) => system === fleet)
      .map((scan) => ({ scan, rows: statusOf(scan) }));
    const hasTarget = args.words.length > 0;
    const output = new Output(args, host, contexts).about(scans, "Status");
    const { isWide } = output;
    const ofContexts = contexts?.map(contextStatusOf);
    const fields = statusFields(
      ofFleet.map(({ scan: { context, file }, rows }) => ({ ...rows, context, file })),
      hasTarget,
    );
    output.result(
      "Status",
      { contexts: ofContexts, ...fields, ...output.findingsFields(scans) },
      (printer) => {
        printContexts({ printer, isWide }, ofContexts ?? []);
        for (const { scan, rows } of ofFleet) {
          const heading = inPlace(rows.release ? `Fleet ${rows.release}` : "Fleet", scan);
          if (heading !== "Fleet") printer.line(["bold", heading]);
          printStatus({ printer, now: scan.now, isWide }, rows, hasTarget);
          if (hasTarget)
            printBlockers({ printer, isWide }, { diagnosis: scan, words: rows.words }, blockersIn(rows));
        }
        // Fleet's controllers and the other systems have no rows, so their findings would show only as a number.
        const withoutRows = scans.map((scan) =>
          scan.system === fleet
            ? { ...scan, findings: scan.findings.filter(({ object }) => object.kind === LEASE.kind) }
            : scan,
        );
        printFindings(printer, findingsOf(withoutRows), isWide);
        output.printSummary(scans);
        if (ofFleet.some(({ scan }) => scan.findings.length + scan.young.length > 0))
          printer.hint("diagnose explains each fault, and what to run next.");
      },
    );
    return output.exitCodeOfFindings(scans, args["fail-on"]);
  },
});
