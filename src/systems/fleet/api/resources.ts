import type { Resource } from "#kube/objects.ts";
import { resourceOf } from "#kube/objects.ts";

const fleetResource = (kind: string): Resource => resourceOf("fleet.cattle.io/v1alpha1", kind);

export const BUNDLE: Resource = fleetResource("Bundle");

export const BUNDLE_DEPLOYMENT: Resource = fleetResource("BundleDeployment");

export const CLUSTER: Resource = fleetResource("Cluster");

export const CLUSTER_GROUP: Resource = fleetResource("ClusterGroup");

export const CONTENT: Resource = fleetResource("Content");

export const GIT_REPO: Resource = fleetResource("GitRepo");

export const GIT_REPO_RESTRICTION: Resource = fleetResource("GitRepoRestriction");

export const HELM_OP: Resource = fleetResource("HelmOp");

/** Rancher's own, which makes a Bundle. */
export const MANAGED_CHART: Resource = resourceOf("management.cattle.io/v3", "ManagedChart");

export const NAMESPACE_MAPPING: Resource = fleetResource("BundleNamespaceMapping");

export const POLICY: Resource = { ...fleetResource("Policy"), plural: "policies" };
