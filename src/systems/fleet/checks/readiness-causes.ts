import { type Cause, defineCauses } from "#analysis/cause.ts";
import { WORKLOAD_CAUSES } from "#workloads/causes.ts";

export const READINESS_CAUSES = {
  ...WORKLOAD_CAUSES,
  ...defineCauses({
    "stale-status": {
      object: "BundleDeployment",
      summary: "The workloads are ready, but the agent has not noticed, so Fleet's status is out of date.",
      canPassByItself: true,
      holdsBackWait: "always",
      cure: "Annotate the BundleDeployment with the command that the finding prints. The agent then checks the workloads again, and installs nothing.",
    },
  }),
};

export const STALE_STATUS: Cause = READINESS_CAUSES["stale-status"];
