import { idOf, type KubeObject } from "#kube/objects.ts";
import { formatSelector } from "#kube/selector.ts";
import type { Collector } from "#store/collector.ts";
import type { Gap, Source } from "#store/source.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { listersOf } from "#systems/fleet/facts/listers.ts";
import { asApplied } from "#systems/fleet/model/stored-values.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  OPTIONS_SECRETS,
  SOURCES,
  VALUES_SECRETS,
} from "#systems/fleet/sources/management.ts";
import { collectTargets, workspacesOf } from "../collect-targets.ts";
import { isReconciled } from "../live-bundle.ts";
import { isUnchanged } from "./compare.ts";
import { asJobWrites, GIT_REPO_JOBS, placedByJob } from "./job.ts";
import { isValidSelector } from "./validation.ts";

/** Bundles with their files, which nothing but preflight needs. */
export const WHOLE_BUNDLES: Source<Bundle> = {
  ...BUNDLES,
  slim: (object: KubeObject): Bundle => ({
    ...BUNDLES.slim(object),
    spec: (object as Partial<Bundle>).spec ?? {},
  }),
};

export const COMMIT_SOURCES: Source[] = [...SOURCES, WHOLE_BUNDLES, GIT_REPO_JOBS];

/** The output of `fleet apply -o`, and the GitRepo whose job would write it, if that was named. */
export type Commit = { bundles: Bundle[]; repo?: string; workspace?: string };

/** Reads what the commit meets. Returns its Bundles as Fleet's controller would find them. */
export async function collectForCommit(
  collector: Collector,
  commit: Commit,
): Promise<{ bundles: Bundle[]; gaps: Gap[] }> {
  const { store } = collector;
  const { repo, workspace } = commit;
  const placed = repo ? await placedByJob(collector, commit.bundles, repo, workspace) : commit.bundles;
  const workspaces = workspacesOf(placed);
  await Promise.all([
    collectTargets(collector, workspaces),
    ...workspaces.map((namespace) => collector.list(WHOLE_BUNDLES, { namespace })),
  ]);
  const written = repo
    ? asJobWrites(store, placed, repo, store.list(WHOLE_BUNDLES))
    : { bundles: placed, gaps: [] };
  const bundles = written.bundles.map((bundle) => asApplied(listersOf(store), bundle));
  await Promise.all(
    bundles.flatMap((bundle) => [collectValues(collector, bundle), collectDependencies(collector, bundle)]),
  );
  return { bundles, gaps: written.gaps };
}

/** The values that run now only add detail to a plan, so a pipeline need not have the right to read Secrets. */
async function collectValues(collector: Collector, incoming: Bundle): Promise<void> {
  const { store } = collector;
  const { metadata, spec } = incoming;
  const live = store.get(WHOLE_BUNDLES, metadata);
  if (!live || isUnchanged(incoming, live)) return;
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
