// Tokens to a tree. It accepts what text/template/parse accepts.
import { parseCharacter, parseNumber } from "./constants.ts";
import { type ErrorKind, LimitExceeded, TemplateError } from "./errors.ts";
import { unquote } from "./go/strconv.ts";
import { type Bytes, toBytes, toText } from "./go/strings.ts";
import type { Token } from "./lexer.ts";
import { deeper } from "./limits.ts";
import type { Functions } from "./signature.ts";
import type { Block, Command, Node, Operand, Pipeline } from "./syntax.ts";

const KEYWORDS = new Set("block break continue define else end if range template with".split(" "));
/** Each use of a variable searches them all. */
const MAX_VARIABLES = 1000;

/** What a `define` or a `block` does not inherit from the text around it. */
type Scope = { variables: string[]; loops: number };

export class Parser {
  readonly templates: Map<Bytes, Node[]> = new Map();
  /** The functions that the text names. */
  readonly called: Set<string> = new Set();
  private scope: Scope = { variables: ["$"], loops: 0 };
  private index = 0;
  private depth = 0;

  constructor(
    private readonly tokens: Token[],
    private readonly functions: Functions,
  ) {}

  /** Where the parser stands in the text. */
  get offset(): number {
    return this.tokens[Math.min(this.index, this.tokens.length - 1)]?.offset ?? 0;
  }

  parse(name: Bytes): void {
    const nodes: Node[] = [];
    while (this.peek().kind !== "end") {
      if (this.acceptKeyword("define")) this.definition(this.closed(this.string()));
      else nodes.push(this.node());
    }
    this.define(name, nodes);
  }

  private definition(name: Bytes): void {
    const outer = this.scope;
    this.scope = { variables: ["$"], loops: 0 };
    const body = this.nested(() => this.list());
    this.end();
    this.scope = outer;
    this.define(name, body);
  }

  private define(name: Bytes, body: Node[]): void {
    const isEmpty = (nodes: Node[]): boolean =>
      nodes.every((node) => node.kind === "text" && !toText(node.text).trim());
    if (isEmpty(this.templates.get(name) ?? [])) this.templates.set(name, body);
    else if (!isEmpty(body)) this.fail(`multiple definition of template ${toText(name)}`);
  }

  /** Up to an `else` or an `end`. */
  private list(): Node[] {
    const nodes: Node[] = [];
    while (!this.isAtKeyword("else") && !this.isAtKeyword("end")) nodes.push(this.node());
    return nodes;
  }

  private node(): Node {
    if (this.peek().kind === "text") return { kind: "text", text: toBytes(this.next().text) };
    this.expect("open");
    for (const kind of ["if", "with", "range"] as const) if (this.accept(kind)) return this.block(kind);
    for (const kind of ["break", "continue"] as const) {
      if (!this.accept(kind)) continue;
      return this.scope.loops > 0 ? this.closed({ kind }) : this.fail(`${kind} outside range`);
    }
    if (this.accept("template")) return this.invocation(false);
    if (!this.accept("block")) return { kind: "action", pipeline: this.closed(this.pipeline()) };
    const invocation = this.invocation(true);
    this.definition(invocation.name);
    return invocation;
  }

  private invocation(needsData: boolean): Node & { kind: "template" } {
    const { offset } = this;
    const name = this.string();
    const pipeline = needsData || this.peek().kind !== "close" ? this.pipeline() : undefined;
    return this.closed({ kind: "template", name, pipeline, offset });
  }

  private block(kind: Block["kind"]): Block {
    const { scope } = this;
    const declared = scope.variables.length;
    const loops = kind === "range" ? 1 : 0;
    const pipeline = this.closed(this.pipeline(1 + loops));
    scope.loops += loops;
    const body = this.nested(() => this.list());
    scope.loops -= loops;
    const otherwise = this.nested(() => this.otherwise(kind));
    scope.variables.length = declared;
    return { kind, pipeline, body, otherwise };
  }

  private otherwise(kind: Block["kind"]): Node[] {
    const hasElse = this.acceptKeyword("else");
    // An `else if` shares its `end` with the first `if`.
    if (hasElse && kind !== "range" && this.accept(kind)) return [this.block(kind)];
    if (hasElse) this.expect("close");
    const nodes = this.list();
    this.end();
    return nodes;
  }

  private end(): void {
    if (!this.acceptKeyword("end")) this.fail("expected end; found else");
    this.expect("close");
  }

  private pipeline(maxVariables: number = 1): Pipeline {
    const { offset } = this;
    const declaration = this.declaration(maxVariables);
    const commands = [this.command()];
    while (this.accept("|") && !this.isAtPipelineEnd()) {
      const command = this.command();
      if (["constant", "number", "dot", "nil"].includes(command.head.kind))
        this.fail("non executable command in pipeline");
      commands.push(command);
    }
    return { kind: "pipeline", ...declaration, commands, offset };
  }

