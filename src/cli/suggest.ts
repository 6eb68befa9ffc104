import { closest, distance } from "fastest-levenshtein";
import { UserError } from "#support/errors.ts";

/** Few enough to read at a glance. */
const MOST_LISTED = 8;

/** An error for a word that is not among the known ones, naming the one that was probably meant. */
export function unknown(what: string, word: string, known: string[], seeAlso: string = "--help"): UserError {
  const typed = word.toLowerCase();
  const nearest = closest(typed, known);
  const isNear =
    distance(typed, nearest) <= Math.min(typed.replace(/^-+/, "").length - 1, Math.max(2, typed.length / 4));
  const meant = isNear ? nearest : known.find((candidate) => typed.length > 3 && candidate.includes(typed));
  const hints = [
    known.length <= MOST_LISTED && `use one of ${known.join(", ")}`,
    meant && `did you mean "${meant}"?`,
  ];
  return new UserError(
    `unknown ${what} "${word}"; ${hints.filter(Boolean).join("; ") || `see kubectl fleetdoctor ${seeAlso}`}`,
  );
}
