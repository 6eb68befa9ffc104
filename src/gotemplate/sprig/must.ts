import { CallError } from "../errors.ts";
import type { Functions, GoFunction } from "../signature.ts";
import type { Value } from "../values.ts";

/** `mustFirst` returns the error that `first` panics with. To a template the two are the same. */
export function withMustForms(functions: Functions): Functions {
  const strict = Object.entries(functions).map(([name, definition]) => [
    `must${name.charAt(0).toUpperCase()}${name.slice(1)}`,
    definition,
  ]);
  return { ...functions, ...Object.fromEntries(strict) };
}

/** For the few functions that swallow the error of their `must` form. */
export function orElse(fallback: Value, strict: GoFunction): GoFunction {
  const call = (args: Value[]): Value => {
    try {
      return strict.call(args);
    } catch (error) {
      if (error instanceof CallError) return fallback;
      throw error;
    }
  };
  return { ...strict, call };
}