  private declaration(maxVariables: number): Pick<Pipeline, "variables" | "assigns"> {
    const variables: string[] = [];
    while (this.peek().kind === "variable" && [",", ":=", "="].some((symbol) => this.isAt(symbol, 1))) {
      const { text: name } = this.next();
      variables.push(name);
      if (this.scope.variables.push(name) > MAX_VARIABLES)
        throw new LimitExceeded(`it has more than ${MAX_VARIABLES} variables`);
      if (!this.accept(",")) return { variables, assigns: this.next().text === "=" };
      if (variables.length >= maxVariables) this.fail("too many declarations");
      if (this.peek().kind !== "variable") this.fail("range can only initialize variables");
    }
    return { variables, assigns: false };
  }

  private command(): Command {
    const head = this.operand();
    const args: Operand[] = [];
    while (!this.isAt("|") && !this.isAtPipelineEnd()) {
      if (!this.peek().followsSpace) this.unexpected();
      args.push(this.operand());
    }
    return { head, args };
  }

  private operand(): Operand {
    const startsWithField = this.isAtField();
    const receiver: Operand = startsWithField ? { kind: "dot" } : this.term();
    const names = startsWithField ? [this.next().text] : [];
    while (this.isAtField() && !this.peek().followsSpace) names.push(this.next().text);
    if (names.length === 0) return receiver;
    if (!startsWithField && !["variable", "function", "pipeline"].includes(receiver.kind))
      this.fail("unexpected . after term");
    return { kind: "fields", receiver, names: names.map((name) => toBytes(name.slice(1))) };
  }

  private term(): Operand {
    const { kind, text } = this.peek();
    if (kind === "string") return { kind: "constant", value: this.string() };
    if (this.accept("(")) {
      const pipeline = this.nested(() => this.pipeline());
      return this.accept(")") ? pipeline : this.unexpected();
    }
    const term = this.simpleTerm(kind, text);
    this.next();
    return term;
  }

  private simpleTerm(kind: Token["kind"], text: string): Operand {
    switch (kind) {
      case "field":
        return { kind: "dot" };
      case "number":
        return parseNumber(text) ?? this.fail(`bad number syntax: ${text}`);
      case "character":
        return parseCharacter(text) ?? this.fail(`malformed character constant: ${text}`);
      case "variable":
        return this.scope.variables.includes(text)
          ? { kind, name: text }
          : this.fail(`undefined variable ${text}`);
      case "word":
        return this.word(text);
      default:
        return this.unexpected();
    }
  }

  private word(name: string): Operand {
    if (name === "nil") return { kind: "nil" };
    if (name === "true" || name === "false") return { kind: "constant", value: name === "true" };
    if (KEYWORDS.has(name)) this.unexpected();
    const definition = Object.hasOwn(this.functions, name) ? this.functions[name] : undefined;
    if (!definition) this.fail(`function "${name}" not defined`, "undefined-function", name);
    this.called.add(name);
    return { kind: "function", name, definition };
  }

  private string(): Bytes {
    const { text } = this.expect("string");
    return unquote(text) ?? this.fail(`invalid escape in ${text}`);
  }

  private nested<T>(parse: () => T): T {
    this.depth = deeper(this.depth);
    const result = parse();
    this.depth--;
    return result;
  }

  /** What has just been parsed must be the last thing in its action. */
  private closed<T>(parsed: T): T {
    this.expect("close");
    return parsed;
  }

  private peek(): Token {
    const token = this.tokens[this.index];
    return token && token.kind !== "error" ? token : this.fail(token?.text ?? "unexpected EOF");
  }

  private next(): Token {
    const token = this.peek();
    this.index++;
    return token;
  }

  private expect(kind: Token["kind"]): Token {
    return this.peek().kind === kind ? this.next() : this.unexpected();
  }

  private isAt(wordOrSymbol: string, ahead: number = 0): boolean {
    const token = this.tokens[this.index + ahead];
    return token?.text === wordOrSymbol && (token.kind === "word" || token.kind === "symbol");
  }

  private isAtKeyword(keyword: string): boolean {
    return this.peek().kind === "open" && this.isAt(keyword, 1);
  }

  private isAtField(): boolean {
    const { kind, text } = this.peek();
    return kind === "field" && text !== ".";
  }

  private isAtPipelineEnd(): boolean {
    return this.peek().kind === "close" || this.isAt(")");
  }

  private accept(wordOrSymbol: string): boolean {
    const isThere = this.isAt(wordOrSymbol);
    if (isThere) this.index++;
    return isThere;
  }

  private acceptKeyword(keyword: string): boolean {
    const isThere = this.isAtKeyword(keyword);
    if (isThere) this.index += 2;
    return isThere;
  }

  private unexpected(): never {
    return this.fail(`unexpected ${this.peek().text}`);
  }

  private fail(message: string, kind: ErrorKind = "syntax", subject?: string): never {
    throw new TemplateError(kind, message, subject);
  }
}
