import type { Unchecked } from "#analysis/diagnosis.ts";
import { describeHeldUp, type Finding, type Severity, type Wait } from "#analysis/finding.ts";
import { earliest } from "#kube/metadata.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import type { Gap, Place } from "#store/source.ts";
import { distinctBy, groupsOf } from "#support/collections.ts";
import { formatAge } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";
import type { Colour, Printer } from "./printer.ts";
import type { TableStyle } from "./table.ts";

export const SEVERITY_COLOURS: Record<Severity, Colour> = { error: "red", warning: "yellow", info: "cyan" };

/** For findings that are not due yet. */
type Young = { now: number; stuckAfterMs: number };

/** One entry for each cause, however many objects share it. `isWide` adds every object and its evidence. */
export function printFindings(printer: Printer, findings: Finding[], isWide: boolean, young?: Young): void {
  const entries = groupsOf(findings, ({ code, object, about = object, message, next, evidence }) => [
    code,
    about,
    message,
    isWide ? next : next.map(({ note, edit }) => [note, edit]),
    evidence.message,
  ]);
  for (const folded of entries) printEntry({ printer, isWide }, folded, young);
}

function printEntry({ printer, isWide }: TableStyle, folded: [Finding, ...Finding[]], young?: Young): void {
  const [{ severity, code, about, object, message, evidence, next, context, cluster }] = folded;
  const impact = impactOf(folded);
  const heading = describeRef(about ?? object);
  printer.heading(
    young ? ["cyan", "YOUNG"] : [SEVERITY_COLOURS[severity], severity.toUpperCase()],
    code,
    heading,
  );
  if (isWide) for (const finding of folded) printEvidence(printer, finding);
  else printPlaces(printer, folded, heading);
  printer.field("Why", message);
  if (young) printer.field("Age", describeAge(folded, young));
  if (impact) printer.field("Impact", impact);
  if (!isWide && typeof evidence.message === "string") printer.field("Message", evidence.message);
  printer.steps("Next", next, context);
  if (folded.some((finding) => !Bun.deepEquals(finding.next, next)))
    printer.field("", `These commands are for ${cluster ?? idOf(object)}; -o wide has each one's.`);
  printer.line();
}

function describeAge(folded: [Finding, ...Finding[]], { now, stuckAfterMs }: Young): string {
  const [{ severity, grace }] = folded;
  const since = folded.reduce<string | undefined>((time, one) => earliest(time, one.grace?.since), undefined);
  const age = since
    ? `It began ${formatAge(Math.max(0, now - Date.parse(since)))} ago.`
    : "The input does not show when it began.";
  const limit = formatAge(Math.max(stuckAfterMs, grace?.atLeastMs ?? 0));
  return `${age} It counts as ${severity === "error" ? "an error" : "a warning"} once it has lasted for ${limit}.`;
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
  const files = [...new Set(folded.flatMap(({ file }) => file ?? []))];
  const clusters = [...new Set(folded.flatMap(({ cluster }) => cluster ?? []))];
  const ids = [...new Set(folded.map((finding) => idOf(finding.object)))];
  const set = ids.length > 2 && printer.clusterSets?.(ids);
  if (contexts.length > 0) printer.field(contexts.length > 1 ? "Contexts" : "Context", someOf(contexts, 10));
  if (files.length > 0) printer.field(files.length > 1 ? "Files" : "File", someOf(files, 10));
  if (clusters.length > 0) printer.field("On", printer.clusters(clusters));
  else if (set) printer.field("Where", `${count(ids.length, object.kind)}: ${set}`);
  else if (ids.length > 1) printer.field("Where", `${count(ids.length, object.kind)}: ${someOf(ids, 2)}`);
  else if (heading !== describeRef(object)) printer.field("Where", describeRef(object));
}

export function inPlace(text: string, { context, file }: Place): string {
  if (file) return `${text} in ${file}`;
  return context ? `${text} in context ${context}` : text;
}

function printEvidence(printer: Printer, { object, evidence, ...place }: Finding): void {
  printer.field("Where", inPlace(describeRef(object), place));
  for (const [name, value] of Object.entries(evidence)) {
    if (value !== undefined)
      printer.field("", `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  }
}

export function printWaits(printer: Printer, waits: Wait[], now: number): void {
  for (const { object, cause, since, message, ...place } of waits) {
    const age = since ? `for ${formatAge(now - Date.parse(since))}` : "since an unknown time";
    printer.heading(["dim", "WAITING"], cause.name, `${inPlace(describeRef(object), place)}, ${age}`);
    printer.field("Why", message);
  }
  if (waits.length > 0) printer.line();
}

export function printUnchecked(printer: Printer, unchecked: Unchecked[]): void {
  for (const { object, what, message, ...place } of unchecked) {
    printer.heading(["dim", "UNCHECKED"], what, inPlace(describeRef(object), place));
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
      alike.map((gap) => inPlace(gap.what, gap)),
      12,
    );
    printer.paragraph(`${kinds} (${reason})`, first.essential ? "COULD NOT CHECK: " : "Not checked: ");
  }
  for (const advice of new Set(gaps.flatMap((gap) => gap.advice ?? []))) printer.paragraph(advice);
}
