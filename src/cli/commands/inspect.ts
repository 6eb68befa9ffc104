import type { TreeNode } from "#analysis/analyzer.ts";
import { findingsOf } from "#analysis/diagnosis.ts";
import type { Finding } from "#analysis/finding.ts";
import { survey } from "#engine/scan.ts";
import { describeRef } from "#kube/objects.ts";
import { printTree } from "#report/tree.ts";
import { UserError } from "#support/errors.ts";
import { type Command, defineCommand } from "../command.ts";
import { EXAMINE, OUTPUT } from "../options.ts";
import { Output } from "../output.ts";

export const inspect: Command = defineCommand({
  name: "inspect",
  words: "TARGET",
  summary: "Show one object's whole chain, with hashes and last writers",
  options: {
    ...EXAMINE,
    ...OUTPUT,
    "show-values": { type: "boolean", describe: "Print the values, which may be secret" },
  },
  examples: [
    ["inspect bundle/web -n fleet-default", "a Bundle and its deployments"],
    ["inspect helmchart/traefik -o json", "a chart, for a script"],
  ],
  async run(args, host) {
    if (args.words.length === 0) throw new UserError("inspect needs a target, such as bundle/NAME");
    const diagnoses = await survey(args, host);
    const byObject = Map.groupBy(findingsOf(diagnoses), (finding) => describeRef(finding.object));
    const findingsOn = (node: TreeNode): Finding[] => byObject.get(describeRef(node.object)) ?? [];
    const trees = diagnoses.flatMap((diagnosis) => {
      const { system, facts, scope, now } = diagnosis;
      const roots = system.inspect(diagnosis, system.select(facts, scope), args["show-values"] === true);
      return roots.map((root) => ({ root, now }));
    });
    const output = new Output(args, host);
    output.result(
      "Inspection",
      () => ({ trees: trees.map(({ root }) => root), ...output.findingsFields(diagnoses) }),
      (printer) => {
        for (const { root, now } of trees) {
          printTree({ printer, now, findingsOf: findingsOn, isWide: output.isWide }, root);
          printer.line();
        }
        output.printFindings(diagnoses);
      },
    );
    return output.exitCodeOfFindings(diagnoses);
  },
});
