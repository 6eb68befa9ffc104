import type { Observer } from "#engine/scan.ts";
import type { Host } from "#host.ts";
import { count } from "#support/words.ts";
import { Printer, printable } from "./printer.ts";

/** Quick work shows nothing, and slow work redraws no faster than anyone reads. */
const REDRAW_MS = 200;
const ERASE_LINE = "\r\u001b[K";

/** One self-erasing line on a terminal's standard error. Elsewhere only warnings show. */
export class Progress implements Observer {
  private drawnAt: number;
  private isShown = false;

  constructor(private readonly host: Host) {
    this.drawnAt = host.clock.now();
  }

  onRead(total: number): void {
    const { err, clock } = this.host;
    if (err.isTerminal && clock.now() - this.drawnAt >= REDRAW_MS)
      this.progress(`Read ${count(total, "object")}`);
  }

  progress(text?: string): void {
    const { err, env, clock } = this.host;
    if (!err.isTerminal || env.TERM === "dumb" || !(text || this.isShown)) return;
    err.write(text ? `${ERASE_LINE}${printable(text)}…` : ERASE_LINE);
    this.drawnAt = clock.now();
    this.isShown = Boolean(text);
  }

  warn(message: string): void {
    this.progress();
    new Printer(this.host.err, this.host.env).alert(["yellow", "warning:"], message);
  }
}
