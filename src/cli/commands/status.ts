import { findingsOf } from "#analysis/diagnosis.ts";
import { printFindings } from "#report/findings.ts";
import { blockersIn, printBlockers, printStatus, statusFields } from "#report/status.ts";
import { fleet } from "#systems/fleet/index.ts";
import { type FleetStatus, statusOf } from "#systems/fleet/view/status.ts";
import { type Command, defineCommand } from "../command.ts";
import { OUTPUT, SCAN, VERDICT } from "../options.ts";
import { Output } from "../output.ts";
import { scanAsAsked } from "../scan-options.ts";

const WITHOUT_FLEET: FleetStatus = { clusters: [], bundles: [], origins: [], paused: [] };

export const status: Command = defineCommand({
  name: "status",
  words: "[TARGET...]",
  summary: "Show each cluster and Bundle on one screen, the troubled ones first",
  options: { ...SCAN, ...OUTPUT, ...VERDICT },
  examples: [
    ["status", "every cluster and Bundle"],
    ["status gitrepo/shop -n fleet-default", "how far its commit has come"],
    ["status --cluster-selector region=north", "some clusters"],
  ],
  async run(args, host) {
    const scans = await scanAsAsked(args, host);
    const ofFleet = scans.find(({ system }) => system === fleet);
    const rows = ofFleet ? statusOf(ofFleet) : WITHOUT_FLEET;
    const hasTarget = args.words.length > 0;
    const output = new Output(args, host);
    output.result(
      "Status",
      { ...statusFields(rows, hasTarget), ...output.findingsFields(scans) },
      (printer) => {
        const style = { printer, now: ofFleet?.now ?? 0, isWide: output.isWide };
        printStatus(style, rows, hasTarget);
        if (hasTarget) printBlockers(style, blockersIn(rows));
        // The other systems have no rows, so their findings would otherwise show only as a number.
        printFindings(printer, findingsOf(scans.filter((one) => one !== ofFleet)), output.isWide);
        output.printSummary(scans);
        if (ofFleet && ofFleet.findings.length > 0)
          printer.line(["dim", "diagnose explains each fault, and what to run next."]);
      },
    );
    return output.exitCodeOfFindings(scans, args["fail-on"]);
  },
});
