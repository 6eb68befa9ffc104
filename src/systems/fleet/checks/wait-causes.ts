import type { Cause } from "#analysis/cause.ts";
import { defineCauses } from "#analysis/cause.ts";

const NO_FAULT = { canPassByItself: true, holdsBackWait: "always", cure: "None is needed." } as const;

/** It only sums up other objects, whose own causes decide. */
const sumOf = (object: string, summary: string): Omit<Cause, "name"> => ({
  ...NO_FAULT,
  object,
  summary,
  holdsBackWait: "never",
});

/** Why an object is not done, where that never becomes a finding of its own. */
export const WAIT_CAUSES = defineCauses({
  paused: { ...NO_FAULT, object: "Any of Fleet's", summary: "It is paused, and has something to roll out." },
  "off-schedule": {
    ...NO_FAULT,
    object: "BundleDeployment",
    summary: "Its cluster is outside its schedule.",
  },
  deleting: { ...NO_FAULT, object: "Bundle or BundleDeployment", summary: "It is being deleted." },
  rollout: { ...NO_FAULT, object: "BundleDeployment", summary: "Its turn in the rollout has not come." },
  unchecked: {
    ...NO_FAULT,
    object: "Bundle or BundleDeployment",
    summary: "The cause may be in an unread Secret.",
  },
  dependency: {
    ...NO_FAULT,
    object: "BundleDeployment",
    summary: "It waits on a Bundle that it depends on.",
  },
  bundle: { ...NO_FAULT, object: "BundleDeployment", summary: "It waits on its Bundle." },
  pending: {
    ...NO_FAULT,
    object: "Cluster",
    summary: "A Bundle targets it, and has no deployment there yet.",
  },
  bundles: sumOf("GitRepo or HelmOp", "It waits on its Bundles."),
  deployments: sumOf("Bundle or Cluster", "It waits on its deployments."),
});
