// What the findings on a deployment say of its release.

import type { Finding } from "#analysis/finding.ts";
import type { DeploymentFacts, Difference } from "../facts/types.ts";

export function releaseEvidence({ release, running }: DeploymentFacts): Finding["evidence"] {
  if (!running?.route) return {};
  const { state, route, newest, deployedRevision, difference } = running;
  return {
    release,
    releaseState: state,
    deployedRevision,
    newestRevision: newest && `${newest.revision} (${newest.status})`,
    paths: difference?.paths,
    route: route.description,
  };
}

export function describePaths({ paths, pathCount }: Difference): string {
  const shown = paths.slice(0, 5);
  return shown.join(", ") + (pathCount > shown.length ? ` and ${pathCount - shown.length} more` : "");
}
