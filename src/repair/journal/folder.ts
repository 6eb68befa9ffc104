import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Host } from "#host.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { parseRun, RUN_NAME, type Run } from "./format.ts";
import type { JournalStorage, UndoMark } from "./journal.ts";
import { newestFirst } from "./journal.ts";

/** Beyond either limit, starting a run drops the oldest ones. */
export const MAX_FOLDER_BYTES: number = 64 * 1024 * 1024;
export const MAX_RUNS = 1000;

const FILE_NAME = new RegExp(`^(${RUN_NAME})\\.jsonl$`);

export class JournalFolder implements JournalStorage {
  constructor(readonly path: string) {}

  static of({ env, home }: Pick<Host, "env" | "home">): JournalFolder {
    // The XDG specification has a relative path ignored.
    const state = isAbsolute(env.XDG_STATE_HOME ?? "") ? env.XDG_STATE_HOME : undefined;
    return new JournalFolder(join(state ?? join(home, ".local", "state"), "fleetdoctor"));
  }

  fileOf(run: string): string {
    return join(this.path, `${run}.jsonl`);
  }

  /** Oldest first, to the second. */
  names(): string[] {
    try {
      return readdirSync(this.path)
        .flatMap((file) => FILE_NAME.exec(file)?.[1] ?? [])
        .sort();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
      throw new UserError(`cannot read the journals in ${this.path}: ${messageOf(error)}`);
    }
  }

  /** Undefined for a run that died before it recorded anything. */
  read(name: string): Run | undefined {
    try {
      const run = parseRun(readFileSync(this.fileOf(name), "utf8"));
      return run && { ...run, run: name };
    } catch (error) {
      throw new UserError(`cannot read the journal ${this.fileOf(name)}: ${messageOf(error)}`);
    }
  }

  runs(onDamage: (error: UserError, name: string) => void): Run[] {
    const runs = this.names().flatMap((name) => {
      try {
        return this.read(name) ?? [];
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        onDamage(error, name);
        return [];
      }
    });
    return newestFirst(runs);
  }

  /** The mark is a file of its own, because a watch may still be appending to the run's. */
  markUndone(run: string, extent: UndoMark["extent"]): void {
    writeFileSync(this.markOf(run), extent, { mode: 0o600 });
  }

  undoMarkOf(run: string): UndoMark | undefined {
    const at = statSync(this.markOf(run), { throwIfNoEntry: false })?.mtime.toISOString();
    return at
      ? { at, extent: readFileSync(this.markOf(run), "utf8") === "wholly" ? "wholly" : "partly" }
      : undefined;
  }

  /** The newest run always stays, whatever its size. */
  prune(): void {
    let bytes = 0;
    for (const [age, name] of this.names().reverse().entries()) {
      bytes += statSync(this.fileOf(name), { throwIfNoEntry: false })?.size ?? 0;
      if (age > 0 && (bytes > MAX_FOLDER_BYTES || age >= MAX_RUNS - 1))
        for (const file of [this.fileOf(name), this.markOf(name)]) rmSync(file, { force: true });
    }
  }

  private markOf(run: string): string {
    return join(this.path, `${run}.undone`);
  }
}
