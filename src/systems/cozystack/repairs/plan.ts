import type { Evidence } from "#analysis/analyzer.ts";
import { reveal } from "#analysis/sensitive.ts";
import { describeRef } from "#kube/objects.ts";
import type { Action, Hold } from "#repair/plan.ts";
import { blockedBy, type Draft, isReady, type Plan, type PlanRequest, repairFor } from "#repair/plan.ts";
import { nudge, type Patch, patch, type Write } from "#repair/write.ts";
import { chooseRepair, whyRollIsUnsafe } from "../checks/repair-choice.ts";
import { definitionSourceOf, type Facts, type WorkloadFacts } from "../facts/derive.ts";
import { API_WORKLOADS, HASH_ANNOTATION, RESTART_ANNOTATION } from "../sources/index.ts";
import { NUDGE, REHASH, RESTART } from "./actions.ts";

type DraftWithEffect = Draft & { action: Action; hold?: Hold; sideEffect?: string };

const DRAFTS: Record<string, (evidence: Evidence<Facts>, workload: WorkloadFacts) => DraftWithEffect> = {
  nudge: refreshHash,
  rehash: refreshHash,
  restart,
};

export function plan(evidence: Evidence<Facts>, { findings }: PlanRequest): Plan[] {
  const { workload } = evidence.facts;
  const roll = workload?.rolls
    ? "The Pods of cozystack-api are replaced."
    : "No Pod is replaced yet: the workload is paused, or updates only on delete.";
  return findings.flatMap((finding) => {
    const draft = workload && DRAFTS[finding.repair?.action ?? ""]?.(evidence, workload);
    if (!draft) return [];
    const repair = repairFor(finding, draft, evidence.settings);
    return {
      about: finding.object,
      repairs: [repair],
      effects: isReady(repair) ? [roll, draft.sideEffect ?? []].flat() : [],
    };
  });
}

function refreshHash(evidence: Evidence<Facts>, workload: WorkloadFacts): DraftWithEffect {
  const choice = chooseRepair(evidence, workload);
  const { hold } = choice;
  if (choice.action === "rehash") {
    return {
      action: REHASH,
      hold,
      source: "definitions",
      summary: `write the hash on the pod template, as ${choice.because}`,
      writes: (): Write[] => [annotateTemplate(workload, HASH_ANNOTATION, choice.hash)],
    };
  }
  const { object, helmReleases, live } = choice.definition;
  const { resource } = definitionSourceOf(evidence.facts.layout);
  return {
    action: NUDGE,
    hold,
    summary: `annotate ${describeRef(object)}, so that the controller writes the hash; if it does not, heal writes the hash`,
    sideEffect:
      helmReleases > 0
        ? `The controller also resets any drift in the ${helmReleases} HelmReleases of ${object.name}.`
        : undefined,
    writes: (): Write[] => [nudge(resource, reveal(live), choice.reason)],
  };
}

function restart({ facts, now }: Evidence<Facts>, workload: WorkloadFacts): DraftWithEffect {
  const cannotRoll = workload.rolls ? undefined : "the workload is paused, or updates only on delete";
  return {
    action: RESTART,
    hold: blockedBy(whyRollIsUnsafe(facts) ?? cannotRoll),
    summary: "restart the Pods, as kubectl rollout restart does",

    writes: (): Write[] => [annotateTemplate(workload, RESTART_ANNOTATION, new Date(now).toISOString())],
  };
}

function annotateTemplate({ object, live }: WorkloadFacts, key: string, value: string | undefined): Patch {
  const changes = { spec: { template: { metadata: { annotations: { [key]: value } } } } };
  return patch(API_WORKLOADS[object.kind].resource, reveal(live), changes);
}
