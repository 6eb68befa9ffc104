import { isExactInteger } from "#encoding/json.ts";
import { parseYamlDocuments } from "#encoding/yaml.ts";
import { BATCH_CHARS, type DocumentReader, type Piece, requireSize } from "./piece.ts";

/** A separator, JSON that was appended, or the byte-order mark of a file that was. */
const NEXT_DOCUMENT = /^((---|\.\.\.)(\s|$)|\{\s*("|$)|\uFEFF)/;
/** Short lines cost far more memory than their bytes. No object that etcd stores has this many. */
const MAX_LINES = 1_000_000;
const OBJECT_KEY = /^(apiVersion|kind|items|metadata):/;
const ITEMS_KEY = /^items:\s*(#.*)?$/;
const ITEM = /^ *-(?=\s|$)/;

/** Follows the lines of one YAML document, and cuts a long List between its items. */
export class YamlReader implements DocumentReader {
  private lines: string[] = [];
  private size = 0;
  private startsAt: number;
  private readonly keys: Set<string> = new Set();
  private firstKey: string | undefined;
  /** The lines up to `items:`, and what starts each item. */
  private list: { head: string[]; dash?: string; isOpen: boolean } | undefined;

  constructor(
    public line: number,
    private readonly onPiece: (piece: Piece) => void,
    private readonly isNoise: (line: string) => boolean,
  ) {
    this.startsAt = line;
  }

  /** A chunk holds whole lines. */
  read(chunk: string, from: number): number | undefined {
    for (let at = from; at < chunk.length; this.line++) {
      const end = chunk.indexOf("\n", at) + 1 || chunk.length;
      const text = chunk.slice(at, end);
      if (this.startsNext(text)) {
        this.end();
        return at;
      }
      this.add(text);
      at = end;
    }
    requireSize(this.size, this.startsAt);
    if (this.lines.length > MAX_LINES)
      throw new SyntaxError(
        `no object ends within ${MAX_LINES} lines of line ${this.startsAt}, which is the limit`,
      );
    return undefined;
  }

  end(): void {
    this.emit(false);
  }

  /** `>>` appends one object's output to another's, with no separator between them. */
  private startsNext(text: string): boolean {
    if (text[0] === " " || this.line === this.startsAt) return false;
    const isWhole = this.keys.has("apiVersion:") && this.keys.has("kind:");
    return NEXT_DOCUMENT.test(text) || (isWhole && text.startsWith(this.firstKey as string));
  }

  private add(text: string): void {
    // A document that begins with an item is a list with no head.
    if (this.line === this.startsAt && ITEM.test(text)) this.list = { head: [], isOpen: true };
    const { list } = this;
    const isIndented = text[0] === " ";
    const line = !isIndented && this.isNoise(text) ? "\n" : text;
    if (list?.isOpen) {
      list.dash ??= ITEM.exec(line)?.[0];
      const isItem = list.dash !== undefined && line.startsWith(list.dash);
      if (isItem && this.size >= BATCH_CHARS) this.emit(true);
      if (!isItem && !isIndented && /^[^\s#]/.test(line)) list.isOpen = false;
    }
    this.lines.push(line);
    this.size += line.length;
    if (!isIndented) this.noteKey(line);
  }

  private noteKey(line: string): void {
    const [key] = OBJECT_KEY.exec(line) ?? [];
    if (!key) return;
    this.keys.add(key);
    this.firstKey ??= key;
    if (!this.list && ITEMS_KEY.test(line.trimEnd()))
      this.list = { head: this.lines.splice(0), isOpen: true };
  }

  private emit(isPartial: boolean): void {
    const head = this.list?.head ?? [];
    const firstLine = this.line - this.lines.length - head.length;
    for (const document of parseYamlDocuments(head.join("") + this.lines.join(""), false, firstLine))
      this.onPiece({ document: isPartial ? detached(document) : document, isPartial });
    this.lines = [];
    this.size = 0;
  }
}

/** The parser's strings are slices, so each name that is kept would keep the whole batch's text in memory. */
function detached(document: unknown): unknown {
  let wouldChange = false;
  const text = JSON.stringify(document, (_, value) => {
    wouldChange ||= isExactInteger(value) || (typeof value === "number" && !Number.isFinite(value));
    return value;
  });
  return wouldChange ? document : JSON.parse(text);
}
