// What each of Fleet's objects belongs to: the reverse of `select`.

import type { OwnersOf } from "#analysis/analyzer.ts";
import { idOf, type ObjectRef, parseId, refOf, SECRET } from "#kube/objects.ts";
import { LABEL } from "../api/labels.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, CLUSTER_GROUP, GIT_REPO, HELM_OP } from "../api/resources.ts";
import type { BundleGroup, FleetFacts } from "./types.ts";

export function ownersIn({ groups, clusters }: FleetFacts): OwnersOf {
  const clustersById = new Map(clusters.map((cluster) => [idOf(cluster.ref), cluster]));
  const clusterIds = new Map(
    clusters.map(({ ref, deploymentNamespace }) => [deploymentNamespace, idOf(ref)]),
  );
  const bundles = new Map(groups.map((group) => [idOf(group.ref), group]));
  const deployments = new Map(
    groups.flatMap((group) => group.deployments.map(({ ref, cluster }) => [idOf(ref), { group, cluster }])),
  );
  const ofCluster = (id: string | undefined): ObjectRef[] => {
    if (id === undefined) return [];
    const ref = refOf(CLUSTER.kind, parseId(id));
    const { labels, groups: names = [] } = clustersById.get(id) ?? {};
    const displayName = labels?.[LABEL.displayName];
    return [
      ref,
      ...(displayName ? [{ ...ref, name: displayName }] : []),
      ...names.map((name) => ({ ...ref, kind: CLUSTER_GROUP.kind, name })),
    ];
  };
  const ofDeployment = (object: ObjectRef): ObjectRef[] | undefined => {
    const { group, cluster } = deployments.get(idOf(object)) ?? {};
    const own = refOf(BUNDLE_DEPLOYMENT.kind, object);
    return (
      group && [...ofBundle(group), ...ofCluster(cluster), own, { ...own, namespace: group.ref.namespace }]
    );
  };
  const ofNamedBundle = (object: ObjectRef): ObjectRef[] | undefined => {
    const group = bundles.get(idOf(object));
    return group && ofBundle(group);
  };
  return (object: ObjectRef, isHeldUp?: boolean): ObjectRef[] => {
    switch (object.kind) {
      case CLUSTER.kind: {
        const coming = groups.filter(({ bundle }) => isHeldUp && bundle?.undeployed?.includes(idOf(object)));
        return [...ofCluster(idOf(object)), ...coming.flatMap(ofBundle)];
      }
      case BUNDLE.kind:
        return ofNamedBundle(object) ?? [object];
      case BUNDLE_DEPLOYMENT.kind:
        return ofDeployment(object) ?? [object];
      // It has the name of the deployment or the Bundle whose values it holds.
      case SECRET.kind:
        return ofDeployment(object) ?? ofNamedBundle(object) ?? ofCluster(clusterIds.get(object.namespace));
      default:
        return [object];
    }
  };
}

export function originOf({ ref, bundle, deployments }: BundleGroup): ObjectRef | undefined {
  if (bundle?.isHelmOp) return { ...ref, kind: HELM_OP.kind };
  const name = (bundle ?? deployments[0])?.labels?.[LABEL.repo];
  return name ? { ...ref, kind: GIT_REPO.kind, name } : undefined;
}

function ofBundle(group: BundleGroup): ObjectRef[] {
  const origin = originOf(group);
  return origin ? [group.ref, origin] : [group.ref];
}
