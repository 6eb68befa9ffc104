import { idOf } from "#kube/objects.ts";
import { formatSelector } from "#kube/selector.ts";
import type { Collector } from "#store/collector.ts";
import type { Gap, Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { POLICY } from "#systems/fleet/api/resources.ts";
import type { Bundle, HelmOp } from "#systems/fleet/api/shapes.ts";
import { listersOf, membersOf } from "#systems/fleet/facts/listers.ts";
import { bundleOfHelmOp } from "#systems/fleet/model/helm-op.ts";
import { defaultAccountOf } from "#systems/fleet/model/policies.ts";
import { asApplied, loadValues } from "#systems/fleet/model/stored-values.ts";
import type { MemberCluster } from "#systems/fleet/model/targeting.ts";
import { targetingOf } from "#systems/fleet/model/targeting.ts";
import {
  BUNDLE_DEPLOYMENTS,
  CLUSTER_GROUPS,
  CLUSTERS,
  OPTIONS_SECRETS,
  POLICIES,
  SOURCES,
  VALUES_SECRETS,
} from "#systems/fleet/sources/management.ts";
import { collectTargets, workspacesOf } from "../collect-targets.ts";
import { requireRead } from "../collector.ts";
import { isReconciled } from "../live-bundle.ts";
import type { Commit } from "./commit.ts";
import { appliedCluster } from "./commit.ts";
import { differingFields, withoutEmpty } from "./compare.ts";
import type { Job } from "./job.ts";
import { asJobWrites, GIT_REPO_JOBS, placedByJob, requireSameFiles, withoutJob } from "./job.ts";
import { WHOLE_BUNDLES, WHOLE_HELM_OPS } from "./sources.ts";
import { isValidSelector } from "./validation.ts";

export const COMMIT_SOURCES: Source[] = [...SOURCES, WHOLE_BUNDLES, GIT_REPO_JOBS];

export type Collected = {
  /** The store as the commit leaves its Clusters, ClusterGroups and GitRepos. */
  after: Store;
  /** As Fleet's controller would find them. */
  bundles: Bundle[];
  /** The live Bundles that the commit leaves as they are, and that a changed cluster gets or has. */
  bystanders: Bundle[];
  /** The IDs of the clusters whose labels, values or groups change. */
  changed: Set<string>;
  gaps: Gap[];
};

/** Reads what the commit meets. */
export async function collectForCommit(collector: Collector, commit: Commit): Promise<Collected> {
  const { store } = collector;
  const { repo, gitRepos, helmOps, clusters, groups } = commit;
  const placed =
    repo && commit.bundles.length > 0 ? await placedByJob(collector, commit, repo) : commit.bundles;
  const workspaces = workspacesOf([...placed, ...gitRepos, ...helmOps, ...clusters, ...groups]);
  await Promise.all([
    collectTargets(collector, workspaces),
    ...workspaces.flatMap((namespace) => [
      collector.list(WHOLE_BUNDLES, { namespace }),
      collectPolicies(collector, namespace),
    ]),
    ...gitRepos.map(({ metadata }) => collector.get(GIT_REPO_JOBS, metadata)),
    ...helmOps.map(({ metadata }) => collector.get(WHOLE_HELM_OPS, metadata)),
  ]);
  // Without the live Bundles, every one would read as new.
  requireRead(store, WHOLE_BUNDLES);
  const after = storeAfter(store, commit);
  const written = repo ? asJobWrites(after, placed, repo) : { bundles: placed, gaps: [] };
  const rewritten = await rewrittenBundles(collector, after, gitRepos, written.bundles);
  const bundles = [
    ...[...written.bundles, ...rewritten].map((bundle) => asApplied(listersOf(store), bundle)),
    ...helmOps.map((helmOp) => resolvedBundleOf(store, helmOp)),
  ];
  const { changed, bystanders } = affectedBy(store, after, bundles);
  await Promise.all([
    ...bundles.flatMap((bundle) => [
      collectValues(collector, bundle),
      collectDependencies(collector, bundle),
    ]),
    ...bystanders.map(
      ({ metadata, spec }) => spec.valuesHash && collector.get(VALUES_SECRETS, metadata, false),
    ),
  ]);
  return { after, bundles, bystanders, changed, gaps: written.gaps };
}

/** Older releases have no such kind, and a dump without one is taken for that of a workspace without one. */
async function collectPolicies(collector: Collector, namespace: string): Promise<void> {
  if (await collector.reader.serves(POLICY)) await collector.list(POLICIES, { namespace });
}

function storeAfter(store: Store, { clusters, groups, gitRepos }: Commit): Store {
  const after = new Store(store.origin, store);
  for (const cluster of clusters)
    after.put(CLUSTERS, appliedCluster(store.get(CLUSTERS, cluster.metadata), cluster));
  for (const group of groups) after.put(CLUSTER_GROUPS, group);
  for (const gitRepo of gitRepos) after.put(GIT_REPO_JOBS, gitRepo);
  return after;
}

function affectedBy(
  store: Store,
  after: Store,
  incoming: Bundle[],
): Pick<Collected, "changed" | "bystanders"> {
  const stateOf = ({ cluster: { metadata, spec }, groups }: MemberCluster): unknown =>
    withoutEmpty([
      { labels: metadata.labels, annotations: metadata.annotations, spec },
      groups.map((group) => [group.metadata.name, group.metadata.labels]),
    ]);
  const before = new Map(membersOf(store).map((member) => [member.id, member]));
  const changed = membersOf(after).filter((member) => {
    const earlier = before.get(member.id);
    return !earlier || !Bun.deepEquals(stateOf(earlier), stateOf(member));
  });
  const replaced = new Set(incoming.map(({ metadata }) => idOf(metadata)));
  const versions = changed.flatMap((member) => [member, before.get(member.id) ?? member]);
  const bystanders = store.list(WHOLE_BUNDLES).filter((bundle) => {
    const isTarget =
      changed.length > 0 && !replaced.has(idOf(bundle.metadata)) && targetingOf(listersOf(after), bundle);
    return (
      isTarget && !bundle.metadata.deletionTimestamp && versions.some((member) => isTarget(member) !== false)
    );
  });
  return { changed: new Set(changed.map(({ id }) => id)), bystanders };
}

/** For the GitRepos that come without Bundles: the live ones, as the job would write them with the new settings. */
async function rewrittenBundles(
  collector: Collector,
  after: Store,
  gitRepos: Job[],
  given: Bundle[],
): Promise<Bundle[]> {
  const { store } = collector;
  const withBundles = new Set(given.map((bundle) => WHOLE_BUNDLES.groupBy?.(bundle)));
  const lists = gitRepos.map(async (gitRepo) => {
    const { metadata } = gitRepo;
    if (withBundles.has(idOf(metadata))) return [];
    const live = requireSameFiles(store.get(GIT_REPO_JOBS, metadata), gitRepo);
    const own = store.group(WHOLE_BUNDLES, idOf(metadata)).map(async (bundle) => {
      const secret = bundle.spec.valuesHash
        ? await collector.get(VALUES_SECRETS, bundle.metadata, false)
        : undefined;
      return withoutJob(loadValues(bundle, secret?.data) ?? bundle, live);
    });
    return asJobWrites(after, await Promise.all(own), metadata.name).bundles;
  });
  return (await Promise.all(lists)).flat();
}

/** A range that has not changed keeps the version that Fleet has resolved it to. */
function resolvedBundleOf(store: Store, helmOp: HelmOp): Bundle {
  const { metadata, spec } = helmOp;
  const [live, made] = [store.get(WHOLE_HELM_OPS, metadata), store.get(WHOLE_BUNDLES, metadata)];
  const isSameChart =
    live &&
    made &&
    ["repo", "chart", "version"].every((field) => live.spec.helm?.[field] === spec.helm?.[field]);
  const serviceAccount =
    spec.serviceAccount || defaultAccountOf(store.group(POLICIES, metadata.namespace ?? ""), "helmOp");
  const bundle = bundleOfHelmOp({ ...helmOp, spec: { ...spec, serviceAccount } });
  return isSameChart
    ? { ...bundle, spec: { ...bundle.spec, helm: { ...spec.helm, version: made.spec.helm?.version } } }
    : bundle;
}

/** The values that run now only add detail to a plan, so a pipeline need not have the right to read Secrets. */
async function collectValues(collector: Collector, incoming: Bundle): Promise<void> {
  const { store } = collector;
  const { metadata, spec } = incoming;
  const live = store.get(WHOLE_BUNDLES, metadata);
  if (!live || (differingFields(incoming, live).length === 0 && isReconciled(live))) return;
  if (live.spec.valuesHash && live.spec.valuesHash !== spec.valuesHash)
    await collector.get(VALUES_SECRETS, metadata, false);
  const isRolledOut =
    isReconciled(live) &&
    !live.spec.rolloutStrategy &&
    store
      .group(BUNDLE_DEPLOYMENTS, idOf(metadata))
      .every(({ spec }) => spec.deploymentID === spec.stagedDeploymentID);
  if (!isRolledOut)
    await collector.list(
      OPTIONS_SECRETS,
      { fieldSelector: `metadata.name=${metadata.name}` },
      { essential: false },
    );
}

/** A selector can also match the deployments of another workspace's Bundles. */
async function collectDependencies(collector: Collector, { spec }: Bundle): Promise<void> {
  const selectors = (spec.dependsOn ?? []).flatMap(({ name, selector }) => (!name && selector) || []);
  const reads = selectors
    .filter(isValidSelector)
    .map((selector) =>
      collector.list(
        BUNDLE_DEPLOYMENTS,
        { labelSelector: formatSelector(selector) },
        { ifForbidden: async () => [] },
      ),
    );
  await Promise.all(reads);
}
