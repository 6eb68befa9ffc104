// A controller's message can quote values, so it is never passed on whole: only its known errors, or its safe words.

import type { KnownError } from "./known-errors.ts";
import { KNOWN_ERRORS, PLACES } from "./known-errors.ts";
import { MASK, mask } from "./mask.ts";
import { Sensitive } from "./sensitive.ts";

/** Kubernetes cuts a condition's message at 32 KiB; Fleet's own have no limit. */
const LONGEST_READ = 32 * 1024;
const MOST_REASONS = 5;

/** After one of these come values, or the words of a chart or a webhook, which can look like anything. */
const FREE_TEXT = new RegExp(
  [
    "as helm values: ",
    "execution error at \\([^)]*\\): ",
    "error calling \\w+: ",
    "(?:Invalid|Unsupported|Duplicate) value: ",
    "denied (?:the )?request: ",
    "error (?:converting YAML|unmarshaling|unmarshalling)",
    "\\byaml: ",
    "don't meet the specifications",
    "cannot unmarshal ",
    "invalid type for ",
    "expected \\w+, got ",
    " (?:with|to) patch: ",
    " modified \\{",
    // A syntax error in a template quotes the text that it met.
    "template: [^\\s:]+:\\d+: (?!function )",
  ].join("|"),
);

/** What facts keep of a controller's message. */
export type Explanation = {
  reasons?: string[];
  /** The known errors in it, each with the names that it concerns. */
  known?: Partial<Record<KnownError, string[]>>;
  /** The message with its unsafe words masked, where no known error says what went wrong. */
  masked?: string;
  text?: Sensitive<string>;
};

/** The part of a message in which a name is really the name of something. */
export function beforeFreeText(message: string): string {
  const text = message.slice(0, LONGEST_READ);
  const marker = FREE_TEXT.exec(text);
  return marker ? text.slice(0, marker.index + marker[0].length) : text;
}

type Match = { name: KnownError; reason: string; names: string[] };

function matchesIn(message: string): Match[] {
  const [whole, head] = [message.slice(0, LONGEST_READ), beforeFreeText(message)];
  return KNOWN_ERRORS.flatMap(({ name, pattern, words }) => {
    const isFixed = typeof words === "string" && !words.includes("$");
    const [match, ...groups] = pattern.exec(isFixed ? whole : head) ?? [];
    if (match === undefined) return [];
    if (typeof words !== "string") return { name, reason: words(groups[0] ?? ""), names: [] };
    const reason = words.replace(/\$(\d)/g, (_, group: string) => groups[Number(group) - 1] ?? "");
    return { name, reason, names: isFixed ? [] : groups.filter(Boolean) };
  });
}

export function reasonsIn(message: string = ""): string[] {
  return explain(message).reasons ?? [];
}

/** `names` are those that fields without values hold. They are asked for only if the message must be masked. */
export function explain(message: string | undefined, names: () => string[] = () => []): Explanation {
  if (!message) return {};
  const matches = matchesIn(message);
  const isKnown = matches.some(({ name }) => !PLACES.has(name));
  const safe = (): string[] => [...names(), ...matches.flatMap((match) => match.names)];
  return {
    reasons: matches.slice(0, MOST_REASONS).map(({ reason }) => reason),
    known: Object.fromEntries(matches.map((match) => [match.name, match.names])),
    masked: isKnown ? undefined : mask(message.slice(0, LONGEST_READ), safe()),
    text: new Sensitive(message),
  };
}

/** Ends a sentence, with the reasons if there are any, and the masked message if they do not say enough. */
export function because(sentence: string, { reasons = [], masked }: Explanation = {}): string {
  const known = reasons.length > 0 ? `${sentence}: ${reasons.join("; ")}.` : `${sentence}.`;
  return masked
    ? `${known} The error, with ${MASK} for what could be a value: ${masked.replace(/\.?$/, ".")}`
    : known;
}
