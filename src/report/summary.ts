// The last line of a report. What is routine is folded into it, and what changes its meaning stands before it.

import type { ReleaseCount } from "#analysis/analyzer.ts";
import { type Finding, SEVERITIES } from "#analysis/finding.ts";
import { type Gap, NOT_IN_INPUT } from "#store/source.ts";
import { count } from "#support/words.ts";
import { printGaps } from "./findings.ts";
import type { TableStyle } from "./table.ts";

export type Summary = {
  errors: number;
  warnings: number;
  infos: number;
  /** How many objects are not done, and not at fault. */
  waiting: number;
  /** How many faults `--ignore` has left out. */
  ignored: number;
  /** How many problems `--accept` has left out. */
  accepted: number;
  /** How many objects nothing was found on, and nothing vouches for. What the user chose to skip is not counted. */
  unchecked: number;
  /** The systems that are installed, or occur in the input. */
  systems: string[];
  /** How many objects of each kind were in scope. */
  checked: Record<string, number>;
  /** Absent where no deployment is in scope. */
  releases?: ReleaseCount;
  /** How many were scanned, under `--contexts`. */
  contexts?: number;
};

export function countBySeverity(findings: Finding[]): Pick<Summary, "errors" | "warnings" | "infos"> {
  const [errors = 0, warnings = 0, infos = 0] = SEVERITIES.map(
    (severity) => findings.filter((finding) => finding.severity === severity).length,
  );
  return { errors, warnings, infos };
}

/** `installable` names every system that was looked for. */
export function printSummary(
  { printer, isWide }: TableStyle,
  summary: Summary,
  gaps: Gap[],
  installable: string[],
): void {
  const { unchecked, systems, releases } = summary;
  const isIncomplete = gaps.some((gap) => gap.essential);
  const skipped = gaps.some(({ cause }) => cause === "skipped");
  // Every verdict stands without these kinds.
  const omitted =
    isWide || isIncomplete || unchecked > 0 ? [] : gaps.filter(({ reason }) => reason === NOT_IN_INPUT);
  printGaps(
    printer,
    gaps.filter((gap) => !omitted.includes(gap) && (isWide || gap.cause !== "skipped")),
  );
  const found = tallyOf({ ...summary, unchecked: isIncomplete ? 0 : unchecked });
  const where = whereOf(summary, skipped);
  const ending = endingOf(omitted, skipped && !releases?.asked ? undefined : releases);
  const total = Object.values(summary.checked).reduce((sum, amount) => sum + amount, 0);
  const [byKind = "", inAll = ""] = [countsOf(summary.checked), countsOf({ object: total })].map(
    (checked) => `${found || "No faults"}${checked && ` among ${checked}`}${where}${ending}`,
  );
  if (isIncomplete)
    printer.paragraph(`Incomplete: ${found || "nothing found"} in the part that could be checked${ending}`);
  else if (found || total > 0) printer.paragraph(isWide || printer.fits(byKind) ? byKind : inAll);
  else if (systems.length > 0)
    printer.paragraph(`Nothing to check: no object of ${systems.join(" or ")} is in scope${where}.`);
  else printer.paragraph(`Nothing to check: none of ${installable.join(", ")} is here.`);
}

function whereOf({ contexts }: Summary, skipsSecrets: boolean): string {
  const where = contexts === undefined ? "" : ` in ${count(contexts, "context")}`;
  return skipsSecrets ? `${where}, as far as can be told without Secrets` : where;
}

function tallyOf({ errors, warnings, infos, waiting, accepted, ignored, unchecked }: Summary): string {
  const others = Object.entries({ waiting, accepted, ignored, unchecked })
    .filter(([, amount]) => amount > 0)
    .map(([state, amount]) => `${amount.toLocaleString("en")} ${state}`);
  return [countsOf({ error: errors, warning: warnings, note: infos }), ...others].filter(Boolean).join(", ");
}

function endingOf(omitted: Gap[], releases: ReleaseCount | undefined): string {
  const kinds =
    omitted.length > 0
      ? `; ${count(new Set(omitted.map(({ what }) => what)).size, "kind")} ${NOT_IN_INPUT}`
      : "";
  return `${kinds}${releases ? `; ${describeReleases(releases)}` : ""}.`;
}

/** Only values are compared, and not a release's chart or objects. */
export function describeReleases({ total, asked, verified }: ReleaseCount): string {
  return asked === 0
    ? "releases not read"
    : `values verified in ${verified.toLocaleString("en")} of ${count(total, "release")}`;
}

function countsOf(amounts: Record<string, number>): string {
  const present = Object.entries(amounts).filter(([, amount]) => amount > 0);
  return present.map(([noun, amount]) => count(amount, noun)).join(", ");
}
