import pLimit, { type LimitFunction } from "p-limit";
import { CONCURRENCY } from "#kube/client.ts";
import { hasStatus, isTransient, NetworkError } from "#kube/errors.ts";
import { describeRef, idOf, type Metadata } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { allFinished } from "#support/promises.ts";
import { changeOf, unchanged } from "./journal/change.ts";
import type { Journal } from "./journal/journal.ts";
import type { Plan, Repair } from "./plan.ts";
import type { Write } from "./write.ts";
import type { Writer } from "./writer.ts";

/**
 * `conflict`: something changed since it was read. `uncertain`: no answer, so it may have been written.
 * Both call for a new decision from fresh objects. `unsent`: not started, and still to do.
 */
export type WriteResult = {
  state: "written" | "conflict" | "uncertain" | "failed" | "unsent";
  reason?: string;
  /** A conflict has this if someone else has changed the object's spec, or replaced it. */
  isSuperseded?: boolean;
};

export type ExecutorOptions = {
  writer: Writer;
  /** This is absent only where the writer stores nothing. */
  journal?: Journal;
  /** Once aborted, the repairs in hand are finished and no other is started. */
  signal?: AbortSignal;
  /** Awaited before each repair, to limit their rate. */
  pace?(): Promise<void>;
  onResult?(repair: Repair, result: WriteResult): void;
};

const MAX_RESENDS = 5;

/** Our own writes have produced these versions. Later writes of the same plan build on them. */
type Versions = Map<string, Metadata>;

class Superseded extends UserError {}

/** Journals repairs, then writes them. */
export class Executor {
  private readonly limit: LimitFunction = pLimit(CONCURRENCY);

  constructor(private readonly options: ExecutorOptions) {}

  async apply(plan: Plan, repairs: Repair[]): Promise<Map<Repair, WriteResult>> {
    if (plan.server !== this.options.writer.client.transport.connection.server)
      throw new Error("refusing to write a plan that was made for another cluster");
    const results = new Map<Repair, WriteResult>(repairs.map((repair) => [repair, { state: "unsent" }]));
    const versions: Versions = new Map();
    for (const isLast of [false, true]) {
      const stage = repairs.filter((repair) => Boolean(repair.action.runsLast) === isLast);
      const running = stage.map((repair) =>
        this.limit(async () => results.set(repair, await this.run(repair, plan, versions))),
      );
      await allFinished(running);
      if (stage.some((repair) => results.get(repair)?.state !== "written")) break;
    }
    await this.close(plan, results, versions);
    return results;
  }

  /** Sends the plan's closing writes. For a repair that has no write of its own, their result is its result. */
  private async close(plan: Plan, results: Map<Repair, WriteResult>, versions: Versions): Promise<void> {
    const all = [...results.values()];
    const written = [...results.keys()].filter((repair) => results.get(repair)?.state === "written");
    if (!plan.closing || written.length === 0) return;
    // The controller must not be woken while only some writes of a repair have landed.
    const isHalfWritten = all.some(({ state }) => state === "conflict" || state === "uncertain");
    const closed: WriteResult = isHalfWritten ? { state: "unsent" } : await this.sendClosing(plan, versions);
    const failure: WriteResult = {
      state: "failed",
      reason: `it was written, but ${describeRef(plan.about)} could not be annotated: ${closed.reason}`,
    };
    for (const repair of closed.state === "written" ? [] : written) {
      if (repair.writes().length === 0) results.set(repair, closed);
      // A change of its spec wakes the controller just as well.
      else if (closed.state !== "unsent" && !closed.isSuperseded) results.set(repair, failure);
    }
  }

  /** A nudge that arrives twice does no harm, so one without an answer is sent again. */
  private async sendClosing(
    plan: Plan,
    versions: Versions,
    resends: number = MAX_RESENDS,
  ): Promise<WriteResult> {
    const result = await this.limit(() => this.sendAll(plan.closing?.() ?? [], versions, true));
    return result.state === "uncertain" && resends > 0
      ? this.sendClosing(plan, versions, resends - 1)
      : result;
  }

