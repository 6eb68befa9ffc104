import pLimit from "p-limit";
import { type Entry, JournalFolder, type Run } from "../../heal/journal-folder.ts";
import { requireRights } from "../../heal/rights.ts";
import { previewUndo, type Reversal, undoEntry } from "../../heal/undo.ts";
import { Writer } from "../../heal/writer.ts";
import type { Host } from "../../host.ts";
import { CONCURRENCY, type KubeClient } from "../../kube/client.ts";
import { describeRef } from "../../kube/objects.ts";
import { Printer } from "../../report/printer.ts";
import { UserError } from "../../support/errors.ts";
import { count } from "../../support/words.ts";
import { describeCluster, openClient, withCluster } from "../cluster.ts";
import { type Arguments, type Command, defineCommand, type ExitCode, type OptionTable } from "../command.ts";
import { ask, dryRunOf, requireSomeoneToAsk } from "../consent.ts";
import { CONSENT, OUTPUT } from "../options.ts";
import { Output } from "../output.ts";

const OPTIONS = {
  list: { type: "boolean", describe: "List this cluster's runs" },
  yes: CONSENT.yes,
  "dry-run": { ...CONSENT["dry-run"], describe: "Only show what would be reverted" },
  ...OUTPUT,
} as const satisfies OptionTable;

type UndoArguments = Arguments<typeof OPTIONS>;

export const undo: Command = defineCommand({
  name: "undo",
  words: "[RUN]",
  summary: "Revert a heal from its journal",
  options: OPTIONS,
  examples: [
    ["undo", "this cluster's latest heal"],
    ["undo --list", "the runs that can be reverted"],
  ],
  async run(args, host) {
    if (args.words.length > 1) throw new UserError("undo takes one run");
    if (args.list) return listRuns(args, host);
    requireSomeoneToAsk(args, host);
    return withCluster(args, host, (client) => revert(client, args, host));
  },
});

async function listRuns(args: UndoArguments, host: Host): Promise<ExitCode> {
  const { server } = (await openClient(args, host)).transport.connection;
  const warnings = new Printer(host.err, host.env);
  const runs = JournalFolder.of(host)
    .runsOf(server, (error) => warnings.line(`warning: ${error.message}`))
    .map(({ run, startedAt, entries }) => {
      return {
        run,
        startedAt,
        repairs: entries.length,
        actions: [...new Set(entries.map(({ action }) => action))],
      };
    });
  const rows = runs.map(({ run, startedAt, repairs, actions }) => [
    run,
    startedAt,
    `${repairs}`,
    actions.join(", "),
  ]);
  new Output(args, host).result(
    "Runs",
    () => ({ runs }),
    (printer) =>
      rows.length > 0
        ? printer.table(["RUN", "STARTED", "REPAIRS", "ACTIONS"], rows)
        : printer.line(`No heal of ${server} is journaled.`),
  );
  return 0;
}

function chooseRun(folder: JournalFolder, server: string, name: string | undefined): Run {
  if (name === undefined) {
    const damaged: [string, UserError][] = [];
    const [latest] = folder.runsOf(server, (error, run) => damaged.push([run, error]));
    // Passing over a newer run that cannot be read would revert an older one unasked.
    const [, obstacle] = damaged.find(([run]) => run > (latest?.run ?? "")) ?? [];
    if (obstacle || !latest)
      throw obstacle ?? new UserError(`no heal of ${server} is journaled in ${folder.path}`);
    return latest;
  }
  const run = folder.names().includes(name) ? folder.read(name) : undefined;
  if (!run) throw new UserError(`there is no run "${name}" in ${folder.path}; undo --list shows them`);
  if (run.server !== server) throw new UserError(`run ${name} healed ${run.server}, and this is ${server}`);
  return run;
}

async function revert(client: KubeClient, args: UndoArguments, host: Host): Promise<ExitCode> {
  const { run, entries } = chooseRun(
    JournalFolder.of(host),
    client.transport.connection.server,
    args.words[0],
  );
  const newestFirst = entries.toReversed();
  const previews = await Promise.all(newestFirst.map((entry) => previewUndo(client, entry)));
  let reversals = previews.map(([reversal]) => reversal);
  const due = reversals.filter(({ outcome }) => outcome === "planned").length;
  const output = new Output(args, host);
  output.aside.line("Cluster: ", ["bold", describeCluster(client)], `  Run: ${run}`);
  if (due > 0) output.aside.line(["yellow", "Warning:"], " undoing a repair brings its fault back.");
  if (due > 0 && !dryRunOf(args)) {
    if (!args.yes) printReversals(output.aside, reversals);
    await requireRights(
      client,
      previews.flatMap(([, writes]) => writes),
    );
    if (args.yes || (await ask(`Revert ${count(due, "repair")}?`, host)))
      reversals = await undoAll(client, newestFirst);
    else reversals = reversals.map((reversal) => ({ ...reversal, outcome: "skipped", reason: "declined" }));
  }
  output.result(
    "UndoReport",
    () => ({ run, reverts: reversals }),
    (printer) => printReversals(printer, reversals),
  );
  if (reversals.some(({ outcome }) => outcome === "failed")) return 2;
  return reversals.some(({ outcome }) => outcome === "skipped") ? 1 : 0;
}

/** The repairs of one object are reverted in turn; different objects side by side. */
async function undoAll(client: KubeClient, newestFirst: Entry[]): Promise<Reversal[]> {
  const writer = new Writer(client);
  const byObject = Map.groupBy(newestFirst, (entry) => describeRef(entry.object));
  const reversals = await pLimit(CONCURRENCY).map([...byObject.values()], (entries) =>
    Array.fromAsync(entries, (entry) => undoEntry(writer, entry)),
  );
  return reversals.flat();
}

function printReversals(printer: Printer, reversals: Reversal[]): void {
  for (const { object, action, outcome, reason } of reversals) {
    printer.line(["bold", outcome.toUpperCase().padEnd(10)], `${action}  ${describeRef(object)}`);
    if (reason) printer.field("Why", reason);
  }
}
