import type { Finding } from "#analysis/finding.ts";
import { withAge } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { type Kubectl, patchStep, targetWords } from "#analysis/step.ts";
import { formatAge, MINUTE, SECOND } from "#support/duration.ts";
import type { ChartFacts } from "../facts/derive.ts";
import { aboutChart, thrashContext } from "../facts/inputs.ts";
import { eraFields } from "../versions.ts";
import { THRASH_CAUSES } from "./causes.ts";
import {
  abortSteps,
  CURED_IN,
  keyOrderSteps,
  newJobStep,
  nextRunEffect,
  policyEffect,
  UPGRADE,
} from "./cures.ts";
import { chartTarget } from "./error-cures.ts";
import { findThrash, hasUnstableHash, type Thrash } from "./thrash.ts";

/** A controller that has just taken over passes over every chart well within this. */
const STARTUP_MS: number = 2 * MINUTE;

export function checkThrash(chart: ChartFacts, now: number, leaderSince?: string): Finding | undefined {
  const thrash = findThrash(chart, now);
  if (!thrash) return undefined;
  const { replacements, startedAt, endedAt, isOngoing, cause, flippingFields } = thrash;
  const spanMs = Math.max(SECOND, endedAt - startedAt);
  const sinceTakeover = startedAt - Date.parse(leaderSince ?? "");
  const wasInstalledBefore = (chart.firstAppliedAt ?? "") < (leaderSince ?? "");
  const followsTakeover = wasInstalledBefore && sinceTakeover > -SECOND && sinceTakeover <= STARTUP_MS;
  const [reason, next] = explain(thrash, chart);
  const replaced = `The chart's Job was replaced ${replacements} times in ${formatAge(spanMs)}`;
  const details = [
    followsTakeover ? `It began ${formatAge(sinceTakeover)} after a controller start or failover. ` : "",
    reason,
    chart.newest ? ` Its release is at revision ${chart.newest.revision}.` : "",
  ].join("");
  const about = aboutChart(chart);
  return {
    ...about,
    code: "helm-job-thrash",
    severity: isOngoing ? "error" : "info",
    ...(isOngoing
      ? { message: `${replaced}, and has not settled. ${details}` }
      : withAge(`${replaced}, last `, now - endedAt, ` ago, and has since settled. ${details}`)),
    impact:
      cause.type === "unlabelled-release"
        ? "Every run upgrades the release again, and runs its hooks."
        : `An interrupted Job can leave the release failed. ${policyEffect(chart)}`,
    cause: THRASH_CAUSES[cause.type],
    evidence: {
      ongoing: isOngoing,
      replacements,
      perMinute: Math.round(((replacements - 1) * MINUTE) / spanMs),
      startedAt: new Date(startedAt).toISOString(),
      lastReplacedAt: new Date(endedAt).toISOString(),
      controllerStartedAt: followsTakeover ? leaderSince : undefined,
      revision: chart.newest?.revision,
      flippingFields,
      editedSources: cause.type === "edited-source" ? cause.sources : undefined,
      ...eraFields(chart.hash.eras),
      failurePolicy: chart.failurePolicy.effective,
      curedIn: cause.type === "key-order" ? CURED_IN : undefined,
    },
    next,
    inputs: [...about.inputs, ...thrashContext(chart.release)],
    // Everything else about a chart changes while it thrashes.
    fingerprint: chart.uid ?? "",
  };
}

function explain(
  { cause, flippingFields, isOngoing }: Thrash,
  chart: ChartFacts,
): [reason: string, next: Step[]] {
  const fields = flippingFields.join(", ");
  const limitHarm = isOngoing ? abortSteps(chart) : [];
  switch (cause.type) {
    case "key-order":
      return [
        `This controller hashes the ${chart.values.expected.length} values keys in random order, and takes each new order for a change.`,
        [...limitHarm, UPGRADE, { note: "helm-stringdata-risk gives an edit that stops it sooner." }],
      ];
    case "unlabelled-release":
      return [
        "Each run leaves a Helm release without the configHash label, so the controller runs it again.",
        [
          patchStep(
            chartTarget(chart.object),
            { spec: { jobImage: null } },
            "Use the job image that ships with the controller. Make the same change in the manifest that the chart comes from:",
          ),
          { note: "If the chart names no image, take the job image out of the server's own settings." },
        ],
      ];
    case "rival-controllers":
      return [
        `The Jobs differ in ${fields} with no edit to the chart, as when two controllers disagree.`,
        [
          {
            note: "Give every server the same version and settings, or stop the second controller. This shows the versions:",
            kubectl: ["get", "nodes"],
          },
          ...limitHarm,
        ],
      ];
    case "edited-source":
      return [
        `${cause.sources.join(", ") || "One of its sources"} ${isOngoing ? "keeps being edited" : "was edited again and again"}${fields && `, which changes ${fields}`}.`,
        [
          { note: "See who writes it:", kubectl: ["fleetdoctor", "inspect", ...targetWords(chart.object)] },
          ...limitHarm,
        ],
      ];
    case "unknown": {
      const kubectl: Kubectl = ["fleetdoctor", "diagnose", ...targetWords(chart.object), "--observe", "30s"];
      return [
        "What is left of those Jobs does not show why.",
        isOngoing
          ? [
              {
                note: "Compare the next Jobs. If they are alike, something other than the controller deletes them:",
                kubectl,
              },
              ...limitHarm,
            ]
          : [],
      ];
    }
  }
}

export function checkKeyOrder(chart: ChartFacts): Finding | undefined {
  if (!hasUnstableHash(chart)) return undefined;
  const keys = chart.values.expected.map(({ key }) => key);
  return {
    ...aboutChart(chart),
    code: "helm-stringdata-risk",
    severity: "warning",
    message:
      `This old helm-controller hashes the chart's ${keys.length} values keys in random order. Any restart, ` +
      "failover or edit can make it delete and recreate the Job many times over.",
    impact: `An interrupted Job can leave the release failed. ${policyEffect(chart)}`,
    evidence: {
      ...eraFields(chart.hash.eras),
      keys,
      failurePolicy: chart.failurePolicy.effective,
      curedIn: CURED_IN,
    },
    next: keyOrderSteps(chart),
    fingerprint: keys.join(),
  };
}

export function checkFailure(chart: ChartFacts): Finding | undefined {
  const { object, state, uid, failureReason } = chart.job;
  if (state !== "failed") return undefined;
  return {
    ...aboutChart(chart),
    code: "helm-job-failed",
    severity: "error",
    message: `The chart's Job has failed${failureReason ? ` (${failureReason})` : ""}, and nothing retries it until the chart changes.`,
    impact: `The release may not be what the chart asks for. ${nextRunEffect(chart)}`,
    evidence: { job: object.name, reason: failureReason, failurePolicy: chart.failurePolicy.effective },
    next: [
      {
        note: "See why, if its Pod is still there (the log may show values):",
        kubectl: ["logs", ...targetWords(object)],
      },
      { note: "Otherwise:", kubectl: ["describe", ...targetWords(object)] },
      newJobStep(chart),
    ],
    fingerprint: uid ?? "",
  };
}
