import type { Coverage, Evidence } from "#analysis/analyzer.ts";
import type { Finding } from "#analysis/finding.ts";
import { idOf, type ObjectRef } from "#kube/objects.ts";
import { notInInput } from "#store/source.ts";
import { stringDataFinding } from "#systems/stringdata/finding.ts";
import { gapsIn } from "#workloads/words.ts";
import { crdChartOf } from "../facts/crd-charts.ts";
import type { ChartFacts, Facts } from "../facts/derive.ts";
import { CONFIG_MAPS, CONFIGS, JOBS, RELEASE_RECORDS, SECRETS } from "../sources/index.ts";
import { checkFailure, checkKeyOrder, checkThrash } from "./job.ts";
import { checkMissingRelease } from "./missing-release.ts";
import { checkDottedKeys, checkEmptiedConfig, checkProgress } from "./progress.ts";
import { checkDrift, checkHash, checkStaleKeys } from "./values.ts";

function managed({ charts }: Facts): ChartFacts[] {
  return charts.filter(({ management }) => management === "managed");
}

export function check({ facts, now }: Evidence<Facts>): Finding[] {
  const uninstalling = facts.charts.filter(({ management }) => management === "uninstalling");
  const ofManaged = managed(facts).flatMap((chart) => {
    const thrash = checkThrash(chart, now, facts.leaderSince);
    const staleKeys = checkStaleKeys(chart);
    return [
      thrash,
      checkKeyOrder(chart),
      checkFailure(chart),
      checkDrift(chart, facts.origin),
      staleKeys,
      checkHash(chart),
      // Thrash explains why no Job finishes.
      thrash?.severity === "error" ? undefined : checkProgress(chart, crdChartOf(chart, facts.charts)),
      checkMissingRelease(chart, facts.charts),
      checkDottedKeys(chart),
      // A stale key still ships the old values, so the release has not lost them.
      staleKeys ? undefined : checkEmptiedConfig(chart),
      ...chart.secrets.map(
        ({ object, trace, keys }) =>
          trace &&
          stringDataFinding(object, trace, {
            key: idOf(chart.object),
            reads: (key) => keys?.includes(key) ?? true,
          }),
      ),
    ];
  });
  return [...ofManaged, ...uninstalling.map((chart) => checkProgress(chart))].filter(
    (finding) => finding !== undefined,
  );
}

/** A read that fails on a cluster is a gap already. These are what a dump leaves out. */
export function coverage({ facts }: Evidence<Facts>, isInScope: (object: ObjectRef) => boolean): Coverage {
  const charts = managed(facts).filter(({ object }) => isInScope(object));
  const ofWalks = gapsIn(charts.flatMap(({ walk }) => walk ?? []));
  if (facts.origin !== "dump") return { gaps: ofWalks };
  const lacking = charts.flatMap(({ job, values, hash }) => [
    ...(job.state === "unread" ? [JOBS] : []),
    ...(values.state === "unread" ? [values.object.kind === "Secret" ? SECRETS : CONFIG_MAPS] : []),
    ...(job.uid && !hash.areSourcesKnown ? [CONFIGS] : []),
  ]);
  const lacksRecords = charts.some(
    ({ job, newest, isReleaseGone }) =>
      ["complete", "absent"].includes(job.state) && !newest && !isReleaseGone,
  );
  const records = lacksRecords ? [{ ...notInInput(RELEASE_RECORDS.secret), essential: false }] : [];
  return { gaps: [...Array.from(new Set(lacking), notInInput), ...records, ...ofWalks] };
}
