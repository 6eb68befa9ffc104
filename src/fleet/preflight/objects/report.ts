import type { Difference } from "#encoding/diff.ts";
import type { Colour, Printer } from "#report/printer.ts";
import { someOf } from "#support/words.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import type { ObjectChange, ObjectPlan, Transition } from "../types.ts";

const MARKS: Record<ObjectChange["change"], string> = { create: "+", update: "~", delete: "-", keep: "=" };
const VERBS: Record<ObjectChange["change"], string> = {
  delete: "deleted",
  create: "created",
  update: "changed",
  keep: "left on the cluster, outside the release",
};

const MOST_OBJECTS = 30;

export function printObjects(
  printer: Printer,
  { objects, doubts }: ObjectPlan,
  where: string,
  isWide: boolean,
): void {
  printer.field(
    "Objects",
    where + (objects ? tallyOf(objects) : `cannot tell, because ${doubts.join("; ")}`),
  );
  if (!objects) return;
  const shown = isWide || objects[0]?.diff ? objects : objects.slice(0, MOST_OBJECTS);
  for (const object of shown) printObject(printer, object, isWide);
  if (shown.length < objects.length)
    printer.field("", `and ${objects.length - shown.length} more (-o wide shows them)`);
  if (doubts.length > 0) printer.field("Unsure", `${doubts.join("; ")}.`);
}

function tallyOf(objects: ObjectChange[]): string {
  const amounts = Object.entries(VERBS).map(([wanted, verb]) => ({
    verb,
    amount: objects.filter(({ change }) => change === wanted).length,
  }));
  const tally = amounts.flatMap(({ verb, amount }) => (amount > 0 ? `${amount} ${verb}` : []));
  return tally.join(", ") || "no object changes, though Helm runs";
}

export function describeTransition({ name, from, to }: Transition): string {
  return `${name} ${from ?? "(none)"} → ${to ?? "(none)"}`;
}

export function describeDifference({ path, from, to }: Difference): string {
  return `${path}: ${JSON.stringify(from) ?? "(none)"} → ${JSON.stringify(to) ?? "(none)"}`;
}

function printObject(printer: Printer, object: ObjectChange, isWide: boolean): void {
  const { change, isHook, paths, randomPaths, images, diff } = object;
  const listed = (names: string[]): string => someOf(names, isWide ? Infinity : 6);
  const details = [listed(paths), randomPaths.length > 0 && `${listed(randomPaths)} (random each time)`]
    .filter(Boolean)
    .join(", ");
  const indent = " ".repeat(12);
  printer.paragraph(
    `${describeResource(object)}${isHook ? " (hook)" : ""}${details && `: ${details}`}`,
    `${indent}${MARKS[change]} `,
  );
  for (const image of images) printer.paragraph(`image of ${describeTransition(image)}`, `${indent}    `);
  const colours: Record<string, Colour> = { "+": "green", "-": "red" };
  for (const line of diff?.trimEnd().split("\n") ?? [])
    printer.verbatim([colours[line[0] ?? ""] ?? "dim", line]);
}
