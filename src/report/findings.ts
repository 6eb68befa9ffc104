import { type Finding, SEVERITIES, type Severity } from "#analysis/finding.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { count, someOf } from "#support/words.ts";
import type { Colour, Printer } from "./printer.ts";

export const SEVERITY_COLOURS: Record<Severity, Colour> = { error: "red", warning: "yellow", info: "cyan" };

export type Summary = {
  errors: number;
  warnings: number;
  infos: number;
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
    JSON.stringify([finding.code, finding.about ?? finding.object, finding.message, finding.next]),
  );
  for (const folded of entries.values()) {
    const [{ severity, code, about, object, message, impact, next }] = folded as [Finding];
    const heading = describeRef(about ?? object);
    printer.line([SEVERITY_COLOURS[severity], severity.toUpperCase()], "  ", ["bold", code], `  ${heading}`);
    if (isWide) for (const finding of folded) printEvidence(printer, finding);
    else if (folded.length > 1 || heading !== describeRef(object)) printer.field("Where", whereOf(folded));
    printer.field("Why", message);
    if (impact) printer.field("Impact", impact);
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
  const { errors, warnings, infos, systems } = summary;
  const tally = countsOf({ error: errors, warning: warnings, note: infos });
  const checked = countsOf(summary.checked);
  if (gaps.some((gap) => gap.essential))
    printer.paragraph(`Incomplete: ${tally || "nothing found"} in the part that could be checked.`);
  else if (tally || checked) printer.paragraph(`${tally || "No faults"}${checked && ` among ${checked}`}.`);
  else if (systems.length > 0)
    printer.paragraph(`Nothing to check: no object of ${systems.join(" or ")} is in scope.`);
  else printer.paragraph(`Nothing to check: none of ${installable.join(", ")} is here.`);
}

function countsOf(amounts: Record<string, number>): string {
  const present = Object.entries(amounts).filter(([, amount]) => amount > 0);
  return present.map(([noun, amount]) => count(amount, noun)).join(", ");
}
