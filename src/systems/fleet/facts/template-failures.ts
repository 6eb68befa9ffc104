// Fleet names only the first cluster for which a template fails. Rendering finds the others.
import type { Store } from "#store/store.ts";
import type { Bundle } from "../objects.ts";
import type { BundleError } from "./messages.ts";
import { Stager } from "./staging.ts";
import { type MemberCluster, targetingOf } from "./targeting.ts";
import { describeFailure } from "./values/failure.ts";
import { loadValues } from "./values/stored-values.ts";

export type FailingClusters = { reason: string; clusters: string[] };

/** Undefined unless our rendering fails for the cluster that Fleet names, too. */
export function templateFailuresOf(
  store: Store,
  bundle: Bundle,
  members: Iterable<MemberCluster>,
  error: BundleError | undefined,
): FailingClusters[] | undefined {
  const loaded = error?.cause === "template" && loadValues(store, bundle);
  if (!loaded) return undefined;
  const stager = new Stager(store, loaded);
  const byReason = new Map<string, string[]>();
  for (const member of [...members].filter(targetingOf(store, bundle))) {
    const staged = stager.stage(member);
    if (staged.state === "failed") byReason.getOrInsert(describeFailure(staged.failure), []).push(member.id);
  }
  const failures = [...byReason].map(([reason, clusters]) => ({ reason, clusters: clusters.sort() }));
  return failures.some(({ clusters }) => clusters.includes(error.subject ?? "")) ? failures : undefined;
}
