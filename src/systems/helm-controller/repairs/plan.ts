import type { Evidence } from "#analysis/analyzer.ts";
import { reveal } from "#analysis/sensitive.ts";
import { CONFIG_MAP, idOf, type Resource, SECRET } from "#kube/objects.ts";
import type { Action } from "#repair/plan.ts";
import { type Draft, isReady, type Plan, type PlanRequest, type Repair, repairFor } from "#repair/plan.ts";
import type { Precondition } from "#repair/write.ts";
import { nudge, patch, RETRIED_ANNOTATION, sameGeneration, type Write } from "#repair/write.ts";
import { HELM_CHART, JOB } from "../api/objects.ts";
import { policyEffect } from "../checks/cures.ts";
import { hasUnstableHash } from "../checks/thrash.ts";
import type { ChartFacts, Facts } from "../facts/derive.ts";
import type { ValuesFacts } from "../facts/values.ts";
import { REMOVE_STALE_KEY, RERUN, RESTORE } from "./actions.ts";

const DRAFTS: Record<string, (chart: ChartFacts) => Draft & { action: Action }> = {
  restore,
  "remove-stale-key": removeStaleKeys,
  rerun,
};

export function plan({ facts, settings }: Evidence<Facts>, { findings }: PlanRequest): Plan[] {
  const byChart = Map.groupBy(findings, (finding) => finding.key);
  return facts.charts.map((chart) => {
    const repairs = (byChart.get(idOf(chart.object)) ?? []).flatMap((finding) => {
      const draft = DRAFTS[finding.repair?.action ?? ""]?.(chart);
      const undoneIf = (): Precondition[] => [sameGeneration(HELM_CHART, reveal(chart.chart))];
      return draft ? repairFor(finding, { ...draft, undoneIf }, settings) : [];
    });
    return { about: chart.object, repairs, effects: effectsOf(chart, repairs) };
  });
}

function restore({ values }: ChartFacts): Draft & { action: Action } {
  const wrong = values.expected.filter(({ state }) => state !== "current");
  const isMissing = values.state === "missing";
  return {
    action: RESTORE,
    source: [...new Set(wrong.map(({ kind }) => kind))].join(" and ") || "HelmChart",
    summary: isMissing
      ? `create ${values.object.kind} ${values.object.name}`
      : `write ${wrong.map(({ key }) => key).join(", ")} in ${values.object.name}`,
    writes(): Write[] {
      const { object, repairs: data } = reveal(values.contents);
      const resource = kindOf(values);
      return [
        isMissing
          ? { verb: "create", resource, object: Object.assign({}, object, { data }) }
          : patch(resource, object, { data }),
      ];
    },
  };
}

function removeStaleKeys({ values }: ChartFacts): Draft & { action: Action } {
  const keys = values.stale.map(({ key }) => key);
  const data = Object.fromEntries(keys.map((key) => [key, null]));
  return {
    action: REMOVE_STALE_KEY,
    summary: `remove ${keys.join(", ")} from ${values.object.name}`,

    writes: (): Write[] => [patch(kindOf(values), reveal(values.contents).object, { data })],
  };
}

function rerun({ chart, isReleaseGone, completeJob }: ChartFacts): Draft & { action: Action } {
  if (!isReleaseGone)
    return {
      action: RERUN,
      summary: "annotate the HelmChart, so that the controller makes a Job for the present values",
      writes: (): Write[] => [nudge(HELM_CHART, reveal(chart), "helm-config-hash-mismatch")],
    };
  // A controller that is only woken keeps a complete Job. It replaces one that differs from its own in any field.
  const writes = (): Write[] => {
    const [object, job] = [reveal(chart), reveal(completeJob)];
    const { backoffLimit = 0 } = job;
    const metadata = { annotations: { [RETRIED_ANNOTATION]: `${object.metadata.generation}` } };
    return [
      patch(JOB, Object.assign({ spec: { backoffLimit } }, job), {
        spec: { backoffLimit: backoffLimit + 1 },
      }),
      { ...nudge(HELM_CHART, object, "helm-release-missing"), patch: { metadata } },
    ];
  };
  return {
    action: RERUN,
    summary: "raise the complete Job's backoffLimit, so that the controller replaces it",
    writes,
  };
}

function kindOf({ object }: ValuesFacts): Resource {
  return object.kind === SECRET.kind ? SECRET : CONFIG_MAP;
}

function effectsOf(chart: ChartFacts, repairs: Repair[]): string[] {
  if (!repairs.some((repair) => repair.action === RERUN && isReady(repair)))
    return ["No Job starts. The release changes only when Helm next runs."];
  return [
    `Helm runs again. ${policyEffect(chart)}`,
    ...(hasUnstableHash(chart)
      ? ["This controller may replace the Job several times before it settles."]
      : []),
  ];
}
