import { chmodSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Printer } from "#report/printer.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { type Command, defineCommand } from "../command.ts";
import { VALUE } from "../options.ts";

/** The first word with which the completion script calls us back. */
export const COMPLETE = "__complete";

const PLUGIN = "kubectl-fleetdoctor";
const SCRIPT_NAME = "kubectl_complete-fleetdoctor";
// It finds the plugin on PATH, as kubectl does, and so outlasts upgrades.
const SCRIPT = `#!/bin/sh\nexec ${PLUGIN} ${COMPLETE} "$@"\n`;

export const completion: Command = defineCommand({
  name: "completion",
  summary: `Set up shell completion, by installing ${SCRIPT_NAME}`,
  options: {
    dir: { ...VALUE, describe: "A folder on PATH to install into (default: the plugin's own)" },
    print: { type: "boolean", describe: "Print the script, and install nothing" },
  },
  isOffline: true,
  examples: [
    ["completion", "install it beside the plugin"],
    ["completion --dir ~/bin", "install it into another folder on PATH"],
  ],
  async run(args, host) {
    if (args.print) {
      host.out.write(SCRIPT);
      return 0;
    }
    const plugin = Bun.which(PLUGIN, { PATH: host.env.PATH ?? "" });
    const folder = args.dir ?? (plugin && dirname(plugin));
    if (!folder) throw new UserError(`${PLUGIN} is not on PATH; put it there, or name a folder with --dir`);
    const path = join(folder, SCRIPT_NAME);
    try {
      writeFileSync(path, SCRIPT);
      chmodSync(path, 0o755);
    } catch (error) {
      throw new UserError(
        `cannot write ${path}; name another folder on PATH with --dir (${messageOf(error)})`,
      );
    }
    new Printer(host.out, host.env).verbatim(
      `Installed ${path}. It works wherever kubectl's own completion is loaded.`,
    );
    return 0;
  },
});
