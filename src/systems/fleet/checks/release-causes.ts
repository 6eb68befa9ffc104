import type { Cause } from "#analysis/cause.ts";
import { defineCauses } from "#analysis/cause.ts";
import type { DifferenceCause } from "../facts/types.ts";

const REDEPLOY = "Run `heal --downstream --allow redeploy`, which installs the release again.";
const object = "BundleDeployment";

export const DIFFERENCE_CAUSES = defineCauses<DifferenceCause>({
  "no-values": {
    object,
    summary:
      "The agent installed the release while the live values were lost, so the release runs the chart's defaults.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: REDEPLOY,
  },
  "other-values": {
    object,
    summary: "Fleet installed other values under this deploymentID, such as those of an old Secret.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: REDEPLOY,
  },
  "values-removed": {
    object,
    summary:
      "A commit removed all values. When Helm gets no values, it reuses those of the previous revision, so the old values keep running.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Commit one key under helm.values. Any key will do, also one that the chart ignores.",
  },
  "values-from-changed": {
    object,
    summary:
      "A ConfigMap or a Secret that helm.valuesFrom names has changed since the install. Fleet does not watch those objects.",
    canPassByItself: true,
    holdsBackWait: "never",
    cure: `${REDEPLOY} If the ConfigMap or the Secret is gone or broken, correct that first.`,
  },
  "changed-outside-fleet": {
    object,
    summary: "Someone ran `helm upgrade` or `helm rollback` on the release. The change may be a hotfix.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "To keep the change, put it into Git. To discard it, run `heal TARGET --downstream --allow redeploy`. That needs an explicit target, and watch mode never does it. If Helm 4 made the change with a server-side apply, the agent would fail on a conflict, so run `helm rollback --server-side=false` instead.",
  },
});

/** These are the statuses in which Helm can leave a revision. `explain` knows each as a cause. */
export const UNSETTLED_STATUSES: string[] = [
  "pending-install",
  "pending-upgrade",
  "pending-rollback",
  "failed",
  "uninstalling",
];

/** The cause of `release-stuck` is named after Helm's status of the revision. */
export function revisionCause(status: string): Cause {
  return {
    name: status,
    object,
    summary: `The release's newest revision is ${status}.`,
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Roll back to the last good revision with `helm rollback --server-side=false`. With Helm 3, leave out the flag.",
  };
}
