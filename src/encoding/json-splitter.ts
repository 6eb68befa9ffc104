import { parseExactJson } from "./json.ts";

/** Kubernetes objects nest a few dozen levels at most, even with their managed fields. */
export const MAX_NESTING = 200;
/** No integer with fewer digits is above 2^53. */
const UNSAFE_DIGITS = 16;

const SHORT_STRING = 64;

const LIST_START: Buffer = Buffer.from("[");
const LIST_END: Buffer = Buffer.from("]");
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_BRACE = 0x7b;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACE = 0x7d;
const CLOSE_BRACKET = 0x5d;
const ZERO = 0x30;
const NINE = 0x39;

/**
 * Cuts a stream of JSON into the objects that open at one depth, and parses each as soon as it is whole.
 * Depth 0 gives watch events or concatenated documents; depth 2 gives the items of a list, which for
 * 25,000 objects takes a third of the memory that parsing the list whole does.
 */
export class JsonSplitter {
  private depth = 0;
  private inString = false;
  private escaped = false;
  private digits = 0;
  private hasLongNumber = false;
  /** Where in the current chunk the bytes begin that have not been handed on yet. */
  private from = 0;
  private item: Buffer[] | undefined;
  /** What stands between one item and the next one's metadata, learnt from the first. */
  private separator: string | undefined;
  private readonly surroundings: string[] = [];

  constructor(
    private readonly itemDepth: number,
    private readonly onItem: (item: unknown) => void,
    /** For long lists of Kubernetes objects: twice as fast, but integers above 2^53 may be rounded. */
    private readonly isBulk: boolean = false,
  ) {}

  push(chunk: Buffer): void {
    this.from = 0;
    let at = this.parseWholeItems(chunk);
    if (this.inString) at = this.skipString(chunk, at);
    while (at < chunk.length) {
      const byte = chunk[at++] as number;
      if (byte === QUOTE) at = this.skipString(chunk, at);
      else this.step(byte, chunk, at);
    }
    if (this.item) this.item.push(chunk.subarray(this.from));
    else this.keep(chunk, chunk.length);
  }

  /** The text around the items, with `0` for each run of items in a list. Throws if the stream was cut short. */
  end(): string {
    if (this.depth !== 0 || this.inString) throw new SyntaxError("the JSON ends in the middle of a value");
    return Buffer.from(this.surroundings.join(""), "latin1").toString();
  }

  /**
   * Guesses where the chunk's last item starts, and parses all before it at once. From the start of an
   * item, only a right guess gives valid JSON. Returns where scanning goes on.
   */
  private parseWholeItems(chunk: Buffer): number {
    // The server flushes after whole items, so most chunks begin with the comma between two.
    const isBetween = this.depth === this.itemDepth && !this.inString && chunk[0] === COMMA;
    const end = this.separator && (this.item || isBetween) ? chunk.lastIndexOf(this.separator) + 1 : 0;
    if (end === 0) return 0;
    const pieces = this.item ? [...this.item, chunk.subarray(0, end)] : [chunk.subarray(1, end)];
    let items: unknown[];
    try {
      items = JSON.parse(Buffer.concat([LIST_START, ...pieces, LIST_END]).toString());
    } catch {
      return 0;
    }
    for (const item of items) this.onItem(item);
    this.leaveString(end);
    this.item = undefined;
    this.depth = this.itemDepth;
    this.from = end;
    return end;
  }

  private step(byte: number, chunk: Buffer, next: number): void {
    if (byte === OPEN_BRACE || byte === OPEN_BRACKET) this.open(chunk, next - 1);
    else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) this.close(chunk, next);
    else if (byte < ZERO || byte > NINE) this.digits = 0;
    else if (++this.digits >= UNSAFE_DIGITS) this.hasLongNumber = true;
  }

  /** Returns the position after the closing quote, or the chunk's end. */
  private skipString(chunk: Buffer, start: number): number {
    let at = this.escaped ? start + 1 : start;
    // Most strings are short names. Most bytes are in the few long ones, which a native search crosses faster.
    for (const end = Math.min(chunk.length, start + SHORT_STRING); at < end; at++) {
      if (chunk[at] === BACKSLASH) at++;
      else if (chunk[at] === QUOTE) return this.leaveString(at);
    }
    for (let quote = chunk.indexOf(QUOTE, at); quote >= 0; quote = chunk.indexOf(QUOTE, quote + 1)) {
      if (!isEscaped(chunk, at, quote)) return this.leaveString(quote);
    }
    this.inString = true;
    this.escaped = at > chunk.length || isEscaped(chunk, at, chunk.length);
    return chunk.length;
  }

  private leaveString(quote: number): number {
    this.inString = false;
    this.escaped = false;
    return quote + 1;
  }

  private open(chunk: Buffer, at: number): void {
    if (this.depth === this.itemDepth) {
      this.keep(chunk, at);
      if (this.itemDepth > 0) this.surroundings.push("0");
      this.item = [];
      this.hasLongNumber = false;
    }
    if (++this.depth > MAX_NESTING) throw new SyntaxError(`the JSON nests deeper than ${MAX_NESTING} levels`);
  }

  private close(chunk: Buffer, end: number): void {
    if (--this.depth < 0) throw new SyntaxError("the JSON closes a bracket that was never opened");
    if (this.depth !== this.itemDepth || !this.item) return;
    const text =
      this.item.length === 0
        ? chunk.toString("utf8", this.from, end)
        : Buffer.concat([...this.item, chunk.subarray(this.from, end)]).toString();
    this.item = undefined;
    this.from = end;
    if (this.isBulk) this.separator ??= /^\{[^{]*"metadata":\{/.exec(text)?.[0].replace("{", "},{");
    this.onItem(this.parse(text));
  }

  private parse(text: string): unknown {
    try {
      return this.hasLongNumber ? parseExactJson(text) : JSON.parse(text);
    } catch {
      // The parser's own message quotes the input, which may be a secret.
      throw new SyntaxError("the JSON has a syntax error");
    }
  }

  private keep(chunk: Buffer, end: number): void {
    const text = chunk.toString("latin1", this.from, end);
    // A watch lasts long, so the line breaks between its events must not pile up.
    if (this.itemDepth > 0 || /[^ \t\r\n]/.test(text)) this.surroundings.push(text);
    this.from = end;
  }
}

/** Whether an odd number of backslashes, none before `from`, leads up to this position. */
function isEscaped(chunk: Buffer, from: number, position: number): boolean {
  let first = position;
  while (first > from && chunk[first - 1] === BACKSLASH) first--;
  return (position - first) % 2 === 1;
}
