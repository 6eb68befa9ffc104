import { Readable } from "node:stream";
import { runCli } from "#cli/cli.ts";
import type { Host } from "#host.ts";
import { scratchFolder } from "./binary.ts";

/** A clock on which no wait takes any time. */
export function instantClock() {
  let skipped = 0;
  return {
    now: () => Date.now() + skipped,
    sleep: async (ms: number) => {
      skipped += ms;
    },
  };
}

type Options = { env?: Record<string, string>; stdin?: string; isTerminal?: boolean };

export function testHost({ env = {}, stdin = "", isTerminal = false }: Options = {}) {
  const output = { stdout: "", stderr: "" };
  const sink = (name: keyof typeof output) => ({
    isTerminal,
    write(text: string) {
      output[name] += text;
    },
  });
  const host: Host = {
    out: sink("stdout"),
    err: sink("stderr"),
    stdin: { isTerminal, open: () => Readable.from([Buffer.from(stdin)]) },
    env,
    home: env.HOME ?? scratchFolder(),
    clock: instantClock(),
    collectGarbage() {},
    drainOnSignal: () => new AbortController().signal,
  };
  return { host, output };
}

/** Runs the command line in this process: much quicker than the binary where a test needs many runs. */
export async function runHere(args: string[], options?: Options) {
  const { host, output } = testHost(options);
  const code = await runCli(args, host);
  return {
    code,
    ...output,
    get json() {
      return JSON.parse(output.stdout);
    },
  };
}

export const listOf = (items: unknown[]) => JSON.stringify({ apiVersion: "v1", kind: "List", items });

/** Runs a command on these objects as a dump, and gives its JSON. */
export async function onDump(objects: unknown[], ...args: string[]) {
  const result = await runHere([...args, "-f", "-", "-o", "json"], { stdin: listOf(objects) });
  if (result.stdout === "") throw new Error(result.stderr);
  return { ...result.json, exitCode: result.code };
}

/** A run's JSON, less the flags by which a suggested command repeats that run's own input. */
export const withoutFileFlags = ({ stdout }) =>
  JSON.parse(stdout.replace(/ (--stuck-after|-f|--now|--downstream-file) [^\s"]+/g, ""));
