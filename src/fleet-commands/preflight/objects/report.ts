import type { Difference } from "#encoding/diff.ts";
import type { Colour, Printer } from "#report/printer.ts";
import { count, someOf } from "#support/words.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import type { ObjectChange, ObjectPlan, Transition } from "../types.ts";

const MARKS: Record<ObjectChange["change"], string> = { create: "+", update: "~", delete: "-", keep: "=" };
const VERBS: Record<ObjectChange["change"], string> = {
  delete: "deleted",
  create: "created",
  update: "changed",
  keep: "left on the cluster, outside the release",
};

const ORDER: string[] = ["delete", "keep", "create", "update"];
const MOST_OBJECTS = 30;
const INDENT: string = " ".repeat(12);

export function printObjects(printer: Printer, plan: ObjectPlan, where: string, isWide: boolean): void {
  const { objects, doubts } = plan;
  printer.field(
    "Objects",
    where + (objects ? tallyOf(objects, plan) : `cannot tell, because ${doubts.join("; ")}`),
  );
  if (!objects) return;
  const showsAll = isWide || objects.some(({ diff }) => diff);
  const byRank = Map.groupBy(objects, (object) =>
    isVital(object) ? "vital" : object.onlyVersionChanges && !showsAll ? "version" : "other",
  );
  const [vital = [], others = [], ofVersion = []] = (["vital", "other", "version"] as const).map((rank) =>
    byRank.get(rank),
  );
  const inOrder = (some: ObjectChange[]): ObjectChange[] =>
    some.toSorted((a, b) => ORDER.indexOf(a.change) - ORDER.indexOf(b.change));
  const shown = showsAll ? others : inOrder(others).slice(0, MOST_OBJECTS);
  for (const object of inOrder([...vital, ...shown])) printObject(printer, object, isWide);
  if (shown.length < others.length)
    printer.field("", `and ${others.length - shown.length} more (-o wide shows them)`);
  if (ofVersion.length > 0)
    printer.paragraph(
      `${count(ofVersion.length, "object")}: only version labels or checksums`,
      `${INDENT}~ `,
    );
  if (doubts.length > 0) printer.field("Unsure", `${doubts.join("; ")}.`);
}

/** These are never cut. */
function isVital({ change, images }: ObjectChange): boolean {
  return change === "delete" || change === "keep" || images.length > 0;
}

function tallyOf(objects: ObjectChange[], { uncompared, isRevert }: ObjectPlan): string {
  if (isRevert)
    return "no object changes. This is what the agent last installed, so Helm does not run, and what a failed upgrade has left stays";
  const amounts = Object.entries(VERBS).map(([wanted, verb]) => ({
    verb,
    amount: objects.filter(({ change }) => change === wanted).length,
  }));
  const tally = [...amounts, { verb: "not compared", amount: uncompared ?? 0 }].flatMap(({ verb, amount }) =>
    amount > 0 ? `${amount} ${verb}` : [],
  );
  return tally.join(", ") || "no object changes, though Helm runs";
}

/** The deletions and the new images. */
export function headlinesOf({ objects }: ObjectPlan): string[] {
  return (objects ?? []).flatMap((object) => [
    ...(object.change === "delete" ? [`deletes ${describeResource(object)}`] : []),
    ...object.images.map(({ from, to }) => `image ${from ?? "(none)"} → ${to ?? "(none)"}`),
  ]);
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
  printer.paragraph(
    `${describeResource(object)}${isHook ? " (hook)" : ""}${details && `: ${details}`}`,
    `${INDENT}${MARKS[change]} `,
  );
  for (const image of images) printer.paragraph(`image of ${describeTransition(image)}`, `${INDENT}    `);
  const colours: Record<string, Colour> = { "+": "green", "-": "red" };
  for (const line of diff?.trimEnd().split("\n") ?? [])
    printer.verbatim([colours[line[0] ?? ""] ?? "dim", line]);
}
