// What the findings on a deployment say of its release, and the Helm commands that they suggest.

import { DOWNSTREAM_FLAG, type Finding, healStep, type Step, targetWords } from "#analysis/finding.ts";
import { parseId } from "#kube/objects.ts";
import { parseRelease } from "../api/names.ts";
import type { DeploymentFacts, Difference } from "../facts/types.ts";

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
      healStep([...targetWords(deployment.ref), DOWNSTREAM_FLAG], ["redeploy"], "Then install it again:"),
    ];
  const goal = deployedRevision ? "go back to the last deployed revision" : "deploy that revision again";
  return [
    rollBackStep(deployment, `Once no helm is at work on it, ${goal}`, deployedRevision ?? newest.revision),
  ];
}

/** Takes back what another field manager has written, so that the agent's upgrades work again. */
export function endConflictStep(deployment: DeploymentFacts): Step {
  const note =
    "The edit may be someone's hotfix: put it into Git, or lose it. To put back what Fleet installed";
  return rollBackStep(deployment, note, parseRelease(deployment.release)?.revision);
}

/** A rollback with server-side apply would hand every field to the manager `helm`, and the next commit would fail. */
function rollBackStep(deployment: DeploymentFacts, note: string, revision: number = 0): Step {
  return helmStep(deployment, `${note} (Helm 3 has no --server-side, and needs none)`, [
    "rollback",
    `${revision}`,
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
