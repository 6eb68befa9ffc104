// What to do when Fleet cannot read a Git repository or a chart repository.

import { posix } from "node:path";
import type { Finding } from "#analysis/finding.ts";
import type { Explanation } from "#analysis/reasons.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, patchStep, targetWords } from "#analysis/step.ts";
import { formatYaml } from "#encoding/yaml.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { HELM_OP } from "../../api/resources.ts";
import { syncConsent } from "../../facts/consent.ts";
import { syncInputs } from "../../facts/inputs.ts";
import type { FleetFacts, GitRepoFacts, OriginFacts } from "../../facts/types.ts";
import { loginSteps } from "./logins.ts";
import { fleetWords } from "./settings.ts";

/** Empty where the error names nothing that a command could put right. */
export function repositorySteps(origin: OriginFacts, explanation: Explanation, isChart: boolean): Step[] {
  const { ref } = origin;
  const { known = {} } = explanation;
  const change = (spec: object, note: string): Step[] => [patchStep(fleetWords(ref), { spec }, note)];
  const ofLogin = loginSteps(origin, explanation, isChart);
  if (ofLogin) return ofLogin;
  if (known["revision-missing"])
    return change(
      (origin as GitRepoFacts).revision ? { revision: "REVISION" } : { branch: "BRANCH" },
      "Name one that exists:",
    );
  if (known["no-resources"]) return change({ paths: ["PATH"] }, "Name the paths that hold its Bundles:");
  if (known["fleet-policy"])
    return policySteps(ref, {
      note: `Change the ${ref.kind} to fit:`,
      kubectl: ["edit", ...fleetWords(ref)],
    });
  return known["chart-version"] ? [versionStep(origin, known.path?.[0])] : [];
}

export function policySteps({ namespace = "" }: ObjectRef, change: Step): Step[] {
  const kinds = "policies.fleet.cattle.io,gitreporestrictions.fleet.cattle.io";
  return [
    { note: "See what the workspace allows:", kubectl: ["get", kinds, "-n", namespace, "-o", "yaml"] },
    change,
  ];
}

function versionStep({ ref }: OriginFacts, path: string = ""): Step {
  const setting = { helm: { version: "VERSION" } };
  if (ref.kind === HELM_OP.kind)
    return patchStep(fleetWords(ref), { spec: setting }, "Name a version that the repository has:");
  const file = posix.join(path, "fleet.yaml");
  return {
    note: `Name a version that the repository has in ${file}, and commit it:`,
    edit: { file, yaml: formatYaml(setting) },
  };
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
