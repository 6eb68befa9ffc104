import { UserError } from "#support/errors.ts";
import type { Amendment, Entry, Run } from "./format.ts";

export type EntryId = { run: string; entry: number };

export class JournalError extends UserError {}

/** Where one heal records its repairs. It stores nothing until there is something to record. */
export type Journal = {
  /** The latest run that it opened. */
  readonly run: string | undefined;
  /** Resolves once the entry is stored, and nothing may be written before. Undefined if it need not be kept. */
  record(entry: Omit<Entry, "entry">): Promise<EntryId | undefined>;
  amend(id: EntryId, amendment: Amendment): Promise<void>;
  close(): Promise<void>;
};

export type UndoMark = { at: string; extent: "wholly" | "partly" };

/** The runs that were recorded in one kind of place. */
export type JournalStorage = {
  /** Newest first. One that cannot be read goes to `onDamage`. */
  runs(onDamage: (error: UserError, run: string) => void): Run[];
  undoMarkOf(run: string): UndoMark | undefined;
  markUndone(run: string, extent: UndoMark["extent"]): void | Promise<void>;
};

export function newestFirst<T extends Run>(runs: T[]): T[] {
  return runs.toSorted((a, b) => (a.startedAt < b.startedAt ? 1 : -1));
}
