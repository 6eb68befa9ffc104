import { describeHeldUp, type Finding, type Severity, type Wait } from "#analysis/finding.ts";
import type { Unchecked } from "#analysis/results.ts";
import { earliest } from "#kube/metadata.ts";
import { describeRef, idOf, type ObjectRef } from "#kube/objects.ts";
import type { Gap, Place } from "#store/source.ts";
import { distinctBy, groupsOf } from "#support/collections.ts";
import { formatAge } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";
import { aroundAge, withRangeOfAges } from "./ages.ts";
import { forPeople } from "./document.ts";
import { type Colour, MOST_NAMES, type Printer } from "./printer.ts";
import type { TableStyle } from "./table.ts";

export const SEVERITY_TAGS: Record<Severity, string> = { error: "ERROR", warning: "WARNING", info: "NOTE" };
export const SEVERITY_COLOURS: Record<Severity, Colour> = { error: "red", warning: "yellow", info: "cyan" };

/** This is given for findings that are not due yet. */
type Young = { now: number; stuckAfterMs: number };

/** Prints one entry for each cause, however many objects share it. `isWide` adds every object and its evidence. */
export function printFindings(printer: Printer, findings: Finding[], isWide: boolean, young?: Young): void {
  const entries = groupsOf(
    findings,
    ({ code, severity, object, about = object, message, age, impact, next, evidence }) => [
      code,
      severity,
      isWide
        ? [about, message]
        : [about.kind, aroundAge({ message, age }), impact?.startsWith("Holds up") || impact],
      isWide ? next : next.map(({ note, edit }) => [note, edit]),
      evidence.message,
    ],
  );
  for (const folded of entries) printEntry({ printer, isWide }, folded, young);
}

function printEntry({ printer, isWide }: TableStyle, folded: [Finding, ...Finding[]], young?: Young): void {
  const [{ severity, code, about, object, evidence, next, context }] = folded;
  const [impact, message] = [impactOf(folded), withRangeOfAges(folded)];
  const subjects = new Set(folded.map((one) => describeRef(one.about ?? one.object))).size;
  const heading = subjects > 1 ? count(subjects, (about ?? object).kind) : printer.name(about ?? object);
  printer.heading(
    young ? ["cyan", "YOUNG"] : [SEVERITY_COLOURS[severity], SEVERITY_TAGS[severity]],
    code,
    heading,
  );
  if (isWide) for (const finding of folded) printEvidence(printer, finding);
  else printPlaces(printer, folded);
  printer.field("Why", message);
  if (young) printer.field("Age", describeAge(folded, young));
  if (impact) printer.field("Impact", impact);
  if (!isWide && typeof evidence.message === "string") printer.verbatimField("Message", evidence.message);
  printer.steps("Next", next, context);
  if (folded.some((finding) => !Bun.deepEquals(finding.next, next)))
    printer.field(
      "",
      `These commands are for ${nameOf(printer, folded[0], subjects > 1)}; -o wide has each one's.`,
    );
  printAcceptEntries({ printer, isWide }, folded);
  printer.line();
}

/** Gives the name that sets a finding apart from the others in its entry. */
function nameOf(printer: Printer, { object, about, cluster }: Finding, hasOtherSubjects: boolean): string {
  const place = cluster ?? printer.clusterOf(object.namespace);
  const subject = printer.shortId(idOf(hasOtherSubjects ? (about ?? object) : object));
  if (!place) return subject;
  return hasOtherSubjects ? `${subject} on ${printer.shortId(place)}` : printer.shortId(place);
}

function printAcceptEntries({ printer, isWide }: TableStyle, folded: Finding[]): void {
  const entries = folded.flatMap(({ acceptEntry }) => acceptEntry ?? []);
  if (entries.length === 0) return;
  printer.field("", "If a site is off for long, put its entry into your --accept file, with the reason:");
  printer.yaml(entries.slice(0, isWide ? undefined : MOST_NAMES).join(""), true);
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

function printPlaces(printer: Printer, folded: [Finding, ...Finding[]]): void {
  const distinct = (of: (finding: Finding) => string | undefined): string[] => [
    ...new Set(folded.flatMap((one) => of(one) ?? [])),
  ];
  const list = (label: string, names: string[]): void => {
    if (names.length > 0) printer.field(names.length > 1 ? `${label}s` : label, someOf(names, MOST_NAMES));
  };
  list(
    "Context",
    distinct(({ context }) => context),
  );
  list(
    "File",
    distinct(({ file }) => file),
  );
  const subjects = distinctBy(folded, ({ object, about = object }) => describeRef(about));
  if (subjects.length > 1) printer.field("Which", describeSubjects(printer, subjects));
  const parts = folded.filter(({ object, about = object }) => describeRef(about) !== describeRef(object));
  const clusters = distinct(
    ({ cluster, object }) =>
      cluster ??
      (object.kind === "BundleDeployment" && parts.length > 0
        ? printer.clusterOf(object.namespace)
        : undefined),
  );
  if (clusters.length > 0) printer.field("On", printer.clusters(clusters));
  else if (parts[0])
    printer.field(
      "Where",
      describeObjects(
        printer,
        distinctBy(
          parts.map(({ object }) => object),
          describeRef,
        ),
      ),
    );
}

/** Where the ages differ, each subject is listed with its own. */
function describeSubjects(printer: Printer, subjects: Finding[]): string {
  const ids = subjects.map(({ object, about = object }) => idOf(about));
  const ages = subjects.map(({ age }) => age && formatAge(age.ms));
  const named = ids.map(
    (id, index) => printer.shortId(id) + (new Set(ages).size > 1 ? ` (${ages[index]})` : ""),
  );
  return (
    (ids.length > MOST_NAMES && subjects[0]?.object.kind === "Cluster" && printer.clusterSets?.(ids)) ||
    someOf(named, MOST_NAMES)
  );
}

function describeObjects(printer: Printer, objects: ObjectRef[]): string {
  const [first, ids] = [objects[0] as ObjectRef, objects.map(idOf)];
  if (objects.length === 1) return printer.name(first);
  const set = ids.length > 2 && printer.clusterSets?.(ids);
  const names = objects.map((one) => {
    const cluster = printer.clusterOf(one.namespace);
    return cluster ? `${one.name} on ${cluster}` : printer.shortId(idOf(one));
  });
  return `${count(ids.length, first.kind)}: ${set || someOf(names)}`;
}

export function inPlace(text: string, { context, file }: Place): string {
  if (file) return `${text} in ${file}`;
  return context ? `${text} in context ${context}` : text;
}

function printEvidence(printer: Printer, { object, evidence, ...place }: Finding): void {
  printer.field("Where", inPlace(describeRef(object), place));
  for (const [name, value] of Object.entries(forPeople(evidence))) {
    if (value !== undefined)
      printer.field("", `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  }
}

export function printWaits(
  printer: Printer,
  waits: Wait[],
  now: number,
  wordFor: (wait: Wait) => string,
): void {
  for (const wait of waits) {
    const { object, since, message, ...place } = wait;
    const age = since ? `for ${formatAge(now - Date.parse(since))}` : "since an unknown time";
    printer.heading(["dim", "WAITING"], wordFor(wait), `${inPlace(describeRef(object), place)}, ${age}`);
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
