// What each of Fleet's actions says and writes.

import { reveal } from "#analysis/sensitive.ts";
import type { Secret } from "#kube/objects.ts";
import type { Draft } from "#repair/plan.ts";
import { SOURCE_NAMES } from "../checks/values.ts";
import type { BundleFacts, DeploymentFacts } from "../facts/types.ts";
import { ACTIONS } from "./actions.ts";
import * as writes from "./writes.ts";

export const UNREAD = "not everything that it depends on could be read";

/** The plan's closing write is the whole repair. */
export const NUDGE: Draft = {
  action: ACTIONS.nudge,
  summary: "Annotate the Bundle, so that Fleet reconciles it again.",
  writes: () => [],
};

export function deleteOrphan(secret: () => Secret | undefined): Draft {
  const summary = "Delete the Secret; the journal keeps a copy.";
  return { action: ACTIONS["delete-orphan"], summary, writes: () => writes.deleteSecret(secret()) };
}

export const DEPLOYMENT_DRAFTS: Record<string, (deployment: DeploymentFacts) => Draft> = {
  nudge: () => NUDGE,
  "delete-orphan": (deployment) => ({
    ...deleteOrphan(() => reveal(deployment.values.sensitive).secret),
    undoneIf: () => writes.sameIds(deployment),
  }),
  reown: (deployment) => ({
    action: ACTIONS.reown,
    summary: "Make the present BundleDeployment the Secret's owner.",
    writes: () => writes.reown(deployment),
    undoneIf: () => writes.sameIds(deployment),
  }),
  regenerate: (deployment) => ({
    action: ACTIONS.regenerate,
    summary:
      "Pause it under a marker ID, so that Fleet renders its values again. An unchanged release is not redeployed.",
    last: true,
    writes: () => writes.regenerate(deployment),
  }),
  rehash: (deployment) => ({
    ...restore(deployment),
    action: ACTIONS.rehash,
    summary:
      "Keep the live values, which match the deploymentID, and make stagedValues and the hash fit them.",
  }),
  restore,
};

function restore(deployment: DeploymentFacts): Draft {
  const { source = "none" } = deployment.values;
  const summary =
    source === "none"
      ? "Empty the live values, since no values have been promoted, and make the hash fit."
      : `Write the live values from ${SOURCE_NAMES[source]}, which match the deploymentID.`;
  return {
    action: ACTIONS.restore,
    summary,
    source,
    writes: () => writes.restoreOptions(deployment),
    undoneIf: () => writes.sameIds(deployment),
  };
}

export const BUNDLE_DRAFTS: Record<string, (bundle: BundleFacts) => Draft> = {
  nudge: () => NUDGE,
  "remove-finalizer": (bundle) => ({
    action: ACTIONS["remove-finalizer"],
    summary: "Remove Fleet's finalizer. An OCI artifact of the Bundle stays in its registry.",
    writes: () => writes.removeFinalizer(bundle),
  }),
  restore(bundle) {
    const { source = "none" } = bundle.values;
    const from = source === "sibling" ? "its deployments' values" : SOURCE_NAMES[source];
    const summary = `Write the values Secret from ${from}, which matches the Bundle's hash.`;
    return {
      action: ACTIONS.restore,
      summary,
      source,
      writes: () => writes.restoreBundleValues(bundle),
      undoneIf: () => writes.sameBundle(bundle),
    };
  },
};
