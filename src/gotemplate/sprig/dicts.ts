import { cannotTell, fail } from "../errors.ts";
import { print } from "../go/fmt.ts";
import type { Bytes } from "../go/strings.ts";
import { descend, spend } from "../limits.ts";
import { type Functions, func, type GoFunction, MAP, variadic } from "../signature.ts";
import { ANY, Dict, isTrue, Slice, Struct, typeOf, type Value } from "../values.ts";
import { withMustForms } from "./must.ts";

/** These change their first argument in place. */
export const MUTATORS: Functions = {
  set: func([MAP, "string", ANY], (dict, key, value) => {
    if (dict.isNil) fail("assignment to entry in nil map");
    dict.entries.set(key, value);
    return dict;
  }),
  unset: func([MAP, "string"], (dict, key) => {
    dict.entries.delete(key);
    return dict;
  }),
  ...withMustForms({ merge: merging(false), mergeOverwrite: merging(true) }),
};

export const DICTS: Functions = {
  dict: variadic([], ANY, (pairs) => {
    const keys = pairs.filter((_, index) => index % 2 === 0);
    return new Dict(new Map(keys.map((key, index) => [print(key), or(pairs[2 * index + 1], "")])));
  }),
  get: func([MAP, "string"], ({ entries }, key) => or(entries.get(key), "")),
  hasKey: func([MAP, "string"], ({ entries }, key) => entries.has(key)),
  pluck: variadic(
    ["string"],
    MAP,
    (key, dicts) =>
      new Slice(dicts.map(({ entries }) => entries.get(key)).filter((value) => value !== undefined)),
  ),
  keys: variadic([], MAP, (dicts) => {
    const keys = dicts.flatMap((dict) => entriesOf(dict).map(([key]) => key));
    return new Slice(keys, "string", dicts.some(({ entries }) => entries.size > 1) ? "unordered" : "ordered");
  }),
  values: func([MAP], (dict) => {
    const values = entriesOf(dict).map(([, value]) => value);
    return new Slice(values, ANY, values.length > 1 ? "unordered" : "ordered");
  }),
  pick: variadic([MAP], "string", (dict, keys) => filtered(dict, new Set(keys), true)),
  omit: variadic([MAP], "string", (dict, keys) => filtered(dict, new Set(keys), false)),
  dig: variadic([], ANY, dig),
  ...withMustForms({ deepCopy: func([ANY], (value) => copy(value ?? fail("cannot copy nil"), 0)) }),
  ...MUTATORS,
};

/** Unlike `??`, it keeps a nil that is present. */
function or(value: Value | undefined, fallback: Value): Value {
  return value === undefined ? fallback : value;
}

function entriesOf({ entries }: Dict): [Bytes, Value][] {
  spend(entries.size);
  return [...entries];
}

function filtered(dict: Dict, keys: Set<Bytes>, keepsThem: boolean): Dict {
  return new Dict(new Map(entriesOf(dict).filter(([key]) => keys.has(key) === keepsThem)));
}

/** `dig KEY… DEFAULT DICT`. */
function dig(args: Value[]): Value {
  const keys = args.slice(0, -2);
  const [fallback = null, root = null] = args.slice(-2);
  if (keys.length === 0) fail("dig needs at least three arguments");
  if (!keys.every((key) => typeof key === "string")) fail("a key is not a string");
  let node: Value | undefined = root;
  for (const key of keys) {
    if (!(node instanceof Dict) || node.element !== ANY)
      fail(`interface conversion: ${typeOf(node)} is not ${MAP}`);
    node = node.entries.get(key);
    if (node === undefined) return fallback;
  }
  return node;
}

function copy(value: Value, depth: number): Value {
  const member = (item: Value): Value => copy(item, descend(depth));
  if (value instanceof Struct) cannotTell("it copies a struct");
  if (value instanceof Slice) return new Slice(value.members.map(member), value.element, value.state);
  if (!(value instanceof Dict)) return value;
  return new Dict(
    new Map(entriesOf(value).map(([key, item]) => [key, member(item)])),
    value.element,
    value.isNil,
  );
}

function merging(overwrites: boolean): GoFunction {
  return variadic([MAP], MAP, (first, sources) => {
    const target = first.isNil && sources.some((source) => !source.isNil) ? new Dict() : first;
    for (const source of sources) merge(target, source, overwrites, 0);
    return target;
  });
}

/** As mergo does it: maps merge at every depth, and an empty value such as `false` or 0 counts as absent. */
function merge(target: Dict, source: Dict, overwrites: boolean, depth: number): void {
  if (target.element !== ANY || source.element !== ANY) cannotTell("it merges a map of strings");
  for (const [key, value] of entriesOf(source)) {
    const own = target.entries.get(key);
    if (value instanceof Struct) cannotTell("it merges a struct");
    const areMaps = own instanceof Dict && value instanceof Dict;
    if (areMaps && !own.isNil) merge(own, value, overwrites, descend(depth));
    const isReplaced = isTrue(own) ? overwrites && !areMaps : overwrites || value !== null;
    if (isReplaced) target.entries.set(key, value);
  }
}
