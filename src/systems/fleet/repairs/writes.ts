// The writes behind each repair of Fleet's objects.

import { reveal } from "#analysis/sensitive.ts";
import type { SecretData } from "#analysis/values-provider.ts";
import type { JsonMap } from "#encoding/json.ts";
import { type KubeObject, type Metadata, type Resource, SECRET, type Secret } from "#kube/objects.ts";
import type { Precondition } from "#repair/write.ts";
import { nudge, type Patch, patch, sameGeneration, type Write } from "#repair/write.ts";
import { BUNDLE_FINALIZER, REDEPLOYED_ANNOTATION } from "../api/labels.ts";
import { OPTIONS_SECRET_TYPE, REGENERATE_MARKER, splitId, VALUES_SECRET_TYPE } from "../api/names.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, GIT_REPO } from "../api/resources.ts";
import { redeployNudge, unverifiedDigest, unverifiedNote } from "../facts/redeploy-state.ts";
import { leavesUnverified } from "../facts/state.ts";
import type { BundleFacts, DeploymentFacts, GitRepoFacts, ValuesFacts } from "../facts/types.ts";
import { hashOptionsData, type OptionsData, optionsDataOf } from "../model/values-hash.ts";

/** Makes the Secret hold the proven values, and the hash fit them. This serves `rehash` and `restore`. */
export function restoreOptions(facts: DeploymentFacts): Write[] {
  const { values } = facts;
  const { deployment, secret, proven } = reveal(values.sensitive);
  if (!proven) throw new Error("refusing to write values that are not proven");
  const data = withOneWrite(proven, secret, values.recordedHash);
  const hash = { valuesHash: hashOptionsData(data) };
  const resume = deployment.spec.waitingForValues ? { waitingForValues: null } : {};
  const wakeAgent = (spec: JsonMap): Patch => ({
    ...patch(BUNDLE_DEPLOYMENT, deployment, { spec }),
    nudge: "values",
  });
  if (!secret) {
    // Hash first: a new Secret under the old hash is a mismatch, which Fleet's self-heal would "repair".
    const setHash = patch(BUNDLE_DEPLOYMENT, deployment, { spec: hash });
    return [
      withNote(facts, setHash),
      newSecret(BUNDLE_DEPLOYMENT, deployment, OPTIONS_SECRET_TYPE, data),
      wakeAgent(resume),
    ];
  }
  // Secret first: the hash must never fit values that are not proven, not even for a moment.
  const owner = values.secret.hasStaleOwner ? { metadata: ownedBy(BUNDLE_DEPLOYMENT, deployment) } : {};
  const setHash = wakeAgent({ ...hash, ...resume });
  if (Bun.deepEquals(optionsDataOf(secret.data), data) && !owner.metadata) return [withNote(facts, setHash)];
  const setData = withNote(facts, patch(SECRET, secret, { ...owner, data: data }));
  // After a swap Fleet rewrites both objects, and a write of ours to the deployment could tear that in two.
  return data === proven ? [setData, setHash] : [setData];
}

/** Where wrong values may have been installed, the repair's first write says so. A later heal then knows. */
function withNote(deployment: DeploymentFacts, write: Patch): Patch {
  if (!leavesUnverified(deployment)) return write;
  const annotations = unverifiedNote(reveal(deployment.values.sensitive).deployment, write.object);
  return {
    ...write,
    patch: { ...write.patch, metadata: { ...(write.patch.metadata as JsonMap), annotations } },
  };
}

/** Where only `stagedValues` is left, swapping the two keys keeps the hash, so Fleet never sees a mismatch. */
function withOneWrite(
  proven: OptionsData,
  secret: Secret | undefined,
  recordedHash: string | undefined,
): OptionsData {
  const present = optionsDataOf(secret?.data);
  const swapped = { values: present.stagedValues, stagedValues: "" };
  const canSwap =
    !present.values && swapped.values === proven.values && hashOptionsData(swapped) === recordedHash;
  return canSwap ? swapped : proven;
}

