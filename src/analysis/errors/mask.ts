// Hides what could be a value in an error's text, and shows what is a name. A word is shown only if it is known to be
// safe: upstream's own texts use it, or a field without values holds it, or it is the path of a key.

import { CONTEXT_KEY, MASK, withoutTokens } from "./keys.ts";
import WORDS from "./words.txt" with { type: "text" };

/** What was read of the object that the error is about. The sets are built by `namesOf` and `wordsOf`. */
export type MaskContext = {
  /** The names that fields without values hold. */
  names: Set<string>[];
  /** The words of its values. They are hidden, however ordinary they are. */
  values: Set<string>[];
  /** The words that the chart's templates pass to `fail` and `required`. */
  messages?: Set<string>;
};

/** One token of the text. It is shown always, never, or if the context vouches for it as a name or a chart's word. */
export type Token = {
  token: string;
  text: string;
  isShown: boolean | "unless-value" | "if-name" | "if-message";
};

/** Go wraps errors from the outside in, so the cause is at the end, and that part is kept longer. */
const [HEAD, TAIL] = [20, 50];
const LONGEST_TOKEN = 700;

const VOCABULARY: Set<string> = new Set(WORDS.split(/\s+/));

/** Upstream prints a value in quotes, or as a Go or JSON structure, where it can be any run of ordinary words. */
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", "`": "`", "{": "}", "[": "]", "<": ">" };
/** After these words a value follows without quotes, up to the end. */
const BEFORE_VALUE = /\b(?:got|given|value|values|unmarshal \S+|near|iterate over):? $/;
/** One of these words shows that upstream's own sentence goes on instead. */
const NOT_A_VALUE =
  /^(?:are|don't|file|for|from|into|template|string|number|integer|boolean|object|array|null|map\w*|interface|float64|int64|bool)$/;
/** A template prints what follows by itself. */
const BEFORE_MESSAGE = /(?<=execution error at \([^)]{0,600}\): |error calling (?:fail|required):\s)/;

/** Where a chart's schema names a key, in the words of Helm's newer validator and of its older one. */
const BEFORE_SCHEMA_KEY = /(?:- at|propert(?:y|ies)|\S -) $/;
const BEFORE_KIND = /\bkind:? $/;
const KEY = /^\/?[\w-]{1,253}(?:[./][\w-]{1,253}){0,20}$/;
const KIND = /^(?:Kind=)?[A-Z][A-Za-z\d]{1,62}$/;
/** The API server's way of naming an object, such as `storageclasses.storage.k8s.io "fast" not found`. */
const OBJECT =
  /^[A-Za-z][A-Za-z\d.-]{1,320} "[a-z\d][a-z\d.-]{0,252}"(?: not found| is forbidden| is invalid| already exists|: the object)/;
const FIELD_PATH =
  /^\.?(?:spec|metadata|status|data|stringData|binaryData|webhooks|rules|subjects|roleRef)(?:\.[\w-]{1,63}|\[[\w./-]{1,317}\]?){1,20}$/;
const CHART_KEY = /^\$?\.(?:Values|Release|Chart|Capabilities)(?:\.\w{1,253}){1,20}$/;

export function namesOf(names: (string | undefined)[]): Set<string> {
  return new Set(names.flatMap((name = "") => [name, ...withoutLine(name).split("/")]).filter(Boolean));
}

/** The words of a text, or of all the leaves of some values. Keys are names, and are left out. */
export function wordsOf(values: unknown): Set<string> {
  const [words, open] = [new Set<string>(), [values]];
  for (const node of open)
    if (typeof node === "object") for (const child of Object.values(node ?? {})) open.push(child);
    else if (node !== undefined) for (const word of wordsIn(String(node))) words.add(word);
  return words;
}

