// Go's text/template, with the option `missingkey=error`.
import { BUILTINS } from "./builtins.ts";
import { TemplateError } from "./errors.ts";
import { Execution } from "./execution.ts";
import { type Bytes, toBytes } from "./go/strings.ts";
import { type Delimiters, tokenize } from "./lexer.ts";
import { resetSteps } from "./limits.ts";
import { Parser } from "./parser.ts";
import type { Functions } from "./signature.ts";
import type { Node } from "./syntax.ts";
import type { Value } from "./values.ts";

export type TemplateOptions = { name: string; delimiters: Delimiters; functions: Functions };

/** Parsing and executing throw a `TemplateError` where Go fails, and `CannotTell` where its answer is unknown. */
export class Template {
  /** The functions that the text names, whether or not a run reaches them. */
  readonly called: ReadonlySet<string>;
  /** What the latest execution took. */
  steps = 0;
  private readonly templates: ReadonlyMap<Bytes, Node[]>;
  private readonly name: Bytes;

  constructor(
    private readonly source: string,
    { name, delimiters, functions }: TemplateOptions,
  ) {
    const parser = new Parser(tokenize(source, delimiters), { ...BUILTINS, ...functions });
    this.name = toBytes(name);
    this.locatingErrors(parser, () => parser.parse(this.name));
    this.templates = parser.templates;
    this.called = parser.called;
  }

  /** Functions such as Sprig's `set` change the data in place. */
  execute(data: Value): Bytes {
    const execution = new Execution(this.templates);
    this.locatingErrors(execution, () => execution.run(this.name, data ?? undefined));
    return execution.output;
  }

  private locatingErrors(position: { offset: number }, work: () => void): void {
    resetSteps();
    try {
      work();
    } catch (error) {
      if (error instanceof TemplateError)
        error.line = this.source.slice(0, position.offset).split("\n").length;
      throw error;
    } finally {
      this.steps = resetSteps();
    }
  }
}
