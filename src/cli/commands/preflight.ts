import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ChartLogin } from "#fleet-commands/preflight/checkout/apply.ts";
import { NO_OBJECTS } from "#fleet-commands/preflight/commit.ts";
import { describeFailures, failuresOf } from "#fleet-commands/preflight/failures.ts";
import { FleetCli } from "#fleet-commands/preflight/fleet-cli.ts";
import { type PreflightOptions, preflight } from "#fleet-commands/preflight/index.ts";
import { formatMarkdown } from "#fleet-commands/preflight/markdown.ts";
import { printForecast, summarize } from "#fleet-commands/preflight/report.ts";
import type { Host } from "#host.ts";
import { gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import type { Printer } from "#report/printer.ts";
import { Progress } from "#report/progress.ts";
import { UserError } from "#support/errors.ts";
import { type Arguments, type Command, defineCommand, type OptionTable } from "../command.ts";
import { COMMIT, commitOf, fleetNamespaceOf, readObjects, withClusterOrDump } from "../commit-options.ts";
import { downstreamOf } from "../downstream-options.ts";
import { ACCEPT, CONSENT, DOWNSTREAM, MARKDOWN_OUTPUT, VALUE, VERDICT } from "../options.ts";
import { Output } from "../output.ts";
import { acceptFileOf, namespaceOf } from "../scan-options.ts";
import { validName } from "../targets.ts";

const OPTIONS = {
  ...COMMIT,
  filename: {
    ...COMMIT.filename,
    describe: "Bundles from fleet apply -o -, or a GitRepo, HelmOp, Cluster or ClusterGroup",
  },
  repo: { ...COMMIT.repo, describe: "Plan for this GitRepo (default: find it)" },
  base: { ...VALUE, describe: "Compare with this commit, and not with what runs; needs no Secret" },
  branch: { ...VALUE, describe: "The branch that the change is for (default: find it)" },
  "helm-username": { ...VALUE, describe: "For chart repositories (default: $HELM_USERNAME)" },
  "helm-password-file": {
    ...VALUE,
    describe: "A file with that user's password (default: use $HELM_PASSWORD)",
  },
  "helm-ca-file": { ...VALUE, describe: "A file with the CA of chart repositories" },
  downstream: { ...DOWNSTREAM.downstream, describe: "Ask each cluster for its version and APIs" },
  "downstream-context": {
    ...DOWNSTREAM["downstream-context"],
    describe: "Ask one cluster: CLUSTER=CONTEXT; repeatable",
  },
  "dry-run": {
    ...CONSENT["dry-run"],
    describe: "With =server and --downstream, have the clusters validate the objects",
  },
  ...ACCEPT,
  "fleet-cli": { ...VALUE, describe: "Fleet's CLI, which renders the objects (default: fleet on PATH)" },
  "no-objects": { type: "boolean", describe: "Plan without rendering the objects" },
  "show-values": {
    type: "boolean",
    describe: "Print old and new values, and each object's diff; they may be secret",
  },
  "fail-on": {
    ...VERDICT["fail-on"],
    describe: "Exit 1 on error (default), warning (such as an uninstall) or never",
  },
  ...MARKDOWN_OUTPUT,
} as const satisfies OptionTable;

export const preflightCommand: Command = defineCommand({
  name: "preflight",
  summary: "Plan a commit: what changes on which cluster, and what would stop it",
  words: "[DIR]",
  options: OPTIONS,
  examples: [
    ["preflight .", "plan this checkout"],
    ["preflight . --base origin/main -o markdown", "for a pull request"],
    ["preflight . --downstream --dry-run=server", "ask the clusters too"],
    ["preflight -f cluster.yaml", "plan a new label"],
  ],
  async run(args, host) {
    refuseBadCombinations(args);
    const commit = args.filename
      ? commitOf(args, await readObjects(args.filename, host))
      : { ...NO_OBJECTS, workspace: namespaceOf(args) };
    const options = await optionsOf(args, host);
    if (options.checkout && commit.bundles.length > 0)
      throw new UserError(
        "the checkout gives the Bundles; with a folder, -f takes only other objects, such as a GitRepo",
      );
    const { gaps, clusterSets, workspace, isAccepted, ...plan } = await withClusterOrDump(
      args,
      host,
      (live) => preflight(live, commit, options),
    ).finally(() => options.observer.progress());
    const output = new Output({ ...args, output: args.output === "markdown" ? "table" : args.output }, host);
    const showsMessages = args["show-messages"] === true;
    const failures = failuresOf(plan, args["fail-on"] ?? "error", isAccepted);
    const print = (printer: Printer): void => {
      printer.clusterSets = clusterSets;
      if (!output.isWide) printer.shortNames = { workspace };
      printForecast(printer, plan, { isWide: output.isWide, showsMessages });
      printGaps(printer, gaps);
      printer.paragraph(summarize(plan));
      if (failures.length > 0) printer.line(["red", describeFailures(failures)]);
    };
    const fields = {
      ...plan,
      problems: plan.problems.map(({ text, evidence, ...problem }) => ({
        ...problem,
        evidence: { ...evidence, message: showsMessages ? text?.open() : undefined },
      })),
      deleted: plan.deletions.map(({ name }) => name),
      failures,
      unchecked: gaps.map(gapFields),
    };
    if (args.output === "markdown") host.out.write(formatMarkdown(plan, failures, print));
    else output.result("Preflight", fields, print);
    return output.exitCode(gaps, failures.length > 0);
  },
});

type PreflightArguments = Arguments<typeof OPTIONS>;

const FOR_CHECKOUTS: string[] = ["base", "branch", "helm-username", "helm-password-file", "helm-ca-file"];

function refuseBadCombinations(args: PreflightArguments): void {
  const { words, filename } = args;
  if (words.length > 1) throw new UserError("preflight takes one folder");
  if (words.length === 0 && !filename)
    throw new UserError(
      "preflight needs a Git checkout, as in preflight ., or -f with the output of fleet apply -o -",
    );
  const misplaced = FOR_CHECKOUTS.find((flag) => Object.hasOwn(args, flag));
  if (words.length === 0 && misplaced)
    throw new UserError(`--${misplaced} needs a Git checkout, as in preflight .`);
  const asksClusters = Boolean(args.downstream ?? args["downstream-context"]);
  if (args["dry-run"] === "server" && !asksClusters)
    throw new UserError("--dry-run=server needs --downstream");
  if (asksClusters && args.against)
    throw new UserError("--downstream needs the management cluster; leave out --against");
  if (asksClusters && args["no-objects"])
    throw new UserError("--downstream checks the objects; leave out --no-objects");
}

async function optionsOf(args: PreflightArguments, host: Host): Promise<PreflightOptions> {
  const [folder] = args.words;
  const downstream = await downstreamOf({ ...args, filename: undefined }, host);
  const find = (): Promise<FleetCli | undefined> => FleetCli.find(args["fleet-cli"], host.env);
  const required = folder || downstream ? find().then(requireCli) : undefined;
  // Its error is reported where it is awaited.
  required?.catch(() => {});
  const acceptFile = acceptFileOf(args, host);
  const inputs = [
    args.against ?? [],
    args.filename ?? [],
    acceptFile?.path ?? [],
    args["helm-password-file"] ?? [],
  ].flat();
  const { base, branch, repo } = args;
  return {
    fleetNamespace: fleetNamespaceOf(args),
    showsValues: args["show-values"] === true,
    cli: args["no-objects"] ? "--no-objects" : (required ?? (await find()) ?? NO_CLI),
    checkout:
      folder && required
        ? {
            folder,
            base,
            branch,
            repo: repo && validName(repo),
            inputs,
            login: await loginOf(args, host),
            cli: required,
            host,
          }
        : undefined,
    downstream,
    validates: args["dry-run"] === "server",
    accepted: acceptFile?.entries ?? [],
    observer: new Progress(host),
  };
}

const NO_CLI = "Fleet's CLI is not on PATH; give --fleet-cli";

function requireCli(cli: FleetCli | undefined): FleetCli {
  if (!cli) throw new UserError(`${NO_CLI}, since preflight runs it as a job would`);
  return cli;
}

async function loginOf(args: PreflightArguments, { env }: Host): Promise<ChartLogin> {
  const [passwordFile, caFile] = [args["helm-password-file"], args["helm-ca-file"]];
  for (const path of [passwordFile, caFile])
    if (path && !existsSync(path)) throw new UserError(`cannot read ${path}: it does not exist`);
  return {
    username: args["helm-username"] ?? env.HELM_USERNAME,
    // An editor ends the file with a line break, which is no part of the password.
    password: passwordFile ? (await Bun.file(passwordFile).text()).replace(/\r?\n$/, "") : env.HELM_PASSWORD,
    caFile: caFile && resolve(caFile),
  };
}
