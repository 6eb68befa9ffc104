import type { Finding } from "#analysis/finding.ts";
import { healStep, targetWords } from "#analysis/step.ts";
import { recordNameOf } from "#helm/records.ts";
import { addressOf } from "#store/source.ts";
import { crdChartOf } from "../facts/crd-charts.ts";
import type { ChartFacts } from "../facts/derive.ts";
import { aboutChart } from "../facts/inputs.ts";
import { RELEASE_RECORDS } from "../sources/index.ts";

export function checkMissingRelease(chart: ChartFacts, charts: ChartFacts[]): Finding | undefined {
  // A Job for older values is about to be replaced, and has its own finding if it is not.
  if (!chart.isReleaseGone || chart.hash.verdict === "mismatch") return undefined;
  const { object, job, wasRetried } = chart;
  const about = aboutChart(chart);
  const holdsUp = charts
    .filter((other) => crdChartOf(other, [chart]) && other.job.state !== "complete")
    .map((other) => other.object);
  const needs = holdsUp.map(({ name }) => ` HelmChart ${name} needs its CRDs, and fails without them.`);
  return {
    ...about,
    code: "helm-release-missing",
    severity: "error",
    message:
      "The chart's Job is complete, but its Helm release is gone, as after a helm uninstall. Nothing installs it again.",
    impact: `What the chart installs is missing.${needs.join("")}`,
    evidence: { job: job.object.name, waiting: holdsUp },
    holdsUp,
    repair: { action: "rerun", allow: ["rerun"], wasTried: wasRetried },
    next: [healStep(targetWords(object), ["rerun"], "To install it again:")],
    inputs: [
      ...about.inputs,
      addressOf(
        RELEASE_RECORDS[chart.driver ?? "secret"],
        recordNameOf({ namespace: chart.targetNamespace, name: object.name }, 1),
      ),
    ],
    fingerprint: job.uid ?? "",
  };
}
