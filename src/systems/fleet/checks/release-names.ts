import type { Finding } from "#analysis/finding.ts";
import { helmReleaseNameOf, isAgentBundle, LONGEST_RELEASE_NAME, parseRelease } from "../api/names.ts";
import type { BundleGroup, FleetFacts } from "../facts/types.ts";
import { FleetVersion } from "../versions.ts";
import { settingStep } from "./cures/settings.ts";

export function checkReleaseNames(facts: FleetFacts, group: BundleGroup): Finding[] {
  const { release = "" } = facts;
  const flaw = whyRenamed(group.ref.name);
  // Of an agent's release, or one that keeps its resources, the clean-up only drops the history.
  if (!flaw || isAgentBundle(group.ref)) return [];
  if (FleetVersion.of(release).does("knowsRenamedReleases") !== false) return [];
  return group.deployments
    .filter(
      ({ hasReleaseName, keepsResources, deletingSince }) =>
        hasReleaseName === false && !keepsResources && !deletingSince,
    )
    .map((deployment) => ({
      code: "release-name-too-long",
      severity: "warning",
      object: deployment.ref,
      about: group.ref,
      message: `The Bundle's name has ${flaw}, so Fleet gives its release another name. The agent of Fleet ${release} takes that release for a leftover.`,
      impact:
        "Each clean-up uninstalls the release, and the agent then installs it again. Fleet shows Ready all the while.",
      evidence: { release: deployment.release, fleet: release },
      next: [
        settingStep(
          { facts, group },
          "Upgrade Fleet to v0.15.6, v0.16.1 or later. Or, to keep the release's present name",
          {
            helm: {
              releaseName: parseRelease(deployment.release)?.name ?? helmReleaseNameOf(deployment.ref.name),
            },
          },
        ),
      ],
      key: group.key,
      inputs: [],
      fingerprint: "",
    }));
}

/** HelmReleaseName in internal/names. */
function whyRenamed(name: string): string | undefined {
  if (name.length > LONGEST_RELEASE_NAME) return `more than ${LONGEST_RELEASE_NAME} characters`;
  if (name.includes(".")) return "a dot";
  return name.includes("--") ? "two dashes in a row" : undefined;
}
