import type { Coverage, Evidence } from "#analysis/analyzer.ts";
import type { Finding, Wait } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { healStep } from "#analysis/step.ts";
import { targetOf } from "#analysis/step-target.ts";
import { DEPLOYMENT, describeRef } from "#kube/objects.ts";
import { addressOf, notInInput } from "#store/source.ts";
import { SECOND } from "#support/duration.ts";
import { gapsIn } from "#workloads/words.ts";
import { definitionSourceOf, type Facts, type WorkloadFacts } from "../facts/derive.ts";
import {
  compareHash,
  type HashComparison,
  isWithinQuietPeriod,
  lastChangeOf,
  QUIET_MS,
  VARIANT_FLAG,
  variantOf,
} from "../facts/verdict.ts";
import { API_PODS, API_WORKLOADS, CONTROLLER, CONTROLLER_WORKLOAD, KEY } from "../sources/index.ts";
import { checkHelmReleases } from "./helm-releases.ts";
import { checkPackages } from "./packages.ts";
import { chooseRepair, invalidSettings, type RepairChoice, whyRollIsUnsafe } from "./repair-choice.ts";

/** The quiet period, and time for the controller's write. */
const CONFIRM_MS: number = QUIET_MS + 2 * SECOND;

export function check(evidence: Evidence<Facts>): (Finding | Wait)[] {
  return [...checkHash(evidence), ...checkPackages(evidence), ...checkHelmReleases(evidence)];
}

function checkHash(evidence: Evidence<Facts>): Finding[] {
  const { workload, hashes, origin } = evidence.facts;
  if (!workload || !hashes) return [];
  const verdict = compareHash(evidence);
  const findings =
    verdict.verdict === "mismatch"
      ? [staleHash(evidence, workload, verdict)]
      : undelivered(evidence, workload);
  // On a cluster the wait between two reads covers the quiet period. A dump cannot be read twice.
  if (origin !== "dump" || !isWithinQuietPeriod(evidence)) return findings;
  const message =
    "A definition had just changed when the dump was taken, and the controller had yet to write the hash. Give --now, or take another dump.";
  const since = lastChangeOf(evidence.facts);
  return findings.map((finding) => ({
    ...finding,
    evidence: { ...finding.evidence, since },
    grace: { since, message },
  }));
}

function aboutApi(
  facts: Facts,
  workload: WorkloadFacts,
): Pick<Finding, "object" | "key" | "inputs" | "fingerprint"> {
  const { object, revision } = workload;

  return {
    object,
    key: KEY,
    inputs: [
      addressOf(API_WORKLOADS[object.kind], object),
      addressOf(CONTROLLER_WORKLOAD, CONTROLLER),
      // The definitions are read as a set, so one address stands for all, even while there are none.
      addressOf(definitionSourceOf(facts.layout), { name: "*" }),
    ],
    // Any write to a definition restarts the controller's quiet period, and so must restart ours.
    fingerprint: [revision, ...facts.definitions.map(({ resourceVersion }) => resourceVersion).sort()].join(),
  };
}

function staleHash(evidence: Evidence<Facts>, workload: WorkloadFacts, verdict: HashComparison): Finding {
  const { facts, settings } = evidence;
  const { recorded, computed, candidates } = verdict;
  const choice = chooseRepair(evidence, workload);
  const fault = recorded
    ? "The workload's config-hash does not fit the present definitions"
    : "The workload has no config-hash to show which definitions it has read";
  const cause =
    choice.action === "rehash" ? choice.because : "the controller acts only when a definition changes";
  return {
    ...aboutApi(facts, workload),
    code: "config-hash-stale",
    severity: "error",
    message: `${fault}. That will not change by itself: ${cause}.`,
    impact: "cozystack-api reads the definitions only when it starts, so it may be serving old ones.",
    evidence: {
      recorded,
      computed,
      candidates,
      variant: variantOf(facts, settings) ?? "unknown",
      release: facts.release ?? "unknown",
      controller: facts.controller,
      invalidAnnotations: invalidSettings(facts),
    },
    repair: { action: choice.action, allow: [] },
    next: staleHashSteps(evidence, workload, choice),
    confirmMs: CONFIRM_MS,
  };
}

