// sigs.k8s.io/yaml's Unmarshal into an `any`. js-yaml parses YAML 1.2 and Go 1.1, so some texts get no answer.
import {
  CHOMPING_MODE,
  constructFromEvents,
  defineMappingTag,
  defineScalarTag,
  EVENT_ID,
  FAILSAFE_SCHEMA,
  mapTag,
  mergeTag,
  NOT_RESOLVED,
  parseEvents,
  SCALAR_STYLE,
  type Schema,
  YAMLException,
} from "js-yaml";
import { MAX_NESTING } from "../json-splitter.ts";
import { refuseAliasBomb } from "../yaml.ts";
import { resolvePlain } from "./scalars.ts";

/** Every number is a float64. With neither field, what Go makes of the text is not known. */
export type Unmarshalled = { value?: unknown; problem?: { line?: number } };

const NO_JSON_KEY = "a key that JSON cannot hold";

const SHORT_NUMBER = /^-?(\d{1,6}|\d{1,3}\.\d{1,3})$/;

const SCHEMA: Schema = FAILSAFE_SCHEMA.withTags(
  defineScalarTag("tag:yaml.org,2002:null", {
    implicit: true,
    resolve: (text) => {
      const value = resolvePlain(text);
      return value === undefined ? NOT_RESOLVED : value;
    },
    identify: () => false,
  }),
  mergeTag,
  defineMappingTag(mapTag.tagName, {
    create: mapTag.create,
    has: mapTag.has,
    keys: mapTag.keys,
    get: mapTag.get,
    identify: () => false,
    addPair: (map, key, value) => {
      if (typeof key === "object") return NO_JSON_KEY;
      // Go writes a float that is a key with 32 bits, and -0 with its sign.
      const isRewritten = typeof key === "number" && (Object.is(key, -0) || !SHORT_NUMBER.test(String(key)));
      return isRewritten ? "a long number" : mapTag.addPair(map, key, value);
    },
  }),
);

/** Characters that Go refuses anywhere in a document. */
export const UNPRINTABLE = /[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
/** The line breaks of YAML 1.1 alone, byte order marks, directives, further documents, and tabs as indentation. */
const READ_DIFFERENTLY =
  /[\x85\u2028\u2029\ufeff]|^%|\n(---|\.\.\.)(\s|$)|^ +---|^[ ?:-]*\t|^[ -]*\?\s+[|>]/m;
/** Go refuses these too. */
const COMMON_ERRORS =
  /^(bad indentation of a|can not read a block mapping entry|expected ':'|expected the node content|missed comma|unexpected end of the|unknown escape|expected hexadecimal|unidentified alias|a line break is expected|a whitespace character is expected|end of the stream or|a key that JSON)/;
/** Go stops reading where the first node ends. A map or a list in the first column ends only with the text. */
const FILLS_TEXT = /^\n*(- |([\w./-]+|"[\w./ -]*"):\s)/;
/** Nor does a line of plain text end early, or a bracket or a quote that is never closed. */
const NEVER_ENDS = /^ *[^\s[{"'|>!&#][^\n\r#]*\n?$|^\s*(\[[^\]]*|\{[^}]*|"[^"]*|'[^']*)$/;
/** Go takes a block of text that is not indented, and a dash alone in braces. */
const ONLY_OURS = /^ *[|>]|-[,}\]]/m;

export function unmarshalYaml(text: string): Unmarshalled {
  if (UNPRINTABLE.test(text)) return { problem: {} };
  if (READ_DIFFERENTLY.test(text)) return {};
  try {
    const value = load(text);
    if (text.includes("*")) refuseAliasBomb([value], text.length);
    return /\.(inf|nan)/i.test(text) && !hasOnlyFiniteNumbers(value) ? { problem: {} } : { value };
  } catch (error) {
    if (error instanceof SyntaxError) return {};
    if (!(error instanceof YAMLException)) throw error;
    const isReached = FILLS_TEXT.test(text) || NEVER_ENDS.test(text);
    const isCertain = isReached && COMMON_ERRORS.test(error.reason) && !ONLY_OURS.test(text);
    return isCertain ? { problem: { line: error.mark && error.mark.line + 1 } } : {};
  }
}

function load(source: string): unknown {
  const events = parseEvents(source, { maxDepth: MAX_NESTING });
  const last = events.findLast(({ type }) => type !== EVENT_ID.POP);
  // Where a block of text runs to the very end, js-yaml adds the line break that is not there.
  if (
    last?.type === EVENT_ID.SCALAR &&
    last.style >= SCALAR_STYLE.LITERAL_BLOCK &&
    last.valueEnd >= source.length
  ) {
    const lastLine = source.slice(source.lastIndexOf("\n") + 1);
    if (lastLine.trim()) last.chomping = CHOMPING_MODE.STRIP;
    else if (lastLine && (lastLine.length > last.indent || last.chomping === CHOMPING_MODE.KEEP))
      throw new SyntaxError("a block of text ends in spaces");
  }
  return constructFromEvents(events, { source, schema: SCHEMA, json: true })[0] ?? null;
}

function hasOnlyFiniteNumbers(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  return typeof value !== "object" || value === null || Object.values(value).every(hasOnlyFiniteNumbers);
}
