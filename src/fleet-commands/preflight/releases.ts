// The Helm release that a deployment installs.

import { idOf } from "#kube/objects.ts";
import { agentErrorOf } from "#systems/fleet/api/conditions.ts";
import { clusterNameOf } from "#systems/fleet/api/names.ts";
import type { BundleDeployment, Options } from "#systems/fleet/api/shapes.ts";
import { releaseNamespaceOf } from "./overlaps.ts";
import type { Release } from "./types.ts";

export function clusterOf(deployment: BundleDeployment): string {
  return idOf(clusterNameOf(deployment) ?? { name: deployment.metadata.namespace ?? "" });
}

/** As `namespace/name`. */
export function releaseIdOf(bundleName: string, options: Options): string {
  return `${releaseNamespaceOf(options)}/${options.helm?.releaseName || bundleName}`;
}

export function releaseIn(deployment: BundleDeployment): Release {
  const { metadata, spec, status } = deployment;
  // The agent takes the option from the release, which has it only once it has been installed.
  const isInstalled =
    (status.appliedDeploymentID ?? spec.deploymentID) === spec.deploymentID &&
    !agentErrorOf(status.conditions, true, () => undefined);
  return {
    cluster: clusterOf(deployment),
    release: releaseIdOf(metadata.name, spec.options),
    keepsResources: spec.options.keepResources === true && isInstalled,
  };
}
