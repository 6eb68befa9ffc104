import { type Finding, SEVERITIES, type Severity, type Wait } from "#analysis/finding.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { formatAge } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";
import type { Colour, Printer } from "./printer.ts";

export const SEVERITY_COLOURS: Record<Severity, Colour> = { error: "red", warning: "yellow", info: "cyan" };

export type Summary = {
  errors: number;
  warnings: number;
  infos: number;
  /** How many objects are not done, and not at fault. */
  waiting: number;
  /** The systems that are installed, or occur in the input. */
  systems: string[];
  /** How many objects of each kind were in scope. */
  checked: Record<string, number>;
};

export function countBySeverity(findings: Finding[]): Pick<Summary, "errors" | "warnings" | "infos"> {
  const [errors = 0, warnings = 0, infos = 0] = SEVERITIES.map(
    (severity) => findings.filter((finding) => finding.severity === severity).length,
  );
  return { errors, warnings, infos };
}

/** One entry for each cause, however many objects share it. `isWide` adds every object and its evidence. */
export function printFindings(printer: Printer, findings: Finding[], isWide: boolean): void {
  const entries = Map.groupBy(findings, (finding) =>
    JSON.stringify([
      finding.code,
      finding.about ?? finding.object,
      finding.message,
      finding.next,
      finding.evidence.message,
    ]),
  );
  for (const folded of entries.values()) {
    const [{ severity, code, about, object, message, impact, evidence, next }] = folded as [Finding];
    const heading = describeRef(about ?? object);
    printer.line([SEVERITY_COLOURS[severity], severity.toUpperCase()], "  ", ["bold", code], `  ${heading}`);
    if (isWide) for (const finding of folded) printEvidence(printer, finding);
    else if (folded.length > 1 || heading !== describeRef(object)) printer.field("Where", whereOf(folded));
    printer.field("Why", message);
    if (impact) printer.field("Impact", impact);
    if (!isWide && typeof evidence.message === "string") printer.field("Message", evidence.message);
    printer.steps("Next", next);
    printer.line();
  }
}

function whereOf(folded: Finding[]): string {
  const [{ object }] = folded as [Finding];
  if (folded.length === 1) return describeRef(object);
  return `${count(folded.length, object.kind)}: ${someOf(
    folded.map((finding) => idOf(finding.object)),
    2,
  )}`;
}

function printEvidence(printer: Printer, { object, evidence }: Finding): void {
  printer.field("Where", describeRef(object));
  for (const [name, value] of Object.entries(evidence)) {
    if (value !== undefined)
      printer.field("", `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  }
}

export function printWaits(printer: Printer, waits: Wait[], now: number): void {
  for (const { object, cause, since, message } of waits) {
    const age = since ? `for ${formatAge(now - Date.parse(since))}` : "since an unknown time";
    printer.line(["dim", "WAITING"], "  ", ["bold", cause], `  ${describeRef(object)}, ${age}`);
    printer.field("Why", message);
  }
  if (waits.length > 0) printer.line();
}

export function printGaps(printer: Printer, gaps: Gap[]): void {
  for (const alike of Map.groupBy(gaps, (gap) => `${gap.essential} ${gap.reason}`).values()) {
    const [{ essential, reason }] = alike as [Gap];
    const kinds = someOf(
      alike.map((gap) => gap.what),
      12,
    );
    printer.paragraph(`${kinds} (${reason})`, essential ? "COULD NOT CHECK: " : "Not checked: ");
  }
}

/** `installable` names every system that was looked for. */
export function printVerdict(printer: Printer, summary: Summary, gaps: Gap[], installable: string[]): void {
  printGaps(printer, gaps);
  const { errors, warnings, infos, waiting, systems } = summary;
  const tally = countsOf({ error: errors, warning: warnings, note: infos });
  const checked = countsOf(summary.checked);
  const waits = waiting > 0 ? `${waiting.toLocaleString("en")} waiting` : "";
  const found = [tally, waits].filter(Boolean).join(", ");
  if (gaps.some((gap) => gap.essential))
    printer.paragraph(`Incomplete: ${found || "nothing found"} in the part that could be checked.`);
  else if (found || checked) printer.paragraph(`${found || "No faults"}${checked && ` among ${checked}`}.`);
  else if (systems.length > 0)
    printer.paragraph(`Nothing to check: no object of ${systems.join(" or ")} is in scope.`);
  else printer.paragraph(`Nothing to check: none of ${installable.join(", ")} is here.`);
}

function countsOf(amounts: Record<string, number>): string {
  const present = Object.entries(amounts).filter(([, amount]) => amount > 0);
  return present.map(([noun, amount]) => count(amount, noun)).join(", ");
}
