import type { Level, LogFields, Logger } from "#engine/watch/logger.ts";
import type { Host } from "#host.ts";
import { describeRef } from "#kube/objects.ts";
import { formatJson } from "./document.ts";
import { type CarriedFlags, type Colour, Printer } from "./printer.ts";

const COLOURS: Record<Level, Colour> = { info: "cyan", warning: "yellow", error: "red" };

/** One line for each event, on standard error. */
export class Log implements Logger {
  private readonly printer: Printer;

  constructor(
    private readonly host: Host,
    private readonly isJson: boolean,
    carried?: CarriedFlags,
  ) {
    this.printer = new Printer(host.err, host.env, carried);
  }

  write(level: Level, message: string, { next = [], ...others }: LogFields = {}): void {
    const steps = next.map((step) =>
      [step.note, this.printer.commandOf(step), step.edit?.yaml].filter(Boolean).join(" "),
    );
    const fields: Record<string, unknown> = { ...others, next: steps.join(" ") || undefined };
    const time = new Date(this.host.clock.now()).toISOString();
    if (this.isJson) this.host.err.write(formatJson({ time, level, message, ...fields }));
    else this.writeText(time, level, message, fields);
  }

  private writeText(time: string, level: Level, message: string, { object, ...others }: LogFields): void {
    const pairs = Object.entries(others).flatMap(([name, value]) =>
      value === undefined || value === null
        ? []
        : `${name}=${/^[\w./:@-]+$/.test(`${value}`) ? value : JSON.stringify(value)}`,
    );
    const subject = object ? `  ${describeRef(object)}` : "";
    this.printer.verbatim(
      ["dim", `${time.slice(0, 19)}Z `],
      [COLOURS[level], level.toUpperCase().padEnd(8)],
      ["bold", message],
      subject,
      "  ",
      pairs.join(" "),
    );
  }
}
