import { selectedIn } from "#analysis/diagnosis.ts";
import { verdictsOf } from "#analysis/diagnosis-verdicts.ts";
import type { Finding } from "#analysis/finding.ts";
import { findingsOf } from "#analysis/results.ts";
import type { Verdict } from "#analysis/verdict.ts";
import type { TreeNode } from "#analysis/view.ts";
import { describeRef } from "#kube/objects.ts";
import { RolloutWords } from "#report/rollout-words.ts";
import { printTree } from "#report/tree.ts";
import { UserError } from "#support/errors.ts";
import { type Command, defineCommand } from "../command.ts";
import { ACCEPT, DOWNSTREAM, MESSAGES, OUTPUT, SCAN, SHOW_VALUES, withHidden } from "../options.ts";
import { Output } from "../output.ts";
import { scanAsAsked } from "../scan-options.ts";

export const inspect: Command = defineCommand({
  name: "inspect",
  words: "TARGET",
  summary: "Show an object and those that belong to it, with their hashes and last writers",
  options: {
    ...withHidden(SCAN, "all-secrets"),
    ...OUTPUT,
    ...DOWNSTREAM,
    ...MESSAGES,
    ...ACCEPT,
    ...SHOW_VALUES,
  },
  examples: [
    ["inspect bundle/web -n fleet-default", "show a Bundle and its deployments"],
    ["inspect helmchart/traefik -o json", "show a HelmChart as JSON"],
  ],
  async run(args, host) {
    if (args.words.length === 0) throw new UserError("inspect needs a target, such as bundle/NAME");
    const scans = await scanAsAsked(args, host);
    const byObject = Map.groupBy(findingsOf(scans), (finding) => describeRef(finding.object));
    const findingsOn = (node: TreeNode): Finding[] => byObject.get(describeRef(node.object)) ?? [];

    const trees = scans.flatMap((scan) => {
      const roots = scan.system.view?.inspect(scan, selectedIn(scan), args["show-values"] === true) ?? [];
      const verdicts = verdictsOf(scan);
      const words = new RolloutWords(scan);
      return roots.map((root) => ({ root, now: scan.now, verdicts, words }));
    });
    const output = new Output(args, host).about(scans);
    output.result(
      "Inspection",
      { trees: trees.map(({ root }) => root), ...output.findingsFields(scans) },
      (printer) => {
        for (const { root, now, verdicts, words } of trees) {
          const causeShownFor = (verdict: Verdict): string | undefined => words.ofVerdict(verdict);
          printTree(
            { printer, now, findingsOf: findingsOn, verdicts, causeShownFor, isWide: output.isWide },
            root,
          );
          printer.line();
        }
        output.printFindings(scans);
      },
    );
    return output.exitCodeOfFindings(scans);
  },
});
