import { parseExactJson } from "./json.ts";

/** Kubernetes objects nest a few dozen levels at most, even with their managed fields. */
export const MAX_NESTING = 200;
/** No integer with fewer digits is above 2^53. */
const UNSAFE_DIGITS = 16;

const SHORT_STRING = 64;

/** A server flushes every few kilobytes, and a long list parses much faster in larger pieces. */
export const BATCH_BYTES: number = 128 * 1024;
/** The first byte of the buffer is kept free, so that a bracket fits before an item. */
const START = 1;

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
  /** It is reused, because a new one for each chunk would be most of a scan's garbage. */
  private buffer: Buffer = Buffer.alloc(START);
  /** Where the bytes begin that have not been handed on, where those that were not scanned do, and where all end. */
  private from: number = START;
  private scanned: number = START;
  private length: number = START;
  /** What stands between one item and the next one's metadata, learnt from the first. */
  private separator: string | undefined;
  private readonly surroundings: string[] = [];

  constructor(
    private readonly itemDepth: number,
    private readonly onItem: (item: unknown) => void,
    /** For long lists of Kubernetes objects: twice as fast, but integers above 2^53 may be rounded. */
    private readonly isBulk: boolean = false,
    private readonly batchBytes: number = isBulk ? BATCH_BYTES : 0,
  ) {}

  push(chunk: Buffer): void {
    const length = this.length + chunk.length;
    if (length > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * length);
    this.buffer.set(chunk, this.length);
    this.length = length;
    if (length - this.scanned >= this.batchBytes) this.scan();
  }

  /** The text around the items, with `0` for each run of items in a list. Throws if the stream was cut short. */
  end(): string {
    this.scan();
    if (this.depth !== 0 || this.inString) throw new SyntaxError("the JSON ends in the middle of a value");
    return Buffer.from(this.surroundings.join(""), "latin1").toString();
  }

  private get isInItem(): boolean {
    return this.depth > this.itemDepth;
  }

  private scan(): void {
    const bytes = this.buffer.subarray(0, this.length);
    let at = this.parseWholeItems(bytes) ?? this.scanned;
    if (this.inString) at = this.skipString(bytes, at);
    while (at < bytes.length) {
      const byte = bytes[at++] as number;
      if (byte === QUOTE) at = this.skipString(bytes, at);
      else this.step(byte, bytes, at);
    }
    if (!this.isInItem) this.keep(bytes, bytes.length);
    if (this.from > START) bytes.copyWithin(START, this.from);
    this.length = this.scanned = START + bytes.length - this.from;
    this.from = START;
  }

  /**
   * Guesses where the last item starts, and parses all before it at once. From the start of an item, only a right
   * guess gives valid JSON. Returns where scanning goes on.
   */
  private parseWholeItems(bytes: Buffer): number | undefined {
    // The server flushes after whole items, so most batches begin with the comma between two.
    const isBetween = this.depth === this.itemDepth && !this.inString && bytes[START] === COMMA;
    if (!this.separator || !(this.isInItem || isBetween)) return undefined;
    const found = bytes.subarray(this.scanned).lastIndexOf(this.separator);
    if (found < 0) return undefined;
    const end = this.scanned + found + 1;
    const items = parseAsList(bytes, isBetween ? START : START - 1, end);
    if (!items) return undefined;
    for (const item of items) this.onItem(item);
    this.leaveString(end);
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
      this.hasLongNumber = false;
    }
    if (++this.depth > MAX_NESTING) throw new SyntaxError(`the JSON nests deeper than ${MAX_NESTING} levels`);
  }

  private close(chunk: Buffer, end: number): void {
    if (--this.depth < 0) throw new SyntaxError("the JSON closes a bracket that was never opened");
    if (this.depth !== this.itemDepth) return;
    const text = chunk.toString("utf8", this.from, end);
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

/** Parses the items between two commas, which are brackets meanwhile. Unlike JSON.parse, it needs no copy as text. */
function parseAsList(bytes: Buffer, first: number, last: number): unknown[] | undefined {
  [bytes[first], bytes[last]] = [OPEN_BRACKET, CLOSE_BRACKET];
  const { values, done } = Bun.JSONL.parseChunk(bytes.subarray(first, last + 1));
  bytes[first] = bytes[last] = COMMA;
  return done && values.length === 1 ? (values[0] as unknown[]) : undefined;
}

/** Whether an odd number of backslashes, none before `from`, leads up to this position. */
function isEscaped(chunk: Buffer, from: number, position: number): boolean {
  let first = position;
  while (first > from && chunk[first - 1] === BACKSLASH) first--;
  return (position - first) % 2 === 1;
}
