// The Helm release that a deployment installs.
import { idOf } from "#kube/objects.ts";
import { type BundleDeployment, clusterNameOf, type Options } from "../objects.ts";
import { releaseNamespaceOf } from "./overlaps.ts";
import type { Release } from "./types.ts";

export function clusterOf(deployment: BundleDeployment): string {
  return idOf(clusterNameOf(deployment) ?? { name: deployment.metadata.namespace ?? "" });
}

/** As `namespace/name`. */
export function releaseOf(bundleName: string, options: Options): string {
  return `${releaseNamespaceOf(options)}/${options.helm?.releaseName || bundleName}`;
}

export function releaseIn(deployment: BundleDeployment): Release {
  const { metadata, spec } = deployment;
  return {
    cluster: clusterOf(deployment),
    release: releaseOf(metadata.name, spec.options),
    keepsResources: spec.options.keepResources === true,
  };
}
