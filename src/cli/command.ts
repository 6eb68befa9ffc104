import type { InferredOptionTypes, Options } from "yargs";
import type { TargetType } from "#analysis/analyzer.ts";
import type { Host } from "#host.ts";
import type { ConnectionFlags } from "./connection-options.ts";

/** As with `kubectl diff`, 0 means clean and 1 means drift. 2 means that we could not run, or could not look. */
export type ExitCode = 0 | 1 | 2;

export type OptionTable = Record<string, Options>;

export type Arguments<Table extends OptionTable> = Partial<InferredOptionTypes<Table>> &
  ConnectionFlags & {
    /** These words follow the command's name, apart from flags. */
    words: string[];
  };

export type Command<Table extends OptionTable = OptionTable> = {
  name: string;
  /** The usage line shows this, as in `[TARGET...]`. Without it, the command takes no words. */
  words?: string;
  summary: string;
  options: Table;
  /** The short help only names these flags. `--help -o wide` describes them. */
  rareFlags?: string[];
  /** The help offers only these types as TARGET. By default it offers all. */
  targetTypes?: TargetType[];
  /** The command never connects, so its help leaves out the connection flags. */
  isOffline?: boolean;
  /** The command line after `kubectl fleetdoctor`, and what it does. */
  examples: [string, string][];
  run(args: Arguments<Table>, host: Host): Promise<ExitCode>;
};

/** Infers the type of `run`'s arguments from the options. */
export function defineCommand<const Table extends OptionTable>(command: Command<Table>): Command {
  return command as unknown as Command;
}
