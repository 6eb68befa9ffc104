import { Cluster } from "#engine/cluster.ts";
import { bundlesIn, preflight } from "#engine/preflight.ts";
import { readInput } from "#input/input.ts";
import { gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import { printForecast } from "#report/preflight.ts";
import { UserError } from "#support/errors.ts";
import type { Forecast } from "#systems/fleet/preflight/forecast.ts";
import { type Command, defineCommand, type OptionTable } from "../command.ts";
import { overridesOf } from "../connection-options.ts";
import { NAMESPACE, OUTPUT, VALUE, VALUES, VERDICT } from "../options.ts";
import { Output } from "../output.ts";
import { namespaceOf } from "../scan-options.ts";

const OPTIONS = {
  filename: { ...VALUES, alias: "f", describe: "The output of fleet apply -o - (- is stdin)" },
  against: { ...VALUES, describe: "Compare with this dump, not with the cluster" },
  repo: { ...VALUE, describe: "The name given to fleet apply, if no label carries it" },
  ...NAMESPACE,
  namespace: { ...NAMESPACE.namespace, describe: "The workspace, for Bundles that name none" },
  "fail-on": {
    ...VERDICT["fail-on"],
    describe: "Exit 1 on a refusal (error, default), any loss (warning) or never",
  },
  ...OUTPUT,
} as const satisfies OptionTable;

export const preflightCommand: Command = defineCommand({
  name: "preflight",
  summary: "Show what a fleet apply would refuse, delete, overwrite or unlabel",
  options: OPTIONS,
  examples: [
    ["preflight -f bundles.yaml", "after fleet apply -o bundles.yaml NAME"],
    ["preflight -f - --against dump.json", "in CI, without a cluster"],
  ],
  async run(args, host) {
    if (!args.filename) throw new UserError("preflight needs -f with the output of fleet apply -o -");
    const incoming = bundlesIn(await readInput(args.filename, host), namespaceOf(args));
    using cluster = args.against ? undefined : await Cluster.connect(overridesOf(args), host);
    const { gaps, ...result } = await preflight(
      cluster ?? (await readInput(args.against ?? [], host)),
      incoming,
      args.repo,
    );
    const output = new Output(args, host);
    const deleted = result.deletions.map(({ name }) => name);
    output.result("Preflight", { ...result, deleted, unchecked: gaps.map(gapFields) }, (printer) => {
      printForecast(printer, result);
      printGaps(printer, gaps);
    });
    return output.exitCode(gaps, fails(result, args["fail-on"] ?? "error"));
  },
});

function fails({ bundles, deletions }: Forecast, failOn: string): boolean {
  const losesSomething =
    deletions.length > 0 ||
    bundles.some(
      ({ labelsRemoved, overlaps, uninstalls }) =>
        labelsRemoved.length + overlaps.length + uninstalls.length > 0,
    );
  return (
    (failOn !== "never" && bundles.some(({ verdict }) => verdict === "refused")) ||
    (failOn === "warning" && losesSomething)
  );
}