function wordsIn(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Does the part of masking that is the same wherever a message occurs. `field` is the one that it refuses. */
export function tokensOf(error: string, field?: string): Token[] {
  const [ofUpstream = "", ...ofChart] = error.split(BEFORE_MESSAGE);
  const printed = ofChart.join("").split(/\s+/).filter(Boolean);
  const tokens = [
    ...judged(ofUpstream, field),
    ...printed.map((token): Token => ({ token, text: token, isShown: "if-message" })),
  ].filter(({ isShown }, index, all) => isShown || index === 0 || all[index - 1]?.isShown);
  const gap: Token = { token: "…", text: "", isShown: true };
  return tokens.length > HEAD + TAIL ? [...tokens.slice(0, HEAD), gap, ...tokens.slice(-TAIL)] : tokens;
}

export function mask(tokens: Token[], { names, values, messages }: MaskContext): string {
  const isValue = (word: string): boolean => values.some((words) => words.has(word));
  const isName = (text: string): boolean => names.some((known) => known.has(text));
  const isSafe = ({ text, isShown }: Token): boolean => {
    if (typeof isShown === "boolean") return isShown;
    const words = wordsIn(text);
    if (isShown === "unless-value") return !words.some(isValue);
    if (isShown === "if-message")
      return words.length > 0 && words.every((word) => messages?.has(word) && !isValue(word));
    // A template's path holds the chart's name, which the values often hold too.
    const isPath = withoutLine(text).split("/").every(isName);
    return (isName(text) || isPath) && (text.includes("/templates/") || !words.every(isValue));
  };
  const shown: string[] = [];
  for (const one of tokens) {
    // Punctuation can be part of a password too, so a masked word keeps only what parts a sentence.
    const word = isSafe(one) ? one.token : `${MASK}${one.token.endsWith(":") ? ":" : ""}`;
    if (word.startsWith(MASK) && shown.at(-1) === MASK) shown.pop();
    shown.push(word);
  }
  return shown.join(" ");
}

/** Where a token stands. That decides whether it can be a key or a kind. */
type Position = {
  before: string;
  previous?: Token;
  field?: string;
  isOfChart: boolean;
  isOfSchema: boolean;
  namesObject: boolean;
};

function judged(error: string, field?: string): Token[] {
  const isOfSchema = error.includes("don't meet the specifications of the schema");
  // Each complaint of a schema has a line of its own, so a quote that is not closed cannot reach into the next.
  const lines = isOfSchema ? error.split(/\n\s*(?=- )/) : [error];
  const tokens: Token[] = [];
  let isOfChart = error.includes("/templates/");
  const all = lines.flatMap((line) => [...splitAtSpaces(line)]);
  for (const [index, token] of all.entries()) {
    const before = `${tokens
      .slice(-2)
      .map((one) => one.token.slice(-40))
      .join(" ")} `;
    // The template that `tpl` runs is a value.
    isOfChart &&= !before.endsWith("calling tpl: ");
    const namesObject = [index - 1, index].some((start) => startsObject(all, start));
    const one = judge(token, { before, previous: tokens.at(-1), field, isOfChart, isOfSchema, namesObject });
    const isValue = BEFORE_VALUE.test(before) && /^[\w-]/.test(token) && !NOT_A_VALUE.test(one.text);
    tokens.push(isValue ? { ...one, isShown: false } : one);
    // A number is over at its colon, but a text can go on to the end.
    if (isValue && !/^-?[\d.]+:$/.test(token)) break;
  }
  return tokens;
}

function startsObject(tokens: string[], start: number): boolean {
  const four = tokens[start + 1]?.startsWith('"') ? tokens.slice(start, start + 4) : [];
  return OBJECT.test(four.map((token) => token.slice(0, LONGEST_TOKEN)).join(" "));
}

function judge(token: string, position: Position): Token {
  if (token.length > LONGEST_TOKEN) return { token: token.slice(-1), text: "", isShown: false };
  const [, open = "", text = ""] = /^([("'`[<]{0,2})(.*?)[)"'`\]>]{0,2}[.,:;]?$/s.exec(token) ?? [];
  if (isKey(token, text, position)) return { token: withoutTokens(token), text, isShown: true };
  const { before, isOfSchema, namesObject } = position;
  const isBare = !/["'`[<]/.test(open);
  if (
    (isBare && /^\d{1,6}$/.test(text) && before.endsWith(" line ")) ||
    (isOfSchema && /^(?:-|'':|\(root\):)$/.test(token))
  )
    return { token, text, isShown: true };
  const isKind = KIND.test(text) && (BEFORE_KIND.test(before) || text.startsWith("Kind="));
  const isWord = isBare && VOCABULARY.has(text.toLowerCase().replace(/\(s$/, ""));
  return { token, text, isShown: isKind || (isWord || namesObject ? "unless-value" : "if-name") };
}

function isKey(
  token: string,
  text: string,
  { before, previous, field, isOfChart, isOfSchema }: Position,
): boolean {
  if (token === `${field}:` || CONTEXT_KEY.test(text) || (isOfChart && CHART_KEY.test(text))) return true;
  if (BEFORE_VALUE.test(before)) return false;
  if (FIELD_PATH.test(text)) return true;
  if (!KEY.test(text)) return false;
  if (/(?:unknown field (?=")|evaluate field )\S*$/.test(before + token)) return true;
  if (before.endsWith("struct field ") && text.includes(".")) return true;
  // A schema lists several keys as `properties 'a', 'b'`.
  const isListed = previous?.isShown === true && previous.token.endsWith("',") && token.startsWith("'");
  return (
    isOfSchema &&
    (isListed ||
      (BEFORE_SCHEMA_KEY.test(before) && (/^'|:$/.test(token) || /Additional property $/.test(before))))
  );
}

function withoutLine(path: string): string {
  return path.replace(/(?::\d{1,5}){1,2}$/, "");
}

/** Splits at white space, but never inside quotes or brackets. One that is not closed runs to the end. */
function* splitAtSpaces(text: string): Generator<string> {
  const awaited: string[] = [];
  let start = 0;
  for (const { 0: character, index } of text.matchAll(/[\s"'`{}[\]<>]/g)) {
    if (!/\s/.test(character)) track(awaited, character, text.charAt(index - 1));
    else if (awaited.length === 0) {
      if (index > start) yield text.slice(start, index);
      start = index + 1;
    }
  }
  if (start < text.length) yield text.slice(start);
}

/** Keeps the stack of the closing characters that are awaited. */
function track(awaited: string[], character: string, previous: string): void {
  const isApostrophe = character === "'" && /\w/.test(previous);
  const isQuoted = /["'`]/.test(awaited.at(-1) ?? "");
  const closer = CLOSERS[character];
  if (character === awaited.at(-1) && previous !== "\\") awaited.pop();
  else if (closer && !isQuoted && !isApostrophe) awaited.push(closer);
}