/** Fleet sees two different IDs and promotes fresh values. Until then no Content has this name. */
export function regenerate(facts: DeploymentFacts): Write[] {
  const deploymentID = `${REGENERATE_MARKER}:${splitId(facts.id ?? "").optionsHash}`;
  const spec = { valuesHash: null, waitingForValues: null, paused: true, deploymentID };
  return [withNote(facts, patch(BUNDLE_DEPLOYMENT, reveal(facts.values.sensitive).deployment, { spec }))];
}

/** Without an applied ID the agent installs again. A change of the status does not wake it; the annotation does. */
export function redeploy({ values, appliedId }: DeploymentFacts): Write[] {
  const { deployment } = reveal(values.sensitive);
  const wake = nudge(BUNDLE_DEPLOYMENT, deployment, redeployNudge(deployment));
  if (!appliedId) return [wake];
  return [
    {
      ...patch(BUNDLE_DEPLOYMENT, deployment, { status: { appliedDeploymentID: null } }),
      subresource: "status",
    },
    { ...wake, patch: clearingNote(values) },
  ];
}

export function markVerified({ values }: DeploymentFacts): Write[] {
  return [patch(BUNDLE_DEPLOYMENT, reveal(values.sensitive).deployment, clearingNote(values))];
}

function clearingNote({ sensitive }: ValuesFacts): JsonMap {
  const { deployment, secret } = reveal(sensitive);
  return {
    metadata: {
      annotations: { [REDEPLOYED_ANNOTATION]: unverifiedDigest(deployment, secret) ?? null },
    },
  };
}

export function reown({ values }: DeploymentFacts): Write[] {
  const { deployment, secret } = reveal(values.sensitive);
  return secret ? [patch(SECRET, secret, { metadata: ownedBy(BUNDLE_DEPLOYMENT, deployment) })] : [];
}

export function deleteSecret(secret: Secret | undefined): Write[] {
  if (!secret) return [];
  // The journal keeps the object whole, so it must be no more than a Secret.
  const object: Secret = { metadata: secret.metadata, type: secret.type, data: secret.data };
  return [{ verb: "delete", resource: SECRET, object }];
}

export function restoreBundleValues({ values }: BundleFacts): Write[] {
  const { bundle, secret, proven } = reveal(values.sensitive);
  if (!proven) throw new Error("refusing to write values that are not proven");
  if (!secret) return [newSecret(BUNDLE, bundle, VALUES_SECRET_TYPE, proven)];
  const dropped = Object.fromEntries(Object.keys(secret.data ?? {}).map((key) => [key, null]));
  return [patch(SECRET, secret, { data: { ...dropped, ...proven } })];
}

export function forceSync({ sensitive, forceSyncGeneration }: GitRepoFacts): Write[] {
  return [patch(GIT_REPO, reveal(sensitive), { spec: { forceSyncGeneration: forceSyncGeneration + 1 } })];
}

export function removeFinalizer({ values }: BundleFacts): Write[] {
  const { bundle } = reveal(values.sensitive);
  const finalizers = bundle.metadata.finalizers?.filter((name) => name !== BUNDLE_FINALIZER);
  return [patch(BUNDLE, bundle, { metadata: { finalizers } })];
}

/** A changed Secret triggers nothing in Fleet; a changed annotation on the Bundle does. */
export function wakeBundle({ values }: BundleFacts): Write[] {
  return [nudge(BUNDLE, reveal(values.sensitive).bundle, "reconcile")];
}

function newSecret(resource: Resource, owner: KubeObject, type: string, data: SecretData): Write {
  const { name, namespace, labels } = owner.metadata;
  const metadata = {
    name,
    namespace,
    labels: resource === BUNDLE ? labels : undefined,
    ...ownedBy(resource, owner),
  };
  const secret: Secret = { metadata, type, data };
  return { verb: "create", resource: SECRET, object: secret };
}

function ownedBy(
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

export function sameBundle({ values }: BundleFacts): Precondition[] {
  return [sameGeneration(BUNDLE, reveal(values.sensitive).bundle)];
}
