// What differs between two diagnoses of one system. Something that only one of them covers is no change.

import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { SECOND } from "#support/duration.ts";
import { someOf } from "#support/words.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { isSameObject, type Tracked } from "./tracked.ts";

export type Change = {
  /** Such as `fault-appeared` or `cluster-joined`. */
  type: string;
  object: ObjectRef;
  /** The downstream cluster that it is on. */
  cluster?: string;
  /** When it happened, as far as the objects tell. */
  at?: string;
  /** Changes with the same type and message fold into one row. */
  message: string;
  /** The code and cause by which `--accept` can name it. */
  causes?: (string | undefined)[];
  /** For scripts. */
  details?: Record<string, unknown>;
};

export type Draft = Omit<Change, "object">;
export type Side<Facts = unknown> = Diagnosis & { facts: Facts };
export type Pair<Facts = unknown> = Record<"before" | "after", Side<Facts>>;
export type Uncompared = ObjectRef & { reason: string };
export type Comparison = { changes: Change[]; uncompared: Uncompared[] };

export const ONE_SIDE = "only one side covers them";
const NO_SPEC = "one side does not hold their spec";

/** How `diff` compares a system's objects, apart from their faults. */
export type Differ<Facts = unknown> = {
  /** Every object that the system follows. They also tell the snapshots of two clusters apart. */
  tracked(facts: Facts): Tracked[];
  /** The changes that only this system has. They replace the plain `created`, `deleted` and `paused`. */
  describe?(pair: Pair<Facts>, from: Tracked | undefined, to: Tracked | undefined): Draft[];
  /** For an object that a controller writes from another, whose spec is compared instead. */
  isDerived?(object: ObjectRef): boolean;
  /** For an object that installs something on a downstream cluster. */
  clusterOf?(side: Side<Facts>, object: ObjectRef): string | undefined;
  /** Whether this side would hold the object if it existed. `other` holds it. */
  wouldHold(side: Side<Facts>, other: Side<Facts>): (object: ObjectRef) => boolean;
};

/** A time from before the earlier state dates something else. The API keeps whole seconds. */
export function timeIn({ before }: Pair, time: string | undefined): string | undefined {
  return time && Date.parse(time) + SECOND > before.now ? time : undefined;
}

/** For a system that reads all of a kind, or leaves a gap named after the kind's plural. */
export function holdsAllRead({ within, gaps }: Side): (object: ObjectRef) => boolean {
  const unread = new Set(gaps.map(({ what }) => what));
  const isIncomplete = within !== undefined || gaps.some(({ essential }) => essential);
  return ({ kind }: ObjectRef): boolean => !isIncomplete && !unread.has(`${kind.toLowerCase()}s`);
}

export function compareObjects(pair: Pair, differ: Differ): Comparison {
  const { before, after } = pair;
  const [hadRoomFor, hasRoomFor] = [differ.wouldHold(before, after), differ.wouldHold(after, before)];
  const byRef = ({ facts }: Side): Map<string, Tracked> =>
    new Map(differ.tracked(facts).map((one) => [describeRef(one.ref), one]));
  const [old, next] = [byRef(before), byRef(after)];
  const result: Comparison = { changes: [], uncompared: [] };
  for (const [id, { ref }] of new Map([...old, ...next])) {
    const [from, to] = [old.get(id), next.get(id)];
    if (from ? !to && !hasRoomFor(ref) : !hadRoomFor(ref)) {
      result.uncompared.push({ ...ref, reason: ONE_SIDE });
      continue;
    }
    if (lacksSpec(from, to) && !differ.isDerived?.(ref)) result.uncompared.push({ ...ref, reason: NO_SPEC });
    const cluster = differ.clusterOf?.(to ? after : before, ref);
    for (const draft of draftsOf(pair, differ, from, to))
      result.changes.push({ ...draft, object: ref, cluster });
  }
  return result;
}

const lacksSpec = (from?: Tracked, to?: Tracked): boolean => Boolean(from && to && !(from.spec && to.spec));

function draftsOf(pair: Pair, differ: Differ, from?: Tracked, to?: Tracked): Draft[] {
  const own = (differ.describe ?? describePlainly)(pair, from, to);
  return from && to ? [...ofIdentity(pair, from, to), ...own, ...ofSpec(pair, from, to)] : own;
}

export function describePlainly(pair: Pair, from?: Tracked, to?: Tracked): Draft[] {
  if (!to) return [{ type: "deleted", message: "It was deleted." }];
  return from
    ? ofPause(pair, from, to)
    : [{ type: "created", at: timeIn(pair, to.createdAt), message: "It was created." }];
}

export function ofPause(pair: Pair, from: Tracked, to: Tracked): Draft[] {
  const type = to.isPaused ? "paused" : "unpaused";
  return Boolean(from.isPaused) === Boolean(to.isPaused)
    ? []
    : [{ type, at: timeIn(pair, to.changedAt), message: `It was ${type}.`, causes: ["paused"] }];
}

function ofIdentity(pair: Pair, from: Tracked, to: Tracked): Draft[] {
  return isSameObject(from, to) === false
    ? [{ type: "recreated", at: timeIn(pair, to.createdAt), message: "It was deleted and made again." }]
    : [];
}

function ofSpec(pair: Pair, { spec: old }: Tracked, { spec: next, changedAt }: Tracked): Draft[] {
  if (!old || !next) return [];
  const fields = Object.keys({ ...old, ...next })
    .filter((path) => old[path] !== next[path])
    .sort();
  const words = fields.map((path) => {
    const sides = [old[path], next[path]];
    const isShown = sides.some((text) => text?.startsWith("="));
    return isShown ? `${path} ${sides.map((text) => text?.slice(1) ?? "(none)").join(" → ")}` : path;
  });
  const message = `Its spec changed: ${someOf(words, 10)}.`;
  return fields.length > 0
    ? [{ type: "spec", at: timeIn(pair, changedAt), message, details: { fields } }]
    : [];
}
