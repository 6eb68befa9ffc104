import { mayPatch, type Right } from "#kube/access.ts";
import { CONFIG_MAP, idOf, SECRET } from "#kube/objects.ts";
import { type Action, type Effect, type Repair, seenIf } from "#repair/plan.ts";
import { HELM_CHART, JOB } from "../api/objects.ts";
import type { ChartFacts, Facts } from "../facts/derive.ts";

const WRITE_VALUES: Right[] = [
  { resource: SECRET, verbs: ["create", "patch"] },
  // The first releases kept the values in a ConfigMap.
  { resource: CONFIG_MAP, verbs: ["create", "patch"], isForOldReleases: true },
];

function onChart(isSeen: (chart: ChartFacts, code: string | null) => boolean): Action<Facts>["effect"] {
  return ({ charts }: Facts, { object, code }: Repair): Effect => {
    const chart = charts.find((candidate) => idOf(candidate.object) === idOf(object));
    return chart?.management === "managed" ? seenIf(isSeen(chart, code)) : "moot";
  };
}

export const RESTORE: Action<Facts> = {
  name: "restore",
  rights: WRITE_VALUES,
  isReversible: true,
  awaits: "the values object to hold the chart's values",
  effect: onChart(({ values }) => values.state === "present"),
};

export const REMOVE_STALE_KEY: Action<Facts> = {
  name: "remove-stale-key",
  rights: WRITE_VALUES,
  isReversible: true,
  // It shares its object with `restore`, and the two would conflict if they ran side by side.
  runsLast: true,
  awaits: "the key to be gone",
};

export const RERUN: Action<Facts> = {
  name: "rerun",
  risk: "Run Helm again for a HelmChart. Under failurePolicy: reinstall, a failed release is uninstalled first.",
  rights: [mayPatch(HELM_CHART), mayPatch(JOB)],
  isReversible: false,
  runsLast: true,
  awaits:
    "the controller to make a Job for the present values, and for that Job to install a release that is gone",
  // Between the old Job and the new one there is no hash to differ, and so no finding.
  effect: onChart(
    ({ job, newest }, code) =>
      job.uid !== undefined &&
      job.state !== "leaving" &&
      (code !== "helm-release-missing" || newest?.status === "deployed"),
  ),
};

export const ACTIONS: Action<Facts>[] = [RESTORE, REMOVE_STALE_KEY, RERUN];
