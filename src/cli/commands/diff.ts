import { selectedIn } from "#analysis/diagnosis.ts";
import { findingsOf, gapsOf, nowOf } from "#analysis/results.ts";
import { isFault } from "#analysis/verdict.ts";
import { ConnectedCluster } from "#engine/cluster.ts";
import { diffOf } from "#engine/diff.ts";
import { type Scan, scan } from "#engine/scan.ts";
import { scanFiles } from "#engine/scan-files.ts";
import { describeArgument } from "#input/files.ts";
import { describeRef } from "#kube/objects.ts";
import { acceptanceFields, acceptanceStatuses, printAcceptances } from "#report/accepted.ts";
import { changeFields, inOrderOfTime, printChanges } from "#report/changes.ts";
import { gapFields } from "#report/document.ts";
import { printGaps } from "#report/findings.ts";
import { formatAge } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { count, someOf } from "#support/words.ts";
import { SYSTEM_OPTIONS } from "#systems/index.ts";
import { type Command, defineCommand } from "../command.ts";
import { overridesOf } from "../connection-options.ts";
import { ACCEPT, MARKDOWN_OUTPUT, SCAN, VERDICT } from "../options.ts";
import { Output } from "../output.ts";
import { scanOptionsOf } from "../scan-options.ts";

const { filename: _, ...OF_SCAN } = SCAN;

export const diff: Command = defineCommand({
  name: "diff",
  words: "OLD [NEW]",
  summary: "Show what changed since a dump or snapshot, in order of time",
  options: {
    ...OF_SCAN,
    now: { ...SCAN.now, describe: "Count the ages in NEW up to this time, like 2026-01-02T03:04:05Z" },
    ...MARKDOWN_OUTPUT,
    ...ACCEPT,
    ignore: VERDICT.ignore,
  },
  rareFlags: Object.keys(SYSTEM_OPTIONS),
  examples: [
    ["diff yesterday.json", "compare it with the cluster"],
    ["diff before.json after.json -o markdown", "make a timeline for a ticket"],
  ],
  async run(args, host) {
    const [oldPath, newPath, extra] = args.words;
    if (oldPath === undefined || extra !== undefined)
      throw new UserError("diff takes a dump or snapshot, and a second one or else the cluster");
    if (oldPath === "-" && newPath === "-") throw new UserError("only one of the two can be standard input");
    if (args.now !== undefined && newPath === undefined)
      throw new UserError("--now needs NEW; a cluster has its own clock");
    const { scope, now, ...options } = scanOptionsOf({ ...args, words: [], filename: args.words }, host);
    // Otherwise a cluster that was relabelled out of a selector would seem to have left.
    const whole = { ...options, scope: { targets: [] } };
    const ofFile = async (path: string, present?: number): Promise<Scan[]> => {
      const scans = await scanFiles([path], host, { ...whole, now: present });
      if (scans.every((one) => selectedIn(one).length === 0))
        throw new UserError(`${describeArgument(path)} holds nothing to compare`);
      return scans;
    };
    const olds = await ofFile(oldPath);
    using cluster =
      newPath === undefined ? await ConnectedCluster.connect(overridesOf(args), host) : undefined;
    const news = cluster
      ? await scan(cluster, { ...whole, scope: { namespace: scope.namespace, targets: [] } })
      : await ofFile(newPath as string, now);
    const [from, to] = [nowOf(olds), news.length > 0 ? nowOf(news) : host.clock.now()];
    if (to < from)
      options.observer?.warn(`${oldPath} seems to be the newer of the two, by ${formatAge(from - to)}`);
    const { changes: found, uncompared } = diffOf(olds, news, scope);
    const changes = inOrderOfTime(found);
    const counted = changes.filter(({ isAccepted }) => !isAccepted).length;
    const gaps = gapsOf([...olds, ...news]).filter(({ essential }) => essential);
    const accepted = acceptanceStatuses(news);
    const output = new Output(args, host).about(news, "Changes");
    const fields = {
      from: new Date(from).toISOString(),
      to: new Date(to).toISOString(),
      changes: changes.map(changeFields),
      uncompared,
      accepted: accepted.map(acceptanceFields),
      unchecked: gaps.map(gapFields),
    };
    output.result("Diff", fields, (printer) => {
      printChanges(output, changes, to);
      printAcceptances(
        output,
        accepted.filter(({ state }) => state !== "matched"),
        to,
      );
      printGaps(printer, gaps);
      for (const [reason, objects] of Map.groupBy(uncompared, (one) => one.reason))
        printer.paragraph(
          `${someOf(objects.map(describeRef), output.isWide ? Infinity : 3)} (${reason})`,
          "Not compared: ",
        );
      const standing = findingsOf(news).filter(isFault).length;
      const nothing = uncompared.length > 0 ? "Nothing differs among what was compared" : "No change";
      const parts = [
        `${counted > 0 ? count(counted, "change") : nothing}${to > from ? ` in ${formatAge(to - from)}` : ""}`,
        changes.length > counted && `${changes.length - counted} accepted`,
        standing > 0 && `${count(standing, "fault")} at the end`,
      ];
      printer.paragraph(`${parts.filter(Boolean).join("; ")}.`);
    });
    return output.exitCode(gaps, counted > 0);
  },
});
