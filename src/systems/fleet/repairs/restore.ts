import { reveal } from "#analysis/sensitive.ts";
import type { SecretData } from "#analysis/values-provider.ts";
import type { JsonMap } from "#encoding/json.ts";
import type { Right } from "#kube/access.ts";
import { mayOwn, mayPatch } from "#kube/access.ts";
import type { KubeObject, Resource, Secret } from "#kube/objects.ts";
import { SECRET } from "#kube/objects.ts";
import type { Draft } from "#repair/plan.ts";
import type { Patch, Write } from "#repair/write.ts";
import { patch, sameGeneration } from "#repair/write.ts";
import { OPTIONS_SECRET_TYPE, VALUES_SECRET_TYPE } from "../api/names.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import type { BundleFacts, DeploymentFacts } from "../facts/types.ts";
import { SOURCE_NAMES } from "../facts/types.ts";
import type { OptionsData } from "../model/values-hash.ts";
import { hashOptionsData, optionsDataOf } from "../model/values-hash.ts";
import type { FleetAction } from "./action.ts";
import { valuesEffect } from "./action.ts";
import { ownedBy, sameIds, withNote } from "./metadata.ts";

const WRITE_VALUES: Right[] = [
  { resource: SECRET, verbs: ["create", "patch"] },
  ...[BUNDLE, BUNDLE_DEPLOYMENT].map(mayPatch),
  ...[BUNDLE, BUNDLE_DEPLOYMENT].map(mayOwn),
];

const WRITES_VALUES: Omit<FleetAction, "name"> = {
  rights: WRITE_VALUES,
  isReversible: true,
  wakesBundle: true,
  awaits: "the Secret to hold the proven values under a matching hash",
  effect: valuesEffect,
};

export const REHASH: FleetAction = {
  name: "rehash",
  ...WRITES_VALUES,
  forDeployment: (deployment) => ({
    ...optionsDraft(deployment),
    summary:
      "Keep the live values, which match the deploymentID, and make stagedValues and the hash fit them.",
  }),
};

export const RESTORE: FleetAction = {
  name: "restore",
  ...WRITES_VALUES,
  forDeployment: optionsDraft,
  forBundle(bundle) {
    const { source = "none", sensitive } = bundle.values;
    const from = source === "sibling" ? "its deployments' values" : SOURCE_NAMES[source];
    return {
      summary: `Write the values Secret from ${from}, which matches the Bundle's hash.`,
      source,
      writes: () => restoreBundleValues(bundle),
      undoneIf: () => [sameGeneration(BUNDLE, reveal(sensitive).bundle)],
    };
  },
};

function optionsDraft(deployment: DeploymentFacts): Draft {
  const { source = "none" } = deployment.values;
  const summary =
    source === "none"
      ? "Empty the live values, since no values have been promoted, and make the hash fit."
      : `Write the live values from ${SOURCE_NAMES[source]}, which match the deploymentID.`;
  return { summary, source, writes: () => restoreOptions(deployment), undoneIf: () => sameIds(deployment) };
}

/** Makes the Secret hold the proven values, and the hash fit them. This serves `rehash` and `restore`. */
function restoreOptions(facts: DeploymentFacts): Write[] {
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

function restoreBundleValues({ values }: BundleFacts): Write[] {
  const { bundle, secret, proven } = reveal(values.sensitive);
  if (!proven) throw new Error("refusing to write values that are not proven");
  if (!secret) return [newSecret(BUNDLE, bundle, VALUES_SECRET_TYPE, proven)];
  const dropped = Object.fromEntries(Object.keys(secret.data ?? {}).map((key) => [key, null]));
  return [patch(SECRET, secret, { data: { ...dropped, ...proven } })];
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
