// The objects of `preflight -f`, by what they are.

import type { Input } from "#input/input.ts";
import type { KubeObject, Resource } from "#kube/objects.ts";
import { idOf, typeOf } from "#kube/objects.ts";
import type { Source } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { isExported, LABEL } from "#systems/fleet/api/labels.ts";
import { BUNDLE, CLUSTER, CLUSTER_GROUP, GIT_REPO, HELM_OP } from "#systems/fleet/api/resources.ts";
import type { Bundle, Cluster, ClusterGroup, HelmOp } from "#systems/fleet/api/shapes.ts";
import { CLUSTER_GROUPS, CLUSTERS } from "#systems/fleet/sources/management.ts";
import { DEFAULT_WORKSPACE } from "./job.ts";
import { GIT_REPO_JOBS, type Job, WHOLE_BUNDLES, WHOLE_HELM_OPS } from "./sources.ts";

/** `repo` names the GitRepo whose job would write the Bundles. */
export type Commit = {
  bundles: Bundle[];
  gitRepos: Job[];
  helmOps: HelmOp[];
  clusters: Cluster[];
  groups: ClusterGroup[];
  repo?: string;
  workspace?: string;
  /** The Bundles are as their GitRepos' jobs would write them. */
  isFromJobs?: boolean;
  /** The Bundles of `--base`, which stand in for the live ones of these GitRepos. */
  base?: { gitRepos: Job[]; bundles: Bundle[] };
};

const PLANNED: Resource[] = [BUNDLE, GIT_REPO, HELM_OP, CLUSTER, CLUSTER_GROUP];
/** `fleet apply` writes these beside the Bundles. They change Git, and no cluster. */
const IMAGE_SCAN = "fleet.cattle.io/ImageScan";

export const NO_OBJECTS: Commit = { bundles: [], gitRepos: [], helmOps: [], clusters: [], groups: [] };

export function commitIn(
  { objects, snapshots }: Input,
  { repo, workspace }: Pick<Commit, "repo" | "workspace">,
): Commit {
  const kinds = PLANNED.map(({ kind }) => kind).join(", ");
  const other = objects.find((object) => ![...PLANNED.map(typeOf), IMAGE_SCAN].includes(typeOf(object)));
  if (other)
    throw new UserError(
      `cannot plan ${other.kind} ${other.metadata.name}: -f takes Fleet's ${kinds}, and --against a dump`,
    );
  if (snapshots.length > 0 || objects.every((object) => typeOf(object) === IMAGE_SCAN))
    throw new UserError(
      `the input holds no Bundle; give it the output of fleet apply -o -, or any of ${kinds}`,
    );
  const read = <T extends KubeObject>(source: Source<T>, namespace: string | undefined = workspace): T[] =>
    objects
      .filter((object) => typeOf(object) === typeOf(source.resource))
      .map((object) => source.slim({ ...object, metadata: { namespace, ...object.metadata } }))
      .map(requireWorkspace(source.resource));
  const [bundles, gitRepos] = [read(WHOLE_BUNDLES, workspace ?? DEFAULT_WORKSPACE), read(GIT_REPO_JOBS)];
  const isUnowned = bundles.some(({ metadata }) => !metadata.labels?.[LABEL.repo]);
  if (isUnowned && !repo && gitRepos.length > 1)
    throw new UserError("the input has several GitRepos; name the Bundles' with --repo");
  const owner = repo ?? (isUnowned ? gitRepos[0]?.metadata.name : undefined);
  const [helmOps, clusters, groups] = [read(WHOLE_HELM_OPS), read(CLUSTERS), read(CLUSTER_GROUPS)];
  return { bundles, gitRepos, helmOps, clusters, groups, repo: owner, workspace };
}

function requireWorkspace({ kind }: Resource): <T extends KubeObject>(object: T) => T {
  return (object) => {
    if (!object.metadata.namespace)
      throw new UserError(`${kind} ${object.metadata.name} has no namespace; name its workspace with -n`);
    return object;
  };
}

/** What `kubectl apply` makes of a Cluster. Labels that the file lacks go, except for Fleet's and Rancher's own. */
export function appliedCluster(live: Cluster | undefined, { metadata, spec }: Cluster): Cluster {
  const merged = (field: "labels" | "annotations"): Record<string, string> | undefined => {
    const kept = Object.entries(live?.metadata[field] ?? {}).filter(
      ([key]) => !metadata[field] || !isExported(key),
    );
    return { ...Object.fromEntries(kept), ...metadata[field] };
  };
  const given = Object.entries(spec).filter(([, value]) => value !== undefined);
  return {
    metadata: { ...metadata, labels: merged("labels"), annotations: merged("annotations") },
    spec: { ...live?.spec, ...Object.fromEntries(given) },
    // Fleet gives a new cluster a namespace of its own, and then its deployments.
    status: live?.status ?? { namespace: `(new) ${idOf(metadata)}` },
  };
}
