// How snapshot files keep helm-controller's facts.

import * as v from "valibot";
import type { Explanation } from "#analysis/errors/explain.ts";
import {
  EXPLANATION_FIELDS,
  FLAG,
  fieldsOfType,
  LABELS,
  LAST_WRITE,
  LIST,
  MAYBE_TIME,
  MILLISECONDS,
  NAME_FIELDS,
  NUMBER,
  ORIGIN,
  REF,
  REVISION_FIELDS,
  renameKeys,
  sensitive,
  TEXT,
  TIMESTAMP,
} from "#analysis/schemas.ts";
import { TRACKED } from "#analysis/tracked.ts";
import { idOf } from "#kube/objects.ts";
import { TRACE } from "#systems/stringdata/trace.ts";
import { MAYBE_WALK } from "#workloads/types.ts";
import type { StoredFacts } from "../../system.ts";
import { crdChartOf } from "./crd-charts.ts";
import type { ChartFacts, Facts, Input, ReleaseRecord } from "./derive.ts";
import type { PodTrouble } from "./pod.ts";
import type { Run } from "./runs.ts";
import { joinRuns } from "./runs.ts";
import type { ValuesSyntax } from "./syntax.ts";
import type { KeyFacts, ValuesFacts } from "./values.ts";
import type { HashComparison } from "./verdict.ts";

// Files keep the name of format version 1.
const IN_FILE = { management: "standing" };

const DRIVER = v.picklist(["secret", "configmap"]);
const TEXT_MAP = v.record(v.string(), v.string());

const HASH = fieldsOfType<HashComparison>({
  recorded: v.nullable(v.string()),
  computed: v.nullable(v.string()),
  verdict: v.picklist(["match", "mismatch", "unknown"]),
  note: TEXT,
  eras: v.array(v.picklist(["A", "B", "C0", "C", "D", "E", "F", "G"])),
  valid: LIST,
  areSourcesKnown: v.boolean(),
});

const VALUES = fieldsOfType<ValuesFacts>({
  object: REF,
  state: v.picklist(["present", "missing", "unread", "unjudged"]),
  resourceVersion: TEXT,
  lastWrite: LAST_WRITE,
  expected: v.array(
    fieldsOfType<KeyFacts>({
      kind: v.picklist(["HelmChart", "HelmChartConfig"]),
      field: v.picklist(["valuesContent", "values", "repoCA"]),
      key: v.string(),
      state: v.picklist(["current", "differs", "missing"]),
      paths: v.optional(LIST),
    }),
  ),
  stale: v.array(v.looseObject({ key: v.string(), isRead: v.boolean() })),
  contents: sensitive(v.looseObject({ object: v.looseObject({}), repairs: TEXT_MAP, texts: TEXT_MAP })),
});

const POD_TROUBLE = fieldsOfType<PodTrouble>({
  ...EXPLANATION_FIELDS,
  cause: v.picklist(["unschedulable", "crashing", "not-starting"]),
  summary: TEXT,
});

const CHART = fieldsOfType<ChartFacts>(
  {
    object: REF,
    uid: TEXT,
    labels: LABELS,
    tracked: TRACKED,
    management: v.picklist(["managed", "unmanaged", "uninstalling"]),
    hash: HASH,
    inputs: v.pipe(
      v.array(
        fieldsOfType<Input>({
          object: REF,
          createdAt: MAYBE_TIME,
          editedAt: MAYBE_TIME,
          generation: NUMBER,
          lastWrite: LAST_WRITE,
        }),
      ),
      v.nonEmpty(),
    ),
    secrets: v.array(v.looseObject({ object: REF, trace: v.optional(TRACE), keys: v.optional(LIST) })),
    values: VALUES,
    job: fieldsOfType<ChartFacts["job"]>({
      object: REF,
      state: v.picklist(["running", "complete", "failed", "leaving", "absent", "unread"]),
      uid: TEXT,
      createdAt: MAYBE_TIME,
      failureReason: TEXT,
      isSuspended: FLAG,
    }),
    pod: v.optional(v.looseObject({ object: REF, trouble: v.optional(POD_TROUBLE) })),
    walk: MAYBE_WALK,
    hasRepository: FLAG,
    isNamespaceMissing: FLAG,
    emptiedConfig: v.optional(v.looseObject({ isRanchers: v.boolean() })),
    podRefusal: v.optional(fieldsOfType<Explanation>(EXPLANATION_FIELDS)),
    missingSecrets: v.optional(LIST),
    newest: v.optional(v.looseObject({ ...NAME_FIELDS, ...REVISION_FIELDS, driver: DRIVER })),
    hasNoRelease: FLAG,
    isReleaseGone: FLAG,
    lastGoodRevision: NUMBER,
    targetNamespace: TEXT,
    driver: v.optional(DRIVER),
    completeJob: sensitive(),
    wasRetried: FLAG,
    syntax: v.optional(
      v.array(
        fieldsOfType<ValuesSyntax>({ source: REF, field: v.string(), problem: TEXT, dottedKeys: LIST }),
      ),
    ),
    isBootstrap: FLAG,
    timeoutMs: MILLISECONDS,
    deletingSince: MAYBE_TIME,
    finalizers: v.optional(LIST),
    runs: v.array(
      fieldsOfType<Run>({
        uid: v.string(),
        createdAt: TIMESTAMP,
        hash: TEXT,
        fingerprints: v.optional(TEXT_MAP),
      }),
    ),
    firstAppliedAt: MAYBE_TIME,
    lastAppliedAt: MAYBE_TIME,
    failurePolicy: v.looseObject({
      effective: v.string(),
      setBy: v.picklist(["HelmChart", "HelmChartConfig"]),
      overrides: TEXT,
    }),
    release: v.optional(
      fieldsOfType<ReleaseRecord>({
        ...NAME_FIELDS,
        driver: DRIVER,
        hasHashLabel: FLAG,
        isNextLabelled: FLAG,
      }),
    ),
    chart: sensitive(),
  },
  IN_FILE,
);

/** A chart keeps the Jobs that only an earlier file saw, since their series is what shows thrash. */
function withHistory(facts: Facts, earlier: Facts): Facts {
  const idOfRuns = ({ uid, job }: ChartFacts): string => `${uid} ${idOf(job.object)}`;
  const earlierRuns = new Map(earlier.charts.map((chart) => [idOfRuns(chart), chart.runs]));
  const charts = facts.charts.map((chart) => ({
    ...chart,
    runs: joinRuns([...(earlierRuns.get(idOfRuns(chart)) ?? []), ...chart.runs]),
  }));
  return { ...facts, charts };
}

export const STORED: StoredFacts<Facts> = {
  schema: fieldsOfType<Facts>({ origin: ORIGIN, charts: v.array(CHART), leaderSince: MAYBE_TIME }),
  save: (facts: Facts): unknown => ({
    ...facts,
    charts: facts.charts.map((chart) => renameKeys(chart, IN_FILE)),
  }),
  narrow: ({ facts, isInScope }) => ({
    ...facts,
    charts: facts.charts.filter(
      (chart) =>
        isInScope(chart.object) ||
        facts.charts.some((other) => isInScope(other.object) && crdChartOf(other, [chart])),
    ),
  }),
  withHistory,
  addedInVersion2: ["pods", "helm release records", "the syntax of HelmCharts' values"],
};
