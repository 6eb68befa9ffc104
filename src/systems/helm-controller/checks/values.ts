import type { Finding } from "#analysis/finding.ts";
import { healStep, targetWords } from "#analysis/step.ts";
import { describeRef } from "#kube/objects.ts";
import { SECOND } from "#support/duration.ts";
import type { ChartFacts, Facts } from "../facts/derive.ts";
import { aboutChart } from "../facts/inputs.ts";
import { eraFields } from "../versions.ts";
import { policyEffect } from "./cures.ts";

/** After an edit, era E leaves a Job in place until it is 3 s old, and the new one takes another pass. */
const CATCH_UP_MS: number = 5 * SECOND;

/** This stays the same only while nobody edits the chart, so that a rollout in motion is never confirmed. */
function fingerprintOf({ inputs, values }: ChartFacts): string {
  return JSON.stringify([
    inputs.map(({ generation, editedAt }) => [generation, editedAt]),
    values.resourceVersion,
  ]);
}

/** A Job that matches its sources shows that the controller has no edit left to act on. */
function confirmMsFor({ hash }: ChartFacts): number | undefined {
  return hash.verdict === "match" ? undefined : CATCH_UP_MS;
}

export function checkDrift(chart: ChartFacts, origin: Facts["origin"]): Finding | undefined {
  const { object, state, expected, lastWrite } = chart.values;
  const wrong = expected.filter((key) => key.state !== "current").map(({ key }) => key);
  const isMissing = state === "missing";
  if (!isMissing && (state !== "present" || wrong.length === 0)) return undefined;
  const name = `${object.kind} ${object.name}`;
  const gone = origin === "dump" ? "is gone, unless it was left out of this dump" : "is gone";
  return {
    ...aboutChart(chart),
    code: "helm-values-secret-drift",
    severity: "error",
    message: isMissing
      ? `${name} ${gone}. The controller does not notice that.`
      : `${name} differs from the chart's sources in ${wrong.join(", ")}.`,
    impact: isMissing
      ? "A Pod of the present Job cannot start without it."
      : "If the present Job starts a Pod, Helm does not get the values that the chart asks for.",
    evidence: {
      values: describeRef(object),
      missing: isMissing,
      keys: wrong,
      lastWrite,
      ...eraFields(chart.hash.eras),
    },
    repair: { action: "restore", allow: [] },
    next: [healStep(targetWords(chart.object), [], "Write the expected keys (this starts no Job):")],
    fingerprint: fingerprintOf(chart),
    confirmMs: confirmMsFor(chart),
  };
}

export function checkStaleKeys(chart: ChartFacts): Finding | undefined {
  const { object, stale } = chart.values;
  if (stale.length === 0) return undefined;
  const keys = stale.map(({ key }) => key);
  const readByHelm = stale.filter(({ isRead }) => isRead).map(({ key }) => key);
  return {
    ...aboutChart(chart),
    code: "helm-values-stale-key",
    severity: readByHelm.length > 0 ? "error" : "info",
    message: `${object.kind} ${object.name} holds ${keys.join(", ")}, for which the chart has no source.`,
    impact:
      readByHelm.length > 0
        ? `Every run of Helm still uses ${readByHelm.join(", ")}. Once that is removed, the release changes at Helm's next run.`
        : "Helm does not read it, so the release is not affected.",
    evidence: { values: describeRef(object), keys, readByHelm, ...eraFields(chart.hash.eras) },
    repair: { action: "remove-stale-key", allow: [] },
    next: [healStep(targetWords(chart.object), [], "Remove it (this starts no Job):")],
    fingerprint: fingerprintOf(chart),
    confirmMs: confirmMsFor(chart),
  };
}

export function checkHash(chart: ChartFacts): Finding | undefined {
  const { verdict, recorded, computed, eras } = chart.hash;
  if (verdict !== "mismatch") return undefined;
  const note = `Check that the controller runs. Then wake it, so that Helm runs again. ${policyEffect(chart)}`;
  return {
    ...aboutChart(chart),
    code: "helm-config-hash-mismatch",
    severity: "error",
    message:
      "The chart's Job was not made from the present values: the controller is down, or missed an edit.",
    impact: "The edit has not reached the release.",
    evidence: {
      recorded,
      computed,
      ...eraFields(eras),
      sources: chart.inputs.map(({ object }) => describeRef(object)),
    },
    repair: { action: "rerun", allow: ["rerun"] },
    next: [healStep(targetWords(chart.object), ["rerun"], note)],
    // The values object is left out: restoring it does not make this another fault.
    fingerprint: `${chart.job.uid} ${computed}`,
    confirmMs: CATCH_UP_MS,
  };
}
