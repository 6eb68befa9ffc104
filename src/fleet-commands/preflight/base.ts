// For `--base`: puts into the store what Fleet would have made of that commit, in the place of what it has.

import { idOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import type { Bundle, BundleDeployment } from "#systems/fleet/api/shapes.ts";
import { listersOf, membersOf } from "#systems/fleet/facts/listers.ts";
import { deploymentLabels } from "#systems/fleet/model/dependencies.ts";
import { asApplied, secretDataOf } from "#systems/fleet/model/stored-values.ts";
import { BUNDLE_DEPLOYMENTS, CLUSTERS, VALUES_SECRETS } from "#systems/fleet/sources/management.ts";
import type { Commit } from "./commit.ts";
import { contentOf, withoutValues } from "./compare.ts";
import { WHOLE_BUNDLES } from "./sources.ts";
import { rolloutOf, type Step } from "./steps.ts";

/** Gives the IDs of the Bundles that the change leaves alone. To save time, those get no deployments. */
export function putBase(store: Store, commit: Commit): Set<string> {
  const { gitRepos = [], bundles = [] } = commit.base ?? {};
  const changesClusters = commit.clusters.length + commit.groups.length > 0;
  const incoming = new Map(commit.bundles.map((one) => [idOf(one.metadata), one]));
  const untouched = new Set(
    bundles.flatMap((one) =>
      !changesClusters && Bun.deepEquals(one, incoming.get(idOf(one.metadata))) ? idOf(one.metadata) : [],
    ),
  );
  // A file of manifests has no status, and so would make every cluster one that has not registered.
  for (const cluster of store.list(CLUSTERS).filter(({ status }) => !status.namespace))
    store.put(CLUSTERS, {
      ...cluster,
      status: { ...cluster.status, namespace: idOf(cluster.metadata) },
    } as typeof cluster);
  for (const { metadata } of gitRepos.flatMap((one) => store.group(WHOLE_BUNDLES, idOf(one.metadata))))
    store.remove(WHOLE_BUNDLES, metadata);
  const members = membersOf(store);
  for (const bundle of bundles.map((one) => asApplied(listersOf(store), one))) {
    store.put(WHOLE_BUNDLES, bundle);
    store.put(VALUES_SECRETS, { metadata: bundle.metadata, data: secretDataOf(bundle) } as Bundle & {
      data: object;
    });
    if (untouched.has(idOf(bundle.metadata))) continue;
    for (const step of rolloutOf(store, bundle, undefined, members).steps)
      if (step.action === "create") store.put(BUNDLE_DEPLOYMENTS, deploymentOf(bundle, step));
  }
  return untouched;
}

function deploymentOf(bundle: Bundle, { member: { cluster }, after }: Step): BundleDeployment {
  const id = `${contentOf(bundle)}:${after?.state === "rendered" ? after.hashes[0] : "unknown"}`;
  const options = withoutValues(after?.variant.options ?? {});
  const labels = deploymentLabels(bundle.metadata, cluster.metadata);
  return {
    metadata: { namespace: cluster.status.namespace, name: bundle.metadata.name, labels },
    spec: { deploymentID: id, stagedDeploymentID: id, options, stagedOptions: options },
    status: { appliedDeploymentID: id },
  };
}
