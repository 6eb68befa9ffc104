import picocolors from "picocolors";
import { kubectlWords, type Step } from "#analysis/step.ts";
import type { ClusterSets, ShortNames } from "#analysis/view.ts";
import { escapeCharacter } from "#encoding/escape.ts";
import type { Env, Sink } from "#host.ts";
import { describeRef, idOf, type ObjectRef } from "#kube/objects.ts";
import { count, someOf } from "#support/words.ts";

/** Longer lines are hard to read, however wide the window. */
const MAX_WIDTH = 100;
const LABEL_WIDTH = 10;
const GUTTER = "  ";
/** More clusters than this are named by what selects them. */
export const MOST_NAMES = 10;

/** Matches what `describeRef` makes of an object in a namespace. */
const REFERENCE = /\b([A-Z][A-Za-z]+) ([a-z\d-]+)\/([a-z\d](?:[a-z\d.-]*[a-z\d])?)/g;
const IN_WORKSPACE: Set<string> = new Set(["Bundle", "Cluster", "GitRepo", "HelmOp"]);

/** Adds the flags of this run that a suggested command needs too. */
export type CarriedFlags = { toKubectl(words: string[], step: Step): string[]; toHelm(step: Step): string[] };

export type Colour = "red" | "yellow" | "green" | "cyan" | "bold" | "dim";

export type Piece = string | [Colour, string];

/** Makes control characters, and those that reorder text, visible instead of active. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, escapeCharacter);
}

function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** Writes text for people. Everything passes through `printable`, since most of it comes from a cluster. */
export class Printer {
  private readonly colours: ReturnType<typeof picocolors.createColors>;
  private readonly width: number;
  clusterSets?: ClusterSets;
  shortNames?: ShortNames;
  /** Says whether the report is about this object. `shortened` touches no other name. */
  isReported?: (object: ObjectRef) => boolean;

  constructor(
    protected readonly sink: Sink,
    env: Env,
    private readonly carried: CarriedFlags = {
      toKubectl: (words) => words,
      toHelm: ({ helm = [] }) => helm,
    },
  ) {
    this.colours = picocolors.createColors(
      sink.isTerminal && env.TERM !== "dumb" && env.NO_COLOR === undefined,
    );
    this.width = Math.max(40, Math.min(sink.columns || MAX_WIDTH, MAX_WIDTH));
  }

  /** Prints plain and coloured pieces. What does not fit goes on, indented, on the next line. */
  line(...pieces: Piece[]): void {
    const text = this.paint(pieces);
    const [margin = ""] = /^[ │]*/.exec(text) ?? [];
    const lines = this.fits(text)
      ? [text]
      : wrap(text.slice(margin.length), this.width - margin.length - GUTTER.length).map(
          (line, index) => margin + (index > 0 ? GUTTER : "") + line,
        );
    this.sink.write(`${lines.join("\n")}\n`);
  }

  /** Prints a line that is copied or parsed, and so is never wrapped. */
  verbatim(...pieces: Piece[]): void {
    this.sink.write(`${this.paint(pieces)}\n`);
  }

  /** Prints an error or a warning. In a log it stays one line, for grep. */
  alert(label: Piece, message: string): void {
    if (this.sink.isTerminal) this.line(label, ` ${message}`);
    else this.verbatim(label, ` ${message}`);
  }

  /** Says what else the user can type. Markdown leaves that out, because it means nothing in a ticket. */
  hint(text: string): void {
    this.line(["dim", text]);
  }

  fits(text: string): boolean {
    return Bun.stringWidth(text) <= this.width;
  }

  private paint(pieces: Piece[]): string {
    const painted = pieces.map((piece) =>
      typeof piece === "string" ? printable(piece) : this.colours[piece[0]](printable(piece[1])),
    );
    return painted.join("").trimEnd();
  }

  /** Gives `namespace/name`, without the workspace where there is only one. */
  shortId(id: string): string {
    const lead = `${this.shortNames?.workspace}/`;
    return id.startsWith(lead) ? id.slice(lead.length) : id;
  }

  /** Gives the cluster whose deployments are in this namespace. */
  clusterOf(namespace: string = ""): string | undefined {
    return this.shortNames?.clusters?.get(namespace);
  }

  /** Names an object as people know it: by its cluster instead of a hashed namespace, and without the only workspace. */
  name(object: ObjectRef): string {
    const { kind, name, namespace } = object;
    const cluster = this.clusterOf(namespace);
    // Such a Secret is on the management cluster, so "on" would send the reader to the wrong place.
    if (cluster) return `${kind} ${name} ${kind === "BundleDeployment" ? "on" : "for"} ${cluster}`;
    return IN_WORKSPACE.has(kind) ? `${kind} ${this.shortId(idOf(object))}` : describeRef(object);
  }

  /**
   * Applies `name` inside a sentence. A sentence can also name an object of a downstream cluster, such as Cluster API's
   * Cluster, so the pattern only proposes, and the data decides. Commands never pass through here.
   */
  shortened(text: string): string {
    if (!this.shortNames) return text;
    return text.replace(REFERENCE, (whole, kind: string, namespace: string, name: string) => {
      const object = { kind, namespace, name };
      const isDeployment = kind === "BundleDeployment" && this.clusterOf(namespace) !== undefined;
      return isDeployment || this.isReported?.(object) ? this.name(object) : whole;
    });
  }

