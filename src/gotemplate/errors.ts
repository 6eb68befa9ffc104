export type ErrorKind =
  | "syntax"
  | "undefined-function"
  | "missing-key"
  /** An argument, a field or a `range` that does not fit its type, or the wrong number of arguments. */
  | "wrong-type"
  | "function-failed"
  /** A variable or a named template that does not exist when it is needed. */
  | "undefined-name";

/** Go would fail here. The message can quote the template and its data; `kind` and `subject` never quote data. */
export class TemplateError extends Error {
  /** In the template's text, from 1. */
  line: number = 0;

  constructor(
    readonly kind: ErrorKind,
    message: string,
    /** The function, or the fields up to the missing key, such as `.Labels.region`. */
    readonly subject?: string,
  ) {
    super(message);
  }
}

/** What Go would do here is not known. The message quotes neither the template nor its data. */
export class CannotTell extends Error {}

export class LimitExceeded extends CannotTell {}

/** A function's error or panic. Its caller adds the function's name. */
export class CallError extends Error {}

export function fail(message: string): never {
  throw new CallError(message);
}

export function cannotTell(reason: string): never {
  throw new CannotTell(reason);
}
