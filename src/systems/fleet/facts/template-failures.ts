// Fleet names only the first cluster for which a template fails. Rendering finds the others.

import type { Store } from "#store/store.ts";
import type { BundleError } from "../api/conditions.ts";
import type { Bundle } from "../api/shapes.ts";
import { describeFailure } from "../model/failure.ts";
import { Stager } from "../model/staging.ts";
import { loadValues } from "../model/stored-values.ts";
import { type MemberCluster, targetingOf } from "../model/targeting.ts";
import { VALUES_SECRETS } from "../sources/management.ts";
import { listersOf } from "./listers.ts";
import type { FailingClusters } from "./types.ts";

/** Undefined unless our rendering fails for the cluster that Fleet names, too. */
export function templateFailuresOf(
  store: Store,
  bundle: Bundle,
  members: Iterable<MemberCluster>,
  error: BundleError | undefined,
): FailingClusters[] | undefined {
  const loaded =
    error?.cause === "template" && loadValues(bundle, store.get(VALUES_SECRETS, bundle.metadata)?.data);
  if (!loaded) return undefined;
  const stager = new Stager(listersOf(store), loaded);
  const byReason = new Map<string, string[]>();
  for (const member of [...members].filter(targetingOf(listersOf(store), bundle))) {
    const staged = stager.stage(member);
    if (staged.state === "failed") byReason.getOrInsert(describeFailure(staged.failure), []).push(member.id);
  }
  const failures = [...byReason].map(([reason, clusters]) => ({ reason, clusters: clusters.sort() }));
  return failures.some(({ clusters }) => clusters.includes(error.subject ?? "")) ? failures : undefined;
}
