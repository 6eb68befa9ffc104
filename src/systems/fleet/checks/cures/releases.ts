// The Helm commands for a deployment's release.

import type { Step } from "#analysis/step.ts";
import { DOWNSTREAM_FLAG, healStep, rollBackStep, targetWords } from "#analysis/step.ts";
import type { Name } from "#kube/objects.ts";
import { parseRelease } from "../../api/names.ts";
import type { DeploymentFacts } from "../../facts/types.ts";
import { kubeContextOf } from "./downstream.ts";

/** None unless the release was read. */
export function unstickSteps(deployment: DeploymentFacts): Step[] {
  const { newest, deployedRevision } = deployment.running ?? {};
  if (!newest) return [];
  if (newest.status === "uninstalling")
    return [
      ...helmSteps(
        deployment,
        "Once no Helm operation is running on the release, finish the uninstall. That deletes what is left of its objects, with the data in its volume claims",
        ["uninstall", "--no-hooks"],
      ),
      healStep([...targetWords(deployment.ref), DOWNSTREAM_FLAG], ["redeploy"], "Then install it again:"),
    ];
  const goal = deployedRevision ? "go back to the last deployed revision" : "deploy that revision again";
  return rollBackSteps(
    deployment,
    `Once no Helm operation is running on the release, ${goal}`,
    deployedRevision ?? newest.revision,
  );
}

/** Takes back what another field manager has written, so that the agent's upgrades work again. */
export function endConflictSteps(deployment: DeploymentFacts): Step[] {
  const { revision } = parseRelease(deployment.release) ?? {};
  const note =
    "The edit may be someone's hotfix: put it into Git first, or it will be lost. If Helm answers that the release already exists, the agent was trying at the same moment: run the command again. To put back what Fleet installed";
  return revision
    ? rollBackSteps(deployment, note, revision)
    : [
        ...helmSteps(deployment, "Find the revision whose status is deployed", ["history"]),
        ...rollBackSteps(deployment, note, undefined),
      ];
}

/** Gives the steps for an agent that fails on Helm's lock. A rollback keeps every object, whatever the history turns out to hold. */
export function unlockSteps(deployment: DeploymentFacts): Step[] {
  const { running, release } = deployment;
  if (running?.newest?.status.startsWith("pending")) return unstickSteps(deployment);
  const { revision } = parseRelease(release) ?? {};
  const goal = revision
    ? "go back to what Fleet installed last"
    : "go back to the revision whose status is deployed, or to the pending one if there is none";
  return [
    ...helmSteps(
      deployment,
      "Fleet normally clears this lock by itself, but has not. Check whether someone else is running Helm on the release. This shows the pending revision",
      ["history"],
    ),
    ...rollBackSteps(deployment, `Once no Helm operation is running on the release, ${goal}`, revision),
  ];
}

/** Gives undefined only for an old snapshot, which does not hold the deployment's options. */
function releaseNameOf({ release, install }: DeploymentFacts): Required<Name> | undefined {
  return parseRelease(release) ?? install?.release;
}

function rollBackSteps(deployment: DeploymentFacts, note: string, revision: number | undefined): Step[] {
  const release = releaseNameOf(deployment);
  return release ? [{ ...rollBackStep(release, revision, note), context: kubeContextOf(deployment) }] : [];
}

export function helmSteps(deployment: DeploymentFacts, note: string, [verb = "", ...rest]: string[]): Step[] {
  const release = releaseNameOf(deployment);
  const step: Step = release
    ? { note: `${note}:`, helm: [verb, release.name, ...rest, "-n", release.namespace] }
    : {
        note: "Find its release:",
        helm: ["list", "--all-namespaces", "--deployed", "--failed", "--pending"],
      };
  return [{ ...step, context: kubeContextOf(deployment) }];
}
