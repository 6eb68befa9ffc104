// Cuts a text into its JSON and YAML documents as it arrives, and passes over what a terminal adds around them.

import { JsonReader } from "./json.ts";
import { countLines, type DocumentReader, type Piece, requireSize } from "./piece.ts";
import { YamlReader } from "./yaml.ts";

const MAX_EMPTY_LINES = 200_000;
/** Enough to tell what a document is. */
const LOOKAHEAD_CHARS = 4096;
const STARTS_AS_JSON = /\s*(\{\s*["}]|\[\s*[{\]])/y;
/** Byte-order marks and separators, then lines that are empty, a comment or a directive. */
const FILLER = /\uFEFF|(---|\.\.\.)(?=[\s{[]|$)|[ \t\r]*(#[^\n]*)?(\n|$)|%YAML[^\n]*/y;

/** Throws a `SyntaxError` that names the cause and the line, and quotes nothing. */
export class DocumentSplitter {
  private reader: DocumentReader | undefined;
  private pending = "";
  private line = 1;
  /** Lines since the last document. */
  private skipped = 0;

  constructor(
    private readonly onPiece: (piece: Piece) => void,
    private readonly isNoise: (line: string) => boolean,
  ) {}

  push(chunk: string): void {
    if (chunk.includes("\0")) throw new SyntaxError("it is not text");
    const isLong = this.pending.length > LOOKAHEAD_CHARS;
    this.pending += chunk;
    // Only JSON can be read in the middle of a line.
    if (isLong && !chunk.includes("\n")) requireSize(this.pending.length, this.reader?.line ?? this.line);
    else this.drain(false);
  }

  end(): void {
    this.drain(true);
    this.reader?.end();
  }

  private drain(isLast: boolean): void {
    const text = this.pending;
    const lines = isLast ? text : text.slice(0, text.lastIndexOf("\n") + 1);
    let at = 0;
    while (at < text.length) {
      const next = this.reader
        ? this.readOn(this.reader instanceof JsonReader ? text : lines, at)
        : (isLast || text.length - at >= LOOKAHEAD_CHARS) && this.begin(text, at, lines.length);
      if (next === false) break;
      at = next;
    }
    this.pending = text.slice(at);
  }

  /** These two give where to go on, or false if more text is needed. */
  private readOn(text: string, at: number): number | false {
    const reader = this.reader as DocumentReader;
    if (at >= text.length) return false;
    const end = reader.read(text, at);
    if (end === undefined) return text.length;
    this.reader = undefined;
    this.line = reader.line;
    return end;
  }

  private begin(text: string, at: number, wholeLinesEnd: number): number | false {
    const onPiece = (piece: Piece): void => {
      if (piece.document === null) return;
      this.skipped = 0;
      this.onPiece(piece);
    };
    const [filler = ""] = matchAt(FILLER, text, at) ?? [];
    if (!filler && matchAt(STARTS_AS_JSON, text, at)) {
      this.reader = new JsonReader(this.line, onPiece);
      return at;
    }
    if (at >= wholeLinesEnd && filler !== "\uFEFF" && filler !== "---") return false;
    const line = filler || text.slice(at, text.indexOf("\n", at) + 1 || text.length);
    if (++this.skipped > MAX_EMPTY_LINES)
      throw new SyntaxError(`it has no document in ${MAX_EMPTY_LINES} lines, which is the limit`);
    if (!filler && !this.isNoise(line)) {
      this.reader = new YamlReader(this.line, onPiece, this.isNoise);
      return at;
    }
    this.line += countLines(line);
    return at + line.length;
  }
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}
