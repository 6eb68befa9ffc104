import type { ReleaseCount } from "#analysis/analyzer.ts";
import type { Unchecked } from "#analysis/diagnosis.ts";
import { describeHeldUp, type Finding, SEVERITIES, type Severity, type Wait } from "#analysis/finding.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { distinctBy, groupsOf } from "#support/collections.ts";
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
  /** How many faults `--ignore` has left out. */
  ignored: number;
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

/** One entry for each cause, however many objects share it. `isWide` adds every object and its evidence. */
export function printFindings(printer: Printer, findings: Finding[], isWide: boolean): void {
  const entries = groupsOf(findings, ({ code, object, about = object, message, next, evidence }) => [
    code,
    about,
    message,
    isWide ? next : next.map(({ note, edit }) => [note, edit]),
    evidence.message,
  ]);
  for (const folded of entries) {
    const [{ severity, code, about, object, message, evidence, next, context, cluster }] = folded;
    const impact = impactOf(folded);
    const heading = describeRef(about ?? object);
    printer.heading([SEVERITY_COLOURS[severity], severity.toUpperCase()], code, heading);
    if (isWide) for (const finding of folded) printEvidence(printer, finding);
    else printPlaces(printer, folded, heading);
    printer.field("Why", message);
    if (impact) printer.field("Impact", impact);
    if (!isWide && typeof evidence.message === "string") printer.field("Message", evidence.message);
    printer.steps("Next", next, context);
    if (folded.some((finding) => !Bun.deepEquals(finding.next, next)))
      printer.field("", `These commands are for ${cluster ?? idOf(object)}; -o wide has each one's.`);
    printer.line();
  }
}

function impactOf(folded: Finding[]): string | undefined {
  const [{ impact, holdsUp = [] }] = folded as [Finding];
  const isSum = folded.length > 1 && impact?.startsWith("Holds up") && holdsUp.length > 0;
  return isSum
    ? describeHeldUp(
        distinctBy(
          folded.flatMap((one) => one.holdsUp ?? []),
          describeRef,
        ),
      )
    : impact;
}

function printPlaces(printer: Printer, folded: Finding[], heading: string): void {
  const [{ object }] = folded as [Finding];
  const contexts = [...new Set(folded.flatMap(({ context }) => context ?? []))];
  const clusters = [...new Set(folded.flatMap(({ cluster }) => cluster ?? []))];
  const ids = [...new Set(folded.map((finding) => idOf(finding.object)))];
  if (contexts.length > 0) printer.field(contexts.length > 1 ? "Contexts" : "Context", someOf(contexts, 10));
  if (clusters.length > 0) printer.field("On", someOf(clusters, 10));
  else if (ids.length > 1) printer.field("Where", `${count(ids.length, object.kind)}: ${someOf(ids, 2)}`);
  else if (heading !== describeRef(object)) printer.field("Where", describeRef(object));
}

export function inContext(text: string, context: string | undefined): string {
  return context ? `${text} in context ${context}` : text;
}

function printEvidence(printer: Printer, { object, context, evidence }: Finding): void {
  printer.field("Where", inContext(describeRef(object), context));
  for (const [name, value] of Object.entries(evidence)) {
    if (value !== undefined)
      printer.field("", `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  }
}

export function printWaits(printer: Printer, waits: Wait[], now: number): void {
  for (const { object, context, cause, since, message } of waits) {
    const age = since ? `for ${formatAge(now - Date.parse(since))}` : "since an unknown time";
    printer.heading(["dim", "WAITING"], cause.name, `${inContext(describeRef(object), context)}, ${age}`);
    printer.field("Why", message);
  }
  if (waits.length > 0) printer.line();
}

export function printUnchecked(printer: Printer, unchecked: Unchecked[]): void {
  for (const { object, context, what, message } of unchecked) {
    printer.heading(["dim", "UNCHECKED"], what, inContext(describeRef(object), context));
    printer.field("Why", message);
  }
  if (unchecked.length > 0) printer.line();
}

export function printGaps(printer: Printer, gaps: Gap[]): void {
  // The server words each refusal differently, and all say the same.
  const causeOf = ({ cause, cluster, reason }: Gap): string =>
    cause === "forbidden" && !cluster ? cause : reason;
  for (const alike of groupsOf(gaps, (gap) => [gap.essential, causeOf(gap)])) {
    const [first] = alike;
    const reason = alike.length > 1 ? causeOf(first) : first.reason;
    const kinds = someOf(
      alike.map((gap) => inContext(gap.what, gap.context)),
      12,
    );
    printer.paragraph(`${kinds} (${reason})`, first.essential ? "COULD NOT CHECK: " : "Not checked: ");
  }
  for (const advice of new Set(gaps.flatMap((gap) => gap.advice ?? []))) printer.paragraph(advice);
}

/** `installable` names every system that was looked for. */
export function printVerdict(printer: Printer, summary: Summary, gaps: Gap[], installable: string[]): void {
  printGaps(printer, gaps);
  printReleases(printer, summary);
  const { errors, warnings, infos, waiting, ignored, unchecked, systems } = summary;
  const tally = countsOf({ error: errors, warning: warnings, note: infos });
  const where = [
    summary.contexts === undefined ? "" : ` in ${count(summary.contexts, "context")}`,
    gaps.some(({ cause }) => cause === "skipped") ? ", as far as can be told without Secrets" : "",
  ].join("");
  const checked = countsOf(summary.checked);
  const isIncomplete = gaps.some((gap) => gap.essential);
  const others = Object.entries({ waiting, ignored, unchecked: isIncomplete ? 0 : unchecked })
    .filter(([, amount]) => amount > 0)
    .map(([state, amount]) => `${amount.toLocaleString("en")} ${state}`);
  const found = [tally, ...others].filter(Boolean).join(", ");
  if (isIncomplete)
    printer.paragraph(`Incomplete: ${found || "nothing found"} in the part that could be checked.`);
  else if (found || checked)
    printer.paragraph(`${found || "No faults"}${checked && ` among ${checked}`}${where}.`);
  else if (systems.length > 0)
    printer.paragraph(`Nothing to check: no object of ${systems.join(" or ")} is in scope${where}.`);
  else printer.paragraph(`Nothing to check: none of ${installable.join(", ")} is here.`);
}

export function printReleases(printer: Printer, { releases }: Summary): void {
  if (releases) printer.paragraph(describeReleases(releases));
}

function describeReleases({ total, asked, verified }: ReleaseCount): string {
  if (asked === 0) return "No release was verified; --downstream reads them.";
  const unasked =
    asked < total ? `; ${(total - asked).toLocaleString("en")} on other clusters went unread` : "";
  return `Verified the values of ${verified.toLocaleString("en")} of ${count(total, "release")}, and not their charts or objects${unasked}.`;
}

function countsOf(amounts: Record<string, number>): string {
  const present = Object.entries(amounts).filter(([, amount]) => amount > 0);
  return present.map(([noun, amount]) => count(amount, noun)).join(", ");
}
