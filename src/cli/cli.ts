import type { Host } from "#host.ts";
import { Printer } from "#report/printer.ts";
import { messageOf, UserError } from "#support/errors.ts";
import type { ExitCode } from "./command.ts";
import { COMPLETE } from "./commands/completion.ts";
import { version } from "./commands/version.ts";
import { complete } from "./complete.ts";
import { printCommandHelp, printOverview } from "./help.ts";
import { parseCommandLine } from "./parse.ts";

export async function runCli(argv: string[], host: Host): Promise<ExitCode> {
  try {
    if (argv[0] === COMPLETE) return await complete(argv.slice(1), host).then(() => 0);
    const { command, isNamed, args } = parseCommandLine(argv);
    if (!args.help) return await (args.version ? version : command).run(args, host);
    const printer = new Printer(host.out, host.env);
    if (isNamed) printCommandHelp(printer, command, args.output === "wide");
    else printOverview(printer);
    return 0;
  } catch (error) {
    const label = error instanceof UserError ? "error:" : "internal error:";
    new Printer(host.err, host.env).alert(["red", label], messageOf(error));
    return 2;
  }
}