  private async run(repair: Repair, plan: Plan, versions: Versions): Promise<WriteResult> {
    const { journal, signal, pace, onResult } = this.options;
    await pace?.();
    if (signal?.aborted) return { state: "unsent", reason: "interrupted" };
    const writes = repair.writes();
    const { object, code, action } = repair;
    const changes = [
      ...writes.map((write) => changeOf(write, action.isReversible)),
      ...((action.isReversible && repair.undoneIf?.()) || []).map(unchanged),
    ];
    const entry = await journal?.record({
      object,
      code,
      action: action.name,
      releases: plan.releases,
      changes,
    });
    const [first, ...rest] = writes;
    let result = await this.sendAll(first ? [first] : [], versions, false);
    if (result.state === "written") result = await this.sendAll(rest, versions, true);
    else if (entry && result.state !== "uncertain") await journal?.amend(entry, { abandoned: entry.entry });
    for (const [change, write] of writes.entries()) {
      const uid = write.verb === "create" && versions.get(versionIdOf(write))?.uid;
      // The repair must go on. Without the UID, `undo` looks at who made the object.
      if (entry && uid) await journal?.amend(entry, { created: entry.entry, change, uid }).catch(() => {});
    }
    onResult?.(repair, result);
    return result;
  }

  private async sendAll(writes: Write[], versions: Versions, isFollowUp: boolean): Promise<WriteResult> {
    try {
      for (const write of writes) {
        const id = versionIdOf(write);
        const current = withMetadata(write, versions.get(id));
        const written = await (isFollowUp || versions.has(id)
          ? this.followUp(current)
          : this.options.writer.send(current));
        if (write.verb !== "delete") versions.set(id, written.metadata);
      }
      return { state: "written" };
    } catch (error) {
      return resultOf(error);
    }
  }

  /**
   * After a repair's first write the rest must follow, but a controller that reacts moves `resourceVersion`.
   * While `generation` stands the spec is the one we decided on, so the decision holds and is sent again.
   */
  private async followUp(write: Write, resends: number = MAX_RESENDS): Promise<{ metadata: Metadata }> {
    const { writer } = this.options;
    try {
      return await writer.send(write);
    } catch (error) {
      const { uid, generation } = write.object.metadata;
      if (!hasStatus(error, 409) || generation === undefined || resends === 0) throw error;
      const fresh = await writer.client.get(write.resource, write.object.metadata, true);
      if (fresh?.metadata.generation !== generation || fresh.metadata.uid !== uid) throw new Superseded();
      return this.followUp(withMetadata(write, fresh.metadata), resends - 1);
    }
  }
}

function versionIdOf({ resource, object }: Write): string {
  return `${resource.plural} ${idOf(object.metadata)}`;
}

function withMetadata(write: Write, metadata: Metadata | undefined): Write {
  return metadata && write.verb !== "create" ? { ...write, object: { ...write.object, metadata } } : write;
}

function resultOf(error: unknown): WriteResult {
  if (!(error instanceof UserError)) throw error;
  const isSuperseded = error instanceof Superseded;
  if (isSuperseded || hasStatus(error, 404, 409))
    return { state: "conflict", reason: "it kept changing during the write", isSuperseded };
  return {
    state: error instanceof NetworkError || isTransient(error) ? "uncertain" : "failed",
    reason: refusalOf(error),
  };
}

/** A validation error or an admission webhook may quote the values that it was sent. */
export function refusalOf(error: UserError): string {
  if (hasStatus(error, 401) || error instanceof NetworkError) return error.message;
  const [policy] = /admission webhook "[^"]*"|ValidatingAdmissionPolicy '[^']*'/.exec(error.message) ?? [];
  const cause =
    /(failed calling webhook "[^"]*"|cannot \w+ resource "[^"]*"|exceeded quota|field is immutable|is being terminated)/;
  const status = "status" in error ? ` with ${error.status}` : "";
  return [
    `${policy ? "an admission policy" : "the server"} refused the write${status}`,
    policy ?? cause.exec(error.message)?.[1],
  ]
    .filter(Boolean)
    .join(": ");
}
