import type { ReleaseCount } from "#analysis/analyzer.ts";
import { selectedIn } from "#analysis/diagnosis.ts";
import { findingId, SEVERITIES, type Wait } from "#analysis/finding.ts";
import { findingsOf, gapsOf, nowOf, uncheckedIn, waitsOf, youngOf } from "#analysis/results.ts";
import type { ContextScan } from "#engine/contexts.ts";
import type { Scan } from "#engine/scan.ts";
import type { Host } from "#host.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { describeRef } from "#kube/objects.ts";
import { acceptanceFields, acceptanceStatuses, countAccepted, printAcceptances } from "#report/accepted.ts";
import {
  type Format,
  findingFields,
  formatDocument,
  gapFields,
  isForScripts,
  waitFields,
} from "#report/document.ts";
import { inPlace, printFindings, printUnchecked, printWaits } from "#report/findings.ts";
import { MarkdownPrinter } from "#report/markdown.ts";
import { Printer } from "#report/printer.ts";
import { Progress } from "#report/progress.ts";
import { RolloutWords } from "#report/rollout-words.ts";
import type { Summary } from "#report/summary.ts";
import { countBySeverity, printSummary } from "#report/summary.ts";
import type { Gap } from "#store/source.ts";
import { formatTime } from "#support/duration.ts";
import { INSTALLABLE } from "#systems/index.ts";
import { carriedFlagsOf } from "./carried-flags.ts";
import type { Arguments, ExitCode } from "./command.ts";
import type { MARKDOWN_OUTPUT } from "./options.ts";
import { unmatchedRules } from "./scan-options.ts";

/** Writes to standard output, in the format that was asked for. */
export class Output {
  readonly format: Format;
  readonly printer: Printer;
  /** Prints what people read before the result. It uses standard error if standard output must parse. */
  readonly aside: Printer;
  private readonly ignore?: string[];
  private readonly summaries: WeakMap<Scan[], Summary> = new WeakMap();

  constructor(
    args: Arguments<typeof MARKDOWN_OUTPUT>,
    private readonly host: Host,
    private readonly contexts?: ContextScan[],
  ) {
    this.format = args.output ?? "table";
    this.ignore = (args as { ignore?: string[] }).ignore;
    this.printer = new (this.format === "markdown" ? MarkdownPrinter : Printer)(
      host.out,
      host.env,
      carriedFlagsOf(args),
    );
    this.aside = isForScripts(this.format)
      ? new Printer(host.err, host.env, carriedFlagsOf(args))
      : this.printer;
  }

  get isWide(): boolean {
    return this.format === "wide";
  }

  /** Lets large sets of clusters be named by what selects them, and heads a ticket. */
  about(scans: Scan[], title?: string): this {
    const sets = scans.flatMap(({ system, facts }) => system.view?.clusterSets?.(facts) ?? []);
    // With several management clusters, one name can stand for many.
    if (sets.length === 1) this.printer.clusterSets = this.aside.clusterSets = sets[0];
    const names = scans.flatMap(({ system, facts }) => system.view?.shortNames?.(facts) ?? []);
    // `-o wide` is where people look for an object's namespace.
    if (names.length === 1 && !this.isWide) this.printer.shortNames = this.aside.shortNames = names[0];
    this.printer.isReported = this.aside.isReported = isReportedIn(scans);
    if (title && this.printer instanceof MarkdownPrinter)
      this.printer.title(
        `${title} at ${formatTime(scans.length > 0 ? nowOf(scans) : this.host.clock.now())} UTC`,
      );
    return this;
  }

  result(kind: string, fields: object, print: (printer: Printer) => void): void {
    if (isForScripts(this.format)) this.host.out.write(formatDocument(this.format, kind, fields));
    else print(this.printer);
  }

  findingsFields(scans: Scan[]): object {
    return {
      findings: findingsOf(scans).map((finding) => findingFields(finding, this.printer)),
      young: youngOf(scans).map((finding) => findingFields(finding, this.printer)),
      waiting: waitsOf(scans).map(waitFields),
      accepted: acceptanceStatuses(scans).map(acceptanceFields),
      unchecked: this.gapsOf(scans).map(gapFields),
      summary: this.summaryOf(scans),
    };
  }

  /** Findings in `shownAlready` are counted, but not described. */
  printFindings(scans: Scan[], shownAlready?: Set<string>): void {
    const findings = findingsOf(scans).filter((finding) => !shownAlready?.has(findingId(finding)));
    printFindings(this.printer, findings, this.isWide);
    this.printYoung(scans);
    if (this.isWide) printWaits(this.printer, waitsOf(scans), nowOf(scans), wordsForWaits(scans));
    if (this.isWide) printUnchecked(this.printer, scans.flatMap(uncheckedIn));
    const { waiting, unchecked } = this.printSummary(scans);
    if (!this.isWide && waiting + unchecked > 0)
      this.printer.hint(`-o wide lists what is ${waiting > 0 ? "waiting" : "unchecked"}.`);
    // A pause never becomes a finding, and so has no code.
    if (findingsOf(scans).length + youngOf(scans).length === 0 && waitsOf(scans).some(({ code }) => code))
      this.printer.hint("A wait is no fault yet. --stuck-after 0s shows what to do if it lasts.");
    const isUnexplained = ({ cause }: Wait): boolean => cause.name === "deployment-not-ready";
    if (scans.some((scan) => scan.releases?.asked === 0 && scan.waiting.some(isUnexplained)))
      this.printer.hint(
        `To see why Pods are not ready, add ${scans[0]?.server ? "--downstream" : "--downstream-file CLUSTER=FILE"}.`,
      );
  }

