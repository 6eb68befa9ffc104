// What to do when Fleet cannot read a Git repository or a chart repository.

import { posix } from "node:path";
import type { Parts } from "#analysis/errors/record.ts";
import type { Finding } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, patchStep, targetWords } from "#analysis/step.ts";
import { formatYaml } from "#encoding/yaml.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { HELM_OP } from "../../api/resources.ts";
import { syncConsent } from "../../facts/consent.ts";
import { syncInputs } from "../../facts/inputs.ts";
import type { FleetFacts, GitRepoFacts, OriginFacts } from "../../facts/types.ts";
import { fleetTarget } from "./settings.ts";

/** A GitRepo or a HelmOp, and whether the server that it fails on has charts or Git. */
export type Fetching = { facts: FleetFacts; origin: OriginFacts; isChart: boolean };

export function revisionSteps({ origin, isChart }: Fetching): Step[] {
  const spec = (origin as GitRepoFacts).revision ? { revision: "REVISION" } : { branch: "BRANCH" };
  return isChart ? [] : [patchStep(fleetTarget(origin.ref), { spec }, "Name one that exists:")];
}

/** One command for both kinds would fail whole on a Fleet that has no Policies. */
export function policySteps({ namespace = "" }: ObjectRef): Step[] {
  return ["gitreporestrictions", "policies"].map((plural, index) => ({
    note: index === 0 ? "See what the workspace allows. An older Fleet has only the first kind:" : undefined,
    kubectl: ["get", `${plural}.fleet.cattle.io`, "-n", namespace, "-o", "yaml"],
  }));
}

export function versionSteps({ origin: { ref } }: Fetching, { folder, chart }: Parts): Step[] {
  const setting = { helm: { version: "VERSION" } };
  const goal = "Name a version that the repository has";
  if (ref.kind === HELM_OP.kind) return [patchStep(fleetTarget(ref), { spec: setting }, `${goal}:`)];
  const file = folder && posix.join(folder, "fleet.yaml");
  return [
    {
      note: `${goal} in ${file ?? `the fleet.yaml that names ${chart ? `the chart ${chart}` : "that chart"}`}, and commit it:`,
      edit: { file, bundles: [], yaml: formatYaml(setting) },
    },
  ];
}

/** Fleet's status does not tell a job that hangs from one that is done. It deletes the latter, with its Pod. */
export function jobPodSteps({ ref, jobName }: GitRepoFacts, note: string): Step[] {
  const pods = ["pods", "-l", `job-name=${jobName}`, "-n", ref.namespace ?? ""];
  return jobName ? [{ note, kubectl: ["describe", ...pods] }] : [];
}

/** A forced sync, with what it needs. */
export function syncing(
  facts: FleetFacts,
  repo: GitRepoFacts,
  goal: string,
): Pick<Finding, "repair" | "next" | "inputs"> {
  const allow = syncConsent(facts, repo.ref);
  const note = `${goal}. That applies the branch as it is now, and upgrades every release of the GitRepo:`;
  return {
    repair: { action: "force-sync", allow, wasTried: repo.wasRetried },
    next: [healStep(targetWords(repo.ref), allow, note)],
    inputs: syncInputs(facts, repo.ref),
  };
}