function staleHashSteps(
  { facts, settings }: Evidence<Facts>,
  workload: WorkloadFacts,
  choice: RepairChoice,
): Step[] {
  const controller = targetOf(DEPLOYMENT, CONTROLLER);
  const steps: Step[] = unsafeSteps(facts);
  if (facts.patchedKind && facts.patchedKind !== workload.object.kind) {
    steps.push({
      note: "For a lasting fix, make the controller's --reconcile-deployment agree with the workload.",
    });
  } else if (facts.controller === "stopped") {
    steps.push({
      note: "Once started, the controller writes the hash itself:",
      kubectl: ["scale", controller, "--replicas=1"],
    });
  }
  const lead = facts.controller === "stopped" ? "Or, to" : "To";
  if (choice.action === "nudge")
    return [...steps, healStep([KEY], [], "Wake the controller, which rolls the Pods:")];
  if (!variantOf(facts, settings))
    return [
      ...steps,
      {
        note: `${lead} write the hash without the controller, give heal --${VARIANT_FLAG} spec or annotations.`,
      },
    ];
  const flag = settings.options[VARIANT_FLAG] ? [`--${VARIANT_FLAG}=${settings.options[VARIANT_FLAG]}`] : [];
  return [
    ...steps,
    healStep([KEY, ...flag], [], `${lead} write the hash without the controller, which rolls the Pods:`),
  ];
}

function unsafeSteps(facts: Facts): Step[] {
  const unsafe = whyRollIsUnsafe(facts);
  return unsafe ? [{ note: `Do not roll cozystack-api yet: ${unsafe}.` }] : [];
}

function undelivered({ facts, settings }: Evidence<Facts>, workload: WorkloadFacts): Finding[] {
  const { podsStartedAt, hash } = workload;
  if (!podsStartedAt || hash !== facts.hashes?.spec || variantOf(facts, settings) === "annotations")
    return [];
  const changes = facts.definitions.flatMap(({ object, settings: read }) =>
    read
      .filter(({ writtenAt = "" }) => writtenAt > podsStartedAt)
      .map(({ key, writtenAt }) => ({ definition: describeRef(object), annotation: key, writtenAt })),
  );
  const [first] = changes;
  if (!first) return [];
  const others = changes.length > 1 ? ` (and ${changes.length - 1} more)` : "";
  const about = aboutApi(facts, workload);
  const finding: Finding = {
    ...about,
    // The Pods show whether a restart has worked.
    inputs: facts.origin === "dump" ? about.inputs : [...about.inputs, addressOf(API_PODS, { name: "*" })],
    code: "config-change-undelivered",
    severity: "info",
    message: `${first.annotation} of ${first.definition}${others} seems newer than the Pods, and the hash does not cover it.`,
    impact: "If its value changed, cozystack-api keeps the old one until it restarts.",
    evidence: { changes, podsStartedAt, invalidAnnotations: invalidSettings(facts) },
    repair: { action: "restart", allow: ["restart"] },
    next: [...unsafeSteps(facts), healStep([KEY], ["restart"], "Roll the Pods:")],
    confirmMs: CONFIRM_MS,
  };
  return [finding];
}

export function coverage({ facts }: Evidence<Facts>): Coverage {
  const { origin, layout, hashes, workload, helmReleases = [] } = facts;
  const ofDump =
    origin === "dump" && workload && layout && !hashes ? [notInInput(definitionSourceOf(layout))] : [];
  return { gaps: [...ofDump, ...gapsIn(helmReleases.flatMap(({ walks = [] }) => walks))] };
}
