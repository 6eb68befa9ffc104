// What a GitRepo's job adds to `fleet apply`: argsAndEnvs in internal/cmd/controller/gitops/reconciler, and
// bundleFromDir in internal/bundlereader/read.go.

import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import type { Name } from "#kube/objects.ts";
import { idOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Gap } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { textOf } from "#systems/fleet/api/files.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import type { Bundle, BundleTarget, ClusterMatcher, Options } from "#systems/fleet/api/shapes.ts";
import { setIn } from "#systems/fleet/model/merge-options.ts";
import { DEFAULT_TARGETS, targetsOf } from "#systems/fleet/model/targeting.ts";
import { withoutEmpty } from "./compare.ts";
import { accountOf } from "./restrictions.ts";
import { GIT_REPO_JOBS, type Job, WHOLE_BUNDLES } from "./sources.ts";

/** Where `fleet apply` puts Bundles when it is given no namespace. */
export const DEFAULT_WORKSPACE = "fleet-local";

/**
 * Reads the GitRepo, and gives the Bundles the workspace that its job would: they say `fleet-local` whenever
 * `fleet apply` was not told another.
 */
export async function placedByJob(
  collector: Collector,
  { bundles, gitRepos, workspace: chosen }: { bundles: Bundle[]; gitRepos: Job[]; workspace?: string },
  repo: string,
): Promise<Bundle[]> {
  const workspace = gitRepos.find(({ metadata }) => metadata.name === repo)?.metadata.namespace ?? chosen;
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

/** A GitRepo alone can be planned only while it reads the same files. Returns the live one. */
export function requireSameFiles(live: Job | undefined, { metadata, spec }: Job): Job {
  const fields = ["repo", "branch", "revision", "paths", "bundles"] as const;
  const changed = fields.filter(
    (field) => !Bun.deepEquals(spec[field] || undefined, live?.spec[field] || undefined),
  );
  if (live && changed.length === 0) return live;
  const why = live ? `changes its ${changed.join(" and ")}` : "is new";
  throw new UserError(
    `GitRepo ${idOf(metadata)} ${why}, so its Bundles are not known; add the output of fleet apply -o - with -f`,
  );
}

/** A live Bundle as `fleet apply` gives it without the job's flags. What they overrode in fleet.yaml is lost. */
export function withoutJob({ metadata, spec, status }: Bundle, job: Job): Bundle {
  const { targets = [], targetRestrictions = [] } = spec;
  const isOverridden = !Bun.deepEquals(withoutEmpty(targetRestrictions), withoutEmpty(targetsOf(job)));
  const unset = Object.fromEntries(Object.keys(settingsOf(job)).map((field) => [field, undefined]));
  const own = isOverridden ? targets : targets.slice(0, -targetRestrictions.length);
  const labels = Object.entries(metadata.labels ?? {}).filter(
    ([key]) => !Object.hasOwn(job.metadata.labels ?? {}, key),
  );
  return {
    metadata: { namespace: metadata.namespace, name: metadata.name, labels: Object.fromEntries(labels) },
    status,
    spec: {
      ...spec,
      ...unset,
      targets: own.map((target) => ("namespace" in unset ? { ...target, namespace: undefined } : target)),
      targetRestrictions: isOverridden ? targetRestrictions : [],
    },
  };
}

/** Without the GitRepo, the live Bundles show what its job gave them last time. */
export function asJobWrites(
  store: Store,
  bundles: Bundle[],
  repo: string,
): { bundles: Bundle[]; gaps: Gap[] } {
  let isGuessed = false;
  const withRepoTargets = bundles.filter((bundle) => {
    const job = store.get(GIT_REPO_JOBS, { ...bundle.metadata, name: repo });
    return (
      job &&
      Bun.deepEquals(withoutEmpty(bundle.spec.targetRestrictions), withoutEmpty(targetsOf(job))) &&
      !bundle.spec.valuesHash
    );
  });
  // One Bundle alone may have an `overrideTargets` that repeats the GitRepo's, unless the job's flags labelled it.
  const hasTargetsFile =
    withRepoTargets.length > 1 || withRepoTargets.some(({ metadata }) => metadata.labels?.[LABEL.repo]);
  const isUnclear = !hasTargetsFile && bundles.some(({ spec }) => !spec.targetRestrictions?.length);
  const written = bundles.map((bundle) => {
    const { namespace } = bundle.metadata;
    const gitRepo = store.get(GIT_REPO_JOBS, { namespace, name: repo });
    const job = gitRepo ?? guessJob(bundle, liveBundlesOf(store, { namespace, name: repo }));
    const serviceAccount = gitRepo ? accountOf(store, gitRepo) : job?.spec.serviceAccount;
    isGuessed ||= job !== gitRepo;
    const labels = { ...job?.metadata.labels, [LABEL.repo]: repo, ...bundle.metadata.labels };
    return {
      ...bundle,
      metadata: { ...bundle.metadata, labels },
      spec: job
        ? specFor(bundle, { ...job, spec: { ...job.spec, serviceAccount } }, hasTargetsFile)
        : bundle.spec,
    };
  });
  const reason = `GitRepo ${repo} was not found or not read, so its targets, labels and settings are taken from the live Bundles`;
  return {
    bundles: written,
    gaps: [
      ...(isGuessed
        ? [{ what: "the GitRepo's settings", cause: "omitted" as const, reason, essential: false }]
        : []),
      ...(isUnclear ? [EMPTY_OVERRIDE] : []),
    ],
  };
}

/** A mistyped name would make every Bundle a new one, with no target. */
function liveBundlesOf(store: Store, repo: Name): Bundle[] {
  const bundles = store.group(WHOLE_BUNDLES, idOf(repo));
  if (bundles.length > 0) return bundles;
  const found = store.isAbsent(GIT_REPO_JOBS, repo) ? "does not exist" : "was not read";
  throw new UserError(
    `GitRepo ${idOf(repo)} ${found}, and no Bundle is from it; check --repo and -n, or add a new GitRepo's manifest with -f`,
  );
}

function settingsOf({ spec }: Job): Options {
  const { serviceAccount, targetNamespace: namespace, paused, keepResources, deleteNamespace } = spec;
  const correctDrift = spec.correctDrift?.enabled && setIn(spec.correctDrift);
  return setIn({ serviceAccount, namespace, paused, keepResources, deleteNamespace, correctDrift });
}

const EMPTY_OVERRIDE: Gap = {
  what: "overrideTargets: []",
  cause: "omitted",
  reason: "it would uninstall a Bundle everywhere, and only preflight DIR can see it",
  essential: false,
};

/** Fleet leaves fleet.yaml out of a Bundle, but older releases did not, and none leaves out fleet.yml. */
function hasEmptyOverride({ spec }: Bundle): boolean {
  const file = spec.resources?.find(({ name }) => name === "fleet.yaml" || name === "fleet.yml");
  const [fleetYaml] = (file && yamlProblemIn(textOf(file)).documents) ?? [];
  return isMap(fleetYaml) && Bun.deepEquals(fleetYaml.overrideTargets, []);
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

/** `overrideTargets: []` keeps the GitRepo's targets from a Bundle. It shows where the other Bundles were given them. */
function specFor(bundle: Bundle, job: Job, hasTargetsFile: boolean): Bundle["spec"] {
  const { targetNamespace: namespace, forceSyncGeneration } = job.spec;
  const isWithheld = (hasTargetsFile && !bundle.spec.targetRestrictions?.length) || hasEmptyOverride(bundle);
  const { targets = [], targetRestrictions } = isWithheld ? bundle.spec : targetsFor(bundle, targetsOf(job));
  return {
    ...bundle.spec,
    ...settingsOf(job),
    forceSyncGeneration: forceSyncGeneration || undefined,
    targets: targets.map((target) => ({ ...target, ...setIn({ namespace }) })),
    targetRestrictions,
  };
}

function targetsFor(
  { spec }: Bundle,
  ofRepo: ClusterMatcher[],
): { targets: BundleTarget[]; targetRestrictions: ClusterMatcher[] } {
  const { targets = [], targetRestrictions = [] } = spec;
  const selecting = targets.map(({ namespace, ...target }) =>
    // `--target-namespace` puts the Bundle's on every target. Any other is a customization's own.
    withoutEmpty(namespace === spec.namespace ? target : { ...target, namespace }),
  );
  // `overrideTargets` and `--targets-file` both end the targets with one for each restriction.
  if (
    targetRestrictions.length > 0 &&
    Bun.deepEquals(selecting.slice(-targetRestrictions.length), withoutEmpty(targetRestrictions))
  )
    return { targets, targetRestrictions };
  const customizations = Bun.deepEquals(selecting, DEFAULT_TARGETS) ? [] : targets;
  return { targets: [...customizations, ...ofRepo], targetRestrictions: [...targetRestrictions, ...ofRepo] };
}
