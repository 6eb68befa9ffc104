import { cannotTell } from "../errors.ts";
import {
  type Bytes,
  charactersOf,
  isSpace,
  REPLACEMENT,
  toBytes,
  toLower,
  toText,
  toUpper,
} from "../go/strings.ts";
import { spend } from "../limits.ts";
import { type Functions, func, type GoFunction } from "../signature.ts";

export const CASING: Functions = {
  upper: mapping(toUpper),
  lower: mapping(toLower),
  title: mapping((character, previous) => (separatesWords(previous) ? toUpper(character) : character)),
  untitle: mapping((character, previous) => (isSpace(previous) ? toLower(character) : character)),
  swapcase: mapping((character) => (/\p{Ll}/u.test(character) ? toUpper(character) : toLower(character))),
  camelcase: func(["string"], (text) => toBytes(toPascalCase(toText(text)))),
  snakecase: func(["string"], (text) => toLowerWords(text, "_")),
  kebabcase: func(["string"], (text) => toLowerWords(text, "-")),
};

function mapping(map: (character: string, previous: string) => string): GoFunction {
  return func(["string"], (text) =>
    toBytes(
      charactersOf(text)
        .map((character, index, all) => map(character, all[index - 1] ?? " "))
        .join(""),
    ),
  );
}

function separatesWords(character: string): boolean {
  return character < "\x80" ? /\W/.test(character) : isSpace(character);
}

const CONNECTOR = /[-_\p{White_Space}]/u;
const WORD_START = /(?:^|([-_\p{White_Space}]))(?:(\p{Lu}+)|([^-_\p{White_Space}]))/gu;

/** xstrings.ToPascalCase. A word that starts in capitals goes on in lower case: `HTTP_server` is `HttpServer`. */
function toPascalCase(text: string): string {
  spend(text.length / 4);
  const start = text.search(/[^-_\p{White_Space}]/u);
  // Without a word, the last connector is written twice.
  if (start < 0) return text + text.slice(-1);
  return text.replace(WORD_START, (...[, connector, capitals, other = "", offset]: string[]) => {
    const [first = other, ...rest] = capitals ?? "";
    const isFirstWord = Number(offset) <= start;
    return (isFirstWord ? (connector ?? "") : "") + toUpper(first) + rest.map(toLower).join("");
  });
}

/** A letter of a script that puts spaces between its words. */
const LETTER = String.raw`(?![\u4e00-\u9fcc\u3400-\u4d85\u{20000}-\u{2b81d}])\p{L}`;
const SMALL = String.raw`(?:(?!\p{Lu})${LETTER})`;
const WORD = new RegExp(
  [
    `(?<connector>${CONNECTOR.source}+)`,
    String.raw`(?<punctuation>\p{P}+)`,
    // The last capital of `HTTPServer` starts the next word.
    String.raw`(?<capital>\p{Lu}${SMALL}+|\p{Lu}+?(?=\p{Lu}${SMALL})|\p{Lu}+)`,
    `(?<small>${SMALL}+)`,
    String.raw`(?<number>\p{N}+)`,
    String.raw`(?<other>.(?:(?!${LETTER})[^\p{White_Space}\p{N}\p{P}])*)`,
  ].join("|"),
  "gsu",
);

type Word = { kind: string; text: string };

/** xstrings.ToSnakeCase. A number joins the word before it (`http2`), unless small letters follow (`http_2xx`). */
function toLowerWords(bytes: Bytes, connector: string): Bytes {
  spend(bytes.length);
  const text = toText(bytes);
  if (text.includes(REPLACEMENT)) cannotTell("it changes the case of text that is not UTF-8");
  const words = [...text.matchAll(WORD)].map(({ 0: text, groups = {} }): Word => {
    return { kind: Object.keys(groups).find((kind) => groups[kind]) ?? "other", text };
  });
  let isAfterNumber = false;
  const parts = words.map(({ kind, text }, index) => {
    const continues = isAfterNumber && (kind === "small" || kind === "number");
    const previous = words[index - 1]?.kind ?? "connector";
    const isJoined = kind === "number" && words[index + 1]?.kind !== "small";
    const isSeparated = [previous, kind].some((one) => one === "connector" || one === "punctuation");
    isAfterNumber = continues || kind === "number";
    if (kind === "connector") return connector.repeat(text.length);
    const lowered = kind === "capital" ? [...text].map(toLower).join("") : text;
    return (continues || isJoined || isSeparated ? "" : connector) + lowered;
  });
  return toBytes(parts.join(""));
}
