// What the findings on a deployment say of its release, and the Helm commands that they suggest.

import type { Finding } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { DOWNSTREAM_FLAG, healStep, rollBackStep, targetWords } from "#analysis/step.ts";
import type { Name } from "#kube/objects.ts";
import { parseRelease } from "../api/names.ts";
import type { DeploymentFacts, Difference } from "../facts/types.ts";
import { kubeContextOf } from "./cures/downstream.ts";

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
    rollBack(deployment, `Once no helm is at work on it, ${goal}`, deployedRevision ?? newest.revision),
  ];
}

/** Takes back what another field manager has written, so that the agent's upgrades work again. */
export function endConflictStep(deployment: DeploymentFacts): Step {
  const note =
    "The edit may be someone's hotfix: put it into Git, or lose it. To put back what Fleet installed";
  return rollBack(deployment, note, parseRelease(deployment.release)?.revision);
}

/** For an agent that fails on Helm's lock. Without the release, Fleet's own record names the last good revision. */
export function unlockSteps(deployment: DeploymentFacts): Step[] {
  if (deployment.running?.newest?.status.startsWith("pending")) return unstickSteps(deployment);
  const { revision } = parseRelease(deployment.release) ?? {};
  const history = helmStep(
    deployment,
    "Fleet rolls back by itself, so look for a second writer. This shows the pending revision",
    ["history"],
  );
  return revision
    ? [
        history,
        rollBack(deployment, "Once no helm is at work on it, go back to what Fleet installed last", revision),
      ]
    : [
        history,
        helmStep(deployment, "It was never installed. Once no helm is at work on it, remove what is there", [
          "uninstall",
        ]),
      ];
}

function releaseNameOf({ release, ref, namespace }: DeploymentFacts): Name {
  return parseRelease(release) ?? { namespace: namespace ?? "default", name: ref.name };
}

function rollBack(deployment: DeploymentFacts, note: string, revision: number = 0): Step {
  return { ...rollBackStep(releaseNameOf(deployment), revision, note), context: kubeContextOf(deployment) };
}

export function helmStep(deployment: DeploymentFacts, note: string, [verb = "", ...rest]: string[]): Step {
  const { namespace = "", name } = releaseNameOf(deployment);
  return {
    note: `${note}:`,
    helm: [verb, name, ...rest, "-n", namespace],
    context: kubeContextOf(deployment),
  };
}
