// What a deployment's annotations say about its redeploys. They are in the cluster, so any later heal can go on.

import { sha256 } from "#encoding/digest.ts";
import type { KubeObject } from "#kube/objects.ts";
import { NUDGE_ANNOTATION } from "#repair/write.ts";
import { REDEPLOYED_ANNOTATION, UNVERIFIED_ANNOTATION } from "../api/labels.ts";
import { REGENERATE_MARKER } from "../api/names.ts";
import type { BundleDeployment } from "../api/shapes.ts";

/** It includes the object's resourceVersion, so that a second loss of the values gets a different note. */
export function unverifiedNote(deployment: BundleDeployment, on: KubeObject): Record<string, string> {
  return { [UNVERIFIED_ANNOTATION]: `${deployment.spec.deploymentID} ${on.metadata.resourceVersion}` };
}

/** A digest of the notes that still hold. A new deploymentID is installed anyway, and so ends them. */
export function unverifiedDigest(
  deployment: BundleDeployment,
  secret: KubeObject | undefined,
): string | undefined {
  if (!deployment.metadata.annotations && !secret?.metadata.annotations) return undefined;
  const { deploymentID = "" } = deployment.spec;
  const notes = [deployment, secret]
    .flatMap((object) => object?.metadata.annotations?.[UNVERIFIED_ANNOTATION] ?? [])
    .filter(
      (note) => note.startsWith(`${deploymentID} `) || deploymentID.startsWith(`${REGENERATE_MARKER}:`),
    );
  return notes.length > 0 ? sha256(notes.join()).slice(0, 12) : undefined;
}

export function isRedeployOwed(deployment: BundleDeployment, secret: KubeObject | undefined): boolean {
  const digest = unverifiedDigest(deployment, secret);
  return digest !== undefined && digest !== deployment.metadata.annotations?.[REDEPLOYED_ANNOTATION];
}

/** It names the revision, so that a nudge which the agent has answered is not taken for an open one. */
export function redeployNudge({ status }: BundleDeployment): string {
  return ["redeploy", status.release].filter(Boolean).join("/");
}

export function isRedeployUnanswered(deployment: BundleDeployment): boolean {
  const nudge = deployment.metadata.annotations?.[NUDGE_ANNOTATION] ?? "";
  return !deployment.status.appliedDeploymentID && nudge.startsWith(`${redeployNudge(deployment)} `);
}
