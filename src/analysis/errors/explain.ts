// A controller's message can quote values, so it is never passed on whole: only its known errors, or its safe words.

import { memoized } from "#support/intern.ts";
import { Sensitive } from "../sensitive.ts";
import { ERRORS, type ErrorName, type KnownError } from "./catalogue.ts";
import { MASK } from "./keys.ts";
import { type MaskContext, mask, namesOf, type Token, tokensOf } from "./mask.ts";
import { recognize } from "./recognize.ts";
import { RANKS } from "./record.ts";

const MOST_REASONS = 6;
const MOST_TEXTS = 3;
const SAY_NO_CAUSE: ErrorName[] = ["unknown", "state", "resource"];

/** What facts keep of a controller's message. */
export type Explanation = {
  /** One for each error in it, with the one that matters most first. */
  errors?: KnownError[];
  reasons?: string[];
  /** The text of the errors for which `reasons` do not say enough, with what could be a value masked. */
  masked?: string;
  text?: Sensitive<string>;
};

/** It is called only if a text must be masked. Undefined means that the text is not kept. */
export type MaskContextOf = () => MaskContext | undefined;

type Analysis = { errors: KnownError[]; reasons: string[]; texts: Token[][]; names: Set<string> };

/** Hundreds of deployments often have the same message. */
const analyse: (message: string) => Analysis = memoized((message: string): Analysis => {
  const found = recognize(message);
  const errors = found.map(({ name, parts }) => ({ name, parts }));
  // Fleet's summaries repeat the errors of many deployments, whose values were not all read.
  const isSummary = errors.some(({ parts }) => parts.failedOn ?? parts.state);
  return {
    errors: errors.sort(byRank),
    reasons: [...new Set(found.flatMap(({ reasons }) => reasons))].slice(0, MOST_REASONS),
    texts: found
      .filter(({ name, parts }) => !isSummary && ERRORS[name].needsText && parts.problem !== "Required value")
      .slice(0, MOST_TEXTS)
      .map(({ text }) => tokensOf(text.whole, text.field)),
    names: namesOf(errors.flatMap(({ parts }) => Object.values(parts))),
  };
});

export function byRank(a: KnownError, b: KnownError): number {
  return RANKS.indexOf(ERRORS[a.name].rank) - RANKS.indexOf(ERRORS[b.name].rank);
}

export function explain(message: string | undefined, contextOf?: MaskContextOf): Explanation {
  if (!message) return {};
  const { errors, reasons, texts, names } = analyse(message);
  const context = texts.length > 0 ? contextOf?.() : undefined;
  return {
    errors,
    reasons,
    masked:
      context &&
      texts.map((tokens) => mask(tokens, { ...context, names: [names, ...context.names] })).join("; "),
    text: new Sensitive(message),
  };
}

export function errorNamed(
  explanation: Explanation | undefined,
  ...names: ErrorName[]
): KnownError | undefined {
  return explanation?.errors?.find(({ name }) => names.includes(name));
}

/** For a finding's evidence. It is undefined where no error is known by name. */
export function errorNamesIn({ errors = [] }: Explanation = {}): ErrorName[] | undefined {
  const names = new Set(errors.map(({ name }) => name).filter((name) => !SAY_NO_CAUSE.includes(name)));
  return names.size > 0 ? [...names] : undefined;
}

/** True if the message has an error that waiting cannot cure. */
export function cannotPass({ errors = [] }: Explanation): boolean {
  return errors.some(({ name }) => !ERRORS[name].canPassByItself);
}

/** Ends a sentence, with the reasons if there are any, and the masked message if they do not say enough. */
export function because(sentence: string, { reasons = [], masked }: Explanation = {}): string {
  const known = reasons.length > 0 ? `${sentence}: ${reasons.join("; ")}.` : `${sentence}.`;
  return masked
    ? `${known} The error, with ${MASK} for what could be a value: ${masked.replace(/\.?$/, ".")}`
    : known;
}
