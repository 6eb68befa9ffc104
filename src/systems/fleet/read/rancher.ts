import type { Gap } from "#store/source.ts";
import { BUNDLE_DEPLOYMENTS, OPTIONS_SECRETS } from "../sources/management.ts";

/** No fleetworkspace-* role grants deployments or Secrets: pkg/data/dashboard/fleet.go in rancher/rancher. */
export function adviseOnRancher(refusals: Gap[], workspace: string = "WORKSPACE"): string | undefined {
  const lacking = [BUNDLE_DEPLOYMENTS, OPTIONS_SECRETS].filter(({ what }) =>
    refusals.some((gap) => gap.what === what),
  );
  if (lacking.length === 0) return undefined;
  return [
    `Rancher's workspace roles, even fleetworkspace-admin, grant no ${lacking.map(({ resource }) => `${resource.kind}s`).join(" and no ")}.`,
    `Ask an administrator to bind you to the role that \`kubectl fleetdoctor manifests --workspace ${workspace}\` prints, in the same namespaces.`,
  ].join(" ");
}
