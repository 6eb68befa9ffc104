import stableStringify from "json-stable-stringify";
import type { JsonMap } from "#encoding/json.ts";
import type { KubeClient } from "#kube/client.ts";
import { hasStatus } from "#kube/errors.ts";
import { describeRef, type KubeObject, type ObjectRef, refOf } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { refusalOf } from "./executor.ts";
import { type Change, fieldsOf } from "./journal/change.ts";
import type { Entry } from "./journal/format.ts";
import { patch, type Write } from "./plan.ts";
import { Writer } from "./writer.ts";

const MAX_TRIES = 5;

export type Reversal = {
  object: ObjectRef;
  code: string | null;
  action: string;
  outcome: "planned" | "reverted" | "unchanged" | "skipped" | "failed";
  reason?: string;
};

/** Where each object of a repair stands, by the fields that the repair wrote. */
type Standing = { change: Change; current: KubeObject | undefined; isOld: boolean; isNew: boolean };

/** What reverting an entry would do now, and the writes that it would take. */
export async function previewUndo(client: KubeClient, entry: Entry): Promise<[Reversal, Write[]]> {
  const standings = await standingsOf(client, entry);
  const reversal = obstacleIn(entry, standings) ?? reversalOf(entry, "planned");
  return [reversal, reversal.outcome === "planned" ? writesToward("before", standings) : []];
}

/** Whether undo would revert anything now. */
export async function canUndo(client: KubeClient, entries: Entry[]): Promise<boolean> {
  for (const entry of entries) if ((await previewUndo(client, entry))[0].outcome === "planned") return true;
  return false;
}

/** `--dry-run=server`: has the server validate the writes of a preview. */
export async function validateUndo(
  client: KubeClient,
  [reversal, writes]: [Reversal, Write[]],
): Promise<Reversal> {
  try {
    for (const write of writes) await new Writer(client, true).send(write);
    return reversal;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...reversal, outcome: "failed", reason: refusalOf(error) };
  }
}

/** Reverts all of an entry's objects, or leaves them all as the repair wrote them. */
export async function undoEntry(writer: Writer, entry: Entry): Promise<Reversal> {
  const reverted = new Set<string>();
  let failure = reversalOf(entry, "failed", "it kept changing while we wrote");
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    try {
      return await tryUndo(writer, entry, reverted);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (!hasStatus(error, 404, 409)) failure = reversalOf(entry, "failed", refusalOf(error));
    }
  }
  return redo(writer, entry, reverted, failure);
}

/** `reverted` collects the kinds that this and earlier tries have sent a write to. */
async function tryUndo(writer: Writer, entry: Entry, reverted: Set<string>): Promise<Reversal> {
  const standings = await standingsOf(writer.client, entry);
  const obstacle = obstacleIn(entry, standings);
  if (obstacle?.outcome === "skipped") return redo(writer, entry, reverted, obstacle);
  if (obstacle && reverted.size === 0) return obstacle;
  for (const write of writesToward("before", standings)) {
    reverted.add(write.resource.plural);
    await writer.send(write);
  }
  return reversalOf(entry, "reverted");
}

/** Writes the repair again on the objects that we had already reverted. */
async function redo(
  writer: Writer,
  entry: Entry,
  reverted: Set<string>,
  reversal: Reversal,
): Promise<Reversal> {
  if (reverted.size === 0) return reversal;
  try {
    const standings = await standingsOf(writer.client, entry);
    const ours = standings.filter(({ change }) => reverted.has(change.resource.plural));
    for (const write of writesToward("after", ours)) await writer.send(write);
    return reversal;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return reversalOf(
      entry,
      "failed",
      `${reversal.reason}; it may be half reverted, so run undo or heal again`,
    );
  }
}

function obstacleIn(entry: Entry, standings: Standing[]): Reversal | undefined {
  if (standings.length === 0) return reversalOf(entry, "unchanged", `a ${entry.action} cannot be taken back`);
  const moved = standings.find(({ isOld, isNew }) => !isOld && !isNew);
  if (moved) {
    const name = describeRef(refOf(moved.change.resource.kind, moved.change));
    return reversalOf(entry, "skipped", `${name} has changed since`);
  }
  return standings.every(({ isOld }) => isOld)
    ? reversalOf(entry, "unchanged", "already as it was")
    : undefined;
}

function standingsOf(client: KubeClient, { changes }: Entry): Promise<Standing[]> {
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
  if (isPatch && current.metadata.uid !== change.uid) return false;
  // Of a whole object only the contents count: controllers add labels and owners as they adopt it.
  const fields = isPatch ? state : { ...state, metadata: {} };
  return stableStringify(fieldsOf(current, fields)) === stableStringify(fields);
}

/** Backwards for the old state, forwards for the new one. */
function writesToward(side: "before" | "after", standings: Standing[]): Write[] {
  const due = standings.filter(({ isOld, isNew }) => (side === "before" ? isNew && !isOld : isOld && !isNew));
  return (side === "before" ? due.reverse() : due).map(({ change, current }): Write => {
    const { resource, [side]: state } = change;
    if (!current) return { verb: "create", resource, object: state as KubeObject };
    return state ? patch(resource, current, state) : { verb: "delete", resource, object: current };
  });
}

function reversalOf(
  { object, code, action }: Entry,
  outcome: Reversal["outcome"],
  reason?: string,
): Reversal {
  return { object, code, action, outcome, reason };
}
