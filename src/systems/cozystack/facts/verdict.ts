import type { Evidence, Settings } from "#analysis/analyzer.ts";
import type { HashRow } from "#analysis/view.ts";
import { latest } from "#kube/metadata.ts";
import { SECOND } from "#support/duration.ts";
import { CONTROLLER } from "../sources/index.ts";
import { VARIANTS, type Variant } from "./config-hash.ts";
import type { Facts, WorkloadFacts } from "./derive.ts";

export const VARIANT_FLAG = "cozystack-hash";

/** The controller writes once no definition has changed for this long. */
export const QUIET_MS: number = 5 * SECOND;

export type HashComparison = Pick<HashRow, "recorded" | "computed" | "verdict" | "candidates" | "note">;

/** Every release whose source we have read hashes the specs alone. */
export function variantOf({ release }: Facts, { options }: Settings): Variant | undefined {
  return VARIANTS.find((variant) => variant === options[VARIANT_FLAG]) ?? (release ? "spec" : undefined);
}

export function compareHash({ facts, settings }: Evidence<Facts>): HashComparison {
  const { hashes, workload } = facts;
  const recorded = workload?.hash ?? null;
  if (!hashes) return { recorded, computed: null, verdict: "unknown", note: "the definitions were not read" };
  const variant = variantOf(facts, settings);
  const right = [...new Set((variant ? [variant] : VARIANTS).map((each) => hashes[each]))];
  const candidates = right.length > 1 ? right : undefined;
  // The spec-only hash is also what the other variant leaves when it misses the first release annotation.
  if (recorded === hashes[variant ?? "annotations"])
    return { recorded, computed: recorded, verdict: "match", candidates };
  const note = right.some((hash) => hash === recorded)
    ? `right unless this release hashes annotations; say which with --${VARIANT_FLAG}`
    : doubtAbout(facts);
  const computed = candidates ? null : (right[0] ?? null);
  return { recorded, computed, verdict: note ? "unknown" : "mismatch", candidates, note };
}

function doubtAbout(facts: Facts): string | undefined {
  const { workload, definitions, release, layout } = facts;
  if (!workload) return "there is no cozystack-api workload";
  if (!workload.hash)
    return definitions.length === 0 ? "with no definitions the controller writes no hash" : undefined;
  if (facts.isInexact) return "the support bundle has rewritten some of the definitions";
  if (layout === "S1") return "v0.36 may hash only some of the definitions";
  if (release) return undefined;
  if (facts.hasUnknownFields)
    return "the definitions have fields that this version of fleetdoctor does not know";
  const isOfNewFormat = isWrittenByController(workload, facts) && !isOfEitherVariant(workload, facts);
  return isOfNewFormat ? "the controller wrote it after the last change: its format may be new" : undefined;
}

export function isOfEitherVariant({ hash }: WorkloadFacts, { hashes }: Facts): boolean {
  return VARIANTS.some((variant) => hashes?.[variant] === hash);
}

/** Whether a running controller wrote the hash after the last change to a definition. */
export function isWrittenByController({ hashWrite }: WorkloadFacts, facts: Facts): boolean {
  const changedAt = lastChangeOf(facts);
  const isControllers = hashWrite?.manager === CONTROLLER.name && facts.controller === "available";
  return isControllers && changedAt !== undefined && hashWrite.time > changedAt;
}

export function lastChangeOf({ definitions }: Facts): string | undefined {
  return latest(...definitions.map(({ lastWrite }) => lastWrite?.time));
}

/** Whether a running controller is still waiting out the last change. API times drop up to a second. */
export function isWithinQuietPeriod({ facts, now }: Evidence<Facts>): boolean {
  return facts.controller === "available" && now - Date.parse(lastChangeOf(facts) ?? "") <= QUIET_MS + SECOND;
}
