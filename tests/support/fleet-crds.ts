import type { ControlPlane } from "./control-plane.ts";
import { installCrds } from "./objects.ts";

const API = "fleet.cattle.io/v1alpha1";

export async function installFleetCrds(cluster: ControlPlane, moreKinds: string[] = []) {
  const kinds = [
    "Bundle",
    "BundleDeployment",
    "Cluster",
    "ClusterGroup",
    "BundleNamespaceMapping",
    "GitRepo",
    "HelmOp",
  ];
  await installCrds(cluster, API, [...kinds, ...moreKinds]);
  await installCrds(cluster, API, ["Content"], "Cluster");
}
