// The common part of Go's text/template with Sprig, as Fleet uses it. It refuses what it does not know.
// Its result is used only if it hashes to the deploymentID, so a mistake here cannot reach a cluster.
import { encodeValue } from "#encoding/go-json.ts";
import { isMap } from "#encoding/json.ts";

export class TemplateError extends Error {}

const TOKEN = /\s*(-?\}|[()|]|"(?:[^"\\\n]|\\.)*"|`[^`]*`|(?:\.\w+)+|\.|-?\d+(?:\.\d+)?|\w+)/y;
const MAX_PARENTHESES = 32;

const FUNCTIONS: Record<string, (...operands: unknown[]) => unknown> = {
  index: (from, ...keys) => keys.reduce((node, key) => member(node, key) ?? null, from),
  get: (from, key) => member(from, key) ?? "",
  default: (fallback, value) => (isEmpty(value) ? fallback : value),
  quote: (...values) =>
    values
      .filter((value) => value !== null)
      .map((value) => JSON.stringify(print(value)))
      .join(" "),
  upper: (text) => stringOperand(text).toUpperCase(),
  lower: (text) => stringOperand(text).toLowerCase(),
  trim: (text) => stringOperand(text).trim(),
  toString: (value: unknown) => print(value),
  toJson: (value) => encodeValue(value),
};

export function renderTemplate(template: string, context: object): string {
  let output = "";
  let at = 0;
  for (let open = template.indexOf("${"); open >= 0; open = template.indexOf("${", at)) {
    const trimsLeft = /^-\s/.test(template.slice(open + 2, open + 4));
    const text = template.slice(at, open);
    const action = new Action(template, open + (trimsLeft ? 3 : 2), context);
    output += (trimsLeft ? text.trimEnd() : text) + action.render();
    at = action.at;
  }
  return output + template.slice(at);
}

/** Evaluates one `${ … }` as it reads it. */
class Action {
  private token = "";

  constructor(
    private readonly template: string,
    public at: number,
    private readonly context: object,
  ) {}

  render(): string {
    this.advance();
    const value = this.pipeline(0);
    if (!this.token.endsWith("}")) throw new TemplateError("an unbalanced parenthesis");
    while (this.token === "-}" && /\s/.test(this.template[this.at] ?? "")) this.at++;
    return print(value);
  }

  private pipeline(depth: number): unknown {
    if (depth > MAX_PARENTHESES) throw new TemplateError("too many parentheses");
    let value = Object.hasOwn(FUNCTIONS, this.token) ? this.call([], depth) : this.operand(depth);
    while (this.token === "|") {
      this.advance();
      value = this.call([value], depth);
    }
    return value;
  }

  /** What is piped in becomes the last operand. */
  private call(piped: unknown[], depth: number): unknown {
    const name = this.advance();
    if (!Object.hasOwn(FUNCTIONS, name)) throw new TemplateError("an unsupported function");
    const operands: unknown[] = [];
    while (!["|", ")", "}", "-}"].includes(this.token)) operands.push(this.operand(depth));
    return FUNCTIONS[name]?.(...operands, ...piped);
  }

  private operand(depth: number): unknown {
    const token = this.advance();
    if (token === "(") {
      const value = this.pipeline(depth + 1);
      if (this.advance() !== ")") throw new TemplateError("an unbalanced parenthesis");
      return value;
    }
    if (token.startsWith("`")) return token.slice(1, -1);
    if (token.startsWith(".")) return token.split(".").filter(Boolean).reduce(field, this.context);
    try {
      return JSON.parse(token);
    } catch {
      throw new TemplateError("an unsupported construct");
    }
  }

  /** Moves to the next token, and returns the one before. */
  private advance(): string {
    const previous = this.token;
    if (previous === "}" || previous === "-}") throw new TemplateError("an incomplete action");
    TOKEN.lastIndex = this.at;
    const [, token] = TOKEN.exec(this.template) ?? [];
    if (token === undefined) throw new TemplateError("an unsupported construct");
    this.token = token;
    this.at = TOKEN.lastIndex;
    return previous;
  }
}

function member(node: unknown, key: unknown): unknown {
  if (!isMap(node) && !Array.isArray(node)) throw new TemplateError("indexing something that has no members");
  return Object.hasOwn(node, String(key)) ? (node as Record<string, unknown>)[String(key)] : undefined;
}

/** Fleet sets `missingkey=error`. */
function field(node: unknown, name: string): unknown {
  const value = member(node, name);
  if (value === undefined) throw new TemplateError("a missing key");
  return value;
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length === 0 : !value;
}

function stringOperand(value: unknown): string {
  if (typeof value !== "string") throw new TemplateError("an operand that is no string");
  return value;
}

function print(value: unknown): string {
  if (value === null || value === undefined) return "<no value>";
  if (typeof value === "object") throw new TemplateError("printing a map or a list");
  return String(value);
}
