import { type Command, defineCommand } from "../command.ts";
import { CONTEXTS, DOWNSTREAM, MARKDOWN_OUTPUT, OBSERVE, SCAN, VERDICT } from "../options.ts";
import { Output } from "../output.ts";
import { scanEach } from "../scan-options.ts";

export const diagnose: Command = defineCommand({
  name: "diagnose",
  words: "[TARGET...]",
  summary: "Find what is broken, why, and what to run next (the default)",
  options: { ...SCAN, ...MARKDOWN_OUTPUT, ...DOWNSTREAM, ...CONTEXTS, ...VERDICT, ...OBSERVE },
  examples: [
    ["diagnose", "check the whole cluster"],
    ["diagnose gitrepo/shop -n fleet-default", "check one repository"],
    ["diagnose --downstream", "also check what each cluster runs"],
    ["diagnose -f dump.yaml -o json", "check a dump, and print JSON"],
  ],
  async run(args, host) {
    const { scans, contexts } = await scanEach(args, host);
    const output = new Output(args, host, contexts).about(scans, "Diagnosis");
    output.result("Report", output.findingsFields(scans), () => output.printFindings(scans));
    return output.exitCodeOfFindings(scans, args["fail-on"]);
  },
});
