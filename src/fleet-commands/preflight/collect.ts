import { idOf } from "#kube/objects.ts";
import { formatSelector } from "#kube/selector.ts";
import type { Collector } from "#store/collector.ts";
import type { Gap, Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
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
import { putBase } from "./base.ts";
import type { Commit } from "./commit.ts";
import { appliedCluster } from "./commit.ts";
import { differingFields, withoutEmpty } from "./compare.ts";
import { asJobWrites, DEFAULT_WORKSPACE, placedByJob, requireSameFiles, withoutJob } from "./job.ts";
import { ownerOf, requireFittingPaths } from "./owner.ts";
import { gitRepoViolations, helmOpViolations, RESTRICTIONS } from "./restrictions.ts";
import { GIT_REPO_JOBS, type Job, WHOLE_BUNDLES, WHOLE_HELM_OPS } from "./sources.ts";
import type { Problem } from "./types.ts";
import { isValidSelector } from "./validation.ts";

export const COMMIT_SOURCES: Source[] = [...SOURCES, WHOLE_BUNDLES, GIT_REPO_JOBS, RESTRICTIONS];

export type Collected = {
  /** The store as the commit leaves its Clusters, ClusterGroups and GitRepos. */
  after: Store;
  /** As Fleet's controller would find them. */
  bundles: Bundle[];
  /** The live Bundles that the commit leaves as they are, and that a changed cluster gets or has. */
  bystanders: Bundle[];
  /** The IDs of the clusters whose labels, values or groups change. */
  changed: Set<string>;
  /** With `--base`: the IDs of the Bundles that are the same in both commits. */
  untouched?: Set<string>;
  /** False where only the Bundles of the checkout are known. */
  hasAllBundles: boolean;
  /** What is wrong with its GitRepos and HelmOps. */
  problems: Problem[];
  gaps: Gap[];
};

/** Reads what the commit meets. */
export async function collectForCommit(collector: Collector, commit: Commit): Promise<Collected> {
  const { store } = collector;
  const { gitRepos, helmOps, clusters, groups, base } = commit;
  const { repo, placed } = await withOwner(collector, commit);
  const workspaces = workspacesOf([...placed, ...gitRepos, ...helmOps, ...clusters, ...groups]);
  await Promise.all([
    collectTargets(collector, workspaces, base ? undefined : {}),
    ...workspaces.flatMap((namespace) => [
      collector.list(WHOLE_BUNDLES, { namespace }, base && { essential: false }),
      collectPolicies(collector, namespace),
    ]),
    ...gitRepos.map(({ metadata }) => collector.get(GIT_REPO_JOBS, metadata)),
    ...helmOps.map(({ metadata }) => collector.get(WHOLE_HELM_OPS, metadata)),
  ]);
  const hasAllBundles = workspaces.every((namespace) => store.wasListed(WHOLE_BUNDLES, namespace));
  // Without the live Bundles, every one would read as new.
  if (!base) requireRead(store, WHOLE_BUNDLES);
  const untouched = base ? putBase(store, commit) : undefined;
  const after = storeAfter(store, commit);
  if (repo) requireFittingPaths(after, placed, repo);
  const written = repo ? asJobWrites(after, placed, repo) : { bundles: placed, gaps: [] };
  const rewritten = commit.isFromJobs
    ? []
    : await rewrittenBundles(collector, after, gitRepos, written.bundles);
  const bundles = [
    ...[...written.bundles, ...rewritten].map((bundle) => asApplied(listersOf(store), bundle)),
    ...helmOps.map((helmOp) => resolvedBundleOf(store, helmOp)),
  ];
  const { changed, bystanders } = affectedBy(store, after, bundles);
  if (!base) await collectLive(collector, bundles, bystanders);
  const owner = repo && placed[0] && after.get(GIT_REPO_JOBS, { ...placed[0].metadata, name: repo });
  const problems = [
    ...[...new Set([...gitRepos, ...(owner ? [owner] : [])])].flatMap((one) => gitRepoViolations(store, one)),
    ...helmOps.flatMap((one) => helmOpViolations(store, one)),
  ];
  return {
    after,
    bundles,
    bystanders,
    changed,
    untouched,
    hasAllBundles: hasAllBundles || !base,
    problems,
    gaps: written.gaps,
  };
}

/** Finds the GitRepo whose job would write the Bundles, and puts them into its workspace. */
async function withOwner(collector: Collector, commit: Commit): Promise<{ repo?: string; placed: Bundle[] }> {
  const { bundles } = commit;
  if (commit.isFromJobs || bundles.length === 0) return { placed: bundles };
  const owner = commit.repo ? undefined : await ownerOf(collector, commit);
  const [repo, workspace] = [commit.repo ?? owner?.name, commit.workspace ?? owner?.namespace];
  if (repo) return { repo, placed: await placedByJob(collector, { ...commit, workspace }, repo) };
  const isDefault = workspace && bundles.every(({ metadata }) => metadata.namespace === DEFAULT_WORKSPACE);
  return {
    placed: bundles.map((one) =>
      isDefault ? { ...one, metadata: { ...one.metadata, namespace: workspace } } : one,
    ),
  };
}

async function collectLive(collector: Collector, bundles: Bundle[], bystanders: Bundle[]): Promise<void> {
  await Promise.all([
    ...bundles.flatMap((bundle) => [
      collectValues(collector, bundle),
      collectDependencies(collector, bundle),
    ]),
    ...bystanders.map(
      ({ metadata, spec }) => spec.valuesHash && collector.get(VALUES_SECRETS, metadata, false),
    ),
  ]);
}

/** A job deletes the Bundles of its GitRepo that it does not write. */
export function deletedBy(store: Store, incoming: Bundle[]): Bundle[] {
  const repos = incoming.flatMap(
    (bundle) => (bundle.metadata.labels?.[LABEL.repo] && WHOLE_BUNDLES.groupBy?.(bundle)) || [],
  );
  const written = new Set(incoming.map(({ metadata }) => idOf(metadata)));
  return [...new Set(repos)]
    .flatMap((repo) => store.group(WHOLE_BUNDLES, repo))
    .filter(({ metadata }) => !written.has(idOf(metadata)));
}

/** Older releases have no Policies, and a dump without either kind is taken for that of a workspace without any. */
export async function collectPolicies(collector: Collector, namespace: string): Promise<void> {
  const lists = [POLICIES, RESTRICTIONS].map(async (source: Source) => {
    if (await collector.reader.serves(source.resource)) await collector.list(source, { namespace });
  });
  await Promise.all(lists);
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
