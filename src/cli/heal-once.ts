import { type Diagnosis, plansFor } from "../doctor/diagnosis.ts";
import { findingId } from "../doctor/finding.ts";
import { type Repair, repairId, type Write } from "../doctor/repair.ts";
import type { Recall } from "../doctor/system.ts";
import { Executor } from "../heal/executor.ts";
import { Journal, NO_JOURNAL } from "../heal/journal.ts";
import { JournalFolder } from "../heal/journal-folder.ts";
import { requireRights } from "../heal/rights.ts";
import { plannedReports, type Report, Treatment } from "../heal/treatment.ts";
import { Writer } from "../heal/writer.ts";
import type { Host } from "../host.ts";
import type { KubeClient } from "../kube/client.ts";
import { printOutcomes, printPlans, repairFields } from "../report/plan.ts";
import { Printer } from "../report/printer.ts";
import { Progress } from "../report/progress.ts";
import { parseDuration } from "../support/duration.ts";
import { allFinished } from "../support/promises.ts";
import { count } from "../support/words.ts";
import { describeCluster } from "./cluster.ts";
import type { ExitCode } from "./command.ts";
import type { HealArguments } from "./commands/heal.ts";
import { ask, dryRunOf } from "./consent.ts";
import { Output } from "./output.ts";
import { type Examined, survey, surveyCluster } from "./survey.ts";

type Sitting = { client: KubeClient; args: HealArguments; host: Host; timeoutMs: number };
type Conclusion = { diagnoses: Diagnosis[]; reports: Report[]; run?: string };

export async function planFromFiles(args: HealArguments, host: Host, recall: Recall): Promise<ExitCode> {
  const diagnoses = await survey(args, host, recall);
  return conclude(args, host, { diagnoses, reports: draftPlans(diagnoses, args, host) });
}

function draftPlans(diagnoses: Diagnosis[], args: HealArguments, host: Host): Report[] {
  const reports = plannedReports(diagnoses.flatMap(plansFor));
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
  recall: Recall,
): Promise<ExitCode> {
  const timeoutMs = parseDuration(args.timeout ?? "60s", "--timeout");
  const examined = await surveyCluster(client, args, host, recall);
  const diagnoses = examined.map(({ diagnosis }) => diagnosis);
  const reports = draftPlans(diagnoses, args, host);
  const planned = reports.filter(({ outcome }) => outcome === "planned");
  const { aside } = new Output(args, host);
  aside.line("Cluster: ", ["bold", describeCluster(client)]);
  aside.line();
  if (dryRunOf(args) === "server")
    return conclude(args, host, { diagnoses, reports: await validate(client, reports) });
  if (dryRunOf(args) || planned.length === 0) return conclude(args, host, { diagnoses, reports });

  printPlans(aside, reports);
  await requireRights(client, writesOf(planned));
  if (!args.yes && !(await ask(`Make ${count(planned.length, "repair")}?`, host))) {
    const declined = reports.map(
      (report): Report => ({ ...report, outcome: "skipped", reason: report.reason ?? "declined" }),
    );
    return conclude(args, host, { diagnoses, reports: declined });
  }
  return conclude(args, host, await treat({ client, args, host, timeoutMs }, examined, planned));
}

function writesOf(planned: Report[]): Write[] {
  const plans = new Set(planned.map(({ plan }) => plan));
  return [
    ...planned.flatMap(({ repair }) => repair.writes()),
    ...[...plans].flatMap((plan) => plan.closing?.() ?? []),
  ];
}

async function validate(client: KubeClient, reports: Report[]): Promise<Report[]> {
  const executor = new Executor({ writer: new Writer(client, true), journal: NO_JOURNAL });
  const validated = [...Map.groupBy(reports, (report) => report.plan)].map(async ([plan, ofPlan]) => {
    const due = ofPlan.map(({ repair }) => repair).filter((repair) => !repair.blocked);
    const results = await executor.apply(plan, due);
    return ofPlan.map((report): Report => {
      const { state = "written", reason } = results.get(report.repair) ?? {};
      return state === "written" ? report : { ...report, outcome: "failed", reason };
    });
  });
  return (await Promise.all(validated)).flat();
}

async function treat(
  { client, args, host, timeoutMs }: Sitting,
  examined: Examined[],
  planned: Report[],
): Promise<Conclusion> {
  const { clock } = host;
  const { server, context } = client.transport.connection;
  const journal = new Journal(JournalFolder.of(host), { server, context }, { clock });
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
  const treatments = examined.map(
    ({ examination, diagnosis }) =>
      new Treatment(examination, diagnosis, { executor, clock, timeoutMs, signal, veto }),
  );
  try {
    const reports = await allFinished(treatments.map((treatment) => treatment.run(!args.yes)));
    return {
      diagnoses: treatments.map(({ diagnosis }) => diagnosis),
      reports: reports.flat(),
      run: journal.run,
    };
  } finally {
    progress.clear();
    await journal.close();
  }
}

function conclude(args: HealArguments, host: Host, { diagnoses, reports, run }: Conclusion): ExitCode {
  const output = new Output(args, host);
  const hasFailed = reports.some(({ outcome }) => outcome === "failed");
  output.result(
    "HealReport",
    () => ({ run: run ?? null, repairs: reports.map(repairFields), ...output.findingsFields(diagnoses) }),
    (printer) => {
      if (dryRunOf(args) && reports.length > 0) printPlans(printer, reports);
      else if (reports.length > 0) printOutcomes(printer, reports);
      output.printFindings(diagnoses, plannedFindings(reports));
      if (run) printer.line("To revert: ", ["cyan", printer.command(["fleetdoctor", "undo", run])]);
      else printer.line(dryRunOf(args) ? "Dry run: nothing was written." : "Nothing was written.");
    },
  );
  return hasFailed ? 2 : output.exitCodeOfFindings(diagnoses, args["fail-on"]);
}

/** The plan has just shown these faults; only the others still need describing. */
function plannedFindings(reports: Report[]): Set<string> {
  const planned = reports.filter(({ outcome }) => outcome === "planned");
  return new Set(planned.map(({ repair: { code, object } }) => findingId({ code: code ?? "", object })));
}
