import { withCluster } from "#engine/cluster.ts";
import { refusingOddShapes } from "#engine/scan.ts";
import type { Host } from "#host.ts";
import { readInput } from "#input/input.ts";
import { groupOf } from "#kube/objects.ts";
import { gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import { Collector } from "#store/collector.ts";
import { DumpReader } from "#store/dump-reader.ts";
import { ClusterReader } from "#store/reader.ts";
import type { Gap } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { BUNDLE, type Bundle, LABEL } from "#systems/fleet/objects.ts";
import {
  collectForPreflight,
  type Forecast,
  forecast,
  WHOLE_BUNDLES,
} from "#systems/fleet/preflight/forecast.ts";
import { printForecast } from "#systems/fleet/preflight/print.ts";
import { type Arguments, type Command, defineCommand, type OptionTable } from "../command.ts";
import { NAMESPACE, OUTPUT, VALUE, VALUES, VERDICT } from "../options.ts";
import { Output } from "../output.ts";
import { namespaceOf } from "../scan-options.ts";

/** Where `fleet apply` puts Bundles when it is given no namespace. */
const DEFAULT_WORKSPACE = "fleet-local";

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

type PreflightArguments = Arguments<typeof OPTIONS>;

export const preflight: Command = defineCommand({
  name: "preflight",
  summary: "Show what a fleet apply would refuse, delete, overwrite or unlabel",
  options: OPTIONS,
  examples: [
    ["preflight -f bundles.yaml", "after fleet apply -o bundles.yaml NAME"],
    ["preflight -f - --against dump.json", "in CI, without a cluster"],
  ],
  async run(args, host) {
    const incoming = await incomingBundles(args, host);
    const store = await liveState(args, host, incoming);
    const blind = store.gaps.find(({ what }) => what === WHOLE_BUNDLES.what);
    // Without the live Bundles, every one would read as new.
    if (blind?.essential) throw new UserError(`cannot read the live Bundles: ${blind.reason}`);
    const result = await refusingOddShapes(async () => forecast(store, incoming, args.repo));
    const gaps = [...store.gaps, ...unknownRepo(args, incoming)];
    const output = new Output(args, host);
    output.result(
      "Preflight",
      () => ({
        ...result,
        deleted: result.deletions.map(({ name }) => name),
        unchecked: gaps.map(gapFields),
      }),
      (printer) => {
        printForecast(printer, result);
        printGaps(printer, gaps);
      },
    );
    return output.exitCode(gaps, fails(result, args["fail-on"] ?? "error"));
  },
});

async function incomingBundles(args: PreflightArguments, host: Host): Promise<Bundle[]> {
  if (!args.filename) throw new UserError("preflight needs -f with the output of fleet apply -o -");
  const { objects } = await readInput(args.filename, host);
  const bundles = objects.filter(
    ({ kind, apiVersion = "" }) => kind === BUNDLE.kind && groupOf(apiVersion) === groupOf(BUNDLE.apiVersion),
  );
  if (bundles.length === 0)
    throw new UserError("the input holds no Bundle; give it the output of fleet apply -o -");
  const namespace = namespaceOf(args) ?? DEFAULT_WORKSPACE;
  return bundles.map((bundle) =>
    WHOLE_BUNDLES.slim({ ...bundle, metadata: { namespace, ...bundle.metadata } }),
  );
}

async function liveState(args: PreflightArguments, host: Host, incoming: Bundle[]): Promise<Store> {
  const store = new Store(args.against ? "dump" : "cluster");
  if (args.against) {
    const { objects, snapshots } = await readInput(args.against, host);
    if (snapshots.length > 0)
      throw new UserError("a snapshot holds no bundled files; give --against a kubectl or fleet dump");
    await refusingOddShapes(() =>
      collectForPreflight(new Collector(new DumpReader(objects), store), incoming),
    );
    return store;
  }
  return withCluster(args, host, async (client) => {
    const reader = new ClusterReader(client);
    if (!(await reader.serves(BUNDLE))) throw new UserError("Fleet is not installed in this cluster");
    await collectForPreflight(new Collector(reader, store), incoming);
    return store;
  });
}

function unknownRepo({ repo }: PreflightArguments, incoming: Bundle[]): Gap[] {
  if (repo || incoming.some(({ metadata }) => metadata.labels?.[LABEL.repo])) return [];
  return [
    {
      what: "deletions",
      reason: `the Bundles have no ${LABEL.repo} label; pass --repo NAME`,
      essential: false,
    },
  ];
}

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
