import { type Diagnosis, findingsOf, gapsOf } from "../doctor/diagnosis.ts";
import { findingId, SEVERITIES } from "../doctor/finding.ts";
import type { Host } from "../host.ts";
import { type Format, findingFields, formatDocument, gapFields, isForScripts } from "../report/document.ts";
import { printFindings, printVerdict } from "../report/findings.ts";
import { Printer } from "../report/printer.ts";
import type { Gap } from "../snapshot/source.ts";
import { clusterFlagsOf } from "./cluster.ts";
import type { Arguments, ExitCode } from "./command.ts";
import type { OUTPUT } from "./options.ts";
import { summaryOf } from "./survey.ts";

/** Standard output, in the format that was asked for. */
export class Output {
  readonly format: Format;
  readonly printer: Printer;
  /** For what people read before the result: standard error, where standard output must parse. */
  readonly aside: Printer;

  constructor(
    args: Arguments<typeof OUTPUT>,
    private readonly host: Host,
  ) {
    this.format = args.output ?? "table";
    this.printer = new Printer(host.out, host.env, clusterFlagsOf(args));
    this.aside = isForScripts(this.format)
      ? new Printer(host.err, host.env, clusterFlagsOf(args))
      : this.printer;
  }

  get isWide(): boolean {
    return this.format === "wide";
  }

  result(kind: string, fields: () => object, print: (printer: Printer) => void): void {
    if (isForScripts(this.format)) this.host.out.write(formatDocument(this.format, kind, fields()));
    else print(this.printer);
  }

  findingsFields(diagnoses: Diagnosis[]): object {
    return {
      findings: findingsOf(diagnoses).map((finding) => findingFields(finding, this.printer)),
      unchecked: gapsOf(diagnoses).map(gapFields),
      summary: summaryOf(diagnoses),
    };
  }

  /** Findings in `shownAlready` are counted, but not described. */
  printFindings(diagnoses: Diagnosis[], shownAlready?: Set<string>): void {
    const findings = findingsOf(diagnoses).filter((finding) => !shownAlready?.has(findingId(finding)));
    printFindings(this.printer, findings, this.isWide);
    printVerdict(this.printer, summaryOf(diagnoses), gapsOf(diagnoses));
  }
}

export function exitCode(gaps: Gap[], hasDrift: boolean): ExitCode {
  if (gaps.some((gap) => gap.essential)) return 2;
  return hasDrift ? 1 : 0;
}

export function exitCodeOfFindings(
  diagnoses: Diagnosis[],
  failOn: "error" | "warning" | "never" = "error",
): ExitCode {
  const failing = failOn === "never" ? [] : SEVERITIES.slice(0, SEVERITIES.indexOf(failOn) + 1);
  return exitCode(
    gapsOf(diagnoses),
    findingsOf(diagnoses).some((finding) => failing.includes(finding.severity)),
  );
}
