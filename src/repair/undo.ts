import stableStringify from "json-stable-stringify";
import { isMap, type JsonMap } from "#encoding/json.ts";
import type { KubeClient } from "#kube/client.ts";
import { hasStatus } from "#kube/errors.ts";
import { FIELD_MANAGER, lastWrite, latest } from "#kube/metadata.ts";
import { describeRef, type KubeObject, type ObjectRef, refOf } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { refusalOf } from "./executor.ts";
import { type Change, fieldsOf } from "./journal/change.ts";
import type { Entry } from "./journal/format.ts";
import { patch, type Write } from "./write.ts";
import { Writer } from "./writer.ts";

const MAX_TRIES = 5;

export type RevertResult = {
  object: ObjectRef;
  code: string | null;
  action: string;
  outcome: "planned" | "reverted" | "unchanged" | "skipped" | "failed";
  reason?: string;
};

/**
 * A run can repair one object several times. If it was broken anew in between, its earlier state is not the one that
 * the earlier repair left, and to undo the latest repair is all that there is to do.
 */
export function withoutSuperseded(latestFirst: Entry[]): { due: Entry[]; superseded: RevertResult[] } {
  const later = new Map<string, Change>();
  const idOf = (change: Change): string => describeRef(refOf(change.resource.kind, change));
  const result: ReturnType<typeof withoutSuperseded> = { due: [], superseded: [] };
  const ended = new Set<string>();
  for (const entry of latestFirst) {
    const changes = entry.changes.some(({ irreversible }) => irreversible) ? [] : entry.changes;
    const isSuperseded = changes.some((change) => {
      const next = later.get(idOf(change));
      return ended.has(idOf(change)) || (next && !leadsTo(change, next));
    });
    for (const change of changes.filter(({ isPrecondition }) => !isPrecondition))
      if (isSuperseded) ended.add(idOf(change));
      else later.set(idOf(change), change);
    if (isSuperseded)
      result.superseded.push(revertResult(entry, "unchanged", "a later repair of this run has replaced it"));
    else result.due.push(entry);
  }
  return result;
}

/**
 * Whether the later change found the object as the earlier one had left it, in the fields that both set. If the
 * earlier write never landed, that is as the earlier change had found it.
 */
function leadsTo(earlier: Change, { before }: Change): boolean {
  const agree = (a: unknown, b: unknown): boolean =>
    isMap(a) && isMap(b)
      ? Object.keys(a).every((key) => !Object.hasOwn(b, key) || agree(a[key], b[key]))
      : Bun.deepEquals(a, b);
  return agree(earlier.after, before) || agree(earlier.before, before);
}

/** Says where each object of a repair stands, by the fields that the repair wrote. */
type ChangeState = { change: Change; current: KubeObject | undefined; isOld: boolean; isNew: boolean };

/** Says what reverting an entry would do now, and the writes that it would take. */
export async function previewUndo(client: KubeClient, entry: Entry): Promise<[RevertResult, Write[]]> {
  const states = await statesOf(client, entry);
  const result = obstacleIn(entry, states) ?? revertResult(entry, "planned");
  return [result, result.outcome === "planned" ? writesToward("before", states) : []];
}

/** `--dry-run=server`: has the server validate the writes of a preview. */
export async function validateUndo(
  client: KubeClient,
  [result, writes]: [RevertResult, Write[]],
): Promise<RevertResult> {
  try {
    for (const write of writes) await new Writer(client, true).send(write);
    return result;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...result, outcome: "failed", reason: refusalOf(error) };
  }
}

/** Reverts all of an entry's objects, or leaves them all as the repair wrote them. */
export async function undoEntry(writer: Writer, entry: Entry): Promise<RevertResult> {
  const reverted = new Set<string>();
  let failure = revertResult(entry, "failed", "it kept changing during the write");
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    try {
      return await tryUndo(writer, entry, reverted);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (!hasStatus(error, 404, 409)) failure = revertResult(entry, "failed", refusalOf(error));
    }
  }
  return redo(writer, entry, reverted, failure);
}

/** `reverted` collects the kinds that this and earlier tries have sent a write to. */
async function tryUndo(writer: Writer, entry: Entry, reverted: Set<string>): Promise<RevertResult> {
  const states = await statesOf(writer.client, entry);
  const obstacle = obstacleIn(entry, states);
  if (obstacle?.outcome === "skipped") return redo(writer, entry, reverted, obstacle);
  if (obstacle && reverted.size === 0) return obstacle;
  for (const write of writesToward("before", states)) {
    reverted.add(write.resource.plural);
    await writer.send(write);
  }
  return revertResult(entry, "reverted");
}

