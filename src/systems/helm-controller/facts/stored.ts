// Snapshot files keep the facts under the names of format version 1, whatever the code calls them.

import type { Analyzer } from "#analysis/analyzer.ts";
import { idOf } from "#kube/objects.ts";
import type { Management } from "./chain.ts";
import type { ChartFacts, Facts } from "./derive.ts";
import { joinRuns } from "./runs.ts";

type Stored = Omit<Facts, "charts"> & {
  charts: (Omit<ChartFacts, "management"> & { standing: Management })[];
};

export const STORED: Analyzer<Facts>["stored"] = {
  save: (facts: Facts): Stored => ({
    ...facts,
    charts: facts.charts.map(({ management, ...chart }) => ({ ...chart, standing: management })),
  }),
  /** A chart keeps the Jobs that only an earlier file saw, since their series is what shows thrash. */
  load(stored: unknown, earlier?: Facts): Facts {
    const idOfRuns = ({ uid, job }: Pick<ChartFacts, "uid" | "job">): string => `${uid} ${idOf(job.object)}`;
    const earlierRuns = new Map(earlier?.charts.map((chart) => [idOfRuns(chart), chart.runs]));
    const charts = (stored as Stored).charts.map(({ standing, ...chart }) => ({
      ...chart,
      management: standing,
      runs: joinRuns([...(earlierRuns.get(idOfRuns(chart)) ?? []), ...chart.runs]),
    }));
    return { ...(stored as Stored), charts };
  },
  addedInVersion2: ["pods", "helm release records", "the syntax of HelmCharts' values"],
};
