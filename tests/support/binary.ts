import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { $ } from "bun";
import { BINARY } from "../../scripts/compile.ts";
import { findProgram } from "../../scripts/control-plane-assets.ts";

const SCRATCH = mkdtempSync(join(tmpdir(), "fleetdoctor-scratch-"));
process.on("exit", () => Bun.spawnSync(["rm", "-rf", SCRATCH]));

export const scratchFolder = () => mkdtempSync(join(SCRATCH, "test-"));

type Options = { env?: Record<string, string>; stdin?: string | Uint8Array; cwd?: string };

/** Starts the compiled plugin with none of the developer's own configuration. */
export function start(args: string[], { env, stdin, cwd }: Options = {}) {
  const child = Bun.spawn([BINARY, ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: env?.HOME ?? scratchFolder(), ...env },
    stdio: [stdin === undefined ? "ignore" : Buffer.from(stdin), "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  const drained = (["stdout", "stderr"] as const).map(async (name) => {
    for await (const text of child[name].pipeThrough(new TextDecoderStream())) output[name] += text;
  });
  const finished = Promise.all([child.exited, ...drained]).then(([code]) => ({
    code,
    ...output,
    get json() {
      return JSON.parse(output.stdout);
    },
  }));
  return { child, output, finished };
}

export const run = (args: string[], options?: Options) => start(args, options).finished;

/** An operator with a kubeconfig and a home folder, and so a journal, that lasts from run to run. */
export function operator(kubeconfig: string) {
  const env = { KUBECONFIG: kubeconfig, HOME: scratchFolder() };
  return {
    env,
    run: (...args: string[]) => run(args, { env }),
    start: (...args: string[]) => start(args, { env }),
  };
}

/** Runs a command as it was printed, in a shell that finds kubectl and the compiled plugin. */
export function shellOf({ env }: ReturnType<typeof operator>, command: string) {
  const PATH = [dirname(BINARY), dirname(findProgram("kubectl") ?? ""), process.env.PATH].join(":");
  return $`sh -c ${command}`.env({ ...env, PATH });
}

export const commandsIn = (steps: { command?: string }[]) => steps.flatMap(({ command }) => command ?? []);
