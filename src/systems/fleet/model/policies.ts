// What a workspace's Policies allow: AuthorizeBundle in internal/cmd/controller/reconciler. They are merged.

import { someOf } from "#support/words.ts";
import type { Bundle, Policy } from "../api/shapes.ts";

/** Why Fleet's controller stops on the Bundle, before it makes any deployment. */
export function policyViolation(policies: Policy[], { spec }: Bundle): string | undefined {
  const requiring = policies.find(({ requireServiceAccount }) => requireServiceAccount);
  if (requiring && !spec.serviceAccount)
    return `Policy ${requiring.metadata.name} requires a serviceAccount, and it has none.`;
  const allowed = policies.flatMap(({ allowedServiceAccounts = [] }) => allowedServiceAccounts);
  const refused = [spec, ...(spec.targets ?? [])].find(
    ({ serviceAccount }) => serviceAccount && !allowed.includes(serviceAccount),
  );
  if (allowed.length === 0 || !refused) return undefined;
  const whose = refused === spec ? "its" : `its target ${refused.name}'s`;
  return `The workspace's Policy does not allow ${whose} serviceAccount ${refused.serviceAccount}, only ${someOf(allowed)}.`;
}

/** The first Policy by name that has one gives it. */
export function defaultAccountOf(policies: Policy[], kind: "gitRepo" | "helmOp"): string | undefined {
  return policies
    .toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1))
    .map((policy) => policy[kind]?.defaultServiceAccount)
    .find(Boolean);
}
