import { isMap, type JsonMap } from "./json.ts";

/** One path at which two values differ. A side that lacks it is undefined. */
export type Difference = { path: string; from: unknown; to: unknown };

export function differences(from: JsonMap, to: JsonMap): Difference[] {
  return differencesUnder("", from, to).map((one) => ({ ...one, path: one.path.replace(/^\./, "") }));
}

/** The paths at which two sets of values differ, such as `db.host` or `ports[1]`. Never the values. */
export function differingPaths(a: JsonMap, b: JsonMap): string[] {
  return differences(a, b).map(({ path }) => path);
}

export function formatPath(steps: (string | number)[]): string {
  return steps.map(stepTo).join("").replace(/^\./, "");
}

function stepTo(key: string | number): string {
  return typeof key === "string" && /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
}

function differencesUnder(path: string, a: unknown, b: unknown): Difference[] {
  // Most parts are equal, and a native comparison passes over them ten times as fast.
  if (Bun.deepEquals(a, b, true)) return [];
  if (isMap(a) && isMap(b)) {
    const own = (map: JsonMap, key: string): unknown => (Object.hasOwn(map, key) ? map[key] : undefined);
    const keys = [...new Set([...Object.keys(a), ...Object.keys(b)])].sort();
    return keys.flatMap((key) => differencesUnder(path + stepTo(key), own(a, key), own(b, key)));
  }
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.flatMap((item, index) => differencesUnder(path + stepTo(index), item, b[index]));
  }
  return a === b ? [] : [{ path, from: a, to: b }];
}
