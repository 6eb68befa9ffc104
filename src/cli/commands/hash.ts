import { gapsOf } from "#analysis/results.ts";
import { hashesOf } from "#analysis/view.ts";
import { gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import { printHashes } from "#report/hashes.ts";
import { type Command, defineCommand } from "../command.ts";
import { OUTPUT, SCAN, withHidden } from "../options.ts";
import { Output } from "../output.ts";
import { scanAsAsked } from "../scan-options.ts";

export const hash: Command = defineCommand({
  name: "hash",
  words: "[TARGET...]",
  summary: "Show each recorded hash beside the recomputed one",
  options: withHidden({ ...SCAN, ...OUTPUT }, "stuck-after", "all-secrets"),
  examples: [
    ["hash bundle/web -n fleet-default", "check one Bundle; exit 1 on a mismatch"],
    ["hash cozystack -o wide", "print the hashes in full"],
  ],
  async run(args, host) {
    const scans = await scanAsAsked({ ...args, accept: "" }, host);
    const hashes = scans.flatMap((scan) => hashesOf(scan.system.view, scan));
    const gaps = gapsOf(scans);
    const output = new Output(args, host);
    output.result("Hashes", { hashes, unchecked: gaps.map(gapFields) }, (printer) => {
      printHashes(printer, hashes, output.isWide);
      printGaps(
        printer,
        gaps.filter((gap) => gap.essential),
      );
    });
    return output.exitCode(
      gaps,
      hashes.some((row) => row.verdict === "mismatch"),
    );
  },
});
