import { withCluster } from "#engine/cluster.ts";
import { healOnce, planFromFiles } from "#engine/heal.ts";
import { valuesFileProvider } from "#input/values-file.ts";
import { UserError } from "#support/errors.ts";
import { type Arguments, type Command, defineCommand, type OptionTable } from "../command.ts";
import { dryRunOf, requireSomeoneToAsk } from "../consent.ts";
import { CONSENT, EXAMINE, OBSERVE, OUTPUT, VALUE, VALUES, VERDICT } from "../options.ts";
import { caseOf } from "../scan-options.ts";

const OPTIONS = {
  ...CONSENT,
  allow: { ...VALUES, describe: "Opt-in actions, such as uninstall or redeploy; explain lists them" },
  "values-from": { ...VALUE, describe: "Try this file's values; written only if proven" },
  timeout: { ...VALUE, describe: "How long to wait for a sound state (default 60s)" },
  watch: { type: "boolean", alias: "w", describe: "Keep healing until a signal" },
  "metrics-address": { ...VALUE, describe: "With --watch: serve metrics and probes on HOST:PORT" },
  "watch-silence": {
    ...VALUE,
    hidden: true,
    describe: "Reconnect a watch after this much silence (default 80s)",
  },
  ...EXAMINE,
  ...OUTPUT,
  ...VERDICT,
  observe: { ...OBSERVE.observe, hidden: true },
} as const satisfies OptionTable;

export type HealArguments = Arguments<typeof OPTIONS>;

export const heal: Command = defineCommand({
  name: "heal",
  words: "[TARGET...]",
  summary: "Repair with proven values, once or in watch mode",
  options: OPTIONS,
  examples: [
    ["heal bundle/web -n fleet-default", "show the plan, ask, repair"],
    ["heal --watch --yes", "keep healing"],
  ],
  async run(args, host) {
    refuseBadCombinations(args);
    caseOf(args);
    if (!args.watch) requireSomeoneToAsk(args, host);
    const provider = await valuesFileProvider(args["values-from"]);
    if (args.filename) return planFromFiles(args, host, provider);
    const mode = args.watch ? (await import("#engine/watch/watch.ts")).healContinuously : healOnce;
    return withCluster(args, host, (client) => mode(client, args, host, provider));
  },
});

function refuseBadCombinations(args: HealArguments): void {
  if (args.filename && (args.watch || dryRunOf(args) !== "client")) {
    throw new UserError("files cannot be healed; with -f, heal takes --dry-run and shows the plan");
  }
  if (args.watch && !args.yes && !dryRunOf(args)) {
    throw new UserError("--watch cannot ask: pass --yes to write, or --dry-run to only report");
  }
  if (args["metrics-address"] && !args.watch) throw new UserError("--metrics-address needs --watch");
}
