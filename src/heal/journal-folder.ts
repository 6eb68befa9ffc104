// The journal's format: one file of JSON lines for each run. Released versions must stay readable.
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Host } from "../host.ts";
import type { ObjectRef } from "../kube/objects.ts";
import { messageOf, UserError } from "../support/errors.ts";
import type { Change } from "./change.ts";

export const JOURNAL_VERSION = 1;
/** Beyond either limit, starting a run drops the oldest ones. */
export const MAX_FOLDER_BYTES: number = 64 * 1024 * 1024;
export const MAX_RUNS = 1000;

export type Header = { journal: number; run: string; startedAt: string; server: string; context?: string };
export type Entry = {
  entry: number;
  object: ObjectRef;
  code: string | null;
  action: string;
  changes: Change[];
};
export type Line = Header | Entry | { abandoned: number };
export type Run = Header & { entries: Entry[] };

const FILE_NAME = /^(\d{8}-\d{6}-[\da-f]{4})\.jsonl$/;

export class JournalFolder {
  constructor(readonly path: string) {}

  static of({ env, home }: Host): JournalFolder {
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
    const [header, ...lines] = this.linesOf(name) as [Header?, ...Line[]];
    if (!header) return undefined;
    if (header.journal !== JOURNAL_VERSION) {
      throw new UserError(
        `${this.fileOf(name)} has journal version ${header.journal}; upgrade fleetdoctor to read it`,
      );
    }
    const abandoned = new Set(lines.flatMap((line) => ("abandoned" in line ? line.abandoned : [])));
    const entries = lines.filter((line): line is Entry => "entry" in line && !abandoned.has(line.entry));
    return entries.length > 0 ? { ...header, entries } : undefined;
  }

  /** This server's runs, newest first. A file that cannot be read goes to `onDamage`. */
  runsOf(server: string, onDamage: (error: UserError, name: string) => void): Run[] {
    const runs = this.names().flatMap((name) => {
      try {
        return this.read(name) ?? [];
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        onDamage(error, name);
        return [];
      }
    });
    return runs.filter((run) => run.server === server).sort((a, b) => (a.startedAt < b.startedAt ? 1 : -1));
  }

  /** The newest run always stays, whatever its size. */
  prune(): void {
    let bytes = 0;
    for (const [age, name] of this.names().reverse().entries()) {
      bytes += statSync(this.fileOf(name), { throwIfNoEntry: false })?.size ?? 0;
      if (age > 0 && (bytes > MAX_FOLDER_BYTES || age >= MAX_RUNS - 1))
        rmSync(this.fileOf(name), { force: true });
    }
  }

  private linesOf(name: string): Line[] {
    try {
      // What follows the last line break was torn by a crash, so its write was never sent.
      const lines = readFileSync(this.fileOf(name), "utf8").split("\n").slice(0, -1);
      return lines.filter((line) => line.trim() !== "").map((line) => Object(JSON.parse(line)));
    } catch (error) {
      const cause = error instanceof SyntaxError ? "a line is not JSON" : messageOf(error);
      throw new UserError(`cannot read the journal ${this.fileOf(name)}: ${cause}`);
    }
  }
}
