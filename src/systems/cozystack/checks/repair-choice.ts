// Chooses the repair. The controller's own hash is right in any variant, so it is asked first.

import type { Evidence } from "#analysis/analyzer.ts";
import { sha256 } from "#encoding/digest.ts";
import { describeRef } from "#kube/objects.ts";
import type { Hold } from "#repair/plan.ts";
import { blocked, blockedBy, deferred } from "#repair/plan.ts";
import type { DefinitionFacts, Facts, WorkloadFacts } from "../facts/derive.ts";
import {
  isOfEitherVariant,
  isWrittenByController,
  QUIET_MS,
  VARIANT_FLAG,
  variantOf,
} from "../facts/verdict.ts";

/** The controller has this long to answer a nudge. */
const ANSWER_MS: number = 2 * QUIET_MS;

export type RepairChoice = { hold?: Hold } & (
  | { action: "nudge"; definition: DefinitionFacts; reason: string }
  | { action: "rehash"; hash?: string; because: string }
);

export function chooseRepair(evidence: Evidence<Facts>, workload: WorkloadFacts): RepairChoice {
  const { facts, now, settings } = evidence;
  const reason = nudgeReason(workload, facts);
  const nudgedAt = facts.definitions
    .find(({ nudge }) => nudge?.startsWith(`${reason} `))
    ?.nudge?.slice(reason.length + 1);
  const because =
    whyNudgeCannotWork(facts, workload) ?? (nudgedAt && "the controller has not answered a nudge");
  const definition = leastAffectedDefinition(facts);
  const unsafe = whyRollIsUnsafe(facts);
  if (!because && definition) return { action: "nudge", definition, reason, hold: blockedBy(unsafe) };

  const rehash = { action: "rehash", because: because || "there is no definition to nudge" } as const;
  if (nudgedAt && now - Date.parse(nudgedAt) < ANSWER_MS)
    return { ...rehash, hold: deferred("waiting for the controller to answer the nudge") };
  const variant = variantOf(facts, settings);
  if (!variant)
    return {
      ...rehash,
      hold: blocked(`${rehash.because}; to write the hash itself, heal needs --${VARIANT_FLAG}`),
    };
  return {
    ...rehash,
    hash: facts.hashes?.[variant],
    hold: blockedBy(whyOursMayBeWrong(facts, workload) ?? unsafe),
  };
}

/** A wrong hash rolls the Pods twice: now, and when the controller puts it right. */
function whyOursMayBeWrong(facts: Facts, workload: WorkloadFacts): string | undefined {
  if (facts.hasUnknownFields && !facts.release)
    return "the definitions have unknown fields, so only the controller can hash them";
  const isOtherVariant = isWrittenByController(workload, facts) && isOfEitherVariant(workload, facts);
  return isOtherVariant
    ? `the controller itself wrote the other variant's hash; check --${VARIANT_FLAG}`
    : undefined;
}

/** Identifies this fault, so that the nudge for an earlier one is not taken for an unanswered one. */
export function nudgeReason({ revision }: WorkloadFacts, { hashes }: Facts): string {
  return `config-hash-stale/${sha256(revision, hashes?.annotations ?? "").slice(0, 8)}`;
}

function whyNudgeCannotWork(
  { controller, patchedKind }: Facts,
  { object }: WorkloadFacts,
): string | undefined {
  if (patchedKind && patchedKind !== object.kind) return `the controller looks only for a ${patchedKind}`;
  return controller === "stopped" ? "cozystack-controller is scaled to 0" : undefined;
}

/** A nudge also resets the HelmReleases of its definition, so one without any is the gentlest to nudge. */
function leastAffectedDefinition({ definitions }: Facts): DefinitionFacts | undefined {
  const byName = definitions.toSorted((a, b) => (a.object.name < b.object.name ? -1 : 1));
  return byName.toSorted((a, b) => a.helmReleases - b.helmReleases)[0];
}

export function invalidSettings({ definitions }: Facts): string[] {
  return definitions.flatMap(({ object, settings }) =>
    settings.filter(({ isValid }) => !isValid).map(({ key }) => `${key} of ${describeRef(object)}`),
  );
}

/** Every repair rolls the Pods, the nudge by way of the controller. */
export function whyRollIsUnsafe(facts: Facts): string | undefined {
  const invalid = invalidSettings(facts);
  return invalid.length > 0 ? `new Pods would exit at start; first correct ${invalid.join(", ")}` : undefined;
}
