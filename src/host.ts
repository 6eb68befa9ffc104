import type { Clock } from "#support/clock.ts";

export type Env = Readonly<Record<string, string | undefined>>;

export type Sink = {
  write(text: string): void;
  isTerminal: boolean;
  columns?: number;
};

/** All that the program takes from its process, so that tests can stand in for it. */
export type Host = {
  out: Sink;
  err: Sink;
  /** Opened on first use: an exec plugin may need the terminal for itself. */
  stdin: { isTerminal: boolean; open(): NodeJS.ReadableStream };
  env: Env;
  home: string;
  clock: Clock;
  /** Once it aborts, every request fails and every wait ends. */
  deadline?: AbortSignal;
  /** Collects garbage if enough has piled up. Left alone, the runtime lets it grow to twice the live data. */
  collectGarbage(slackMib?: number): void;
  /** From this call on, the first SIGINT or SIGTERM aborts the signal instead of ending the process. */
  drainOnSignal(): AbortSignal;
};
