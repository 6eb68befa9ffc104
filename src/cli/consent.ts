import { createInterface } from "node:readline";
import type { DryRun, HealOptions } from "#engine/heal.ts";
import type { Host } from "#host.ts";
import { UserError } from "#support/errors.ts";
import { count } from "#support/words.ts";
import type { Arguments } from "./command.ts";
import type { CONSENT } from "./options.ts";

type ConsentArguments = Arguments<typeof CONSENT>;

export function dryRunOf(args: ConsentArguments): DryRun | undefined {
  return args["dry-run"] === "none" ? undefined : args["dry-run"];
}

/** Fails before any work if nobody could answer the question, so that a script never hangs. */
export function requireSomeoneToAsk(args: ConsentArguments, host: Host): void {
  if (args.yes || dryRunOf(args) || host.stdin.isTerminal) return;
  throw new UserError("there is no terminal to ask on: pass --yes to write, or --dry-run to see the plan");
}

/** Undefined under `--yes`. */
export function confirmation(verb: string, args: ConsentArguments, host: Host): HealOptions["confirm"] {
  return args.yes ? undefined : (repairs) => ask(`${verb} ${count(repairs, "repair")}?`, host);
}

async function ask(question: string, host: Host): Promise<boolean> {
  host.err.write(`${question} [y/N] `);
  const lines = createInterface({ input: host.stdin.open() });
  const { value: answer = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}
