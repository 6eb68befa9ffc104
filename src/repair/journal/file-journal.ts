import { access, constants, type FileHandle, mkdir, open } from "node:fs/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { ClusterIdentity } from "#kube/identity.ts";
import type { Clock } from "#support/clock.ts";
import { messageOf } from "#support/errors.ts";
import type { JournalFolder } from "./folder.ts";
import type { Amendment, Entry, Line } from "./format.ts";
import { formatLine, newHeader } from "./format.ts";
import type { EntryId, Journal } from "./journal.ts";
import { JournalError } from "./journal.ts";

/** A watch starts a new run at this size, so that the oldest part of its journal can be dropped. */
const ROTATE_AT_BYTES: number = 4 * 1024 * 1024;

type OpenRun = { run: string; file: FileHandle; bytes: number; entries: number };

/** Keeps each run in a file. */
export class FileJournal implements Journal {
  private current: OpenRun | undefined;

  run: string | undefined;
  private readonly inTurn: LimitFunction = pLimit(1);

  constructor(
    private readonly folder: JournalFolder,
    private readonly cluster: ClusterIdentity,
    private readonly options: { clock: Clock; rotates?: boolean },
  ) {}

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

  amend({ run }: EntryId, amendment: Amendment): Promise<void> {
    return this.closingOnError(async () => {
      if (this.current?.run === run) await append(this.current, amendment);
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
    const header = newHeader(this.cluster, this.options.clock.now());
    const { run } = header;
    await this.makeFolder();
    this.folder.prune();
    this.current = { run, file: await open(this.folder.fileOf(run), "ax", 0o600), bytes: 0, entries: 0 };
    this.run = run;
    await append(this.current, header);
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
  const text = formatLine(line);
  await run.file.appendFile(text);
  run.bytes += text.length;
}
