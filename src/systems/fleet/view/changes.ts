// What `diff` says of Fleet's objects.

import { type Change, type Comparison, type Differ, type Pair, timeIn } from "#analysis/changes.ts";
import { differingPaths } from "#encoding/diff.ts";
import { describeRef, idOf, type ObjectRef, SECRET } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
import { LABEL } from "../api/labels.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, GIT_REPO, HELM_OP } from "../api/resources.ts";
import { gitRepoOf, isAgentOffline } from "../facts/state.ts";
import type {
  BundleFacts,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
  ObjectFacts,
  OriginFacts,
} from "../facts/types.ts";
import { decodeValues } from "../model/values-hash.ts";

type Side = Pair<FleetFacts>["before"];
type Draft = Omit<Change, "object">;

export const DIFFER: Differ<FleetFacts> = { compare, wouldHold, clusterOf };

/** The last of its names is the one that people know. */
function clusterOf({ ownersOf }: Side, object: ObjectRef): string | undefined {
  if (object.kind !== BUNDLE_DEPLOYMENT.kind) return undefined;
  return ownersOf(object).findLast(({ kind }) => kind === CLUSTER.kind)?.name;
}

function wouldHold(
  { facts, gaps, within, server, isInScope }: Side,
  other: Side,
): (object: ObjectRef) => boolean {
  const unread = [GIT_REPO, HELM_OP, BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, SECRET]
    .filter(({ plural }) => gaps.some(({ what }) => what === plural))
    .map(({ kind }) => kind);
  // A snapshot before version 3 does not record its scope, but shows that it had one.
  const isScoped = within !== undefined || (server === undefined && facts.wholeNamespaces !== null);
  const whole = new Set(
    [...facts.gitRepos, ...facts.groups.flatMap(({ bundle }) => bundle ?? []), ...facts.clusters]
      .map(({ ref }) => ref)
      .filter((ref) => within && isInScope(ref))
      .map(describeRef),
  );
  return (object: ObjectRef): boolean =>
    !unread.includes(object.kind) &&
    (!isScoped || other.ownersOf(object).some((owner) => whole.has(describeRef(owner))));
}

function compare(pair: Pair<FleetFacts>): Comparison {
  const { before, after } = pair;
  const [hadRoomFor, hasRoomFor] = [wouldHold(before, after), wouldHold(after, before)];
  const result: Comparison = { changes: [], uncompared: [] };
  const each = <T extends ObjectFacts>(
    listOf: (facts: FleetFacts) => T[],
    describe: (from: T | undefined, to: T | undefined) => (Draft | false | undefined)[],
  ): void => {
    const [old, next] = [before, after].map(
      ({ facts }) => new Map(listOf(facts).map((one) => [idOf(one.ref), one])),
    ) as [Map<string, T>, Map<string, T>];
    for (const [id, { ref }] of new Map([...old, ...next])) {
      const [from, to] = [old.get(id), next.get(id)];
      if ((!from && !hadRoomFor(ref)) || (!to && !hasRoomFor(ref))) result.uncompared.push(ref);
      else
        result.changes.push(
          ...describe(from, to).flatMap((draft) =>
            draft ? { ...draft, object: ref, cluster: clusterOf(to ? after : before, ref) } : [],
          ),
        );
    }
  };
  each(
    ({ gitRepos }) => gitRepos,
    (from, to) => ofSource(pair, from, to),
  );
  each(
    ({ helmOps }) => helmOps,
    (from, to) => ofSource(pair, from, to),
  );
  each(
    ({ groups }) => groups.flatMap(({ bundle }) => bundle ?? []),
    (from, to) => ofBundle(pair, from, to),
  );
  each(
    ({ clusters }) => clusters,
    (from, to) => ofCluster(pair, from, to),
  );
  each(
    ({ groups }) => groups.flatMap(({ deployments }) => deployments),
    (from, to) => [ofDeployment(pair, from, to)],
  );
  return result;
}

function ofPause(
  pair: Pair,
  from: { isPaused?: boolean },
  to: ObjectFacts & { isPaused?: boolean },
): Draft | false {
  const type = to.isPaused ? "paused" : "unpaused";
  return (
    Boolean(from.isPaused) !== Boolean(to.isPaused) && {
      type,
      at: timeIn(pair, to.changedAt),
      message: `It was ${type}.`,
      causes: ["paused"],
    }
  );
}

