// `rollout-stalled`: one finding for each root cause, with all that waits on it.

import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { describeRef, idOf, type ObjectRef } from "#kube/objects.ts";
import { count, someOf } from "#support/words.ts";
import { type FleetEvidence, hasWaited } from "../../facts/state.ts";
import { abandonedStall } from "./abandoned.ts";
import { bundleStall } from "./bundles.ts";
import { RootFinder } from "./deployments.ts";
import { gitRepoStalls } from "./git-repos.ts";
import { heldStalls } from "./held.ts";
import { type DeploymentInGroup, isBehind, type Stall, waitingSince } from "./root.ts";

/** `overlaps` explain Helm's refusals to take over an object. */
export function checkStalls(evidence: FleetEvidence, overlaps: Finding[]): Finding[] {
  const { groups } = evidence.facts;
  const placed = groups.flatMap((group) =>
    group.deployments.map((deployment): DeploymentInGroup => ({ deployment, group })),
  );
  const abandoned = placed.map((one) => abandonedStall(evidence, one)).filter((stall) => stall !== undefined);
  const disputed = new Set(overlaps.map(({ object }) => idOf(object)));
  const refused = placed.filter(
    ({ deployment }) => deployment.error?.cause === "ownership" && disputed.has(idOf(deployment.ref)),
  );
  const explained = [
    ...abandoned.map(({ root }) => root.object),
    ...refused.map(({ deployment }) => deployment.ref),
  ];
  const finder = new RootFinder(evidence, placed, new Set(explained.map(idOf)));
  const overdue = placed.filter((one) => isBehind(one.deployment) && hasWaited(evidence, waitingSince(one)));
  const stalls: Stall[] = [
    ...abandoned,
    ...gitRepoStalls(evidence),
    ...groups.flatMap((group) => bundleStall(evidence, group) ?? heldStalls(evidence, group, finder)),
    ...overdue.flatMap((one) => {
      const root = finder.rootOf(one);
      return root ? { root: { since: waitingSince(one), ...root }, waiting: [one.deployment.ref] } : [];
    }),
  ];
  const lasting = stalls.filter(({ root }) => root.since === undefined || hasWaited(evidence, root.since));
  return [...Map.groupBy(lasting, ({ root }) => describeRef(root.object)).values()].map(stallFinding);
}

function stallFinding(stalls: Stall[]): Finding {
  const [{ root }] = stalls as [Stall];
  const { object, about, cause, message, since, details, next, nudge, inputs } = root;
  const waiting = new Map(stalls.flatMap((stall) => stall.waiting).map((ref) => [describeRef(ref), ref]));
  waiting.delete(describeRef(object));
  const holdsUp = [...waiting.values()];
  return {
    code: "rollout-stalled",
    severity: "error",
    object,
    about,
    message,
    impact: impactOf(holdsUp),
    evidence: {
      cause,
      since,
      ...details,
      waiting: holdsUp,
    },
    repair: nudge ? { action: "nudge", allow: nudge } : null,
    next,
    holdsUp,
    key: CLUSTER_KEY,
    inputs,
    fingerprint: `${cause} ${since}`,
  };
}

function impactOf(waiting: ObjectRef[]): string | undefined {
  const byKind = [...Map.groupBy(waiting, ({ kind }) => kind)].map(
    ([kind, refs]) => `${count(refs.length, kind)} (${someOf([...new Set(refs.map(({ name }) => name))])})`,
  );
  return byKind.length > 0 ? `Holds up ${byKind.join(" and ")}.` : undefined;
}
