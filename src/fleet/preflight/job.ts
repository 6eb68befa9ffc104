// What a GitRepo's job adds to `fleet apply`: argsAndEnvs in internal/cmd/controller/gitops/reconciler, and
// bundleFromDir in internal/bundlereader/read.go.

import type { Collector } from "#store/collector.ts";
import type { ObjectOf } from "#store/shape.ts";
import { type Gap, keeping, type Source, sourceOf } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { GIT_REPO } from "#systems/fleet/api/resources.ts";
import { type Bundle, type BundleTarget, type ClusterMatcher, MATCHER } from "#systems/fleet/api/shapes.ts";
import { setIn } from "#systems/fleet/model/merge-options.ts";
import { withoutEmpty } from "./compare.ts";

/** Where `fleet apply` puts Bundles when it is given no namespace. */
export const DEFAULT_WORKSPACE = "fleet-local";
/** Of a GitRepo that has none, and of a Bundle that is given none. */
const DEFAULT_TARGETS: ClusterMatcher[] = [{ name: "default", clusterGroup: "default" }];

const JOB_SETTINGS = {
  spec: {
    targets: [MATCHER],
    targetNamespace: "",
    serviceAccount: "",
    forceSyncGeneration: 0,
    paused: false,
    keepResources: false,
    deleteNamespace: false,
    correctDrift: { enabled: false },
  },
};
type Job = ObjectOf<typeof JOB_SETTINGS>;

export const GIT_REPO_JOBS: Source<Job> = sourceOf(GIT_REPO, keeping(JOB_SETTINGS));

/**
 * Reads the GitRepo, and gives the Bundles the workspace that its job would: they say `fleet-local` whenever
 * `fleet apply` was not told another.
 */
export async function placedByJob(
  collector: Collector,
  bundles: Bundle[],
  repo: string,
  workspace?: string,
): Promise<Bundle[]> {
  const own = bundles[0]?.metadata.namespace;
  const isDefault = bundles.every(({ metadata }) => metadata.namespace === DEFAULT_WORKSPACE);
  let namespace = isDefault ? (workspace ?? own) : own;
  const found = await collector.get(GIT_REPO_JOBS, { namespace, name: repo });
  if (!isDefault) return bundles;
  if (!found && !workspace) {
    const query = { fieldSelector: `metadata.name=${repo}` };
    const [only, ...others] = await collector.list(GIT_REPO_JOBS, query, { ifForbidden: async () => [] });
    if (only && others.length === 0) namespace = only.metadata.namespace;
  }
  return bundles.map((bundle) => ({ ...bundle, metadata: { ...bundle.metadata, namespace } }));
}

/** `live` are the Bundles in the cluster. Without the GitRepo, they show what its job gave them last time. */
export function asJobWrites(
  store: Store,
  bundles: Bundle[],
  repo: string,
  live: Bundle[],
): { bundles: Bundle[]; gaps: Gap[] } {
  let isGuessed = false;
  const written = bundles.map((bundle) => {
    const { namespace } = bundle.metadata;
    const gitRepo = store.get(GIT_REPO_JOBS, { namespace, name: repo });
    const ofRepo = live.filter(
      ({ metadata }) => metadata.namespace === namespace && metadata.labels?.[LABEL.repo] === repo,
    );
    const job = gitRepo ?? guessJob(bundle, ofRepo);
    isGuessed ||= job !== gitRepo;
    const labels = { ...job?.metadata.labels, [LABEL.repo]: repo, ...bundle.metadata.labels };
    return {
      ...bundle,
      metadata: { ...bundle.metadata, labels },
      spec: job ? specFor(bundle, job) : bundle.spec,
    };
  });
  const reason = `GitRepo ${repo} was not found or not read, so its targets, labels and settings are taken from the live Bundles`;
  return {
    bundles: written,
    gaps: isGuessed ? [{ what: "the GitRepo's settings", cause: "omitted", reason, essential: false }] : [],
  };
}

function guessJob(bundle: Bundle, ofRepo: Bundle[]): Job | undefined {
  const { metadata, spec } =
    ofRepo.find((one) => one.metadata.name === bundle.metadata.name) ?? ofRepo[0] ?? {};
  if (bundle.spec.targetRestrictions?.length || !metadata || !spec?.targetRestrictions?.length)
    return undefined;
  // Only the job's flag sets a namespace on the GitRepo's own targets.
  const targetNamespace = spec.targets?.at(-1)?.namespace;
  const { serviceAccount, forceSyncGeneration } = spec;
  return {
    metadata,
    spec: { targets: spec.targetRestrictions, targetNamespace, serviceAccount, forceSyncGeneration },
  };
}

function specFor(bundle: Bundle, { spec: job }: Job): Bundle["spec"] {
  const { serviceAccount, targetNamespace: namespace, paused, keepResources, deleteNamespace } = job;
  const correctDrift = job.correctDrift?.enabled && setIn(job.correctDrift);
  const { targets, targetRestrictions } = targetsFor(
    bundle,
    job.targets?.length ? job.targets : DEFAULT_TARGETS,
  );
  return {
    ...bundle.spec,
    ...setIn({ serviceAccount, namespace, paused, keepResources, deleteNamespace, correctDrift }),
    forceSyncGeneration: job.forceSyncGeneration || undefined,
    targets: targets.map((target) => ({ ...target, ...setIn({ namespace }) })),
    targetRestrictions,
  };
}

function targetsFor(
  { spec }: Bundle,
  ofRepo: ClusterMatcher[],
): { targets: BundleTarget[]; targetRestrictions: ClusterMatcher[] } {
  const { targets = [], targetRestrictions = [] } = spec;
  const selecting = targets.map(({ namespace: _, ...target }) => withoutEmpty(target));
  // `overrideTargets` and `--targets-file` both end the targets with one for each restriction.
  if (
    targetRestrictions.length > 0 &&
    Bun.deepEquals(selecting.slice(-targetRestrictions.length), withoutEmpty(targetRestrictions))
  )
    return { targets, targetRestrictions };
  const customizations = Bun.deepEquals(selecting, DEFAULT_TARGETS) ? [] : targets;
  return { targets: [...customizations, ...ofRepo], targetRestrictions: [...targetRestrictions, ...ofRepo] };
}
