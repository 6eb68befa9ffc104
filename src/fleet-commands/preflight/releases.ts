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

/** The agent also counts an ID as applied when it has given up on it. */
export function runsLastCommit({ spec, status }: BundleDeployment): boolean {
  const isApplied = (status.appliedDeploymentID ?? spec.deploymentID) === spec.deploymentID;
  return isApplied && !agentErrorOf(status.conditions, true, () => undefined);
}

export function releaseIn(deployment: BundleDeployment): Release {
  const { metadata, spec } = deployment;
  return {
    cluster: clusterOf(deployment),
    release: releaseIdOf(metadata.name, spec.options),
    // The agent takes the option from the release, which has it only once it has been installed.
    keepsResources: spec.options.keepResources === true && runsLastCommit(deployment),
  };
}
