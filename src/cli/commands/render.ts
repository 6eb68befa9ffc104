import type { ConnectedCluster } from "#engine/cluster.ts";
import { isDump } from "#fleet-commands/preflight/index.ts";
import { render } from "#fleet-commands/render/index.ts";
import { printRenderings } from "#fleet-commands/render/report.ts";
import { OF_BUNDLES, OF_CLUSTERS } from "#fleet-commands/render/select.ts";
import type { Input } from "#input/input.ts";
import { gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import { UserError } from "#support/errors.ts";
import { type Command, defineCommand } from "../command.ts";
import { COMMIT, commitOf, fleetNamespaceOf, readObjects, withClusterOrDump } from "../commit-options.ts";
import { OUTPUT, SCAN, SHOW_VALUES } from "../options.ts";
import { Output } from "../output.ts";
import { scopeOf } from "../scan-options.ts";

export const renderCommand: Command = defineCommand({
  name: "render",
  words: "[TARGET...]",
  summary: "Show the values that Fleet gives each cluster, and where they come from",
  options: {
    ...COMMIT,
    filename: {
      ...COMMIT.filename,
      describe: "Render the output of fleet apply -o -, or a dump (- is stdin)",
    },
    selector: { ...SCAN.selector, describe: "Render only Bundles with these labels" },
    "cluster-selector": SCAN["cluster-selector"],
    ...SHOW_VALUES,
    ...OUTPUT,
  },
  targetTypes: [...OF_BUNDLES, ...OF_CLUSTERS],
  examples: [
    ["render bundle/web cluster/edge-1", "show where its values come from"],
    ["render -f - --repo shop --show-values", "read fleet apply -o - from a pipe"],
  ],
  async run(args, host) {
    const input = args.filename && (await readObjects(args.filename, host));
    const dump = input && !args.against && isDump(input) ? input : undefined;
    const commit = input && !dump ? commitOf(args, input) : undefined;
    if (args.repo && !commit)
      throw new UserError(
        "--repo needs -f with the output of fleet apply; for live Bundles, name gitrepo/NAME",
      );
    const options = {
      scope: scopeOf(args),
      commit,
      showsValues: args["show-values"] === true,
      fleetNamespace: fleetNamespaceOf(args),
    };
    const work = (live: ConnectedCluster | Input): ReturnType<typeof render> => render(live, options);
    const { bundles, gaps } = await (dump ? work(dump) : withClusterOrDump(args, host, work));
    const output = new Output(args, host);
    const showsMessages = args["show-messages"] === true;
    const withMessages = bundles.map(({ results, ...name }) => ({
      ...name,
      results: results.map(({ text, ...result }) => ({
        ...result,
        message: showsMessages ? text?.open() : undefined,
      })),
    }));
    output.result("Rendering", { bundles: withMessages, unchecked: gaps.map(gapFields) }, (printer) => {
      printRenderings(printer, bundles, { isWide: output.isWide, showsMessages });
      printGaps(printer, gaps);
    });
    return output.exitCode(
      gaps,
      bundles.some(({ results }) => results.some(({ state }) => state === "failed")),
    );
  },
});
