import { VERSION } from "#version.ts";
import { type Command, defineCommand } from "../command.ts";
import { OUTPUT } from "../options.ts";
import { Output } from "../output.ts";

export const version: Command = defineCommand({
  name: "version",
  summary: "Print the plugin's version",
  options: OUTPUT,
  isOffline: true,
  examples: [["version -o json", "print it as JSON"]],
  async run(args, host) {
    new Output(args, host).result("Version", { version: VERSION }, (printer) =>
      printer.line(`kubectl-fleetdoctor v${VERSION}`),
    );
    return 0;
  },
});
