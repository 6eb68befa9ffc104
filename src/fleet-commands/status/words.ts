// The words in which `status` and `wait` tell of a rollout that is going well.

import type { Cause } from "#analysis/cause.ts";

/** Each step of a rollout is a wait, whose cause is the fault that it would become if it lasted. */
const STEPS: Record<string, { name: string; summary: string }> = {
  "commit-not-applied": {
    name: "applying",
    summary: "The GitRepo's job is making the Bundles of a new commit.",
  },
  "bundle-not-reconciled": {
    name: "targeting",
    summary: "Fleet's controller is passing a Bundle's change on to its deployments.",
  },
  "partition-held": { name: "queued", summary: "The rollout strategy lets other clusters go first." },
  "agent-not-applying": { name: "installing", summary: "The cluster's agent is installing the change." },
  "deployment-not-ready": {
    name: "starting",
    summary: "The change is installed, and its resources are not ready yet.",
  },
};

export const ROLLOUT_STEPS: Cause[] = Object.entries(STEPS).map(([fault, step]) => ({
  ...step,
  object: "GitRepo, Bundle or BundleDeployment",
  canPassByItself: true,
  holdsBackWait: "always",
  cure: `None is needed. If it lasts for --stuck-after, it becomes ${fault}, which is also its cause in JSON.`,
}));

/** `faults` are the causes that some finding has. What waits behind one of those keeps its name. */
export function wordFor(cause: string, faults: Set<string>): string {
  return (Object.hasOwn(STEPS, cause) && !faults.has(cause) && STEPS[cause]?.name) || cause;
}
