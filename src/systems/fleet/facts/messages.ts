// Fleet's conditions can quote values. They are sorted into causes here, and their text goes no further.
import type { Condition } from "#kube/objects.ts";

export type BundleError = {
  cause: "hash-mismatch" | "secret-missing" | "template" | "other";
  since?: string;
  /** `namespace/name` of the BundleDeployment whose Secret is missing, or the Cluster whose template fails. */
  subject?: string;
};

export type AgentError = {
  cause: "values" | "dependency" | "content" | "lock" | "ownership" | "timeout" | "invalid" | "other";
  since?: string;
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

export function bundleErrorOf(conditions: Condition[] | undefined): BundleError | undefined {
  const ready = conditions?.find(({ type, status }) => type === "Ready" && status === "False");
  const { message, lastUpdateTime: since } = ready ?? {};
  if (!message) return undefined;
  const [, cluster, workspace] = TEMPLATE.exec(message) ?? [];
  if (cluster) return { cause: "template", since, subject: `${workspace}/${cluster}` };
  const [, deployment] = MISSING_SECRET.exec(message) ?? [];
  if (deployment) return { cause: "secret-missing", since, subject: deployment };
  if (HASH_MISMATCH.test(message)) return { cause: "hash-mismatch", since };
  return PROGRESS_SUMMARY.test(message) ? undefined : { cause: "other", since };
}

const AGENT_CAUSES: [AgentError["cause"], RegExp][] = [
  ["values", /hash mismatch between secret and bundledeployment/],
  ["dependency", /^dependent bundle\(s\) are not ready|^list bundledeployments: no bundles matching/],
  ["content", /content\S* "[^"]*" not found/i],
  ["lock", /another operation .* is in progress/],
  ["ownership", /invalid ownership metadata/],
  ["timeout", /timed out waiting for the condition|context deadline exceeded/],
  [
    "invalid",
    /YAML ?(parse )?error|error validating data|unknown field|Forbidden: (updates to|spec is immutable)/i,
  ],
];

/** The agent's `Deployed` condition fails while it retries; `Installed` fails when it has given up. */
export function agentErrorOf(
  conditions: Condition[] | undefined,
  isApplied: boolean,
): AgentError | undefined {
  const wanted = isApplied ? "Installed" : "Deployed";
  const failed = conditions?.find(({ type, status }) => type === wanted && status === "False");
  if (!failed) return undefined;
  const message = failed.message ?? "";
  const [cause] = AGENT_CAUSES.find(([, pattern]) => pattern.test(message)) ?? ["other" as const];
  const [, kind, name = "", namespace = ""] = (cause === "ownership" && CLAIMED.exec(message)) || [];
  return { cause, since: failed.lastUpdateTime, claimed: kind ? { kind, namespace, name } : undefined };
}
