// One run of a template: its blocks, and its output.
import { type Result, wrongType } from "./arguments.ts";
import { LimitExceeded, TemplateError } from "./errors.ts";
import { Evaluator } from "./evaluator.ts";
import { print } from "./go/fmt.ts";
import { type Bytes, toText } from "./go/strings.ts";
import { deeper, MAX_OUTPUT_BYTES, spend } from "./limits.ts";
import type { Block, Node, Pipeline } from "./syntax.ts";
import { Dict, Int, int, isTrue, Slice, typeOf, type Value } from "./values.ts";

/** How a list of nodes was left, if not at its end. */
type Jump = "break" | "continue" | undefined;
type Context = { evaluator: Evaluator; dot: Result; depth: number };

export class Execution {
  output: Bytes = "";
  /** Of the action that ran last, in the template's text. */
  offset: number = 0;

  constructor(private readonly templates: ReadonlyMap<Bytes, Node[]>) {}

  run(name: Bytes, data: Result, depth: number = 0): void {
    const nodes = this.templates.get(name);
    if (!nodes) throw new TemplateError("undefined-name", `template "${toText(name)}" not defined`);
    this.list(nodes, { evaluator: new Evaluator(data), dot: data, depth });
  }

  private list(nodes: Node[], outer: Context): Jump {
    const context = { ...outer, depth: deeper(outer.depth) };
    spend(1 + nodes.length);
    for (const node of nodes) {
      const jump = this.node(node, context);
      if (jump) return jump;
    }
    return undefined;
  }

  private node(node: Node, context: Context): Jump {
    switch (node.kind) {
      case "break":
      case "continue":
        return node.kind;
      case "text":
        this.write(node.text);
        break;
      case "action": {
        const value = this.evaluate(node.pipeline, context);
        if (node.pipeline.variables.length === 0) this.write(print(value ?? "<no value>"));
        break;
      }
      case "template": {
        this.offset = node.offset;
        const isDefined = this.templates.has(node.name);
        this.run(
          node.name,
          isDefined ? node.pipeline && this.evaluate(node.pipeline, context) : null,
          context.depth,
        );
        break;
      }
      default:
        return this.block(node, context);
    }
    return undefined;
  }

  private block(block: Block, context: Context): Jump {
    const { variables } = context.evaluator;
    const declared = variables.length;
    const value = this.evaluate(block.pipeline, context);
    const jump =
      block.kind === "range" ? this.loop(block, value, context) : this.branch(block, value, context);
    variables.length = declared;
    return jump;
  }

  private branch({ kind, body, otherwise }: Block, value: Result, context: Context): Jump {
    if (!isTrue(value)) return this.list(otherwise, context);
    return this.list(body, kind === "with" ? { ...context, dot: value } : context);
  }

  private loop({ pipeline, body, otherwise }: Block, value: Result, context: Context): Jump {
    const { evaluator } = context;
    const declared = evaluator.variables.length;
    const [element, key] = pipeline.assigns
      ? pipeline.variables.map((name) => evaluator.variable(name)).reverse()
      : evaluator.variables.slice(declared - pipeline.variables.length).reverse();
    if (key && value instanceof Int) wrongType("can't use an integer to iterate over more than one variable");
    let isEmpty = true;
    for (const [index, dot] of entriesOf(value)) {
      isEmpty = false;
      if (key) key.value = index;
      if (element) element.value = dot;
      const jump = this.list(body, { ...context, dot });
      evaluator.variables.length = declared;
      if (jump === "break") break;
    }
    // In Go, a `break` in the `else` of a range ends only that range.
    return isEmpty && this.list(otherwise, context) === "continue" ? "continue" : undefined;
  }

  private evaluate(pipeline: Pipeline, { evaluator, dot }: Context): Result {
    this.offset = pipeline.offset;
    return evaluator.pipeline(pipeline, dot);
  }

  private write(text: Bytes): void {
    if (this.output.length + text.length > MAX_OUTPUT_BYTES)
      throw new LimitExceeded(`it writes more than ${MAX_OUTPUT_BYTES / 1024 ** 2} MiB`);
    this.output += text;
  }
}

function* entriesOf(value: Result): Generator<[Value, Value]> {
  if (value instanceof Dict) {
    spend(value.entries.size);
    yield* value.sorted();
  } else if (value instanceof Slice) {
    for (const [index, item] of value.items.entries()) yield [int(index), item];
  } else if (value instanceof Int) {
    for (let index = 0n; index < value.value; index++) yield [null, new Int(index, value.type)];
  } else if (value !== undefined) {
    wrongType(`range can't iterate over ${typeOf(value)}`);
  }
}
