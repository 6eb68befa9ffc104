import type { Evidence } from "#analysis/analyzer.ts";
import type { Finding } from "#analysis/finding.ts";
import { idOf } from "#kube/objects.ts";
import { type Gap, notInInput } from "#store/source.ts";
import { stringDataFinding } from "#systems/stringdata/finding.ts";
import type { ChartFacts, Facts } from "../facts/derive.ts";
import { CONFIG_MAPS, CONFIGS, JOBS, SECRETS } from "../read/sources.ts";
import { checkFailure, checkKeyOrder, checkThrash } from "./job.ts";
import { checkDrift, checkHash, checkStaleKeys } from "./values.ts";

function managed({ charts }: Facts): ChartFacts[] {
  return charts.filter(({ management }) => management === "managed");
}

export function check({ facts, now }: Evidence<Facts>): Finding[] {
  return managed(facts)
    .flatMap((chart) => [
      checkThrash(chart, now, facts.leaderSince),
      checkKeyOrder(chart),
      checkFailure(chart),
      checkDrift(chart, facts.origin),
      checkStaleKeys(chart),
      checkHash(chart),
      ...chart.secrets.map(
        ({ object, trace }) => trace && stringDataFinding(object, trace, idOf(chart.object)),
      ),
    ])
    .filter((finding) => finding !== undefined);
}

/** A read that fails on a cluster is a gap already. These are what a dump leaves out. */
export function gaps(facts: Facts): Gap[] {
  if (facts.origin !== "dump") return [];
  const lacking = managed(facts).flatMap(({ job, values, hash }) => [
    ...(job.state === "unread" ? [JOBS] : []),
    ...(values.state === "unread" ? [values.object.kind === "Secret" ? SECRETS : CONFIG_MAPS] : []),
    ...(job.uid && !hash.areSourcesKnown ? [CONFIGS] : []),
  ]);
  return Array.from(new Set(lacking), notInInput);
}
