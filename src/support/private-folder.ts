import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const SIGNALS: NodeJS.Signals[] = ["SIGINT", "SIGTERM"];
const WHOLE = { recursive: true, force: true, maxRetries: 3 };
const open: Set<string> = new Set();

/** A signal ends the process without leaving the block that holds a folder. It is sent again once they are gone. */
function removeAll(signal: NodeJS.Signals): void {
  for (const path of open) {
    rmSync(path, WHOLE);
    forget(path);
  }
  process.kill(process.pid, signal);
}

function forget(path: string): void {
  open.delete(path);
  if (open.size === 0) for (const signal of SIGNALS) process.off(signal, removeAll);
}

/** A temporary folder that only the user can enter: its mode is 0700, and on Windows it lies in the user's profile. */
export class PrivateFolder {
  readonly path: string = realpathSync(mkdtempSync(join(tmpdir(), "fleetdoctor-")));
  private removing?: Promise<unknown>;

  constructor() {
    if (open.size === 0) for (const signal of SIGNALS) process.on(signal, removeAll);
    open.add(this.path);
  }

  /** This lets other work go on meanwhile. An error is left for the end of the block, which tries again. */
  startRemoving(): void {
    this.removing = rm(this.path, WHOLE).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.removing;
    await rm(this.path, WHOLE);
    forget(this.path);
  }
}
