// Whether a failed read concerns one Bundle. Another Bundle's gap must not block this one's repairs.

import { matchesSelector, parseSelector } from "#kube/selector.ts";
import type { FailedRead } from "#store/source.ts";
import { LABEL } from "../api/labels.ts";
import type { Targeting } from "../model/targeting.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES, CLUSTERS } from "../sources/management.ts";
import type { DeriveContext } from "./context.ts";
import { hasUnreadSecret } from "./state.ts";
import type { BundleGroup } from "./types.ts";

export function wasFullyRead(
  context: DeriveContext,
  group: BundleGroup,
  isTarget: Targeting | undefined,
): boolean {
  const { store } = context;
  const { ref, state, bundle, deployments } = group;
  // A plan from a dump is only a preview, and its own gaps say what the dump leaves out.
  if (store.origin === "dump") return true;
  if ((ref.namespace && state === "unread") || (bundle && hasUnreadSecret(bundle))) return false;
  // The Bundles that its repairs would set off may be among those.
  if (
    store
      .failedReads(BUNDLES)
      .some((read) => !read.name && (read.namespace ?? ref.namespace) === ref.namespace)
  )
    return false;
  return (
    deployments.every(({ values }) => values.secret.state !== "unread") &&
    store
      .failedReads(CLUSTERS)
      .every(({ gap, namespace }) => !gap.essential || (namespace && namespace !== ref.namespace)) &&
    !store
      .failedReads(BUNDLE_DEPLOYMENTS)
      .some((read) => read.gap.essential && mayHideDeployment(read, context, group, isTarget))
  );
}

function mayHideDeployment(
  read: FailedRead,
  { members }: DeriveContext,
  { ref, bundle }: BundleGroup,
  isTarget?: Targeting,
): boolean {
  const labels = { [LABEL.workspace]: ref.namespace ?? "", [LABEL.bundle]: ref.name };
  if (
    (read.name ?? ref.name) !== ref.name ||
    !matchesSelector(parseSelector(read.labelSelector ?? ""), labels)
  )
    return false;
  const member =
    read.namespace && members.values().find(({ cluster }) => cluster.status.namespace === read.namespace);
  if (!member || isTarget?.(member) !== false) return true;
  // Until Fleet gets through a pass, a cluster that is no longer a target can still have its deployment.
  return (
    member.cluster.metadata.namespace === ref.namespace && (!bundle?.isObserved || bundle.error !== undefined)
  );
}
