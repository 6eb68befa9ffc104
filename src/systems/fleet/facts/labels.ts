import { exported, LABEL } from "../api/labels.ts";
import type { BundleFacts, DeploymentFacts } from "./types.ts";

/** Labels that Fleet gives each deployment itself. */
const OWN_LABELS: Set<string> = new Set([
  LABEL.bundle,
  LABEL.workspace,
  LABEL.cluster,
  LABEL.clusterWorkspace,
  LABEL.content,
  LABEL.managed,
]);

/** The deployments whose labels are not their Bundle's, each with the keys that differ. */
export function labelDrift(
  bundle: BundleFacts,
  deployments: DeploymentFacts[],
): [DeploymentFacts, string[]][] {
  const wanted = exported(bundle.labels, ["fleet.cattle.io/"]);
  const wantedKeys = Object.keys(wanted).filter((key) => !OWN_LABELS.has(key));
  const differences = ({ labels = {} }: DeploymentFacts): string[] => {
    const keys = wantedKeys.filter((key) => labels[key] !== wanted[key]);
    for (const key in labels) if (!key.includes("cattle.io/") && !Object.hasOwn(wanted, key)) keys.push(key);
    return keys;
  };
  return deployments
    .filter(
      (deployment) =>
        deployment.isTarget !== false && !deployment.deletingSince && differences(deployment).length > 0,
    )
    .map((deployment) => [deployment, differences(deployment).sort()]);
}