  /** Lists a few clusters by name, and many by what selects them. */
  clusters(names: string[], isWide: boolean = false): string {
    const set = !isWide && names.length > MOST_NAMES && this.clusterSets?.(names);
    return set
      ? `${count(names.length, "cluster")}: ${set}`
      : someOf(
          names.map((name) => this.shortId(name)),
          isWide ? Infinity : MOST_NAMES,
        );
  }

  /** Wraps the text. `lead` starts the first line, and the others are indented to match. */
  paragraph(text: string, lead: string = ""): void {
    const lines = wrap(printable(text), this.width - lead.length);
    const indent = " ".repeat(lead.length);
    for (const [index, line] of lines.entries()) this.verbatim(index === 0 ? ["dim", lead] : indent, line);
  }

  /** Prints the first line of an entry, such as `ERROR  live-values-lost  Bundle fleet-default/shop`. */
  heading(tag: Piece, cause: string, subject: string): void {
    this.line(tag, "  ", ["bold", cause], `  ${subject}`);
  }

  field(label: string, text: string): void {
    this.verbatimField(label, this.shortened(text));
  }

  /** Prints a field whose names must stay as they are, such as a controller's own message. */
  verbatimField(label: string, text: string): void {
    this.paragraph(text, leadOf(label));
  }

  /** Commands are never wrapped, so that they can be copied. */
  steps(label: string, steps: Step[], context?: string): void {
    const labels = [label];
    for (const step of steps) {
      const command = this.commandOf(step, context);
      if (step.note) this.field(labels.pop() ?? "", step.note);
      if (command) this.verbatim(["dim", leadOf(labels.pop() ?? "")], ["cyan", command]);
      if (step.edit) this.yaml(step.edit.yaml, step === steps.at(-1));
    }
  }

  /** Empty lines set the YAML off, and it has no indent, so that it can be pasted. An entry ends with an empty line anyway. */
  yaml(text: string, endsEntry: boolean): void {
    this.line();
    for (const line of text.trimEnd().split("\n")) this.verbatim(["cyan", line]);
    if (!endsEntry) this.line();
  }

  /** `context` is the one that the step was found in, under `--contexts`. */
  commandOf(step: Step, context?: string): string | undefined {
    const { kubectl, helm, helmDriver, git, context: chosen = context } = step;
    const choosing = (flag: string): string[] => (chosen ? [flag, chosen] : []);
    const driver = helmDriver ? [`HELM_DRIVER=${helmDriver}`] : [];
    const words =
      (git && ["git", ...git]) ??
      (helm && [...driver, "helm", ...this.carried.toHelm(step), ...choosing("--kube-context")]) ??
      (kubectl && [
        "kubectl",
        ...this.carried.toKubectl(kubectlWords(kubectl), step),
        ...choosing("--context"),
      ]);
    return words?.map(shellWord).join(" ");
  }

  stepFields(step: Step, context?: string): object {
    return { note: step.note, command: this.commandOf(step, context), edit: step.edit };
  }

  table(header: string[], rows: string[][]): void {
    const cells = [header, ...rows].map((row) => row.map(printable));
    const widths = header.map((_, column) =>
      cells.reduce((most, row) => Math.max(most, Bun.stringWidth(row[column] ?? "")), 0),
    );
    const total = (): number => widths.reduce((sum, width) => sum + width + GUTTER.length, -GUTTER.length);
    while (total() > this.width && Math.max(...widths) > LABEL_WIDTH) {
      const widest = Math.max(...widths);
      widths[widths.indexOf(widest)] = widest - 1;
    }
    for (const row of cells) this.row(row, widths);
  }

  /** As `df` does, a cell that is too long pushes the rest to the next line. So no name is cut. */
  private row(cells: string[], widths: number[]): void {
    let [line, start] = ["", 0];
    for (const [column, cell] of cells.entries()) {
      if (Bun.stringWidth(line) > start - GUTTER.length && column > 0) {
        this.line(line);
        line = "";
      }
      line += " ".repeat(start - Bun.stringWidth(line));
      if (column === cells.length - 1) this.paragraphAfter(line, cell);
      line += cell;
      start += (widths[column] ?? 0) + GUTTER.length;
    }
  }

  private paragraphAfter(lead: string, text: string): void {
    const indent = Bun.stringWidth(lead);
    for (const [index, line] of wrap(text, this.width - indent).entries())
      this.line(index === 0 ? lead : " ".repeat(indent), line);
  }
}

function wrap(text: string, width: number): string[] {
  const columns = Math.max(LABEL_WIDTH, width);
  // Breaking words everywhere would also split those that fit on a line of their own.
  return Bun.wrapAnsi(text, columns)
    .split("\n")
    .flatMap((line) =>
      Bun.stringWidth(line) > columns ? Bun.wrapAnsi(line, columns, { hard: true }).split("\n") : line,
    );
}

function leadOf(label: string): string {
  return `  ${label.padEnd(LABEL_WIDTH - 1)} `;
}
