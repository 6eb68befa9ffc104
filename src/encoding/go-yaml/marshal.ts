// sigs.k8s.io/yaml's Marshal. A template that runs over this text depends on its quotes, its order of keys
// and where it folds long lines, and no JavaScript library makes the same choices.
import { isExactInteger, isMap, type JsonMap } from "../json.ts";
import { resolvePlain } from "./scalars.ts";

export type Path = (string | number)[];
/** `paths` has, for each line, the path of the value that is written on it. */
export type Marshalled = { text: string; paths: Path[] };

const WIDTH = 80;
const MAX_SIMPLE_KEY_BYTES = 128;

const UNPRINTABLE = /[^\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/u;
const ESCAPED = new RegExp(String.raw`${UNPRINTABLE.source}|[\n"\\\u2028\u2029]`, "gu");
const INDICATORS = /^(---|\.\.\.|[#,[\]{}&*!|>'"%@` ]|[?-]( |$))|:( |$)| #| $/;
/** Dates and times, and numbers in base 60. */
const OTHER_TYPES =
  /^\d{4}-\d\d?-\d\d?([Tt ]\d\d?:\d\d?:\d\d?[\d.:Z+-]*)?$|^[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?$/;
const ESCAPES: Map<string, string> = new Map(
  [...'\0\x07\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029'].map((raw, index) => [
    raw,
    `\\${'0abtnvfre"\\NLP'[index]}`,
  ]),
);

export function marshalYaml(values: JsonMap): Marshalled {
  const writer = new Writer();
  writer.node(values, [], -2, true);
  return { text: `${writer.lines.join("\n")}\n`, paths: writer.paths };
}

class Writer {
  readonly lines: string[] = [""];
  readonly paths: Path[] = [[]];
  private column = 0;

  /** `indent` is that of the collection around it. After a dash, a collection starts on the same line. */
  node(value: unknown, path: Path, indent: number, followsDash: boolean): void {
    this.paths[this.lines.length - 1] = path;
    const start = (index: number, column: number): void =>
      index === 0 && followsDash ? this.write(" ".repeat(column - this.column)) : this.newLine(column, path);
    if (Array.isArray(value) && value.length > 0) {
      const column = followsDash ? indent + 2 : indent;
      value.forEach((item, index) => {
        start(index, column);
        this.write("-");
        this.node(item, [...path, index], column, true);
      });
    } else if (isMap(value) && Object.keys(value).length > 0) {
      const keys = Object.keys(value).sort(compareKeys);
      keys.forEach((key, index) => {
        start(index, indent + 2);
        this.pair(key, value[key], [...path, key], indent + 2);
      });
    } else {
      this.scalar(value, path, indent + 2);
    }
  }

  private scalar(value: unknown, path: Path, indent: number): void {
    if (this.column > 0) this.write(" ");
    if (typeof value === "string") this.string(value, path, indent);
    else this.write(JSON.stringify(isExactInteger(value) ? Number(value.rawJSON) : (value ?? null)));
  }

  private pair(key: string, value: unknown, path: Path, indent: number): void {
    const isSimple = !key.includes("\n") && Buffer.byteLength(key) <= MAX_SIMPLE_KEY_BYTES;
    if (isSimple) {
      this.write(quoted(key));
    } else {
      this.write("? ");
      this.string(key, path, indent + 2);
      this.newLine(indent, path);
    }
    this.write(":");
    this.node(value, path, indent, !isSimple);
  }

  private string(text: string, path: Path, indent: number): void {
    if (text.includes("\n") && !UNPRINTABLE.test(text) && !/ (\n|$)/.test(text))
      this.literal(text, path, indent);
    else this.folded(quoted(text), path, indent);
  }

  private literal(text: string, path: Path, indent: number): void {
    const chomping = /(^|\n)\n$/.test(text) ? "+" : "";
    this.write(`|${/^[ \n]/.test(text) ? 2 : ""}${text.endsWith("\n") ? chomping : "-"}`);
    for (const line of text.replace(/\n$/, "").split("\n")) {
      this.newLine(line ? indent : 0, path);
      this.write(line);
    }
  }

  /** Past the width, a line ends at the next space between two words, even inside a template's action. */
  private folded(text: string, path: Path, indent: number): void {
    const isDouble = text.startsWith('"');
    const margin = isDouble || text.startsWith("'") ? 1 : 0;
    for (const { 0: part, index } of text.matchAll(/ +|[^ ]+/g)) {
      const isInside = index > margin && index < text.length - 1 - margin;
      const canFold = part.startsWith(" ") && isInside && (isDouble || part.length === 1);
      if (canFold && this.column > WIDTH) {
        this.newLine(indent, path);
        this.write(part.length > 1 ? `\\${part.slice(1)}` : "");
      } else {
        this.write(part);
      }
    }
  }

  private newLine(indent: number, path: Path): void {
    this.lines.push(" ".repeat(indent));
    this.paths.push(path);
    this.column = indent;
  }

  private write(text: string): void {
    this.lines[this.lines.length - 1] += text;
    this.column += text.length;
  }
}

function quoted(text: string): string {
  const needsDouble = resolvePlain(text) !== undefined || OTHER_TYPES.test(text) || text.includes("\n");
  if (needsDouble || UNPRINTABLE.test(text)) return `"${text.replace(ESCAPED, escaped)}"`;
  return INDICATORS.test(text) ? `'${text.replaceAll("'", "''")}'` : text;
}

function escaped(character: string): string {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  if (code.length > 4) return `\\U${code.padStart(8, "0")}`;
  return (
    ESCAPES.get(character) ??
    (code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`)
  );
}

/** Runs of digits compare as numbers, and letters come after everything else. */
function compareKeys(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const [x, y] = [a[at], b[at]];
  if (x === undefined || y === undefined) return a.length - b.length;
  const [isLetterX, isLetterY] = [/\p{L}/u.test(x), /\p{L}/u.test(y)];
  if (isLetterX !== isLetterY) return isLetterX ? 1 : -1;
  // The zero of `10` is no leading zero.
  const lead = (x === "0" || y === "0") && /[1-9]0*$/.test(a.slice(0, at)) ? "1" : "";
  const [m = "", n = ""] = [a, b].map((key) => /^\d*/.exec(key.slice(at))?.[0]);
  return Number(lead + m) - Number(lead + n) || m.length - n.length || (x < y ? -1 : 1);
}
