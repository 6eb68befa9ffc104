import type { Host } from "#host.ts";

/** Quick work shows nothing, and slow work redraws no faster than anyone reads. */
const REDRAW_MS = 200;
const ERASE_LINE = "\r\u001b[K";

/** One self-erasing line on a terminal's standard error. Elsewhere it is silent. */
export class Progress {
  private drawnAt: number;
  private isShown = false;

  constructor(private readonly host: Host) {
    this.drawnAt = host.clock.now();
  }

  /** Takes a function, since it is called for each of many objects and drawn for few. */
  update(text: () => string): void {
    if (this.host.err.isTerminal && this.host.clock.now() - this.drawnAt >= REDRAW_MS) this.show(text());
  }

  show(text: string): void {
    const { err, env, clock } = this.host;
    if (!err.isTerminal || env.TERM === "dumb") return;
    err.write(`${ERASE_LINE}${text}…`);
    this.drawnAt = clock.now();
    this.isShown = true;
  }

  clear(): void {
    if (this.isShown) this.host.err.write(ERASE_LINE);
    this.isShown = false;
  }
}
