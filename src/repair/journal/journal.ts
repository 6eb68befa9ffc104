import { randomBytes } from "node:crypto";
import { access, constants, type FileHandle, mkdir, open } from "node:fs/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { ClusterIdentity } from "#kube/identity.ts";
import type { Clock } from "#support/clock.ts";
import { messageOf, UserError } from "#support/errors.ts";
import type { JournalFolder } from "./folder.ts";
import { type Entry, JOURNAL_VERSION, type Line } from "./format.ts";

/** A watch starts a new run at this size, so that the oldest part of its journal can be dropped. */
const ROTATE_AT_BYTES: number = 4 * 1024 * 1024;

export type EntryId = { run: string; entry: number };

export class JournalError extends UserError {}

type OpenRun = { run: string; file: FileHandle; bytes: number; entries: number };

/** Writes the journal of one heal. It makes no file until there is something to record. */
export class Journal {
  private current: OpenRun | undefined;
  /** The latest run that it opened. */
  run: string | undefined;
  private readonly inTurn: LimitFunction = pLimit(1);

  constructor(
    private readonly folder: JournalFolder,
    private readonly cluster: ClusterIdentity,
    private readonly options: { clock: Clock; rotates?: boolean },
  ) {}

  /** Resolves once the entry is on disk. Nothing may be written to the cluster before. */
  async record(entry: Omit<Entry, "entry">): Promise<EntryId> {
    const { id, flushed } = await this.closingOnError(async () => {
      if (this.current && (await this.isSpent(this.current))) await this.closeRun();
      const current = this.current ?? (await this.openRun());
      await append(current, { entry: ++current.entries, ...entry });
      // Awaited out of turn, so that repairs which run side by side share their trips to the disk.
      return { id: { run: current.run, entry: current.entries }, flushed: current.file.datasync() };
    });
    await flushed.catch((error) => Promise.reject(this.failure(error)));
    return id;
  }

  /** Notes that the server refused the entry's first write, so there is nothing to undo. */
  abandon({ run, entry }: EntryId): Promise<void> {
    return this.closingOnError(async () => {
      if (this.current?.run === run) await append(this.current, { abandoned: entry });
    });
  }

  /** For failing at the start, and not at the first repair. */
  requireFolder(): Promise<void> {
    return this.closingOnError(() => this.makeFolder());
  }

  close(): Promise<void> {
    return this.inTurn(() => this.closeRun());
  }

  /** A file that was deleted under us would take entries, and keep none. */
  private async isSpent({ file, bytes }: OpenRun): Promise<boolean> {
    return Boolean(this.options.rotates) && (bytes >= ROTATE_AT_BYTES || (await file.stat()).nlink === 0);
  }

  private async openRun(): Promise<OpenRun> {
    const startedAt = new Date(this.options.clock.now()).toISOString();
    const run = `${startedAt.replace(/[-:]|\..*/g, "").replace("T", "-")}-${randomBytes(2).toString("hex")}`;
    await this.makeFolder();
    this.folder.prune();
    this.current = { run, file: await open(this.folder.fileOf(run), "ax", 0o600), bytes: 0, entries: 0 };
    this.run = run;
    await append(this.current, { journal: JOURNAL_VERSION, run, startedAt, ...this.cluster });
    return this.current;
  }

  private async makeFolder(): Promise<void> {
    await mkdir(this.folder.path, { recursive: true, mode: 0o700 });
    await access(this.folder.path, constants.W_OK);
  }

  private async closeRun(): Promise<void> {
    const { current } = this;
    this.current = undefined;
    await current?.file.close();
  }

  private closingOnError<T>(work: () => Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      try {
        return await work();
      } catch (error) {
        // Its last line may be torn, and only a last line is allowed to be.
        await this.closeRun().catch(() => {});
        throw this.failure(error);
      }
    });
  }

  private failure(error: unknown): JournalError {
    return new JournalError(
      `cannot write the journal in ${this.folder.path}, so no repair is started: ${messageOf(error)}`,
    );
  }
}

async function append(run: OpenRun, line: Line): Promise<void> {
  const text = `${JSON.stringify(line)}\n`;
  await run.file.appendFile(text);
  run.bytes += text.length;
}
