import { reveal } from "#analysis/sensitive.ts";
import type { JsonMap } from "#encoding/json.ts";
import type { KubeObject, Metadata, Resource } from "#kube/objects.ts";
import type { Patch, Precondition } from "#repair/write.ts";
import { REDEPLOYED_ANNOTATION } from "../api/labels.ts";
import { BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import { unverifiedDigest, unverifiedNote } from "../facts/redeploy-state.ts";
import { leavesUnverified } from "../facts/state.ts";
import type { DeploymentFacts, ValuesFacts } from "../facts/types.ts";

/** Where wrong values may have been installed, the repair's first write says so. A later heal then knows. */
export function withNote(deployment: DeploymentFacts, write: Patch): Patch {
  if (!leavesUnverified(deployment)) return write;
  const annotations = unverifiedNote(reveal(deployment.values.sensitive).deployment, write.object);
  return {
    ...write,
    patch: { ...write.patch, metadata: { ...(write.patch.metadata as JsonMap), annotations } },
  };
}

export function clearingNote({ sensitive }: ValuesFacts, annotations: JsonMap = {}): JsonMap {
  const { deployment, secret } = reveal(sensitive);
  return {
    metadata: {
      annotations: { ...annotations, [REDEPLOYED_ANNOTATION]: unverifiedDigest(deployment, secret) ?? null },
    },
  };
}

export function ownedBy(
  { apiVersion, kind }: Resource,
  { metadata }: KubeObject,
): Pick<Metadata, "ownerReferences"> {
  const { name, uid = "" } = metadata;
  return { ownerReferences: [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }] };
}

/** After a commit, the old Secret and hash would be those of another deploymentID. */
export function sameIds({ values }: DeploymentFacts): Precondition[] {
  const fields = { spec: { deploymentID: null, stagedDeploymentID: null } };
  return [{ resource: BUNDLE_DEPLOYMENT, object: reveal(values.sensitive).deployment, fields }];
}
