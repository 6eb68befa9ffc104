// Whether a failed read concerns one Bundle. Another Bundle's gap must not block this one's repairs.
import { matchesSelector, parseSelector } from "#kube/selector.ts";
import type { FailedRead } from "#store/source.ts";
import { LABEL } from "../objects.ts";
import { CLUSTERS, DEPLOYMENTS } from "../read/sources.ts";
import type { Ground } from "./bundle-group.ts";
import { hasUnreadSecret } from "./state.ts";
import type { Targeting } from "./targeting.ts";
import type { Family } from "./types.ts";

export function wasFullyRead(ground: Ground, family: Family, isTarget: Targeting | undefined): boolean {
  const { snapshot } = ground;
  const { ref, state, bundle, deployments } = family;
  // A plan from a dump is only a preview, and its own gaps say what the dump leaves out.
  if (snapshot.origin === "dump") return true;
  if ((ref.namespace && state === "unread") || (bundle && hasUnreadSecret(bundle))) return false;
  return (
    deployments.every(({ values }) => values.secret.state !== "unread") &&
    snapshot
      .failedReads(CLUSTERS)
      .every(({ namespace }) => namespace !== undefined && namespace !== ref.namespace) &&
    !snapshot.failedReads(DEPLOYMENTS).some((read) => mayHideDeployment(read, ground, family, isTarget))
  );
}

function mayHideDeployment(
  read: FailedRead,
  { members }: Ground,
  { ref, bundle }: Family,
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
