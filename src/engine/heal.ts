import type { ValuesProvider } from "#analysis/analyzer.ts";
import { type Diagnosis, plansFor } from "#analysis/diagnosis.ts";
import { findingId } from "#analysis/finding.ts";
import type { ExitCode } from "#cli/command.ts";
import type { HealArguments } from "#cli/commands/heal.ts";
import { ask, dryRunOf } from "#cli/consent.ts";
import { Output } from "#cli/output.ts";
import type { Host } from "#host.ts";
import type { KubeClient } from "#kube/client.ts";
import { identify } from "#kube/identity.ts";
import { Executor } from "#repair/executor.ts";
import { JournalFolder } from "#repair/journal/folder.ts";
import { Journal } from "#repair/journal/journal.ts";
import { plannedResults, type RepairResult } from "#repair/outcome.ts";
import { type Repair, repairId, type Write } from "#repair/plan.ts";
import { Reconciler } from "#repair/reconciler.ts";
import { requireRights } from "#repair/rights.ts";
import { canUndo } from "#repair/undo.ts";
import { validate } from "#repair/validate.ts";
import { Writer } from "#repair/writer.ts";
import { printOutcomes, printPlans, repairFields } from "#report/plan.ts";
import { Printer } from "#report/printer.ts";
import { Progress } from "#report/progress.ts";
import { parseDuration } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { allFinished } from "#support/promises.ts";
import { count, someOf } from "#support/words.ts";
import { describeCluster } from "./cluster.ts";
import { type Examined, survey, surveyCluster } from "./scan.ts";

type Sitting = { client: KubeClient; args: HealArguments; host: Host; timeoutMs: number };
type Conclusion = { diagnoses: Diagnosis[]; reports: RepairResult[]; run?: string; isRevertible?: boolean };

export async function planFromFiles(
  args: HealArguments,
  host: Host,
  provider: ValuesProvider,
): Promise<ExitCode> {
  const diagnoses = await survey(args, host, provider);
  return conclude(args, host, { diagnoses, reports: draftPlans(diagnoses, args, host) });
}

function draftPlans(diagnoses: Diagnosis[], args: HealArguments, host: Host): RepairResult[] {
  const reports = plannedResults(diagnoses.flatMap((diagnosis) => plansFor(diagnosis)));
  const file = args["values-from"];
  if (file && !reports.some(({ repair }) => repair.source === "file")) {
    const warning = ` ${file} is not used: its values prove nowhere, or other proven ones were at hand`;
    new Printer(host.err, host.env).line(["yellow", "warning:"], warning);
  }
  return reports;
}

export async function healOnce(
  client: KubeClient,
  args: HealArguments,
  host: Host,
  provider: ValuesProvider,
): Promise<ExitCode> {
  const timeoutMs = parseDuration(args.timeout ?? "60s", "--timeout");
  const examined = await surveyCluster(client, args, host, provider);
  const diagnoses = examined.map(({ diagnosis }) => diagnosis);
  const reports = draftPlans(diagnoses, args, host);
  const planned = reports.filter(({ outcome }) => outcome === "planned");
  const { aside } = new Output(args, host);
  aside.line("Cluster: ", ["bold", describeCluster(client)]);
  aside.line();
  if (dryRunOf(args) === "server")
    return conclude(args, host, { diagnoses, reports: await validate(client, reports) });
  if (dryRunOf(args)) return conclude(args, host, { diagnoses, reports });
  if (planned.length === 0) {
    const refused = reports.map((report) => ({ ...report, isUnfinished: report.repair.code === null }));
    return conclude(args, host, { diagnoses, reports: refused });
  }

  printPlans(aside, reports);
  await requireRights(client, writesOf(planned));
  if (!args.yes && !(await ask(`Make ${count(planned.length, "repair")}?`, host))) {
    const declined = reports.map(
      (report): RepairResult => ({
        ...report,
        outcome: "skipped",
        reason: report.outcome === "planned" ? "declined" : report.reason,
      }),
    );
    return conclude(args, host, { diagnoses, reports: declined });
  }
  return conclude(args, host, await treat({ client, args, host, timeoutMs }, examined, planned));
}