/** Writes the repair again on the objects that we had already reverted. */
async function redo(
  writer: Writer,
  entry: Entry,
  reverted: Set<string>,
  result: RevertResult,
): Promise<RevertResult> {
  if (reverted.size === 0) return result;
  try {
    const states = await statesOf(writer.client, entry);
    const ours = states.filter(({ change }) => reverted.has(change.resource.plural));
    for (const write of writesToward("after", ours)) await writer.send(write);
    return result;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return revertResult(
      entry,
      "failed",
      `${result.reason}; it may be half reverted, so run undo or heal again`,
    );
  }
}

function obstacleIn(entry: Entry, states: ChangeState[]): RevertResult | undefined {
  if (states.length === 0) return revertResult(entry, "unchanged", `a ${entry.action} cannot be taken back`);
  const moved = states.find(({ isOld, isNew }) => !isOld && !isNew) ?? movedByManagedFields(states);
  if (moved) {
    const name = describeRef(refOf(moved.change.resource.kind, moved.change));
    return revertResult(entry, "skipped", `${name} has changed since`);
  }
  return states.every(({ isOld }) => isOld)
    ? revertResult(entry, "unchanged", "already as it was")
    : undefined;
}

/**
 * Before version 3 the journal held neither a created object's UID nor what a repair rested on, and a killed heal
 * may still lack that UID. The managed fields then tell who made an object, and who has written it since we did.
 */
function movedByManagedFields(states: ChangeState[]): ChangeState | undefined {
  const writtenAt = ({ current }: ChangeState, isOurs: boolean): string | undefined =>
    current && lastWrite(current.metadata, (manager) => (manager === FIELD_MANAGER) === isOurs)?.time;
  const patched = states.filter(({ change }) => change.before && change.after);
  if (patched.length > 0 && !patched.some((state) => writtenAt(state, true))) return undefined;
  const repairedAt = latest(...states.map((state) => writtenAt(state, true)));
  const hasPreconditions = patched.some(({ change }) => change.isPrecondition);
  return states.find((state) => {
    const { change, current } = state;
    if (!change.before) return current && !change.uid && !writtenAt(state, true);
    return (
      !hasPreconditions &&
      current?.metadata.generation &&
      (writtenAt(state, false) ?? "") > (repairedAt ?? "")
    );
  });
}

function statesOf(client: KubeClient, { changes }: Entry): Promise<ChangeState[]> {
  const reversible = changes.some((change) => change.irreversible) ? [] : changes;
  const withFields = reversible.filter(({ after }) => after === null || Object.keys(after).length > 0);
  return Promise.all(
    withFields.map(async (change) => {
      const current = await client.get(change.resource, change);
      return {
        change,
        current,
        isOld: holds(change, current, change.before),
        isNew: holds(change, current, change.after),
      };
    }),
  );
}

function holds(change: Change, current: KubeObject | undefined, state: JsonMap | null): boolean {
  if (!current || !state) return !current && !state;
  const isPatch = change.before !== null && change.after !== null;
  // A deleted object that is back has another UID, and is as it was all the same.
  if (change.after && change.uid && current.metadata.uid !== change.uid) return false;
  // Of a whole object only the contents count: controllers add labels and owners as they adopt it.
  const fields = isPatch ? state : { ...state, metadata: {} };
  return stableStringify(fieldsOf(current, fields)) === stableStringify(fields);
}

/** Backwards for the old state, forwards for the new one. */
function writesToward(side: "before" | "after", states: ChangeState[]): Write[] {
  const due = states.filter(({ isOld, isNew }) => (side === "before" ? isNew && !isOld : isOld && !isNew));
  return (side === "before" ? due.reverse() : due).map(({ change, current }): Write => {
    const { resource, [side]: state } = change;
    if (!current) return { verb: "create", resource, object: state as KubeObject };
    return state ? patch(resource, current, state) : { verb: "delete", resource, object: current };
  });
}

function revertResult(
  { object, code, action }: Entry,
  outcome: RevertResult["outcome"],
  reason?: string,
): RevertResult {
  return { object, code, action, outcome, reason };
}
