import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const SIGNALS: NodeJS.Signals[] = ["SIGINT", "SIGTERM"];
const open: Set<PrivateFolder> = new Set();

/** A signal ends the process without leaving the block that holds a folder. It is sent again once they are gone. */
function removeAll(signal: NodeJS.Signals): void {
  for (const folder of open) folder[Symbol.dispose]();
  process.kill(process.pid, signal);
}

/** A temporary folder that only the user can enter: its mode is 0700, and on Windows it lies in the user's profile. */
export class PrivateFolder {
  readonly path: string = realpathSync(mkdtempSync(join(tmpdir(), "fleetdoctor-")));

  constructor() {
    if (open.size === 0) for (const signal of SIGNALS) process.on(signal, removeAll);
    open.add(this);
  }

  [Symbol.dispose](): void {
    rmSync(this.path, { recursive: true, force: true, maxRetries: 3 });
    open.delete(this);
    if (open.size === 0) for (const signal of SIGNALS) process.off(signal, removeAll);
  }
}
