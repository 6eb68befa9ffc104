// The writes behind each repair of Fleet's objects.
import { nudge, patch, type Write } from "../../../doctor/repair.ts";
import { unseal } from "../../../doctor/sealed.ts";
import type { SecretData } from "../../../doctor/system.ts";
import type { JsonMap } from "../../../encoding/json.ts";
import { type KubeObject, type Metadata, type Resource, SECRET, type Secret } from "../../../kube/objects.ts";
import { REDEPLOY_NUDGE } from "../derive-family.ts";
import type { BundleFacts, DeploymentFacts, GitRepoFacts } from "../facts.ts";
import {
  BUNDLE,
  BUNDLE_DEPLOYMENT,
  BUNDLE_FINALIZER,
  GIT_REPO,
  OPTIONS_SECRET_TYPE,
  REGENERATE_MARKER,
  splitId,
  VALUES_SECRET_TYPE,
} from "../objects.ts";
import { type Halves, halvesOf, hashHalves } from "../values/values-hash.ts";

/** Makes the Secret hold the proven values, and the hash fit them. This serves `rehash` and `restore`. */
export function restoreOptions({ values }: DeploymentFacts): Write[] {
  const { deployment, secret, proven } = unseal(values.sealed);
  if (!proven) throw new Error("refusing to write values that are not proven");
  const halves = withOneWrite(proven, secret, values.recordedHash);
  const hash = { valuesHash: hashHalves(halves) };
  const resume = deployment.spec.waitingForValues ? { waitingForValues: null } : {};
  const setHash = (more: JsonMap = {}): Write =>
    patch(BUNDLE_DEPLOYMENT, deployment, { spec: { ...hash, ...more } });
  const wakeAgent = (spec: JsonMap): Write => ({
    ...patch(BUNDLE_DEPLOYMENT, deployment, { spec }),
    nudge: "values",
  });
  if (!secret) {
    // Hash first: a new Secret under the old hash is a mismatch, which Fleet's self-heal would "repair".
    const created = newSecret(BUNDLE_DEPLOYMENT, deployment, OPTIONS_SECRET_TYPE, halves);
    return [setHash(), created, wakeAgent(resume)];
  }
  // Secret first: the hash must never fit values that are not proven, not even for a moment.
  const owner = values.secret.hasStaleOwner ? { metadata: ownedBy(BUNDLE_DEPLOYMENT, deployment) } : {};
  const isAsItShouldBe =
    hashHalves(halvesOf(secret.data)) === hash.valuesHash && secret.data?.values === halves.values;
  const setData =
    isAsItShouldBe && !owner.metadata ? [] : [patch(SECRET, secret, { ...owner, data: halves })];
  return [...setData, wakeAgent({ ...hash, ...resume })];
}

/** Where only the staged half is left, swapping the two keeps the hash, so Fleet never sees a mismatch. */
function withOneWrite(proven: Halves, secret: Secret | undefined, recordedHash: string | undefined): Halves {
  const present = halvesOf(secret?.data);
  const swapped = { values: present.stagedValues, stagedValues: "" };
  const canSwap = !present.values && swapped.values === proven.values && hashHalves(swapped) === recordedHash;
  return canSwap ? swapped : proven;
}

/** Fleet sees two different IDs and promotes fresh values. Until then no Content has this name. */
export function regenerate({ values, id = "" }: DeploymentFacts): Write[] {
  const deploymentID = `${REGENERATE_MARKER}:${splitId(id).optionsHash}`;
  const spec = { valuesHash: null, waitingForValues: null, paused: true, deploymentID };
  return [patch(BUNDLE_DEPLOYMENT, unseal(values.sealed).deployment, { spec })];
}

export function redeploy({ values }: DeploymentFacts): Write[] {
  const { deployment } = unseal(values.sealed);
  const forget = patch(BUNDLE_DEPLOYMENT, deployment, { status: { appliedDeploymentID: null } });
  return [
    { ...forget, subresource: "status", irreversible: true },
    nudge(BUNDLE_DEPLOYMENT, deployment, REDEPLOY_NUDGE),
  ];
}

export function reown({ values }: DeploymentFacts): Write[] {
  const { deployment, secret } = unseal(values.sealed);
  return secret ? [patch(SECRET, secret, { metadata: ownedBy(BUNDLE_DEPLOYMENT, deployment) })] : [];
}

export function deleteSecret(secret: Secret | undefined): Write[] {
  if (!secret) return [];
  // The journal keeps the object whole, so it must be no more than a Secret.
  const object: Secret = { metadata: secret.metadata, type: secret.type, data: secret.data };
  return [{ verb: "delete", resource: SECRET, object }];
}

export function restoreBundleValues({ values }: BundleFacts): Write[] {
  const { bundle, secret, proven } = unseal(values.sealed);
  if (!proven) throw new Error("refusing to write values that are not proven");
  if (!secret) return [newSecret(BUNDLE, bundle, VALUES_SECRET_TYPE, proven)];
  const dropped = Object.fromEntries(Object.keys(secret.data ?? {}).map((key) => [key, null]));
  return [patch(SECRET, secret, { data: { ...dropped, ...proven } })];
}

export function forceSync({ sealed, forceSyncGeneration }: GitRepoFacts): Write[] {
  const raise = patch(GIT_REPO, unseal(sealed), { spec: { forceSyncGeneration: forceSyncGeneration + 1 } });
  return [{ ...raise, irreversible: true }];
}

export function removeFinalizer({ values }: BundleFacts): Write[] {
  const { bundle } = unseal(values.sealed);
  const finalizers = bundle.metadata.finalizers?.filter((name) => name !== BUNDLE_FINALIZER);
  return [{ ...patch(BUNDLE, bundle, { metadata: { finalizers } }), irreversible: true }];
}

/** A changed Secret triggers nothing in Fleet; a changed annotation on the Bundle does. */
export function wakeBundle({ values }: BundleFacts): Write[] {
  return [nudge(BUNDLE, unseal(values.sealed).bundle, "reconcile")];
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
