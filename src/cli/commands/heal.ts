import { findingId } from "#analysis/finding.ts";
import { ConnectedCluster } from "#engine/cluster.ts";
import { type HealOptions, type HealReport, heal, plannedIn } from "#engine/heal.ts";
import { scanFiles } from "#engine/scan-files.ts";
import { valuesFileProvider } from "#input/values-file.ts";
import type { RepairResult } from "#repair/outcome.ts";
import { withStepsLeft } from "#repair/steps-left.ts";
import { Log } from "#report/log.ts";
import { printOutcomes, printPlans, printWhatIsLeft, repairFields } from "#report/plan.ts";
import { parseDuration, SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import type { AcceptFile } from "../accept-file.ts";
import { carriedFlagsOf } from "../carried-flags.ts";
import { type Arguments, type Command, defineCommand, type ExitCode, type OptionTable } from "../command.ts";
import { overridesOf } from "../connection-options.ts";
import { confirmation, dryRunOf, requireSomeoneToAsk } from "../consent.ts";
import { Deadline } from "../deadline.ts";
import { downstreamOf } from "../downstream-options.ts";
import { CONSENT, DOWNSTREAM, OBSERVE, OUTPUT, SCAN, VALUE, VALUES, VERDICT } from "../options.ts";
import { Output } from "../output.ts";
import { acceptFileOf, scanOptionsOf } from "../scan-options.ts";

const OPTIONS = {
  ...CONSENT,
  allow: { ...VALUES, describe: "Also make these riskier repairs, such as redeploy; explain lists them" },
  "values-from": {
    ...VALUE,
    describe: "Look for lost values in this file, dump or backup; they must be proven",
  },
  timeout: { ...VALUE, describe: "Give up after this long (default: 60s for each wave of repairs)" },
  watch: {
    type: "boolean",
    alias: "w",
    describe: "Keep watching and repairing until the process is stopped",
  },
  "metrics-address": { ...VALUE, describe: "With --watch: serve metrics and probes on HOST:PORT" },
  journal: {
    ...VALUE,
    choices: ["file", "secret"],
    describe: "With --watch: keep the journal in a file (default) or in Secrets",
  },
  "watch-silence": {
    ...VALUE,
    describe: "Reconnect a watch after this much silence (default 80s)",
  },
  ...SCAN,
  ...OUTPUT,
  ...DOWNSTREAM,
  ...VERDICT,
  ...OBSERVE,
} as const satisfies OptionTable;

/** Confirming a fault and waiting for its objects to be steady take 2 s each, however short the timeout. */
const GRACE_MS: number = 10 * SECOND;

type HealArguments = Arguments<typeof OPTIONS>;

export const healCommand: Command = defineCommand({
  name: "heal",
  words: "[TARGET...]",
  summary: "Make the repairs that can be proven right, once or in watch mode",
  options: OPTIONS,
  rareFlags: ["journal", "watch-silence", "observe"],
  examples: [
    ["heal bundle/web -n fleet-default", "show the plan, ask, repair"],
    ["heal --watch --yes", "keep repairing, and do not ask"],
  ],
  async run(args, unbounded) {
    refuseBlindWrites(args);
    refuseBadCombinations(args);
    const file = args["values-from"];
    const timeoutMs = parseDuration(args.timeout ?? "60s", "--timeout");
    using deadline = args.timeout || args.watch ? new Deadline(unbounded, timeoutMs, GRACE_MS) : undefined;
    const host = deadline?.host ?? unbounded;
    const acceptFile = acceptFileOf(args, host);
    const scanOptions = scanOptionsOf(args, host, acceptFile);
    if (!args.watch) requireSomeoneToAsk(args, host);
    const values = file === undefined ? undefined : await valuesFileProvider(file, host);
    const options = {
      ...scanOptions,
      values,
      downstream: await downstreamOf(args, host),
      timeoutMs,
      dryRun: dryRunOf(args),
      drainSignal: host.drainOnSignal,
    };
    const output = new Output(args, host);
    const warnIfUnused = (planned: RepairResult[]): void => {
      if (file && !planned.some(({ repair }) => repair.source === "file"))
        options.observer?.warn(
          `${file} is not used: its values match no hash, or other proven ones were at hand`,
        );
    };
    if (args.filename) {
      const scans = await scanFiles(args.filename, host, options);
      const results = plannedIn(scans);
      warnIfUnused(results);
      return conclude(args, output, { scans, results });
    }
    using cluster = await ConnectedCluster.connect(overridesOf(args), host);
    if (args.watch) return await keepHealing(cluster, { ...options, acceptFile }, args, deadline as Deadline);
    const onPlan = (planned: RepairResult[], willWrite: boolean): void => {
      warnIfUnused(planned);
      output.aside.line("Cluster: ", ["bold", cluster.description]);
      output.aside.line();
      if (willWrite) printPlans({ printer: output.aside, isWide: output.isWide }, planned);
    };
    const ask = confirmation("Make", args, host);
    const confirm =
      ask && ((repairs: number): Promise<boolean> => deadline?.pausedFor(ask(repairs)) ?? ask(repairs));
    // Otherwise a short --timeout could never repair such a fault.
    const onSlowConfirmation = (extraMs: number): void => deadline?.extend(extraMs);
    return conclude(args, output, await heal(cluster, { ...options, onPlan, confirm, onSlowConfirmation }));
  },
});

async function keepHealing(
  cluster: ConnectedCluster,
  options: HealOptions & { acceptFile?: AcceptFile },
  args: HealArguments,
  deadline: Deadline,
): Promise<ExitCode> {
  const { host } = deadline;
  const { watch } = await import("#engine/watch/index.ts");
  await watch(cluster, {
    ...options,
    log: new Log(host, args.output === "json", carriedFlagsOf(args)),
    drainSignal: host.drainOnSignal,
    syncDeadlineMs: options.timeoutMs,
    silenceMs: parseDuration(args["watch-silence"] || "0", "--watch-silence") || undefined,
    metricsAddress: args["metrics-address"],
    journalsInCluster: args.journal === "secret",
    onStarted: () => deadline.stop(),
  });
  return 0;
}

function conclude(args: HealArguments, output: Output, report: HealReport): ExitCode {
  const { results, run } = report;
  const scans = report.scans.map((scan) => ({ ...scan, findings: withStepsLeft(scan, results) }));
  const planned = results.filter(({ outcome }) => outcome === "planned");
  output.about(scans).result(
    "HealReport",
    {
      run: run ?? null,
      repairs: results.map((result) => repairFields(result, output.printer)),
      ...output.findingsFields(scans),
    },
    (printer) => {
      if (results.length > 0) (dryRunOf(args) ? printPlans : printOutcomes)(output, results);
      // The plan has just shown these faults; only the others still need describing.
      output.printFindings(scans, new Set(planned.map(({ repair }) => findingId(repair))));
      if (dryRunOf(args)) printer.line("Dry run: nothing was written.");
      else printWhatIsLeft(printer, report);
    },
  );
  if (results.some(({ outcome }) => outcome === "failed")) return 2;
  const isUnfinished = args["fail-on"] !== "never" && results.some((result) => result.isUnfinished);
  return output.exitCodeOfFindings(scans, args["fail-on"]) || (isUnfinished ? 1 : 0);
}

function refuseBlindWrites(args: HealArguments): void {
  if (args.filename && (args.watch || dryRunOf(args) !== "client")) {
    throw new UserError("files cannot be healed; with -f, heal takes --dry-run and shows the plan");
  }
  if (args["without-secrets"] && !dryRunOf(args))
    throw new UserError(
      "no repair can be proven without Secrets; with --without-secrets, heal takes --dry-run",
    );
  if (args["downstream-file"] && (args.watch || !dryRunOf(args)))
    throw new UserError(
      "a file cannot show what runs now; with --downstream-file, heal takes --dry-run and shows the plan",
    );
}

function refuseBadCombinations(args: HealArguments): void {
  if (args.watch && !args.yes && !dryRunOf(args)) {
    throw new UserError("--watch cannot ask: pass --yes to write, or --dry-run to only report");
  }
  if (args["values-from"] === "-" && (args.filename?.includes("-") || (!args.yes && !dryRunOf(args))))
    throw new UserError(
      "--values-from - needs standard input for itself; pass --yes or --dry-run, and no -f -",
    );
  const ofWatch = (["metrics-address", "journal"] as const).find((flag) => args[flag]);
  if (ofWatch && !args.watch) throw new UserError(`--${ofWatch} needs --watch`);
}
