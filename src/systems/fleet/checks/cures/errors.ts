// Turns the errors that Fleet reports into a finding's words and steps, through the table of cures.

import { cureFor, type KnownError } from "#analysis/errors/catalogue.ts";
import type { Explanation } from "#analysis/errors/explain.ts";
import type { Step } from "#analysis/step.ts";
import { idOf } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import type { AgentError } from "../../api/conditions.ts";
import { isAgentBundle } from "../../api/names.ts";
import { agentStepsFor } from "./downstream.ts";
import { ERROR_CURES, type ErrorCure } from "./error-cures.ts";
import { missingSecretSteps } from "./logins.ts";
import type { Fetching } from "./repositories.ts";
import type { Cure } from "./resources.ts";
import { redeploying } from "./resources.ts";
import type { Troubled } from "./settings.ts";
import { authorStep, type Owner } from "./settings.ts";

/** The cure for the error that matters most. */
export function mainCureOf({ errors: [first] = [] }: Explanation): ErrorCure {
  return (first && cureFor(ERROR_CURES, first)) ?? {};
}

/** Several errors can share a step, such as the revert. A step that can lose data comes after all others. */
function stepsFor(
  { errors = [] }: Explanation,
  stepsOf: (cure: ErrorCure, error: KnownError) => Step[] | undefined,
): Step[] {
  const steps = errors.flatMap((error) => stepsOf(cureFor(ERROR_CURES, error) ?? {}, error) ?? []);
  return groupsOf(steps, ({ note, ...command }) => (Object.keys(command).length > 0 ? command : note))
    .map(([first]) => first)
    .sort((a, b) => Number(a.canLoseData === true) - Number(b.canLoseData === true));
}

export function agentErrorCure(troubled: Troubled, error: AgentError): Cure {
  const { facts, deployment, group } = troubled;
  const { cause, needsCommit } = mainCureOf(error);
  // Fleet makes the agent's own Bundle, so no edit of it would last.
  if (!cause && isAgentBundle(deployment.ref)) return { next: agentStepsFor(facts, deployment) };
  // The agent downloads a HelmOp's chart itself, with the HelmOp's login.
  const origin = group.bundle?.isHelmOp && facts.helmOps.find(({ ref }) => idOf(ref) === group.key);
  const exact = stepsFor(error, ({ ofAgent, ofOrigin }, { parts }) =>
    ofAgent
      ? ofAgent(troubled, parts)
      : origin && (parts.chart || parts.scheme)
        ? ofOrigin?.({ facts, origin, isChart: true }, parts)
        : [],
  );
  const steps =
    exact.length > 0
      ? exact
      : [
          authorStep(
            troubled,
            "No cure is known for this error. If it names a file, a field or a value of the Bundle, correct that",
          ),
        ];
  if (!error.isFinal || needsCommit) return { next: steps };
  const again = redeploying(
    troubled,
    "The agent does not try again by itself. If you have changed the cluster and not the Bundle, have it try again:",
  );
  return { repair: again.repair, next: [...steps, ...again.next] };
}

/** Empty where the error names nothing that a command could put right. */
export function originErrorSteps(fetching: Fetching, error: Explanation): Step[] {
  // Git answers a login that is missing like one that is wrong, so what we have read comes first.
  const missing = missingSecretSteps(fetching.origin);
  return missing.length > 0
    ? missing
    : stepsFor(error, ({ ofOrigin }, { parts }) => ofOrigin?.(fetching, parts));
}

export function bundleErrorSteps(owner: Owner, error: Explanation): Step[] {
  return stepsFor(error, ({ ofBundle }, { parts }) => ofBundle?.(owner, parts));
}
