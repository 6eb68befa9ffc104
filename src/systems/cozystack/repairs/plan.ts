import type { Evidence } from "#analysis/analyzer.ts";
import { reveal } from "#analysis/sensitive.ts";
import { describeRef } from "#kube/objects.ts";
import { type Draft, type Plan, type PlanRequest, repairFor } from "#repair/plan.ts";
import { nudge, type Patch, patch, type Write } from "#repair/write.ts";
import { addressOf } from "#store/source.ts";
import { remedyFor, whyRollIsUnsafe } from "../checks/remedy.ts";
import { definitionSourceOf, type Facts, type WorkloadFacts } from "../facts/derive.ts";
import { API_PODS, API_WORKLOADS, HASH_ANNOTATION, RESTART_ANNOTATION } from "../sources/index.ts";
import { NUDGE, REHASH, RESTART } from "./actions.ts";

type DraftWithEffect = Draft & { sideEffect?: string };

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
      effects: repair.blocked ? [] : [roll, draft.sideEffect ?? []].flat(),
    };
  });
}

function refreshHash(evidence: Evidence<Facts>, workload: WorkloadFacts): DraftWithEffect {
  const remedy = remedyFor(evidence, workload);
  const { blocked } = remedy;
  if (remedy.action === "rehash") {
    return {
      action: REHASH,
      blocked,
      deferred: remedy.isAwaitingAnswer,
      source: "definitions",
      summary: `write the hash on the pod template, as ${remedy.because}`,
      writes: (): Write[] => [annotateTemplate(workload, HASH_ANNOTATION, remedy.hash)],
    };
  }
  const { object, helmReleases, live } = remedy.definition;
  const { resource } = definitionSourceOf(evidence.facts.layout);
  return {
    action: NUDGE,
    blocked,
    summary: `annotate ${describeRef(object)}, so that the controller writes the hash; if it does not, write it ourselves`,
    sideEffect:
      helmReleases > 0
        ? `The controller also resets any drift in the ${helmReleases} HelmReleases of ${object.name}.`
        : undefined,
    writes: (): Write[] => [nudge(resource, reveal(live), remedy.reason)],
  };
}

function restart({ facts, now }: Evidence<Facts>, workload: WorkloadFacts): Draft {
  const cannotRoll = workload.rolls ? undefined : "the workload is paused, or updates only on delete";
  return {
    action: RESTART,
    blocked: whyRollIsUnsafe(facts) ?? cannotRoll,
    summary: "restart the Pods, as kubectl rollout restart does",
    inputs: [addressOf(API_PODS, { name: "*" })],
    writes: (): Write[] => [annotateTemplate(workload, RESTART_ANNOTATION, new Date(now).toISOString())],
  };
}

function annotateTemplate({ object, live }: WorkloadFacts, key: string, value: string | undefined): Patch {
  const changes = { spec: { template: { metadata: { annotations: { [key]: value } } } } };
  return patch(API_WORKLOADS[object.kind].resource, reveal(live), changes);
}
