// Splits a message into its errors, and sets apart the values and the free text in each. Those can look like any
// error, so no pattern may be tried on them.

export type ErrorText = {
  /** The error as it was written. For an error of one field, this starts at the field. */
  whole: string;
  /** The error with all that leads up to it, and without its values and free text. */
  searchable: string;
  /** The field that the API server refuses. */
  field?: string;
};

/** Fleet's conditions have no limit. An error that quotes a whole Pod template is some tens of kilobytes long. */
const LONGEST_MESSAGE = 256 * 1024;
const LONGEST_SEARCHABLE = 4096;
const MOST_ERRORS = 20;

/** A string as Go's %q prints it. One that is not closed ends with its line. */
export const QUOTED = '"[^"\\\\\\n]*(?:\\\\.[^"\\\\\\n]*)*"?';

/** Helm joins the errors of its objects with `&&`, and starts each with one of these: pkg/kube/client.go. */
const NEXT_OBJECT =
  ' && (?=server-side apply failed for object |conflict occurred while applying object |cannot patch "|failed to (?:create|replace|patch|refresh|delete|get|upgrade|encode) |unable to get data )';

const FIELD = "[A-Za-z][\\w./\\[\\]-]{0,600}";
const PROBLEM =
  "(?:(?:Invalid|Required|Unsupported|Duplicate) value|Forbidden|Not found|Too long|Too many)\\b";

/** What follows is the words of a chart, a policy or a parser, up to the end of the message. */
const FREE_TEXT: string[] = [
  "as helm values: ",
  "execution error at \\([^)]{0,600}\\): ",
  "error calling (?!include:|template:|lookup:)\\w{1,63}:",
  "can't iterate over ",
  "denied (?:the )?request: ",
  "error (?:converting YAML|unmarshaling|unmarshalling)",
  "\\byaml: ",
  "don't meet the specifications",
  // A probe that runs a command reports that command's output.
  '^\\w{1,9} probe (?:failed|errored): (?!HTTP probe failed with statuscode: \\d{3}$|Get "|dial tcp )',
  // A syntax error in a template quotes the text that it met.
  "(?:template: [^\\s:]{1,300}:\\d{1,9}|parse error at \\([^)]{0,600}\\)): (?!function )",
];

/** What follows is a value that is not set off in any way, up to the end of this object's error. */
const BARE_VALUE: string[] = [
  "cannot unmarshal ",
  "invalid type for ",
  "expected [\\w ()]{1,40}[,;] got ",
  "error found in #",
];

const MARKS = new RegExp(
  [
    QUOTED,
    `(?<nextObject>${NEXT_OBJECT})`,
    `(?<fieldStart> is invalid: \\[?|, )(?=(?<field>${FIELD}): ${PROBLEM})`,
    "(?<value>(?:(?:Invalid|Unsupported|Duplicate) value|Not found| (?:with|to) patch): | modified (?=\\{))",
    `(?<freeText>${FREE_TEXT.join("|")})`,
    `(?<bareValue>${BARE_VALUE.join("|")})`,
  ].join("|"),
  "g",
);

export function splitErrors(message: string): ErrorText[] {
  const text = unwrapped(message.slice(0, LONGEST_MESSAGE));
  const splitter = new Splitter(text);
  MARKS.lastIndex = 0;
  for (let mark = MARKS.exec(text); mark && splitter.errors.length < MOST_ERRORS; mark = MARKS.exec(text))
    MARKS.lastIndex = splitter.take(mark);
  return splitter.finish();
}

class Splitter {
  readonly errors: ErrorText[] = [];
  /** Where the present error starts, and up to where `searchable` has been filled. */
  private start = 0;
  private copied = 0;
  private searchable = "";
  private field: string | undefined;
  /** The words before a list of fields. They name the object for every error in the list. */
  private lead: string | undefined;
  private isInValue = false;

  constructor(private readonly text: string) {}

  /** Returns where to look for the next mark. */
  take({ 0: mark, index, groups = {} }: RegExpExecArray): number {
    const end = index + mark.length;
    if (groups.nextObject) {
      this.endError(index, end);
      this.lead = undefined;
    } else if (this.isInValue) return end;
    else if (groups.fieldStart) this.startField(groups.fieldStart, groups.field, index, end);
    else if (groups.value) {
      this.copyUpTo(end);
      this.copied = endOfValue(this.text, end);
      return this.copied;
    } else if (groups.freeText || groups.bareValue) {
      this.copyUpTo(end);
      this.isInValue = true;
      if (groups.freeText) return this.text.length;
    }
    return end;
  }

  finish(): ErrorText[] {
    if (this.errors.length < MOST_ERRORS) this.endError(this.text.length, this.text.length);
    return this.errors;
  }

  private startField(mark: string, field: string | undefined, index: number, end: number): void {
    const isFirst = mark !== ", ";
    if (isFirst === (this.lead !== undefined)) return;
    if (isFirst) {
      this.copyUpTo(end);
      [this.lead, this.searchable, this.start] = [this.searchable, "", end];
    } else this.endError(index, end);
    this.field = field;
  }

  private copyUpTo(index: number): void {
    if (!this.isInValue) this.searchable += this.text.slice(this.copied, index);
    this.copied = index;
  }

  private endError(end: number, next: number): void {
    this.copyUpTo(end);
    const { field, lead = "" } = this;
    const whole = this.text.slice(this.start, end);
    this.errors.push({
      whole: lead.endsWith("[") ? whole.replace(/\]$/, "") : whole,
      searchable: (lead + this.searchable).slice(0, LONGEST_SEARCHABLE),
      field,
    });
    [this.start, this.copied] = [next, next];
    [this.searchable, this.field, this.isInValue] = ["", undefined, false];
  }
}

const IN_VALUE = new RegExp(`${QUOTED}|[{[(]|[}\\])]|[:,;] | && `, "g");

/** The API server prints a value as JSON or in Go's syntax. It ends at the first separator outside of those. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  IN_VALUE.lastIndex = start;
  for (let mark = IN_VALUE.exec(text); mark; mark = IN_VALUE.exec(text)) {
    const [token] = mark;
    if (token.startsWith('"')) continue;
    if (/[{[(]/.test(token)) depth++;
    else if (depth === 0) return mark.index;
    else if (/[}\])]/.test(token)) depth--;
  }
  return text.length;
}

/** Some releases of Fleet copy a Git job's log lines into the condition, where the error is a quoted field. */
function unwrapped(message: string): string {
  const [, quoted] =
    new RegExp(`(?:^\\{"fleetErrorMessage":|\\blevel=fatal msg=)(${QUOTED})`, "m").exec(message) ?? [];
  const { values } = Bun.JSONL.parseChunk(`${quoted ?? ""}\n`);
  return /^(?:\{"|time="|level=)/.test(message) && typeof values[0] === "string" ? values[0] : message;
}
