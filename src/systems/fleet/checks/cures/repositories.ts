// These steps say what to do when Fleet cannot read a Git repository or a chart repository.

import { posix } from "node:path";
import type { Parts } from "#analysis/errors/record.ts";
import type { Finding } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, patchStep, targetWords } from "#analysis/step.ts";
import { formatYaml } from "#encoding/yaml.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { workloadCure } from "#workloads/cures.ts";
import { HELM_OP } from "../../api/resources.ts";
import { syncConsent } from "../../facts/consent.ts";
import { syncInputs } from "../../facts/inputs.ts";
import type { FleetFacts, GitRepoFacts, OriginFacts } from "../../facts/types.ts";
import { fleetTarget } from "./settings.ts";

/** A GitRepo or a HelmOp, and whether the server that it fails on has charts or Git. */
export type Fetching = { facts: FleetFacts; origin: OriginFacts; isChart: boolean };

export function revisionSteps({ origin, isChart }: Fetching): Step[] {
  const spec = (origin as GitRepoFacts).revision ? { revision: "REVISION" } : { branch: "BRANCH" };
  return isChart
    ? []
    : [patchStep(fleetTarget(origin.ref), { spec }, "Name a branch or a revision that exists:")];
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

/** Fleet writes the job's Pod itself, and takes its tolerations and its nodeSelector from the controller's. */
export function jobTroubleSteps({ job }: GitRepoFacts): Step[] {
  if (!job?.trouble) return [];
  const { steps, change } = workloadCure(job);
  // A job that exits with an error has run, so the fault is in what it was given, and not in its Pod.
  if (job.trouble.cause === "crash") return steps;
  const where =
    job.trouble.cause === "unschedulable"
      ? "The job has the tolerations and the nodeSelector of Fleet's controller, which the values of Fleet's chart set"
      : "Fleet writes the job's Pod, so that is a setting of Fleet's chart, or a LimitRange of the workspace";
  return change ? [...steps, { note: `${change}. ${where}.` }] : steps;
}

/** Fleet's status does not tell a job that hangs from one that is done. It deletes the latter, with its Pod. */
export function jobPodSteps(repo: GitRepoFacts, note: string): Step[] {
  const { ref, jobName, job } = repo;
  if (job?.trouble) return jobTroubleSteps(repo);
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
