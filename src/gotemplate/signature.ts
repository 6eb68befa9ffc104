// Go checks each argument against the function's parameter before it calls, so functions declare theirs.
import type { Bytes } from "./go/strings.ts";
import type { Dict, Struct, Value } from "./values.ts";

type Arguments = {
  "interface {}": Value;
  bool: boolean;
  int: number;
  float64: number;
  string: Bytes;
  "map[string]interface {}": Dict;
  "*semver.Version": Struct;
};

export type Parameter = keyof Arguments;
type ArgumentsOf<P extends Parameter[]> = { [I in keyof P]: Arguments[P[I]] };

export const MAP = "map[string]interface {}";

export type GoFunction = {
  parameters: Parameter[];
  /** The type of any further arguments. */
  rest?: Parameter;
  /** Each argument has been checked against its parameter. */
  call(args: Value[]): Value;
};

export type Functions = Readonly<Record<string, GoFunction>>;

export function func<const P extends Parameter[]>(
  parameters: P,
  body: (...args: ArgumentsOf<P>) => Value,
): GoFunction {
  return { parameters, call: (args) => body(...(args as ArgumentsOf<P>)) };
}

/** The further arguments come last, as one array. */
export function variadic<const P extends Parameter[], R extends Parameter>(
  parameters: P,
  rest: R,
  body: (...args: [...ArgumentsOf<P>, Arguments[R][]]) => Value,
): GoFunction {
  const fixed = parameters.length;
  return {
    parameters,
    rest,
    call: (args) => body(...(args.slice(0, fixed) as ArgumentsOf<P>), args.slice(fixed) as Arguments[R][]),
  };
}
