import type { Name } from "#kube/objects.ts";
import { parseId } from "#kube/objects.ts";
import type { Address } from "#store/source.ts";
import { addressOf } from "#store/source.ts";
import { LABEL } from "../api/labels.ts";
import { RELEASES } from "../sources/downstream.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  CLUSTERS,
  GIT_REPOS,
  LEASES,
  NAMESPACES,
  OPTIONS_SECRETS,
  REPO_BUNDLES,
  VALUES_SECRETS,
} from "../sources/management.ts";
import { untargetedDeployments } from "./consent.ts";
import { groupsOfRepo } from "./state.ts";
import type { BundleFacts, BundleGroup, DeploymentFacts, FleetFacts, OriginFacts } from "./types.ts";

// The objects that a finding rests on, and that are read again to confirm it.

export function deploymentInputs({ ref, running }: DeploymentFacts): Address[] {
  const release = running ? [addressOf(RELEASES, ref)] : [];
  return [addressOf(BUNDLE_DEPLOYMENTS, ref), addressOf(OPTIONS_SECRETS, ref), ...release];
}

export function clusterInputs({ cluster, labels }: DeploymentFacts): Address[] {
  if (!cluster) return [];
  const { namespace = "", name } = parseId(cluster);
  const mapped = namespace === labels?.[LABEL.workspace] ? [] : [addressOf(NAMESPACES, { name: namespace })];
  return [{ ...addressOf(CLUSTERS, { namespace, name }), essential: false }, ...mapped];
}

export function bundleInputs({ ref, bundle }: BundleGroup): Address[] {
  if (!ref.namespace) return [];
  const secret = bundle?.values.recordedHash ? [addressOf(VALUES_SECRETS, ref)] : [];
  return [addressOf(BUNDLES, ref), ...secret, ...(bundle ? leaseInputs(bundle) : [])];
}

export function leaseInputs({ lease }: BundleFacts | OriginFacts): Address[] {
  return lease?.name ? [addressOf(LEASES, lease.name)] : [];
}

/** The GitRepo, its Bundles, and those of their deployments that stand in the way of a sync. */
export function syncInputs(facts: FleetFacts, repo: Name): Address[] {
  const groups = groupsOfRepo(facts, repo);
  const obstacles = groups.flatMap((group) => [
    ...untargetedDeployments(group),
    ...group.deployments.filter(({ isModified }) => isModified),
  ]);
  return [
    addressOf(GIT_REPOS, repo),
    ...(facts.isDump ? [] : [addressOf(REPO_BUNDLES, repo)]),
    ...groups.map(({ ref }) => addressOf(BUNDLES, ref)),
    ...obstacles.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref)),
  ];
}