function ofSource(pair: Pair, from?: OriginFacts, to?: OriginFacts): (Draft | false)[] {
  if (!to) return [{ type: "source-deleted", message: "It was deleted." }];
  const at = timeIn(pair, to.changedAt);
  if (!from) return [{ type: "source-created", at, message: "It was created." }];
  const [old, next] = [from.chartVersion?.chosen, to.chartVersion?.chosen];
  return [
    ofPause(pair, from, to),
    Boolean(old && next) &&
      old !== next && {
        type: "chart-version",
        message: `Chart version ${old} → ${next}.`,
        details: { from: old, to: next },
      },
  ];
}

function ofBundle(pair: Pair<FleetFacts>, from?: BundleFacts, to?: BundleFacts): (Draft | false)[] {
  if (!to) return [{ type: "bundle-deleted", message: "It was deleted." }];
  const [old, next] = [from, to].map((bundle) => bundle?.labels?.[LABEL.commit]);
  const at = timeIn(pair, to.changedAt);
  const details = { from: old ?? null, to: next ?? null };
  const short = (commit: string = "none"): string => commit.slice(0, 8);
  if (!from)
    return [
      {
        type: "bundle-created",
        at,
        message: `It was created${next ? ` at commit ${short(next)}` : ""}.`,
        details,
      },
    ];
  // A GitRepo passes its pause on to its Bundles.
  const isOwnPause =
    !gitRepoOf(pair.before.facts, from)?.isPaused && !gitRepoOf(pair.after.facts, to)?.isPaused;
  const hasNewFiles = Boolean(from.content && to.content) && from.content !== to.content;
  return [
    old !== next && { type: "commit", at, message: `Commit ${short(old)} → ${short(next)}.`, details },
    old === next && hasNewFiles && { type: "files", at, message: "Its files changed, with no new commit." },
    isOwnPause && ofPause(pair, from, to),
  ];
}

function ofCluster(pair: Pair, from?: ClusterFacts, to?: ClusterFacts): (Draft | false)[] {
  if (!to) return [{ type: "cluster-left", message: "It left." }];
  if (!from) return [{ type: "cluster-joined", at: timeIn(pair, to.createdAt), message: "It joined." }];
  const [wasSilent, isSilent] = [isAgentOffline(from, pair.before.now), isAgentOffline(to, pair.after.now)];
  const [old = {}, next = {}] = [from.labels, to.labels];
  const keys = [...new Set([...Object.keys(old), ...Object.keys(next)])]
    .filter((key) => old[key] !== next[key])
    .sort();
  const causes = ["agent-offline"];
  return [
    isSilent &&
      !wasSilent && { type: "cluster-silent", at: to.lastSeen, message: "Its agent fell silent.", causes },
    wasSilent && !isSilent && { type: "cluster-back", message: "Its agent checks in again.", causes },
    keys.length > 0 && {
      type: "cluster-relabelled",
      at: timeIn(pair, to.changedAt),
      message: `It was relabelled: ${keys.map((key) => `${key} ${old[key] ?? "(none)"} → ${next[key] ?? "(none)"}`).join(", ")}.`,
      details: { labels: keys.map((key) => ({ key, from: old[key] ?? null, to: next[key] ?? null })) },
    },
    ofPause(pair, from, to),
  ];
}

function ofDeployment(pair: Pair, from?: DeploymentFacts, to?: DeploymentFacts): Draft | undefined {
  if (!to) return { type: "deployment-lost", message: "It is no longer deployed there." };
  const at = timeIn(pair, to.changedAt);
  if (!from) return { type: "deployment-gained", at, message: "It is newly deployed there." };
  const [old, next] = [from, to].map(({ values }) => values.sensitive?.open().proven?.values);
  if (old === undefined || next === undefined) {
    const isChanged = from.id !== to.id && from.values.recordedHash !== to.values.recordedHash;
    return isChanged
      ? {
          type: "values",
          at,
          message: "Its values changed; the inputs do not show where.",
          details: { paths: null },
        }
      : undefined;
  }
  const paths = old === next ? [] : differingPaths(decodeValues(old) ?? {}, decodeValues(next) ?? {});
  return paths.length > 0
    ? { type: "values", at, message: `Its values changed at ${someOf(paths, 10)}.`, details: { paths } }
    : undefined;
}
