// What the findings on a deployment say of its release, and the Helm commands that they suggest.

import { DOWNSTREAM, type Finding, healStep, type Step, targetWords } from "#analysis/finding.ts";
import type { Difference } from "../facts/running.ts";
import type { DeploymentFacts } from "../facts/types.ts";
import { parseId, parseRelease } from "../objects.ts";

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

/** None unless the release was read. */
export function unstickSteps(deployment: DeploymentFacts): Step[] {
  const { newest, deployedRevision } = deployment.running ?? {};
  if (!newest) return [];
  if (newest.status === "uninstalling")
    return [
      helmStep(deployment, "Once no helm is at work on it, finish the uninstall", [
        "uninstall",
        "--no-hooks",
      ]),
      healStep([...targetWords(deployment.ref), DOWNSTREAM], ["redeploy"], "Then install it again:"),
    ];
  const goal = deployedRevision ? "go back to the last deployed revision" : "deploy that revision again";
  return [
    helmStep(deployment, `Once no helm is at work on it, ${goal}`, [
      "rollback",
      `${deployedRevision ?? newest.revision}`,
    ]),
  ];
}

/** Without server-side apply, so that the agent's next upgrade goes without it too. */
export function rollBackStep(deployment: DeploymentFacts): Step {
  const note =
    "It was changed with server-side apply, so the agent's next install will fail on a conflict. It may be someone's hotfix: save it first. Then go back to Fleet's revision";
  return helmStep(deployment, note, [
    "rollback",
    `${parseRelease(deployment.release)?.revision}`,
    "--server-side=false",
  ]);
}

export function helmStep(
  { release, cluster = "", running }: DeploymentFacts,
  note: string,
  [verb = "", ...rest]: string[],
): Step {
  const { namespace = "", name = "" } = parseRelease(release) ?? {};
  const context = running?.route?.context;
  return {
    note: context ? `${note}:` : `${note}, with a kubeconfig for cluster ${parseId(cluster).name}:`,
    helm: { words: [verb, name, ...rest, "-n", namespace], context },
  };
}
