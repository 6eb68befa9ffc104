// A parsed template.
import type { Bytes } from "./go/strings.ts";
import type { GoFunction } from "./signature.ts";

export type Node =
  | { kind: "text"; text: Bytes }
  | { kind: "action"; pipeline: Pipeline }
  | { kind: "break" | "continue" }
  | { kind: "template"; name: Bytes; pipeline?: Pipeline; offset: number }
  | Block;

export type Block = { kind: "if" | "with" | "range"; pipeline: Pipeline; body: Node[]; otherwise: Node[] };

export type Pipeline = {
  kind: "pipeline";
  /** The variables that receive its value, by `:=` or, if `assigns`, by `=`. */
  variables: string[];
  assigns: boolean;
  commands: Command[];
  offset: number;
};

export type Command = { head: Operand; args: Operand[] };

export type Operand =
  | { kind: "dot" }
  | { kind: "nil" }
  | { kind: "constant"; value: boolean | Bytes }
  | NumberConstant
  | { kind: "variable"; name: string }
  | { kind: "function"; name: string; definition: GoFunction }
  | Fields
  | Pipeline;

/** `.a.b`, `$x.a.b` or `(…).a.b`. */
export type Fields = { kind: "fields"; receiver: Operand; names: Bytes[] };

/** Like a constant in Go, it takes the type that its place asks for, if it has a value of that type. */
export type NumberConstant = {
  kind: "number";
  integer?: bigint;
  float?: number;
  /** Its type where any will do. */
  type: "int" | "float64" | "complex128";
};
