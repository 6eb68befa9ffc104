// Dumps that share no object are the parts of one state. Those that share some are a series, or overlap.

import type { KubeObject } from "#kube/objects.ts";
import { EVENT, idOf, typeOf } from "#kube/objects.ts";

export type State = {
  /** Each in its newest version, and without those that a newer dump shows to be gone. */
  objects: KubeObject[];
  /** The earlier versions and the deleted objects, oldest first. They only give history. */
  replaced: KubeObject[];
  /** Other ways to read the same dumps. `isEarlier` is the one in which nothing was deleted. */
  alternatives: { objects: KubeObject[]; isEarlier: boolean }[];
};

type Entry = { key: string; object: KubeObject; dump: number };

export function newestState(dumps: KubeObject[][]): State {
  const newest = new Map<string, Entry>();
  const replaced: KubeObject[] = [];
  /** By whether the dump that lacks them is newer, or was only given later or earlier. */
  const lacking = { gone: new Set<string>(), inLater: new Set<string>(), inEarlier: new Set<string>() };
  for (const [dump, objects] of dumps.entries()) {
    const entries = objects.map((object) => ({
      key: `${typeOf(object)} ${idOf(object.metadata)}`,
      object,
      dump,
    }));
    noteLacking(entries, newest, lacking);
    for (const entry of entries) {
      const known = newest.get(entry.key);
      const isOlder = known && compareVersions(entry.object, known.object) < 0;
      if (known) replaced.push((isOlder ? entry : known).object);
      if (!isOlder) newest.set(entry.key, entry);
    }
  }
  const without = (...sets: Set<string>[]): KubeObject[] =>
    [...newest.values()].filter(({ key }) => !sets.some((set) => set.has(key))).map(({ object }) => object);
  const { gone, inLater, inEarlier } = lacking;
  const createdAt = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? "";
  return {
    objects: without(gone),
    replaced: [...replaced, ...Array.from(gone, (key) => (newest.get(key) as Entry).object)].sort((a, b) =>
      createdAt(a).localeCompare(createdAt(b)),
    ),
    alternatives: [
      ...(gone.size > 0 ? [{ objects: without(), isEarlier: true }] : []),
      ...[inLater, inEarlier]
        .filter(({ size }) => size > 0)
        .map((set) => ({ objects: without(gone, set), isEarlier: false })),
    ],
  };
}

function noteLacking(
  entries: Entry[],
  newest: Map<string, Entry>,
  lacking: Record<"gone" | "inLater" | "inEarlier", Set<string>>,
): void {
  const shared = entries.filter(({ key }) => newest.has(key));
  if (shared.length === 0) return;
  const knownAs = ({ key }: Entry): Entry => newest.get(key) as Entry;
  const order = shared.reduce(
    (sum, entry) => sum + Math.sign(compareVersions(entry.object, knownAs(entry).object)),
    0,
  );
  const overlapping = new Set(shared.map((entry) => knownAs(entry).dump));
  const keys = new Set(entries.map(({ key }) => key));
  const isCovered = coveredBy(shared);
  const onlyBefore = [...newest.values()].filter(
    (one) => overlapping.has(one.dump) && !keys.has(one.key) && isCovered(one),
  );
  const onlyHere = entries.filter((one) => !newest.has(one.key) && isCovered(one));
  const note = (set: Set<string>, some: Entry[]): void => {
    for (const { key } of some) set.add(key);
  };
  if (order > 0) for (const key of keys) lacking.gone.delete(key);
  if (order !== 0) note(lacking.gone, order > 0 ? onlyBefore : onlyHere);
  else {
    note(lacking.inLater, onlyBefore);
    note(lacking.inEarlier, onlyHere);
  }
}

/** Whether two dumps that share these objects would both hold another: it is of their kind, or belongs to one. */
function coveredBy(shared: Entry[]): (entry: Entry) => boolean {
  const types = new Set(shared.map(({ object }) => typeOf(object)));
  const uids = new Set(shared.flatMap(({ object }) => object.metadata.uid ?? []));
  // An Event that has expired still happened.
  return ({ object }) =>
    object.kind !== EVENT.kind &&
    (types.has(typeOf(object)) || Boolean(object.metadata.ownerReferences?.some(({ uid }) => uids.has(uid))));
}

/** Positive if the first is newer. The versions of one object can be compared as numbers. */
function compareVersions({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  const byAge = Date.parse(a.creationTimestamp ?? "") - Date.parse(b.creationTimestamp ?? "");
  return (
    byAge ||
    Number(a.resourceVersion) - Number(b.resourceVersion) ||
    (a.generation ?? 0) - (b.generation ?? 0)
  );
}
