import { UserError } from "../support/errors.ts";

/** An error for a word that is not among the known ones, naming the closest. */
export function unknown(what: string, word: string, known: string[]): UserError {
  return new UserError(`unknown ${what} "${word}"; use one of ${known.join(", ")}`);
}
