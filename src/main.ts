import { edenGC } from "bun:jsc";
import { homedir } from "node:os";
import { isatty } from "node:tty";
import { runCli } from "#cli/cli.ts";
import type { Host, Sink } from "#host.ts";
import { systemClock } from "#support/clock.ts";

function sinkOf(stream: NodeJS.WriteStream): Sink {
  // A reader that has had enough, such as `head`, is no failure, and must not cut a repair short.
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") fail(error);
  });
  return {
    write: (text: string): void => void (stream.destroyed || stream.write(text)),
    isTerminal: stream.isTTY === true,
    columns: stream.columns,
  };
}

function drainOnSignal(): AbortSignal {
  const draining = new AbortController();
  for (const [signal, number] of [
    ["SIGINT", 2],
    ["SIGTERM", 15],
  ] as const) {
    process.on(signal, () => (draining.signal.aborted ? process.exit(128 + number) : draining.abort()));
  }
  return draining.signal;
}

/** A full collection takes up to 0.2 s, so it is not worth it for less, or while the process is small. */
const USUAL_SLACK_MIB = 56;
const SMALL_BYTES: number = 224 * 1024 ** 2;
/** A collection of the new objects alone takes a few milliseconds. */
const MINOR_EVERY_MS = 30;
let collectedBytes = 0;
let collectedAt = 0;

/** The heap's own size would miss most of what zlib and the sockets leave behind. */
function collectGarbage(slackMib: number = USUAL_SLACK_MIB): void {
  const bytes = process.memoryUsage.rss();
  collectedBytes = Math.min(collectedBytes, bytes);
  if (bytes >= Math.max(SMALL_BYTES, collectedBytes + slackMib * 1024 ** 2)) {
    Bun.gc(true);
    collectedBytes = process.memoryUsage.rss();
  } else if (bytes >= SMALL_BYTES / 2 && performance.now() - collectedAt >= MINOR_EVERY_MS) edenGC();
  else return;
  collectedAt = performance.now();
}

/** Exit code 1 means drift, so a crash must not leave it to the runtime. */
function fail(error: unknown): never {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exit(2);
}

process.on("uncaughtException", fail).on("unhandledRejection", fail);

const host: Host = {
  out: sinkOf(process.stdout),
  err: sinkOf(process.stderr),
  stdin: { isTerminal: isatty(0), open: (): NodeJS.ReadableStream => process.stdin },
  env: process.env,
  home: homedir(),
  clock: systemClock,
  collectGarbage,
  drainOnSignal,
};

// `process.exit` would cut piped output short.
process.exitCode = await runCli(process.argv.slice(2), host);
