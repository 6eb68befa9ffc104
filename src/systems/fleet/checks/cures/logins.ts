// These steps say what to do when a Git server or a chart repository refuses Fleet, or Fleet does not trust it.

import type { Parts } from "#analysis/errors/record.ts";
import type { Step } from "#analysis/step.ts";
import { patchStep } from "#analysis/step.ts";
import { type StepTarget, targetOf } from "#analysis/step-target.ts";
import { SECRET } from "#kube/objects.ts";
import { GIT_REPO } from "../../api/resources.ts";
import type { GitRepoFacts, OriginFacts } from "../../facts/types.ts";
import { FleetVersion } from "../../versions.ts";
import type { Fetching } from "./repositories.ts";
import { fleetTarget } from "./settings.ts";

/** Fleet uses it for a GitRepo that names no Secret. */
const DEFAULT_GIT_SECRET = "gitcredential";

/** This holds the flags that create a Secret, and the patch for one that exists. A file's lines would not survive in JSON. */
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

function gitLoginOf(origin: OriginFacts): [Contents, words: string] {
  return (origin as GitRepoFacts).usesSsh
    ? [SSH_KEY, "an SSH key without a passphrase"]
    : [PASSWORD, "a login"];
}

/** Gives the steps for the Secrets that the origin names, and that were looked for and not found. */
export function missingSecretSteps(origin: OriginFacts): Step[] {
  const { missingSecrets = [], gitSecret, helmSecretForPaths } = origin;
  const contentsOf = (name: string): Contents => {
    if (name === gitSecret) return gitLoginOf(origin)[0];
    return name === helmSecretForPaths ? fileAt("secrets-path.yaml", "LOGINS_FILE") : PASSWORD;
  };
  return missingSecrets.map((name) => createStep(origin, name, contentsOf(name), "Create the Secret"));
}

export function loginSteps(fetching: Fetching, parts: Parts): Step[] {
  const [contents, login] = fetching.isChart ? [PASSWORD, "a login"] : gitLoginOf(fetching.origin);
  const steps = secretSteps(fetching, contents, `If the URL is right, give Fleet ${login} that may read it`);
  if (!fetching.isChart || fetching.origin.ref.kind !== GIT_REPO.kind) return steps;
  const { helmSecret, helmSecretForPaths, helmRepoURLRegex, isChartUrlUnmatched } =
    fetching.origin as GitRepoFacts;
  const needsPattern = FleetVersion.of(fetching.facts.release).does("needsLoginPattern");
  const allow = (reason: string): Step => allowLoginStep(fetching.origin as GitRepoFacts, parts, reason);
  if (!helmSecret && !helmSecretForPaths)
    return helmRepoURLRegex && !isChartUrlUnmatched
      ? steps
      : [allow("Fleet sends a chart login only to the URLs that helmRepoURLRegex matches."), ...steps];
  if (isChartUrlUnmatched)
    return [
      allow("Fleet has sent no login, because helmRepoURLRegex does not match this URL from its start."),
    ];
  if (helmRepoURLRegex || needsPattern === false) return steps;
  return needsPattern
    ? [allow("Fleet has sent no login, because the GitRepo has no helmRepoURLRegex.")]
    : [
        allow(
          "The GitRepo has no helmRepoURLRegex. Since v0.13.11, v0.14.6 and v0.15.2, Fleet then sends no login.",
        ),
        ...steps,
      ];
}

/** The pattern ends at the host, so that a longer host name does not get the login too. */
function allowLoginStep(
  { ref, helmRepoURLRegex }: GitRepoFacts,
  { scheme, server }: Parts,
  reason: string,
): Step {
  const url = server ? `${scheme}://${server.replaceAll(".", "\\.")}` : "CHART_REPO_URL";
  const pattern = [helmRepoURLRegex, `^${url}(/|$)`].filter(Boolean).join("|");
  const note = `${reason} If you trust this server with the login, allow its URL:`;
  return patchStep(fleetTarget(ref), { spec: { helmRepoURLRegex: pattern } }, note);
}

export function loginKindSteps(fetching: Fetching): Step[] {
  const [contents, login] = gitLoginOf(fetching.origin);
  const goal = `A Secret's type cannot change, so make one with ${login}`;
  return fetching.isChart ? [] : newSecretSteps(fetching, contents, goal);
}

export function certificateSteps(fetching: Fetching): Step[] {
  const goal = "Give Fleet the CA that signed the server's certificate";
  return fetching.isChart
    ? secretSteps(fetching, CHART_CA, goal)
    : [patchStep(fleetTarget(fetching.origin.ref), { spec: { caBundle: "BASE64_OF_CA_FILE" } }, `${goal}:`)];
}

export function hostKeySteps(fetching: Fetching): Step[] {
  // Fleet has got as far as the host's key, so it has a Secret with its own, which a new one would replace.
  const origin = { ...fetching.origin, gitSecret: fetching.origin.gitSecret ?? DEFAULT_GIT_SECRET };
  return secretSteps(
    { ...fetching, origin },
    HOST_KEYS,
    "Check the host's key, and give Fleet what ssh-keyscan prints",
  );
}

function secretOf({ ref }: OriginFacts, name: string): StepTarget {
  return targetOf(SECRET, { namespace: ref.namespace, name });
}

function secretSteps(fetching: Fetching, contents: Contents, goal: string): Step[] {
  const { origin, isChart } = fetching;
  const { gitSecret, helmSecret, helmSecretForPaths } = origin;
  if (isChart && helmSecretForPaths)
    return [
      {
        note: `${goal}, under the chart's path in secrets-path.yaml:`,
        kubectl: ["edit", secretOf(origin, helmSecretForPaths)],
      },
    ];
  const secret = isChart ? helmSecret : gitSecret;
  return secret
    ? [patchStep(secretOf(origin, secret), contents.patch, `${goal}:`)]
    : newSecretSteps(fetching, contents, goal);
}

function newSecretSteps({ origin, isChart }: Fetching, contents: Contents, goal: string): Step[] {
  const { ref } = origin;
  const name = `${ref.name}-${isChart ? "charts" : contents === SSH_KEY ? "ssh" : "git"}`;
  const spec = isChart ? { helmSecretName: name } : { clientSecretName: name };
  return [createStep(origin, name, contents, goal), patchStep(fleetTarget(ref), { spec })];
}

function createStep(origin: OriginFacts, name: string, { flags }: Contents, goal: string): Step {
  return { note: `${goal}:`, kubectl: ["create", secretOf(origin, name), ...flags] };
}
