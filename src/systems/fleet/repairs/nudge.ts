import { reveal } from "#analysis/sensitive.ts";
import { mayPatch } from "#kube/access.ts";
import type { Draft, Effect, Repair } from "#repair/plan.ts";
import { seenIf } from "#repair/plan.ts";
import type { Write } from "#repair/write.ts";
import { nudge } from "#repair/write.ts";
import { splitId } from "../api/names.ts";
import { BUNDLE } from "../api/resources.ts";
import { labelDrift } from "../facts/labels.ts";
import { hasValuesError } from "../facts/state.ts";
import type { BundleFacts, FleetFacts } from "../facts/types.ts";
import type { FleetAction } from "./action.ts";
import { locate } from "./action.ts";

/** The plan's closing write is the whole repair. */
export const NUDGE_DRAFT: Draft = {
  summary: "Annotate the Bundle, so that Fleet reconciles it again.",
  writes: () => [],
};

export const NUDGE: FleetAction = {
  name: "nudge",
  rights: [mayPatch(BUNDLE)],
  isReversible: false,
  wakesBundle: true,
  awaits: "Fleet's controller to get through a pass over the Bundle",
  effect: nudgeEffect,
  forDeployment: () => NUDGE_DRAFT,
  forBundle: () => NUDGE_DRAFT,
};

/** A nudge resets the finding's age, so the finding would vanish for `--stuck-after`. This looks at the cause itself. */
function nudgeEffect(facts: FleetFacts, repair: Repair): Effect {
  const { group, deployment } = locate(facts, repair) ?? {};
  const bundle = group?.bundle;
  if (!group || !bundle) return "moot";
  if (!bundle.isObserved || hasValuesError(bundle)) return "awaited";
  if (deployment)
    return seenIf(
      deployment.values.proof !== "regenerating" && labelDrift(bundle, [deployment]).length === 0,
    );
  if (repair.code === null) return seenIf(!group.deployments.some(({ values }) => values.lacksStagedValues));
  return seenIf(
    !group.deployments.some(
      ({ id = "", content }) => content === "absent" && splitId(id).content === bundle.content,
    ),
  );
}

/** A changed Secret triggers nothing in Fleet; a changed annotation on the Bundle does. */
export function wakeBundle({ values }: BundleFacts): Write[] {
  return [nudge(BUNDLE, reveal(values.sensitive).bundle, "reconcile")];
}
