import { cannotTell, fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { type Functions, func, type GoFunction, variadic } from "../signature.ts";
import { ANY, deepEqual, isTrue, kindOf, Slice, type Value } from "../values.ts";
import { toInt64 } from "./math.ts";
import { withMustForms } from "./must.ts";

const list: GoFunction = variadic([], ANY, (items) => new Slice(items));
const append: GoFunction = func([ANY, ANY], (from, item) => changed(from, (items) => [...items, item]));

export const LISTS: Functions = {
  list,
  tuple: list,
  concat: variadic([], ANY, (values) => {
    const lists = values.map(listOf);
    const members = lists.flatMap((one) => one.members);
    const isUnordered = lists.some(({ state }) => state === "unordered");
    return orNil(new Slice(members, ANY, isUnordered ? "unordered" : "ordered"));
  }),
  ...withMustForms({
    append,
    push: append,
    prepend: func([ANY, ANY], (from, item) => changed(from, (items) => [item, ...items])),
    first: func([ANY], (from) => listOf(from).items[0] ?? null),
    last: func([ANY], (from) => listOf(from).items.at(-1) ?? null),
    rest: func([ANY], (from) => shortened(listOf(from), 1)),
    initial: func([ANY], (from) => shortened(listOf(from), 0, -1)),
    reverse: func([ANY], (from) => changed(from, (items) => items.toReversed())),
    compact: func([ANY], (from) => changed(from, (items) => items.filter(isTrue))),
    uniq: func([ANY], (from) => changed(from, distinct)),
    without: variadic([ANY], ANY, (from, omitted) =>
      changed(from, (items) => items.filter((item) => !has(omitted, item))),
    ),
    has: func([ANY, ANY], (item, from) => from !== null && has(listOf(from).members, item)),
    slice: variadic([ANY], ANY, (from, bounds) => sliceOf(listOf(from), bounds)),
    chunk: func(["int", ANY], (size, from) => chunk(listOf(from).items, size)),
  }),
};

function listOf(value: Value): Slice {
  if (!(value instanceof Slice)) fail(`cannot use type ${kindOf(value)} as a list`);
  spend(value.members.length / 4);
  return value;
}

function changed(value: Value, change: (items: Value[]) => Value[]): Slice {
  const from = listOf(value);
  return from.derive(change(from.members));
}

function orNil(result: Slice): Slice {
  return result.members.length > 0 ? result : new Slice([], ANY, "nil");
}

function shortened(from: Slice, start: number, end?: number): Slice {
  return from.items.length > 0 ? new Slice(from.items.slice(start, end)) : new Slice([], ANY, "nil");
}

function has(items: Value[], wanted: Value): boolean {
  return items.some((item) => deepEqual(item, wanted));
}

function distinct(items: Value[]): Value[] {
  const kept: Value[] = [];
  for (const item of items) if (!has(kept, item)) kept.push(item);
  return kept;
}

function sliceOf({ items, element }: Slice, bounds: Value[]): Value {
  if (items.length === 0) return null;
  const [start = 0, end = items.length] = bounds.slice(0, 2).map((bound) => Number(toInt64(bound)));
  if (start < 0 || end < start) fail("slice index out of bounds");
  if (end > items.length)
    cannotTell("it slices past the end of a list, which fails or not by the list's capacity");
  return new Slice(items.slice(start, end), element);
}

function chunk(items: Value[], size: number): Slice {
  if (size <= 0) cannotTell("it cuts a list into chunks of no size");
  const chunks = Array.from(
    { length: Math.ceil(items.length / size) },
    (_, index) => new Slice(items.slice(index * size, (index + 1) * size)),
  );
  return new Slice(chunks, `[]${ANY}`);
}
