import { parseId } from "#kube/objects.ts";
import type { Address } from "#store/source.ts";
import { addressOf } from "#store/source.ts";
import { LABEL } from "../api/labels.ts";
import { RELEASES } from "../sources/downstream.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  CLUSTERS,
  LEASES,
  NAMESPACES,
  OPTIONS_SECRETS,
  VALUES_SECRETS,
} from "../sources/management.ts";
import type { BundleFacts, BundleGroup, DeploymentFacts, OriginFacts } from "./types.ts";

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
