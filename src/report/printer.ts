import picocolors from "picocolors";
import type { Step } from "#analysis/step.ts";
import { escapeCharacter } from "#encoding/escape.ts";
import type { Env, Sink } from "#host.ts";

/** Longer lines are hard to read, however wide the window. */
const MAX_WIDTH = 100;
const LABEL_WIDTH = 10;

/** Adds the flags of this run that a suggested command needs too. */
export type CarriedFlags = { toKubectl(step: Step): string[]; toHelm(step: Step): string[] };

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

  constructor(
    private readonly sink: Sink,
    env: Env,
    private readonly carried: CarriedFlags = {
      toKubectl: ({ kubectl = [] }) => kubectl,
      toHelm: ({ helm = [] }) => helm,
    },
  ) {
    this.colours = picocolors.createColors(
      sink.isTerminal && env.TERM !== "dumb" && env.NO_COLOR === undefined,
    );
    this.width = Math.max(40, Math.min(sink.columns || MAX_WIDTH, MAX_WIDTH));
  }

  /** One unwrapped line, of plain and coloured pieces. */
  line(...pieces: Piece[]): void {
    const painted = pieces.map((piece) =>
      typeof piece === "string" ? printable(piece) : this.colours[piece[0]](printable(piece[1])),
    );
    this.sink.write(`${painted.join("").trimEnd()}\n`);
  }

  /** Wraps the text. `lead` starts the first line, and the others are indented to match. */
  paragraph(text: string, lead: string = ""): void {
    const lines = Bun.wrapAnsi(printable(text), Math.max(20, this.width - lead.length)).split("\n");
    const indent = " ".repeat(lead.length);
    for (const [index, line] of lines.entries()) this.line(index === 0 ? ["dim", lead] : indent, line);
  }

  /** The first line of an entry, such as `ERROR  live-values-lost  Bundle fleet-default/shop`. */
  heading(tag: Piece, cause: string, subject: string): void {
    this.line(tag, "  ", ["bold", cause], `  ${subject}`);
  }

  field(label: string, text: string): void {
    this.paragraph(text, leadOf(label));
  }

  /** Commands are never wrapped, so that they can be copied. */
  steps(label: string, steps: Step[], context?: string): void {
    const labels = [label];
    for (const step of steps) {
      const command = this.commandOf(step, context);
      if (step.note) this.field(labels.pop() ?? "", step.note);
      if (command) this.line(["dim", leadOf(labels.pop() ?? "")], ["cyan", command]);
      // Without an indent, so that it can be pasted.
      for (const line of step.edit?.yaml.trimEnd().split("\n") ?? []) this.line(["cyan", line]);
    }
  }

  /** `context` is the one that the step was found in, under `--contexts`. */
  commandOf(step: Step, context?: string): string | undefined {
    const [program, flag, words] = step.helm
      ? ["helm", "--kube-context", this.carried.toHelm(step)]
      : ["kubectl", "--context", step.kubectl && this.carried.toKubectl(step)];
    const chosen = step.context ?? context;
    return words && [program, ...words, ...(chosen ? [flag, chosen] : [])].map(shellWord).join(" ");
  }

  stepFields(step: Step, context?: string): object {
    return { note: step.note, command: this.commandOf(step, context), edit: step.edit };
  }

  table(header: string[], rows: string[][]): void {
    const cells = [header, ...rows].map((row) => row.map(printable));
    const widths = header.map((_, column) =>
      cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
    );
    for (const row of cells)
      this.line(row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  "));
  }
}

function leadOf(label: string): string {
  return `  ${label.padEnd(LABEL_WIDTH - 1)} `;
}
