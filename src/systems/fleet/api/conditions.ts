// Fleet's conditions can quote values. Their errors are recognised here, and their text stays in a `Sensitive`.

import type { MaskContextOf } from "#analysis/errors/explain.ts";
import { cannotPass, type Explanation, errorNamed, explain } from "#analysis/errors/explain.ts";
import type { Condition } from "#kube/objects.ts";
import type { Bundle, GitRepo } from "./shapes.ts";

/** A condition that is not met. Its time starts again whenever its message changes. */
export type Failure = Explanation & { type?: string; since?: string; isPermanent?: boolean };

export type BundleError = Explanation & {
  cause: "hash-mismatch" | "secret-missing" | "template" | "other";
  since?: string;
  /** `namespace/name` of the BundleDeployment whose Secret is missing, or the Cluster whose template fails. */
  subject?: string;
};

export type AgentError = Explanation & {
  since?: string;
  /** The agent has given up on this deployment, and tries again only after a change. */
  isFinal?: boolean;
};

/** What the Ready condition says when the controller got through, and only clusters are behind. */
const PROGRESS_SUMMARY = /(^|; )(OutOfSync|NotReady|WaitApplied|ErrApplied|Pending|Modified)\(\d+\) \[/;

export function bundleErrorOf(
  conditions: Condition[] | undefined,
  context?: MaskContextOf,
): BundleError | undefined {
  const ready = conditions?.find(({ type, status }) => type === "Ready" && status === "False");
  const { message, lastUpdateTime: since } = ready ?? {};
  const isTargeting = message?.startsWith("targeting error: ");
  if (!message || (!isTargeting && PROGRESS_SUMMARY.test(message))) return undefined;
  const explanation = explain(message, context);
  const { name, parts = {} } = (isTargeting && explanation.errors?.[0]) || {};
  if (parts.cluster)
    return { ...explanation, cause: "template", since, subject: `${parts.workspace}/${parts.cluster}` };
  if (name === "options-secret-missing") return { cause: "secret-missing", since, subject: parts.deployment };
  return name === "hash-mismatch" ? { cause: name, since } : { ...explanation, cause: "other", since };
}

/** The agent's `Deployed` condition fails while it retries; `Installed` fails when it has given up. */
export function agentErrorOf(
  conditions: Condition[] | undefined,
  isApplied: boolean,
  context: MaskContextOf,
): AgentError | undefined {
  const wanted = isApplied ? "Installed" : "Deployed";
  const failed = conditions?.find(({ type, status }) => type === wanted && status === "False");
  if (!failed) return undefined;
  const explanation = explain(failed.message, context);
  // The agent reports this one error in `Installed`, and still tries again every two minutes.
  const isRetried = errorNamed(explanation, "namespace-labels-forbidden");
  return { ...explanation, since: failed.lastUpdateTime, isFinal: isApplied && !isRetried };
}

/** These two are healthy when they are False. */
const NEGATIVE: Set<string> = new Set(["Reconciling", "Stalled"]);

function toFailure({ type, message, lastUpdateTime }: Condition, context?: MaskContextOf): Failure {
  const explanation = explain(message, context);
  // Another Bundle may still bring a Secret to a cluster, but only a person makes a login on the management cluster.
  const isPermanent = cannotPass(explanation) || errorNamed(explanation, "secret-missing") !== undefined;
  return { ...explanation, type, since: lastUpdateTime, isPermanent };
}

export function failureOf(
  conditions: Condition[] | undefined,
  type: string,
  context?: MaskContextOf,
): Failure | undefined {
  const status = NEGATIVE.has(type) ? "True" : "False";
  const failed = conditions?.find((condition) => condition.type === type && condition.status === status);
  return failed && toFailure(failed, context);
}

/** Any condition that is not True, of whatever type. Ready comes last, since it only sums up others. */
export function unmetCondition(
  conditions: Condition[] | undefined,
  context: MaskContextOf,
): Failure | undefined {
  const unmet = conditions?.filter(({ type, status }) => status !== "True" && !NEGATIVE.has(type));
  const first = unmet?.find(({ type }) => type !== "Ready") ?? unmet?.[0];
  return first && toFailure(first, context);
}

/** The controller has got through a pass over this generation. */
export function isObserved({ metadata, status }: Bundle | GitRepo): boolean {
  return (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}
