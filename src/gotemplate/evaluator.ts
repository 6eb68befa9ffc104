// Pipelines, fields and calls, as text/template evaluates them under `missingkey=error`.
import { checked, numberAs, type Result, wrongType } from "./arguments.ts";
import { AND, OR } from "./builtins.ts";
import { CallError, TemplateError } from "./errors.ts";
import { type Bytes, toText } from "./go/strings.ts";
import { spend, spendBytes } from "./limits.ts";
import type { GoFunction, Parameter } from "./signature.ts";
import type { Fields, Operand, Pipeline } from "./syntax.ts";
import { ANY, Dict, isTrue, lengthOf, Struct, typeOf, type Value } from "./values.ts";

export type Variable = { name: string; value: Result };

/** What a command is given: its own arguments, and last the value of the command before it, if any. */
type Inputs = { args: Operand[]; piped: Result[] };

const NO_INPUTS: Inputs = { args: [], piped: [] };

/** Evaluates within one template, whose variables it holds. */
export class Evaluator {
  readonly variables: Variable[];

  constructor(data: Result) {
    this.variables = [{ name: "$", value: data }];
  }

  pipeline({ commands, variables, assigns }: Pipeline, dot: Result): Result {
    let piped: Result[] = [];
    for (const { head, args } of commands) piped = [this.command(head, { args, piped }, dot) ?? undefined];
    const [value] = piped;
    for (const name of variables) {
      if (assigns) this.variable(name).value = value;
      else this.variables.push({ name, value });
    }
    return value;
  }

  variable(name: string): Variable {
    spend(this.variables.length / 16);
    const variable = this.variables.findLast((declared) => declared.name === name);
    if (!variable) throw new TemplateError("undefined-name", `undefined variable: ${name}`);
    return variable;
  }

  private command(head: Operand, inputs: Inputs, dot: Result): Result {
    spend(1);
    if (head.kind === "function") return this.call(head, inputs, dot);
    if (head.kind === "fields") return this.fields(head, inputs, dot);
    if (countOf(inputs) > 0) wrongType("can't give argument to non-function");
    switch (head.kind) {
      case "dot":
        return dot;
      case "nil":
        return wrongType("nil is not a command");
      case "constant":
        return head.value;
      case "number":
        return numberAs(head, ANY);
      case "variable":
        return this.variable(head.name).value;
      case "pipeline":
        return this.pipeline(head, dot);
    }
  }

  private fields(fields: Fields, inputs: Inputs, dot: Result): Result {
    let value = this.command(fields.receiver, NO_INPUTS, dot);
    for (const [index, name] of fields.names.entries()) {
      const given = index === fields.names.length - 1 ? inputs : NO_INPUTS;
      value =
        value instanceof Struct ? this.call(methodOf(value, name), given, dot) : entryOf(value, name, given);
      if (value === undefined) throw missingKey(fields, index);
    }
    return value;
  }

  private call({ name, definition }: Callee, inputs: Inputs, dot: Result): Result {
    const { parameters, rest } = definition;
    const count = countOf(inputs);
    if (rest ? count < parameters.length : count !== parameters.length)
      wrongType(`wrong number of args for ${name}: want ${parameters.length} got ${count}`, name);
    if (definition === AND || definition === OR) return this.firstThatIs(definition === OR, inputs, dot);
    const parameterAt = (index: number): Parameter => parameters[index] ?? rest ?? ANY;
    const args = inputs.args.map((arg, index) =>
      checked(this.argument(arg, parameterAt(index), dot), parameterAt(index), name),
    );
    for (const value of inputs.piped) args.push(checked(value, parameterAt(args.length), name));
    return invoke({ name, definition }, args);
  }

  /** `and` and `or` evaluate no more arguments than they need. */
  private firstThatIs(truth: boolean, { args, piped }: Inputs, dot: Result): Result {
    let value: Result;
    for (const arg of args) {
      value = this.argument(arg, ANY, dot);
      if (isTrue(value) === truth) return value;
    }
    return piped.length > 0 ? piped[0] : value;
  }

  private argument(operand: Operand, parameter: Parameter, dot: Result): Result {
    if (operand.kind === "nil") return undefined;
    return operand.kind === "number" ? numberAs(operand, parameter) : this.command(operand, NO_INPUTS, dot);
  }
}

type Callee = { name: string; definition: GoFunction };

function countOf({ args, piped }: Inputs): number {
  return args.length + piped.length;
}

function methodOf(receiver: Struct, name: Bytes): Callee {
  const methods = receiver.methods();
  const definition = Object.hasOwn(methods, name) ? methods[name] : undefined;
  return definition ? { name, definition } : noSuchField(receiver, name);
}

/** Undefined where the key is missing, or there is no data at all. */
function entryOf(receiver: Result, name: Bytes, inputs: Inputs): Result {
  if (receiver === undefined) return undefined;
  if (!(receiver instanceof Dict)) noSuchField(receiver, name);
  if (countOf(inputs) > 0) wrongType(`${toText(name)} is not a method but has arguments`);
  return receiver.entries.get(name);
}

function noSuchField(receiver: Value, name: Bytes): never {
  return wrongType(`can't evaluate field ${toText(name)} in type ${typeOf(receiver)}`);
}

function missingKey({ receiver, names }: Fields, index: number): TemplateError {
  const path = names.slice(0, index + 1).map(toText);
  const subject = [receiver.kind === "variable" ? receiver.name : "", ...path].join(".");
  return new TemplateError("missing-key", `map has no entry for key "${path.at(-1)}"`, subject);
}

function invoke({ name, definition }: Callee, args: Value[]): Value {
  for (const arg of args) spendBytes(lengthOf(arg) ?? 0);
  try {
    return definition.call(args);
  } catch (error) {
    if (!(error instanceof CallError)) throw error;
    throw new TemplateError("function-failed", `error calling ${name}: ${toText(error.message)}`, name);
  }
}
