// Fleet's conditions can quote values. They are sorted into causes here, and their text stays in a `Sensitive`.

import { beforeFreeText, type Explanation, explain } from "#analysis/reasons.ts";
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

export const AGENT_ERROR_CAUSES = [
  "values",
  "dependency",
  "content",
  "checksum",
  "lock",
  "ownership",
  "conflict",
  "timeout",
  "invalid",
  "other",
] as const;

export type AgentError = Explanation & {
  cause: (typeof AGENT_ERROR_CAUSES)[number];
  since?: string;
  /** The agent has given up on this deployment, and tries again only after a change. */
  isFinal?: boolean;
  /** For `ownership`: the object that another release holds. */
  claimed?: { kind: string; namespace: string; name: string };
};

/** What the Ready condition says when the controller got through, and only clusters are behind. */
const PROGRESS_SUMMARY = /(^|; )(OutOfSync|NotReady|WaitApplied|ErrApplied|Pending|Modified)\(\d+\) \[/;
const NAME = "[a-z\\d.-]+";
const MISSING_SECRET = new RegExp(
  `^targeting error: failed to get options secret for bundledeployment (${NAME}/${NAME})`,
);
const TEMPLATE = new RegExp(`^targeting error: cluster (${NAME}) in namespace (${NAME}):`);
const HASH_MISMATCH = /^targeting error: .*hash mismatch between secret and bundledeployment/;
const CLAIMED = /(\w+) "([\w.:-]+)" in namespace "([a-z\d-]*)" exists and cannot be imported/;

/** Gives the names that a message may show. */
export type Names = () => string[];

export function bundleErrorOf(conditions: Condition[] | undefined, names?: Names): BundleError | undefined {
  const ready = conditions?.find(({ type, status }) => type === "Ready" && status === "False");
  const { message, lastUpdateTime: since } = ready ?? {};
  if (!message) return undefined;
  const [, cluster, workspace] = TEMPLATE.exec(message) ?? [];
  if (cluster)
    return { ...explain(message, names), cause: "template", since, subject: `${workspace}/${cluster}` };
  const [, deployment] = MISSING_SECRET.exec(message) ?? [];
  if (deployment) return { cause: "secret-missing", since, subject: deployment };
  if (HASH_MISMATCH.test(message)) return { cause: "hash-mismatch", since };
  return PROGRESS_SUMMARY.test(message) ? undefined : { ...explain(message, names), cause: "other", since };
}

const AGENT_CAUSES: [AgentError["cause"], RegExp][] = [
  ["values", /hash mismatch between secret and bundledeployment/],
  ["dependency", /^dependent bundle\(s\) are not ready|^list bundledeployments: no bundles matching/],
  ["content", /content\S* "[^"]*" not found/i],
  ["checksum", /^content does not match hash/],
  ["lock", /another operation .* is in progress/],
  ["ownership", /invalid ownership metadata/],
  ["conflict", /Apply failed with \d+ conflict/],
  ["timeout", /timed out waiting for the condition|context deadline exceeded/],
  [
    "invalid",
    /YAML ?(parse )?error|invalid cluster scoped|error validating data|unknown field|Forbidden: (updates to|spec is immutable)/i,
  ],
  [
    "invalid",
    /\b(parse|execution) error at \(|\btemplate: \S+:\d+|\/templates\/\S+:\d+|values don't meet the spec/,
  ],
];

/** The agent's `Deployed` condition fails while it retries; `Installed` fails when it has given up. */
export function agentErrorOf(
  conditions: Condition[] | undefined,
  isApplied: boolean,
  names?: Names,
): AgentError | undefined {
  const wanted = isApplied ? "Installed" : "Deployed";
  const failed = conditions?.find(({ type, status }) => type === wanted && status === "False");
  return failed && { ...classify(failed.message, names), since: failed.lastUpdateTime, isFinal: isApplied };
}

export function classify(message: string = "", names?: Names): AgentError {
  const [cause] = AGENT_CAUSES.find(([, pattern]) => pattern.test(message)) ?? ["other" as const];
  const [, kind, name = "", namespace = ""] =
    (cause === "ownership" && CLAIMED.exec(beforeFreeText(message))) || [];
  return { ...explain(message, names), cause, claimed: kind ? { kind, namespace, name } : undefined };
}

/** What only a person can put right. */
const PERMANENT = /\bsecrets? "[^"]*" not found|no chart version found|improper constraint/i;
/** These two are healthy when they are False. */
const NEGATIVE: Set<string> = new Set(["Reconciling", "Stalled"]);

function toFailure({ type, message, lastUpdateTime }: Condition, names?: Names): Failure {
  return {
    ...explain(message, names),
    type,
    since: lastUpdateTime,
    isPermanent: PERMANENT.test(message ?? ""),
  };
}

export function failureOf(
  conditions: Condition[] | undefined,
  type: string,
  names?: Names,
): Failure | undefined {
  const status = NEGATIVE.has(type) ? "True" : "False";
  const failed = conditions?.find((condition) => condition.type === type && condition.status === status);
  return failed && toFailure(failed, names);
}

/** Any condition that is not True, of whatever type. Ready comes last, since it only sums up others. */
export function unmetCondition(conditions: Condition[] | undefined, names?: Names): Failure | undefined {
  const unmet = conditions?.filter(({ type, status }) => status !== "True" && !NEGATIVE.has(type));
  const first = unmet?.find(({ type }) => type !== "Ready") ?? unmet?.[0];
  return first && toFailure(first, names);
}

/** The controller has got through a pass over this generation. */
export function isObserved({ metadata, status }: Bundle | GitRepo): boolean {
  return (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}
