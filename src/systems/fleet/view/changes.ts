// What `diff` says of Fleet's objects.

import {
  type Differ,
  type Draft,
  describePlainly,
  ofPause,
  type Pair,
  type Side as SideOf,
  timeIn,
} from "#analysis/changes.ts";
import type { Tracked } from "#analysis/tracked.ts";
import { differingPaths } from "#encoding/diff.ts";
import { describeRef, type ObjectRef, SECRET } from "#kube/objects.ts";
import { SECOND } from "#support/duration.ts";
import { someOf } from "#support/words.ts";
import { LABEL } from "../api/labels.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, CLUSTER_GROUP, GIT_REPO, HELM_OP } from "../api/resources.ts";
import { gitRepoOf, isAgentOffline } from "../facts/state.ts";
import type { BundleFacts, ClusterFacts, DeploymentFacts, FleetFacts, OriginFacts } from "../facts/types.ts";
import { decodeValues } from "../model/values-hash.ts";

type Side = SideOf<FleetFacts>;
type Drafts = (Draft | false | undefined)[];

/** Fleet's controller adds its finalizer within this time of a Bundle's creation. */
const ADOPTION_MS: number = 5 * SECOND;

export const DIFFER: Differ<FleetFacts> = {
  tracked: ({ gitRepos, helmOps, groups, clusters, clusterGroups = [] }) => [
    ...gitRepos,
    ...helmOps,
    ...groups.flatMap(({ bundle }) => bundle ?? []),
    ...clusters,
    ...clusterGroups,
    ...groups.flatMap(({ deployments }) => deployments),
  ],
  describe: (pair, from, to) => draftsOf(pair, from, to).filter((draft): draft is Draft => Boolean(draft)),
  isDerived: ({ kind }) => kind === BUNDLE_DEPLOYMENT.kind,
  wouldHold,
  clusterOf,
};

/** The last of its names is the one that people know. */
function clusterOf({ ownersOf }: Side, object: ObjectRef): string | undefined {
  if (object.kind !== BUNDLE_DEPLOYMENT.kind) return undefined;
  return ownersOf(object).findLast(({ kind }) => kind === CLUSTER.kind)?.name;
}

function wouldHold(
  { facts, gaps, within, server, isInScope }: Side,
  other: Side,
): (object: ObjectRef) => boolean {
  const unread = [GIT_REPO, HELM_OP, BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, CLUSTER_GROUP, SECRET]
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

function draftsOf(pair: Pair<FleetFacts>, from?: Tracked, to?: Tracked): Drafts {
  switch ((to ?? from)?.ref.kind) {
    case BUNDLE.kind:
      return ofBundle(pair, from as BundleFacts, to as BundleFacts);
    case BUNDLE_DEPLOYMENT.kind:
      return ofDeployment(pair, from as DeploymentFacts, to as DeploymentFacts);
    case CLUSTER.kind:
      return ofCluster(pair, from, to);
    case CLUSTER_GROUP.kind:
      return describePlainly(pair, from, to);
    default:
      return ofSource(pair, from, to);
  }
}

function ofSource(pair: Pair, from?: OriginFacts, to?: OriginFacts): Drafts {
  if (!to) return [{ type: "source-deleted", message: "It was deleted." }];
  if (!from) return [{ type: "source-created", at: timeIn(pair, to.createdAt), message: "It was created." }];
  const [old, next] = [from.chartVersion?.chosen, to.chartVersion?.chosen];
  return [
    ...ofPause(pair, from, to),
    Boolean(old && next) &&
      old !== next && {
        type: "chart-version",
        message: `Chart version ${old} → ${next}.`,
        details: { from: old, to: next },
      },
  ];
}

function ofBundle(pair: Pair<FleetFacts>, from?: BundleFacts, to?: BundleFacts): Drafts {
  if (!to) return [{ type: "bundle-deleted", message: "It was deleted." }];
  const [old, next] = [from, to].map((bundle) => bundle?.labels?.[LABEL.commit]);
  const at = timeIn(pair, to.changedAt);
  const details = { from: old ?? null, to: next ?? null };
  const short = (commit: string = "none"): string => commit.slice(0, 8);
  if (!from)
    return [
      { type: "bundle-created", at: timeIn(pair, to.createdAt), message: describeCreation(to), details },
    ];
  // A GitRepo passes its pause on to its Bundles.
  const isOwnPause =
    !gitRepoOf(pair.before.facts, from)?.isPaused && !gitRepoOf(pair.after.facts, to)?.isPaused;
  const hasNewFiles = Boolean(from.content && to.content) && from.content !== to.content;
  return [
    old !== next && { type: "commit", at, message: `Commit ${short(old)} → ${short(next)}.`, details },
    old === next && hasNewFiles && { type: "files", at, message: "Its files changed, with no new commit." },
    // A deployment that takes the new values reports them too, with their paths. A pause can keep them from all.
    to.isPaused &&
      old === next &&
      from.values.recordedHash !== to.values.recordedHash && {
        type: "values",
        at,
        message: "Its values changed.",
        details: { paths: null },
      },
    ...(isOwnPause ? ofPause(pair, from, to) : []),
  ];
}

/** A Bundle keeps only its latest commit. That is the first one only if nobody has written the Bundle since. */
function describeCreation({ labels, createdAt = "", lastWrite }: BundleFacts): string {
  const commit = labels?.[LABEL.commit]?.slice(0, 8);
  if (!commit) return "It was created.";
  const isAsCreated = Date.parse(lastWrite?.time ?? "") - Date.parse(createdAt) <= ADOPTION_MS;
  return isAsCreated
    ? `It was created at commit ${commit}.`
    : `It was created, and is now at commit ${commit}.`;
}

function ofCluster(pair: Pair, from?: ClusterFacts, to?: ClusterFacts): Drafts {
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
    ...ofPause(pair, from, to),
  ];
}

function ofDeployment(pair: Pair, from?: DeploymentFacts, to?: DeploymentFacts): Drafts {
  if (!to) return [{ type: "deployment-lost", message: "It is no longer deployed there." }];
  if (!from)
    return [
      { type: "deployment-gained", at: timeIn(pair, to.createdAt), message: "It is newly deployed there." },
    ];
  const at = timeIn(pair, to.changedAt);
  // A new label can give one cluster another customization, while the Bundle stays as it is.
  const hasMoved = from.namespace && to.namespace && from.namespace !== to.namespace;
  const message = `Its namespace changed: ${from.namespace} → ${to.namespace}.`;
  return [
    ofValues(from, to, at),
    Boolean(hasMoved) && { type: "spec", at, message, details: { fields: ["namespace"] } },
  ];
}

function ofValues(from: DeploymentFacts, to: DeploymentFacts, at: string | undefined): Draft | undefined {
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