  printYoung(scans: Scan[]): void {
    const { stuckAfterMs = 0 } = scans[0]?.settings ?? {};
    printFindings(this.printer, youngOf(scans), this.isWide, { now: nowOf(scans), stuckAfterMs });
  }

  printSummary(scans: Scan[]): Summary {
    const summary = this.summaryOf(scans);
    printAcceptances(this, acceptanceStatuses(scans), nowOf(scans));
    printSummary(this, summary, this.gapsOf(scans), INSTALLABLE);
    return summary;
  }

  /** Where the report has gone to a pipe or a file, standard error says why the exit code is 2. */
  exitCode(gaps: Gap[], hasDrift: boolean): ExitCode {
    const gap = gaps.find(({ essential }) => essential);
    if (!gap) return hasDrift ? 1 : 0;
    const { out, err, env } = this.host;
    if (!out.isTerminal)
      new Printer(err, env).alert(
        ["red", "error:"],
        `could not check ${inPlace(gap.what, gap)}: ${gap.reason}`,
      );
    return 2;
  }

  exitCodeOfFindings(scans: Scan[], failOn: "error" | "warning" | "never" = "error"): ExitCode {
    // After a mistyped name, the fault that was meant still fails the run, and nothing would say why.
    for (const rule of unmatchedRules(this.ignore, scans))
      new Progress(this.host).warn(`--ignore ${rule} matches no finding`);
    const failing = failOn === "never" ? [] : SEVERITIES.slice(0, SEVERITIES.indexOf(failOn) + 1);
    return this.exitCode(
      this.gapsOf(scans),
      findingsOf(scans).some((finding) => failing.includes(finding.severity)),
    );
  }

  private gapsOf(scans: Scan[]): Gap[] {
    return [...(this.contexts ?? []).flatMap(({ gap }) => gap ?? []), ...gapsOf(scans)];
  }

  private summaryOf(scans: Scan[]): Summary {
    return this.summaries.getOrInsertComputed(scans, () => ({
      ...summaryOf(scans),
      contexts: this.contexts?.filter(({ gap }) => !gap).length,
    }));
  }
}

function wordsForWaits(scans: Scan[]): (wait: Wait) => string {
  const words = new RolloutWords({
    findings: findingsOf(scans),
    young: youngOf(scans),
    ignored: scans.flatMap(({ ignored }) => ignored),
  });
  return (wait) => words.of({ ...wait, cause: wait.cause.name });
}

/** The set is made on first use, because a healthy run never asks. */
function isReportedIn(scans: Scan[]): (object: ObjectRef) => boolean {
  let reported: Set<string> | undefined;
  return (object: ObjectRef): boolean => {
    reported ??= new Set(
      [
        ...scans.flatMap(selectedIn),
        ...[...findingsOf(scans), ...youngOf(scans)].flatMap((one) => [one.object, one.about ?? one.object]),
      ].map(describeRef),
    );
    return reported.has(describeRef(object));
  };
}

function summaryOf(scans: Scan[]): Summary {
  const present = scans.filter(({ system }) => system.loader.markers.length > 0);
  const checked: Record<string, number> = {};
  for (const { kind } of scans.flatMap(selectedIn)) checked[kind] = (checked[kind] ?? 0) + 1;
  const counted = new Set(
    findingsOf(scans)
      .filter(({ isAccepted }) => isAccepted)
      .map(({ object }) => describeRef(object)),
  );
  const isLeftOut = ({ object }: { object: ObjectRef }): boolean => !counted.has(describeRef(object));
  const releases = scans.flatMap((scan) => scan.releases ?? []);
  const sum = (field: keyof ReleaseCount): number => releases.reduce((all, one) => all + one[field], 0);
  return {
    ...countBySeverity(findingsOf(scans)),
    waiting: waitsOf(scans).length,
    ignored: scans.flatMap(({ ignored }) => ignored).length,
    accepted: countAccepted(
      acceptanceStatuses(scans).map((status) => ({ ...status, problems: status.problems.filter(isLeftOut) })),
    ),
    unchecked: scans.flatMap(uncheckedIn).length,
    systems: [...new Set(present.map(({ system }) => system.name))],
    checked,
    releases:
      sum("total") > 0 ? { total: sum("total"), asked: sum("asked"), verified: sum("verified") } : undefined,
  };
}
