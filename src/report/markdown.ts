// This prints the same reports as Markdown, for a ticket. No text from a cluster becomes a link, a mention, emphasis or HTML.

import type { Step } from "#analysis/step.ts";
import { type Piece, Printer, printable } from "./printer.ts";

const PLAIN_WORD = /^(?!www\.)([\p{L}\p{N}(),./;'"%=?+→-]|(?<=\d):(?=\d))*:?$/iu;

export class MarkdownPrinter extends Printer {
  private last?: "item" | "block";

  title(text: string): void {
    this.block(`## ${escaped(text)}`);
  }

  override line(...pieces: Piece[]): void {
    const text = pieces.map(textOf).join("").trim();
    if (text) this.block(escaped(text));
  }

  override hint(): void {}

  override fits(): boolean {
    return true;
  }

  override paragraph(text: string, lead: string = ""): void {
    this.block(lead ? `**${escaped(lead.trim())}** ${escaped(text)}` : escaped(text));
  }

  override heading(tag: Piece, cause: string, subject: string): void {
    this.block(`### ${textOf(tag)} ${code(cause)}: ${escaped(subject)}`);
  }

  override verbatimField(label: string, text: string): void {
    this.block(`- ${label && `**${label}:** `}${escaped(text)}`, "item");
  }

  override steps(label: string, steps: Step[], context?: string): void {
    const labels = [label];
    const commands: string[] = [];
    for (const [index, step] of steps.entries()) {
      if (step.note || labels.length > 0) this.field(labels.pop() ?? "", step.note ?? "");
      commands.push(...[this.commandOf(step, context) ?? []].flat().map(printable));
      const isLastOfNote = steps[index + 1]?.note !== undefined || index === steps.length - 1;
      if (isLastOfNote && commands.length > 0) this.block(fenced("sh", commands.splice(0).join("\n")));
      if (step.edit) this.yaml(step.edit.yaml);
    }
  }

  override yaml(text: string): void {
    this.block(fenced("yaml", text.trimEnd().split("\n").map(printable).join("\n")));
  }

  override table(header: string[], rows: string[][]): void {
    const titles = header.map((title) => title[0] + title.slice(1).toLowerCase());
    const cells = [titles, header.map(() => "---"), ...rows.map((row) => row.map(escaped))];
    this.block(
      cells.map((row) => `| ${row.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`).join("\n"),
    );
  }

  private block(text: string, kind: "item" | "block" = "block"): void {
    const isJoined = this.last === undefined || (this.last === "item" && kind === "item");
    this.sink.write(`${isJoined ? "" : "\n"}${text}\n`);
    this.last = kind;
  }
}

const textOf = (piece: Piece): string => (typeof piece === "string" ? piece : piece[1]);

/** A backslash does not stop GitHub from linking `@name` or a URL, so such a word goes in code. */
function escaped(text: string): string {
  return printable(text).replace(/\S+/g, (word) =>
    PLAIN_WORD.test(word) && !/^--\w/.test(word) ? word : code(word),
  );
}

export function code(text: string): string {
  const fence = fenceFor(text, 1);
  const space = /^`|`$/.test(text) ? " " : "";
  return fence + space + printable(text) + space + fence;
}

export function fenced(language: string, text: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** The fence is longer than any run of backticks in the text. */
function fenceFor(text: string, shortest: number): string {
  return "`".repeat(
    (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), shortest),
  );
}
