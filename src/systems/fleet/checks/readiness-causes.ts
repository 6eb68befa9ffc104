import { type Cause, defineCauses } from "#analysis/cause.ts";
import { WORKLOAD_CAUSES } from "#workloads/causes.ts";

export const READINESS_CAUSES = {
  ...WORKLOAD_CAUSES,
  ...defineCauses({
    "stale-status": {
      object: "BundleDeployment",
      summary: "The workloads are ready, and the agent has missed that.",
      canPassByItself: true,
      holdsBackWait: "always",
      cure: "Annotate the BundleDeployment. The agent then looks again, and installs nothing.",
    },
  }),
};

export const STALE_STATUS: Cause = READINESS_CAUSES["stale-status"];
