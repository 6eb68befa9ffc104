import { gapsOf } from "#analysis/results.ts";
import { ConnectedCluster } from "#engine/cluster.ts";
import { printBlockers } from "#fleet-commands/status/blockers.ts";
import { AwaitedCommit } from "#fleet-commands/wait/awaited-commit.ts";
import { History } from "#fleet-commands/wait/history.ts";
import { wait } from "#fleet-commands/wait/index.ts";
import { parseMinReady } from "#fleet-commands/wait/min-ready.ts";
import type { Obstacle } from "#fleet-commands/wait/obstacles.ts";
import type { Progress } from "#fleet-commands/wait/progress.ts";
import { describeEnding, describeProgress, namesOf, progressLines } from "#fleet-commands/wait/report.ts";
import { acceptanceStatuses, printAcceptances } from "#report/accepted.ts";
import { printFindings, printGaps } from "#report/findings.ts";
import { parseDuration, SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { COMMIT_HASH } from "#systems/fleet/api/names.ts";
import { fleet } from "#systems/fleet/index.ts";
import { type Command, defineCommand } from "../command.ts";
import { overridesOf } from "../connection-options.ts";
import { Deadline } from "../deadline.ts";
import { downstreamOf } from "../downstream-options.ts";
import { ACCEPT, DOWNSTREAM, MESSAGES, OUTPUT, SCAN, VALUE, withHidden } from "../options.ts";
import { Output } from "../output.ts";
import { scanOptionsOf } from "../scan-options.ts";

const { filename: _, now: __, ...LIVE_SCAN } = SCAN;
const { "downstream-file": ___, ...LIVE_DOWNSTREAM } = DOWNSTREAM;

/** The last look confirms its findings, which takes 2 s. */
const GRACE_MS: number = 5 * SECOND;

export const waitCommand: Command = defineCommand({
  name: "wait",
  words: "TARGET",
  summary: "Wait until a commit runs and is ready on every targeted cluster",
  options: {
    ...withHidden(LIVE_SCAN, "cozystack-hash", "all-secrets"),
    ...OUTPUT,
    ...LIVE_DOWNSTREAM,
    ...MESSAGES,
    ...ACCEPT,
    commit: { ...VALUE, describe: "The commit to wait for (default: the newest that Fleet has seen)" },
    "min-ready": {
      ...VALUE,
      describe: "Succeed once this many clusters are ready: a number, or like 95%",
    },
    timeout: { ...VALUE, describe: "How long to wait (default 10m)" },
  },
  targetTypes: fleet.targetTypes,
  examples: [
    ["wait gitrepo/shop -n fleet-default --commit 5729485b", "after git push"],
    ["wait bundle/web --cluster-selector ring=canary", "only for the canaries"],
    ["wait gitrepo/shop --min-ready 95%", "if some sites are off"],
  ],
  async run(args, unbounded) {
    const timeoutMs = parseDuration(args.timeout ?? "10m", "--timeout");
    const endsAt = unbounded.clock.now() + timeoutMs;
    using deadline = new Deadline(unbounded, timeoutMs, GRACE_MS);
    const { host } = deadline;
    const options = { ...scanOptionsOf(args, host), downstream: await downstreamOf(args, host) };
    if (options.scope.targets.length === 0) throw new UserError("wait needs a target, such as gitrepo/NAME");
    const hash = args.commit?.toLowerCase();
    if (hash !== undefined && !COMMIT_HASH.test(hash))
      throw new UserError(
        `--commit: "${args.commit}" is not a commit hash; give at least its first 7 digits`,
      );
    const commit = hash === undefined ? undefined : new AwaitedCommit(new History(hash, host, endsAt));
    const minReady = args["min-ready"] === undefined ? undefined : parseMinReady(args["min-ready"]);
    using cluster = await ConnectedCluster.connect(overridesOf(args), host);
    const onProgress = host.err.isTerminal
      ? (progress: Progress): void => options.observer?.progress(describeProgress(progress))
      : progressLines(host, endsAt);
    const waiting = wait(cluster, { ...options, commit, minReady, endsAt, onProgress });
    const report = await waiting.finally(() => options.observer?.progress());
    const { outcome, progress, scan, ageMs } = report;
    const { targeted, current, commits, blockers, fatal } = progress;
    const output = new Output(args, host).about([scan]);
    const fieldsOf = ({ isAccepted, ...blocker }: Obstacle): object => ({ ...blocker, accepted: isAccepted });
    const [heldBack, leftBehind] = [blockers, progress.leftBehind].map((some) => some.map(fieldsOf));
    const ageSeconds = ageMs === undefined ? undefined : Math.round(ageMs / SECOND);
    const fields = { outcome, ageSeconds, commits, deployments: { targeted, current }, heldBack, leftBehind };
    // A wait that ends well has confirmed no finding, and so reports none.
    const scans = [outcome === "ready" ? { ...scan, findings: [] } : scan];
    output.result("WaitReport", { ...fields, ...output.findingsFields(scans) }, (printer) => {
      const source = { diagnosis: scan, words: progress.words };
      const byAccepted = Map.groupBy(progress.leftBehind, ({ isAccepted }) => isAccepted === true);
      printBlockers(output, source, blockers);
      printBlockers(output, source, byAccepted.get(false) ?? [], "LEFT BEHIND");
      if (outcome === "failed") printFindings(printer, fatal, output.isWide);
      else if (outcome === "timed-out") output.printYoung(scans);
      const accepted = namesOf(byAccepted.get(true) ?? []);
      if (accepted.length > 0)
        printer.paragraph(printer.clusters(accepted, output.isWide), "Left behind, as accepted: ");
      printAcceptances(
        output,
        acceptanceStatuses(scans).filter(({ state }) => state === "expired"),
        scan.now,
      );
      printGaps(printer, gapsOf(scans));
      printer.paragraph(describeEnding(report, hash));
    });
    return output.exitCode(gapsOf(scans), outcome !== "ready");
  },
});
