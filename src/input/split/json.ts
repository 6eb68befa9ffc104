import { parseExactJson } from "#encoding/json.ts";
import { MAX_NESTING } from "#encoding/json-splitter.ts";
import { parseYamlDocuments, refuseTooManyNodes } from "#encoding/yaml.ts";
import { BATCH_CHARS, countLines, type DocumentReader, type Piece, requireSize } from "./piece.ts";

/** A snapshot is one document, however large the cluster. */
const SNAPSHOT = /^\s*\{\s*"apiVersion":\s*"fleetdoctor\//;
const MAX_SNAPSHOT_MIB = 2048;

const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
const ITEMS_KEY = /"items"\s*:\s*\[$/;

/** Follows the brackets of one JSON document, and cuts a long List or array between its items. */
export class JsonReader implements DocumentReader {
  private readonly marks: RegExp = /["{}[\]]/g;
  private readonly stringEnd: RegExp = /["\\]/g;
  private parts: string[] = [];
  private size = 0;
  /** Where the text in the chunk at hand begins that is not in `parts` yet. */
  private from = 0;
  private depth = 0;
  private inString = false;
  /** The last chunk ended between a backslash and its character. */
  private isEscaped = false;
  /** The text up to the bracket that opens the items, and the depth that it leads to. */
  private list: { head: string; depth: number; isOpen: boolean } | undefined;
  private wasCut = false;

  constructor(
    public line: number,
    private readonly onPiece: (piece: Piece) => void,
  ) {}

  read(chunk: string, from: number): number | undefined {
    this.from = from;
    let at = this.inString ? this.skipString(chunk, from + Number(this.isEscaped)) : from;
    for (this.marks.lastIndex = at; this.marks.test(chunk); this.marks.lastIndex = at) {
      at = this.marks.lastIndex;
      const mark = chunk[at - 1];
      if (mark === '"') at = this.skipString(chunk, at);
      else if (mark === "{" || mark === "[") this.open(chunk, at);
      else if (this.close(chunk, at)) return at;
    }
    this.keep(chunk, chunk.length);
    requireSize(this.size, this.line, SNAPSHOT.test(this.parts[0] ?? "") ? MAX_SNAPSHOT_MIB : undefined);
    return undefined;
  }

  end(): void {
    throw new SyntaxError("the JSON ends in the middle of a value, so the file is probably cut off");
  }

  private skipString(chunk: string, from: number): number {
    const { stringEnd } = this;
    let at = from;
    for (stringEnd.lastIndex = at; stringEnd.test(chunk); stringEnd.lastIndex = at) {
      at = stringEnd.lastIndex;
      this.inString = chunk[at - 1] !== '"';
      if (!this.inString) return at;
      at++;
    }
    this.inString = true;
    this.isEscaped = at > chunk.length;
    return chunk.length;
  }

  private open(chunk: string, at: number): void {
    if (++this.depth > MAX_NESTING) throw new SyntaxError(`the JSON nests deeper than ${MAX_NESTING} levels`);
    if (this.list || this.depth > 2 || chunk[at - 1] !== "[") return;
    this.keep(chunk, at);
    if (this.depth === 2 && !ITEMS_KEY.test(this.parts.slice(-2).join("").slice(-64))) return;
    const head = this.take();
    this.list = { head, depth: this.depth, isOpen: true };
    this.line += countLines(head);
  }

  /** True at the document's end. */
  private close(chunk: string, at: number): boolean {
    const { list } = this;
    this.depth--;
    if (list && this.depth < list.depth) list.isOpen = false;
    const isItemEnd = list?.isOpen && this.depth === list.depth;
    if (this.depth > 0 && !(isItemEnd && this.size + at - this.from >= BATCH_CHARS)) return false;
    this.keep(chunk, at);
    this.emit(this.depth > 0 ? "]}".slice(0, this.depth) : "");
    return this.depth === 0;
  }

  private emit(closing: string): void {
    const head = this.list?.head ?? "";
    const body = this.take();
    // The comma after the last batch would lead this one.
    const text = head + (this.wasCut ? body.replace(/^(\s*),/, "$1") : body) + closing;
    if (!SNAPSHOT.test(text)) refuseTooManyNodes(text, this.line);
    this.onPiece({ document: parse(text, this.line - countLines(head)), isPartial: closing !== "" });
    this.line += countLines(body);
    this.wasCut = true;
  }

  private keep(chunk: string, end: number): void {
    this.parts.push(chunk.slice(this.from, end));
    this.size += end - this.from;
    this.from = end;
  }

  private take(): string {
    const text = this.parts.join("");
    this.parts = [];
    this.size = 0;
    return text;
  }
}

function parse(text: string, firstLine: number): unknown {
  try {
    return LONG_NUMBER.test(text) ? parseExactJson(text) : JSON.parse(text);
  } catch {
    // It may be YAML in braces. If not, that parser names the line, and does not quote what may be a secret.
    return parseYamlDocuments(text, false, firstLine)[0];
  }
}