function writesOf(planned: RepairResult[]): Write[] {
  const plans = new Set(planned.map(({ plan }) => plan));
  return [
    ...planned.flatMap(({ repair }) => repair.writes()),
    ...[...plans].flatMap((plan) => plan.closing?.() ?? []),
  ];
}

async function treat(
  { client, args, host, timeoutMs }: Sitting,
  examined: Examined[],
  planned: RepairResult[],
): Promise<Conclusion> {
  const { clock } = host;
  const folder = JournalFolder.of(host);
  const journal = new Journal(folder, await identify(client), { clock });
  const progress = new Progress(host);
  const signal = host.drainOnSignal();
  let sent = 0;
  const onResult = (): void =>
    progress.show(
      ++sent < planned.length ? `Sent ${sent} of ${planned.length} repairs` : "Waiting for a sound state",
    );
  const executor = new Executor({ writer: new Writer(client), journal, signal, onResult });
  // A person agreed to what they saw. `--yes` agrees to whatever the same flags come to need.
  const shown = new Set(planned.map(({ repair }) => repairId(repair)));
  const veto = (repair: Repair): string | undefined =>
    args.yes || shown.has(repairId(repair))
      ? undefined
      : "it was not in the plan that you saw; run heal again";
  const reconcilers = examined.map(
    ({ confirmer, diagnosis }) =>
      new Reconciler(confirmer, diagnosis, { executor, clock, timeoutMs, signal, veto }),
  );
  try {
    const reports = await allFinished(reconcilers.map((reconciler) => reconciler.run(!args.yes)));
    return {
      diagnoses: reconcilers.map(({ diagnosis }) => diagnosis),
      reports: reports.flat(),
      run: journal.run,
      isRevertible: journal.run !== undefined && (await isRevertible(client, folder, journal.run)),
    };
  } finally {
    progress.clear();
    await journal.close();
  }
}

function conclude(
  args: HealArguments,
  host: Host,
  { diagnoses, reports, run, isRevertible }: Conclusion,
): ExitCode {
  const output = new Output(args, host);
  const hasFailed = reports.some(({ outcome }) => outcome === "failed");
  const unfinished = reports.filter(({ isUnfinished }) => isUnfinished).length;
  output.result(
    "HealReport",
    () => ({ run: run ?? null, repairs: reports.map(repairFields), ...output.findingsFields(diagnoses) }),
    (printer) => {
      if (dryRunOf(args) && reports.length > 0) printPlans(printer, reports);
      else if (reports.length > 0) printOutcomes(printer, reports);
      output.printFindings(diagnoses, plannedFindings(reports));
      if (unfinished > 0) printer.line(`Not done: ${count(unfinished, "repair")}.`);
      if (!run) printer.line(dryRunOf(args) ? "Dry run: nothing was written." : "Nothing was written.");
      else if (!isRevertible) printer.line(`Journaled as run ${run}. Nothing in it can be reverted.`);
      else printUndo(printer, run, reports);
    },
  );
  if (hasFailed) return 2;
  return (
    output.exitCodeOfFindings(diagnoses, args["fail-on"]) ||
    (unfinished > 0 && args["fail-on"] !== "never" ? 1 : 0)
  );
}

function printUndo(printer: Printer, run: string, results: RepairResult[]): void {
  printer.line("To revert: ", ["cyan", printer.command(["fleetdoctor", "undo", run])]);
  const sent = results.filter(({ wasSent }) => wasSent);
  const lasting = new Set([
    ...sent.flatMap(({ repair: { action } }) => (action.isReversible ? [] : `the ${action.name}`)),
    ...sent.flatMap(({ plan }) => (plan.releases ? `the rollout of ${plan.about.name}` : [])),
  ]);
  if (lasting.size > 0) printer.paragraph(`That does not take back ${someOf([...lasting], 6)}.`);
}

/** The result stands even if this cannot be found out; undo then speaks for itself. */
async function isRevertible(client: KubeClient, folder: JournalFolder, run: string): Promise<boolean> {
  try {
    return await canUndo(client, folder.read(run)?.entries ?? []);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return true;
  }
}

/** The plan has just shown these faults; only the others still need describing. */
function plannedFindings(reports: RepairResult[]): Set<string> {
  const planned = reports.filter(({ outcome }) => outcome === "planned");
  return new Set(planned.map(({ repair: { code, object } }) => findingId({ code: code ?? "", object })));
}
