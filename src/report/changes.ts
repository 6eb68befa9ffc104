// `diff` prints a timeline. Changes that read alike share one row.

import type { Change } from "#analysis/changes.ts";
import { groupsOf } from "#support/collections.ts";
import { formatAge, formatTime, MINUTE } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";
import { MarkdownPrinter } from "./markdown.ts";
import type { Colour } from "./printer.ts";
import type { TableStyle } from "./table.ts";

export type ShownChange = Change & { isAccepted: boolean };

/** A rollout's writes, or an outage's last check-ins, are one event within this time. */
const ONE_EVENT_MS: number = 30 * MINUTE;
const COLOURS: Record<string, Colour> = { "fault-appeared": "red", "fault-resolved": "green" };

const timeOf = ({ at }: Change): number => (at ? Date.parse(at) : Infinity);

/** Changes without a time come last. Otherwise their order stays. */
export function inOrderOfTime<T extends Change>(changes: T[]): T[] {
  return changes.toSorted((a, b) => timeOf(a) - timeOf(b) || 0);
}

export function changeFields({
  type,
  object,
  cluster,
  at,
  message,
  details,
  isAccepted,
}: ShownChange): object {
  return { type, object, cluster, at: at ?? null, message, ...details, accepted: isAccepted };
}

/** `changes` come in order of time. */
export function printChanges({ printer, isWide }: TableStyle, changes: ShownChange[], now: number): void {
  const alike = groupsOf(changes, ({ type, message, object, cluster, isAccepted }) => [
    type,
    message,
    object.kind,
    cluster && object.name,
    isAccepted,
  ]);
  const events = alike.flatMap(inEvents).sort(([a], [b]) => timeOf(a) - timeOf(b) || 0);
  const rows = events.map((event) => {
    const [{ at, message, isAccepted, type }] = event;
    const age = at && `${formatAge(now - Date.parse(at))} ago`;
    const subject = subjectOf({ printer, isWide }, event);
    return { at, age, type, subject, text: `${message}${isAccepted ? " (accepted)" : ""}` };
  });
  if (printer instanceof MarkdownPrinter) {
    const cells = rows.map(({ at, age, type, subject, text }) => [
      at ? `${formatTime(Date.parse(at))} (${age})` : "unknown",
      type,
      subject,
      text,
    ]);
    if (cells.length > 0) printer.table(["WHEN", "CHANGE", "WHERE", "WHAT"], cells);
    return;
  }
  for (const { age = "undated", type, subject, text } of rows) {
    printer.line(["dim", age.padEnd(12)], [COLOURS[type] ?? "bold", type], `  ${subject}`);
    printer.field("", text);
  }
  if (rows.length > 0) printer.line();
}

function subjectOf({ printer, isWide }: TableStyle, event: [Change, ...Change[]]): string {
  const [{ object, cluster }] = event;
  if (event.length === 1) return cluster ? `Bundle ${object.name} on ${cluster}` : printer.name(object);
  const names = event.map((change) => change.cluster ?? change.object.name);
  const set =
    !isWide && names.length > 3 && (cluster || object.kind === "Cluster") && printer.clusterSets?.(names);
  const listed = set || someOf(names, isWide ? Infinity : 5);
  return cluster
    ? `Bundle ${object.name} on ${count(names.length, "cluster")}: ${listed}`
    : `${count(names.length, object.kind)}: ${listed}`;
}

function inEvents<T extends Change>(changes: T[]): [T, ...T[]][] {
  const events: [T, ...T[]][] = [];
  for (const change of changes) {
    const event = events.at(-1);
    if (event && !(timeOf(change) - timeOf(event[0]) > ONE_EVENT_MS)) event.push(change);
    else events.push([change]);
  }
  return events;
}
