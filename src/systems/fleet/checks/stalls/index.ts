// `rollout-stalled`: one finding for each root cause, with all that waits on it.

import { errorNamed } from "#analysis/errors/explain.ts";
import type { Finding } from "#analysis/finding.ts";
import { hasWaited } from "#analysis/grace.ts";
import { describeRef, idOf, type ObjectRef } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import type { DeploymentInGroup, FleetEvidence } from "../../facts/state.ts";
import { isBehind, waitingSince } from "../../facts/state.ts";
import { abandonedStall } from "./abandoned.ts";
import { bundleStall } from "./bundles.ts";
import { importRoot } from "./clusters.ts";
import { RootFinder } from "./deployments.ts";
import { heldStalls, zeroLimitStall } from "./held.ts";
import { originStalls } from "./origins.ts";
import { isPermanent, type Root, type Stall, stallFinding } from "./root.ts";

/** `overlaps` explain Helm's refusals to take over an object. */
export function checkStalls(evidence: FleetEvidence, overlaps: Finding[]): Finding[] {
  const { groups, clusters } = evidence.facts;
  const placed = groups.flatMap((group) =>
    group.deployments.map((deployment): DeploymentInGroup => ({ deployment, group })),
  );
  const abandoned = placed.map((one) => abandonedStall(evidence, one)).filter((stall) => stall !== undefined);
  const overlapping = new Set(overlaps.map(({ object }) => idOf(object)));
  const refused = placed.filter(
    ({ deployment }) => errorNamed(deployment.error, "not-owned") && overlapping.has(idOf(deployment.ref)),
  );
  const explained = [
    ...abandoned.map(({ root }) => root.object),
    ...refused.map(({ deployment }) => deployment.ref),
  ];
  const finder = new RootFinder(evidence, placed, new Set(explained.map(idOf)));
  const stalls: Stall[] = [
    ...abandoned,
    ...originStalls(evidence),
    ...clusters.flatMap((cluster) => importRoot(cluster) ?? []).map((root) => ({ root, waiting: [] })),
    ...groups.flatMap(
      (group) =>
        bundleStall(evidence, group) ??
        zeroLimitStall({ facts: evidence.facts, group }) ??
        heldStalls(group, finder),
    ),
    ...placed
      .filter(({ deployment }) => isBehind(deployment))
      .flatMap((one) => {
        const root = finder.rootOf(one);
        return root ? { root: { since: waitingSince(one), ...root }, waiting: [one.deployment.ref] } : [];
      }),
  ];
  return groupsOf(stalls, ({ root }) => describeRef(root.object)).map((ofOne) => merged(evidence, ofOne));
}

/** An object gets one finding: for its first cause that is due, as old as that cause's oldest wait. */
function merged(evidence: FleetEvidence, stalls: Stall[]): Finding {
  const roots = stalls.map(({ root }) => root);
  const first =
    roots.find((root) => isPermanent(root) || hasWaited(evidence, root.since)) ?? (roots[0] as Root);
  const isOlder = (root: Root, than: Root): boolean =>
    root.cause === than.cause &&
    !isPermanent(than) &&
    root.since !== undefined &&
    root.since < (than.since ?? "");
  const root = roots.reduce((oldest, other) => (isOlder(other, oldest) ? other : oldest), first);
  const waitingIn = (some: Stall[]): ObjectRef[] => {
    const waiting = new Map(some.flatMap((stall) => stall.waiting).map((ref) => [describeRef(ref), ref]));
    waiting.delete(describeRef(root.object));
    return [...waiting.values()];
  };
  // A site that has long been off counts against a limit. It stops nobody while the rollout goes on around it.
  const stopped = stalls.filter(({ movedAt }) => !movedAt || hasWaited(evidence, movedAt));
  const stops = stopped.length < stalls.length ? waitingIn(stopped) : undefined;
  return { ...stallFinding(root, waitingIn(stalls)), stops };
}
