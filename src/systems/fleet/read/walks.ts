// Follows what is not ready on the cluster at hand: Git jobs, Fleet's controllers, and the Cluster `local`.

import type { Settings } from "#analysis/analyzer.ts";
import { NetworkError } from "#kube/errors.ts";
import { DEPLOYMENT, idOf, LEASE, type Name, refOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import { keepWalks } from "#workloads/stored.ts";
import { type WalkOptions, walk } from "#workloads/walk.ts";
import { LABEL } from "../api/labels.ts";
import { clusterNameOf, controllerNameOf, jobNameOf, LOCAL_CLUSTER } from "../api/names.ts";
import { GIT_REPO } from "../api/resources.ts";
import type { BundleDeployment, GitRepo } from "../api/shapes.ts";
import { contextOfOrigin } from "../facts/mask-context.ts";
import { isLeaseExpired } from "../facts/state.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES, CLUSTERS, GIT_REPOS, LEASES } from "../sources/management.ts";
import { LIVE_OBJECTS } from "../sources/workloads.ts";
import { downstreamClusterOf } from "./downstream/collect.ts";
import { needsLook, readLiveObjects } from "./downstream/live-objects.ts";

export async function collectWalks(collector: Collector, { showsMessages }: Settings): Promise<void> {
  const { store, reader } = collector;
  const options: WalkOptions = { isDump: store.origin === "dump", showsMessages };
  const machinery = { ...options, isMachinery: true };
  const ofJobs = store
    .list(GIT_REPOS)
    .filter((repo) => mayHaveJob(collector, repo))
    .map((repo) => {
      const job = refOf("Job", { namespace: repo.metadata.namespace, name: jobNameOf(repo) });
      const maskContext = () => contextOfOrigin(store, repo);
      return keepWalks(
        store,
        refOf(GIT_REPO.kind, repo.metadata),
        walk(reader, job, { ...machinery, maskContext }),
      );
    });
  const ofControllers = store.list(LEASES).flatMap(({ metadata, spec }) => {
    const name = controllerNameOf(metadata.name);
    if (
      !name ||
      !isLeaseExpired({ renewedAt: spec.renewTime, durationSeconds: spec.leaseDurationSeconds }, reader.now())
    )
      return [];
    const controller = refOf(DEPLOYMENT.kind, { namespace: metadata.namespace, name });
    return keepWalks(store, refOf(LEASE.kind, metadata), walk(reader, controller, machinery));
  });
  const lookAt = (names: Name[]): Promise<void> =>
    lookAtLocal(
      collector,
      names.flatMap((name) => store.get(BUNDLE_DEPLOYMENTS, name) ?? []),
      options,
    );
  collector.delegate(LIVE_OBJECTS, lookAt);
  await Promise.all([
    ...ofJobs,
    ...ofControllers,
    lookAtLocal(collector, store.list(BUNDLE_DEPLOYMENTS), options),
  ]);
}

/** Fleet deletes a job once it has succeeded, and its status does not tell that from one that hangs. */
function mayHaveJob({ store }: Collector, { metadata, spec, status }: GitRepo): boolean {
  if (!status.commit || spec.paused) return false;
  const bundles = store.group(BUNDLES, idOf(metadata));
  const hasNone = bundles.length === 0 && !status.summary?.desiredReady;
  const isBehind = bundles.some(
    (bundle) => (bundle.metadata.labels?.[LABEL.commit] ?? status.commit) !== status.commit,
  );
  return hasNone || isBehind || status.gitJobStatus === "Failed" || status.gitJobStatus === "InProgress";
}

/** Only what Fleet reports as not ready is followed, so that a healthy estate costs no request. */
async function lookAtLocal(
  { store, reader, downstream }: Collector,
  deployments: BundleDeployment[],
  options: WalkOptions,
): Promise<void> {
  const looks = deployments
    .filter((one) => {
      const cluster = (one.status.troubled ?? one.status.conditions) && clusterNameOf(one);
      if (!cluster || cluster.name !== LOCAL_CLUSTER || !needsLook(one, options)) return false;
      return !downstream?.includes(downstreamClusterOf(cluster, store.get(CLUSTERS, cluster)));
    })
    .map(async (deployment) => {
      try {
        store.put(LIVE_OBJECTS, await readLiveObjects(reader, deployment, options));
      } catch (error) {
        if (!(error instanceof NetworkError)) throw error;
        store.noteRead(
          LIVE_OBJECTS,
          {},
          { what: LIVE_OBJECTS.what, cause: "failed", reason: error.message, essential: false },
        );
      }
    });
  await Promise.all(looks);
}
