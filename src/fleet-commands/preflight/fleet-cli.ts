// Runs Fleet's CLI. What it reads may come from an untrusted change, so it gets none of the user's environment.

import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import { parseMarshalled } from "#encoding/go-yaml/marshalled.ts";
import { MAX_NESTING } from "#encoding/json-splitter.ts";
import type { Env } from "#host.ts";
import { formatAge, MINUTE } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";

const MAX_OUTPUT_BYTES: number = 256 * 1024 ** 2;

export type Invocation = { input?: string; cwd?: string; env?: Env; timeoutMs?: number };
export type Answer = { stdout: string } | { error: string };

export class FleetCli {
  /** Each run keeps one core busy. */
  readonly limit: LimitFunction = pLimit(Math.min(availableParallelism(), 4));

  private constructor(
    readonly path: string,
    private readonly env: Env,
    /** Undefined for a build that names no release. */
    readonly release: string | undefined,
  ) {}

  /** Undefined if none was asked for by path, and PATH has none. */
  static async find(
    chosen: string | undefined,
    { PATH = "", SystemRoot }: Env,
  ): Promise<FleetCli | undefined> {
    const path = Bun.which(chosen ?? "fleet", { PATH });
    if (!path && !chosen) return undefined;
    // No program starts on Windows without SystemRoot.
    const env = { PATH, SystemRoot };
    const answer = path && (await new FleetCli(path, env, undefined).run(["--version"]));
    const version = answer && "stdout" in answer ? answer.stdout : "";
    if (path && version.startsWith("fleet version"))
      return new FleetCli(path, env, /^fleet version (v\d+\.\d+\.\d+)/.exec(version)?.[1]);
    if (chosen)
      throw new UserError(
        `--fleet-cli: ${chosen} is not ${path ? "Fleet's CLI" : "a program that can be run"}`,
      );
    return undefined;
  }

  async run(args: string[], { input, cwd, env, timeoutMs = MINUTE }: Invocation = {}): Promise<Answer> {
    const child = Bun.spawn([this.path, ...args], {
      cwd,
      env: { ...this.env, ...env },
      stdio: [input === undefined ? "ignore" : Buffer.from(input), "pipe", "pipe"],
      timeout: timeoutMs,
      maxBuffer: MAX_OUTPUT_BYTES,
    });
    const [code, stdout, stderr] = await Promise.all([
      child.exited,
      new Response(child.stdout).text(),
      new Response(child.stderr).text(),
    ]);
    if (child.signalCode)
      throw new UserError(
        `${this.path} was stopped: it took over ${formatAge(timeoutMs)}, or printed over ${MAX_OUTPUT_BYTES / 1024 ** 2} MiB`,
      );
    return code === 0 ? { stdout } : { error: errorIn(stderr) };
  }

  /** Reads one document of its output. A chart can put anything there, so the error quotes none of it. */
  parse(text: string): unknown {
    try {
      return parseMarshalled(text);
    } catch {
      throw new UserError(
        `${this.path} printed something that is not YAML, or that nests deeper than ${MAX_NESTING} levels`,
      );
    }
  }
}

/** Up to v0.16.1 its last word is a logrus line with a quoted `msg`. Later releases print the time and the error. */
function errorIn(stderr: string): string {
  const quoted = /level=fatal msg="((?:[^"\\]|\\.)*)"/.exec(stderr)?.[1];
  return (
    quoted?.replace(/\\(.)/g, (_, next: string) => (next === "n" || next === "t" ? " " : next)) ??
    (stderr.split(/^\d{4}\/\d\d\/\d\d \d\d:\d\d:\d\d /m).at(-1) ?? "").trim()
  );
}
