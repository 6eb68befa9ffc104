// Splits a template into tokens, by the rules of text/template/parse.

export type Delimiters = { left: string; right: string };

export type Token = {
  /** A `word` is a function, a keyword or a constant such as `true`. An `error` has its reason as text. */
  kind: "text" | "open" | "close" | "end" | "error" | ActionToken;
  text: string;
  offset: number;
  /** `.a.b` is one operand, and `.a .b` are two. */
  followsSpace: boolean;
};

type ActionToken = "number" | "string" | "character" | "field" | "variable" | "word" | "symbol";

const NAME = String.raw`[\p{L}\p{Nd}_]`;
const NUMBER = String.raw`[-+]?(?:0[xX][\da-fA-F_]*\.?[\da-fA-F_]*(?:[pP][-+]?[\d_]*)?|0[oO][0-7_]*\.?[0-7_]*|0[bB][01_]*\.?[01_]*|[\d_]*\.?[\d_]*(?:[eE][-+]?[\d_]*)?)i?`;

/** In the order in which they are tried. */
const PATTERNS: [ActionToken, RegExp][] = [
  ["number", new RegExp(String.raw`(?=[-+\d]|\.\d)${NUMBER}(?:(?=[-+])${NUMBER})?${NAME}?`, "uy")],
  ["field", new RegExp(String.raw`\.${NAME}*`, "uy")],
  ["variable", new RegExp(String.raw`\$${NAME}*`, "uy")],
  ["word", new RegExp(`${NAME}+`, "uy")],
  ["string", /"(?:[^"\\\n]|\\[^\n])*"|`[^`]*`/y],
  ["character", /'(?:[^'\\\n]|\\[^\n])*'/y],
  ["symbol", /:=|[=|(),]/y],
];

const SPACES = " \t\r\n";

/** The last token is the `end`, or an `error`, which counts only if the parser gets that far. */
export function tokenize(source: string, delimiters: Delimiters): Token[] {
  return new Lexer(source, delimiters).run();
}

class Lexer {
  private readonly tokens: Token[] = [];
  private at = 0;

  constructor(
    private readonly source: string,
    private readonly delimiters: Delimiters,
  ) {}

  run(): Token[] {
    let error: string | undefined;
    while (error === undefined && this.text()) {
      error = this.source.startsWith("/*", this.at) ? this.comment() : this.action();
    }
    this.emit(error === undefined ? "end" : "error", error ?? "EOF");
    return this.tokens;
  }

  /** Reads up to the next action and past its left delimiter. False if there is none. */
  private text(): boolean {
    const { source, delimiters } = this;
    const open = source.indexOf(delimiters.left, this.at);
    const inside = open + delimiters.left.length;
    const trims = open >= 0 && source[inside] === "-" && this.isSpace(inside + 1);
    let end = open < 0 ? source.length : open;
    while (trims && end > this.at && this.isSpace(end - 1)) end--;
    if (end > this.at) this.emit("text", source.slice(this.at, end));
    this.at = open < 0 ? end : inside + (trims ? 2 : 0);
    return open >= 0;
  }

  private comment(): string | undefined {
    const end = this.source.indexOf("*/", this.at + 2);
    if (end < 0) return "unclosed comment";
    this.at = end + 2;
    return this.skipRightDelimiter() ? undefined : "comment ends before closing delimiter";
  }

  private action(): string | undefined {
    this.emit("open", this.delimiters.left);
    let followsSpace = false;
    while (!this.skipRightDelimiter()) {
      const isSpace = this.isSpace(this.at);
      if (isSpace) this.at++;
      const error = isSpace ? undefined : this.token(followsSpace);
      if (error) return error;
      followsSpace = isSpace;
    }
    this.emit("close", this.delimiters.right);
    return undefined;
  }

  private token(followsSpace: boolean): string | undefined {
    for (const [kind, pattern] of PATTERNS) {
      pattern.lastIndex = this.at;
      const [text] = pattern.exec(this.source) ?? [];
      if (!text) continue;
      const isName = kind === "field" || kind === "variable" || kind === "word";
      if (isName && !this.endsName(pattern.lastIndex)) return `bad character after ${text}`;
      this.emit(kind, text, followsSpace);
      this.at += text.length;
      return undefined;
    }
    const character = this.source[this.at];
    if (character === undefined) return "unclosed action";
    return `"'\``.includes(character) ? "unterminated quoted string" : `unexpected ${character} in action`;
  }

  private endsName(at: number): boolean {
    const { source } = this;
    return `${SPACES}.,|:()`.includes(source[at] ?? " ") || source.startsWith(this.delimiters.right, at);
  }

  private skipRightDelimiter(): boolean {
    const { right } = this.delimiters;
    const trims = this.isSpace(this.at) && this.source.startsWith(`-${right}`, this.at + 1);
    if (!trims && !this.source.startsWith(right, this.at)) return false;
    this.at += right.length + (trims ? 2 : 0);
    while (trims && this.isSpace(this.at)) this.at++;
    return true;
  }

  private isSpace(at: number): boolean {
    return SPACES.includes(this.source[at] ?? "end");
  }

  private emit(kind: Token["kind"], text: string, followsSpace: boolean = false): void {
    this.tokens.push({ kind, text, offset: this.at, followsSpace });
  }
}
