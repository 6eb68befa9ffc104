import { survey } from "#engine/scan.ts";
import { type Command, defineCommand } from "../command.ts";
import { EXAMINE, OBSERVE, OUTPUT, VERDICT } from "../options.ts";
import { Output } from "../output.ts";

export const diagnose: Command = defineCommand({
  name: "diagnose",
  words: "[TARGET...]",
  summary: "Find what is broken, why, and what to run next (the default)",
  options: { ...EXAMINE, ...OUTPUT, ...VERDICT, ...OBSERVE },
  examples: [
    ["diagnose", "the whole cluster"],
    ["diagnose gitrepo/shop -n fleet-default", "one repository"],
    ["diagnose -f dump.yaml -o json", "a dump, for a script"],
  ],
  async run(args, host) {
    const diagnoses = await survey(args, host);
    const output = new Output(args, host);
    output.result(
      "Report",
      () => output.findingsFields(diagnoses),
      () => output.printFindings(diagnoses),
    );
    return output.exitCodeOfFindings(diagnoses, args["fail-on"]);
  },
});
