/** About this much of a List is parsed at a time, so that a List of any length needs little memory. */
export const BATCH_CHARS: number = 512 * 1024;
/** An API server takes 3 MiB at most. JSON's indentation counts here, and can be most of it. */
const MAX_PIECE_MIB = 16;

/** A document, or the head of a List with some of its items. */
export type Piece = {
  document: unknown;
  /** More of this List's items follow, and so do any fields that stand after them. */
  isPartial: boolean;
};

/** Reads one document from text that arrives in chunks. */
export type DocumentReader = {
  /** Reads on from `from`. Gives where the document ended, or undefined if it goes on after this chunk. */
  read(chunk: string, from: number): number | undefined;
  /** At the end of the input. */
  end(): void;
  /** The line of the input that it has come to. */
  line: number;
};

export function requireSize(chars: number, line: number, limitMib: number = MAX_PIECE_MIB): void {
  if (chars > limitMib * 1024 ** 2)
    throw new SyntaxError(`no object ends within ${limitMib} MiB of line ${line}, which is the limit`);
}

export function countLines(text: string): number {
  let lines = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}
