import type { Host } from "#host.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { formatJson } from "./document.ts";
import { type Colour, Printer } from "./printer.ts";

export type Level = "info" | "warning" | "error";
export type Fields = { object?: ObjectRef } & Record<string, unknown>;

const COLOURS: Record<Level, Colour> = { info: "cyan", warning: "yellow", error: "red" };

/** One line for each event, on standard error. Messages are constant; what varies is in the fields. */
export class Log {
  private readonly printer: Printer;

  constructor(
    private readonly host: Host,
    private readonly isJson: boolean,
  ) {
    this.printer = new Printer(host.err, host.env);
  }

  write(level: Level, message: string, fields: Fields = {}): void {
    const time = new Date(this.host.clock.now()).toISOString();
    if (this.isJson) this.host.err.write(formatJson({ time, level, message, ...fields }));
    else this.writeText(time, level, message, fields);
  }

  private writeText(time: string, level: Level, message: string, { object, ...others }: Fields): void {
    const pairs = Object.entries(others).flatMap(([name, value]) =>
      value === undefined || value === null
        ? []
        : `${name}=${/^[\w./:@-]+$/.test(`${value}`) ? value : JSON.stringify(value)}`,
    );
    const subject = object ? `  ${describeRef(object)}` : "";
    this.printer.line(
      ["dim", `${time.slice(0, 19)}Z `],
      [COLOURS[level], level.toUpperCase().padEnd(8)],
      ["bold", message],
      subject,
      "  ",
      pairs.join(" "),
    );
  }
}
