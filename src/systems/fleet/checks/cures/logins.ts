// What to do when a Git server or a chart repository refuses Fleet, or Fleet does not trust it.

import type { Explanation } from "#analysis/reasons.ts";
import type { Step } from "#analysis/step.ts";
import { patchStep, targetWords } from "#analysis/step.ts";
import { SECRET } from "#kube/objects.ts";
import { GIT_REPO } from "../../api/resources.ts";
import type { GitRepoFacts, OriginFacts } from "../../facts/types.ts";
import { fleetWords } from "./settings.ts";

/** Fleet uses it for a GitRepo that names no Secret. */
const DEFAULT_GIT_SECRET = "gitcredential";

/** The flags that create a Secret, and the patch for one that exists. A file's lines would not survive in JSON. */
type Contents = { flags: string[]; patch: object };

const PASSWORD: Contents = {
  flags: [
    "--type=kubernetes.io/basic-auth",
    "--from-literal=username=USER",
    "--from-literal=password=PASSWORD",
  ],
  patch: { stringData: { username: "USER", password: "PASSWORD" } },
};
const SSH_KEY: Contents = fileAt("ssh-privatekey", "KEY_FILE", "--type=kubernetes.io/ssh-auth");
const CHART_CA: Contents = fileAt("cacerts", "CA_FILE");
const HOST_KEYS: Contents = fileAt("known_hosts", "KNOWN_HOSTS_FILE");

function fileAt(key: string, file: string, ...flags: string[]): Contents {
  return { flags: [...flags, `--from-file=${key}=${file}`], patch: { data: { [key]: `BASE64_OF_${file}` } } };
}

/** Undefined where the error is about neither a login nor trust. */
export function loginSteps(
  origin: OriginFacts,
  { known = {} }: Explanation,
  isChart: boolean,
): Step[] | undefined {
  const { ref, missingSecrets = [], gitSecret, usesSsh } = origin as GitRepoFacts;
  const ofGit = usesSsh ? SSH_KEY : PASSWORD;
  const login = usesSsh && !isChart ? "an SSH key without a passphrase" : "a login";
  const trust = "Give Fleet the CA that signed the server's certificate";
  if (missingSecrets.length > 0)
    return missingSecrets.map((name) =>
      createStep(origin, name, name === gitSecret ? ofGit : PASSWORD, "Create the Secret"),
    );
  if (known["login-kind"] && !isChart)
    return newSecretSteps(origin, false, ofGit, `A Secret's type cannot change, so make one with ${login}`);
  if (known.login || known["ssh-key"] || known["repository-missing"])
    return secretSteps(
      origin,
      isChart,
      isChart ? PASSWORD : ofGit,
      `If the URL is right, give Fleet ${login} that may read it`,
    );
  if (known.certificate)
    return isChart
      ? secretSteps(origin, true, CHART_CA, trust)
      : [patchStep(fleetWords(ref), { spec: { caBundle: "BASE64_OF_CA_FILE" } }, `${trust}:`)];
  if (!known["host-key"]) return undefined;
  // Fleet has got as far as the host's key, so it has a Secret with its own, which a new one would replace.
  const inUse = { ...origin, gitSecret: gitSecret ?? DEFAULT_GIT_SECRET };
  return secretSteps(
    inUse,
    isChart,
    HOST_KEYS,
    "Check the host's key, and give Fleet what ssh-keyscan prints",
  );
}

function secretSteps(origin: OriginFacts, isChart: boolean, contents: Contents, goal: string): Step[] {
  const { ref, gitSecret, helmSecret, helmSecretForPaths } = origin;
  const inSecret = (name: string): string[] => targetWords({ ...ref, kind: SECRET.kind, name });
  if (isChart && helmSecretForPaths)
    return [
      {
        note: `${goal}, under the chart's path in secrets-path.yaml:`,
        kubectl: ["edit", ...inSecret(helmSecretForPaths)],
      },
    ];
  const secret = isChart ? helmSecret : gitSecret;
  return secret
    ? [patchStep(inSecret(secret), contents.patch, `${goal}:`)]
    : newSecretSteps(origin, isChart, contents, goal);
}

function newSecretSteps(origin: OriginFacts, isChart: boolean, contents: Contents, goal: string): Step[] {
  const { ref } = origin;
  const name = `${ref.name}-${isChart ? "charts" : contents === SSH_KEY ? "ssh" : "git"}`;
  // A GitRepo sends a chart repository's login only to the URLs that this matches.
  const scope = ref.kind === GIT_REPO.kind && { helmRepoURLRegex: "^CHART_REPO_URL" };
  const spec = isChart ? { helmSecretName: name, ...scope } : { clientSecretName: name };
  return [
    createStep(origin, name, contents, goal),
    { ...patchStep(fleetWords(ref), { spec }, ""), note: undefined },
  ];
}

function createStep({ ref }: OriginFacts, name: string, { flags }: Contents, goal: string): Step {
  return {
    note: `${goal}:`,
    kubectl: ["create", "secret", "generic", name, "-n", ref.namespace ?? "", ...flags],
  };
}
