// What to do when Fleet cannot read a Git repository or a chart repository.

import { posix } from "node:path";
import type { Finding } from "#analysis/finding.ts";
import type { Explanation } from "#analysis/reasons.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, patchStep, targetWords } from "#analysis/step.ts";
import { formatYaml } from "#encoding/yaml.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { SECRET } from "#kube/objects.ts";
import { GIT_REPO, HELM_OP } from "../../api/resources.ts";
import { syncConsent } from "../../facts/consent.ts";
import { syncInputs } from "../../facts/inputs.ts";
import type { FleetFacts, GitRepoFacts, OriginFacts } from "../../facts/types.ts";
import { fleetWords } from "./settings.ts";

type Login = { field: "clientSecretName" | "helmSecretName"; secret?: string };

const LOGIN = { username: "USER", password: "PASSWORD" };

/** Empty where the error names nothing that a command could put right. */
export function repositorySteps(origin: OriginFacts, { known = {} }: Explanation, isChart: boolean): Step[] {
  const { ref, missingSecrets = [], gitSecret, helmSecret } = origin;
  const login: Login = isChart
    ? { field: "helmSecretName", secret: helmSecret }
    : { field: "clientSecretName", secret: gitSecret };
  const change = (spec: object, note: string): Step[] => [patchStep(fleetWords(ref), { spec }, note)];
  if (missingSecrets.length > 0) return missingSecrets.map((name) => createStep(origin, name, LOGIN));
  if (known.login || known["repository-missing"])
    return secretSteps(origin, login, LOGIN, "If the URL is right, give Fleet a login that may read it");
  if (known.certificate)
    return isChart
      ? secretSteps(
          origin,
          login,
          { cacerts: "CA_PEM" },
          "Give Fleet the CA that signed the server's certificate",
        )
      : change({ caBundle: "BASE64_OF_CA_PEM" }, "Give Fleet the CA that signed the server's certificate:");
  if (known["host-key"])
    return secretSteps(
      origin,
      login,
      { known_hosts: "KNOWN_HOSTS" },
      "Check the host's key, and give Fleet the lines that ssh-keyscan prints",
    );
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

function createStep(
  { ref }: OriginFacts,
  name: string,
  data: Record<string, string>,
  goal: string = "Create the Secret",
): Step {
  const type = data === LOGIN ? ["--type=kubernetes.io/basic-auth"] : [];
  const literals = Object.entries(data).map(([key, value]) => `--from-literal=${key}=${value}`);
  return {
    note: `${goal}:`,
    kubectl: ["create", "secret", "generic", name, "-n", ref.namespace ?? "", ...type, ...literals],
  };
}

function secretSteps(
  origin: OriginFacts,
  { field, secret }: Login,
  data: Record<string, string>,
  goal: string,
): Step[] {
  const { ref, helmSecretForPaths } = origin;
  const inSecret = (name: string): string[] => targetWords({ ...ref, kind: SECRET.kind, name });
  if (field === "helmSecretName" && helmSecretForPaths)
    return [
      {
        note: `${goal}, under the chart's path in secrets-path.yaml:`,
        kubectl: ["edit", ...inSecret(helmSecretForPaths)],
      },
    ];
  if (secret) return [patchStep(inSecret(secret), { stringData: data }, `${goal}:`)];
  const name = `${ref.name}-${field === "helmSecretName" ? "charts" : "git"}`;
  // A GitRepo sends a chart repository's login only to the URLs that this matches.
  const scope = field === "helmSecretName" &&
    ref.kind === GIT_REPO.kind && { helmRepoURLRegex: "^CHART_REPO_URL" };
  return [
    createStep(origin, name, data, goal),
    { ...patchStep(fleetWords(ref), { spec: { [field]: name, ...scope } }, ""), note: undefined },
  ];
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
