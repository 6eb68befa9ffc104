import { gapsOf } from "#analysis/diagnosis.ts";
import { Cluster } from "#engine/cluster.ts";
import { printBlockers } from "#fleet/status/report.ts";
import { type WaitReport, wait } from "#fleet/wait/index.ts";
import type { Progress } from "#fleet/wait/progress.ts";
import { printFindings, printGaps } from "#report/findings.ts";
import { parseDuration, SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { count } from "#support/words.ts";
import { type Command, defineCommand } from "../command.ts";
import { overridesOf } from "../connection-options.ts";
import { Deadline } from "../deadline.ts";
import { downstreamOf } from "../downstream-options.ts";
import { DOWNSTREAM, MESSAGES, OUTPUT, SCAN, VALUE } from "../options.ts";
import { Output } from "../output.ts";
import { scanOptionsOf } from "../scan-options.ts";

const { filename: _, now: __, ...LIVE_SCAN } = SCAN;
const { "downstream-file": ___, ...LIVE_DOWNSTREAM } = DOWNSTREAM;

/** The last look confirms its findings, which takes 2 s. */
const GRACE_MS: number = 5 * SECOND;

const ENDINGS: Record<WaitReport["outcome"], string> = {
  ready: "Ready",
  failed: "Waiting will not help",
  "timed-out": "Timed out",
  unchecked: "Incomplete",
};

export const waitCommand: Command = defineCommand({
  name: "wait",
  words: "TARGET",
  summary: "Wait until a commit runs and is ready on every targeted cluster",
  options: {
    ...LIVE_SCAN,
    ...OUTPUT,
    ...LIVE_DOWNSTREAM,
    ...MESSAGES,
    commit: { ...VALUE, describe: "The commit to wait for (default: the newest that Fleet has seen)" },
    timeout: { ...VALUE, describe: "How long to wait (default 10m)" },
  },
  examples: [
    ["wait gitrepo/shop -n fleet-default --commit 5729485b", "after git push"],
    ["wait bundle/web --cluster-selector ring=canary", "only the canaries"],
  ],
  async run(args, unbounded) {
    const timeoutMs = parseDuration(args.timeout ?? "10m", "--timeout");
    const endsAt = unbounded.clock.now() + timeoutMs;
    using deadline = new Deadline(unbounded, timeoutMs, GRACE_MS);
    const { host } = deadline;
    const options = { ...scanOptionsOf(args, host), downstream: await downstreamOf(args, host) };
    if (options.scope.targets.length === 0) throw new UserError("wait needs a target, such as gitrepo/NAME");
    const commit = args.commit?.toLowerCase();
    if (commit !== undefined && !/^[\da-f]{7,64}$/.test(commit))
      throw new UserError(
        `--commit: "${args.commit}" is not a commit hash; give at least its first 7 digits`,
      );
    using cluster = await Cluster.connect(overridesOf(args), host);
    const onProgress = (progress: Progress): void => options.observer?.progress(describe(progress));
    const waiting = wait(cluster, { ...options, commit, endsAt, onProgress });
    const { outcome, progress, scan } = await waiting.finally(() => options.observer?.progress());
    const { targeted, current, commits, blockers, fatal } = progress;
    const output = new Output(args, host);
    const fields = { outcome, commits, deployments: { targeted, current }, heldBack: blockers };
    // A wait that ends well has confirmed no finding, and so reports none.
    const scans = [outcome === "ready" ? { ...scan, findings: [] } : scan];
    output.result("WaitReport", { ...fields, ...output.findingsFields(scans) }, (printer) => {
      printBlockers({ printer, isWide: output.isWide }, blockers);
      if (outcome === "failed") printFindings(printer, fatal, output.isWide);
      printGaps(printer, gapsOf(scans));
      output.printReleases(scans);
      printer.paragraph(
        `${ENDINGS[outcome]}: ${outcome === "unchecked" ? "the rollout could not be checked" : describe(progress)}.`,
      );
    });
    return output.exitCode(gapsOf(scans), outcome !== "ready");
  },
});

function describe({ targeted, current, commits: [commit, ...others] }: Progress): string {
  const at = commit && others.length === 0 ? ` at commit ${commit.slice(0, 8)}` : "";
  return `${current.toLocaleString("en")} of ${count(targeted, "deployment")} ready${at}`;
}
