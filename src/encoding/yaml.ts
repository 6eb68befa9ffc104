import {
  boolYaml11Tag,
  CORE_SCHEMA,
  defineScalarTag,
  dump,
  EVENT_ID,
  getScalarValue,
  loadAll,
  mergeTag,
  NOT_RESOLVED,
  parseEvents,
  type Schema,
  YAMLException,
  type Event as YamlEvent,
} from "js-yaml";
import { formatPath } from "./diff.ts";
import { type ExactInteger, exactInteger } from "./json.ts";
import { MAX_NESTING } from "./json-splitter.ts";

const INTEGER = /^([-+]?)(0b[01]+|0o?[0-7]+|0x[\da-fA-F]+|\d+)$/;

function resolveInteger(source: string): number | ExactInteger | typeof NOT_RESOLVED {
  const [, sign, digits] = INTEGER.exec(source.replaceAll("_", "")) ?? [];
  if (!digits) return NOT_RESOLVED;
  const magnitude = BigInt(digits.replace(/^0(?=[0-7]+$)/, "0o"));
  const value = sign === "-" ? -magnitude : magnitude;
  return Number.isSafeInteger(Number(value)) ? Number(value) : exactInteger(String(value));
}

/** YAML as Kubernetes' Go library reads it: `yes` is true, `010` is eight, and a date stays text. */
const GO_SCHEMA: Schema = CORE_SCHEMA.withTags(
  boolYaml11Tag,
  mergeTag,
  defineScalarTag("tag:yaml.org,2002:int", {
    implicit: true,
    implicitFirstChars: [..."+-0123456789"],
    resolve: resolveInteger,
    identify: Number.isInteger,
  }),
);

/** The parser takes some 400 bytes for each. An object that etcd stores has a tenth of this at most, in real use. */
const MAX_NODES = 600_000;
/** Quoted text, or what comes before a value. Escapes are consumed, or each `\"` would start a new scan. */
const NODE_START = /"(?:[^"\\\n]|\\.){0,4096}"|\\["\\]|[,[{]|[-:?](?=\s)/g;

/** Counted before parsing, and so only roughly: a block of text with many commas or colons counts too. */
export function hasTooManyNodes(text: string): boolean {
  if (text.length <= MAX_NODES) return false;
  let nodes = 0;
  for (const [mark] of text.matchAll(NODE_START)) if (mark.length === 1 && ++nodes > MAX_NODES) return true;
  return false;
}

/** For JSON too. */
export function refuseTooManyNodes(text: string, firstLine: number): void {
  if (hasTooManyNodes(text))
    throw new SyntaxError(
      `from line ${firstLine} it has more than ${MAX_NODES.toLocaleString("en")} values in one object, which is the limit`,
    );
}

/** Every document in the text. Errors give a line, but never the text itself, which may be a secret. */
export function parseYamlDocuments(
  text: string,
  allowsDuplicateKeys: boolean = false,
  firstLine: number = 1,
): unknown[] {
  refuseTooManyNodes(text, firstLine);
  try {
    const documents = loadAll(text, { schema: GO_SCHEMA, maxDepth: MAX_NESTING, json: allowsDuplicateKeys });
    refuseAliasBomb(documents, text.length);
    return documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const [reason] = error.reason.split(/["!]|: /);
    const place = error.mark
      ? ` at line ${error.mark.line + firstLine}${slipNear(text, error.mark.position)}`
      : "";
    throw new SyntaxError(`it is not valid YAML: ${reason?.trim()}${place}`);
  }
}

/** What pasting leaves behind, and an editor does not show. The parser stops on that line or the next. */
const SLIPS: Record<string, RegExp> = {
  "a tab": /^ *\t/m,
  "a no-break space": /\u00a0/,
  "a code fence": /^```/m,
};

function slipNear(text: string, position: number): string {
  const near = text.slice(Math.max(0, position - 200), position + 200);
  const slip = Object.keys(SLIPS).find((name) => SLIPS[name]?.test(near));
  return slip ? `, near ${slip}` : "";
}

/** For a text that parses: where each item of each document's top-level list starts. */
export function itemOffsetsIn(text: string): number[] {
  const offsets: number[] = [];
  let depth = 0;
  for (const event of parseEvents(text, {})) {
    if (event.type === EVENT_ID.POP) depth--;
    else if (depth === 2) offsets.push(startOf(event));
    if ("start" in event || event.type === EVENT_ID.DOCUMENT) depth++;
  }
  return offsets;
}

/** Where each key and item of a text that parses is, by its path. */
export function placesIn(text: string): Map<string, { line: number; holdsAnchor: boolean }> {
  const places: ReturnType<typeof placesIn> = new Map();
  const events = parseEvents(text, {}).values();
  let [offset, line] = [0, 1];
  const lineOf = (event: YamlEvent): number => {
    for (; offset < startOf(event); offset++) if (text[offset] === "\n") line++;
    return line;
  };
  /** Reads one node, and says whether it has an anchor anywhere. */
  const read = (node: YamlEvent, steps: (string | number)[]): boolean => {
    let hasAnchor = definesAnchor(node);
    for (let index = 0; "start" in node; index++) {
      const first = events.next().value as YamlEvent;
      if (first.type === EVENT_ID.POP) break;
      const [isKey, at] = [node.type === EVENT_ID.MAPPING, lineOf(first)];
      const path = [...steps, isKey && first.type === EVENT_ID.SCALAR ? getScalarValue(text, first) : index];
      if (isKey) read(first, path);
      const holdsAnchor = read(isKey ? (events.next().value as YamlEvent) : first, path);
      places.set(formatPath(path), { line: at, holdsAnchor });
      hasAnchor ||= holdsAnchor;
    }
    return hasAnchor;
  };
  const root = events.drop(1).next().value;
  if (root) read(root, []);
  return places;
}

function definesAnchor(event: YamlEvent): boolean {
  return event.type !== EVENT_ID.ALIAS && "anchorStart" in event && event.anchorStart >= 0;
}

function startOf(event: YamlEvent): number {
  if ("start" in event) return event.start;
  return "valueStart" in event ? event.valueStart : -1;
}

export function parseYaml(text: string): unknown {
  return parseYamlDocuments(text)[0] ?? null;
}

/** Go's parser takes these, and ours does not. */
const ONLY_OURS = /deficient indentation|unknown .*tag|cannot resolve|aliases|nesting|depth|the limit/;

/** Gives a `problem` only for text that Go's parser refuses too. Where that is not known, it is a `suspicion`. */
export function yamlProblemIn(text: string): { problem?: string; suspicion?: string; documents?: unknown[] } {
  try {
    return { documents: parseYamlDocuments(text, true) };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return ONLY_OURS.test(error.message) ? { suspicion: error.message } : { problem: error.message };
  }
}

/** Without aliases, a document is no longer than its text. One long string can be aliased as well as many nodes. */
export function refuseAliasBomb(documents: unknown[], textLength: number): void {
  let budget = 2 * textLength + 2_000_000;
  const visit = (node: unknown, depth: number): void => {
    budget -= typeof node === "string" ? node.length + 1 : 1;
    if (budget < 0 || depth > MAX_NESTING) throw new SyntaxError("its aliases expand beyond any real use");
    if (typeof node !== "object" || node === null) return;
    if (!Array.isArray(node)) for (const key in node) budget -= key.length;
    for (const child of Object.values(node)) visit(child, depth + 1);
  };
  for (const document of documents) visit(document, 0);
}

export function formatYaml(value: unknown): string {
  return dump(value, { lineWidth: -1, noRefs: true, skipInvalid: true });
}
