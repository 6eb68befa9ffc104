import pLimit from "p-limit";
import { describeCluster, openClient, withCluster } from "#engine/cluster.ts";
import type { Host } from "#host.ts";
import { CONCURRENCY, type KubeClient } from "#kube/client.ts";
import { identify } from "#kube/identity.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { JournalFolder } from "#repair/journal/folder.ts";
import type { Entry, Run } from "#repair/journal/format.ts";
import { isOfCluster, ranOn } from "#repair/journal/provenance.ts";
import { requireRights } from "#repair/rights.ts";
import { previewUndo, type RevertResult, undoEntry, validateUndo } from "#repair/undo.ts";
import { Writer } from "#repair/writer.ts";
import { Printer } from "#report/printer.ts";
import { UserError } from "#support/errors.ts";
import { count, someOf } from "#support/words.ts";
import { type Arguments, type Command, defineCommand, type ExitCode, type OptionTable } from "../command.ts";
import { ask, dryRunOf, requireSomeoneToAsk } from "../consent.ts";
import { CONSENT, OUTPUT } from "../options.ts";
import { Output } from "../output.ts";

const OPTIONS = {
  list: { type: "boolean", describe: "List this cluster's runs" },
  yes: CONSENT.yes,
  "dry-run": {
    ...CONSENT["dry-run"],
    describe: "Only show what would be reverted; with =server, have it validated",
  },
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

/** Without an answer from the cluster, all that is left to go by is its address. */
async function runsOfCluster(client: KubeClient, runs: Run[], warn: (text: string) => void): Promise<Run[]> {
  try {
    const cluster = await identify(client);
    const isOurs = await Promise.all(runs.map((run) => ranOn(client, cluster, run)));
    return runs.filter((_, index) => isOurs[index]);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    warn(`${error.message}; listing the runs of every cluster at that address`);
    return runs.filter(({ server }) => server === client.transport.connection.server);
  }
}

async function listRuns(args: UndoArguments, host: Host): Promise<ExitCode> {
  const client = await openClient(args, host);
  const { connection } = client.transport;
  const folder = JournalFolder.of(host);
  const warn = (text: string): void =>
    new Printer(host.err, host.env).line(["yellow", "warning:"], ` ${text}`);
  const all = folder.runs(({ message }) => warn(message));
  const ours = all.length > 0 ? await runsOfCluster(client, all, warn).finally(() => connection.close()) : [];
  const runs = ours.map(({ run, startedAt, entries }) => ({
    run,
    startedAt,
    repairs: entries.length,
    actions: [...new Set(entries.map(({ action }) => action))],
    objects: [...new Map(entries.map(({ object }) => [describeRef(object), object])).values()],
    undone: folder.undoMarkOf(run) ?? null,
  }));
  const rows = runs.map(({ run, repairs, actions, objects, undone }) => [
    run,
    `${repairs}`,
    actions.join(", "),
    undone ? { wholly: "yes", partly: "partly" }[undone.extent] : "no",
    describeObjects(objects),
  ]);
  new Output(args, host).result(
    "Runs",
    () => ({ runs }),
    (printer) =>
      rows.length > 0
        ? printer.table(["RUN", "REPAIRS", "ACTIONS", "UNDONE", "OBJECTS"], rows)
        : printer.line(`No heal of this cluster (${connection.server}) is journaled.`),
  );
  return 0;
}

/** A Bundle's deployments share its name, so they fold into one. */
function describeObjects(objects: ObjectRef[]): string {
  const byName = Map.groupBy(objects, ({ kind, name }) => `${kind} ${name}`);
  return someOf([...byName].map(([name, alike]) => (alike.length > 1 ? `${name} (${alike.length})` : name)));
}

async function namedRun(client: KubeClient, folder: JournalFolder, name: string): Promise<Run> {
  const cluster = await identify(client);
  const run = folder.names().includes(name) ? folder.read(name) : undefined;
  if (!run) throw new UserError(`there is no run "${name}" in ${folder.path}; undo --list shows them`);
  if (await ranOn(client, cluster, run)) return run;
  const where = run.context ? `${run.context} (${run.server})` : run.server;
  throw new UserError(
    isOfCluster(run, cluster) === false
      ? `run ${name} healed another cluster: ${where}`
      : `run ${name} may have healed another cluster at ${where}: none of its objects is here with the same UID`,
  );
}

async function latestRun(client: KubeClient, folder: JournalFolder): Promise<Run> {
  const cluster = await identify(client);
  const damaged: [string, UserError][] = [];
  let latest: Run | undefined;
  for (const run of folder.runs((error, file) => damaged.push([file, error])))
    latest ??= (await ranOn(client, cluster, run)) ? run : undefined;
  // Passing over a newer run that cannot be read would revert an older one unasked.
  const [, obstacle] = damaged.find(([run]) => run > (latest?.run ?? "")) ?? [];
  if (obstacle) throw new UserError(`${obstacle.message}; name another run to undo that one`);
  if (!latest)
    throw new UserError(`no heal of this cluster (${cluster.server}) is journaled in ${folder.path}`);
  return latest;
}

async function revert(client: KubeClient, args: UndoArguments, host: Host): Promise<ExitCode> {
  const folder = JournalFolder.of(host);
  const [name] = args.words;
  const journaled = await (name === undefined ? latestRun(client, folder) : namedRun(client, folder, name));
  const { run, entries } = journaled;
  const newestFirst = entries.toReversed();
  const previews = await Promise.all(newestFirst.map((entry) => previewUndo(client, entry)));
  let results = previews.map(([result]) => result);
  const due = results.filter(({ outcome }) => outcome === "planned").length;
  const lasting = lastingEffectsOf(journaled);
  const output = new Output(args, host);
  output.aside.line("Cluster: ", ["bold", describeCluster(client)], `  Run: ${run}`);
  if (due > 0)
    output.aside.paragraph(["undoing a repair brings its fault back.", ...lasting].join(" "), "Warning: ");
  if (dryRunOf(args) === "server")
    results = await pLimit(CONCURRENCY).map(previews, (preview) => validateUndo(client, preview));
  if (due > 0 && !dryRunOf(args)) {
    if (!args.yes) printResults(output.aside, results);
    await requireRights(
      client,
      previews.flatMap(([, writes]) => writes),
    );
    if (args.yes || (await ask(`Revert ${count(due, "repair")}?`, host)))
      results = await undoAll(client, newestFirst);
    else results = results.map((result) => ({ ...result, outcome: "skipped", reason: "declined" }));
  }
  const exitCode = exitCodeOf(results);
  if (results.some(({ outcome }) => outcome === "reverted"))
    folder.markUndone(run, exitCode === 0 ? "wholly" : "partly");
  output.result(
    "UndoReport",
    () => ({ run, reverts: results, lasting }),
    (printer) => printResults(printer, results),
  );
  return exitCode;
}

function exitCodeOf(results: RevertResult[]): ExitCode {
  if (results.some(({ outcome }) => outcome === "failed")) return 2;
  return results.some(({ outcome }) => outcome === "skipped") ? 1 : 0;
}

/** Version 1 of the journal did not record what a repair released. */
function lastingEffectsOf({ journal, entries }: Run): string[] {
  if (journal === 1) return ["A commit that the heal released stays deployed."];
  const released = entries.flatMap(({ releases, object }) =>
    releases ? `${releases} of ${object.name}, which the heal released, stays deployed.` : [],
  );
  return [...new Set(released)];
}

/** The repairs of one object are reverted in turn; different objects side by side. */
async function undoAll(client: KubeClient, newestFirst: Entry[]): Promise<RevertResult[]> {
  const writer = new Writer(client);
  const byObject = Map.groupBy(newestFirst, (entry) => describeRef(entry.object));
  const results = await pLimit(CONCURRENCY).map([...byObject.values()], (entries) =>
    Array.fromAsync(entries, (entry) => undoEntry(writer, entry)),
  );
  return results.flat();
}

function printResults(printer: Printer, results: RevertResult[]): void {
  for (const { object, action, outcome, reason } of results) {
    printer.line(["bold", outcome.toUpperCase().padEnd(10)], `${action}  ${describeRef(object)}`);
    if (reason) printer.field("Why", reason);
  }
}
