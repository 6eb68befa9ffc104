// What a workspace's GitRepoRestrictions and Policies refuse in a GitRepo or a HelmOp: AuthorizeAndAssignDefaults in
// the reconcilers of internal/cmd/controller/gitops and helmops.

import { RE2JS, RE2JSException } from "re2js";
import { idOf, type KubeObject } from "#kube/objects.ts";
import { MAP, type ObjectOf } from "#store/shape.ts";
import { keeping, type Source, sourceOf } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { someOf } from "#support/words.ts";
import { GIT_REPO_RESTRICTION } from "#systems/fleet/api/resources.ts";
import type { HelmOp } from "#systems/fleet/api/shapes.ts";
import { defaultAccountOf } from "#systems/fleet/model/policies.ts";
import { POLICIES } from "#systems/fleet/sources/management.ts";
import type { Job } from "./sources.ts";
import type { Problem } from "./types.ts";

const RESTRICTION_SHAPE = {
  defaultServiceAccount: "",
  allowedServiceAccounts: [""],
  allowedClientSecretNames: [""],
  allowedRepoPatterns: [""],
  allowedTargetNamespaces: [""],
  allowedTargetNamespaceSelector: MAP,
};

export const RESTRICTIONS: Source<ObjectOf<typeof RESTRICTION_SHAPE>> = sourceOf(GIT_REPO_RESTRICTION, {
  groupBy: ({ metadata }) => metadata.namespace,
  ...keeping(RESTRICTION_SHAPE),
});

/** What one GitRepoRestriction or Policy allows for a field. The lists of all of them are merged. */
type Allowance = { by: string; allowed?: string[]; matches?(value: string, entry: string): boolean };

export function accountOf(store: Store, { metadata: { namespace = "" }, spec }: Job): string | undefined {
  const restrictions = store
    .group(RESTRICTIONS, namespace)
    .toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  return (
    spec.serviceAccount ||
    restrictions.map((one) => one.defaultServiceAccount).find(Boolean) ||
    defaultAccountOf(store.group(POLICIES, namespace), "gitRepo")
  );
}

export function gitRepoViolations(store: Store, gitRepo: Job): Problem[] {
  const {
    metadata: { namespace = "" },
    spec,
  } = gitRepo;
  const restrictions = store
    .group(RESTRICTIONS, namespace)
    .map((one) => ({ ...one, by: `GitRepoRestriction ${one.metadata.name}` }));
  const policies = store
    .group(POLICIES, namespace)
    .map((one) => ({ ...one, by: `Policy ${one.metadata.name}` }));
  const confining = restrictions.find(
    (one) => one.allowedTargetNamespaces?.length || one.allowedTargetNamespaceSelector,
  );
  return problemsOf("GitRepo", gitRepo, [
    confining && !spec.targetNamespace
      ? `${confining.by} requires a targetNamespace, and it has none.`
      : undefined,
    refusal(
      "targetNamespace",
      spec.targetNamespace,
      restrictions.map(({ by, ...one }) => ({ by, allowed: one.allowedTargetNamespaces })),
    ),
    refusal(
      "serviceAccount",
      spec.serviceAccount,
      [...restrictions, ...policies].map(({ by, ...one }) => ({ by, allowed: one.allowedServiceAccounts })),
    ),
    refusal("repo", spec.repo, [
      ...restrictions.map(({ by, ...one }) => ({
        by,
        allowed: one.allowedRepoPatterns,
        matches: matchesPart,
      })),
      ...policies.map(({ by, ...one }) => ({
        by,
        allowed: one.gitRepo?.allowedRepoPatterns,
        matches: matchesWhole,
      })),
    ]),
    refusal("clientSecretName", spec.clientSecretName, [
      ...restrictions.map(({ by, ...one }) => ({ by, allowed: one.allowedClientSecretNames })),
      ...policies.map(({ by, ...one }) => ({ by, allowed: one.gitRepo?.allowedClientSecretNames })),
    ]),
  ]);
}

/** Its account is checked on its Bundle. */
export function helmOpViolations(store: Store, helmOp: HelmOp): Problem[] {
  const policies = store.group(POLICIES, helmOp.metadata.namespace ?? "");
  const allowing = (
    list: "allowedHelmSecretNames" | "allowedHelmRepoPatterns" | "allowedChartPatterns",
    matches?: Allowance["matches"],
  ): Allowance[] =>
    policies.map((one) => ({ by: `Policy ${one.metadata.name}`, allowed: one.helmOp?.[list], matches }));
  const { helm, helmSecretName } = helmOp.spec;
  return problemsOf("HelmOp", helmOp, [
    refusal("helmSecretName", helmSecretName, allowing("allowedHelmSecretNames")),
    refusal("helm.repo", helm?.repo, allowing("allowedHelmRepoPatterns", matchesWhole)),
    refusal("helm.chart", helm?.chart, allowing("allowedChartPatterns", matchesWhole)),
  ]);
}

function problemsOf(
  kind: Problem["kind"],
  { metadata }: KubeObject,
  reasons: (string | undefined)[],
): Problem[] {
  return reasons.flatMap((reason): Problem | [] =>
    reason
      ? {
          code: "policy-violation",
          severity: "error",
          kind,
          bundle: idOf(metadata),
          clusters: [],
          message: `${reason} Fleet will not take up the ${kind}.`,
          evidence: {},
        }
      : [],
  );
}

/** The value is not quoted, because a URL can hold a login. */
function refusal(field: string, value: unknown, allowances: Allowance[]): string | undefined {
  const limiting = allowances.filter(({ allowed }) => allowed?.length);
  if (typeof value !== "string" || !value || limiting.length === 0) return undefined;
  const isAllowed = limiting.some(({ allowed, matches }) =>
    allowed?.some((entry) => entry === value || matches?.(value, entry)),
  );
  const [names, entries] = [limiting.map(({ by }) => by), limiting.flatMap(({ allowed = [] }) => allowed)];
  return isAllowed
    ? undefined
    : `Its ${field} is not allowed by ${someOf(names)}, which allows only ${someOf(entries, 5)}.`;
}

const matchesWhole = (value: string, pattern: string): boolean => matchesPart(value, `^(?:${pattern})$`);

/** A pattern that does not compile allows nothing. */
function matchesPart(value: string, pattern: string): boolean {
  try {
    return RE2JS.compile(pattern).matcher(value).find();
  } catch (error) {
    if (error instanceof RE2JSException) return false;
    throw error;
  }
}
