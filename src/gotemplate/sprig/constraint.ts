// Version constraints as Masterminds/semver checks them, such as `>= 1.29, < 2 || ^3.x`.
import { fail } from "../errors.ts";
import type { Bytes } from "../go/strings.ts";
import { spend } from "../limits.ts";
import { SUFFIXES, Version } from "./version.ts";

const SPACE = "[ \\t\\n\\f\\r]";
const PARTIAL = String.raw`v?([\dxX*|]+)(?:\.([\dxX*|]+))?(?:\.([\dxX*|]+))?${SUFFIXES}`;
const RANGE = new RegExp(`(?<low>${PARTIAL})${SPACE}+-${SPACE}+(?<high>${PARTIAL})`, "g");
/** Each term but the first follows a space or a comma. */
const TERM = new RegExp(
  `(?:^|${SPACE}*,|${SPACE})${SPACE}*(?:(!=|>=|=>|<=|=<|~>|[=<>~^])${SPACE}*)?(${PARTIAL})`,
  "gy",
);
const MAX_LENGTH = 512;
const MAX_ALTERNATIVES = 32;

/** `given` counts the numbers before the first wildcard or gap: 2 for `1.2.x` and for `1.2`. */
type Term = { operator: string; bound: Version; given: number };

/** Returns the test of a version. */
export function parseConstraint(text: Bytes): (version: Version) => boolean {
  spend(text.length);
  if (text.length > MAX_LENGTH) fail("constraint string is too long");
  const alternatives = text.replace(RANGE, " >= $<low>, <= $<high> ").split("||").map(parseTerms);
  if (alternatives.length > MAX_ALTERNATIVES) fail("too many constraint groups");
  return (version) =>
    alternatives.some(
      (terms) =>
        (!version.prerelease || terms.some(({ bound }) => bound.prerelease)) &&
        terms.every((term) => holds(term, version)),
    );
}

function parseTerms(text: Bytes): Term[] {
  const matches = [...text.matchAll(TERM)];
  const rest = text.slice(matches.reduce((length, [whole]) => length + whole.length, 0));
  if (matches.length === 0 || /[^ \t\n\f\r]/.test(rest) || /^\s*,/.test(text)) fail("improper constraint");
  return matches.map(([, operator = "=", whole = "", major, minor, patch, prerelease]) => {
    const numbers = [major, minor, patch];
    const given = [...numbers, undefined].findIndex((number) => /^[xX*]?$/.test(number ?? ""));
    const filled = numbers.map((number, index) => (index < given ? number : "0")).join(".");
    return {
      operator,
      given,
      bound: new Version(given === 3 ? whole : filled + (prerelease ? `-${prerelease}` : "")),
    };
  });
}

function holds(term: Term, version: Version): boolean {
  const { operator, bound, given } = term;
  const order = version.compare(bound);
  const shares = (count: number): boolean => sharesNumbers(bound, version, count);
  const isPartial = given === 1 || given === 2;
  switch (operator) {
    case "<":
      return order < 0;
    case ">=":
    case "=>":
      return order >= 0;
    case ">":
      return order > 0 && !(isPartial && shares(given));
    case "<=":
    case "=<":
      return order <= 0 || (given < 3 && shares(given || 2));
    case "!=":
      return differs(term, version);
    case "^":
      return order >= 0 && shares(sharedUnderCaret(term));
    default:
      return operator === "=" && given === 3 ? order === 0 : order >= 0 && shares(sharedUnderTilde(term));
  }
}

function sharesNumbers(a: Version, b: Version, count: number): boolean {
  return a.numbers.slice(0, count).every((number, index) => number === b.numbers[index]);
}

function differs({ bound, given }: Term, version: Version): boolean {
  if (given === 0 || given === 3) return version.compare(bound) !== 0;
  return !sharesNumbers(bound, version, given) || (given === 2 && version.prerelease !== bound.prerelease);
}

/** Up to the first number that is not 0. */
function sharedUnderCaret({ bound, given }: Term): number {
  return Math.min(given || 3, bound.numbers.findIndex(Boolean) + 1 || 3);
}

/** `~0.0.0` and `*` allow every version. */
function sharedUnderTilde({ bound, given }: Term): number {
  return given === 1 || given === 2 || bound.numbers.some(Boolean) ? Math.min(given, 2) : 0;
}
