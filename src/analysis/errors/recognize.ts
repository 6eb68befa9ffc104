// Finds the record for each error of a message.

import { describeRef } from "#kube/objects.ts";
import { ERROR_NAMES, ERRORS, type ErrorName, type KnownError } from "./catalogue.ts";
import { withoutTokens } from "./keys.ts";
import { OBJECT_PATTERNS, PLACES } from "./places.ts";
import { type Parts, RANKS } from "./record.ts";
import { type ErrorText, QUOTED, splitErrors } from "./split.ts";

export type Recognized = KnownError & { reasons: string[]; text: ErrorText };

const BY_RANK: ErrorName[] = ERROR_NAMES.toSorted(
  (a, b) => RANKS.indexOf(ERRORS[a].rank) - RANKS.indexOf(ERRORS[b].rank),
);

/** A template's expression is the chart's own text, and can hold any word, just as a quoted name can. */
const SET_OFF = new RegExp(`${QUOTED}|(?<= at )<[^>]{1,600}(?=>)`, "g");

export function recognize(message: string): Recognized[] {
  return splitErrors(message).map(recognizeOne);
}

function recognizeOne(text: ErrorText): Recognized {
  const find = finderFor(text.searchable);
  const places = PLACES.flatMap(({ pattern, words }) => {
    const parts = find(pattern);
    return parts ? { parts, reason: words?.(parts, "") } : [];
  });
  const object = OBJECT_PATTERNS.values().map(find).find(Boolean);
  const around: Parts = Object.assign(
    {},
    ...places.map(({ parts }) => parts),
    object,
    safe({ field: text.field }),
  );
  const matches = BY_RANK.filter(
    (name) => !text.field || ERRORS[name].isOfField || name === "unknown",
  ).flatMap((name) => {
    const own = find(ERRORS[name].pattern);
    return own ? { name, parts: { ...around, ...own } } : [];
  });
  const [first] = matches as [KnownError];
  const reasons = matches
    .filter((one) => one === first || ERRORS[one.name].rank !== "fallback")
    .map(({ name, parts }) => ERRORS[name].words?.(parts, objectIn(parts)));
  return {
    name: first.name,
    parts: Object.fromEntries(Object.entries(first.parts).filter(([part]) => !part.startsWith("unsafe"))),
    reasons: [...places.map(({ reason }) => reason), ...reasons].filter((reason) => reason !== undefined),
    text,
  };
}

/** Gives the named groups of a pattern's first match that does not start inside quotes. */
function finderFor(text: string): (pattern: RegExp) => Parts | undefined {
  const outside = text.replace(SET_OFF, (quoted) => quoted.charAt(0).padEnd(quoted.length, "\0"));
  return (pattern: RegExp): Parts | undefined => {
    if (!pattern.test(text)) return undefined;
    const matches = text.matchAll(new RegExp(pattern, `${pattern.flags}g`));
    const match = matches.find(({ index }) => outside[index] !== "\0");
    return match && safe(match.groups ?? {});
  };
}

/** Drops the groups that did not match, and masks the tokens among keys. */
function safe(parts: Parts): Parts {
  const given = Object.entries(parts).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return Object.fromEntries(
    given.map(([part, text]) => [part, part === "field" || part === "key" ? withoutTokens(text) : text]),
  );
}

function objectIn({ kind, namespace, name }: Parts): string {
  return kind && name ? describeRef({ kind, namespace, name }) : "an object";
}
