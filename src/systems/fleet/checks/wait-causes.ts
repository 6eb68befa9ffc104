import type { Cause } from "#analysis/cause.ts";
import { defineCauses } from "#analysis/cause.ts";

const NO_FAULT = { canPassByItself: true, holdsBackWait: "always", cure: "None is needed." } as const;

/** Such a wait only sums up other objects, whose own causes decide. */
const sumOf = (object: string, summary: string): Omit<Cause, "name"> => ({
  ...NO_FAULT,
  object,
  summary,
  holdsBackWait: "never",
});

/** These say why an object is not done, where that never becomes a finding of its own. */
export const WAIT_CAUSES = defineCauses({
  paused: {
    ...NO_FAULT,
    object: "GitRepo, HelmOp, Bundle or BundleDeployment",
    summary: "The object is paused, and has a change to roll out.",
    cure: "To end the pause, remove `paused` where it was set: in the GitRepo, the HelmOp, the Cluster or fleet.yaml.",
  },
  "off-schedule": {
    ...NO_FAULT,
    object: "BundleDeployment",
    summary: "The deployment waits for the next window in its cluster's schedule.",
  },
  deleting: { ...NO_FAULT, object: "Bundle or BundleDeployment", summary: "The object is being deleted." },
  rollout: {
    ...NO_FAULT,
    object: "BundleDeployment",
    summary: "The deployment waits for its turn in the rollout.",
  },
  unchecked: {
    ...NO_FAULT,
    object: "Bundle or BundleDeployment",
    summary: "The object is not done, and the cause may be in a Secret that was not read.",
    cure: "Run it again with the right to read Secrets, and without `--without-secrets`.",
  },
  dependency: {
    ...NO_FAULT,
    object: "BundleDeployment",
    summary: "The deployment waits for a Bundle that it depends on.",
  },
  bundle: {
    ...NO_FAULT,
    object: "BundleDeployment",
    summary:
      "The deployment waits for Fleet to pass on a change of its Bundle, or for another part of that Bundle.",
  },
  pending: {
    ...NO_FAULT,
    object: "Cluster",
    summary: "A Bundle targets the cluster, and Fleet has made no deployment for it yet.",
  },
  bundles: sumOf("GitRepo or HelmOp", "The GitRepo or the HelmOp waits for its Bundles."),
  deployments: sumOf(
    "Bundle or Cluster",
    "Fleet's status of the Bundle or the Cluster says that not all of its deployments are ready. That status can lag behind the deployments.",
  ),
});
