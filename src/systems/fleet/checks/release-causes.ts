import type { Cause } from "#analysis/cause.ts";
import { defineCauses } from "#analysis/cause.ts";
import type { DifferenceCause } from "../facts/types.ts";

const REDEPLOY = "`--allow redeploy` installs it again.";
const object = "BundleDeployment";

export const DIFFERENCE_CAUSES = defineCauses<DifferenceCause>({
  "no-values": {
    object,
    summary: "The release was installed while the live values were lost, and runs the chart's defaults.",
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
    summary: "All values were deleted in Git. Given none, Helm reuses the previous revision's, for good.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "Commit any one key under helm.values.",
  },
  "values-from-changed": {
    object,
    summary:
      "A ConfigMap or Secret of helm.valuesFrom has changed since the install. Fleet does not watch them.",
    canPassByItself: true,
    holdsBackWait: "never",
    cure: `${REDEPLOY} A source that is gone or broken must be put right first.`,
  },
  "changed-outside-fleet": {
    object,
    summary: "Someone ran `helm upgrade` or `helm rollback`. It may be a hotfix.",
    canPassByItself: false,
    holdsBackWait: "always",
    cure: "`--allow redeploy` discards the change, but only for an explicit target, and never in watch mode. After a server-side apply by Helm 4 the agent would fail on a conflict, so run `helm rollback` instead.",
  },
});

/** The cause of `release-stuck` is named after Helm's status of the revision. */
export function revisionCause(status: string): Cause {
  return {
    name: status,
    object,
    summary: `The release's newest revision is ${status}.`,
    canPassByItself: true,
    holdsBackWait: "always",
    cure: "Roll back to the last good revision with `helm rollback`.",
  };
}
