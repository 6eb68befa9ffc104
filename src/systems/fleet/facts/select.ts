// Which objects a scope means.

import type { Scope, Target, TargetType } from "#analysis/analyzer.ts";
import { describeRef, idOf, type ObjectRef, refOf, SECRET } from "#kube/objects.ts";
import { matchesSelector } from "#kube/selector.ts";
import { LABEL } from "../api/labels.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, CLUSTER_GROUP, GIT_REPO, HELM_OP } from "../api/resources.ts";
import type {
  BundleFacts,
  BundleGroup,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
  ObjectFacts,
} from "./types.ts";

export const TARGETS = {
  gitRepo: { name: "gitrepo", resource: GIT_REPO },
  helmOp: { name: "helmop", resource: HELM_OP },
  bundle: { name: "bundle", resource: BUNDLE },
  deployment: { name: "bundledeployment", aliases: ["bd", "bds"], resource: BUNDLE_DEPLOYMENT },
  cluster: { name: "cluster", resource: CLUSTER, takesDisplayName: true },
  clusterGroup: { name: "clustergroup", resource: CLUSTER_GROUP },
} satisfies Record<string, TargetType>;

type Selected = ObjectFacts | BundleFacts | DeploymentFacts;

export function select(
  facts: FleetFacts,
  { namespace, selector, clusterSelector, targets }: Scope,
): ObjectRef[] {
  const chosen =
    targets.length > 0
      ? new Set(targets.flatMap((target) => chainOf(facts, target, namespace)))
      : everything(facts, namespace);
  const unmatched = facts.clusters.filter(
    ({ labels }) => clusterSelector && !matchesSelector(clusterSelector, labels),
  );
  const excluded = new Set(
    unmatched.flatMap(({ ref, deploymentNamespace }) => [describeRef(ref), deploymentNamespace]),
  );
  const known = new Set(facts.clusters.map(({ ref }) => idOf(ref)));
  const isOnMatchingCluster = (object: Selected): boolean =>
    !excluded.has(describeRef(object.ref)) &&
    !excluded.has(object.ref.namespace) &&
    (!("cluster" in object) || known.has(object.cluster ?? ""));
  return [...chosen]
    .filter((object) => !clusterSelector || isOnMatchingCluster(object))
    .filter(({ labels }) => !selector || matchesSelector(selector, labels))
    .flatMap((object) =>
      hasNotableSecret(object) ? [object.ref, refOf(SECRET.kind, object.ref)] : object.ref,
    );
}

/** A Secret is in scope when its owner is. It is listed only where it can have a finding of its own. */
export function hasNotableSecret(object: Selected): boolean {
  return "values" in object && Boolean(object.values.secret.hasStaleOwner || object.values.secret.trace);
}

function everything(facts: FleetFacts, namespace: string | undefined): Selected[] {
  const isInside = ({ ref }: ObjectFacts | BundleGroup): boolean => !namespace || ref.namespace === namespace;
  const clusters = facts.clusters.filter((one) => isInside(one) || one.deploymentNamespace === namespace);
  const clusterNamespaces = new Set(clusters.map(({ deploymentNamespace }) => deploymentNamespace));
  return [
    ...facts.gitRepos.filter(isInside),
    ...facts.helmOps.filter(isInside),
    ...facts.groups.flatMap((group) => (group.bundle && isInside(group) ? group.bundle : [])),
    ...facts.groups.flatMap((group) =>
      isInside(group) ? group.deployments : group.deployments.filter(isInside),
    ),
    ...clusters,
    ...facts.straySecrets.filter((secret) => isInside(secret) || clusterNamespaces.has(secret.ref.namespace)),
  ];
}

/** The target, and everything that Fleet makes from it. */
function chainOf(facts: FleetFacts, { type, name }: Target, namespace: string | undefined): Selected[] {
  const isInside = ({ ref }: ObjectFacts | BundleGroup): boolean => !namespace || ref.namespace === namespace;
  const isNamed = (object: ObjectFacts | BundleGroup): boolean =>
    object.ref.name === name && isInside(object);
  const members = (test: (group: BundleGroup) => boolean | undefined): Selected[] =>
    facts.groups.filter(test).flatMap(({ bundle, deployments }) => (bundle ? [bundle, ...deployments] : []));
  switch (type) {
    case TARGETS.gitRepo:
      // Its Bundles name it, so it can be a target even where GitRepos were not read.
      return [
        ...facts.gitRepos.filter(isNamed),
        ...members((group) => isInside(group) && group.bundle?.labels?.[LABEL.repo] === name),
      ];
    case TARGETS.helmOp:
      return [
        ...facts.helmOps.filter(isNamed),
        ...members((group) => isNamed(group) && group.bundle?.isHelmOp),
      ];
    case TARGETS.bundle:
      return members(isNamed);
    case TARGETS.deployment:
      return facts.groups.flatMap((group) =>
        group.deployments.filter(
          (deployment) => deployment.ref.name === name && (isInside(group) || isInside(deployment)),
        ),
      );
    default: {
      const groups = type === TARGETS.clusterGroup ? (facts.clusterGroups ?? []).filter(isNamed) : undefined;
      const isMeant = (cluster: ClusterFacts): boolean =>
        groups
          ? Boolean(cluster.groups?.includes(name ?? ""))
          : !name || cluster.ref.name === name || cluster.labels?.[LABEL.displayName] === name;
      const clusters = facts.clusters.filter((cluster) => isInside(cluster) && isMeant(cluster));
      const ids = new Set(clusters.map(({ ref }) => idOf(ref)));
      const namespaces = new Set(clusters.map(({ deploymentNamespace }) => deploymentNamespace));
      const deployments = facts.groups.flatMap((group) =>
        group.deployments.filter(({ cluster = "" }) => ids.has(cluster)),
      );
      return [
        ...(groups ?? []),
        ...clusters,
        ...deployments,
        ...facts.straySecrets.filter(({ ref }) => namespaces.has(ref.namespace)),
      ];
    }
  }
}
