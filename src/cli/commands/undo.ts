import { ConnectedCluster } from "#engine/cluster.ts";
import { listRuns, type UndoReport, undo } from "#engine/undo.ts";
import { Progress } from "#report/progress.ts";
import { printReverts, printRuns } from "#report/undo.ts";
import { UserError } from "#support/errors.ts";
import { SYSTEMS } from "#systems/index.ts";
import { type Command, defineCommand, type OptionTable } from "../command.ts";
import { overridesOf } from "../connection-options.ts";
import { confirmation, dryRunOf, requireSomeoneToAsk } from "../consent.ts";
import { CONSENT, NAMESPACE, OUTPUT } from "../options.ts";
import { Output } from "../output.ts";
import { namespaceOf } from "../scan-options.ts";

const OPTIONS = {
  list: { type: "boolean", describe: "List the runs of heal on this cluster" },
  namespace: {
    ...NAMESPACE.namespace,
    describe: "Look for a watcher's runs only in this workspace or namespace",
  },
  yes: CONSENT.yes,
  "dry-run": {
    ...CONSENT["dry-run"],
    describe: "Only show what would be reverted; with =server, the API server checks it too",
  },
  ...OUTPUT,
} as const satisfies OptionTable;

export const undoCommand: Command = defineCommand({
  name: "undo",
  words: "[RUN]",
  summary: "Revert a run of heal, from the journal that it wrote",
  options: OPTIONS,
  examples: [
    ["undo", "revert the latest heal on this cluster"],
    ["undo --list", "list the runs that can be reverted"],
  ],
  async run(args, host) {
    if (args.words.length > 1) throw new UserError("undo takes one run");
    const output = new Output(args, host);
    const search = { systems: SYSTEMS, namespace: namespaceOf(args) };
    if (args.list) {
      using cluster = await ConnectedCluster.open(overridesOf(args), host);
      const runs = await listRuns(cluster, search, (message) => new Progress(host).warn(message));
      output.result("Runs", { runs }, (printer) => printRuns(printer, runs));
      return 0;
    }
    requireSomeoneToAsk(args, host);
    using cluster = await ConnectedCluster.connect(overridesOf(args), host);
    const dryRun = dryRunOf(args);
    const confirm = confirmation("Revert", args, host);
    const onPlan = ({ run, reverts, lasting }: UndoReport): void => {
      output.aside.line("Cluster: ", ["bold", cluster.description], `  Run: ${run}`);
      if (!reverts.some(({ outcome }) => outcome === "planned")) return;
      output.aside.paragraph(["undoing a repair brings its fault back.", ...lasting].join(" "), "Warning: ");
      if (confirm && !dryRun) printReverts(output.aside, reverts);
    };
    const report = await undo(cluster, { ...search, run: args.words[0], dryRun, onPlan, confirm });
    output.result("UndoReport", report, (printer) => printReverts(printer, report.reverts));
    if (report.reverts.some(({ outcome }) => outcome === "failed")) return 2;
    return report.reverts.some(({ outcome }) => outcome === "skipped") ? 1 : 0;
  },
});
