// Go's regexp is RE2. JavaScript's own has another syntax, and can take exponential time.
import { RE2JS, RE2JSException } from "re2js";
import { cannotTell, fail, LimitExceeded } from "../errors.ts";
import { type Bytes, join, toBytes, toValidText } from "../go/strings.ts";
import { spend, spendBytes } from "../limits.ts";
import { type Functions, func, type GoFunction } from "../signature.ts";
import { Slice } from "../values.ts";
import { orElse, withMustForms } from "./must.ts";

const MAX_PATTERN_BYTES = 4096;
const MAX_CACHED = 64;
/** From Go 1.25 a Unicode class has aliases, and its name may be in any case. These are the same everywhere. */
const OTHER_CLASS = /\\[pP](?!\{\^?(?:[LMNPSZ][a-z]?|Latin|Greek|Cyrillic|Han|Arabic|Hebrew)\}|[LMNPSZ])/;
/** A template runs its few patterns once for each cluster. */
const compiled: Map<Bytes, RE2JS> = new Map();

const regexMatch: GoFunction = func(
  ["string", "string"],
  (pattern, text) => findAll(pattern, text, 1).length > 0,
);

export const REGEX: Functions = {
  regexMatch: orElse(false, regexMatch),
  mustRegexMatch: regexMatch,
  regexQuoteMeta: func(["string"], (text) => text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&")),
  ...withMustForms({
    regexFind: func(["string", "string"], (pattern, text) => findAll(pattern, text, 1)[0]?.groups[0] ?? ""),
    regexFindAll: func(["string", "string", "int"], (pattern, text, limit) =>
      strings(findAll(pattern, text, limit).map(({ groups }) => groups[0] ?? "")),
    ),
    regexReplaceAll: func(["string", "string", "string"], (pattern, text, replacement) =>
      replace(pattern, text, (match) => expand(replacement, match)),
    ),
    regexReplaceAllLiteral: func(["string", "string", "string"], (pattern, text, replacement) =>
      replace(pattern, text, () => replacement),
    ),
    regexSplit: func(["string", "string", "int"], split),
  }),
};

/** Its offsets count bytes. */
type Match = { start: number; end: number; groups: Bytes[]; names: Record<string, number> };

function strings(items: Bytes[]): Slice {
  return new Slice(items, "string", items.length > 0 ? "ordered" : "nil");
}

function compile(pattern: Bytes): RE2JS {
  if (pattern.length > MAX_PATTERN_BYTES)
    throw new LimitExceeded(`it has a regular expression of more than ${MAX_PATTERN_BYTES} bytes`);
  const names = Array.from(pattern.matchAll(/\(\?P?<(\w+)>/g), ([, name]) => name);
  if (new Set(names).size < names.length || OTHER_CLASS.test(pattern))
    cannotTell("it has a regular expression that Go may read otherwise than we do");
  try {
    const regex = compiled.get(pattern) ?? RE2JS.compile(toValidText(pattern) ?? fail("invalid UTF-8"));
    if (compiled.size >= MAX_CACHED) compiled.clear();
    compiled.set(pattern, regex);
    return regex;
  } catch (error) {
    if (error instanceof RE2JSException) fail(error.message);
    throw error;
  }
}

/** A negative limit is none. As in Go, an empty match right after another does not count. */
function findAll(pattern: Bytes, text: Bytes, limit: number): Match[] {
  const regex = compile(pattern);
  spend(regex.programSize() * (1 + text.length / 16));
  const input = toValidText(text) ?? cannotTell("it searches text that is not UTF-8");
  const matcher = regex.matcher(input);
  const matches: Match[] = [];
  let searched = 0;
  while (matches.length !== limit && matcher.find()) {
    const groups = Array.from({ length: regex.groupCount() + 1 }, (_, group) =>
      toBytes(matcher.group(group) ?? ""),
    );
    // Each search can read to the end of the text.
    spend(groups.length + text.length / 64);
    const previous = matches.at(-1)?.end;
    const start = (previous ?? 0) + toBytes(input.slice(searched, matcher.start())).length;
    const end = start + (groups[0]?.length ?? 0);
    if (end === previous) continue;
    matches.push({ start, end, groups, names: regex.namedGroups() });
    searched = matcher.end();
  }
  return matches;
}

function replace(pattern: Bytes, text: Bytes, replacement: (match: Match) => Bytes): Bytes {
  const matches = findAll(pattern, text, -1);
  const parts = matches.flatMap((match, index) => [
    text.slice(matches[index - 1]?.end ?? 0, match.start),
    replacement(match),
  ]);
  return join([...parts, text.slice(matches.at(-1)?.end ?? 0)], "");
}

/** `$1x` names the group `1x`, and a group that does not exist is empty. */
function expand(template: Bytes, { groups, names }: Match): Bytes {
  spendBytes(template.length);
  return template.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (_, braced?: string, bare?: string) => {
    const name = braced ?? bare;
    if (name === undefined) return "$";
    const group = groups[/^(0|[1-9]\d*)$/.test(name) ? Number(name) : (names[name] ?? -1)] ?? "";
    spend(1 + group.length / 64);
    return group;
  });
}

function split(pattern: Bytes, text: Bytes, limit: number): Slice {
  const matches = findAll(pattern, text, limit);
  if (limit === 0) return strings([]);
  if (pattern && !text) return strings([""]);
  const parts: Bytes[] = [];
  let last = { start: 0, end: 0 };
  for (const match of matches) {
    if (parts.length === limit - 1) break;
    if (match.end > 0) parts.push(text.slice(last.end, match.start));
    last = match;
  }
  return new Slice(last.start === text.length ? parts : [...parts, text.slice(last.end)], "string");
}
