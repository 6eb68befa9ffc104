// Masks each word of a message that is not known to be safe. Safe are the words of upstream's own error texts, and
// names that fields without values hold.

import ERROR_WORDS from "./error-words.txt" with { type: "text" };
import { CONTEXT_KEY } from "./known-errors.ts";

export const MASK = "***";
/** Go wraps errors from the outside in, so the cause is at the end, and that part is kept longer. */
const [HEAD, TAIL] = [20, 50];

const VOCABULARY: Set<string> = new Set(ERROR_WORDS.split(/\s+/));

/** Upstream prints a value in quotes, or as a Go or JSON structure, where it can be any run of ordinary words. */
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", "`": "`", "{": "}", "[": "]", "<": ">" };
/** After these a value follows without quotes, up to the end. */
const BARE_VALUE = /\b(?:got|given|value|values|unmarshal \S+|near):? $/;
/** Unless one of these comes next, and shows that upstream's own sentence goes on. */
const NOT_A_VALUE =
  /^(?:are|don't|file|for|from|into|template|string|number|integer|boolean|object|array|null)$/;
/** Where a chart's schema names a key, in the words of Helm's newer validator and of its older one. */
const BEFORE_KEY = /(?:- at|missing property|\S -) $/;
const KEY = /^\/?[\w-]{1,63}(?:[./][\w-]{1,63}){0,20}$/;
const GO_FIELD = /cannot unmarshal \w{1,20} into Go struct field ([\w.]{1,300}) of type /;
const FIELD_PATH =
  /^\.?(?:spec|metadata|status|data|stringData|webhooks|rules)(?:\.[a-zA-Z]{1,63}|\[\d{1,4}\]){1,20}$/;
const CHART_KEY = /^\.(?:Values|Release|Chart|Capabilities)(?:\.[a-zA-Z]{1,63}){1,20}$/;

export function mask(message: string, names: string[]): string {
  const field = GO_FIELD.exec(message)?.[1] ?? "";
  const known = new Set(
    [...names, field].flatMap((name) => [name, ...withoutLine(name).split("/")]).filter(Boolean),
  );
  const isOfChart = message.includes("/templates/");
  const isOfSchema = message.includes("don't meet the specifications of the schema");
  const isName = (text: string): boolean =>
    known.has(text) || CONTEXT_KEY.test(text) || FIELD_PATH.test(text) || (isOfChart && CHART_KEY.test(text));
  const words: string[] = [];
  for (const token of tokensOf(message)) {
    const before = `${words.slice(-2).join(" ")} `;
    const isKey = isOfSchema && BEFORE_KEY.test(before) && /^'|:$/.test(token);
    const word = masked(
      token,
      before,
      (text) =>
        isName(text) || isPathOf(text, known) || (isKey && KEY.test(text)) || (isOfSchema && text === "-"),
    );
    if (word.startsWith(MASK) && words.at(-1) === MASK) words.pop();
    words.push(word);
    if (word === MASK && BARE_VALUE.test(before) && /^\w/.test(token)) break;
  }
  return (words.length > HEAD + TAIL ? [...words.slice(0, HEAD), "…", ...words.slice(-TAIL)] : words).join(
    " ",
  );
}

function masked(token: string, before: string, isName: (text: string) => boolean): string {
  const [, open = "", text = "", close = ""] =
    /^([("'`[<]{0,2})(.*?)([)"'`\]>]{0,2}[.,:;]?)$/s.exec(token) ?? [];
  const isBare = !/["'`[<]/.test(open) && (!BARE_VALUE.test(before) || NOT_A_VALUE.test(text));
  const isLineNumber = /^\d{1,6}$/.test(text) && before.endsWith(" line ");
  const isWord = VOCABULARY.has(text.toLowerCase().replace(/\(s$/, ""));
  if (isName(text) || (isBare && (isWord || isLineNumber))) return token;
  // Punctuation can be part of a password too, so a masked word keeps only what parts a sentence.
  return close.endsWith(":") ? `${MASK}:` : MASK;
}

/** Such as `apps/web` or `web/templates/svc.yaml:4:7`. */
function isPathOf(text: string, known: Set<string>): boolean {
  return withoutLine(text)
    .split("/")
    .every((part) => known.has(part));
}

function withoutLine(path: string): string {
  return path.replace(/(?::\d{1,5}){1,2}$/, "");
}

/** Splits at white space, but never inside quotes or brackets. One that is not closed runs to the end. */
function* tokensOf(message: string): Generator<string> {
  let token = "";
  const awaited: string[] = [];
  for (const character of message) {
    if (awaited.length === 0 && /\s/.test(character)) {
      if (token) yield token;
      token = "";
      continue;
    }
    track(awaited, character, token.slice(-1));
    token += character;
  }
  if (token) yield token;
}

/** Keeps the stack of the closing characters that are awaited. */
function track(awaited: string[], character: string, previous: string): void {
  const isApostrophe = character === "'" && /\w/.test(previous);
  const isQuoted = /["'`]/.test(awaited.at(-1) ?? "");
  const closer = CLOSERS[character];
  if (character === awaited.at(-1) && previous !== "\\") awaited.pop();
  else if (closer && !isQuoted && !isApostrophe) awaited.push(closer);
}
